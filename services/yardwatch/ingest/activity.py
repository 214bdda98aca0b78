"""Tells whether anything has moved, at a fiftieth of the cost of looking for people."""

from typing import Annotated, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Storable
from yardwatch.ingest.decoder import Picture

Glance: TypeAlias = Annotated[NDArray[np.uint8], Storable]  # Grey, and smooth enough to hide noise.

_CELL_PX = 4  # Of the detector's picture, on which a person is at least three cells wide.
_LEVELS, _CELLS = 8, 3  # A change of so many grey levels, in so many cells, is movement.


def glance_at(picture: Picture, detector_wh: tuple[int, int]) -> Glance:
    width, height = (side // _CELL_PX for side in detector_wh)
    sampled = picture.grey((2 * width, 2 * height))
    return np.asarray(cv2.resize(sampled, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def has_changed(before: Glance | None, now: Glance) -> bool:
    if before is None or before.shape != now.shape:
        return True
    return bool(np.count_nonzero(cv2.absdiff(before, now) >= _LEVELS) >= _CELLS)
