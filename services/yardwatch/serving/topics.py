"""Every topic: what keys it, and how long it keeps its messages."""

from dataclasses import dataclass
from typing import Literal

_MB = 1 << 20
_MINUTE_S, _HOUR_S, _DAY_S = 60, 3600, 86400
_FEW_PARTITIONS = 16


@dataclass(frozen=True)
class Topic:
    name: str  # After the prefix.
    key: Literal["camera", "area", "other"]  # Topics with one kind of key are partitioned alike.
    keep_s: int | None  # None keeps each key's last value.
    keep_mb: int | None = None  # For each partition.

    def partitions(self, by_camera: int) -> int:
        return by_camera if self.key == "camera" else min(by_camera, _FEW_PARTITIONS)

    def config(self, replicas: int) -> dict[str, str]:
        config: dict[str, object] = {
            "message.timestamp.type": "LogAppendTime",  # A replica's clock may be wrong.
            "max.message.bytes": MAX_MESSAGE_BYTES,
            "min.insync.replicas": 2 if replicas >= 3 else 1,
            "segment.bytes": 64 * _MB,
        }
        if self.keep_s is None:
            config |= {
                "cleanup.policy": "compact",
                "segment.ms": 10 * _MINUTE_S * 1000,
                "max.compaction.lag.ms": _HOUR_S * 1000,  # So that forgotten people are erased.
            }
        else:
            config |= {
                "retention.ms": self.keep_s * 1000,
                "segment.ms": self.keep_s * 1000 // 4,
                "retention.bytes": self.keep_mb * _MB if self.keep_mb else -1,
            }
        return {name: str(value) for name, value in config.items()}


MAX_MESSAGE_BYTES = 8 * _MB

LEASES = Topic("leases", "camera", _HOUR_S)  # To hold a partition is to hold its cameras.
FRAMES = Topic("frames", "camera", _HOUR_S, keep_mb=512)
DETECTIONS = Topic("detections", "camera", _HOUR_S)
TRACKS = Topic("tracks", "camera", _HOUR_S)
VIEWS = Topic("views", "area", _HOUR_S)
IDENTITIES = Topic("identities", "area", _DAY_S)
EVENTS = Topic("events", "area", 7 * _DAY_S)
ALERTS = Topic("alerts", "other", 7 * _DAY_S)
HEARTBEATS = Topic("heartbeats", "other", _HOUR_S)
REPLIES = Topic("replies", "area", 10 * _MINUTE_S)
FOOTAGE = Topic("footage", "other", 10 * _MINUTE_S, keep_mb=256)
DEAD_LETTERS = Topic("dead-letters", "other", _DAY_S, keep_mb=64)
INGEST_STATE = Topic("ingest-state", "camera", None)
TRACKING_STATE = Topic("tracking-state", "camera", None)
BEHAVIOUR_STATE = Topic("behaviour-state", "camera", None)
REID_STATE = Topic("reid-state", "area", None)

ALL = [value for value in list(globals().values()) if isinstance(value, Topic)]
