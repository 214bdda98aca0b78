"""`crowding`: too many are in a zone at once. However they come and go, that is one crowd."""

from dataclasses import dataclass, field, replace

from yardwatch.behaviour.rules.area import Area
from yardwatch.behaviour.rules.watch import Scene
from yardwatch.behaviour.timers import Dwell
from yardwatch.core.arrays import Floats
from yardwatch.core.boxes import around
from yardwatch.core.labels import PERSON
from yardwatch.core.messages import Ending, Event
from yardwatch.core.rules import Crowding

_HIDDEN_S = 2.0  # Time runs on for so long while it is too small only because some are hidden.
_SEEN_SHARE = 0.25


@dataclass(slots=True)
class Crowd:
    dwell: Dwell | None = None
    open: Event | None = None
    box: Floats | None = None
    names: list[str] = field(default_factory=list)  # Of those who last made it one.


class CrowdWatch:
    def __init__(self, key: str, rule: Crowding, area: Area, state: Crowd) -> None:
        self._key, self.rule, self._area, self._state = key, rule, area, state

    def look(self, scene: Scene, on_duty: bool) -> list[Event]:
        state, rule, stamp, now_s = self._state, self.rule, scene.stamp, scene.stamp.time_s
        if len(scene.people) <= rule.max_count and not state.dwell:
            return []
        depths = self._area.depths_of(scene)
        counted = (depths > (-1 if state.open else 1)) & (scene.trusted | bool(state.dwell))
        rows = [i for i, p in enumerate(scene.people) if counted[i] and p.label in rule.classes]
        holds = on_duty and len(rows) > rule.max_count
        dwell = state.dwell = state.dwell or Dwell(now_s, now_s, now_s)
        forming = on_duty and dwell.looks and not state.open
        if forming and not holds and now_s - dwell.held_until_s <= _HIDDEN_S:
            hidden = set(state.names).difference(person.name for person in scene.people)
            if len(rows) + len(hidden) > rule.max_count:
                return []
        dwell.add(now_s, holds, float(scene.scores[rows].mean()) if holds else 0, scene.step_s)
        if not holds:
            lapsed = dwell.held_s <= 0 or dwell.has_lapsed
            over = dwell.lapsed_s >= rule.clear_s if state.open else lapsed
            return self.end(now_s, Ending.CLEARED) if over else []
        state.box, state.names = around(scene.boxes[rows]), [scene.people[i].name for i in rows]
        if state.open:
            return []
        if not dwell.has_lasted(rule.min_duration_s, _SEEN_SHARE):
            if dwell.held_s > rule.min_duration_s:  # Or rare glimpses would add up in the end.
                state.dwell = None
            return []
        what = "people" if rule.classes == [PERSON] else f"of {', '.join(rule.classes)}"
        reason = (
            f"{len(rows)} {what} were in {rule.zone or 'view'}, and more than {rule.max_count} "
            f"for {now_s - dwell.since_s:.1f} s."
        )
        state.open = Event(
            *(f"{self._key}/{dwell.since_s:.3f}", stamp.camera, rule.cause, dwell.since_s, now_s),
            reason=reason,
            confidence=dwell.score_sum / dwell.looks,
            stamp=stamp,
            box=state.box,
        )
        return [state.open]

    def end(self, now_s: float, ending: Ending) -> list[Event]:
        state = self._state
        event, dwell, state.open, state.dwell = state.open, state.dwell, None, None
        if not (event and dwell):
            return []
        return [replace(event, time_s=now_s, ending=ending, ended_s=dwell.held_until_s)]
