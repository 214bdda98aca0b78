"""Gives a stretch that re-ID cut off a track a number of its own in a recording's track file."""

import itertools
from array import array
from pathlib import Path

import numpy as np

from yardwatch.core.messages import Part, Stretch, Tracks
from yardwatch.runtime.files import replacing


class Stretches:
    """Of one recording."""

    def __init__(self, path: Path) -> None:
        self._path, self._times_s, self._frames = path, array("d"), array("d")
        self._cuts: dict[int, dict[float, str]] = {}
        self.spans_s: dict[int, tuple[float, float]] = {}  # When each number began and ended.
        self._highest = 0  # Vehicles are numbered along with people.

    def see(self, tracks: Tracks) -> None:
        self._times_s.append(now_s := tracks.stamp.time_s)
        self._frames.append(tracks.stamp.number)
        for seen in filter(None, (tracks, tracks.things)):
            self._highest = max([self._highest, *seen.ids.tolist()])
        for track_id in tracks.ids.tolist():
            self.spans_s[track_id] = self.spans_s.get(track_id, (now_s,))[0], now_s

    def add(self, stretch: Stretch) -> None:
        self._cuts.setdefault(stretch.track_id, {})[stretch.until_s] = stretch.identity

    def parts(self) -> dict[int, list[Part]]:
        """Of each track that was cut, in order. The last keeps the track's number."""
        unused, parts = itertools.count(self._highest + 1), {}
        for track_id, cuts in sorted(self._cuts.items()):
            edges_s = [self.spans_s[track_id][0], *sorted(cuts), self.spans_s[track_id][1]]
            numbers = [*itertools.islice(unused, len(cuts)), track_id]
            parts[track_id] = list(map(Part, numbers, edges_s, edges_s[1:]))
        return parts

    def renumber(self) -> dict[int, dict[int, str]]:
        """Rewrite the closed file. For each track, the new numbers in order, with identities."""
        if not (parts := self.parts()):
            return {}
        numbers: dict[int, dict[int, str]] = {}
        last_frames = {}
        for track_id, own in parts.items():
            self.spans_s |= {part.number: (part.first_s, part.last_s) for part in own}
            numbers[track_id] = {p.number: self._cuts[track_id][p.last_s] for p in own[:-1]}
            for part in own[:-1]:
                last_frames[part.number] = np.interp(part.last_s, self._times_s, self._frames)
        with replacing(self._path) as draft, self._path.open() as old, draft.open("w") as new:
            for frame, track, rest in (line.split(",", 2) for line in old):
                earlier = (n for n in numbers.get(int(track), ()) if int(frame) <= last_frames[n])
                new.write(f"{frame},{next(earlier, track)},{rest}")
        return numbers
