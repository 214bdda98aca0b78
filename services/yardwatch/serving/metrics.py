"""Every Prometheus metric. The scraper's own labels say which service it came from."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from prometheus_client import REGISTRY, Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from yardwatch.core.messages import Assessment
from yardwatch.core.site import Site

T = TypeVar("T")
_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)

READY = Gauge("yardwatch_ready", "1 while the replica is able to work")
PARTITIONS = Gauge("yardwatch_partition_held", "1 for each partition held", ["partition"])
LAG = Gauge("yardwatch_lag_messages", "Messages that wait in the partitions held")
CONSUMED = Counter("yardwatch_consumed", "Messages read", ["topic"])
PRODUCED = Counter("yardwatch_produced", "Messages that Kafka acknowledged", ["topic"])
PRODUCED_BYTES = Counter("yardwatch_produced_bytes", "The size of those messages", ["topic"])
WAIT = Histogram(
    "yardwatch_wait_seconds",
    "How long the oldest message of each batch lay in Kafka",
    buckets=_SECONDS,
)
LATENCY = Histogram(
    "yardwatch_latency_seconds",
    "From a live frame's capture to its rules' verdict, for one frame a second",
    buckets=_SECONDS,
)
HEADS = Counter(
    "yardwatch_heads", "People under a helmet rule, counted once a second", ["camera", "verdict"]
)
DEAD_LETTERS = Counter("yardwatch_dead_letters", "Messages given up on", ["topic"])
DUPLICATES = Counter("yardwatch_duplicates", "Messages that were dropped as already seen")
MISSING = Counter("yardwatch_missing_messages", "Sequence numbers that never arrived")
SHED = Counter("yardwatch_shed_frames", "Live frames left unanalysed to catch up", ["camera"])
OUTAGES = Counter("yardwatch_outages", "Attempts that a dependency failed", ["dependency"])
SITE_VALID = Gauge("yardwatch_site_file_valid", "0 while a changed site file is being refused")
LAST_FRAME = Gauge("yardwatch_last_frame_time_seconds", "Its capture time", ["camera"])
VIEWS = Counter("yardwatch_views", "Pictures of people given to re-ID")
ALERTS = Counter("yardwatch_alerts", "Alerts published", ["rule", "change"])
UNDELIVERED = Gauge("yardwatch_undelivered_alerts", "Owed to a webhook or MQTT", ["receiver"])
CALLS = Counter("yardwatch_grpc_calls", "Finished calls", ["method", "code"])
_sampled: dict[str, int] = {}  # The second in which each camera was last counted.


def note_undelivered(site: Site, owed: Mapping[str, int]) -> None:
    UNDELIVERED.clear()
    for name in site.notify.receivers:
        UNDELIVERED.labels(name).set(owed.get(name, 0))


def sampling(site: Site, findings: list[T]) -> list[T]:
    """Pass behaviour's findings on, counting one frame a second in `LATENCY` and `HEADS`."""
    for found in findings:
        if isinstance(found, Assessment):
            stamp = found.tracks.stamp
            if _sampled.get(stamp.camera) == int(stamp.time_s):
                break
            _sampled[stamp.camera] = int(stamp.time_s)
            if stamp.offset_s is None:
                LATENCY.observe(max(0, time.time() - stamp.time_s))
            for verdict in found.headwear.values() if stamp.camera in site.helmet_cameras else ():
                HEADS.labels(stamp.camera, verdict.value).inc()
    return findings


class _FrameAges(Collector):
    """Unlike `LAST_FRAME`, it has cameras that never answered, and no recordings."""

    readers: Mapping[str, Any] = {}  # Ingest's, by camera.

    def collect(self) -> Iterator[GaugeMetricFamily]:
        ages = GaugeMetricFamily(
            "yardwatch_frame_age_seconds", "Since a live camera's last frame", labels=["camera"]
        )
        for name, reader in self.readers.items():
            since_s = reader.lease.last_frame_s or reader.lease.started_s
            if reader.camera and reader.camera.live and since_s:
                ages.add_metric([name], max(0, time.time() - since_s))
        yield ages


REGISTRY.register(FRAME_AGES := _FrameAges())
