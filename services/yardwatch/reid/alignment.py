"""Learns how two cameras' floors disagree, from the people who walk through both."""

import functools
from dataclasses import dataclass, field

import numpy as np

from yardwatch.core.arrays import Floats

# Evidence is counted in metres walked, so that someone who stands still does not outweigh the rest.
_MEMORY_M = 500.0
_OFFSET_DOUBT_M, _SLOPE_DOUBT_M3 = 3.0, 50.0  # So much evidence is half believed.
_SETTLED_M = 40.0
_SETTLED_ERROR = 0.6


@dataclass(frozen=True, eq=False)
class Alignment:
    """An affine ridge regression, from one camera's position to its offset from the other's."""

    walked_m: float = 0.0
    mean: Floats = field(default_factory=lambda: np.zeros(4))  # x and y, and their offsets.
    covariance: Floats = field(default_factory=lambda: np.zeros((4, 4)))

    def learnt(self, own_xy: Floats, other_xy: Floats, walked_m: float) -> "Alignment":
        total_m = min(self.walked_m + walked_m, _MEMORY_M)
        share, surprise = walked_m / total_m, np.append(own_xy, other_xy - own_xy) - self.mean
        covariance = (1 - share) * (self.covariance + share * np.outer(surprise, surprise))
        return Alignment(total_m, self.mean + share * surprise, covariance)

    @property
    def error_share(self) -> float:
        """What is left of the disagreement."""
        return 1 - (1 - _SETTLED_ERROR) * self.walked_m / (self.walked_m + _SETTLED_M)

    def moved(self, places: Floats, most_m: float) -> Floats:
        """Where the other camera would put these (..., 4) places."""
        offset, slope = self._fit
        moved = places.copy()
        moved[..., :2] += (places[..., :2] @ slope + offset).clip(-most_m, most_m)
        return moved

    @functools.cached_property
    def _fit(self) -> tuple[Floats, Floats]:
        sums = self.walked_m * self.covariance[:2]
        slope: Floats = np.linalg.solve(
            sums[:, :2] + _SLOPE_DOUBT_M3 * np.eye(2), sums[:, 2:]
        ).astype(float)
        offset = self.mean[2:] * self.walked_m / (self.walked_m + _OFFSET_DOUBT_M)
        return offset - self.mean[:2] @ slope, slope
