import json

import numpy as np
import pytest
import torch

from commands import yardwatch
from yardwatch.cli.learn import train_detector
from yardwatch.core.errors import InvalidInput
from yardwatch.models.engine import Engine
from yardwatch.runtime.yaml_files import load_yaml
from yardwatch.training.datasets.yolo import read_labels
from yardwatch.training.export import Deployed
from yardwatch.training.loss import Targets, assign, detection_loss
from yardwatch.training.mosaics import Mosaics
from yardwatch.training.networks.detector import DetectorNetwork
from yardwatch.training.pictures import load_pictures
from yardwatch.training.recipe import Recipe
from yardwatch.training.weights import load_network


def test_mosaics_keep_boxes_on_their_objects_and_leave_unlabelled_classes_unknown(data):
    recipe = load_yaml(data / "recipe.yaml", Recipe).model_copy(
        update={"batch": 32, "side_px": 160}
    )
    rgb, targets = next(iter(Mosaics(recipe, *load_pictures(recipe, data, data / "work"), seed=0)))
    assert len(targets.images) > 32
    filled = []
    for image, box in zip(targets.images, targets.boxes_xyxy.round().int().tolist(), strict=True):
        left, top, right, bottom = box
        grey = rgb[image].float().mean(2)
        filled.append(grey[top + 1 : bottom - 1, left + 1 : right - 1].min() > grey.min() + 40)
        middle = (image, slice(None), (top + bottom) // 16, (left + right) // 16)
        assert targets.known[middle].tolist() == [1, 0]
    assert np.mean(filled) > 0.9  # A post is drawn on one tile in ten, and may cross a box.


def example(known=1.0):
    torch.manual_seed(0)
    boxes = torch.tensor([[8.0, 8, 40, 56], [49, 49, 55, 55], [20, 10, 60, 30]])
    mask = torch.full((2, 2, 8, 8), known)
    return torch.randint(0, 255, (2, 3, 64, 64)), Targets(
        torch.tensor([0, 0, 1]), torch.tensor([0, 1, 1]), boxes, mask
    )


def test_every_object_gets_cells_of_its_own_even_a_tiny_one():
    rgb, targets = example()
    objects, cells, quality = assign(DetectorNetwork(2)(rgb), targets)
    assert set(objects.tolist()) == {0, 1, 2}
    assert len(set(zip(targets.images[objects].tolist(), cells.tolist(), strict=True))) == len(
        cells
    )
    assert ((quality > 0) & (quality <= 1)).all()


def test_an_unknown_class_is_taught_only_on_labelled_objects():
    rgb, targets = example(known=0.0)
    predicted = DetectorNetwork(2)(rgb)
    (gradient,) = torch.autograd.grad(
        detection_loss(predicted, targets)["class"], predicted.class_logits
    )
    assert gradient.any(2).sum() == len(assign(predicted, targets).cells)


def test_the_network_can_learn_a_batch():
    rgb, targets = example()
    network = DetectorNetwork(2)
    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    for _ in range(80):
        optimiser.zero_grad()
        sum(detection_loss(network(rgb), targets).values()).backward()
        optimiser.step()
    boxes, scores = Deployed(network)(rgb.permute(0, 2, 3, 1))
    assert boxes[1, scores[1, :, 1].argmax()].tolist() == pytest.approx([20, 10, 60, 30], abs=4)


def test_the_exported_model_matches_pytorch_at_another_size_and_names_no_path(
    exact, seeded, tmp_path
):
    rgb = torch.randint(0, 255, (3, 160, 64, 3), dtype=torch.uint8)
    network, weights = load_network("people")[0], exact.SerializeToString()
    (tmp_path / "a.onnx").write_bytes(weights)
    with torch.no_grad():
        expected = Deployed(network).eval()(rgb)
    for ours, theirs in zip(
        Engine(tmp_path / "a.onnx")(rgb.numpy()).values(), expected, strict=True
    ):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4 * float(theirs.max()))
    assert b".py" not in weights


