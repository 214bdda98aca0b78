"""Re-ID's input and output."""

from collections.abc import Iterable
from dataclasses import asdict

from yardwatch.core.messages import (
    Recognition,
    Views,
    track_of,
)
from yardwatch.serving.codec.parts import (
    MAX_TRACK_ID,
    NAME,
    pack_crops,
    pack_stamp,
    parsed,
    placed,
    sound_time,
    unpack_crops,
    unpack_stamp,
)
from yardwatch.v1 import (
    reid_pb2,
)
from yardwatch.v1.common_pb2 import Envelope


def pack_views(envelope: Envelope, views: Views) -> bytes:
    body = reid_pb2.Views(
        stamp=pack_stamp(views.stamp),
        ids=views.ids.tolist(),
        boxes=views.boxes.ravel().tolist(),
        velocities=views.velocities_xy.ravel().tolist(),
        crops=pack_crops(views.crops),
        vehicles=sorted(views.vehicles),
    )
    return reid_pb2.ViewRecord(envelope=envelope, views=body).SerializeToString()


def unpack_views(data: bytes) -> tuple[Envelope, Views | reid_pb2.Query]:
    record, envelope = parsed(reid_pb2.ViewRecord, data)
    if record.HasField("query"):
        return envelope, record.query
    body = record.views
    crops = {i: rgb for i, rgb in unpack_crops(body.crops).items() if i in body.ids}
    stamp = unpack_stamp(body.stamp, envelope.camera)
    return envelope, Views(stamp, *placed(body), crops, frozenset(body.vehicles))


def pack_recognitions(envelope: Envelope, found: Iterable[Recognition]) -> bytes:
    packed = [reid_pb2.Recognition(**asdict(recognition)) for recognition in found]
    return reid_pb2.IdentityRecord(envelope=envelope, recognitions=packed).SerializeToString()


def unpack_recognitions(data: bytes) -> tuple[Envelope, list[Recognition]]:
    record, envelope = parsed(reid_pb2.IdentityRecord, data)
    for r in record.recognitions:
        for camera, track_id in [(r.camera, r.track_id), *map(track_of, r.beside)]:
            if not (NAME.fullmatch(camera) and 0 <= track_id <= MAX_TRACK_ID) or "\0" in r.identity:
                raise ValueError("it names an impossible track")
    return envelope, [
        Recognition(
            r.camera,
            r.track_id,
            r.identity,
            sound_time(r.time_s),
            r.score,
            dict(r.parts),
            tuple(r.beside),
        )
        for r in record.recognitions
    ]
