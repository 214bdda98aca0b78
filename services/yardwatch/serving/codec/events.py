"""Behaviour's output."""

from dataclasses import asdict, dataclass

from yardwatch.core.cause import Cause
from yardwatch.core.messages import (
    Ending,
    Event,
    Headwear,
)
from yardwatch.serving.codec.parts import (
    MAX_TRACK_ID,
    NAME,
    finite,
    optional,
    pack_stamp,
    parsed,
    sound_time,
    unpack_stamp,
)
from yardwatch.v1 import (
    behaviour_pb2,
)
from yardwatch.v1.common_pb2 import Envelope


@dataclass(frozen=True, slots=True)
class Findings:
    """What one frame or signal led to."""

    time_s: float
    events: list[Event]
    census: list[Event] | None  # Every hazard that is open on the camera.
    departures: tuple[Headwear, ...] = ()  # Of each person who has gone, where heads are judged.


def _pack_event(event: Event) -> behaviour_pb2.Event:
    return behaviour_pb2.Event(
        key=event.key,
        rule=behaviour_pb2.Cause(**asdict(event.rule)),
        started_s=event.started_s,
        time_s=event.time_s,
        reason=event.reason,
        confidence=event.confidence,
        stamp=pack_stamp(event.stamp) if event.stamp else None,
        box=None if event.box is None else event.box.tolist(),
        track_ids=event.track_ids,
        identity=event.identity,
        ending=event.ending,
        ended_s=event.ended_s,
        label=event.label,
    )


def _unpack_event(event: behaviour_pb2.Event, camera: str) -> Event:
    rule, seen = event.rule, event.HasField("stamp")
    if not (event.key and NAME.fullmatch(rule.type) and 0 <= event.confidence <= 1):
        raise ValueError("an event lacks its key, rule or confidence")
    if max(event.track_ids, default=0) > MAX_TRACK_ID:
        raise ValueError("it names an impossible track")
    places = optional(rule, "zone"), optional(rule, "line"), tuple(rule.exclude_zones)
    return Event(
        event.key,
        camera,
        Cause(rule.type, rule.title, rule.severity, rule.mode, *places, rule.spares_authorised),
        sound_time(event.started_s),
        sound_time(event.time_s),
        event.reason,
        event.confidence,
        unpack_stamp(event.stamp, camera) if seen else None,
        finite(event.box, 4) if seen else None,
        tuple(event.track_ids),
        optional(event, "identity"),
        Ending(event.ending) if event.HasField("ending") else None,
        sound_time(event.ended_s) if event.HasField("ended_s") else None,
        event.label,
    )


def pack_findings(envelope: Envelope, findings: Findings) -> bytes:
    record = behaviour_pb2.EventRecord(
        envelope=envelope, time_s=findings.time_s, events=map(_pack_event, findings.events)
    )
    record.departures.extend(findings.departures)
    if findings.census is not None:
        record.census.CopyFrom(behaviour_pb2.Census(events=map(_pack_event, findings.census)))
    return record.SerializeToString()


def unpack_findings(data: bytes) -> tuple[Envelope, Findings]:
    record, envelope = parsed(behaviour_pb2.EventRecord, data)
    events, census = (
        [_unpack_event(event, envelope.camera) for event in listed]
        for listed in (record.events, record.census.events)
    )
    taken, gone = record.HasField("census"), tuple(map(Headwear, record.departures))
    return envelope, Findings(sound_time(record.time_s), events, census if taken else None, gone)
