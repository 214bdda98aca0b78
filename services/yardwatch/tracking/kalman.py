"""BoT-SORT's constant-velocity Kalman filter, in seconds and for all tracks at once.

Its four coordinates (centre x, centre y, width, height) never mix, so each has its own 2x2
covariance and no matrix is inverted. All noise is in proportion to the box's height.
"""

import functools
from dataclasses import dataclass

import numpy as np

from yardwatch.core.arrays import Floats

# A state is (N, 5, 4): these five rows for each of the four coordinates.
VALUE, RATE, VALUE_VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)
_Four = tuple[float, float, float, float]


@dataclass(frozen=True)
class Kalman:
    """Standard deviations in box heights, by coordinate."""

    measured: _Four = (0.02, 0.025, 0.035, 0.04)
    wander: _Four = (0.08, 0.05, 0.08, 0.08)  # Of the value, over one second.
    swerve: _Four = (0.25, 0.16, 0.03, 0.08)  # Of the rate, over one second.
    first_rate: _Four = (1.4, 0.4, 0.05, 0.1)
    size_rate_life_s: float = 0.7  # A hidden box stops growing or shrinking.

    def start(self, cxcywh: Floats) -> Floats:
        state = np.zeros((len(cxcywh), 5, 4))
        state[:, VALUE] = cxcywh
        state[:, VALUE_VARIANCE] = (_scale(cxcywh) * self.measured) ** 2
        state[:, RATE_VARIANCE] = (_scale(cxcywh) * self.first_rate) ** 2
        return state

    def predict(self, state: Floats, dt_s: float) -> None:
        """In place."""
        step, noise = _motion(self, round(dt_s, 6))
        flat = state.reshape(-1, len(step))
        state[:] = (flat.dot(step) + _scale(flat) ** 2 * noise).reshape(state.shape)
        np.maximum(sizes := state[:, VALUE, 2:], 1, out=sizes)

    def updated(self, state: Floats, cxcywh: Floats, doubt: Floats) -> Floats:
        """The state after a measurement whose noise is `doubt` times the usual."""
        new = state.transpose(1, 0, 2).copy()
        value, _, variance, covariance, rate_variance = new
        total = variance + (_scale(value) * doubt[:, None] * self.measured) ** 2
        gains = new[VALUE_VARIANCE:RATE_VARIANCE] / total  # Of value and of rate.
        new[:VALUE_VARIANCE] += gains * (cxcywh - value)
        rate_variance -= gains[1] * covariance
        new[VALUE_VARIANCE:RATE_VARIANCE] -= gains * variance
        return new.transpose(1, 0, 2)


@functools.lru_cache(maxsize=256)
def _motion(kalman: Kalman, dt_s: float) -> tuple[Floats, Floats]:
    """The matrix that moves a flattened state on, and the noise added for a box of height 1."""
    step = np.eye(5)
    step[RATE, VALUE] = step[RATE_VARIANCE, COVARIANCE] = dt_s
    step[COVARIANCE:, VALUE_VARIANCE] = 2 * dt_s, dt_s**2
    matrix = np.einsum("ij,kl->ikjl", step, np.eye(4))
    matrix[RATE, 2:] *= np.exp(-dt_s / kalman.size_rate_life_s)
    noise = np.outer((0, 0, dt_s**3 / 3, dt_s**2 / 2, dt_s), np.square(kalman.swerve))
    noise[VALUE_VARIANCE] += dt_s * np.square(kalman.wander)
    return matrix.reshape(20, 20), noise.ravel()


def _scale(cxcywh: Floats) -> Floats:
    return np.maximum(cxcywh[:, 2:3], cxcywh[:, 3:4])  # The width, for someone lying down.


def carry(state: Floats, turn: complex, shift: complex) -> None:
    """Move states along with the picture, in place: a point z goes to turn * z + shift."""
    points = state[:, :VALUE_VARIANCE, :2].view(complex)
    if turn != 1:
        points *= turn
        state[:, :VALUE_VARIANCE, 2:] *= abs(turn)
        state[:, VALUE_VARIANCE:] *= abs(turn) ** 2
    points[:, VALUE] += shift
