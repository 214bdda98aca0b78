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
    follow_s: float = 0.12  # Sets beta0, so that the update does not depend on the frame rate.

    def size(
        self, previous_wh: Floats, predicted: Floats, detected: Floats, dt_s: Floats
    ) -> Floats:
        """The new (N, 2) sizes, from cxcywh boxes and the time since each track's last update."""
        sigma = predicted[:, 2:].max(1) * (self.sigma + self.sigma_growth_per_s * dt_s)
        distance_squared = ((detected[:, :2] - predicted[:, :2]) ** 2).sum(1)
        g = np.exp(-distance_squared / (2 * sigma**2))[:, None]
        beta = g * (1 - np.exp(-dt_s / self.follow_s))[:, None]
        predicted_wh = predicted[:, 2:]
        size = g * previous_wh + (1 - g) * predicted_wh + beta * (detected[:, 2:] - predicted_wh)
        return np.asarray(np.maximum(size, 1))
