"""`camera_fault`: a live camera sends no frames."""

from dataclasses import replace

from yardwatch.core.messages import Ending, Event
from yardwatch.core.rules import CameraFault


class SilenceWatch:
    def __init__(self, key: str, rule: CameraFault, camera: str) -> None:
        self._key, self.rule, self._camera = key, rule, camera
        self._since_s: float | None = None
        self._open: Event | None = None

    def silent(self, now_s: float, on_duty: bool, problem: str | None) -> list[Event]:
        self._since_s = now_s if self._since_s is None else self._since_s
        silent_s = now_s - self._since_s
        if self._open or not on_duty or silent_s < self.rule.min_duration_s:
            return []
        reason = f"No frames for {silent_s:.0f} s" + (f": {problem}." if problem else ".")
        key = f"{self._key}/{self._since_s:.3f}"
        self._open = Event(key, self._camera, self.rule, self._since_s, now_s, reason)
        return [self._open]

    def end(self, now_s: float, ending: Ending) -> list[Event]:
        event, self._open, self._since_s = self._open, None, None
        return [replace(event, time_s=now_s, ending=ending, ended_s=now_s)] if event else []
