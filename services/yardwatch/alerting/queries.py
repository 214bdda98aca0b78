"""Reading stored incidents."""

import re

import sqlalchemy as sa

from yardwatch.alerting.tables import EVENT, hazard_id, hazards, incidents, listings
from yardwatch.core.alerts import Incident, milliseconds
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Event
from yardwatch.core.review import Filter
from yardwatch.runtime.failures import NotFound

_ID = re.compile(r"[0-9a-f]{8}|[0-9a-f-]{36}")
_ID_ENDS = "-0000-0000-0000-000000000000", "-ffff-ffff-ffff-ffffffffffff"
_HOME = sa.select(incidents.c.data).join(hazards).where(hazards.c.id == sa.bindparam("own"))


def has_id(column: sa.ColumnElement[str], name: str) -> sa.ColumnElement[bool]:
    """Whether it holds this UUID, which may be cut to its first eight digits."""
    first, last = ((name + end)[:36] for end in _ID_ENDS)
    return column.between(first, last) if _ID.fullmatch(name) else sa.false()


def by_id(connection: sa.Connection, table: sa.Table, name: str) -> str:
    query = sa.select(table.c.data).where(has_id(table.c.id, name)).limit(2)
    if not (found := connection.scalars(query).all()):
        raise NotFound(f"there is no {table.name.removesuffix('s')} {name[:50]!r}")
    if len(found) > 1:
        raise InvalidInput(f"several {table.name} begin with {name}; give the whole ID")
    return str(found[0])


def get_incident(connection: sa.Connection, incident_id: str) -> Incident:
    return Incident.model_validate_json(by_id(connection, incidents, incident_id))


def incident_of(connection: sa.Connection, event: Event) -> Incident:
    """That of a stored hazard, which a merge may have changed."""
    data = connection.execute(_HOME, {"own": hazard_id(event)}).scalar_one()
    return Incident.model_validate_json(data)


def events_of(connection: sa.Connection, incident: Incident) -> list[Event]:
    """The hazards that make up an incident, its first camera's first."""
    own = hazards.c.camera.in_(incident.cameras), hazards.c.incident_id == incident.incident_id
    events = map(EVENT.validate_json, connection.scalars(sa.select(hazards.c.event).where(*own)))
    return sorted(events, key=lambda event: (incident.cameras.index(event.camera), event.started_s))


def list_incidents(
    connection: sa.Connection, limit: int, after_id: str = "", where: Filter | None = None
) -> list[Incident]:
    """The latest to start first, going on after the incident `after_id`."""
    where, column = where or Filter(), listings.c
    texts = {name: text for name, text in where if text and isinstance(text, str)}
    if "\0" in "".join(texts.values()):
        return []
    tests = [column[name] == text for name, text in {"camera": "", **texts}.items()]
    order = column.started_ms, column.incident_id
    if after_id:
        try:
            last = get_incident(connection, after_id)
        except NotFound:
            raise InvalidInput("page_token is not from an earlier page") from None
        tests.append(sa.tuple_(*order) < (milliseconds(last.started_at), last.incident_id))
    if where.open_only:
        oldest_s = sa.select(sa.func.min(incidents.c.started_s)).where(
            incidents.c.open == sa.true()
        )
        since_ms = sa.cast(oldest_s.correlate(None).scalar_subquery() * 1000, sa.BigInteger) - 2
        tests += [column.open == sa.true(), column.started_ms >= since_ms]  # It spares a full scan.
    if where.start_time:
        tests.append(column.started_ms >= milliseconds(where.start_time))
    if where.end_time:
        tests.append(column.started_ms < milliseconds(where.end_time))
    page = sa.select(*order).where(*tests).order_by(*map(sa.desc, order)).limit(limit).subquery()
    query = sa.select(incidents.c.data).join(page, page.c.incident_id == incidents.c.id)
    found = connection.scalars(query.order_by(*map(sa.desc, page.c)))
    return [Incident.model_validate_json(data) for data in found]
