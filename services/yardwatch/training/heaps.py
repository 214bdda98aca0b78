"""Drops coats and bags in scenes. Data sets of people who lie show no such thing as their rival."""

import cv2
import numpy as np
from numpy.random import Generator

from yardwatch.core.arrays import Boxes, Image
from yardwatch.core.boxes import intersections
from yardwatch.models.detector import resized

_LENGTHS_PX = 28, 130
_BRIGHT = (245, 250, 130), (215, 240, 60), (250, 130, 50), (240, 240, 240)
_BRIGHT_SHARE = 0.5
_FINE = 3  # The outline is drawn this much larger, for soft edges.


def drop_heap(scene: Image, people: Boxes, taken: Boxes, random: Generator) -> None:
    """Of the cloth that one of `people` wears, and clear of the boxes that are `taken`."""
    width = round(np.exp(random.uniform(*np.log(_LENGTHS_PX))))
    height = round(width / random.uniform(1.4, 3.5))
    left, top, right, bottom = people[random.integers(len(people))]
    rows = slice(*(int(top + share * (bottom - top)) for share in (0.2, 0.55)))
    cloth = scene[rows, int(0.8 * left + 0.2 * right) : int(0.2 * left + 0.8 * right)]
    if not cloth.size or width >= len(scene):
        return
    x, y = (random.integers(len(scene) - side) for side in (width, height))
    if intersections(np.array([[x, y, x + width, y + height]], float), taken).any():
        return
    cloth = np.rot90(cloth, int(random.integers(4))).copy()
    pixels = resized(cloth, (width, height)).astype(np.float32)
    if random.random() < _BRIGHT_SHARE:
        folds = random.uniform(0.3, 1) * (pixels - pixels.mean((0, 1)))
        pixels = (folds + _BRIGHT[random.integers(len(_BRIGHT))]).clip(0, 255)
    size = _FINE * np.array([width, height])
    outline = np.zeros(size[::-1], np.float32)
    body = (size * random.uniform((0.25, 0.1), (0.8, 0.95), (9, 2))).astype(np.int32)
    cv2.fillConvexPoly(outline, cv2.convexHull(body), (1,))
    for end in 0.08, 0.92:  # Sleeves, straps or a hood.
        across = np.linspace(0.5, end + random.uniform(-0.04, 0.04), 4)
        points = size * np.column_stack([across, random.uniform(0.25, 0.8, 4)])
        thickness = round(size[1] * random.uniform(0.12, 0.45))
        cv2.polylines(outline, [points.astype(np.int32)], False, (1,), thickness)
    share = cv2.resize(outline, (width, height), interpolation=cv2.INTER_AREA)[..., None]
    place = scene[y : y + height, x : x + width]
    place[:] = place + share * (pixels - place)
