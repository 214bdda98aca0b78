"""Each preset as a whole: its size, its training and its export."""

from typing import get_args

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from yardwatch.core.errors import InvalidInput
from yardwatch.models.engine import Engine
from yardwatch.runtime.yaml_files import load_yaml
from yardwatch.training.export import Deployed, export, quantised
from yardwatch.training.loss import Targets, assign, detection_loss, known_at
from yardwatch.training.networks.detector import DetectorNetwork
from yardwatch.training.networks.layers import fused
from yardwatch.training.networks.presets import PRESETS
from yardwatch.training.recipe import Architecture, Recipe
from yardwatch.training.trainer import train

# Millions of parameters and GFLOPs, as docs/detectors.md gives them.
SIZES = {
    "mobile": (1.94, 5.7),
    "baseline": (3.01, 8.1),
    "cspc": (3.68, 8.8),
    "br-yolo": (2.67, 9.4),
    "rfa-ema": (3.04, 8.4),
    "gaml": (5.46, 10.4),
    "mas-henet": (2.65, 12.7),
}
FROM_PAPERS = [name for name in PRESETS if name != "mobile"]

pytestmark = pytest.mark.usefixtures("seeded")


def one_box(known):
    box = torch.tensor([[12.0, 10, 44, 50]])
    return Targets(torch.tensor([1]), torch.tensor([1]), box, known)


def trained(data, architecture, minutes=1e-6):
    """The checkpoint after the shortest of runs."""
    recipe = load_yaml(data / "recipe.yaml", Recipe)
    recipe = recipe.model_copy(update={"architecture": architecture, "side_px": 64, "batch": 2})
    return train(recipe, data, data / "work", minutes, pretrained=False)


def check_int8(path):
    """The scan stays in float, and the model compiles and runs.

    Its boxes are not compared: what INT8 costs can be judged only on trained weights.
    """
    samples = torch.randint(0, 255, (2, 64, 64, 3), dtype=torch.uint8).numpy()
    model = quantised(onnx.load(path), samples)
    rounded = {node.input[0] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    scans = [node for node in model.graph.node if node.op_type == "Scan"]
    assert rounded and scans
    assert rounded.isdisjoint(output for node in scans for output in node.output)
    onnx.save(model, path)
    assert all(np.isfinite(part).all() for part in Engine(path)(samples).values())


@pytest.mark.parametrize("name", get_args(Architecture))
def test_each_preset_has_its_documented_size(name):
    network = fused(DetectorNetwork(3, name)).to("meta")
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, 640, 640, device="meta"))
    millions = sum(weights.numel() for weights in network.parameters()) / 1e6
    assert (round(millions, 2), round(counter.get_total_flops() / 1e9, 1)) == SIZES[name]


@pytest.mark.parametrize("name", FROM_PAPERS)
def test_every_weight_has_a_say_and_a_box_can_be_learnt(name):
    network = DetectorNetwork(2, name)
    rgb, targets = torch.randint(0, 255, (2, 3, 64, 64)), one_box(torch.ones(2, 2, 8, 8))
    sum(logits.square().mean() for logits in network(rgb)[:2]).backward()
    assert [key for key, weights in network.named_parameters() if weights.grad is None] == []

    optimiser = torch.optim.Adam(network.parameters(), 1e-3, fused=True)
    for _ in range(25):
        optimiser.zero_grad()
        losses = detection_loss(network(rgb), targets, network.preset.box_loss)
        sum(losses.values()).backward()
        optimiser.step()
    boxes, scores = Deployed(network)(rgb.permute(0, 2, 3, 1))
    assert boxes[1, scores[1, :, 1].argmax()].tolist() == pytest.approx([12, 10, 44, 50], abs=4)


