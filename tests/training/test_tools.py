"""Scoring, the INT8 gate and Grad-CAM, with the bundled model on real footage."""

import json

import cv2
import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper

from commands import yardwatch
from videos import read_video
from yardwatch.core.boxes import iou, to_cxcywh
from yardwatch.core.errors import InvalidInput
from yardwatch.models.detector import Detector
from yardwatch.models.manifest import save_model
from yardwatch.runtime.images import to_png
from yardwatch.training.explain import heat
from yardwatch.training.export import TooInexact, require_accuracy, require_calm
from yardwatch.training.labelling import label_with_teacher
from yardwatch.training.loss import Targets
from yardwatch.training.pictures import load_pictures
from yardwatch.training.recipe import DataSet, Recipe
from yardwatch.training.weights import load_network, load_start


@pytest.fixture(scope="module")
def scene(walkers):
    rgb = read_video(walkers, 20, 21)[0]
    found = Detector("people").on_image(rgb, 0.55)
    return rgb, found.boxes[found.classes == 0]


def test_a_ruinous_quantisation_is_refused(scene, tmp_path):
    (rgb, boxes), good = scene, Detector("people")
    model = onnx.load(good.path)
    scales = {node.input[1] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    for tensor in model.graph.initializer:
        if tensor.name in scales:
            tensor.CopyFrom(
                numpy_helper.from_array(
                    np.float32(200) * numpy_helper.to_array(tensor), tensor.name
                )
            )
    save_model(model.SerializeToString(), good.manifest, tmp_path / "coarse.onnx")
    zeros = torch.zeros(len(boxes), dtype=torch.long)
    known = torch.ones(1, len(good.manifest.classes), 72, 96)
    batches = [(torch.from_numpy(rgb[None]), Targets(zeros, zeros, torch.from_numpy(boxes), known))]
    require_accuracy(good, Detector("people"), batches)
    with pytest.raises(TooInexact, match=r"more than 1\.5 points"):
        require_accuracy(good, Detector(str(tmp_path / "coarse.onnx")), batches)


def test_grad_cam_lies_on_the_people(scene, tmp_path):
    rgb, boxes = scene
    warmth, near = heat(load_network("people")[0], rgb, 0, 0.55), np.zeros(rgb.shape[:2], bool)
    for left, top, right, bottom in (boxes + np.array([-16, -16, 16, 16])).astype(int).clip(0):
        near[top:bottom, left:right] = True
    assert near.mean() < 0.15
    assert warmth[near].sum() > 0.8 * warmth.sum() > 0
    (tmp_path / "a.png").write_bytes(to_png(rgb))
    yardwatch("models", "explain", "a.png", "--out", "b.png", cwd=tmp_path)
    assert cv2.imread(str(tmp_path / "b.png")).shape == rgb.shape


def test_eval_pairs_labels_and_draws_only_the_pictures_with_errors(scene, tmp_path):
    (rgb, boxes), folder = scene, tmp_path / "set/val"
    folder.mkdir(parents=True)
    (tmp_path / "set/classes.txt").write_text("worker\nhelmet.")
    for name, picture in (("seen", rgb), ("dark", 0 * rgb)):
        (folder / f"{name}.png").write_bytes(to_png(picture))
        rows = np.insert(to_cxcywh(boxes / [768, 576, 768, 576]), 0, 0, 1)
        np.savetxt(folder / f"{name}.txt", rows, "%g")
    with (folder / "dark.txt").open("a") as labels:
        labels.write("1 0.5 0.5 0.1 0.1\n")
    assert "--label" in yardwatch("eval", "detector", "set", cwd=tmp_path, status=2).stderr
    done = yardwatch(
        "eval", "detector", "set", "--label", "worker=person", "--out", "out", cwd=tmp_path
    )
    assert json.loads(done.stdout)["AP50"]["person"] == pytest.approx(0.5, abs=0.01)
    assert "not scored" in done.stderr and "helmet." in done.stderr
    assert (tmp_path / "out/precision-recall.png").exists()
    assert min(path.name for path in (tmp_path / "out/worst").iterdir()) == "01-dark.jpg"


def test_a_start_keeps_the_classes_that_it_had_wherever_they_now_stand(scene):
    rgb = torch.from_numpy(scene[0][None]).permute(0, 3, 1, 2)
    with torch.no_grad():
        before = load_network("people")[0](rgb).class_logits
        after = load_start("people", ["crane", "person"], "mobile").eval()(rgb).class_logits
    torch.testing.assert_close(after[..., 1], before[..., 0], atol=1e-3, rtol=1e-3)
    with pytest.raises(InvalidInput, match="architecture mobile, not cspc"):
        load_start("people", ["person"], "cspc")


def test_a_bundled_model_can_be_the_teacher(scene, tmp_path):
    (tmp_path / "yard/images").mkdir(parents=True)
    (tmp_path / "yard/images/a.png").write_bytes(to_png(scene[0]))
    data = DataSet(folder="yard", images=["images"], teacher=["person"], credit="A", licence="B")
    recipe = Recipe(classes=["person"], sets=[data])
    label_with_teacher(recipe, tmp_path, tmp_path, None, "people")
    (picture,), _ = load_pictures(recipe, tmp_path, tmp_path)
    overlaps = iou(picture.boxes_xyxy[picture.sure] * [768.0, 576, 768, 576], scene[1]).max(1)
    assert len(overlaps) >= 2
    assert overlaps.min() > 0.6


def test_a_quantised_model_that_sees_things_on_blank_pictures_is_refused():
    def phantom(rgb):
        boxes = np.tile(np.float32([10, 10, 40, 90]), (len(rgb), 1, 1))
        scores = np.zeros((len(rgb), 1, len(good.manifest.classes)), np.float32)
        scores[..., 0] = 0.5
        return {"boxes": boxes, "scores": scores}

    require_calm(good := Detector("people", varied_shapes=True), good)
    with pytest.raises(TooInexact, match="blank pictures"):
        require_calm(good, Detector("people", infer=phantom))
