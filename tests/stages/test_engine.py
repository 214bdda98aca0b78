import subprocess
import sys

import numpy as np
import onnx
import pytest

from videos import read_video
from yardwatch.models import engine
from yardwatch.models.engine import Engine
from yardwatch.models.manifest import bundled_models, find_model
from yardwatch.models.repository import in_float

RGB = np.random.default_rng(0).integers(0, 255, (1, 64, 96, 3), np.uint8)


def scores(name, cache, rgb=RGB):
    return Engine(find_model(name)[0], cache=cache)(rgb)["scores"].copy()


def test_a_cached_network_gives_the_same_scores_without_being_read(tmp_path, monkeypatch):
    fresh = scores("people", tmp_path)
    monkeypatch.setattr(engine.openvino.Core, "read_model", None)
    assert (scores("people", tmp_path) == fresh).all()
    for other in (("scene", tmp_path), ("people", tmp_path, RGB[:, :32])):
        with pytest.raises(TypeError, match="not callable"):
            scores(*other)


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path):
    fresh = scores("people", tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-9999] + bytes(9999))
    assert (scores("people", tmp_path) == fresh).all()
    assert (scores("people", file / "no folder") == fresh).all()


def test_the_cache_is_bounded(tmp_path):
    for number in range(70):
        (tmp_path / str(number)).touch()
    scores("people", tmp_path)
    sizes = [file.stat().st_size for file in tmp_path.iterdir()]
    assert (len(sizes), max(sizes) > 1e6) == (64, True)


@pytest.mark.parametrize("name", bundled_models())
def test_the_bundled_models_fit_their_manifests(name):
    path, manifest = find_model(name)
    shapes = Engine(path).output_shapes((2, 64, 96, 3))
    assert shapes == {"boxes": (2, 126, 4), "scores": (2, 126, len(manifest.classes))}


@pytest.mark.parametrize("cpu", ["this one", "without VNNI"])
@pytest.mark.parametrize("name", ["people", "scene"])
def test_int8_scores_stay_near_those_in_float(name, cpu, sample, tmp_path, monkeypatch):
    if cpu == "without VNNI":
        monkeypatch.setattr(engine, "_saturates", lambda: True)
    rgb = np.stack(read_video(sample, 0, 40)[::10])
    onnx.save(in_float(onnx.load(find_model(name)[0])), tmp_path / "float.onnx")
    expected = Engine(tmp_path / "float.onnx")(rgb)["scores"]
    errors = abs(scores(name, None, rgb) - expected)[expected > 0.3]
    assert errors.size > 20 and errors.mean() < 0.05


def test_a_picture_that_has_to_be_copied_gives_the_same_scores():
    rgb = np.tile(RGB, (1, 6, 6, 1))
    infer, fixed = Engine(find_model("people")[0]), rgb.copy()
    fixed.flags.writeable = False
    for other in fixed, rgb[..., ::-1].copy()[..., ::-1]:
        assert (infer(other)["scores"] == infer(rgb)["scores"]).all()


def test_a_signal_is_handled_after_engines_have_ended_in_the_order_that_they_began():
    program = """
import signal, sys, numpy
from yardwatch.models.engine import Engine
first, second = Engine(sys.argv[1]), Engine(sys.argv[1])
for engine in first, second:
    engine(numpy.zeros((1, 32, 32, 3), "uint8"))
del first, second, engine
signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
signal.raise_signal(signal.SIGTERM)
"""
    done = subprocess.run([sys.executable, "-c", program, find_model("people")[0]], timeout=120)
    assert done.returncode == 7
