"""Writing an incident's revisions."""

from collections.abc import Mapping
from urllib.parse import unquote

import sqlalchemy as sa

from yardwatch.alerting.stage import revise
from yardwatch.alerting.tables import alerts, incidents, listings
from yardwatch.core.alerts import Alert, Incident, milliseconds
from yardwatch.core.messages import Part

# Building a statement takes longer than running it.
_OWN = sa.bindparam("own", type_=sa.Text)
_OPEN, _ANNOUNCE, _LIST = incidents.insert(), alerts.insert(), listings.insert()
_STATE = sa.select(incidents.c.data).where(incidents.c.id == _OWN)
_REVISE = incidents.update().where(incidents.c.id == _OWN)
_UNLIST = listings.delete().where(
    listings.c.camera.in_(sa.bindparam("cameras", expanding=True)),
    listings.c.started_ms == sa.bindparam("ms"),
    listings.c.incident_id == _OWN,
)
_OPENING = sa.select(alerts.c.body).where(alerts.c.incident_id == _OWN, alerts.c.revision == 1)


def store(
    connection: sa.Connection,
    alert: Alert,
    area: str = "",
    trace: str | None = None,
    before: Incident | None = None,
) -> None:
    """Write an incident's new revision, and its alert for publishing. A new one needs its area."""
    incident, started_ms = alert.data, milliseconds(alert.data.started_at)
    row = {"incident_id": alert.subject, "revision": incident.revision, "traceparent": trace}
    values = {"open": incident.ended_at is None, "data": incident.model_dump_json()}
    listed = listings_of(incident)
    if incident.revision == 1:
        first = {"area": area, "rule": incident.rule, "started_s": incident.started_at.timestamp()}
        connection.execute(_OPEN, {"id": alert.subject, **first, **values})
    else:
        own = {"own": alert.subject}
        before = before or Incident.model_validate_json(
            connection.execute(_STATE, own).scalar_one()
        )
        connection.execute(_REVISE, own | values)
        if listed == listings_of(before):
            listed = []
        else:
            connection.execute(_UNLIST, {**own, "cameras": ["", *before.cameras], "ms": started_ms})
    body = alert.model_dump_json()
    connection.execute(_ANNOUNCE, {**row, "body": body, "published": False, "unrouted": True})
    if listed:
        connection.execute(_LIST, listed)


def listings_of(incident: Incident) -> list[dict[str, object]]:
    facts = {
        name: getattr(incident, name) for name in ("incident_id", "mode", "severity", "rule")
    } | {
        "started_ms": milliseconds(incident.started_at),
        "open": incident.ended_at is None,
        "review": incident.review,
        "rule_name": incident.rule_name.replace("\0", ""),  # PostgreSQL cannot hold one.
        "zone": (incident.zone or "").replace("\0", ""),
    }
    return [{"camera": camera, **facts} for camera in ("", *incident.cameras)]


def renumber(connection: sa.Connection, camera: str, parts: Mapping[int, list[Part]]) -> None:
    """Let a camera's closed incidents name those parts of their tracks that they lasted for."""
    listed = sa.select(listings.c.incident_id).where(listings.c.camera == camera)
    rows = connection.scalars(sa.select(incidents.c.data).where(incidents.c.id.in_(listed)))
    for incident in map(Incident.model_validate_json, rows.all()):
        if incident.cameras[0] != camera or not incident.ended_at:
            continue
        start_s, end_s, numbers = incident.started_at.timestamp(), incident.ended_at.timestamp(), []
        for track_id in incident.track_ids:
            own = (p for p in parts.get(track_id, ()) if p.first_s < end_s and start_s <= p.last_s)
            numbers += [part.number for part in own] or [track_id]
        if numbers != list(incident.track_ids):
            amend(connection, incident, end_s, track_ids=numbers)


def site_of(connection: sa.Connection, incident: Incident) -> str:
    opened = connection.execute(_OPENING, {"own": incident.incident_id}).scalar_one()
    return unquote(Alert.model_validate_json(opened).source.rpartition("/")[2])


def amend(
    connection: sa.Connection, incident: Incident, time_s: float, **changes: object
) -> Incident:
    """Store and announce a change that does not come from the cameras."""
    alert = revise(site_of(connection, incident), incident, time_s, **changes)
    store(connection, alert, before=incident)
    return alert.data
