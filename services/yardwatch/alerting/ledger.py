"""The alerting stage with the database as its memory.

Each transaction reads the hazards that it touches, and writes incidents together with their alerts.
So replicas hand nothing over, and a message that comes twice changes nothing.
"""

import functools
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import sqlalchemy as sa

from yardwatch.alerting import admissions, mutes
from yardwatch.alerting.identities import Known, Track, first_tracks, tracks_of
from yardwatch.alerting.queries import get_incident
from yardwatch.alerting.records import store
from yardwatch.alerting.stage import AlertingStage, OpenIncident
from yardwatch.alerting.tables import EVENT, hazard_id, hazards, identities, incidents
from yardwatch.alerting.watchdog import Faults
from yardwatch.core.alerts import Alert, Doubt, Evidence, Incident
from yardwatch.core.cause import ADMISSION
from yardwatch.core.messages import Ending, Event, Recognition, track_of
from yardwatch.core.review import Mute

if TYPE_CHECKING:
    from yardwatch.serving.codec import Findings

_FAULT, _FAULTS_LOCK = "camera_fault", 0x6661756C
_KEEP_IDENTITIES_S = 86400


class Ledger:
    """One transaction's worth of work on some cameras. Use it as a context."""

    def __init__(
        self, connection: sa.Connection, site: str, cameras: Collection[str], events: list[Event]
    ) -> None:
        """`events` are all that it will be given, besides new faults."""
        self._connection = connection
        self._stage = AlertingStage(site, lambda _, event: self._shown.get(event.key))
        self._shown: dict[str, Evidence] = {}  # By key: a snapshot from its earlier incident.
        self._now_s = time.time()  # For mutes.
        self._stored: dict[str, Event] = {}  # By key.
        self._keys = defaultdict[str, dict[str, None]](dict)  # Those of each camera, in order.
        self._homes: dict[str, str] = {}  # The incident that each open one's row names.
        self._entries: dict[str, OpenIncident] = {}  # By incident.
        self._cameras, self._tracks = set[str](), set[Track]()  # Those that have been read.
        self._holds_faults = False
        self.begun: dict[str, str] = {}  # By key: the mode of each hazard that is new to it.
        self._unsent: dict[str, Alert] = {}  # By incident.
        self._reach(set(cameras), {track for event in events for track in tracks_of(event)})
        if unknown := {hazard_id(e) for e in events if e.key not in self._stored}:
            ended = sa.select(hazards.c.event).where(hazards.c.id.in_(unknown))
            self._stored |= {e.key: e for e in map(EVENT.validate_json, connection.scalars(ended))}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            return
        for alert in self._unsent.values():
            store(self._connection, alert)
        for key, incident_id in self._homes.items():
            if (entry := self._stage.open.get(key)) and entry.incident.incident_id != incident_id:
                self._update(self._stored[key], incident_id=entry.incident.incident_id)

    def _update(self, event: Event, /, **values: object) -> None:
        self._connection.execute(hazards.update().where(hazards.c.id == hazard_id(event)), values)

    def _reach(self, cameras: set[str], tracks: set[Track]) -> None:
        """Read these cameras' open hazards, and those of others that show the same people."""
        known = self._stage.identities.known
        while True:
            cameras = (cameras | {camera for camera, _ in tracks}) - self._cameras
            self._cameras |= cameras
            events = self._load(hazards.c.camera.in_(cameras)) if cameras else []
            shared = [self._stage.open[event.key].incident for event in events if event.track_ids]
            tracks = (
                tracks.union(*map(tracks_of, events), *map(first_tracks, shared)) - self._tracks
            )
            self._tracks |= tracks
            cameras = {camera for incident in shared for camera in incident.cameras}
            if not tracks and cameras <= self._cameras:
                return
            named = sa.tuple_(identities.c.camera, identities.c.track_id).in_(tracks)
            rows = self._connection.execute(identities.select().where(named)).all()
            tracks = set()
            for row in rows:
                beside = tuple(filter(None, row.beside.split("\n")))
                known[row.camera, row.track_id] = Known(row.identity, beside)
                tracks.update(map(track_of, beside))

    def _load(self, which: sa.ColumnElement[bool]) -> list[Event]:
        joined = sa.select(hazards.c.event, hazards.c.incident_id).join(incidents)
        rows = self._connection.execute(joined.where(hazards.c.open == sa.true(), which)).all()
        if unread := {row.incident_id for row in rows} - self._entries.keys():
            states = sa.select(incidents.c.data).where(incidents.c.id.in_(unread))
            for incident in map(Incident.model_validate_json, self._connection.scalars(states)):
                self._entries[incident.incident_id] = self._entry(incident)
        events = [EVENT.validate_json(row.event) for row in rows]
        for event, row in zip(events, rows, strict=True):
            self._stage.open[event.key] = entry = self._entries[row.incident_id]
            self._stored[event.key] = entry.events[event.key] = event
            self._keys[event.camera][event.key], self._homes[event.key] = None, row.incident_id
        return events

    def _entry(self, incident: Incident) -> OpenIncident:
        entry = OpenIncident(incident, {})
        if len(incident.cameras) > 1 and incident.rule != _FAULT:
            own = (
                hazards.c.camera.in_(incident.cameras),
                hazards.c.incident_id == incident.incident_id,
            )
            ended = sa.select(hazards.c.event).where(*own, hazards.c.open == sa.false())
            for event in map(EVENT.validate_json, self._connection.scalars(ended)):
                entry.note_end(event)
        return entry

    def _hold_faults(self) -> None:
        """An outage is one incident across all areas, so its writers take turns and see it whole.

        SQLite needs no lock: it has one writer at a time.
        """
        self._holds_faults = True
        if self._connection.dialect.name == "postgresql":
            self._connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_FAULTS_LOCK)))
        # What was read before the lock may be stale.
        self._entries = {i: e for i, e in self._entries.items() if e.incident.rule != _FAULT}
        self._load(incidents.c.rule == _FAULT)

    def open_events(self, camera: str) -> list[Event]:
        return [self._stored[key] for key in self._keys[camera] if key in self._stage.open]

    def add(
        self,
        camera: str,
        area: str,
        findings: "Findings",
        frame_offset: int | None = None,
        trace: str | None = None,
    ) -> None:
        for event in findings.events:
            fired_here = event.stamp and event.stamp.time_s == findings.time_s
            self.tell(event, area, frame_offset if fired_here else None, trace)
        if findings.census is None:
            return
        for event in findings.census:
            self.tell(event, area, None, trace)
        listed = {event.key for event in findings.census}
        for event in self.open_events(camera):
            if event.key not in listed and event.time_s < findings.time_s:
                # The watchdog's own fault is over; of anything else, the rule is gone.
                ending = Ending.CLEARED if event.key.endswith("/unheard") else Ending.STOPPED
                self.tell(replace(event, time_s=findings.time_s, ending=ending), area, None, trace)

    def set_faults(self, camera: str, area: str, now_s: float, due: Faults) -> None:
        """For an unheard camera: open the faults that are due, and end those without a rule."""
        events = [event for event in self.open_events(camera) if event.rule.type == _FAULT]
        faults = {mutes.unmuted(event).rule: event for event in events}
        for cause, event in faults.items():
            if cause not in due:
                self.tell(replace(event, time_s=now_s, ending=Ending.STOPPED), area)
        for cause, new in due.items():
            if new and cause not in faults:
                self.tell(new, area)

    def recognise(self, recognitions: Sequence[Recognition], area: str, trace: str | None) -> None:
        tracks = {(found.camera, found.track_id) for found in recognitions}
        tracks |= {track_of(name) for found in recognitions for name in found.beside}
        self._reach(set(), tracks)
        for alert in self._stage.recognise(recognitions):
            store(self._connection, alert, area, trace)
        for camera, track_id in sorted(tracks):
            old = identities.c.time_s < (time_s := recognitions[0].time_s) - _KEEP_IDENTITIES_S
            gone = identities.c.camera == camera, (identities.c.track_id == track_id) | old
            self._connection.execute(identities.delete().where(*gone))
            identity, beside = self._stage.identities[camera, track_id]
            row = camera, track_id, identity, "\n".join(beside), time_s
            self._connection.execute(identities.insert().values(row))

    def unmute(self, camera: str, area: str) -> None:
        """A hazard that no mute covers any more leaves its muted incident for a real one."""
        for event in [e for e in self.open_events(camera) if e.rule.mode == "muted"]:
            if mute := mutes.covering(self._mutes, event):
                self._update(event, mute_id=mute.mute_id)
                continue
            self._show_again(event, self._stage.open[event.key].incident)
            if not event.stamp or event.stamp.offset_s is None:
                event = replace(event, time_s=max(event.time_s, self._now_s))
            self._apply(replace(event, ending=Ending.STOPPED), area, None, {})
            event = replace(event, started_s=event.time_s)  # Or it would be listed as old news.
            self._apply(mutes.unmuted(event), area, None, {"mute_id": None}, "/unmuted")

    def _show_again(self, event: Event, earlier: Incident) -> None:
        for item in earlier.evidence:
            if (item.kind, item.camera) == ("snapshot", event.camera):
                self._shown[event.key] = item

    @functools.cached_property
    def _mutes(self) -> list[Mute]:
        return mutes.in_force(self._connection, self._now_s)

    def tell(
        self, event: Event, area: str, frame_offset: int | None = None, trace: str | None = None
    ) -> None:
        """With the `frame_offset` of the frame that fired it, its evidence falls due."""
        if event.rule.type == ADMISSION:
            return admissions.note_crossing(self._connection, event)
        before, doubt, again = self._stored.get(event.key), None, ""
        spared = before and before.ending is Ending.AUTHORISED and not event.ending
        if before and before.ending and not spared:
            return None
        if before and event.time_s <= before.time_s and not event.ending:
            return None
        if event.rule.spares_authorised:
            standing = admissions.standing(self._connection, self._stage.identities, event)
            if standing != "authorised":
                doubt = standing
                if spared or not before:  # It is a hazard from when they ceased to be spared.
                    ended_s = admissions.last_expiry_s(self._connection, event)
                    event = replace(event, started_s=max(event.started_s, ended_s))
            elif spared or not before:
                return None
            else:
                event = replace(event, ending=Ending.AUTHORISED)
        values: dict[str, object] = {} if before else {"frame_offset": frame_offset}
        if before:  # Its evidence is of the moment at which it first fired.
            event = replace(
                mutes.in_mode(event, before.rule.mode), stamp=before.stamp, box=before.box
            )
        elif event.rule.mode == "alert" and (mute := mutes.covering(self._mutes, event)):
            event, values["mute_id"] = mutes.in_mode(event, "muted"), mute.mute_id
        if spared:
            home = sa.select(hazards.c.incident_id).where(hazards.c.id == hazard_id(event))
            earlier = get_incident(self._connection, self._connection.execute(home).scalar_one())
            self._show_again(event, earlier)
            again = f"/{event.time_s:.3f}"
        elif not before:
            self.begun[event.key] = event.rule.mode
        return self._apply(event, area, trace, values, again, doubt)

    def _apply(
        self,
        event: Event,
        area: str,
        trace: str | None,
        values: dict[str, object],
        again: str = "",
        doubt: Doubt | None = None,
    ) -> None:
        if event.rule.type == _FAULT and not self._holds_faults:
            self._hold_faults()
        known, entry = event.key in self._stored, self._stage.open.get(event.key)
        alerts = self._stage.process(event, again, doubt)
        for alert in alerts:
            if event.rule.type == _FAULT and alert.change == "updated":
                # A thousand cameras that join at once make one revision, not a thousand.
                self._unsent[alert.subject] = alert
                entry = entry or self._stage.open[event.key]
                entry.incident = alert.data.model_copy(update={"revision": alert.data.revision - 1})
            else:
                self._unsent.pop(alert.subject, None)
                store(self._connection, alert, area, trace)
        self._stored[event.key], self._keys[event.camera][event.key] = event, None
        values |= {"open": event.ending is None, "event": EVENT.dump_json(event).decode()}
        entry = self._stage.open.get(event.key, entry)
        incident = entry.incident if entry else alerts[0].data
        self._homes[event.key] = incident.incident_id
        values["incident_id"] = incident.incident_id
        if known:
            self._update(event, **values)
        else:
            row = {"id": hazard_id(event), "camera": event.camera, **values}
            self._connection.execute(hazards.insert(), row)


def end_mutes(connection: sa.Connection, site: str, areas: Mapping[str, str]) -> None:
    """On the cameras that `mutes.outlived` gave."""
    with Ledger(connection, site, areas, []) as ledger:
        for camera, area in areas.items():
            ledger.unmute(camera, area)
