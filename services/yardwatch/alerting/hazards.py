"""The stored hazards that one transaction has in hand, with their incidents and identities."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from yardwatch.alerting.identities import Known, Track, first_tracks, tracks_of
from yardwatch.alerting.stage import AlertingStage, OpenIncident
from yardwatch.alerting.tables import EVENT, hazard_id, hazards, identities, incidents
from yardwatch.core.alerts import Incident
from yardwatch.core.messages import Event, track_of

FAULT, _FAULTS_LOCK = "camera_fault", 0x6661756C
_KEEP_IDENTITIES_S = 86400
# Building a statement takes longer than running it.
_AMONG = sa.bindparam("among", expanding=True, type_=sa.Text)
_ROWS = sa.select(hazards.c.id, hazards.c.open, hazards.c.event, hazards.c.incident_id)
_BY_ID = _ROWS.where(hazards.c.id.in_(_AMONG))
_BY_CAMERA = _ROWS.where(hazards.c.open == sa.true(), hazards.c.camera.in_(_AMONG))
_INCIDENTS = sa.select(incidents.c.data).where(incidents.c.id.in_(_AMONG))
_IDENTITIES = identities.select().where(
    # Asked for pairs, SQLite would read through a whole day's rows.
    identities.c.camera.in_(_AMONG),
    identities.c.track_id.in_(sa.bindparam("ids", expanding=True)),
)
_INSERT, _UPDATE = hazards.insert(), hazards.update().where(hazards.c.id == sa.bindparam("own"))


class Hazards:
    """It puts what it reads into `stage`, and reads no more than a change could touch."""

    def __init__(self, connection: sa.Connection, stage: AlertingStage) -> None:
        self._connection, self._stage = connection, stage
        self.stored: dict[str, Event] = {}  # By key.
        self._keys = defaultdict[str, dict[str, None]](dict)  # Those of each camera, in order.
        self._homes: dict[str, str] = {}  # The incident that each open one's row names.
        self._entries: dict[str, OpenIncident] = {}  # By incident.
        self._ids, self._cameras, self._tracks = set[str](), set[str](), set[Track]()  # In hand.
        self._holds_faults = False

    def read(
        self,
        cameras: Collection[str] = (),
        events: Collection[Event] = (),
        tracks: Collection[Track] = (),
    ) -> None:
        """These cameras' open hazards, these events' own, and all that show the same people."""
        found = self._load(_BY_ID, set(map(hazard_id, events)) - self._ids)
        cameras, tracks = set(cameras), set(tracks).union(*map(tracks_of, events))
        while found or cameras or tracks:
            found += self._load(_BY_CAMERA, cameras - self._cameras)
            self._cameras |= cameras
            own = [self._stage.open[event.key].incident for event in found if event.track_ids]
            tracks = self._identify(tracks.union(*map(tracks_of, found), *map(first_tracks, own)))
            cameras = {camera for camera, _ in tracks}
            cameras.update(*(one.cameras for one in own if len(one.cameras) > 1))
            found = []

    def open_on(self, camera: str) -> list[Event]:
        self.read([camera])
        return [self.stored[key] for key in self._keys[camera] if key in self._stage.open]

    def hold_faults(self) -> None:
        """An outage is one incident across all areas, so its writers take turns and see it whole.

        SQLite needs no lock: it has one writer at a time.
        """
        if self._holds_faults:
            return
        self._holds_faults = True
        if self._connection.dialect.name == "postgresql":
            self._connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_FAULTS_LOCK)))
        # What was read before the lock may be stale.
        self._entries = {i: e for i, e in self._entries.items() if e.incident.rule != FAULT}
        faults = _ROWS.join(incidents).where(hazards.c.open == sa.true(), incidents.c.rule == FAULT)
        self._take(self._connection.execute(faults).all())

    def write(self, event: Event, incident_id: str, values: dict[str, object]) -> None:
        text = EVENT.dump_json(event).decode()
        values = values | {"open": not event.ending, "event": text, "incident_id": incident_id}
        if event.key in self.stored:
            self.update(event, **values)
        else:
            row = {"id": hazard_id(event), "camera": event.camera, **values}
            self._connection.execute(_INSERT, row)
        self._note(event, incident_id)

    def update(self, event: Event, /, **values: object) -> None:
        self._connection.execute(_UPDATE, {"own": hazard_id(event), **values})

    def rehome(self) -> None:
        """Store the moves of those whose incidents were merged or parted."""
        for key, incident_id in self._homes.items():
            if (entry := self._stage.open.get(key)) and entry.incident.incident_id != incident_id:
                self.update(self.stored[key], incident_id=entry.incident.incident_id)

    def write_identities(self, tracks: set[Track], time_s: float) -> None:
        old = identities.c.time_s < time_s - _KEEP_IDENTITIES_S
        for camera in sorted({camera for camera, _ in tracks}):
            ids = sorted(track_id for own, track_id in tracks if own == camera)
            for gone in identities.c.track_id.in_(ids), old:
                delete = identities.delete().where(identities.c.camera == camera, gone)
                self._connection.execute(delete)
            rows = [
                {"track_id": track_id, "identity": identity, "beside": "\n".join(beside)}
                for track_id in ids
                for identity, beside in [self._stage.identities[camera, track_id]]
            ]
            self._connection.execute(identities.insert().values(camera=camera, time_s=time_s), rows)

    def _identify(self, tracks: set[Track]) -> set[Track]:
        """Read what re-ID has found of them, and give the tracks that stood beside them."""
        if not (tracks := tracks - self._tracks):
            return set()
        self._tracks |= tracks
        others = set[Track]()
        cameras, ids = (list(set(column)) for column in zip(*tracks, strict=True))
        rows = self._connection.execute(_IDENTITIES, {"among": cameras, "ids": ids})
        for row in (row for row in rows if (row.camera, row.track_id) in tracks):
            beside = tuple(filter(None, row.beside.split("\n")))
            self._stage.identities.known[row.camera, row.track_id] = Known(row.identity, beside)
            others.update(map(track_of, beside))
        return others

    def _load(self, query: sa.Executable, among: set[str]) -> list[Event]:
        if not among:
            return []
        rows = self._connection.execute(query, {"among": list(among)})
        return self._take([row for row in rows if row.id not in self._ids])

    def _take(self, rows: Sequence[Any]) -> list[Event]:
        """Give those that are open."""
        if unread := {row.incident_id for row in rows if row.open} - self._entries.keys():
            states = self._connection.scalars(_INCIDENTS, {"among": list(unread)}).all()
            for incident in map(Incident.model_validate_json, states):
                self._entries[incident.incident_id] = self._entry(incident)
        found = []
        for row in rows:
            self._note(event := EVENT.validate_json(row.event), row.incident_id)
            if row.open:
                self._stage.open[event.key] = entry = self._entries[row.incident_id]
                entry.events[event.key] = event
                found.append(event)
        return found

    def _note(self, event: Event, incident_id: str) -> None:
        self.stored[event.key], self._homes[event.key] = event, incident_id
        self._keys[event.camera][event.key] = None
        self._ids.add(hazard_id(event))

    def _entry(self, incident: Incident) -> OpenIncident:
        entry = OpenIncident(incident, {})
        if len(incident.cameras) > 1 and incident.rule != FAULT:
            own = (
                hazards.c.camera.in_(incident.cameras),
                hazards.c.incident_id == incident.incident_id,
            )
            ended = sa.select(hazards.c.event).where(*own, hazards.c.open == sa.false())
            for event in map(EVENT.validate_json, self._connection.scalars(ended)):
                entry.note_end(event)
        return entry
