"""Writes tracks in MOTChallenge form."""

import heapq
from dataclasses import dataclass, field
from typing import TextIO

import numpy as np

from yardwatch.core.arrays import Floats
from yardwatch.core.boxes import to_ltwh
from yardwatch.core.messages import LONGEST_STEP_S, Tracks

_ROW = "%d,%d,%.1f,%.1f,%.1f,%.1f,%.3f,-1,-1,-1\n"
_AT_ONCE = 32  # Frames. One at a time, each would find the caches emptied by the detector.


def mot_values(tracks: Tracks) -> Floats:
    """(N, 5): left, top, width, height and score."""
    return np.hstack([to_ltwh(tracks.boxes), tracks.scores[:, None]])


def mot_row(frame: int, track_id: int, values: list[float]) -> str:
    return _ROW % (frame, track_id, *values)


@dataclass(slots=True)
class _Trail:
    frame: int
    time_s: float
    values: list[float]
    unwritten: list[tuple[int, int, str]] = field(default_factory=list)  # Until it is confirmed.


class TrackWriter:
    """Gives every source frame its rows, by interpolating between the frames a track was seen on.

    Rows are held back for as long as a gap may still be filled, so the file is in frame order.
    """

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._trails: dict[int, _Trail] = {}
        self._rows: list[tuple[int, int, str]] = []
        self._waiting: list[Tracks] = []

    def add(self, tracks: Tracks) -> None:
        self._waiting.append(tracks)
        if len(self._waiting) == _AT_ONCE:
            self._catch_up()

    def _catch_up(self) -> None:
        waiting, self._waiting = self._waiting, []
        for tracks in waiting:
            self._interpolate(tracks)

    def _interpolate(self, tracks: Tracks) -> None:
        frame, now_s = tracks.stamp.number, tracks.stamp.time_s
        self._trails = {
            track_id: trail
            for track_id, trail in self._trails.items()
            if now_s - trail.time_s <= LONGEST_STEP_S
        }
        for track_id, confirmed, values in zip(
            tracks.ids.tolist(), tracks.confirmed.tolist(), mot_values(tracks).tolist(), strict=True
        ):
            trail = self._trails.setdefault(track_id, _Trail(frame - 1, now_s, values))
            for number in range(trail.frame + 1, frame + 1):
                share = (frame - number) / (frame - trail.frame)
                between = [b + share * (a - b) for a, b in zip(trail.values, values, strict=True)]
                trail.unwritten.append((number, track_id, mot_row(number, track_id, between)))
            trail.frame, trail.time_s, trail.values = frame, now_s, values
            while confirmed and trail.unwritten:
                heapq.heappush(self._rows, trail.unwritten.pop())
        pending = (t.unwritten[0][0] if t.unwritten else t.frame for t in self._trails.values())
        self._write_before(min(pending, default=frame))

    def close(self) -> None:
        self._catch_up()
        self._write_before(float("inf"))
        self._file.close()

    def _write_before(self, frame: float) -> None:
        while self._rows and self._rows[0][0] < frame:
            self._file.write(heapq.heappop(self._rows)[2])
