import shutil

import pytest

from scenes import site
from videos import read_video
from yardwatch.core.labels import FLAME_HINT
from yardwatch.core.messages import Frame, Stamp
from yardwatch.detection.stage import DetectionStage
from yardwatch.models import blur
from yardwatch.models.detector import Detector, resized
from yardwatch.models.engine import Engine
from yardwatch.models.manifest import find_model


def survey(stage, rgb):
    stamp = Stamp("gate", 1, 0, 0, rgb.shape[1::-1])
    return stage.process(Frame(stamp, lambda wh: resized(rgb, wh), rgb, True, True))


def hinting(score):
    """The bundled model, with that hint on one cell and none elsewhere."""
    engine, column = Engine(find_model("people")[0], True), Detector("people").index(FLAME_HINT)

    def infer(rgb):
        outputs = engine(rgb)
        outputs["scores"][..., column] = 0
        outputs["scores"][:, 0, column], outputs["boxes"][:, 0] = score, (0, 0, 30, 30)
        return outputs

    return Detector("people", infer=infer)


@pytest.fixture(scope="module")
def lawn(sample):
    return read_video(sample, 0, 1)[0][400:496, 200:328].copy()


@pytest.mark.parametrize(
    ("score", "own_scene_model", "asked"), [(0, False, False), (0.2, False, True), (0, True, True)]
)
def test_only_the_bundled_scene_model_waits_for_a_hint(
    lawn, tmp_path, score, own_scene_model, asked
):
    scene, calls = str(path := find_model("scene")[0]), []
    if own_scene_model:
        shutil.copy(path.with_suffix(".json"), tmp_path)
        scene = shutil.copy(path, tmp_path)
    engine = Engine(path, True)
    models = {
        "people": hinting(score),
        scene: Detector(scene, infer=lambda rgb: calls.append(rgb) or engine(rgb)),
    }
    stage = DetectionStage(site(camera_defaults={"scene_model": scene}), "people", models.get)
    assert survey(stage, lawn).sightings["fire"].shape == (0, 5)  # A look, asked or not.
    assert bool(calls) == asked


def test_a_hint_is_neither_reported_nor_blurred(lawn, monkeypatch):
    detector = hinting(0.9)
    assert len(detector.on_image(lawn, 0.5).boxes) == 1
    assert detector.labelled(lawn, None) == []
    monkeypatch.setattr(blur, "_detector", lambda: detector)
    assert not len(blur.find_heads(lawn))


def test_a_traffic_cone_that_people_pass_is_no_flame(sample):
    scene = Detector("scene", varied_shapes=True)
    for rgb in read_video(sample, 0, 300)[::10]:
        assert "fire" not in [one.label for one in scene.labelled(rgb[128:352, 192:512], None)]
