"""Makes incidents of events, and announces each material change."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from yardwatch.alerting.identities import Identities, first_tracks, tracks_of
from yardwatch.core.alerts import Alert, Doubt, Evidence, Incident, instant
from yardwatch.core.cause import Cause
from yardwatch.core.messages import Ending, Event, Recognition

_INCIDENTS = uuid.UUID("0d5f5c0e-7c0b-4d53-9a55-3f1f2b8f6a41")
_SAME_OUTAGE_S = 15.0


@dataclass
class OpenIncident:
    incident: Incident
    events: dict[str, Event]  # Those that have not ended, by key.
    held_until_s: float = 0.0  # By those that have.

    def note_end(self, event: Event) -> None:
        self.held_until_s = max(self.held_until_s, event.ended_s or event.time_s)


def _closing(entry: OpenIncident, ending: Ending) -> dict[str, object]:
    # The clock may have been set back meanwhile.
    ended_at = max(instant(entry.held_until_s), entry.incident.started_at)
    return {} if entry.events else {"ended_at": ended_at, "close_reason": ending}


def event_source(site: str) -> str:
    return f"/yardwatch/{quote(site, safe='')}"


def revise(site: str, before: Incident, time_s: float, **changes: object) -> Alert:
    """The alert that announces an incident's next revision."""
    incident = before.model_copy(update={**changes, "revision": before.revision + 1})
    change = "closed" if incident.ended_at and not before.ended_at else "updated"
    return Alert(
        id=f"{incident.incident_id}-{incident.revision}",
        source=event_source(site),
        type=f"yardwatch.incident.{change if before.revision else 'opened'}",
        subject=incident.incident_id,
        time=instant(time_s),
        data=incident,
    )


def own_id(site: str, event_key: str) -> str:
    """Of an event's incident and snapshot. It follows from content, so a replay opens nothing."""
    return str(uuid.uuid5(_INCIDENTS, f"{site}/{event_key}"))


def _kind(rule: Cause) -> tuple[str, ...]:
    """Zones are left out, since each camera has its own."""
    return rule.type, rule.title, rule.severity, rule.mode


