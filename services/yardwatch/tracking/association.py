"""BoT-SORT's association (Aharon et al., 2022): strong detections first, then weak ones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Boxes, Floats, Indices, Mask
from yardwatch.core.boxes import from_cxcywh, paired_iou
from yardwatch.core.matching import best_among
from yardwatch.tracking.kalman import VALUE, VALUE_VARIANCE

_REACH = 2.3  # Standard deviations, beyond which nearness pairs nothing.


class Candidates(NamedTuple):
    """One frame's usable detections."""

    boxes: Boxes
    cxcywh: Floats
    scores: Floats
    strong: Mask
    colour_difference: Floats | None  # (tracks, detections)
    embeddings: NDArray[np.float16] | None


class Rounds:
    """Chooses among possible pairs in rounds, each among the tracks and detections still free."""

    def __init__(self, rows: Indices, columns: Indices, shape: tuple[int, int]) -> None:
        self._rows, self._columns = rows, columns
        self._partners, self._taken = np.zeros(shape[0], int) - 1, np.zeros(shape[1], bool)
        self.free = rows >= 0  # Of the possible pairs.

    def play(self, gains: Floats, allowed: Mask) -> bool:
        """Take the allowed pairs with the greatest total gain. Gives whether any stay free."""
        (pairs,) = (allowed & self.free & (gains > 0)).nonzero()
        if not len(pairs):
            return True
        pairs = pairs[best_among(self._rows[pairs], self._columns[pairs], gains[pairs])]
        rows, columns = self._rows[pairs], self._columns[pairs]
        self._partners[rows], self._taken[columns] = columns, True
        self.free = (self._partners[self._rows] < 0) > self._taken[self._columns]
        return bool(np.count_nonzero(self.free))

    @property
    def pairs(self) -> tuple[Indices, Indices]:
        (rows,) = (self._partners >= 0).nonzero()
        return rows, self._partners[rows]


@dataclass(frozen=True)
class Association:
    """Departs from the paper so as to hold at low and uneven frame rates.

    Overlap is helped by nearness, a distance in units of the filter's own uncertainty, and a
    last round matches by nearness alone, so that boxes which do not touch can be one person.
    """

    min_strong_fit: float = 0.26
    min_weak_fit: float = 0.45
    min_nearness: float = 0.38
    min_overlap: float = 0.35  # In the last round, for someone who has just crouched or fallen.
    nearness_share: float = 0.5
    nearness_floor: float = 0.12  # Added to the uncertainty, in box heights.
    lurch_per_s: float = 0.5  # Replaces that where someone can start or stop between two frames.
    size_tolerance: float = 0.12
    level_power: float = 0  # How much heads and feet must be level, which shows who is nearer.
    score_weight: float = 0.3  # A track's score changes slowly as it goes behind someone.
    colour_weight: float = 4.0
    colour_noise: float = 0.1  # The same person differs this much from frame to frame.
    same_place: float = 0.6  # So much overlap outweighs colours, which a shadow's edge changes.
    unseen_cost_per_s: float = 0.04
    weak_within_s: float = 0.6
    near_within_s: float = 1.5

    def match(
        self, tracks: NDArray[np.void], unseen_s: Floats, step_s: float, found: Candidates
    ) -> tuple[Indices, Indices]:
        """Pair a tracker's rows with detections. `unseen_s` leaves out this frame's step."""
        state = tracks["state"]
        predicted = state[:, VALUE].T.copy()
        floor = max(self.nearness_floor, self.lurch_per_s * step_s)
        spread = state[:, VALUE_VARIANCE, :2].T + (floor * predicted[3]) ** 2
        rows, columns = _within_reach(predicted, spread, found.boxes)
        expected, detected = state[:, VALUE].take(rows, 0), found.cxcywh.take(columns, 0)
        boxes = from_cxcywh(expected), found.boxes.take(columns, 0)
        overlap = paired_iou(*boxes)
        nearness = self._nearness(expected.T, spread.take(rows, 1), detected.T)
        unseen_s, sure = unseen_s[rows], tracks["confirmed"][rows]
        scores, strong = found.scores[columns], found.strong[columns]
        fit = overlap * _level(*boxes) ** self.level_power if self.level_power else overlap
        fit = fit + self.nearness_share * (nearness - fit)
        stayed = overlap - self.same_place
        if found.colour_difference is not None:
            difference = found.colour_difference[rows, columns]
            alike = 1 - self.colour_weight * np.maximum(difference - self.colour_noise, 0)
            fit, nearness, overlap = fit * alike, nearness * alike, overlap * alike
        rank = fit * (scores - self.score_weight * np.abs(scores - tracks["score"][rows]))
        rank = np.maximum(rank - self.unseen_cost_per_s * unseen_s, 1e-6)
        first = (fit > self.min_strong_fit) & strong
        rounds = Rounds(rows, columns, (len(tracks), len(found.scores)))
        if (
            rounds.play(rank, first & sure)
            and rounds.play(
                fit - self.min_weak_fit, ~strong & (unseen_s <= self.weak_within_s) & sure
            )
            and np.count_nonzero(rounds.free & strong)
            and rounds.play(rank, first)
        ):
            changed = np.maximum(overlap - self.min_overlap, stayed) * (unseen_s == 0)
            gains = np.maximum(nearness - self.min_nearness, changed)
            rounds.play(gains, strong & (unseen_s <= self.near_within_s))
        return rounds.pairs

    def _nearness(self, expected: Floats, spread: Floats, detected: Floats) -> Floats:
        """Of (4, pairs) boxes."""
        misses = (detected[:2] - expected[:2]) ** 2 / spread
        growth = np.log(detected[3] / expected[3]) / self.size_tolerance
        return np.asarray((8 / (8 + misses[0] + misses[1] + growth**2)) ** 2)


def _level(a: Boxes, b: Boxes) -> Floats:
    """The overlap of each pair's heights alone."""
    low, high = np.minimum(a, b), np.maximum(a, b)
    return np.asarray(np.maximum(low[:, 3] - high[:, 1], 0) / (high[:, 3] - low[:, 1]))


def _within_reach(predicted: Floats, spread: Floats, boxes: Boxes) -> tuple[Indices, Indices]:
    """The few pairs that are worth measuring, which keeps a crowd cheap."""
    reach = np.maximum(predicted[2:] / 2, _REACH * np.sqrt(spread))
    corners = boxes.T.copy()[:, None]
    near = (predicted[:2] - reach)[..., None] < corners[2:]
    near &= (predicted[:2] + reach)[..., None] > corners[:2]
    return np.divmod((near[0] & near[1]).ravel().nonzero()[0], max(len(boxes), 1))
