"""The rules about someone, or something, that stays in some state while in a zone."""

import math
from dataclasses import replace

from yardwatch.behaviour.person import Person
from yardwatch.behaviour.rules.area import Area
from yardwatch.behaviour.rules.watch import Scene, Watch
from yardwatch.behaviour.timers import Dwell
from yardwatch.core.boxes import feet_xy
from yardwatch.core.floor import Floor
from yardwatch.core.labels import PERSON
from yardwatch.core.messages import Ending, Event
from yardwatch.core.rules import ZoneRule

_DEEP_SHARE = 0.4
_LOOK_S = 0.1  # At a low rate a look counts for no more, or one bad box would do.
_REMIND_S = 2.0


class ZoneWatch(Watch):
    """As it is, it serves `intrusion` and `forbidden_vehicle`."""

    rule: ZoneRule
    _seen_share = 0.0  # Of the minimum duration, they must have been in sight.

    def __init__(self, key: str, rule: ZoneRule, area: Area, floor: Floor | None) -> None:
        super().__init__(key, rule)
        self._area, self._floor = area, floor

    def update(self, scene: Scene, on_duty: bool) -> list[Event]:
        breaking = [on_duty and self._breaks_rule(person) for person in scene.people]
        if not any(breaking) and not any(self.key in person.dwells for person in scene.people):
            return []
        events = []
        depths = self._area.depths_of(scene)
        for row, (person, depth) in enumerate(zip(scene.people, depths.tolist(), strict=True)):
            # Time runs from the edge. To open, the feet must get clearly in; to close, clearly out.
            holds = breaking[row] and depth > (-1 if self.key in person.hazards else 0)
            if holds or self.key in person.dwells:
                events.append(self._time(scene, row, holds, depth))
        return list(filter(None, events))

    def _breaks_rule(self, person: Person) -> bool:
        return person.label in self.rule.classes

    def _trusts(self, scene: Scene, row: int) -> bool:
        return bool(scene.trusted[row])

    def _reason(self, scene: Scene, person: Person, held_s: float) -> str:
        verb = "stood" if person.label == PERSON else "was"
        return f"A {person.label} {verb} in {self.rule.zone or 'view'} for {held_s:.1f} s."

    def _head_start_s(self, scene: Scene, row: int, depth: float) -> float:
        """How long ago someone came in who is now first seen inside, whatever the frame rate."""
        if not (before := scene.people[row].before):
            return scene.step_s  # A track is confirmed on its second frame.
        if math.isinf(depth):
            return 0
        seen_s, box = before
        heights = scene.heights[row : row + 1]
        was = float(self._area.depths(feet_xy(box[None]), heights, scene.stamp.size_wh)[0])
        gap_s = scene.stamp.time_s - seen_s  # Of a long one, they may have waited outside for most.
        return min(gap_s * depth / (depth - was), max(scene.step_s, gap_s / 2)) if was <= 0 else 0

    def _time(self, scene: Scene, row: int, holds: bool, depth: float) -> Event | None:
        person, rule, now_s = scene.people[row], self.rule, scene.stamp.time_s
        if not (dwell := person.dwells.get(self.key)):
            held_s = self._head_start_s(scene, row, depth)
            dwell = person.dwells[self.key] = Dwell(now_s - held_s, now_s, now_s, held_s)
        dwell.add(now_s, holds, float(scene.scores[row]), scene.step_s)
        if holds:  # A long wait on the edge must not delay the alert for whoever then walks in.
            dwell.note_depth(depth > 1, min(scene.step_s, _LOOK_S) / max(rule.min_duration_s, 1))
        if event := person.hazards.get(self.key):
            if not holds and dwell.lapsed_s >= rule.clear_s:
                del person.dwells[self.key], person.hazards[self.key]
                return replace(
                    event, time_s=now_s, ending=Ending.CLEARED, ended_s=dwell.held_until_s
                )
            if holds and event.rule.spares_authorised and now_s - event.time_s >= _REMIND_S:
                # Alerting may be sparing them, and needs a fresh picture once that ends.
                reason = self._reason(scene, person, now_s - event.started_s)
                event = replace(event, reason=reason, stamp=scene.stamp, box=person.box)
            elif event.track_ids == tuple(person.track_ids):
                return None
            event = replace(event, time_s=now_s, track_ids=tuple(person.track_ids))
        elif not holds:
            if dwell.held_s <= 0 or dwell.has_lapsed:
                del person.dwells[self.key]
            return None
        elif (
            self._trusts(scene, row)
            and dwell.has_lasted(rule.min_duration_s, self._seen_share)
            and dwell.deep_share > _DEEP_SHARE
        ):
            reason = self._reason(scene, person, now_s - dwell.since_s)
            event = self._event(scene, row, dwell.since_s, reason, dwell.score_sum / dwell.looks)
        else:
            return None
        person.hazards[self.key] = event
        return event
