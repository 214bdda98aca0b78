"""Looks at people's upper bodies at a picture's full resolution."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yardwatch.core.arrays import Boxes, Image
from yardwatch.models.detector import Detector, Objects, resized


class Crop(NamedTuple):
    """A square at the top of a person's box."""

    side_px: int  # As the network sees it.
    body_share: float  # Of the box's height.
    batch: int


def in_crops(
    detector: Detector, rgb: Image, people: Boxes, crop: Crop, only: Sequence[int], min_score: float
) -> Objects:
    """The objects of these classes around these people, in the picture's pixels."""
    size_wh, parts = (crop.side_px, crop.side_px), []
    squares = [_square(box, crop, rgb.shape[1], len(rgb)) for box in people.tolist()]
    for first in range(0, len(squares), crop.batch):
        # Batches are filled up with black, so that the engine sees a single shape.
        crops = np.zeros((crop.batch, *size_wh, 3), np.uint8)
        for index, (x, y, side) in enumerate(batch := squares[first : first + crop.batch]):
            crops[index] = resized(rgb[y : y + side, x : x + side], size_wh)
        owners, found = detector.candidates(crops, min_score, only)
        if len(owners := owners[(real := owners < len(batch))]):
            places = np.array([(x, y, x, y, side / crop.side_px) for x, y, side in batch])[owners]
            boxes = found.boxes[real] * places[:, 4:] + places[:, :4]
            parts.append(Objects(boxes, found.scores[real]))
    # All at once, since neighbours' crops overlap.
    return detector.distinct(Objects.joined(parts or [detector.nothing]), min_score, only)


def _square(box: list[float], crop: Crop, width: int, height: int) -> tuple[int, int, int]:
    """Its left, top and side."""
    left, top, right, bottom = box
    # Crops are never enlarged: that adds no detail, and a blurred helmet looks like a bare head.
    side = max(1.15 * (right - left), crop.body_share * (bottom - top), crop.side_px)
    side = min(side, width, height)
    x, y = (left + right - side) / 2, top - 0.2 * side
    return int(min(max(x, 0), width - side)), int(min(max(y, 0), height - side)), int(side)
