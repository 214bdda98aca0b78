import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from scenes import site
from videos import read_video
from yardwatch.core.boxes import iou
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Frame, Stamp
from yardwatch.detection.helmets import HeadJudge
from yardwatch.detection.stage import DetectionStage
from yardwatch.models.detector import Detector, Objects, resized
from yardwatch.models.engine import Engine
from yardwatch.models.manifest import find_model
from yardwatch.models.sizes import input_size

# The three people on the sample's first frame, model-labelled.
PEOPLE = np.array([[252, 219, 284, 307], [500, 157, 530, 228], [642, 241, 684, 321]], float)


@pytest.fixture(scope="module")
def detector():
    return Detector("people")


@pytest.fixture(scope="module")
def picture(sample):
    return read_video(sample, 0, 1)[0]


def detect(detector, rgb, inspect, long_px=640, **defaults):
    size_wh = rgb.shape[1::-1]
    small = resized(rgb, input_size(size_wh, long_px))
    frame = Frame(Stamp("gate", 1, 0, 0, size_wh), lambda wh: resized(rgb, wh), small, inspect)
    rules = {"type": "no_helmet"}, {"type": "fire", "enabled": False}
    stage = DetectionStage(site(*rules, camera_defaults=defaults), "people", lambda _: detector)
    found = stage.process(frame)
    sure = found.scores >= found.threshold
    return found.boxes[sure], found.helmets[sure]


def test_the_bundled_model_finds_the_people_and_nothing_else(detector, picture):
    boxes, _ = detect(detector, picture, False)
    assert len(boxes) == 3
    assert (iou(PEOPLE, boxes).max(1) > 0.6).all()


def test_heads_of_ten_pixels_are_unknown(detector, picture):
    boxes, helmets = detect(detector, resized(picture, (512, 384)), True)
    assert len(boxes) >= 2
    assert not helmets.any()


def test_heads_too_small_for_the_detector_are_judged_from_the_source(detector, picture):
    large = cv2.resize(picture, None, fx=2.5, fy=2.5, interpolation=cv2.INTER_CUBIC)
    assert not detect(detector, large, inspect=False)[1].any()
    helmets = detect(detector, large, inspect=True)[1]
    assert (helmets < 0).sum() >= 2
    assert (helmets <= 0).all()


@pytest.mark.parametrize(("source_wh", "closer"), [((640, 352), False), ((640, 720), True)])
def test_a_source_that_is_squeezed_to_the_detectors_width_still_has_more_of_a_head(
    detector, source_wh, closer
):
    asked = []

    def pixels(size_wh):
        asked.append(size_wh)
        return np.zeros((*size_wh[::-1], 3), np.uint8)

    frame = Frame(Stamp("gate", 1, 0, 0, source_wh), pixels, pixels((640, 352)), True)
    person = np.array([[100, 100, 125, 220]], float)
    HeadJudge(detector, 14, False).judge(frame, person, lambda: detector.nothing)
    assert asked[1:] == [source_wh] * closer


@pytest.mark.parametrize(
    ("rules", "inspect", "survey", "zoom", "ran", "labels"),
    [
        ([], False, False, 4, [], []),
        ([], True, True, 4, ["scene"], ["fire"]),
        ([{"type": "fire", "enabled": False}], True, True, 4, [], []),
        ([{"type": "forbidden_vehicle"}], False, False, 4, ["scene"], []),
        ([{"type": "smoking"}], False, False, 4, [], []),
        ([{"type": "smoking"}], True, False, 1, [], ["cigarette"]),  # Nobody is near enough.
        ([{"type": "smoking"}], True, False, 4, ["handheld"], ["cigarette"]),
    ],
)
def test_other_models_run_only_when_a_rule_needs_them(
    picture, rules, inspect, survey, zoom, ran, labels
):
    used = set()

    def load(name):
        engine = Engine(find_model(name)[0], varied_shapes=True)
        return Detector(name, infer=lambda rgb: used.add(name) or engine(rgb))

    stamp = Stamp("gate", 1, 0, 0, (768 * zoom, 576 * zoom))
    small = resized(picture, (640, 480))
    frame = Frame(stamp, lambda wh: resized(picture, wh), small, inspect, survey)
    found = DetectionStage(site(*rules), "people", load).process(frame)
    assert used == {"people", *ran}
    assert [label for label in found.sightings if label != "head"] == labels
    assert bool(found.things) == ("scene" in ran)
    assert bool(found.signature) == survey


def test_a_role_is_refused_a_model_without_its_label():
    with pytest.raises(InvalidInput, match="need the class 'fire'"):
        DetectionStage(site(camera_defaults={"scene_model": "people"}), "people")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"type": "intrusion", "classes": "forklfit"}, "camera gate: .*did you mean 'forklift'"),
        ({"type": "no_helmet", "cabs": "crane"}, "need the class 'crane'"),
        ({"type": "fire", "classes": ["fire", "smoke"]}, "need the class 'smoke'"),
        ({"type": "smoking", "classes": "vape"}, "need the class 'vape'"),
    ],
)
def test_a_rule_is_refused_a_class_that_no_model_finds(rule, message):
    with pytest.raises(InvalidInput, match=message):
        DetectionStage(site(rule), "people", lambda name: Detector(name, infer=print))


