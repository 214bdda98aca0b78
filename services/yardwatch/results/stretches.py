"""Gives a stretch that re-ID cut off a track a number of its own in a recording's track file."""

import itertools
from array import array
from pathlib import Path

import numpy as np

from yardwatch.core.messages import Stretch, Tracks
from yardwatch.runtime.files import replacing


class Stretches:
    """Of one recording."""

    def __init__(self, path: Path) -> None:
        self._path, self._times_s, self._frames = path, array("d"), array("d")
        self._cuts: dict[int, dict[float, str]] = {}
        self.spans_s: dict[int, tuple[float, float]] = {}  # When each number began and ended.

    def see(self, tracks: Tracks) -> None:
        self._times_s.append(now_s := tracks.stamp.time_s)
        self._frames.append(tracks.stamp.number)
        for track_id in tracks.ids.tolist():
            self.spans_s[track_id] = self.spans_s.get(track_id, (now_s,))[0], now_s

    def add(self, stretch: Stretch) -> None:
        self._cuts.setdefault(stretch.track_id, {})[stretch.until_s] = stretch.identity

    def renumber(self) -> dict[int, dict[int, str]]:
        """Rewrite the closed file. For each track, the new numbers in order, with identities."""
        if not self._cuts:
            return {}
        unused = itertools.count(max(self.spans_s) + 1)
        numbers: dict[int, dict[int, str]] = {}
        last_frames = {}
        for track_id, cuts in sorted(self._cuts.items()):
            first_s, last_s = self.spans_s[track_id]
            for until_s, identity in sorted(cuts.items()):
                numbers.setdefault(track_id, {})[number := next(unused)] = identity
                last_frames[number] = np.interp(until_s, self._times_s, self._frames)
                self.spans_s[number], first_s = (first_s, until_s), until_s
            self.spans_s[track_id] = first_s, last_s
        with replacing(self._path) as draft, self._path.open() as old, draft.open("w") as new:
            for frame, track, rest in (line.split(",", 2) for line in old):
                earlier = (n for n in numbers.get(int(track), ()) if int(frame) <= last_frames[n])
                new.write(f"{frame},{next(earlier, track)},{rest}")
        return numbers
