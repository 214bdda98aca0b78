"""BoT-SORT's association (Aharon et al., 2022): strong detections first, then weak ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Floats, Indices, Mask
from yardwatch.core.boxes import from_cxcywh, iou
from yardwatch.core.matching import best_pairs
from yardwatch.tracking.kalman import VALUE, VALUE_VARIANCE


class Candidates(NamedTuple):
    """One frame's usable detections."""

    cxcywh: Floats
    scores: Floats
    strong: Mask
    colour_difference: Floats | None  # (tracks, detections)
    embeddings: NDArray[np.float16] | None


def in_rounds(rounds: Iterable[Floats]) -> tuple[Indices, Indices]:
    """Pair by each (tracks, detections) table of gains in turn, among those still free."""
    rounds = iter(rounds)
    rows, columns = best_pairs(first := next(rounds))
    free = np.ones(first.shape, bool)
    while len(rows) < min(free.shape) and (gains := next(rounds, None)) is not None:
        free[rows], free[:, columns] = False, False
        if np.count_nonzero((gains := gains * free) > 0):
            more_rows, more_columns = best_pairs(gains)
            rows, columns = np.append(rows, more_rows), np.append(columns, more_columns)
    return rows, columns


@dataclass(frozen=True)
class Association:
    """Departs from the paper so as to hold at low and uneven frame rates.

    Overlap is helped by nearness, a distance in units of the filter's own uncertainty, and a
    last round matches by nearness alone, so that boxes which do not touch can be one person.
    """

    min_strong_fit: float = 0.26
    min_weak_fit: float = 0.45
    min_nearness: float = 0.38
    nearness_share: float = 0.3
    nearness_floor: float = 0.12  # Added to the uncertainty, in box heights.
    size_tolerance: float = 0.12
    score_weight: float = 0.3  # A track's score changes slowly as it goes behind someone.
    colour_weight: float = 1.0
    colour_noise: float = 0.15  # The same person differs this much from frame to frame.
    unseen_cost_per_s: float = 0.04
    weak_within_s: float = 0.6
    near_within_s: float = 1.5
    # After longer out of sight, where there are pixels, the clothes must be the same too.
    motion_within_s: float = 2.8
    same_clothes: float = 0.25

    def match(
        self, tracks: NDArray[np.void], unseen_s: Floats, found: Candidates
    ) -> tuple[Indices, Indices]:
        """Pair a tracker's rows with detections. `unseen_s` leaves out this frame's step."""
        detected, scores, strong, colour_difference, _ = found
        predicted, confirmed, unseen_s = (
            tracks["state"][:, VALUE],
            tracks["confirmed"],
            unseen_s[:, None],
        )
        nearness = self._nearness(tracks["state"], detected)
        fit = iou(from_cxcywh(predicted), from_cxcywh(detected))
        fit += self.nearness_share * (nearness - fit)
        if colour_difference is not None:
            alike = 1 - self.colour_weight * np.maximum(colour_difference - self.colour_noise, 0)
            alike *= (unseen_s <= self.motion_within_s) | (colour_difference < self.same_clothes)
            fit, nearness = fit * alike, nearness * alike
        rank = fit * (scores - self.score_weight * np.abs(scores - tracks["score"][:, None]))
        rank = np.maximum(rank - self.unseen_cost_per_s * unseen_s, 1e-6)
        first, sure = rank * ((fit > self.min_strong_fit) & strong), confirmed[:, None]

        def rounds() -> Iterator[Floats]:  # Often the first leaves nothing for the others.
            yield first * sure
            if not strong.all():
                yield (fit - self.min_weak_fit) * (
                    ~strong & (unseen_s <= self.weak_within_s) & sure
                )
            if not sure.all():
                yield first * ~sure
            yield (nearness - self.min_nearness) * (strong & (unseen_s <= self.near_within_s))

        return in_rounds(rounds())

    def _nearness(self, state: Floats, detected: Floats) -> Floats:
        """(tracks, detections): 1 on the prediction, falling with a heavy tail."""
        predicted = state[:, VALUE]
        spread = state[:, VALUE_VARIANCE, :2] + (self.nearness_floor * predicted[:, 3:]) ** 2
        surprise = (
            (detected[:, 0] - predicted[:, 0:1]) ** 2 / spread[:, 0:1]
            + (detected[:, 1] - predicted[:, 1:2]) ** 2 / spread[:, 1:2]
            + ((np.log(detected[:, 3]) - np.log(predicted[:, 3:])) / self.size_tolerance) ** 2
        )
        return np.asarray(1 / (1 + surprise / 8) ** 2)
