"""Keeps the database, and a live run's alerts.jsonl, within `evidence.records_gb`."""

from pathlib import Path

import sqlalchemy as sa
import structlog

from yardwatch.alerting.tables import alerts, deliveries, hazards, incidents, listings
from yardwatch.core.alerts import Incident, milliseconds
from yardwatch.core.evidence import JOURNAL, OLDER_JOURNAL, EvidenceSettings

_SHARE_AT_ONCE, _MOST_AT_ONCE = 0.02, 500
_SQLITE_BYTES = sa.text(
    "SELECT (page_count - freelist_count) * page_size"
    " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)
_POSTGRES_BYTES = sa.text("SELECT pg_database_size(current_database())")
_INCIDENT_BYTES = 10_000
_UNPUBLISHED = sa.select(alerts.c.incident_id).where(alerts.c.published == sa.false())
log = structlog.get_logger()


def journal_is_full(out: Path, limits: EvidenceSettings) -> bool:
    return (out / JOURNAL).exists() and (out / JOURNAL).stat().st_size > limits.journal_bytes


def rotate_journal(connection: sa.Connection, out: Path) -> None:
    """In a transaction that writes, so that no other process is adding to it."""
    if not connection.scalar(_UNPUBLISHED):
        (out / JOURNAL).replace(out / OLDER_JOURNAL)
        (out / JOURNAL).touch()
        log.info(f"{JOURNAL} is full, and has become {OLDER_JOURNAL}")


def database_is_full(connection: sa.Connection, limits: EvidenceSettings) -> bool:
    """Whether it is so with incidents; else deleting the last of them would not help."""
    sqlite = connection.dialect.name == "sqlite"
    if connection.scalar(_SQLITE_BYTES if sqlite else _POSTGRES_BYTES) <= limits.database_bytes:
        return False
    stored = connection.execute(sa.select(sa.func.count()).select_from(incidents)).scalar_one()
    # PostgreSQL's files do not shrink, but take new rows in place of the deleted ones.
    return stored * _INCIDENT_BYTES > limits.database_bytes * (0.5 if sqlite else 1)


def delete_oldest(connection: sa.Connection, limits: EvidenceSettings, delivers: bool) -> int:
    """A batch of the closed incidents that nothing waits for. It gives their number."""
    count = min(_MOST_AT_ONCE, 1 + int(_SHARE_AT_ONCE * limits.database_bytes / _INCIDENT_BYTES))
    queries = [
        _UNPUBLISHED,
        # Their events may yet be repeated. And SQLite would give the very last alert's number to
        # another, which watchers would miss.
        sa.select(alerts.c.incident_id).order_by(alerts.c.id.desc()).limit(count),
        sa.select(deliveries.c.incident_id),
        sa.select(hazards.c.incident_id).where(hazards.c.frame_offset >= 0),
        sa.select(hazards.c.incident_id).where(hazards.c.clip_due_s >= 0),
        *[sa.select(alerts.c.incident_id).where(alerts.c.unrouted == sa.true())] * delivers,
    ]
    needed = {one for query in queries for one in connection.scalars(query)}
    closed = sa.select(incidents.c.id).where(incidents.c.open == sa.false())
    oldest = connection.scalars(closed.order_by(incidents.c.started_s).limit(count + len(needed)))
    if ids := [one for one in oldest if one not in needed][:count]:
        _delete(connection, ids)
        log.info("the oldest incidents are deleted", cause="evidence.records_gb", count=len(ids))
    return len(ids)


def _delete(connection: sa.Connection, ids: list[str]) -> None:
    rows = connection.scalars(sa.select(incidents.c.data).where(incidents.c.id.in_(ids)))
    gone = list(map(Incident.model_validate_json, rows))
    listed = (
        listings.c.camera.in_({"", *(camera for one in gone for camera in one.cameras)}),
        listings.c.started_ms <= max((milliseconds(one.started_at) for one in gone), default=0),
        listings.c.incident_id.in_(ids),
    )
    connection.execute(listings.delete().where(*listed))
    for table in hazards, alerts:
        connection.execute(table.delete().where(table.c.incident_id.in_(ids)))
    connection.execute(incidents.delete().where(incidents.c.id.in_(ids)))
