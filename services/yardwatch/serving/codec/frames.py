"""What is said of every frame: its picture, detections and tracks."""

from dataclasses import replace

import numpy as np

from yardwatch.core import colours
from yardwatch.core.labels import PERSON
from yardwatch.core.messages import (
    Detections,
    Signal,
    Stamp,
    Tracks,
)
from yardwatch.serving.codec.parts import (
    NAME,
    box_count,
    colour_rows,
    finite,
    floats,
    optional,
    pack_crops,
    pack_sightings,
    pack_signal,
    pack_signature,
    pack_stamp,
    parsed,
    placed,
    unpack_crops,
    unpack_sightings,
    unpack_signal,
    unpack_signature,
    unpack_stamp,
)
from yardwatch.v1 import (
    detection_pb2,
    ingest_pb2,
    tracking_pb2,
)
from yardwatch.v1.common_pb2 import Envelope


def unpack_frame(data: bytes) -> tuple[Envelope, ingest_pb2.Frame | Signal]:
    """A frame stays packed, since it may be shed."""
    record, envelope = parsed(ingest_pb2.FrameRecord, data)
    if record.HasField("signal"):
        return envelope, unpack_signal(record.signal, envelope.camera)
    unpack_stamp(record.frame.stamp, envelope.camera)
    return envelope, record.frame


def pack_detections(envelope: Envelope, found: Detections | Signal) -> bytes:
    record = detection_pb2.DetectionRecord(envelope=envelope)
    if isinstance(found, Detections):
        body = detection_pb2.Detections(
            stamp=pack_stamp(found.stamp),
            boxes=found.boxes.ravel().tolist(),
            scores=found.scores.tolist(),
            colours=colours.to_counts(found.colours).tobytes(),
            helmets=found.helmets.tolist(),
            threshold=found.threshold,
            crops=None if found.crops is None else pack_crops(found.crops),
            sightings=pack_sightings(found.sightings),
            embeddings=b""
            if found.embeddings is None
            else found.embeddings.astype("<f2").tobytes(),
            things=pack_sightings(found.things),
            signature=pack_signature(found.signature),
        )
        record.detections.CopyFrom(body)
    else:
        record.signal.CopyFrom(pack_signal(found))
    return record.SerializeToString()


def unpack_detections(data: bytes) -> tuple[Envelope, Detections | Signal]:
    record, envelope = parsed(detection_pb2.DetectionRecord, data)
    if record.HasField("signal"):
        return envelope, unpack_signal(record.signal, envelope.camera)
    body, count = record.detections, box_count(len(record.detections.scores))
    if not 0 <= body.threshold < 1:
        raise ValueError(f"its threshold is {body.threshold}")
    return envelope, Detections(
        unpack_stamp(body.stamp, envelope.camera),
        floats(body.boxes, count, 4),  # The tracker drops an unusable box, and keeps the rest.
        finite(body.scores, count),
        colours.from_counts(colour_rows(body.colours, count)),
        finite(body.helmets, count),
        optional(body, "threshold"),
        unpack_crops(body.crops) if body.HasField("crops") else None,
        unpack_sightings(body.sightings),
        np.nan_to_num(np.frombuffer(body.embeddings, "<f2")).reshape(count, -1)
        if body.embeddings
        else None,
        unpack_sightings(body.things),
        unpack_signature(body),
    )


def pack_tracks(envelope: Envelope, tracks: Tracks | Signal) -> bytes:
    if isinstance(tracks, Tracks):
        record = tracking_pb2.TrackRecord(envelope=envelope, tracks=_pack_tracks(tracks))
    else:
        record = tracking_pb2.TrackRecord(envelope=envelope, signal=pack_signal(tracks))
    return record.SerializeToString()


def _pack_tracks(tracks: Tracks) -> tracking_pb2.Tracks:
    return tracking_pb2.Tracks(
        stamp=pack_stamp(tracks.stamp),
        ids=tracks.ids.tolist(),
        confirmed=tracks.confirmed.tolist(),
        trusted=tracks.trusted.tolist(),
        boxes=tracks.boxes.ravel().tolist(),
        velocities=tracks.velocities_xy.ravel().tolist(),
        scores=tracks.scores.tolist(),
        colours=np.rint(tracks.colours * 255).astype(np.uint8).tobytes(),
        helmets=tracks.helmets.tolist(),
        sightings=pack_sightings(tracks.sightings),
        signature=pack_signature(tracks.signature),
        things=_pack_tracks(tracks.things) if tracks.things else None,
        labels=None if tracks.labels is None else tracks.labels.tolist(),
    )


def unpack_tracks(data: bytes) -> tuple[Envelope, Tracks | Signal]:
    record, envelope = parsed(tracking_pb2.TrackRecord, data)
    if record.HasField("signal"):
        return envelope, unpack_signal(record.signal, envelope.camera)
    body, stamp = record.tracks, unpack_stamp(record.tracks.stamp, envelope.camera)
    tracks = _unpack_tracks(body, stamp)
    if not body.HasField("things"):
        return envelope, tracks
    if not all(NAME.fullmatch(label) and label != PERSON for label in body.things.labels):
        raise ValueError("a thing has an impossible label")
    labels = np.array(list(body.things.labels), np.str_).reshape(len(body.things.ids))
    things = replace(_unpack_tracks(body.things, stamp), labels=labels)
    return envelope, replace(tracks, things=things)


def _unpack_tracks(body: tracking_pb2.Tracks, stamp: Stamp) -> Tracks:
    count, (ids, boxes, velocities) = len(body.ids), placed(body)
    return Tracks(
        stamp,
        ids,
        np.fromiter(body.confirmed, np.bool_).reshape(count),
        np.fromiter(body.trusted, np.bool_).reshape(count),
        boxes,
        velocities,
        finite(body.scores, count),
        np.divide(colour_rows(body.colours, count), 255, dtype=np.float32),
        finite(body.helmets, count),
        sightings=unpack_sightings(body.sightings),
        signature=unpack_signature(body),
    )
