"""Tells the ledger of events, and reads its alerts. `run` does one transaction."""

from dataclasses import replace

import sqlalchemy as sa

from scenes import START_S
from yardwatch.alerting import tables
from yardwatch.alerting.ledger import Ledger
from yardwatch.alerting.queries import list_incidents
from yardwatch.core.alerts import Alert
from yardwatch.core.cause import Cause
from yardwatch.core.messages import Ending, Event, Recognition
from yardwatch.serving.codec import Findings

INTRUSION = Cause("intrusion", "it's 100%; DROP TABLE", "high", "alert")
FAULT = Cause("camera_fault", "camera_fault", "high", "alert")


def event(key="a", at_s=1, camera="gate", rule=INTRUSION, **more):
    more = {"track_ids": (1,), "identity": f"{camera}/1", **more}
    return Event(key, camera, rule, START_S, START_S + at_s, "why", **more)


def tell(run, *events, census=None, at_s=None, camera="gate"):
    camera = events[0].camera if events else camera
    findings = Findings(START_S + at_s if at_s else events[-1].time_s, list(events), census)
    told = [*events, *(census or ())]

    def record(connection):
        with Ledger(connection, "site", [], told) as ledger:
            ledger.add(camera, "site", findings)

    run(record)


def store_past(run, count, reason="why"):
    """Closed and published incidents, a second apart. Each has its number as its track."""
    past = [
        replace(event(f"{n}", n + 1, track_ids=(n,)), started_s=START_S + n, reason=reason)
        for n in range(count)
    ]
    tell(run, *(replace(one, ending=Ending.CLEARED) for one in past))
    run(lambda c: c.execute(tables.alerts.update().values(published=True, unrouted=None)))


def stored_tracks(run):
    return sorted(one.track_ids[0] for one in run(lambda c: list_incidents(c, 10_000)))


def alerts(run):
    query = sa.select(tables.alerts.c.body).order_by(tables.alerts.c.id)
    return [Alert.model_validate_json(body) for body in run(lambda c: c.scalars(query).all())]


def fault(camera, **more):
    return event(camera, camera=camera, rule=FAULT, track_ids=(), identity=None, **more)


def recognised(run, camera, identity, *beside, at_s=3):
    def record(connection):
        with Ledger(connection, "site", [], []) as ledger:
            found = Recognition(camera, 1, identity, START_S + at_s, 0.9, {}, beside)
            ledger.recognise([found], "site", None)

    run(record)


def latest(run):
    return list({alert.subject: alert.data for alert in alerts(run)}.values())
