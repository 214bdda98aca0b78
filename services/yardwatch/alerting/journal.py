"""A run's alerts.jsonl, which stands in for the topic of alerts."""

from pathlib import Path

import sqlalchemy as sa

from yardwatch.alerting.tables import alerts
from yardwatch.core.evidence import JOURNAL

_WAITING = sa.select(alerts.c.body).where(alerts.c.published == sa.false()).order_by(alerts.c.id)
_PUBLISHED = alerts.update().where(alerts.c.published == sa.false()).values(published=True)


def unpublished(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(_WAITING))


def append_alerts(connection: sa.Connection, out: Path) -> None:
    """Publish what earlier transactions have committed. This one's lock keeps processes in order.

    If it fails, the next goes on from the byte that it reached.
    """
    if not (text := "".join(f"{body}\n" for body in unpublished(connection)).encode()):
        return
    with (out / JOURNAL).open("a+b") as file:
        file.seek(max(0, file.seek(0, 2) - len(text)))
        tail = file.read()
        first = tail.find(text[: text.index(b"\n")])
        written = tail[first if first >= 0 else tail.rfind(b"\n") + 1 :]
        file.write(text.removeprefix(written))
    connection.execute(_PUBLISHED)
