"""Steady time from timestamps that may be missing or wrong, and the choice of frames by it."""

import math
from dataclasses import dataclass

_JUMP_S = 0.5
_SMALLEST_STEP_S = 0.001
_STEERING = 0.02


@dataclass
class Timeline:
    """Gives each frame a time in seconds that starts at 0 and always rises.

    A jump forward is believed only once the next frame carries on from it, and then only up to
    `max_gap_s`. Any other jump is bridged with the usual step between frames.
    """

    step_s: float
    max_gap_s: float = 1e12
    last_step_s: float | None = None
    now_s: float | None = None
    shift_s: float | None = None  # Added to a timestamp, it gives the time.
    jumped_to_s: float | None = None  # The last timestamp, if it is in doubt.

    def advance(self, timestamp_s: float | None) -> float:
        before_s = -self.step_s if self.now_s is None else self.now_s
        step_s = self.step_s if timestamp_s is None else self._step(before_s, timestamp_s)
        self.now_s = before_s + step_s
        return self.now_s

    def steer(self, behind_s: float, passed_s: float) -> None:
        """Lean towards another clock by up to 2% of the time that has passed."""
        if self.shift_s is not None:
            self.shift_s += _STEERING * min(passed_s, 1) * max(-1, min(behind_s, 1))

    def _step(self, before_s: float, timestamp_s: float) -> float:
        if self.shift_s is not None:
            step_s = timestamp_s + self.shift_s - before_s
            doubted_s, self.jumped_to_s = self.jumped_to_s, None
            last_step_s = self.step_s if self.last_step_s is None else self.last_step_s
            if -_JUMP_S < step_s <= max(_JUMP_S, 3 * last_step_s):
                self.last_step_s = step_s
                return step_s if step_s > _SMALLEST_STEP_S else self.step_s
            if doubted_s is None or timestamp_s <= doubted_s:
                self.jumped_to_s = timestamp_s
                return self.step_s
            if _SMALLEST_STEP_S < step_s <= self.max_gap_s:
                self.last_step_s = timestamp_s - doubted_s
                return step_s
        self.shift_s = before_s + self.step_s - timestamp_s
        return self.step_s


@dataclass
class Metronome:
    """Picks frames at an even mean rate, whatever the source's rate."""

    per_second: float
    due_s: float = 0.0

    def beat(self, time_s: float) -> int:
        """Counted from the one that is due. Of each beat, the first frame is picked."""
        # The slack keeps a source at just this rate from losing frames to its own jitter.
        return math.floor((time_s - self.due_s) * self.per_second + 0.15)

    def due(self, time_s: float) -> bool:
        period_s = 1 / self.per_second
        if self.beat(time_s) < 0:
            return False
        behind = time_s - self.due_s > period_s
        self.due_s = (time_s if behind else self.due_s) + period_s
        return True
