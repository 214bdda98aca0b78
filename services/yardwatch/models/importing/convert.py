"""Wraps another project's ONNX detector so that it takes and gives what Yardwatch's own do."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import compose, helper

from yardwatch.core.errors import InvalidInput
from yardwatch.models.engine import CORE
from yardwatch.models.importing import families, labels
from yardwatch.models.importing.graph import Steps
from yardwatch.models.manifest import FixedInput, Manifest, TrainingData, save_model
from yardwatch.runtime.files import blaming, read_text

DEFAULT_WH = (640, 640)
_THEIRS = "theirs."


def _beside(model: Path, name: str) -> dict[str, Any]:
    path = model.with_name(name)
    try:
        return dict(json.loads(read_text(path))) if path.exists() else {}
    except (ValueError, TypeError):
        raise InvalidInput(f"{path}: not a JSON object") from None


def _inputs(model: onnx.ModelProto, size_wh: tuple[int, int] | None) -> dict[str, np.ndarray]:
    """A grey picture first, and then what else the model needs, which never changes."""
    weights = {tensor.name for tensor in model.graph.initializer}
    feeds: dict[str, np.ndarray] = {}
    for value in (value for value in model.graph.input if value.name not in weights):
        dims = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        dtype = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        if not feeds:
            if len(dims) != 4 or dims[0] > 1 or dims[1] not in (0, 3) or dtype.kind != "f":
                raise InvalidInput(
                    f"it takes {dtype} {dims}, not one picture as (1, 3, H, W) floats"
                )
            width, height = size_wh or DEFAULT_WH
            if size_wh and all(dims[2:]) and dims[2:] != [height, width]:
                raise InvalidInput(f"it was exported for {dims[3]}x{dims[2]} only")
            width, height = dims[3] or width, dims[2] or height
            feeds[value.name] = np.full((1, 3, height, width), 0.5, dtype)
        elif value.name == "pixel_mask":
            feeds[value.name] = np.ones((1, dims[1] or height, dims[2] or width), dtype)
        elif value.name == "orig_target_sizes":
            feeds[value.name] = np.array([[width, height]], dtype)
        else:
            raise InvalidInput(f"its input {value.name!r} is none that Yardwatch knows")
    return feeds


def _samples(model: onnx.ModelProto, feeds: dict[str, np.ndarray]) -> families.Samples:
    try:
        network = CORE.read_model(model.SerializeToString())
        network.reshape({name: list(values.shape) for name, values in feeds.items()})
        results = CORE.compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feeds)
    except RuntimeError as error:
        raise InvalidInput(
            f"OpenVINO cannot run it: {str(error).strip().splitlines()[-1]}"
        ) from None
    return {output.name: results[output.name] for output in model.graph.output}


def _wrapped(
    model: onnx.ModelProto,
    feeds: dict[str, np.ndarray],
    after: Steps,
    reading: families.Reading,
    columns: list[list[int]],
) -> onnx.ModelProto:
    (name, grey), *fixed = feeds.items()
    before = Steps("before")
    pixels = before.add("Transpose", before.as_float("rgb"), perm=[0, 3, 1, 2])
    if reading.bgr:
        pixels = before.pick(pixels, [2, 1, 0], axis=1)
    mean, deviation = (255 * np.reshape(v, (3, 1, 1)) for v in (reading.mean, reading.deviation))
    pixels = before.add("Div", before.add("Sub", pixels, mean), deviation)
    before.add("Cast", pixels, to=helper.np_dtype_to_tensor_dtype(grey.dtype), name=_THEIRS + name)
    for name, values in fixed:
        before.constant(values, values.dtype, _THEIRS + name)
    # A label's score is the highest of its classes'.
    turns = range(max(map(len, columns)))
    picks = [after.pick(reading.scores, [own[n % len(own)] for own in columns]) for n in turns]
    after.add("Max", *picks, name="scores")
    after.add("Cast", reading.boxes, to=onnx.TensorProto.FLOAT, name="boxes")

    graph, floats = compose.add_prefix_graph(model.graph, _THEIRS), onnx.TensorProto.FLOAT
    shape = [1, *grey.shape[2:], 3]
    whole = helper.make_graph(
        [*before.nodes, *graph.node, *after.nodes],
        "imported",
        [helper.make_tensor_value_info("rgb", onnx.TensorProto.UINT8, shape)],
        [
            helper.make_tensor_value_info("boxes", floats, [1, "cells", 4]),
            helper.make_tensor_value_info("scores", floats, [1, "cells", len(columns)]),
        ],
        [*before.constants, *graph.initializer, *after.constants],
    )
    return helper.make_model(
        whole,
        opset_imports=model.opset_import,
        ir_version=model.ir_version,
        functions=model.functions,
    )


def convert(
    source: Path,
    shown: str,
    out: Path,
    classes: Path | None,
    pairs: Sequence[str],
    size_wh: tuple[int, int] | None,
) -> tuple[str, Manifest]:
    """Write the model and its manifest, and give the family that it was taken for."""
    try:
        with blaming(source):
            model = onnx.load(source, "protobuf")
    except (DecodeError, onnx.checker.ValidationError):
        model = onnx.ModelProto()
    try:
        if not model.graph.output:
            raise InvalidInput("not an ONNX model; export it to ONNX first")
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        if metadata.get("task", "detect") != "detect":
            raise InvalidInput(f"its task is {metadata['task']}, not detect")
        is_ultralytics = "names" in metadata
        config = {} if is_ultralytics else _beside(source, "config.json")
        names = labels.class_names(classes, metadata, config)
        columns, feeds = labels.columns(names, pairs), _inputs(model, size_wh)
        height, width = next(iter(feeds.values())).shape[2:]
        samples, after = _samples(model, feeds), Steps("after", _THEIRS)
        preprocessing = _beside(source, "preprocessor_config.json")
        reading = families.read(
            after, samples, (width, height), len(names), is_ultralytics, preprocessing
        )
    except InvalidInput as error:
        raise InvalidInput(f"{shown}: {error}") from None
    licence = metadata.get("license", "not stated")
    manifest = Manifest(
        classes=list(columns),
        thresholds=dict.fromkeys(columns, reading.threshold),
        fixed_input=FixedInput(size_wh=(width, height), padded=reading.padded),
        training_data=[TrainingData(credit=f"Imported: {Path(shown).name}", licence=licence)],
    )
    wrapped = _wrapped(model, feeds, after, reading, list(columns.values()))
    save_model(wrapped.SerializeToString(), manifest, out)
    return reading.family, manifest
