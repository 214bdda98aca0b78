"""Lets the analysed rate follow how much moves, which is far cheaper to tell than who."""

from dataclasses import dataclass
from typing import Annotated, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Storable
from yardwatch.ingest.decoder import Picture
from yardwatch.ingest.timing import Metronome

Glance: TypeAlias = Annotated[NDArray[np.uint8], Storable]  # Grey, and smooth enough to hide noise.
PaceMark: TypeAlias = tuple[float, float, Glance | None]

_CELL_PX = 4  # Of the detector's picture, on which a person is at least three cells wide.
_LEVELS, _CELLS = 8, 3  # A change of so many grey levels, in so many cells, is movement.
_BUSY_SHARE = 0.04


def glance_at(picture: Picture, detector_wh: tuple[int, int]) -> Glance:
    width, height = (side // _CELL_PX for side in detector_wh)
    sampled = picture.grey((2 * width, 2 * height))
    return np.asarray(cv2.resize(sampled, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


@dataclass
class Pace:
    """Chooses among the frames that come at the full rate: all while much of the picture changes,
    as in a crowd or close by, half of them while a little does, and else the idle rate."""

    idle: Metronome
    half: Metronome
    last: Glance | None = None  # Changes count from the last analysed frame, so slow ones add up.

    def mark(self) -> PaceMark:
        return self.idle.due_s, self.half.due_s, self.last

    def resume(self, mark: PaceMark) -> None:
        self.idle.due_s, self.half.due_s, self.last = mark

    def wants(self, glance: Glance, time_s: float) -> bool:
        idle_due, half_due, changed = self.idle.due(time_s), self.half.due(time_s), glance.size
        if self.last is not None and self.last.shape == glance.shape:
            changed = int(np.count_nonzero(cv2.absdiff(self.last, glance) >= _LEVELS))
        if wanted := idle_due or changed >= (_CELLS if half_due else _BUSY_SHARE * glance.size):
            self.last = glance
        return wanted
