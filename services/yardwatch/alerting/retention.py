"""Keeps a live run's database and alerts.jsonl within `evidence.records_gb`."""

from pathlib import Path

import sqlalchemy as sa
import structlog

from yardwatch.alerting.tables import alerts, deliveries, hazards, incidents, listings
from yardwatch.core.alerts import Incident, milliseconds
from yardwatch.core.evidence import JOURNAL, OLDER_JOURNAL, EvidenceSettings

_SHARE_AT_ONCE, _MOST_AT_ONCE = 0.02, 500
_USED = sa.text(
    "SELECT (page_count - freelist_count) * page_size"
    " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)
_INCIDENT_BYTES = 10_000
log = structlog.get_logger()


def _journal_is_full(out: Path, limits: EvidenceSettings) -> bool:
    return (out / JOURNAL).exists() and (out / JOURNAL).stat().st_size > limits.journal_bytes


def is_due(connection: sa.Connection, out: Path, limits: EvidenceSettings) -> bool:
    return connection.scalar(_USED) > limits.database_bytes or _journal_is_full(out, limits)


def trim(connection: sa.Connection, out: Path, limits: EvidenceSettings, delivers: bool) -> None:
    """In a transaction that writes, so that no other process is adding to the journal."""
    unwritten = sa.select(alerts.c.incident_id).where(alerts.c.published == sa.false())
    if _journal_is_full(out, limits) and not connection.scalar(unwritten):
        (out / JOURNAL).replace(out / OLDER_JOURNAL)
        (out / JOURNAL).touch()
        log.info(f"{JOURNAL} is full, and has become {OLDER_JOURNAL}")
    if connection.scalar(_USED) <= limits.database_bytes:
        return
    stored = connection.execute(sa.select(sa.func.count()).select_from(incidents)).scalar_one()
    if stored * _INCIDENT_BYTES < limits.database_bytes / 2:
        return  # Other tables fill it, and deleting the last incidents would not help.
    # The newest alert stays, or SQLite would give its number to another and watchers miss that.
    newest = sa.select(alerts.c.incident_id).order_by(alerts.c.id.desc()).limit(1)
    needed = [unwritten, newest, sa.select(deliveries.c.incident_id)]
    needed += [sa.select(alerts.c.incident_id).where(alerts.c.unrouted == sa.true())] * delivers
    count = min(_MOST_AT_ONCE, 1 + int(_SHARE_AT_ONCE * limits.database_bytes / _INCIDENT_BYTES))
    oldest = sa.select(incidents.c.data).where(
        incidents.c.open == sa.false(), *(incidents.c.id.not_in(ids) for ids in needed)
    )
    rows = connection.scalars(oldest.order_by(incidents.c.started_s).limit(count))
    if gone := list(map(Incident.model_validate_json, rows)):
        _delete(connection, gone)
        log.info("the oldest incidents are deleted", cause="evidence.records_gb", count=len(gone))


def _delete(connection: sa.Connection, gone: list[Incident]) -> None:
    ids, cameras = [i.incident_id for i in gone], {"", *(c for i in gone for c in i.cameras)}
    listed = (
        listings.c.camera.in_(cameras),
        listings.c.started_ms <= milliseconds(gone[-1].started_at),
        listings.c.incident_id.in_(ids),
    )
    connection.execute(listings.delete().where(*listed))
    own = hazards.c.camera.in_(cameras), hazards.c.incident_id.in_(ids)
    connection.execute(hazards.delete().where(*own))
    connection.execute(alerts.delete().where(alerts.c.incident_id.in_(ids)))
    connection.execute(incidents.delete().where(incidents.c.id.in_(ids)))
