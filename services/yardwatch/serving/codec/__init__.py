"""The stages' messages to and from protobuf. Unpacking an unsound one raises ValueError."""

from yardwatch.serving.codec.events import Findings, pack_findings, unpack_findings
from yardwatch.serving.codec.frames import (
    pack_detections,
    pack_tracks,
    unpack_detections,
    unpack_frame,
    unpack_tracks,
)
from yardwatch.serving.codec.identities import (
    pack_recognitions,
    pack_views,
    unpack_recognitions,
    unpack_views,
)
from yardwatch.serving.codec.parts import JPEG_QUALITY, pack_signal, pack_stamp, unpack_stamp

__all__ = [
    "JPEG_QUALITY",
    "Findings",
    "pack_detections",
    "pack_findings",
    "pack_recognitions",
    "pack_signal",
    "pack_stamp",
    "pack_tracks",
    "pack_views",
    "unpack_detections",
    "unpack_findings",
    "unpack_frame",
    "unpack_recognitions",
    "unpack_stamp",
    "unpack_tracks",
    "unpack_views",
]