class AlertingStage:
    def __init__(self, site: str, snapshot: Callable[[str, Event], Evidence | None]) -> None:
        """`snapshot` is given a new event with its `own_id`, and gives its picture, if any."""
        self._site, self._snapshot = site, snapshot
        # By event key. Choices go by its sorted order, not by that in which it was filled.
        self.open: dict[str, OpenIncident] = {}
        self.identities = Identities()

    def process(self, event: Event, again: str = "", doubt: Doubt | None = None) -> list[Alert]:
        """The first alert, if there is one, is about this event's incident.

        `again` tells a hazard's second incident from its first, and `doubt` why it was not spared.
        """
        alerts, changes = [], dict[str, object]()
        entry = self.open.get(event.key) or self._same_outage(event)
        if entry is None:
            snapshot = self._snapshot(name := own_id(self._site, event.key + again), event)
            evidence = [snapshot] if snapshot else []
            if entry := None if event.ending else self._same_person(event):
                changes["evidence"] = [*entry.incident.evidence, *evidence]
            else:
                entry = OpenIncident(self._incident(name, event, evidence), {})
                alerts += self._revised(entry, event.time_s, revision=1, authorisation=doubt)
        if doubt and event.camera == entry.incident.cameras[0]:
            changes["authorisation"] = doubt
        self.open[event.key], entry.events[event.key] = entry, event
        changes["cameras"] = list(dict.fromkeys([*entry.incident.cameras, event.camera]))
        changes |= self._who(entry, event)
        if event.ending:
            del self.open[event.key], entry.events[event.key]
            entry.note_end(event)
            changes |= _closing(entry, event.ending)
        alerts += self._revised(entry, event.time_s, **changes)
        return alerts if event.ending else alerts + self._merge(event, event.time_s)

    def recognise(self, recognitions: Sequence[Recognition]) -> list[Alert]:
        """Give open incidents the identities of one frame, and join or part them accordingly."""
        for found in recognitions:
            self.identities.add(found)
        alerts, tracks = [], {(found.camera, found.track_id) for found in recognitions}
        events = (entry.events[key] for key, entry in sorted(self.open.items()) if tracks)
        for event in [event for event in events if tracks.intersection(tracks_of(event))]:
            time_s = recognitions[0].time_s
            alerts += self._part(self.open[event.key], time_s)
            alerts += self._merge(event, time_s)
            entry = self.open[event.key]
            alerts += self._revised(entry, time_s, **self._who(entry, event))
        return alerts

    def _identity(self, event: Event) -> str | None:
        return self.identities.identity(event.camera, event.track_ids) or event.identity

    def _who(self, entry: OpenIncident, event: Event) -> dict[str, object]:
        if event.camera != entry.incident.cameras[0]:
            return {}
        return {"track_ids": list(event.track_ids), "identity": self._identity(event)}

    def _same_person(self, event: Event) -> OpenIncident | None:
        """Another camera's incident of this kind, for someone who stands on the same spot."""
        if not (beside := self.identities.beside(tracks_of(event))):
            return None
        own = self.open.get(event.key)
        cameras = {e.camera for e in own.events.values()} if own else {event.camera}
        for key, entry in sorted(self.open.items()):
            other = entry.events[key]
            if (
                beside.intersection(tracks_of(other))
                and _kind(other.rule) == _kind(event.rule)
                and cameras.isdisjoint(e.camera for e in entry.events.values())
            ):
                return entry
        return None

    def _merge(self, event: Event, time_s: float) -> list[Alert]:
        if not (other := self._same_person(event)):
            return []
        elder, younger = sorted(
            (self.open[event.key], other),
            key=lambda entry: (entry.incident.started_at, entry.incident.incident_id),
        )
        elder.events |= younger.events
        elder.held_until_s = max(elder.held_until_s, younger.held_until_s)
        self.open |= dict.fromkeys(younger.events, elder)
        kept, closed = elder.incident, younger.incident
        cameras = list(dict.fromkeys([*kept.cameras, *closed.cameras]))
        return [
            *self._revised(
                elder, time_s, cameras=cameras, evidence=kept.evidence + closed.evidence
            ),
            *self._revised(
                younger,
                time_s,
                ended_at=max(instant(time_s), closed.started_at),
                close_reason=Ending.MERGED,
                merged_into=kept.incident_id,
            ),
            *self._merge(event, time_s),
        ]

    def _part(self, entry: OpenIncident, time_s: float) -> list[Alert]:
        """If re-ID has withdrawn its match, each person gets an incident of their own again."""
        alerts, first = [], first_tracks(entry.incident)
        events = (entry.events[key] for key in sorted(entry.events))
        others = [event for event in events if event.camera != entry.incident.cameras[0]]
        for event in [e for e in others if not self.identities.agree(first, tracks_of(e))]:
            before, camera = entry.incident, event.camera
            name = own_id(self._site, f"{event.key}/{before.incident_id}/{before.revision}")
            own = [item for item in before.evidence if item.camera == camera]
            apart = OpenIncident(self._incident(name, event, own), {event.key: event})
            self.open[event.key] = apart
            del entry.events[event.key]
            alerts += self._revised(apart, time_s, revision=1)
            alerts += self._revised(
                entry,
                time_s,
                cameras=[other for other in before.cameras if other != camera],
                evidence=[item for item in before.evidence if item not in own],
                **_closing(entry, Ending.OUT_OF_VIEW),
            )
        return alerts

    def _revised(self, entry: OpenIncident, time_s: float, **changes: object) -> list[Alert]:
        if entry.incident.model_copy(update=changes) == entry.incident:
            return []
        alert = revise(self._site, entry.incident, time_s, **changes)
        entry.incident = alert.data
        return [alert]

    def _same_outage(self, event: Event) -> OpenIncident | None:
        """Cameras that fail together share a cause, and so an incident."""
        if event.rule.type == "camera_fault" and not event.ending:
            for key, entry in self.open.items():
                apart_s = abs(entry.incident.started_at.timestamp() - event.started_s)
                if entry.events[key].rule == event.rule and apart_s <= _SAME_OUTAGE_S:
                    return entry
        return None

    def _incident(self, incident_id: str, event: Event, evidence: list[Evidence]) -> Incident:
        """The incident before its first revision."""
        rule = event.rule
        return Incident(
            incident_id=incident_id,
            revision=0,
            rule=rule.type,
            rule_name=rule.title,
            severity=rule.severity,
            mode=rule.mode,
            cameras=[event.camera],
            zone=rule.zone,
            line=rule.line,
            started_at=instant(event.started_s),
            ended_at=None,
            offset_s=None if event.offset_s is None else round(event.offset_s, 3),
            track_ids=list(event.track_ids),
            identity=self._identity(event),
            confidence=round(event.confidence, 3),
            reason=event.reason,
            close_reason=None,
            evidence=evidence,
        )
