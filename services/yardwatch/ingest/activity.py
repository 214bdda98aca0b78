"""Lets the analysed rate follow how much moves, which is far cheaper to tell than who."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from yardwatch.core.arrays import Image
from yardwatch.core.site import Zone
from yardwatch.ingest.picture import Picture
from yardwatch.ingest.timing import Metronome
from yardwatch.runtime.masks import covered

_CELL_PX = 4  # Of the detector's picture, on which a person is at least three cells wide.
_LEVELS, _CELLS = 7, 3  # A change of so many grey levels, in so many cells, is movement.
_BUSY_SHARE = 0.04


def glance_at(picture: Picture, detector_wh: tuple[int, int], masks: Sequence[Zone]) -> Image:
    """Grey, and smooth enough to hide noise."""
    width, height = (side // _CELL_PX for side in detector_wh)
    sampled = covered(picture.grey((2 * width, 2 * height)), masks)
    return np.asarray(cv2.resize(sampled, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


@dataclass
class Pace:
    """Chooses among the frames that come at the full rate: all while much of the picture changes,
    as in a crowd or close by, some of them while a little does, and else the idle rate."""

    idle: Metronome
    some: Metronome
    last: Image | None = None  # Changes count from the last analysed frame, so slow ones add up.

    def wants(self, glance: Image, time_s: float) -> bool:
        some_due, changed = self.some.due(time_s), glance.size
        idle_due = some_due and self.idle.due(time_s)
        if self.last is not None and self.last.shape == glance.shape:
            changed = int(np.count_nonzero(cv2.absdiff(self.last, glance) >= _LEVELS))
        if wanted := idle_due or changed >= (_CELLS if some_due else _BUSY_SHARE * glance.size):
            self.last = glance
        return wanted
