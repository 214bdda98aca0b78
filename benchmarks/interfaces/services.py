"""The services on a real Kafka: what the stream costs each, and then each gRPC call."""

import asyncio
import time

from benchmarks import cluster_load
from benchmarks.interfaces import calls, crowd
from benchmarks.interfaces.inputs import SIZES_WH
from benchmarks.interfaces.meters import CAMERAS, PEOPLE, PIXELS, cpu_s
from deploy.local.cluster import Cluster
from deploy.local.processes import wait_for
from deploy.local.servers import Kafka
from yardwatch.runtime.images import to_jpeg
from yardwatch.serving import codec, topics
from yardwatch.v1.common_pb2 import Envelope

_SECONDS = 15


def _cluster(inputs, kafka, site):
    folder = inputs.new()
    return Cluster(folder, site, kafka=kafka.address, topic_prefix=folder.name, partitions=4)


def _streamed(inputs, kafka, cameras, people):
    """CPU time for each second of the stream, once it is under way; and that of each call."""
    seconds, before = cluster_load.WARM_UP_S + _SECONDS, []
    with _cluster(inputs, kafka, crowd.site(max(cameras, 2))) as cluster:  # Re-ID needs two.
        replicas = cluster.start("tracking", "reid", "behaviour", "alerting").replicas
        wait_for(lambda: all(replica.partitions() for replica in replicas))
        scenes = [
            list(crowd.detections("", people, seconds, inputs.seed + n, time.time(), crops=True))
            for n in range(cameras)
        ]
        packed = [[codec.pack_detections(Envelope(), one) for one in scene] for scene in scenes]

        def mark():
            before.extend(map(cpu_s, replicas))

        asyncio.run(cluster_load.replay(cluster, topics.DETECTIONS, packed, cameras, mark))
        cluster_load.wait_until_idle(*replicas)
        assert not sum(r.metric("yardwatch_dead_letters_total") for r in replicas)
        spent = {
            f"Kafka: {replica.name}, a second": (cpu_s(replica) - then) / _SECONDS
            for replica, then in zip(replicas, before, strict=True)
        }
        return spent | (calls.after_detection(inputs, cluster, scenes[0]) if cameras == 1 else {})


def _pictured(inputs, kafka, size_wh):
    recording = {"source": str(inputs.video(size_wh))}
    cameras = {calls.CAMERA: {"source": "push://", "analyse_fps": 5}, "recording": recording}
    with _cluster(inputs, kafka, {"cameras": cameras, "rules": [{"type": "no_helmet"}]}) as cluster:
        cluster.start("ingest", "detection")
        return calls.on_pictures(cluster, to_jpeg(inputs.pictures(size_wh)[0], 85))


def rows(inputs):
    with Kafka(inputs.new()) as kafka:
        small, large = (_pictured(inputs, kafka, size_wh) for size_wh in SIZES_WH)
        yield from (PIXELS.row(job, small[job], large[job]) for job in small)
        few = _streamed(inputs, kafka, 1, 2)
        for sizes, larger in (PEOPLE, (1, 200)), (CAMERAS, (32, 2)):
            for job, cost in _streamed(inputs, kafka, *larger).items():
                yield sizes.row(job, few[job], cost)
