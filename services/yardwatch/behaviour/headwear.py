"""Votes over time on what one person has on their head."""

import math
from dataclasses import dataclass

from yardwatch.core.messages import Headwear

_MEMORY_S = 3.0
_LONGEST_LOOK_S = 0.5  # One look stands for no more time than this,
_SLOW_S = 0.75, 1.5  # or twice as much where frames, and looks with them, come once a second.
_MIN_LOOKS = 3
_HELMET_MAJORITY, _BARE_MAJORITY = 2, 3  # How many times one must outweigh the other.
# Score-weighted seconds needed; it takes more to accuse someone who was seen in a helmet.
_ENOUGH_S, _AFTER_HELMET_S = 0.45, 0.9


@dataclass(slots=True)
class HeadVote:
    """The verdict stands while the head cannot be seen, and changes only on new evidence."""

    verdict: Headwear = Headwear.UNKNOWN
    ever_bare: bool = False
    looks: int = 0
    helmet_s: float = 0.0
    bare_s: float = 0.0
    cap_s: float = 0.0  # The part of `bare_s` that showed a cap.
    _looked_s: float | None = None

    def add(self, time_s: float, helmet: float, cap: bool = False, step_s: float = 0) -> None:
        """Count one look, as in `Detections.helmets`, on a frame `step_s` after the last."""
        if helmet == 0:
            return
        since_s = 0.1 if self._looked_s is None else time_s - self._looked_s
        self._looked_s = time_s
        self.looks += 1
        longest_s = _LONGEST_LOOK_S * (2 if _SLOW_S[0] < step_s <= since_s < _SLOW_S[1] else 1)
        fade, weight_s = math.exp(-since_s / _MEMORY_S), min(since_s, longest_s)
        self.helmet_s = fade * self.helmet_s + weight_s * max(helmet, 0)
        self.bare_s = fade * self.bare_s + weight_s * max(-helmet, 0)
        self.cap_s = fade * self.cap_s + weight_s * max(-helmet, 0) * cap
        if self.looks < _MIN_LOOKS:
            return
        for_bare_s = _AFTER_HELMET_S if self.verdict is Headwear.HELMET else _ENOUGH_S
        if self.helmet_s >= max(_ENOUGH_S, _HELMET_MAJORITY * self.bare_s):
            self.verdict = Headwear.HELMET
        elif self.bare_s >= max(for_bare_s, _BARE_MAJORITY * self.helmet_s):
            self.verdict, self.ever_bare = Headwear.BARE, True

    @property
    def cap_share(self) -> float:
        return self.cap_s / (self.bare_s + 1e-9)

    @property
    def bare_share(self) -> float:
        return self.bare_s / (self.bare_s + self.helmet_s + 1e-9)
