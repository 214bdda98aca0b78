"""`line_crossing`: the feet of a person or thing pass between a line's ends and stay over."""

from dataclasses import replace

import numpy as np

from yardwatch.behaviour.rules.watch import Scene, Watch
from yardwatch.behaviour.timers import Side
from yardwatch.core.cause import ADMISSION
from yardwatch.core.geometry import cross, in_frame
from yardwatch.core.messages import Ending, Event
from yardwatch.core.rules import LineCrossing
from yardwatch.core.site import Line

_STEP = 0.15  # In body heights: swaying on the line is no crossing.
_DOUBT_S = 3.0  # How long a crossing waits for a weak score to recover.


class LineWatch(Watch):
    rule: LineCrossing

    def __init__(self, key: str, rule: LineCrossing, line: Line) -> None:
        super().__init__(key, rule)
        self._points = np.array([*line.points, line.inside])
        self._drawn = tuple(self._points.ravel().tolist())

    def update(self, scene: Scene, on_duty: bool) -> list[Event]:
        now_s = scene.stamp.time_s
        start, end, inner = self._points * scene.stamp.size_wh
        inward = np.sign(cross(end - start, inner - start)) / np.linalg.norm(end - start)
        depths = inward * cross(end - start, scene.feet_xy - start)
        events = []
        for row, steps in enumerate((depths / (_STEP * scene.heights)).tolist()):
            sides, feet, inside = scene.people[row].sides, scene.feet_xy[row], steps > 0
            side = sides.get(self.key)
            if abs(steps) < 1:
                if side:
                    side.over_s = None
                continue
            if side and side.inside != inside and side.line in ((), self._drawn):
                if side.over_s is None:
                    last, here = in_frame(np.array([side.feet_xy, feet]), scene.stamp.size_wh)
                    ends = cross(here - last, np.array([start, end]) - last)
                    # They got over between two frames, but one look alone may be a bad box.
                    side.over_s = now_s - min(scene.step_s, 1) / 2
                    side.between_ends = bool(ends.prod() <= 0)
                    if self.rule.min_duration_s:
                        continue
                due_s = self.rule.min_duration_s + (0 if scene.trusted[row] else _DOUBT_S)
                if now_s - side.over_s < due_s:
                    continue
                direction = "in" if inside else "out"
                label = scene.people[row].label
                real = side.between_ends and scene.trusted[row] and label in self.rule.classes
                if on_duty and real and self.rule.direction in (direction, "both"):
                    reason = (
                        f"A {label} crossed {self.rule.line}, going {direction}, and stayed over "
                        f"for {now_s - side.over_s:.1f} s."
                    )
                    event = self._event(scene, row, side.over_s, reason, scene.scores[row])
                    events += [event, replace(event, ending=Ending.CLEARED, ended_s=now_s)]
            sides[self.key] = Side(inside, feet, line=self._drawn)
        return events


class AdmissionWatch(LineWatch):
    """Tells alerting of everyone who goes in over a line that admits people."""

    def __init__(self, name: str, line: Line, min_duration_s: float) -> None:
        rule = LineCrossing(
            type=ADMISSION, line=name, direction="in", min_duration_s=min_duration_s
        )
        super().__init__(f"{line.camera}/{ADMISSION}/{name}", rule, line)
        self._cause, self._for_s = replace(rule.cause, mode=str(line.admits)), line.admit_for_s

    def update(self, scene: Scene, on_duty: bool) -> list[Event]:
        return [
            replace(event, rule=self._cause, ended_s=event.time_s + self._for_s)
            for event in super().update(scene, on_duty)
            if event.ending
        ]
