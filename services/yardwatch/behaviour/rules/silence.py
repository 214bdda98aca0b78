"""`camera_fault`: a live camera sends no frames."""

from dataclasses import replace

from yardwatch.core.messages import Ending, Event
from yardwatch.core.rules import CameraFault

_STEADY_S = 3.0  # A camera that sends a frame now and then is still faulty.


class SilenceWatch:
    def __init__(self, key: str, rule: CameraFault, camera: str) -> None:
        self._key, self.rule, self._camera = key, rule, camera
        self._since_s: float | None = None
        self._back_s: float | None = None
        self._open: Event | None = None

    def heard(self, now_s: float) -> list[Event]:
        self._back_s = now_s if self._back_s is None else self._back_s
        return self.end(now_s, Ending.CLEARED) if now_s - self._back_s >= _STEADY_S else []

    def silent(self, now_s: float, on_duty: bool, problem: str | None) -> list[Event]:
        self._back_s = None
        if not on_duty:
            return self.end(now_s, Ending.CLEARED)
        self._since_s = now_s if self._since_s is None else self._since_s
        silent_s = now_s - self._since_s
        if self._open or silent_s < self.rule.min_duration_s:
            return []
        reason = f"No frames for {silent_s:.0f} s" + (f": {problem}." if problem else ".")
        key = f"{self._key}/{self._since_s:.3f}"
        self._open = Event(key, self._camera, self.rule, self._since_s, now_s, reason)
        return [self._open]

    def end(self, now_s: float, ending: Ending) -> list[Event]:
        event, self._open, self._since_s = self._open, None, None
        ended_s = now_s if self._back_s is None else self._back_s
        return [replace(event, time_s=now_s, ending=ending, ended_s=ended_s)] if event else []