def test_train_resume_export_and_evaluate(data, seeded):
    """Each worker takes one step a run. Longer, what INT8 costs would be a matter of chance."""

    def steps():
        return torch.load(data / "work/checkpoint.pt")["step"]

    def train_briefly():
        train_detector(data / "recipe.yaml", data, data / "work", minutes=1e-9, pretrained=False)
        return steps()

    first = train_briefly()
    assert train_briefly() == first > 0
    options = "--data", ".", "--out", "work", "--no-pretrained", "--mosaics", 4 * first + 1
    yardwatch("train", "detector", "recipe.yaml", *options, "--minutes", 60, cwd=data)
    assert steps() > first
    yardwatch("models", "export", "work", "--out", "own.onnx", "--int8-data", ".", cwd=data)
    manifest = json.loads((data / "own.json").read_text())
    assert (manifest["classes"], manifest["precision"]) == (["crate", "barrel"], "int8")
    assert b"QuantizeLinear" in (data / "own.onnx").read_bytes()
    (data / "yard/data.yaml").write_text("names: [crate]\nval: images")
    scores = json.loads(
        yardwatch("eval", "detector", "yard", "--model", "own.onnx", cwd=data).stdout
    )
    assert (scores["images"], list(scores["AP50"])) == (6, ["crate"])


@pytest.mark.parametrize("row", ["1 0.5 0.5 0.2 0.2", "0 50 50 20 20", "0 0.5 0.5 0.2", "0,5 x"])
def test_a_bad_label_is_refused_by_line(data, row):
    (data / "yard/labels/0.txt").write_text(f"\n{row}")
    with pytest.raises(InvalidInput, match=r"0\.txt, line 2"):
        read_labels(data / "yard/images/0.png", {0: "Box"})


def test_a_polygon_label_gives_the_box_around_it(data):
    (data / "yard/labels/0.txt").write_text("0 0.1 0.2 0.5 0.25 0.3 0.8")
    assert read_labels(data / "yard/images/0.png", {0: "Box"})[1][0] == pytest.approx(
        [0.1, 0.2, 0.5, 0.8]
    )


def test_a_hat_is_taught_as_a_head_too_and_an_unjudged_head_may_wear_one():
    rgb, targets = example(known=0.0)  # Class 0 is the head here, and class 1 the hat.
    predicted = DetectorNetwork(2)(rgb)
    loss = detection_loss(predicted, targets, head_and_hat=(0, 1))["class"]
    (gradient,) = torch.autograd.grad(loss, predicted.class_logits)
    objects, cells, quality = assign(predicted, targets)
    pulls, hatted = -gradient[targets.images[objects], cells], targets.classes[objects] == 1
    assert (pulls[hatted & (quality > 0.05)] > 0).all()
    assert (pulls[~hatted, 1] == 0).all()


def test_boxes_follow_a_mosaic_that_is_laid_on_its_side(data, monkeypatch):
    monkeypatch.setattr("yardwatch.training.mosaics._TOPPLED_SHARE", 1)
    recipe = load_yaml(data / "recipe.yaml", Recipe)
    own = recipe.sets[0].model_copy(update={"labels": {"Box": "person"}})
    recipe = Recipe(classes=["person"], sets=[own], batch=16, side_px=160)
    rgb, targets = next(iter(Mosaics(recipe, *load_pictures(recipe, data, data / "work"), seed=0)))
    boxes = targets.boxes_xyxy.round().int().tolist()
    bright = [
        rgb[image, top:bottom, left:right].float().mean() > rgb[image].float().mean() + 10
        for image, (left, top, right, bottom) in zip(targets.images, boxes, strict=True)
    ]
    assert np.mean(bright) > 0.9
    assert np.median([(right - left) / (bottom - top) for left, top, right, bottom in boxes]) > 1.2
