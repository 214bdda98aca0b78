"""Steady time from timestamps that may be missing or wrong, and the choice of frames by it."""

import math

_JUMP_S = 0.5
_SMALLEST_STEP_S = 0.001


class Timeline:
    """Gives each frame a time in seconds that starts at 0 and always rises.

    A jump forward is believed only once the next frame carries on from it, and then only up to
    `max_gap_s`. Any other jump is bridged with the usual step between frames.
    """

    def __init__(self, step_s: float, max_gap_s: float = math.inf) -> None:
        self.step_s = step_s
        self._last_step_s = step_s
        self._max_gap_s = max_gap_s
        self._now_s = -step_s
        self._shift_s: float | None = None  # Added to a timestamp, it gives the time.
        self._jumped_to_s: float | None = None  # The last timestamp, if it is in doubt.

    def advance(self, timestamp_s: float | None) -> float:
        step_s = self.step_s if timestamp_s is None else self._step_to(timestamp_s)
        self._now_s += step_s
        return self._now_s

    def _step_to(self, timestamp_s: float) -> float:
        if self._shift_s is not None:
            step_s = timestamp_s + self._shift_s - self._now_s
            doubted_s, self._jumped_to_s = self._jumped_to_s, None
            if -_JUMP_S < step_s <= max(_JUMP_S, 3 * self._last_step_s):
                self._last_step_s = step_s
                return step_s if step_s > _SMALLEST_STEP_S else self.step_s
            if doubted_s is None or timestamp_s <= doubted_s:
                self._jumped_to_s = timestamp_s
                return self.step_s
            if _SMALLEST_STEP_S < step_s <= self._max_gap_s:
                self._last_step_s = timestamp_s - doubted_s
                return step_s
        self._shift_s = self._now_s + self.step_s - timestamp_s
        return self.step_s


class Metronome:
    """Picks frames at an even mean rate, whatever the source's rate."""

    def __init__(self, per_second: float) -> None:
        self._period_s = 1 / per_second
        self._due_s = -math.inf

    def due(self, time_s: float) -> bool:
        # The slack keeps a source at just this rate from losing frames to its own jitter.
        if time_s < self._due_s - 0.15 * self._period_s:
            return False
        behind = time_s - self._due_s > self._period_s
        self._due_s = (time_s if behind else self._due_s) + self._period_s
        return True
