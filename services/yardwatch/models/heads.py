"""Finds each person's own head, looking closer where the whole frame showed too little."""

import numpy as np

from yardwatch.core.arrays import Boxes, Image, Indices
from yardwatch.core.boxes import expected_head_px
from yardwatch.core.matching import best_pairs
from yardwatch.models.crops import Crop, in_crops
from yardwatch.models.detector import Detector, Objects

MIN_HEAD_SCORE = 0.25
_HEAD_CROP = Crop(side_px=96, body_share=0.55, batch=4)


def tie_heads(people: Boxes, heads: Objects) -> tuple[Indices, Indices]:
    """Pair people with heads, one to one. A helmet held in a hand pairs with nobody."""
    left, top, right, bottom = people.T[..., None]
    width, height = right - left, bottom - top
    head_left, head_top, head_right, head_bottom = heads.boxes.T
    head_px = np.maximum(head_right - head_left, head_bottom - head_top)
    across = np.abs(head_left + head_right - (left + right)) / width  # 1 at the box's side.
    drop = (head_top - top) / head_px
    # Someone who bends over or lies down has a wide box, with the head anywhere below its top.
    lowest = 0.7 + 1.2 * np.minimum(np.maximum(width - 0.65 * height, 0), height / 2) / head_px
    size = head_px / expected_head_px(people)[:, None]
    possible = (across < 1) & (drop > -0.6) & (drop < lowest) & (size > 0.35) & (size < 2.6)
    misfit = across + np.abs(drop) / lowest + np.abs(np.log(size / 0.9))
    return best_pairs(possible * heads.scores.max(1) / np.exp(misfit))


def heads_in_crops(detector: Detector, rgb: Image, people: Boxes) -> Objects:
    return in_crops(detector, rgb, people, _HEAD_CROP, detector.worn, MIN_HEAD_SCORE)
