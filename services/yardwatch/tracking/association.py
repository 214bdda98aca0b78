"""BoT-SORT's association (Aharon et al., 2022): strong detections first, then weak ones."""

from dataclasses import dataclass

import numpy as np

from yardwatch.core.arrays import Floats, Indices, Mask
from yardwatch.core.boxes import from_cxcywh, iou
from yardwatch.core.matching import best_pairs
from yardwatch.tracking.kalman import VALUE, VALUE_VARIANCE


@dataclass(frozen=True)
class Association:
    """Departs from the paper to hold at low frame rates: overlap is helped by the distance in
    units of the filter's own uncertainty, so that boxes that do not touch can still match."""

    min_strong_fit: float = 0.2
    min_weak_fit: float = 0.45
    nearness_share: float = 0.3
    nearness_floor: float = 0.12  # Added to the uncertainty, in box heights.
    size_tolerance: float = 0.3
    colour_weight: float = 0.6
    colour_noise: float = 0.15  # The same person differs this much from frame to frame.
    unseen_cost_per_s: float = 0.04
    weak_within_s: float = 0.5

    def fits(self, state: Floats, detected: Floats, colour_difference: Floats | None) -> Floats:
        """How well each of D cxcywh detections suits each of N tracks, up to 1."""
        predicted = state[:, VALUE]
        overlap = iou(from_cxcywh(predicted), from_cxcywh(detected))
        spread = state[:, VALUE_VARIANCE, :2] + (self.nearness_floor * predicted[:, 3:]) ** 2
        surprise = (
            (detected[:, 0] - predicted[:, 0:1]) ** 2 / spread[:, 0:1]
            + (detected[:, 1] - predicted[:, 1:2]) ** 2 / spread[:, 1:2]
            + (np.log(detected[:, 3] / predicted[:, 3:]) / self.size_tolerance) ** 2
        )
        nearness = 1 / (1 + surprise / 6) ** 1.5
        fit = overlap + self.nearness_share * (nearness - overlap)
        if colour_difference is not None:
            fit *= 1 - self.colour_weight * np.maximum(colour_difference - self.colour_noise, 0)
        return np.asarray(fit)

    def match(
        self, fits: Floats, confirmed: Mask, unseen_s: Floats, scores: Floats, strong: Mask
    ) -> tuple[Indices, Indices]:
        """Pairs of tracks and detections. `unseen_s` leaves out the step to this frame."""
        ranked = fits - self.unseen_cost_per_s * unseen_s[:, None]
        first = (fits > self.min_strong_fit) * np.maximum(ranked * scores, 1e-6) * strong
        second = (fits - self.min_weak_fit) * ~strong * (unseen_s <= self.weak_within_s)[:, None]
        free_tracks, free_detections = np.ones(len(fits), bool), np.ones(len(scores), bool)
        pairs = []
        for gains, eligible in ((first, confirmed), (second, confirmed), (first, ~confirmed)):
            rows, columns = best_pairs(gains * (eligible & free_tracks)[:, None] * free_detections)
            free_tracks[rows], free_detections[columns] = False, False
            pairs.append((rows, columns))
        tracks, detections = np.concatenate(pairs, 1)
        return tracks, detections
