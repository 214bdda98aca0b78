"""Numbers that describe the path around a moment, whichever way the floor's axes were drawn."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from yardwatch.behaviour.trajectory.paths import STEP_S, Points, Views

Table: TypeAlias = NDArray[np.float32]

NINE = (
    "curvature_entropy",
    "primary_direction",
    "speed_change_along",
    "speed_change_across",
    "backtracking_along",
    "backtracking_across",
    "displacement",
    "path_length",
    "straightness",
)
SHORT = ("speed_now", "speed_2s", "median_step_2s", "speed_4s", "radius_4s", "median_step_4s")
AREA = (
    "radius_10s",
    "on_the_spot_10s",
    "radius_30s",
    "pace_30s",
    "straightness_30s",
    "within_2m_30s",
    "within_5m_30s",
    "seen_s",
)
FEATURES = NINE + SHORT + AREA
HISTORY_S = 30.0  # No window is longer.

_BINS = 9  # Odd, so that "straight on" is the middle of a bin.
_PRIMARY_SHARE = 0.5
_TINY_M = 1e-3


class _Window:
    """`size` points around each moment, slid to fit what is in view. A row is one point of all."""

    def __init__(self, points: Points, views: Views, size: int, stride: int = 1) -> None:
        reach = (size - 1) * stride
        start = np.maximum(np.minimum(views.at - reach // 2, views.last - reach), views.first)
        wanted = start + np.arange(0, reach + 1, stride)[:, None]
        taken = np.minimum(wanted, views.last)
        self.points = (points[taken] - points[views.at]).astype(np.complex64)
        self.real = wanted < views.last + stride  # A short path's last point repeats.
        self.count = self.real.sum(0, dtype=np.float32)
        self.seconds = (taken[-1] - start) * STEP_S
        self.steps = np.diff(self.points, axis=0)
        self.lengths = np.abs(self.steps)
        self.path = self.lengths.sum(0)
        self.displacement = np.abs(self.points[-1] - self.points[0])

    def mean(self, values: NDArray[np.number | np.bool_]) -> Table:
        return np.asarray((values * self.real).sum(0) / self.count)

    def centred(self) -> NDArray[np.complex64]:
        return np.asarray(self.points - self.mean(self.points))

    def radius(self) -> Table:
        return np.sqrt(self.mean(np.abs(self.centred()) ** 2))

    def share_within(self, metres: float) -> Table:
        return self.mean(np.abs(self.points) < metres)

    def straightness(self) -> Table:
        return np.asarray(self.displacement / (self.path + _TINY_M))

    def median_step(self) -> Table:
        """As a speed. A tracker's one wild jump leaves it alone."""
        ranked = np.sort(np.where(self.real[1:], self.lengths, np.inf), axis=0)
        middle = (self.count.astype(np.int64) - 2) // 2
        return np.asarray(np.take_along_axis(ranked, middle[None], 0)[0] / STEP_S)


def _shares(turns: NDArray[np.complex64], counted: NDArray[np.bool_]) -> Table:
    """(M, bins): how the counted angles of each column are spread around the circle."""
    size = turns.shape[1]
    bins = np.minimum((np.angle(turns) / (2 * np.pi) + 0.5) * _BINS, _BINS - 1).astype(np.int64)
    counts = np.bincount((bins + _BINS * np.arange(size))[counted], minlength=size * _BINS)
    return np.asarray(counts.reshape(size, _BINS) / np.maximum(counted.sum(0), 1)[:, None], "f4")


def _backtracking(steps: Table) -> Table:
    """The distance covered against the prevailing direction of one axis."""
    return np.asarray(np.minimum(np.maximum(steps, 0).sum(0), np.maximum(-steps, 0).sum(0)))


def _nine(window: _Window) -> list[Table]:
    """The paper's equation 9, with x along the window's own main axis and y across it."""
    steps = window.steps * np.exp(-0.5j * np.angle(window.mean(window.centred() ** 2)))
    steps *= np.where(steps.real.sum(0) < 0, np.float32(-1), np.float32(1))
    moved = window.lengths > _TINY_M
    turns = _shares(steps[1:] * steps[:-1].conj(), moved[1:] & moved[:-1])
    headings = _shares(steps, moved)
    ranked = -np.sort(-headings)
    least = np.take_along_axis(ranked, (ranked.cumsum(1) > _PRIMARY_SHARE).argmax(1)[:, None], 1)
    primary = headings >= least
    off_axis = np.abs(np.arange(_BINS) - _BINS // 2) * 360 / _BINS
    changes = np.diff(steps, axis=0) * window.real[2:] / np.maximum(window.count - 2, 1)
    return [
        -(turns * np.log2(np.maximum(turns, 1e-9))).sum(1),
        primary @ off_axis / primary.sum(1),
        np.abs(changes.real).sum(0),
        np.abs(changes.imag).sum(0),
        _backtracking(steps.real),
        _backtracking(steps.imag),
        window.displacement,
        window.path,
        window.straightness(),
    ]


def describe(points: Points, views: Views) -> Table:
    """(M, F), in the order of `FEATURES`. Every view must hold two points or more."""
    now, two, four, ten = (_Window(points, views, size) for size in (3, 5, 11, 26))
    thirty = _Window(points, views, 25, stride=3)
    short = [
        now.displacement / now.seconds,
        two.displacement / two.seconds,
        two.median_step(),
        four.displacement / four.seconds,
        four.radius(),
        four.median_step(),
    ]
    area = [
        ten.radius(),
        ten.share_within(0.5),
        thirty.radius(),
        thirty.path / thirty.seconds,
        thirty.straightness(),
        thirty.share_within(2),
        thirty.share_within(5),
        thirty.seconds,
    ]
    return np.stack([*_nine(ten), *short, *area], axis=1, dtype=np.float32)
