"""Notices from boxes alone that the whole picture has jumped, as when a camera pans or shakes."""

from dataclasses import dataclass

import numpy as np

from yardwatch.core.arrays import Floats

_MAX_PEOPLE = 30


@dataclass(frozen=True)
class Jolt:
    """Looks for one shift that puts clearly more predictions on detections than none does."""

    spread: float = 0.08  # In box heights, as is the next.
    reach: float = 2.0
    size_ratio: float = 0.15
    calm_share: float = 0.6  # If so many fit as they are, nothing is searched.
    min_gain: float = 1.5  # In people,
    min_gain_share: float = 0.15  # and as a share of them.

    def shift(self, predicted: Floats, detected: Floats) -> complex | None:
        """x + yi, from the cxcywh boxes of people seen on the frame before and of detections."""
        if min(len(predicted), len(detected)) < 3:
            return None
        predicted = predicted[:_MAX_PEOPLE]
        heights = predicted[:, 3:]
        offsets = detected[:, :2].view(complex).T - predicted[:, :2].view(complex)
        unlike = np.abs(detected[:, 3] - heights) > self.size_ratio * heights
        distances = np.where(unlike, np.inf, np.abs(offsets) / heights)
        unshifted = sum(self._fit(np.minimum.reduce(distances, 1)).tolist())
        if unshifted >= self.calm_share * len(predicted):
            return None
        rows, columns = (distances < self.reach).nonzero()
        if not len(rows):
            return None
        candidates = offsets[rows, columns]
        fits = self._fit(np.abs(candidates[:, None] - candidates) / heights[rows, 0])
        (firsts,) = (rows.searchsorted(rows) == np.arange(len(rows))).nonzero()
        totals = np.maximum.reduceat(fits, firsts, 1).sum(1)
        best = totals.argmax()
        if totals[best] - unshifted < max(self.min_gain, self.min_gain_share * len(predicted)):
            return None
        return complex(candidates @ fits[best] / fits[best].sum())

    def _fit(self, distances: Floats) -> Floats:
        return np.exp(distances * distances * (-0.5 / self.spread**2))
