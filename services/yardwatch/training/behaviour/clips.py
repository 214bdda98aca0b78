"""Tracks with labels."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from yardwatch.behaviour.trajectory.files import COLUMNS, People, read_people
from yardwatch.behaviour.trajectory.forest import LABELS
from yardwatch.behaviour.trajectory.paths import Paths, Track
from yardwatch.core.arrays import Indices
from yardwatch.runtime.sheets import Sheet

WALKING, LOITERING, RUNNING, STILL = range(len(LABELS))
UNLABELLED = -1


class Clip(NamedTuple):
    """Tracks that are never parted between training and test. Their times rise."""

    tracks: list[Track]
    labels: list[Indices]  # For each sample of each track.

    def labels_on(self, paths: Paths) -> Indices:
        """For each point of the resampled tracks, the label of the nearest sample."""
        result = np.empty(len(paths.points), np.int64)
        for track, (first, last) in zip(paths.tracks, paths.bounds, strict=True):
            times_s = self.tracks[track].times_s
            nearest = np.searchsorted(
                (times_s[1:] + times_s[:-1]) / 2, paths.times_s[first : last + 1]
            )
            result[first : last + 1] = self.labels[track][nearest]
        return result


def clip_of(people: People, labels: Indices) -> Clip:
    """With a label for each row of the people's sheet."""
    return Clip(people.tracks, [labels[rows] for rows in people.rows])


def read_clip(path: Path) -> Clip:
    sheet = Sheet(path, (*COLUMNS, "label"))
    codes = {"": UNLABELLED} | {label: code for code, label in enumerate(LABELS)}
    words = [word.lower() for word in sheet.texts("label")]
    for row, word in enumerate(words):
        if word not in codes:
            raise sheet.error(row, f"the label {word[:40]!r} is none of {', '.join(LABELS)}")
    return clip_of(read_people(sheet), np.array([codes[word] for word in words]))
