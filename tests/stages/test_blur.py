"""Heads in evidence."""

import numpy as np

from videos import read_video
from yardwatch.models.blur import find_heads


def test_the_heads_of_people_who_lie_down_are_covered_too(sample):
    rgb = read_video(sample, 0, 1)[0]
    for turns in (1, 3):
        covered = np.zeros(rgb.shape[:2], bool)
        for left, top, right, bottom in find_heads(np.rot90(rgb, turns).copy()).clip(0).astype(int):
            np.rot90(covered, turns)[top:bottom, left:right] = True
        assert all(covered[y, x] for x, y in ((268, 228), (512, 166), (662, 250)))
        assert covered.mean() < 0.1
