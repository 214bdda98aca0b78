"""A run's alerts.jsonl, which stands in for the topic of alerts."""

from pathlib import Path

import sqlalchemy as sa

from yardwatch.alerting.tables import alerts


def append_alerts(connection: sa.Connection, out: Path) -> list[str]:
    """Publish what a transaction has stored. Its lock keeps several processes' lines in order."""
    waiting = alerts.c.published == sa.false()
    bodies = list(connection.scalars(sa.select(alerts.c.body).where(waiting).order_by(alerts.c.id)))
    if bodies:
        connection.execute(alerts.update().where(waiting), {"published": True})
        with (out / "alerts.jsonl").open("a", encoding="utf-8") as file:
            file.write("".join(f"{body}\n" for body in bodies))
    return bodies
