"""Labelled rows of features, from real clips and simulated people."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from yardwatch.behaviour.trajectory.classifier import LAG_STEPS
from yardwatch.behaviour.trajectory.features import Table, describe
from yardwatch.behaviour.trajectory.paths import STEP_S, Views, resample
from yardwatch.core.arrays import Indices
from yardwatch.training.behaviour.clips import LOITERING, UNLABELLED, Clip
from yardwatch.training.behaviour.simulation import simulate, through_a_tracker

_NOISY_COPIES = 2
_SIMULATED_SHARE = 0.08  # Of each person's moments: neighbours are nearly the same.
_LOITERING_SHOWS = round(10 / STEP_S)


class Examples(NamedTuple):
    table: Table
    labels: Indices


def joined(parts: Iterable[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


class Scene:
    """A real clip: every point of it for scoring, and noisy copies besides for training."""

    def __init__(self, clip: Clip, random: Generator) -> None:
        self.paths = resample(clip.tracks)
        self.labels = clip.labels_on(self.paths)
        self.table = describe(self.paths.points, self.paths.views())
        known = self.labels != UNLABELLED
        noisy = [_glimpses(through_a_tracker(clip, random), random) for _ in range(_NOISY_COPIES)]
        self.examples = joined([Examples(self.table[known], self.labels[known]), *noisy])


def simulated(people: int, random: Generator) -> Examples:
    return _glimpses(simulate(people, random), random, _SIMULATED_SHARE, _LOITERING_SHOWS)


def _glimpses(
    clip: Clip, random: Generator, share: float = 1, loitering_shows: int = 0
) -> Examples:
    """Some moments are seen as a live camera sees them, or as part of a short track."""
    paths = resample(clip.tracks)
    labels = clip.labels_on(paths)
    at, first, last = paths.views()
    live, young = random.random((2, len(at))) < [[0.35], [0.25]]
    last = np.where(live, np.minimum(at + LAG_STEPS, last), last)
    first = np.where(young, np.maximum(at - random.geometric(0.1, len(at)) + 1, first), first)
    # The first steps of pacing are a walk to anyone who cannot see what follows.
    so_far = np.cumsum(labels == LOITERING)
    shown = (labels != LOITERING) | (so_far[last] - so_far[first] >= loitering_shows)
    kept = (labels != UNLABELLED) & (first < last) & shown & (random.random(len(at)) < share)
    return Examples(describe(paths.points, Views(at, first, last).only(kept)), labels[kept])
