"""Turns a checkpoint into an ONNX model with a manifest."""

import contextlib
import itertools
import logging
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import structlog
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import yardwatch.models.engine  # noqa: F401  It switches off the usage reports that NNCF would send.
from yardwatch.core.boxes import centres_xy
from yardwatch.core.errors import InvalidInput
from yardwatch.models.detector import Detector
from yardwatch.models.manifest import Manifest, TrainingData, save_model
from yardwatch.runtime.files import blaming, replacing
from yardwatch.training.loss import Targets
from yardwatch.training.mosaics import Mosaics
from yardwatch.training.networks.detector import DetectorNetwork
from yardwatch.training.networks.gaml.scan import ONNX_TRANSLATIONS
from yardwatch.training.networks.layers import fused
from yardwatch.training.networks.predictions import STRIDES, decode_boxes
from yardwatch.training.pictures import load_pictures
from yardwatch.training.raw_input import quantised_raw
from yardwatch.training.recipe import Architecture, Recipe
from yardwatch.training.scoring import MIN_SCORE, Scorer, map50
from yardwatch.training.trainer import CHECKPOINT
from yardwatch.training.weights import SUFFIX, save_weights

_CALIBRATION_MOSAICS = 128
_SCORED_BATCHES, _BATCH = 32, 16
_MAX_INT8_COST, _MAX_PHANTOM_SCORE = 1.5, 0.2
_FED_IN_FLOAT = ("LayerNormalization", "Erf")
log = structlog.get_logger()


class TooInexact(InvalidInput):
    """Quantising costs a model too much accuracy."""


