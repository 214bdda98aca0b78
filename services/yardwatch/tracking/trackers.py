"""The trackers by name."""

import functools
from dataclasses import replace

from yardwatch.tracking.association import Association
from yardwatch.tracking.deepocsort import DeepOcSort
from yardwatch.tracking.kalman import Kalman
from yardwatch.tracking.tracker import Tracker, TrackerConfig, TrackerState

# With no clothes to tell people apart by, their motion and their heights must fit more closely.
_BOXES_ALONE = TrackerConfig(
    kalman=Kalman(wander=(0.05, 0.03, 0.08, 0.08), swerve=(0.19, 0.12, 0.03, 0.08)),
    association=Association(
        min_weak_fit=0.52,
        min_nearness=0.45,
        nearness_share=0.3,
        size_tolerance=0.085,
        level_power=1.7,
        weak_within_s=0.45,
    ),
)


@functools.lru_cache(maxsize=64)
def _config(name: str, strong_score: float, pixels: bool) -> TrackerConfig:
    config = replace(TrackerConfig() if pixels else _BOXES_ALONE, strong_score=strong_score)
    return config if name == "brs" else replace(config, brs=None)


def make_tracker(
    name: str, strong_score: float | None, state: TrackerState | None = None, pixels: bool = False
) -> Tracker:
    """`pixels` says whether the detections will have colours."""
    config = _config(name, strong_score or TrackerConfig.strong_score, pixels)
    return (DeepOcSort if name == "deepocsort" else Tracker)(config, state)
