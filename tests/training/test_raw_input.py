"""The bundled network, exported again so that it takes a picture's bytes as they are."""

import copy

import numpy as np
import onnx
import pytest

from videos import read_video
from yardwatch.core.boxes import iou
from yardwatch.models.detector import Detector
from yardwatch.models.engine import Engine
from yardwatch.models.manifest import find_model, save_model
from yardwatch.models.repository import in_float
from yardwatch.training.export import quantised
from yardwatch.training.raw_input import quantised_raw


def first_conv(model):
    return next(node for node in model.graph.node if node.op_type == "Conv")


def operators(model):
    return {node.op_type for node in model.graph.node}


def test_folding_the_normalisation_changes_the_first_layer_only_at_the_edge(exact, tmp_path):
    rgb = np.random.default_rng(0).integers(0, 256, (1, 64, 96, 3), np.uint8)

    def first_layer(model):
        probed, (name,) = copy.deepcopy(model), first_conv(model).output
        probed.graph.output.append(onnx.ValueInfoProto(name=name))
        onnx.save(probed, tmp_path / "probed.onnx")
        return Engine(tmp_path / "probed.onnx")(rgb)[name][..., 1:-1, 1:-1]

    folded, expected = quantised_raw(copy.deepcopy(exact), lambda same: same), first_layer(exact)
    assert "BatchNormalization" in operators(exact) - operators(folded)
    for model in (folded, in_float(folded)):
        np.testing.assert_allclose(first_layer(model), expected, atol=1e-5 * abs(expected).max())


def test_in_int8_bytes_go_straight_to_a_convolution_and_the_same_people_are_found(
    exact, sample, walkers, tmp_path
):
    samples, (rgb,) = read_video(sample, 50, 290)[::15], read_video(walkers, 20, 21)

    def people(model, min_score):
        onnx.checker.check_model(model, full_check=True)
        save_model(model.SerializeToString(), find_model("people")[1], tmp_path / "own.onnx")
        found = Detector(str(tmp_path / "own.onnx")).on_image(rgb, min_score)
        return found[found.classes == 0]

    rounded = quantised_raw(copy.deepcopy(exact), lambda folded: quantised(folded, samples))
    pixels, planes = rounded.graph.node[:2]
    assert (pixels.op_type, planes.op_type) == ("DequantizeLinear", "Transpose")
    fed = [node.input[0] for node in (pixels, planes, first_conv(rounded))]
    assert fed == ["rgb", *pixels.output, *planes.output]
    assert "QuantizeLinear" in operators(rounded) and "BatchNormalization" not in operators(rounded)
    plain = in_float(copy.deepcopy(rounded))
    assert not operators(plain) & {"QuantizeLinear", "DequantizeLinear"}

    expected = people(exact, 0.6)
    assert len(expected.boxes) >= 3
    for found in (people(rounded, 0.3), people(plain, 0.3)):
        overlaps = iou(expected.boxes, found.boxes)
        assert overlaps.max(1).min() > 0.85
        assert found.scores[overlaps.argmax(1), 0] == pytest.approx(expected.scores[:, 0], abs=0.1)
