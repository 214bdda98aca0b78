"""Measures between two cameras' floor positions, and gets better at it as people pass."""

import math
import zlib
from collections.abc import Iterable

import numpy as np

from yardwatch.core.arrays import Floats
from yardwatch.core.site import Site
from yardwatch.reid.alignment import Alignment
from yardwatch.reid.entry import Entry
from yardwatch.reid.trails import Trail, separation

# Separations, in standard errors.
TOGETHER = 2.2
APART = 3.5
_STEP_M = 0.2, 1.0  # In one tick. Less is jitter, and more counts no more.


def closeness(separations: Floats) -> Floats:
    """What each tick says for being one person: 1 on the same spot, 0 at `TOGETHER`, then less."""
    return 1 - (np.minimum(separations, APART) / TOGETHER) ** 2


class Ruler:
    def __init__(self, site: Site, known: Iterable[Entry]) -> None:
        """`known` comes oldest first. What was learnt under other floor points goes unused."""
        self._error_m = site.reid.floor_error_m
        self._marks = {
            name: f"{zlib.crc32(repr((name, camera.floor, camera.floor_image)).encode()):08x}"
            for name, camera in site.cameras.items()
        }
        self._alignments = {key: a for entry in known for key, a in entry.alignments.items()}
        self._measured: dict[frozenset[Trail], Floats] = {}

    def between(self, camera: str, here: Floats, other: str, there: Floats) -> Floats:
        """The separations of two cameras' (..., 4) places."""
        if camera > other:
            return self.between(other, there, camera, here)
        if alignment := self._alignments.get(self._key(camera, other)):
            moved = alignment.moved(here, APART * self._error_m)
            return separation(moved, there, self._error_m * alignment.error_share)
        return separation(here, there, self._error_m)

    def ticks(self, a: Entry, b: Entry) -> tuple[Floats, int]:
        """The separation at each tick, NaN where unknown, and the tick after the last."""
        if not (a.trail and b.trail and a.trail.plane == b.trail.plane and a.gap_s(b) <= 0):
            return np.empty(0), 0
        end = min(a.trail.end, b.trail.end)
        if (key := frozenset((a.trail, b.trail))) not in self._measured:
            here, there = a.trail.window(end), b.trail.window(end)
            self._measured[key] = self.between(a.camera, here, b.camera, there)
        return self._measured[key], end

    def clear(self) -> None:
        """Before each frame, which measures some pairs many times."""
        self._measured.clear()

    def shared(self, a: Entry, b: Entry) -> Floats:
        """The separation at each tick for which both have a place, oldest first."""
        separations = self.ticks(a, b)[0]
        return np.asarray(separations[np.isfinite(separations)])

    def learn(self, a: Entry, b: Entry) -> dict[str, Alignment]:
        """From the latest step of two tracks of one person. Gives what is now known."""
        a, b = sorted((a, b), key=lambda entry: entry.camera)
        assert a.trail and b.trail
        key, end = self._key(a.camera, b.camera), min(a.trail.end, b.trail.end)
        here, there = a.trail.window(end)[-2:], b.trail.window(end)[-2:]
        step_m = np.minimum(math.dist(*here[:, :2]), math.dist(*there[:, :2]))
        if not step_m > _STEP_M[0]:
            return {}
        sure = 1 / (
            1 + (here[1, 2:] @ here[1, 2:] + there[1, 2:] @ there[1, 2:]) / self._error_m**2
        )
        known = self._alignments.get(key) or Alignment()
        walked_m = float(min(step_m, _STEP_M[1]) * sure)
        self._alignments[key] = known.learnt(here[1, :2], there[1, :2], walked_m)
        return {key: self._alignments[key]}

    def _key(self, camera: str, other: str) -> str:
        return self._marks.get(camera, "") + self._marks.get(other, "")
