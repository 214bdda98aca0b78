"""`camera_fault`: frames come, but the camera is frozen, covered or moved."""

from dataclasses import dataclass, field, replace

import numpy as np

from yardwatch.behaviour.rules.watch import Scene
from yardwatch.behaviour.view import View
from yardwatch.core.messages import Ending, Event
from yardwatch.core.rules import CameraFault

_FROZEN_S = 30.0  # An encoder repeats a still scene exactly until its next key frame.
_STEADY_S = 3.0


@dataclass(slots=True)
class Picture:
    view: View = field(default_factory=View)
    since_s: float | None = None
    seen_s: float = 0.0  # When the fault last showed.
    open: Event | None = None
    frozen: bool = False  # Whether the fault was of that kind then.


class PictureWatch:
    def __init__(self, key: str, rule: CameraFault, moving: bool, state: Picture) -> None:
        self._key, self.rule, self._moving, self._state = key, rule, moving, state

    def look(self, scene: Scene, on_duty: bool) -> list[Event]:
        if not (signature := scene.tracks.signature):
            return []
        state, stamp, now_s = self._state, scene.stamp, scene.stamp.time_s
        fault = state.view.look(signature, now_s, self._moving)
        if not (fault and on_duty and fault.kind in self.rule.picture_faults):
            over = not state.open or now_s - state.seen_s >= _STEADY_S
            return self.end(now_s, Ending.CLEARED) if over else []
        frozen = fault.kind == "frozen"
        if state.since_s is None or (state.frozen and not frozen):  # It was only a still scene.
            state.since_s = now_s
        state.seen_s, state.frozen = now_s, frozen
        lasted_s = now_s - state.since_s
        due_s = max(self.rule.min_duration_s, _FROZEN_S * frozen)
        if state.open or lasted_s < due_s:
            return []
        state.open = Event(
            *(f"{self._key}/{state.since_s:.3f}/picture", stamp.camera, self.rule.cause),
            started_s=state.since_s,
            time_s=now_s,
            reason=f"The camera has been {fault.kind} for {lasted_s:.0f} s: {fault.evidence}.",
            stamp=stamp,
            box=np.array([0, 0, *stamp.size_wh], float),
        )
        return [state.open]

    def end(self, now_s: float, ending: Ending) -> list[Event]:
        state = self._state
        event, state.open, state.since_s = state.open, None, None
        if ending not in (Ending.CLEARED, Ending.SOURCE_LOST):
            state.view = View()  # But a camera that was only unplugged should show the same again.
        return [replace(event, time_s=now_s, ending=ending, ended_s=state.seen_s)] if event else []
