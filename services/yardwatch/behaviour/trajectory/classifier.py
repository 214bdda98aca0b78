"""Labels whole tracks, or the latest moment of live ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yardwatch.behaviour.trajectory.features import HISTORY_S, Table, describe
from yardwatch.behaviour.trajectory.forest import LABELS, Forest, load_forest
from yardwatch.behaviour.trajectory.paths import (
    STEP_S,
    Paths,
    Points,
    Track,
    Views,
    in_body_heights,
    resample,
)
from yardwatch.core.arrays import Indices

__all__ = ["HISTORY_S", "LABELS", "LAG_S", "Classifier", "Span", "Track", "in_body_heights"]

LAG_STEPS = 2
LAG_S = LAG_STEPS * STEP_S
_MIN_LIVE_STEPS = 3
_MIN_SPAN_POINTS = 3
_BATCH = 4096


class Span(NamedTuple):
    track: int  # Its place in the list that was given.
    start_s: float
    end_s: float
    label: str
    confidence: float  # The forest's mean vote for the label.


class Classifier:
    """The trajectory paper's random forest; docs/behaviour.md says where it departs from it.

    It keeps no state, so one serves every camera. Tracks are in seconds and in metres on the
    floor; `in_body_heights` makes such a track from the boxes of a camera without floor points.
    """

    def __init__(self, forest: Forest | None = None) -> None:
        self._forest = forest or load_forest()

    def latest(self, tracks: Sequence[Track]) -> Table:
        """(N, 4) probabilities of `LABELS`, for the moment `LAG_S` before each track's end.

        Pass the last `HISTORY_S` of each track, or all there is. A row is all zeros, for unknown,
        until its person has been seen for 1.2 s. Loitering shows after about ten seconds.
        """
        paths = resample(tracks)
        first, last = paths.bounds.T
        ends_s = np.array([np.fmax.reduce(tracks[index].times_s) for index in paths.tracks])
        known = (last - first >= _MIN_LIVE_STEPS) & (paths.bounds_s[:, 1] >= ends_s - LAG_S)
        views = Views(last - LAG_STEPS, first, last).only(known)
        result = np.zeros((len(tracks), len(LABELS)), np.float32)
        result[paths.tracks[known]] = self._judge(paths.points, views)
        return result

    def spans(self, tracks: Sequence[Track]) -> list[Span]:
        """Each track from its first sample to its last, in order, judged with hindsight.

        Long gaps get no span, nor does a glimpse shorter than one step.
        """
        paths = resample(tracks)
        if not len(paths.points):
            return []
        votes = self._judge(paths.points, paths.views())
        labels = settle(paths, votes)
        starts, sizes = _runs(labels, paths.pieces)
        sure = np.add.reduceat(votes[np.arange(len(votes)), labels], starts, dtype=float) / sizes
        pieces = paths.pieces[starts]
        ends = np.column_stack([starts, starts + sizes - 1])
        between_s = paths.times_s[np.column_stack([starts, np.roll(starts, -1)])] - STEP_S / 2
        ends_s = np.where(ends == paths.bounds[pieces], paths.bounds_s[pieces], between_s)
        names = [LABELS[label] for label in labels[starts]]
        return list(
            map(Span, paths.tracks[pieces].tolist(), *ends_s.T.tolist(), names, sure.tolist())
        )

    def _judge(self, points: Points, views: Views) -> Table:
        votes = np.empty((len(views.at), len(LABELS)), np.float32)
        for start in range(0, len(votes), _BATCH):
            batch = slice(start, start + _BATCH)
            votes[batch] = self._forest.probabilities(describe(points, views.only(batch)))
        return votes


def settle(paths: Paths, votes: Table) -> Indices:
    """A label for every point, without flicker: too short a span joins the nearest longer one."""
    at, first, last = paths.views()
    around = votes[np.maximum(at - 1, first)] + votes + votes[np.minimum(at + 1, last)]
    labels = around.argmax(1)
    _, sizes = _runs(labels, paths.pieces)
    lasting = np.repeat(sizes >= _MIN_SPAN_POINTS, sizes)
    before = np.maximum.accumulate(np.where(lasting, at, -1))
    after = np.minimum.accumulate(np.where(lasting, at, len(at))[::-1])[::-1]
    forward = (after <= last) & ((before < first) | (after - at < at - before))
    return np.asarray(labels[np.where(forward, after, np.where(before >= first, before, at))])


def _runs(labels: Indices, pieces: Indices) -> tuple[Indices, Indices]:
    """Where each stretch of one label in one piece starts, and its length."""
    starts = np.flatnonzero(np.diff(pieces * len(LABELS) + labels, prepend=-1))
    return starts, np.diff(starts, append=len(labels))
