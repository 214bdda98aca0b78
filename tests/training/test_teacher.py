"""What needs facebook/detr-resnet-50, which is fetched once."""

import json

import numpy as np
import pytest
from huggingface_hub import snapshot_download

from commands import read_alerts, yardwatch
from needs import unavailable
from videos import read_video
from yardwatch.core.boxes import iou
from yardwatch.models.manifest import find_model
from yardwatch.runtime.images import to_png
from yardwatch.training.teacher import TEACHER


@pytest.fixture(scope="module", autouse=True)
def _teacher():
    try:
        snapshot_download(TEACHER, allow_patterns=["*.json", "*.safetensors"])
    except OSError as error:
        unavailable(f"{TEACHER} cannot be fetched: {error}")


def people(picture, *options):
    out = picture.with_name(f"{len(options)}.json")
    yardwatch("detect", picture, "--out", out, "--min-score", 0.6, *options)
    boxes = np.array([o["bbox"] for o in json.loads(out.read_text()) if o["label"] == "person"])
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def test_a_hugging_face_detector_is_imported_by_name(walkers, tmp_path):
    out, picture = tmp_path / "detr.onnx", tmp_path / "a.png"
    picture.write_bytes(to_png(read_video(walkers, 0, 1)[0]))
    yardwatch("models", "import", TEACHER, "--size", "640x480", "--out", out)
    assert {"person", "car", "motorcycle", "phone"} <= set(find_model(str(out))[1].classes)
    overlaps = iou(people(picture), people(picture, "--model", out)).max(1)
    assert len(overlaps) == 3
    assert overlaps.min() > 0.6


def test_adapt_reports_on_frames_set_aside_and_its_model_runs(walkers, tmp_path):
    done = yardwatch("adapt", walkers, "--frames", 10, "--mosaics", 32, "--out", tmp_path / "own")
    report, model = json.loads(done.stdout), tmp_path / "own/model.onnx"
    assert (report["trained_on"], report["set_aside"]) == (8, 2)
    assert min(report["before"]["AP50"], report["after"]["AP50"]) > 0.5
    manifest = find_model(str(model))[1]
    assert "model-labelled" in manifest.training_data[-1].credit
    assert manifest.classes == ["person", "helmet", "head", "fake_helmet"]  # No `flame_hint`.
    (site := tmp_path / "site.yaml").write_text("rules: [{type: intrusion}]")
    yardwatch("run", walkers, "--config", site, "--model", model, "--out", tmp_path / "out")
    assert len({alert["subject"] for alert in read_alerts(tmp_path / "out")}) >= 3
