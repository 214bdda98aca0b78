"""What the rules remember about one person or thing."""

from dataclasses import dataclass

from pydantic import model_validator

from yardwatch.core.arrays import Floats
from yardwatch.core.messages import LONGEST_STEP_S

_LAPSE_S = 1.0  # Anything shorter may be a bad box.
_MIN_SEEN_S = 0.6  # Two glimpses with a long gap between them are no dwell.


@dataclass(slots=True)
class Dwell:
    """How long a condition has held. It runs on while the person is hidden."""

    since_s: float
    held_until_s: float
    checked_s: float
    held_s: float = 0.0
    seen_s: float = 0.0
    lapsed_s: float = 0.0  # How long it has now been seen not to hold.
    score_sum: float = 0.0
    looks: int = 0
    deep_share: float = 0.0  # Of the late looks, those on which they were clear of the zone's edge.

    @model_validator(mode="before")
    @classmethod
    def _from_count(cls, saved: object) -> object:
        """Version 0.4 counted the deep looks."""
        if isinstance(saved, dict) and saved.get("deep_looks") and saved.get("looks"):
            return saved | {"deep_share": saved["deep_looks"] / saved["looks"]}
        return saved

    def add(self, now_s: float, holds: bool, score: float, step_s: float) -> None:
        passed_s = now_s - self.checked_s
        # The look after a gap does not stand for the gap, and no look makes a lapse by itself.
        look_s = min(passed_s, step_s, LONGEST_STEP_S if holds else _LAPSE_S)
        if not holds:
            self.held_s -= look_s  # So that flapping on an edge never adds up.
            self.lapsed_s += look_s
        elif self.held_until_s == self.checked_s:
            self.held_s += passed_s
            self.seen_s += look_s
        self.checked_s = now_s
        if holds:
            self.held_until_s, self.lapsed_s = now_s, 0
            self.score_sum, self.looks = self.score_sum + score, self.looks + 1

    def note_depth(self, deep: bool, weight: float) -> None:
        """After a look on which it held, which counts for at least `weight`."""
        self.deep_share += (deep - self.deep_share) * min(max(1 / self.looks, weight), 1)

    def has_lasted(self, duration_s: float, seen_share: float = 0) -> bool:
        duration_s -= 1e-3  # Sums of frame times fall a hair short.
        least_seen_s = max(min(duration_s, _MIN_SEEN_S), seen_share * duration_s)
        return self.held_s >= duration_s and self.seen_s >= least_seen_s

    @property
    def has_lapsed(self) -> bool:
        return self.lapsed_s > _LAPSE_S


@dataclass(slots=True)
class Side:
    """Which side of a line they are on."""

    inside: bool
    feet_xy: Floats  # Where the person last stood clearly on that side.
    over_s: float | None = None  # Since when they have been on the other.
    between_ends: bool = False
    line: tuple[float, ...] = ()  # As it was drawn then. Moving it over someone is no crossing.


@dataclass(slots=True)
class Seat:
    """The vehicle that they are in or on."""

    track_id: int
    label: str
    seen_s: float
    rode: bool  # They have moved along with it, so they do not just stand behind it.


@dataclass(slots=True)
class Posture:
    stood: tuple[float, float, float] | None = None  # When last upright: time, top and height.
    fell_to: float | None = None  # While they are down after a fall: the share of that height.
    bust_s: float | None = None  # When their head last showed on top of a wide box.
    down: bool = False
