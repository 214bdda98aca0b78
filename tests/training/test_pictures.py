"""What a recipe makes of a set's own boxes, its decoys and its teacher's boxes."""

import cv2
import numpy as np
import pytest

from yardwatch.core.errors import InvalidInput
from yardwatch.training.mosaics import Mosaics
from yardwatch.training.pictures import load_pictures, work_file
from yardwatch.training.recipe import DataSet, Recipe
from yardwatch.training.teacher import TeacherLabels


def recipe(classes, **more):
    data = DataSet(folder="yard", images=["images"], credit="Drawn", licence="CC0", **more)
    return Recipe(classes=classes, sets=[data], batch=16, side_px=160)


def test_a_teacher_completes_a_sets_own_boxes_and_doubles_none(data):
    own = recipe(["crate", "barrel"], labels={"Box": "crate"}, teacher=["crate", "barrel"])
    same, other = [0.26, 0.51, 0.25, 0.5], [0.8, 0.5, 0.2, 0.4]
    taught = TeacherLabels(
        image="0.png",
        labels=["crate", "crate", "barrel"],
        scores=[0.9] * 3,
        boxes_cxcywh=[same, other, same],
    )
    (saved := work_file(data, own.sets[0], "teacher")).parent.mkdir()
    saved.write_text(taught.model_dump_json())
    first, second, *_ = load_pictures(own, data, data)[0]
    assert (first.classes.tolist(), second.classes.tolist()) == ([0, 0, 1], [0])
    expected = [[0.125, 0.25, 0.375, 0.75], [0.7, 0.3, 0.9, 0.7], [0.135, 0.26, 0.385, 0.76]]
    np.testing.assert_allclose(first.boxes_xyxy, expected, atol=1e-6)


def test_decoys_are_shown_more_often_and_never_taught_as_objects(tmp_path):
    """A small lamp in a corner, on which a tile at a random place seldom falls."""
    picture = np.zeros((1200, 1200, 3), np.uint8)
    picture[24:72, 24:72] = 255
    (tmp_path / "yard/images").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "yard/images/a.png"), picture)
    (tmp_path / "yard/images/a.txt").write_text("0 0.04 0.04 0.04 0.04")
    (tmp_path / "yard/classes.txt").write_text("Lamp")

    def lit_pixels(**more):
        own = recipe(["fire"], absent=["fire"], **more)
        rgb, targets = next(iter(Mosaics(own, *load_pictures(own, tmp_path, tmp_path), seed=0)))
        assert len(targets.classes) == 0 and targets.known.all()
        grey = rgb.float().mean(3).flatten(1)
        return int((grey > grey.median(1, True).values + 100).sum())

    assert lit_pixels(decoys=["Lamp"]) > 5 * lit_pixels()
    with pytest.raises(InvalidInput, match="has no class 'Lamb'"):
        lit_pixels(decoys=["Lamb"])