def scripted(tmp_path, classes, *objects):
    """A model of any classes, whose network gives these (box, scores) whatever it is shown."""
    (path := tmp_path / "own.onnx").touch()
    path.with_suffix(".json").write_text(json.dumps({"classes": classes}))
    boxes, scores = (np.array([column], np.float32) for column in zip(*objects, strict=True))
    return Detector(str(path), infer=lambda _: {"boxes": boxes, "scores": scores})


def found_by(model, *rules):
    frame = Frame(Stamp("gate", 1, 0, 0, (640, 480)), None, np.zeros((480, 640, 3), np.uint8))
    settings = site(*rules, {"type": "fire", "enabled": False})
    return DetectionStage(settings, "own", lambda _: model).process(frame)


def test_a_models_own_label_can_be_followed(tmp_path):
    model = scripted(tmp_path, ["dog", "person"], ([10, 20, 70, 60], [0.75, 0]))
    found = found_by(model, {"type": "intrusion", "classes": ["person", "dog"]})
    assert (len(found.boxes), found.things["dog"].tolist()) == (0, [[10, 20, 70, 60, 0.75]])


def test_a_cap_marks_its_own_wearer_who_still_counts_as_bare(tmp_path):
    model = scripted(
        tmp_path,
        ["person", "helmet", "head", "fake_helmet"],
        *[([x, 100, x + 80, 300], [0.9, 0, 0, 0]) for x in (100, 300)],
        ([125, 100, 155, 135], [0, 0.1, 0.8, 0.1]),
        ([325, 100, 355, 135], [0, 0.1, 0.8, 0.7]),
    )
    found = found_by(model, {"type": "fake_helmet"})
    assert found.helmets == pytest.approx([-0.7, -0.7])
    assert found.sightings["fake_helmet"].tolist() == [
        pytest.approx([300, 100, 380, 300, 0.7], 1e-4)
    ]


def test_caps_are_refused_with_a_model_that_does_not_know_them(tmp_path):
    model = scripted(tmp_path, ["person", "helmet", "head"], ([0, 0, 9, 9], [0, 0, 0]))
    with pytest.raises(InvalidInput, match="need the class 'fake_helmet'"):
        found_by(model, {"type": "fake_helmet"})


@pytest.mark.parametrize("shape", [(1, 1), (9, 4000), (480, 640)])
def test_a_blank_picture_of_any_shape_shows_nothing(detector, shape):
    assert len(detector.on_image(np.full((*shape, 3), 90, np.uint8), 0.3).boxes) == 0


def test_a_head_is_a_helmet_or_bare_but_never_both(detector):
    boxes = np.array([[0, 0, 20, 20], [1, 0, 21, 20], [0, 0, 20, 22]], float)
    scores = np.array([[0, 0.8, 0.1, 0, 0], [0, 0.2, 0.5, 0.4, 0], [0.6, 0, 0, 0, 0]])
    assert sorted(detector.distinct(Objects(boxes, scores), 0.3).classes) == [0, 1]


def copy_model(detector, tmp_path, **manifest):
    (tmp_path / "own.json").write_text(json.dumps(manifest))
    return str(shutil.copy(detector.path, tmp_path / "own.onnx"))


def test_a_manifest_that_does_not_match_its_model_is_refused(detector, tmp_path):
    with pytest.raises(InvalidInput, match="manifest's 1 classes"):
        Detector(copy_model(detector, tmp_path, classes=["person"]))


def test_a_model_without_a_class_that_the_rules_need_is_refused(detector, tmp_path):
    own = Detector(copy_model(detector, tmp_path, classes=["person", "cat", "dog", "hen", "ox"]))
    with pytest.raises(InvalidInput, match="need the class 'helmet'"):
        DetectionStage(site({"type": "no_helmet"}), str(own.path))


def test_a_file_that_is_no_model_is_refused(detector, tmp_path):
    path = copy_model(detector, tmp_path, classes=["person"])
    (tmp_path / "own.onnx").write_text("weights")
    with pytest.raises(InvalidInput, match="not an ONNX model"):
        Detector(path)


def test_threads_that_all_start_at_once_do_not_deadlock():
    """In a new process, since only its very first inference is at risk."""
    script = """
import numpy, sys
from concurrent.futures import ThreadPoolExecutor
from yardwatch.models.detector import Detector
sys.setswitchinterval(1e-6)
detector, rgb = Detector("people"), numpy.zeros((1, 64, 64, 3), "uint8")
print(len(list(ThreadPoolExecutor(16).map(detector.on_batch, [rgb] * 16, [0.5] * 16))))
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=120).strip() == b"16"


def test_a_thing_larger_than_the_network_has_learnt_is_found_whole(picture):
    van = picture[40:112, 640:768]
    scene = Detector("scene", varied_shapes=True)
    found = scene.on_image(resized(van, (640, 352)), 0.25)
    vehicles = found.boxes[found.classes != scene.index("fire")]
    assert len(vehicles)
    assert (vehicles[:, 2] - vehicles[:, 0]).max() > 300
