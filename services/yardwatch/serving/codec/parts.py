"""What several messages are made of."""

import math
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray

from yardwatch.core import colours
from yardwatch.core.arrays import Floats, Image
from yardwatch.core.boxes import usable
from yardwatch.core.limits import MAX_BOXES
from yardwatch.core.messages import (
    CROP_WH,
    THUMBNAIL_WH,
    Ending,
    Pose,
    Sightings,
    Signal,
    Signature,
    Stamp,
    StreamEnd,
    Tick,
)
from yardwatch.runtime.images import from_bytes, to_jpeg
from yardwatch.v1 import (
    common_pb2,
    detection_pb2,
    reid_pb2,
    tracking_pb2,
)
from yardwatch.v1.common_pb2 import Envelope

Record = TypeVar("Record", bound=Message)
JPEG_QUALITY = 90
NAME = re.compile(r"[^\x00-\x1f]{1,200}")
MAX_TRACK_ID = 2**32 - 1
_LATEST_S = 5e10
_MAX_CLOCK_ERROR_S = 86400


def is_future(epoch: int) -> bool:
    """Such an epoch came from a wrong clock, and nothing of its camera could ever follow it."""
    return epoch / 1000 > time.time() + _MAX_CLOCK_ERROR_S


def parsed(kind: type[Record], data: bytes) -> tuple[Record, Envelope]:
    record = kind.FromString(data)
    envelope: Envelope = record.envelope  # type: ignore[attr-defined]
    if not (NAME.fullmatch(envelope.camera) and NAME.fullmatch(envelope.area)):
        raise ValueError("it names no camera and area")
    if is_future(envelope.epoch):
        raise ValueError("its epoch lies in the future")
    return record, envelope


def optional(message: Message, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None


def sound_time(time_s: float) -> float:
    if not abs(time_s) < _LATEST_S:
        raise ValueError(f"{time_s} is not a time")
    return time_s


def box_count(count: int) -> int:
    if count > MAX_BOXES:
        raise ValueError(f"its {count:,} boxes are over the limit of {MAX_BOXES:,}")
    return count


def floats(values: Sequence[float], *shape: int) -> Floats:
    return np.fromiter(values, np.float64, len(values)).reshape(shape)


def finite(values: Sequence[float], *shape: int) -> Floats:
    array = floats(values, *shape)
    if not math.isfinite(array.sum()):
        raise ValueError("it holds a number that is not finite")
    return array


def colour_rows(data: bytes, count: int) -> NDArray[np.uint8]:
    return np.frombuffer(data, np.uint8).reshape(count, colours.LENGTH)


def pack_stamp(stamp: Stamp) -> common_pb2.Stamp:
    width, height = stamp.size_wh
    return common_pb2.Stamp(
        number=stamp.number,
        time_s=stamp.time_s,
        offset_s=stamp.offset_s,
        width=width,
        height=height,
        pose=stamp.pose,
    )


def unpack_stamp(stamp: common_pb2.Stamp, camera: str) -> Stamp:
    if not (0 < stamp.width <= 1 << 14 and 0 < stamp.height <= 1 << 14):
        raise ValueError(f"its picture is {stamp.width}x{stamp.height}")
    offset_s = sound_time(stamp.offset_s) if stamp.HasField("offset_s") else None
    pose = Pose(*finite(stamp.pose, 5).tolist()) if stamp.pose else None
    if pose and not (0.01 < abs(pose.turn) < 100 and abs(pose.shift) < 1e4):
        raise ValueError("its camera has an impossible pose")
    size_wh = stamp.width, stamp.height
    return Stamp(camera, stamp.number, sound_time(stamp.time_s), offset_s, size_wh, pose)


def pack_signal(signal: Signal) -> common_pb2.Signal:
    if isinstance(signal, Tick):
        return common_pb2.Signal(time_s=signal.time_s)
    return common_pb2.Signal(time_s=signal.time_s, ending=signal.ending, problem=signal.problem)


def unpack_signal(signal: common_pb2.Signal, camera: str) -> Signal:
    if not signal.HasField("ending"):
        return Tick(camera, sound_time(signal.time_s))
    ending, problem = Ending(signal.ending), optional(signal, "problem")
    return StreamEnd(camera, sound_time(signal.time_s), ending, problem)


def pack_crops(crops: Mapping[int, Image]) -> detection_pb2.Crops:
    return detection_pb2.Crops(jpegs={i: to_jpeg(rgb, JPEG_QUALITY) for i, rgb in crops.items()})


def unpack_crops(crops: detection_pb2.Crops) -> dict[int, Image]:
    box_count(len(jpegs := crops.jpegs))
    pixels = math.prod(CROP_WH)
    images = {i: from_bytes(jpegs[i], "a crop", max_pixels=pixels) for i in sorted(jpegs)}
    if any(rgb.shape[1::-1] != CROP_WH for rgb in images.values()):
        raise ValueError("a crop has the wrong size")
    return images


def pack_sightings(sightings: Sightings) -> dict[str, detection_pb2.Sightings]:
    return {n: detection_pb2.Sightings(rows=rows.ravel().tolist()) for n, rows in sightings.items()}


def unpack_sightings(packed: Mapping[str, detection_pb2.Sightings]) -> Sightings:
    box_count(sum(len(one.rows) for one in packed.values()) // 5)
    sightings = {name: finite(packed[name].rows, len(packed[name].rows) // 5, 5) for name in packed}
    for rows in sightings.values():
        if not (usable(rows[:, :4] * 1.5) & (rows[:, 4] >= 0) & (rows[:, 4] <= 1)).all():
            raise ValueError("it holds an impossible sighting")
    return sightings


def placed(body: tracking_pb2.Tracks | reid_pb2.Views) -> tuple[Any, Floats, Floats]:
    """The IDs, boxes and velocities of some tracks."""
    ids, boxes = list(body.ids), floats(body.boxes, box_count(len(body.ids)), 4)
    # A side of just one pixel may have been rounded to a hair less.
    if (
        len(set(ids)) < len(ids)
        or max(ids, default=0) > MAX_TRACK_ID
        or not usable(boxes * 1.5).all()
    ):
        raise ValueError("it holds a track twice, or an impossible one")
    return np.array(ids, np.int64), boxes, finite(body.velocities, len(ids), 2)


def pack_signature(signature: Signature | None) -> detection_pb2.Signature | None:
    if signature is None:
        return None
    thumbnail = signature.thumbnail.tobytes()
    return detection_pb2.Signature(thumbnail=thumbnail, checksum=signature.checksum)


def unpack_signature(body: detection_pb2.Detections | tracking_pb2.Tracks) -> Signature | None:
    if not body.HasField("signature"):
        return None
    thumbnail = np.frombuffer(body.signature.thumbnail, np.uint8).reshape(THUMBNAIL_WH[::-1])
    return Signature(thumbnail, body.signature.checksum)
