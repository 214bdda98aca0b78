"""Turns a checkpoint into an ONNX model with a manifest."""

import itertools
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import yardwatch.models.engine  # noqa: F401  It switches off the usage reports that NNCF would send.
from yardwatch.models.manifest import Manifest, TrainingData
from yardwatch.runtime.files import blaming, replacing
from yardwatch.training.mosaics import Mosaics
from yardwatch.training.networks.detector import DetectorNetwork
from yardwatch.training.networks.gaml.scan import ONNX_TRANSLATIONS
from yardwatch.training.networks.layers import fused
from yardwatch.training.networks.predictions import decode_boxes
from yardwatch.training.pictures import load_pictures
from yardwatch.training.recipe import Recipe
from yardwatch.training.trainer import CHECKPOINT

_CALIBRATION_MOSAICS = 128
_FED_IN_FLOAT = ("LayerNormalization", "Erf")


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
    model = program.model_proto
    graph = model.graph
    # The exporter records stack traces, and with them paths of the machine that it ran on.
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        part.ClearField("metadata_props")
    return model


def quantised(model: onnx.ModelProto, samples: Iterable[NDArray[np.uint8]]) -> onnx.ModelProto:
    """INT8 weights and activations up to the last convolutions; decoding boxes stays in float.

    So does whatever leads from a convolution to a layer norm or an error function. That covers the
    selective scan, which sums thousands of small terms, and SMU, which in INT8 crashes OpenVINO.
    """
    import nncf

    feeds = {output: node for node in model.graph.node for output in node.output}
    in_float, pending = set(), [output.name for output in model.graph.output]
    pending += [node.output[0] for node in model.graph.node if node.op_type in _FED_IN_FLOAT]
    while pending:
        node = feeds.get(pending.pop())
        if node and node.op_type not in ("Conv", "Shape") and node.name not in in_float:
            in_float.add(node.name)
            pending += node.input
    result: onnx.ModelProto = nncf.quantize(
        model,
        nncf.Dataset([{"rgb": rgb[None]} for rgb in samples]),
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=nncf.IgnoredScope(names=sorted(in_float), validate=False),
    )
    return result


def export(work: Path, out: Path, data_dir: Path | None) -> None:
    """Write the averaged weights to `out`, in INT8 if there is training data to calibrate on."""
    with blaming(work / CHECKPOINT):
        saved = torch.load(work / CHECKPOINT, "cpu")
    recipe = Recipe.model_validate(saved["recipe"])
    network = DetectorNetwork(len(recipe.classes), recipe.architecture)
    network.load_state_dict(saved["average"])
    model = to_onnx(network)
    if data_dir:
        batches = Mosaics(recipe, *load_pictures(recipe, data_dir, work), seed=0)
        mosaics = (rgb for batch, _ in batches for rgb in batch.numpy())
        model = quantised(model, itertools.islice(mosaics, _CALIBRATION_MOSAICS))
    manifest = Manifest(
        classes=recipe.classes,
        precision="int8" if data_dir else "float32",
        training_data=[TrainingData(credit=s.credit, licence=s.licence) for s in recipe.sets],
    )
    with replacing(out) as weights, replacing(out.with_suffix(".json")) as description:
        weights.write_bytes(model.SerializeToString())
        description.write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
