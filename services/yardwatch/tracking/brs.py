"""BRS, the bounding box size update of the CSPC-BRS paper (section 2.3)."""

from dataclasses import dataclass

import numpy as np

from yardwatch.core.arrays import Floats


@dataclass(frozen=True)
class Brs:
    """Steadies a box's size by how well the detection's centre agrees with the prediction.

    The paper's equations 7 and 8 contradict its text, so this follows the text: equation 6 with
    alpha = 1 - g and beta = beta0 * g, where g is 1 for a detection right on the prediction.
    """

    sigma: float = 0.2  # In box heights.
    sigma_growth_per_s: float = 0.5
    follow_s: float = 0.18  # Sets beta0, so that the update does not depend on the frame rate.

    def size(
        self, previous_wh: Floats, predicted: Floats, detected: Floats, dt_s: Floats
    ) -> Floats:
        """The new (N, 2) sizes, from cxcywh boxes and the time since each track's last update."""
        miss, predicted_wh = (detected - predicted).T, predicted.T[2:]
        sigma = np.maximum(*predicted_wh) * (self.sigma + self.sigma_growth_per_s * dt_s)
        g = np.exp(-0.5 * (np.hypot(miss[0], miss[1]) / sigma) ** 2)
        beta0 = -np.expm1(dt_s / -self.follow_s)
        size = predicted_wh + g * (previous_wh.T - predicted_wh + beta0 * miss[2:])
        return np.asarray(np.maximum(size, 1).T)