@pytest.mark.parametrize("name", FROM_PAPERS)
def test_a_trained_preset_exports_fused_and_matches_pytorch_at_other_sizes(data, name):
    checkpoint = trained(data, name)
    saved = torch.load(checkpoint)
    assert saved["step"] > 0
    network = DetectorNetwork(2, name)
    network.load_state_dict(saved["average"])
    # Settle the batch norms, or the outputs would hardly depend on the picture.
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network(torch.randint(0, 255, (4, 3, 128, 128)))
    torch.save(saved | {"average": network.state_dict()}, checkpoint)

    path = data / "own.onnx"
    export(data / "work", path, None)
    onnx.checker.check_model(path)
    operators = [node.op_type for node in onnx.load(path).graph.node]
    # What is left scales the pixels, or follows one of ECAM's six partial convolutions.
    assert operators.count("BatchNormalization") <= (7 if name == "gaml" else 1)
    assert b"site-packages" not in path.read_bytes()
    # 32 pixels make one cell at stride 32, and fewer regions than routes.
    for varied_shapes, sizes in (False, [(3, 160, 64)]), (True, [(1, 32, 32), (1, 64, 224)]):
        engine = Engine(path, varied_shapes)
        for size in sizes:
            rgb = torch.randint(0, 255, (*size, 3), dtype=torch.uint8)
            with torch.no_grad():
                boxes, scores = Deployed(network).eval()(rgb)
            found_boxes, found_scores = engine(rgb.numpy()).values()
            np.testing.assert_allclose(found_boxes, boxes, atol=0.1, rtol=1e-3)
            np.testing.assert_allclose(found_scores, scores, rtol=5e-3)
    if name == "gaml":
        check_int8(path)


def test_a_checkpoint_that_names_no_architecture_resumes_as_mobile_and_as_nothing_else(data):
    checkpoint = trained(data, "mobile")
    saved = torch.load(checkpoint)
    del saved["recipe"]["architecture"]
    torch.save(saved, checkpoint)
    with pytest.raises(InvalidInput, match="architecture mobile, not cspc"):
        trained(data, "cspc")
    trained(data, "mobile", saved["spent_s"] / 60 + 1e-6)
    assert torch.load(checkpoint)["step"] > saved["step"]


def test_a_recipe_with_an_unknown_architecture_is_refused(data):
    (data / "typo.yaml").write_text((data / "recipe.yaml").read_text() + "architecture: gmal\n")
    with pytest.raises(InvalidInput, match="architecture"):
        load_yaml(data / "typo.yaml", Recipe)


def test_the_box_loss_changes_only_the_box_term_and_only_gaml_has_its_own():
    predicted = DetectorNetwork(2, "baseline")(torch.randint(0, 255, (2, 3, 64, 64)))
    targets = one_box(torch.ones(2, 2, 8, 8))
    usual = detection_loss(predicted, targets)
    for name, preset in PRESETS.items():
        own = detection_loss(predicted, targets, preset.box_loss)
        assert [term for term in own if own[term] != usual[term]] == ["box"] * (name == "gaml")


@pytest.mark.parametrize(("stride", "unknown"), [(4, 4), (8, 1), (16, 1), (32, 1)])
def test_one_unknown_cell_covers_the_cells_that_touch_it_at_any_stride(stride, unknown):
    known = torch.ones(1, 1, 8, 12)
    known[..., 2, 5] = 0
    level = known_at(known, stride)[0, 0]
    assert level.shape == (64 // stride, 96 // stride)
    assert level[16 // stride, 40 // stride] == 0
    assert (level == 0).sum() == unknown


def test_a_stride_4_level_is_taught_only_where_the_class_is_known():
    predicted = DetectorNetwork(2, "mas-henet")(torch.randint(0, 255, (2, 3, 64, 96)))
    assert predicted.strides.unique().tolist() == [4, 8, 16, 32]
    known = torch.zeros(2, 2, 8, 12)
    known[0, 1, :, :4] = 1
    targets = one_box(known)
    loss = detection_loss(predicted, targets)["class"]
    taught = torch.autograd.grad(loss, predicted.class_logits)[0] != 0
    assert torch.equal(taught[0, :, 1], predicted.centres_xy[:, 0] < 32)
    assert not taught[0, :, 0].any()
    assert taught[1].any(1).sum() == len(assign(predicted, targets).cells)
