"""Tracks, however they were sampled, as paths at one fixed rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Floats, Indices

STEP_S = 0.4
MAX_GAP_S = 6.0  # A person unseen for longer is not guessed at: their track is cut there.
BODY_HEIGHT_M = 1.7

Points: TypeAlias = NDArray[np.complex128]  # x + iy, in metres


class Track(NamedTuple):
    """One person. Times may be uneven and in any order; a NaN is a missing sample."""

    times_s: Floats  # (N,)
    points_m: Floats  # (N, 2)


def in_body_heights(times_s: Floats, feet_px: Floats, heights_px: Floats) -> Track:
    """A track from a camera without floor points, taking each person to be 1.7 m tall.

    Takes (N,) rising times, (N, 2) foot points and (N,) box heights, both in pixels. Each step is
    measured against the height of the seconds around it. Steps towards the camera come out short.
    """
    first, end = np.searchsorted(times_s, [times_s - 2, times_s + 2])
    sums = np.append(0, np.cumsum(heights_px))
    metres_per_px = BODY_HEIGHT_M * (end - first) / (sums[end] - sums[first])
    steps = np.diff(feet_px, axis=0, prepend=feet_px[:1]) * metres_per_px[:, None]
    return Track(times_s, np.cumsum(steps, axis=0))


class Views(NamedTuple):
    """Moments to judge, each with the first and last point that it may look at. All are (M,)."""

    at: Indices
    first: Indices
    last: Indices

    def only(self, which: NDArray[np.integer | np.bool_] | slice) -> "Views":
        return Views(self.at[which], self.first[which], self.last[which])


@dataclass(frozen=True)
class Paths:
    """Unbroken pieces of tracks, laid end to end, with a point every `STEP_S`."""

    points: Points  # (M,)
    times_s: Floats  # (M,)
    pieces: Indices  # (M,), which piece each point is of
    tracks: Indices  # (P,), which track each piece is of
    bounds: Indices  # (P, 2), its first and last point
    bounds_s: Floats  # (P, 2), the times of its first and last sample

    def views(self) -> Views:
        """Every point, with its whole piece in view."""
        return Views(np.arange(len(self.points)), *self.bounds[self.pieces].T)


def resample(tracks: Sequence[Track]) -> Paths:
    """Each point is the mean over its step. Pieces shorter than one step are left out."""
    owners = np.repeat(np.arange(len(tracks)), [len(track.times_s) for track in tracks])
    times = np.concatenate([np.empty(0), *(track.times_s for track in tracks)])
    points = np.concatenate([np.empty((0, 2)), *(track.points_m for track in tracks)]) @ [1, 1j]
    order = np.lexsort((times, owners))
    order = order[np.isfinite(times[order]) & np.isfinite(points[order])]
    owners, times, points = owners[order], times[order], points[order]

    waits = np.diff(times, prepend=times[:1])
    cuts = (np.diff(owners, prepend=-1) != 0) | (waits > MAX_GAP_S)
    clock = np.cumsum(np.where(cuts, 1, waits))  # One rising axis, so that one call serves all.
    ends = np.column_stack([np.flatnonzero(cuts), np.flatnonzero(np.roll(cuts, -1))])
    counts = (np.diff(times[ends])[:, 0] / STEP_S + 1.01).astype(np.int64)
    ends, counts = ends[counts > 1], counts[counts > 1]

    pieces, lasts = np.repeat(np.arange(len(counts)), counts), np.cumsum(counts) - 1
    before_end_s = (lasts[pieces] - np.arange(len(pieces))) * STEP_S
    start, end = clock[ends[pieces]].T
    grid = np.maximum(end - before_end_s, start)
    reach = np.minimum(np.minimum(grid - start, before_end_s), STEP_S / 2)
    means = np.zeros(len(grid), complex)
    for offset in np.linspace(-0.8, 0.8, 5) if len(grid) else ():
        means += np.interp(grid + offset * reach, clock, points) / 5
    return Paths(
        means,
        times[ends[pieces, 1]] - before_end_s,
        pieces,
        owners[ends[:, 0]],
        np.column_stack([lasts - counts + 1, lasts]),
        times[ends],
    )
