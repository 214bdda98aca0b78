"""The alerts that each receiver is still owed. Any process may work on them, side by side."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from yardwatch.alerting.tables import alerts, deliveries
from yardwatch.core.alerts import Alert
from yardwatch.core.notify import NotifySettings

_AT_ONCE = 500
_CLAIM_S = 45  # Longer than an attempt takes. After a crash in one, the next waits this long.
_LONGEST_WAIT_S = 60
UNROUTED = sa.select(alerts.c.id).where(alerts.c.unrouted == sa.true())


class Delivery(NamedTuple):
    receiver: str
    incident_id: str
    revision: int
    attempts: int
    queued_s: float

    @property
    def row(self) -> sa.ColumnElement[bool]:
        return sa.and_(*(deliveries.c[name] == getattr(self, name) for name in self._fields[:3]))


def route(connection: sa.Connection, notify: NotifySettings, now_s: float) -> None:
    """Queue new alerts for those who want them."""
    # It skips rows that the publisher is marking, or the two could wait for each other.
    free = UNROUTED.order_by(alerts.c.id).limit(_AT_ONCE).with_for_update(skip_locked=True)
    taken = alerts.update().where(alerts.c.id.in_(connection.scalars(free).all()))
    receivers, fresh = notify.receivers, {"queued_s": now_s, "due_s": now_s, "attempts": 0}
    rows = [
        {"receiver": name, "incident_id": alert.subject, "revision": alert.data.revision, **fresh}
        for body in connection.scalars(taken.values(unrouted=None).returning(alerts.c.body)).all()
        for alert in [Alert.model_validate_json(body)]
        for name, receiver in receivers.items()
        if receiver.wants(alert)
    ]
    if rows:
        connection.execute(deliveries.insert(), rows)


def _is_due(now_s: float) -> sa.ColumnElement[bool]:
    """Nothing is put off for long, so what seems to be was put off before the clock went back."""
    return (deliveries.c.due_s <= now_s) | (deliveries.c.due_s > now_s + 2 * _LONGEST_WAIT_S)


def next_due(receiver: str, now_s: float) -> sa.Select[Any]:
    """An incident's alerts go in order, and one that keeps failing holds up no other's."""
    own, earlier = deliveries.c, deliveries.alias().c
    behind = sa.exists().where(
        earlier.receiver == own.receiver,
        earlier.incident_id == own.incident_id,
        earlier.revision < own.revision,
    )
    behind_unrouted = UNROUTED.where(
        alerts.c.incident_id == own.incident_id, alerts.c.revision < own.revision
    ).exists()
    query = sa.select(*(own[name] for name in Delivery._fields))
    query = query.where(own.receiver == receiver, _is_due(now_s), ~behind, ~behind_unrouted)
    return query.order_by(own.attempts, own.due_s).limit(1)


def claim(connection: sa.Connection, delivery: Delivery, now_s: float) -> str | None:
    """Give the alert, unless another process was quicker."""
    free = deliveries.update().where(delivery.row, _is_due(now_s))
    if not connection.execute(free, {"due_s": now_s + _CLAIM_S}).rowcount:
        return None
    own = alerts.c.incident_id == delivery.incident_id, alerts.c.revision == delivery.revision
    return str(connection.scalar(sa.select(alerts.c.body).where(*own)))


def finish(connection: sa.Connection, delivery: Delivery) -> None:
    connection.execute(deliveries.delete().where(delivery.row))


def postpone(connection: sa.Connection, delivery: Delivery, now_s: float) -> None:
    wait_s = min(2 ** min(delivery.attempts, 10), _LONGEST_WAIT_S)
    later = {"due_s": now_s + wait_s, "attempts": delivery.attempts + 1}
    connection.execute(deliveries.update().where(delivery.row), later)


def hurry(connection: sa.Connection, now_s: float) -> None:
    connection.execute(deliveries.update().where(deliveries.c.due_s > now_s), {"due_s": now_s})


def give_up(connection: sa.Connection, before_s: float) -> list[str]:
    """Drop what was queued before then, and give the receiver of each."""
    old = deliveries.delete().where(deliveries.c.queued_s < before_s)
    return list(connection.scalars(old.returning(deliveries.c.receiver)))


def owed(connection: sa.Connection) -> dict[str, int]:
    counts = sa.select(deliveries.c.receiver, sa.func.count()).group_by(deliveries.c.receiver)
    return {row[0]: row[1] for row in connection.execute(counts)}