class Deployed(nn.Module):
    """The network as inference sees it: uint8 (B, H, W, 3) RGB in, boxes and scores out."""

    def __init__(self, network: DetectorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        found = self.network(rgb.float().permute(0, 3, 1, 2))
        boxes = decode_boxes(found.side_logits, found.centres_xy, found.strides)
        return boxes, found.class_logits.sigmoid()


def to_onnx(network: DetectorNetwork) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    free = torch.export.Dim
    program = torch.onnx.export(
        Deployed(fused(network)).eval(),
        (torch.zeros(2, 96, 128, 3, dtype=torch.uint8),),
        output_names=["boxes", "scores"],
        dynamic_shapes=({0: free("batch"), 1: 32 * free("rows"), 2: 32 * free("columns")},),
        opset_version=18,
        custom_translation_table=ONNX_TRANSLATIONS,
        verbose=False,
    )
    assert program is not None
    return without_traces(program.model_proto)


def without_traces(model: onnx.ModelProto) -> onnx.ModelProto:
    """The exporter records stack traces, and with them paths of the machine that it ran on."""
    graph = model.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        part.ClearField("metadata_props")
    return model


def quantised(model: onnx.ModelProto, samples: Iterable[NDArray[np.uint8]]) -> onnx.ModelProto:
    """INT8 weights and activations up to the last convolutions; decoding boxes stays in float.

    So does whatever leads from a convolution to a layer norm or an error function. That covers the
    selective scan, which sums thousands of small terms, and SMU, which in INT8 crashes OpenVINO.
    """
    import nncf

    nncf.set_log_level(logging.ERROR)  # It writes to standard output, which is for results.

    feeds = {output: node for node in model.graph.node for output in node.output}
    in_float, pending = set(), [output.name for output in model.graph.output]
    pending += [node.output[0] for node in model.graph.node if node.op_type in _FED_IN_FLOAT]
    while pending:
        node = feeds.get(pending.pop())
        if node and node.op_type not in ("Conv", "Shape") and node.name not in in_float:
            in_float.add(node.name)
            pending += node.input
    with contextlib.redirect_stdout(sys.stderr):
        result: onnx.ModelProto = nncf.quantize(
            model,
            nncf.Dataset([{"rgb": rgb[None]} for rgb in samples]),
            preset=nncf.QuantizationPreset.MIXED,
            ignored_scope=nncf.IgnoredScope(names=sorted(in_float), validate=False),
        )
    return result


def require_accuracy(
    exact: Detector, rounded: Detector, batches: Iterable[tuple[Tensor, Targets]]
) -> None:
    """Refuse a quantised model that scores clearly worse on these labelled mosaics."""
    scorers = {exact: Scorer(), rounded: Scorer()}
    for rgb, targets in batches:
        images, classes, boxes, known = (part.numpy() for part in targets)
        for detector, scorer in scorers.items():
            for index, found in enumerate(detector.on_batch(rgb.numpy(), MIN_SCORE)):
                columns, rows = (centres_xy(found.boxes) // STRIDES[0]).astype(int).T
                judged = found[known[index, found.classes, rows, columns] > 0]
                own = images == index
                scorer.add(classes[own], boxes[own].astype(float), own[own], judged)
    before, after = (100 * map50(scorer.precisions()) for scorer in scorers.values())
    log.info("mAP50 on mosaics", float32=round(before, 1), int8=round(after, 1))
    if before - after > _MAX_INT8_COST:
        raise TooInexact(
            f"INT8 would take mAP50 from {before:.1f} to {after:.1f}, more than {_MAX_INT8_COST} "
            "points; export without --int8-data"
        )


def require_calm(exact: Detector, rounded: Detector) -> None:
    """Refuse a quantised model that sees things on flat pictures, which mAP hardly notices."""
    flat = np.stack([np.full((320, 320, 3), grey, np.uint8) for grey in range(0, 256, 32)])
    before, after = (
        max(found.scores.max(initial=0) for found in detector.on_batch(flat, MIN_SCORE))
        for detector in (exact, rounded)
    )
    if after - before > _MAX_PHANTOM_SCORE:
        raise TooInexact(
            f"INT8 would raise scores on blank pictures from {before:.2f} to {after:.2f}; "
            "export without --int8-data"
        )


def export(work: Path, out: Path, data_dir: Path | None) -> None:
    """Write the averaged weights to `out`, in INT8 if there is training data to calibrate on."""
    with blaming(work / CHECKPOINT):
        saved = torch.load(work / CHECKPOINT, "cpu")
    recipe = Recipe.model_validate(saved["recipe"])
    network = DetectorNetwork(len(recipe.classes), recipe.architecture)
    network.load_state_dict(saved["average"])
    manifest = Manifest(
        classes=recipe.classes,
        **recipe.model_dump(include={"image_px", "largest_px"}, exclude_none=True),
        training_data=[TrainingData(credit=s.credit, licence=s.licence) for s in recipe.sets],
    )
    recipe = recipe.model_copy(update={"batch": _BATCH})
    batches = Mosaics(recipe, *load_pictures(recipe, data_dir, work), seed=0) if data_dir else None
    write_model(network, recipe.architecture, manifest, batches, out)


def write_model(
    network: DetectorNetwork,
    architecture: Architecture,
    manifest: Manifest,
    mosaics: Mosaics | None,
    out: Path,
) -> None:
    """Write the ONNX file, its manifest and its trainable weights; in INT8, given `mosaics`."""
    model = to_onnx(network)
    manifest = manifest.model_copy(update={"precision": "int8" if mosaics else "float32"})
    if mosaics:
        with tempfile.TemporaryDirectory() as folder:
            batches, exact = iter(mosaics), _as_detector(model, manifest, Path(folder, "a.onnx"))
            samples = (rgb for batch, _ in batches for rgb in batch.numpy())
            first = itertools.islice(samples, _CALIBRATION_MOSAICS)
            model = quantised_raw(model, lambda folded: quantised(folded, first))
            rounded = _as_detector(model, manifest, Path(folder, "b.onnx"))
            require_accuracy(exact, rounded, itertools.islice(batches, _SCORED_BATCHES))
            require_calm(exact, rounded)
    with replacing(out.with_suffix(SUFFIX)) as weights:
        save_weights(network, architecture, weights)
        save_model(model.SerializeToString(), manifest, out)


def _as_detector(model: onnx.ModelProto, manifest: Manifest, path: Path) -> Detector:
    save_model(model.SerializeToString(), manifest, path)
    return Detector(str(path))
