"""`camera_fault`: a live camera sends no frames."""

from dataclasses import dataclass, replace

from yardwatch.core.messages import LONGEST_STEP_S, Ending, Event
from yardwatch.core.rules import CameraFault

_STEADY_S = 3.0  # A camera that sends a frame now and then is still faulty.
_BLIND_STEP_S = 5.0  # No track outlasts a longer wait for the next frame.
_SLOW_STEADY_S = 120.0  # One whose waits waver around that would be a new fault every minute.


@dataclass(slots=True)
class Silence:
    since_s: float | None = None
    back_s: float | None = None
    open: Event | None = None
    slow: bool = False  # Whether its last sign was a frame that came too late, not a lack of any.


class SilenceWatch:
    def __init__(self, key: str, rule: CameraFault, camera: str, state: Silence) -> None:
        self._key, self.rule, self._camera, self._state = key, rule, camera, state

    def heard(self, now_s: float, on_duty: bool, step_s: float) -> list[Event]:
        """`step_s` is how long this frame of a live camera came after the last."""
        if step_s > _BLIND_STEP_S:
            why = f"a single one in {step_s:.0f} s is too few to follow anyone"
            return self.silent(now_s, on_duty, why, slow=True)
        state = self._state
        state.back_s = now_s if state.back_s is None else state.back_s
        wavers = state.open and state.slow and on_duty and step_s > LONGEST_STEP_S
        steady = now_s - state.back_s >= (_SLOW_STEADY_S if wavers else _STEADY_S)
        return self.end(now_s, Ending.CLEARED) if steady else []

    def silent(
        self, now_s: float, on_duty: bool, problem: str | None, slow: bool = False
    ) -> list[Event]:
        state = self._state
        state.back_s, state.slow = None, slow
        if not on_duty:
            return self.end(now_s, Ending.CLEARED)
        state.since_s = now_s if state.since_s is None else min(state.since_s, now_s)
        silent_s = now_s - state.since_s
        if state.open or silent_s < self.rule.min_duration_s:
            return []
        reason = f"No frames for {silent_s:.0f} s" + (f": {problem}." if problem else ".")
        key = f"{self._key}/{state.since_s:.3f}"
        state.open = Event(key, self._camera, self.rule.cause, state.since_s, now_s, reason)
        return [state.open]

    def end(self, now_s: float, ending: Ending) -> list[Event]:
        state = self._state
        event, state.open, state.since_s = state.open, None, None
        ended_s = now_s if state.back_s is None else state.back_s
        return [replace(event, time_s=now_s, ending=ending, ended_s=ended_s)] if event else []
