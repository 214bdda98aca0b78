"""Finds each person's own head, looking closer where the whole frame showed too little."""

import numpy as np

from yardwatch.core.arrays import Boxes, Floats, Image, Indices
from yardwatch.core.boxes import centres_xy, sizes_wh
from yardwatch.core.matching import best_pairs
from yardwatch.models.detector import Detector, Objects, resized

CROP_PX = 96
MIN_HEAD_SCORE = 0.25
_BATCH = 4


def expected_head_px(people: Boxes) -> Floats:
    """A generous guess at head height: a standing body is 7 heads high, a bust 3 heads wide."""
    sizes = sizes_wh(people)
    return np.asarray(np.maximum(sizes.max(1) / 6, sizes.min(1) / 2.5))


def tie_heads(people: Boxes, heads: Objects) -> tuple[Indices, Indices]:
    """Pair people with heads, one to one. A helmet held in a hand pairs with nobody."""
    width, height = sizes_wh(people).T[..., None]
    head_px = sizes_wh(heads.boxes).max(1)
    middle = centres_xy(heads.boxes)
    across = np.abs(middle[:, 0] - centres_xy(people)[:, :1]) / width
    drop = (heads.boxes[:, 1] - people[:, 1:2]) / head_px
    # Someone who bends over or lies down has a wide box, with the head anywhere below its top.
    lowest = 0.7 + np.clip(2 * (width / height - 0.65), 0, 1) * 0.6 * height / head_px
    size = head_px / expected_head_px(people)[:, None]
    possible = (across < 0.5) & (drop > -0.6) & (drop < lowest) & (size > 0.35) & (size < 2.6)
    misfit = 2 * across + np.abs(drop) / lowest + np.abs(np.log(size / 0.9))
    return best_pairs(possible * heads.scores.max(1) * np.exp(-misfit))


def heads_in_crops(detector: Detector, rgb: Image, people: Boxes) -> Objects:
    """The heads around these people's upper bodies, seen at the picture's full resolution."""
    limit = np.array(rgb.shape[1::-1])
    sizes = sizes_wh(people)
    # Crops are never enlarged: that adds no detail, and a blurred helmet looks like a bare head.
    sides = np.maximum(1.15 * sizes[:, :1], 0.55 * sizes[:, 1:]).clip(CROP_PX, limit.min())
    corners = np.stack([centres_xy(people)[:, 0], people[:, 1]], 1) - sides * [0.5, 0.2]
    corners, sides = corners.clip(0, limit - sides).astype(int), sides.astype(int)
    # Batches are filled up with black, so that the engine sees a single shape.
    crops = np.zeros((len(people) + -len(people) % _BATCH, CROP_PX, CROP_PX, 3), np.uint8)
    for index, ((x, y), (side,)) in enumerate(zip(corners, sides, strict=True)):
        crops[index] = resized(rgb[y : y + side, x : x + side], (CROP_PX, CROP_PX))
    found = [
        objects
        for batch in np.split(crops, len(crops) // _BATCH)
        for objects in detector.on_batch(batch, MIN_HEAD_SCORE, detector.worn)
    ][: len(people)]
    owners = np.repeat(np.arange(len(found)), [len(objects.boxes) for objects in found])
    heads = Objects.joined(found)
    boxes = heads.boxes * (sides[owners] / CROP_PX) + np.tile(corners[owners], 2)
    # Neighbours' crops overlap, so one head may have been found several times.
    return detector.distinct(Objects(boxes, heads.scores), MIN_HEAD_SCORE)
