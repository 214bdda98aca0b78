"""Makes incidents of events, and announces each material change."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from yardwatch.core.alerts import Alert, Change, Evidence, Incident, instant
from yardwatch.core.messages import Event
from yardwatch.core.rules import CameraFault

_INCIDENTS = uuid.UUID("0d5f5c0e-7c0b-4d53-9a55-3f1f2b8f6a41")
_SAME_OUTAGE_S = 15.0


@dataclass
class _Open:
    incident: Incident
    first: Event
    active: set[str]  # Keys of its events that have not ended.


class AlertingStage:
    def __init__(self, site: str, snapshot: Callable[[str, Event], Evidence | None]) -> None:
        """`snapshot` is given a new incident's ID and event, and stores its picture if it can."""
        self._site, self._snapshot = site, snapshot
        self._open: dict[str, _Open] = {}  # By event key.

    def process(self, event: Event) -> list[Alert]:
        entry = self._open.get(event.key) or self._same_outage(event)
        if entry is None:
            if event.ending:
                return []
            entry = self._open[event.key] = _Open(self._incident(event), event, {event.key})
            return [self._alert(entry.incident, "opened", event)]
        before = entry.incident
        changes: dict[str, object] = {
            "cameras": list(dict.fromkeys([*before.cameras, event.camera])),
            "track_ids": list(event.track_ids),
        }
        if event.ending:
            del self._open[event.key]
            entry.active.remove(event.key)
        else:
            self._open[event.key] = entry
            entry.active.add(event.key)
        if not entry.active:
            ended_s = event.time_s if event.ended_s is None else event.ended_s
            changes |= {"ended_at": instant(ended_s), "close_reason": event.ending}
        if before.model_copy(update=changes) == before:
            return []
        entry.incident = before.model_copy(update={**changes, "revision": before.revision + 1})
        return [self._alert(entry.incident, "updated" if entry.active else "closed", event)]

    def _same_outage(self, event: Event) -> _Open | None:
        """Cameras that fail together share a cause, and so an incident."""
        if isinstance(event.rule, CameraFault) and not event.ending:
            for entry in self._open.values():
                apart_s = abs(entry.first.started_s - event.started_s)
                if entry.first.rule == event.rule and apart_s <= _SAME_OUTAGE_S:
                    return entry
        return None

    def _incident(self, event: Event) -> Incident:
        # The ID follows from the content, so that a replay opens nothing twice.
        incident_id = str(uuid.uuid5(_INCIDENTS, f"{self._site}/{event.key}"))
        rule, stamp, offset_s = event.rule, event.stamp, None
        if stamp and stamp.offset_s is not None:
            offset_s = round(max(0, stamp.offset_s - (stamp.time_s - event.started_s)), 3)
        snapshot = self._snapshot(incident_id, event)
        return Incident(
            incident_id=incident_id,
            revision=1,
            rule=rule.type,
            rule_name=rule.title,
            severity=rule.severity,
            mode=rule.mode,
            cameras=[event.camera],
            zone=getattr(rule, "zone", None),
            line=getattr(rule, "line", None),
            started_at=instant(event.started_s),
            ended_at=None,
            offset_s=offset_s,
            track_ids=list(event.track_ids),
            identity=event.identity,
            confidence=round(event.confidence, 3),
            reason=event.reason,
            close_reason=None,
            evidence=[snapshot] if snapshot else [],
        )

    def _alert(self, incident: Incident, change: Change, event: Event) -> Alert:
        return Alert(
            id=f"{incident.incident_id}-{incident.revision}",
            source=f"/yardwatch/{quote(self._site, safe='')}",
            type=f"yardwatch.incident.{change}",
            subject=incident.incident_id,
            time=instant(event.time_s),
            data=incident,
        )
