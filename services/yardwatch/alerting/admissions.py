"""Crew or intruder. An admission sticks to a track, and only the floor carries it to another."""

import time
import uuid
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import sqlalchemy as sa

from yardwatch.alerting.identities import Identities, tracks_of
from yardwatch.alerting.queries import get_incident
from yardwatch.alerting.tables import admissions, hazard_id, identities
from yardwatch.core.alerts import Doubt, instant
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Ending, Event, track_name, track_of
from yardwatch.core.review import Admission, AdmissionOrder
from yardwatch.core.strict import hint
from yardwatch.runtime.failures import NotFound

_WAIT_S = 15  # From a badge's swipe to its holder's step over the line.
_KEEP_S = 7 * 86400  # As long as Kafka may replay them.
_EARLY_S = 2  # They may be over it by the time the call comes, and clocks differ.


def row_of(admission: Admission) -> dict[str, object]:
    """One that nobody has taken up lapses early."""
    until_s = admission.until.timestamp()
    return {
        "id": admission.admission_id,
        "track": admission.track,
        "until_s": until_s
        if admission.track
        else min(until_s, admission.since.timestamp() + _WAIT_S),
        "data": admission.model_dump_json(),
    }


def in_force(connection: sa.Connection, now_s: float) -> list[Admission]:
    query = sa.select(admissions.c.data).where(admissions.c.until_s > now_s)
    found = connection.scalars(query.order_by(admissions.c.until_s))
    return [Admission.model_validate_json(data) for data in found]


def new_admission(
    connection: sa.Connection,
    order: AdmissionOrder,
    cameras: Collection[str],
    gates: Collection[str],
    now_s: float,
) -> Admission:
    track = order.track and track_name(*track_of(order.track))
    if order.incident_id:
        incident = get_incident(connection, order.incident_id)
        if not incident.track_ids:
            raise InvalidInput(f"this {incident.rule} incident is not about one person")
        track = track_name(incident.cameras[0], incident.track_ids[-1])
    elif track and (camera := track_of(track)[0]) not in cameras:
        raise NotFound(f"there is no camera {camera!r}; {hint(camera, cameras)}"[:999])
    elif not track and order.line not in gates:
        choice = hint(order.line, gates)
        raise NotFound(f"no line {order.line[:200]!r} has `admits: on_request`; {choice}"[:999])
    return Admission(
        admission_id=str(uuid.uuid4()),
        track=track,
        since=instant(now_s),
        until=instant(now_s + order.duration_s),
        **order.model_dump(include={"line", "operator", "note"}),
    )


def note_crossing(connection: sa.Connection, event: Event) -> None:
    """One request admits one person, so whoever slips in behind them is not."""
    crossing, line = hazard_id(event), event.rule.line or ""
    if not event.track_ids or connection.scalar(
        sa.select(admissions.c.id).where(admissions.c.crossing == crossing)
    ):
        return
    track = track_name(event.camera, event.track_ids[-1])
    long_over = admissions.c.until_s < min(event.time_s, time.time()) - _KEEP_S
    connection.execute(admissions.delete().where(long_over))
    if event.rule.mode == "everyone":
        since, until = instant(event.time_s), instant(event.ended_s or event.time_s)
        name = str(uuid.UUID(crossing))
        admission = Admission(admission_id=name, track=track, line=line, since=since, until=until)
        connection.execute(admissions.insert(), row_of(admission) | {"crossing": crossing})
        return
    waiting = sa.select(admissions.c.data).where(
        admissions.c.track == "", admissions.c.until_s > event.started_s
    )
    for data in connection.scalars(waiting.order_by(admissions.c.until_s)).all():
        request = Admission.model_validate_json(data)
        if request.line == line and request.since.timestamp() <= event.started_s + _EARLY_S:
            request.track = track
            own = admissions.update().where(admissions.c.id == request.admission_id)
            connection.execute(own, row_of(request) | {"crossing": crossing})
            return


def _lasts_at(event: Event, time_s: float) -> sa.ColumnElement[bool]:
    """A recording's time is not the wall clock's, by which operators admit."""
    recorded = event.offset_s is not None
    by_line = admissions.c.crossing.is_not(None)
    return admissions.c.until_s > sa.case(
        (by_line, time_s), else_=time.time() if recorded else time_s
    )


def _last_expiry_s(connection: sa.Connection, event: Event) -> float:
    """When the latest admission of its person ran out, or else 0."""
    names = [track_name(*track) for track in tracks_of(event)]
    own = admissions.c.track.in_(names), admissions.c.until_s <= event.time_s
    return connection.scalar(sa.select(sa.func.max(admissions.c.until_s)).where(*own)) or 0


def _standing(
    connection: sa.Connection, known: Identities, event: Event
) -> Doubt | Literal["authorised"]:
    """`known` must hold this event's tracks, and all that the floor links them to."""
    own = known.linked(tracks_of(event))
    names = {known[track].identity for track in own}
    alike = sa.select(identities.c.camera, identities.c.track_id)
    tracks = own.union(connection.execute(alike.where(identities.c.identity.in_(names))))
    query = sa.select(admissions.c.track).where(
        admissions.c.track.in_(names.union(track_name(*track) for track in tracks)),
        _lasts_at(event, event.ended_s or event.time_s),
    )
    admitted = set(map(track_of, connection.scalars(query)))
    return "authorised" if admitted & own else "unverified" if admitted else "none"


def judged(
    connection: sa.Connection, known: Identities, event: Event, is_open: bool
) -> tuple[Event, Doubt | None] | None:
    """The event as it counts, and why its person is not spared; or None if it counts for nothing.

    `is_open` says whether its hazard has an open incident.
    """
    if (doubt := _standing(connection, known, event)) == "authorised":
        return (replace(event, ending=Ending.AUTHORISED), None) if is_open else None
    if not is_open:  # It is a hazard from when they ceased to be spared.
        event = replace(event, started_s=max(event.started_s, _last_expiry_s(connection, event)))
    return event, doubt
