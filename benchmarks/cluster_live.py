"""Live cameras through the whole cluster: the delay of an alert, and what each camera costs.

python -m benchmarks.cluster_live [--video FILE] [--cameras N] [--seconds S] [--analyse-fps N]

Each frame carries its number as a bar code. An incident's snapshot is of the frame that completed
the rule's condition, so the delay runs from the moment at which the camera sent that very frame.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import av
import numpy as np
import psutil

from deploy.local.camera import publishing
from deploy.local.cluster import Cluster
from deploy.local.footage import sample_frames, write_video
from deploy.local.processes import wait_for
from deploy.local.servers import Kafka, Postgres, Rtsp, Triton, fetch
from deploy.local.subscriber import Subscriber
from yardwatch.demo.sample import sample_video
from yardwatch.runtime.images import from_bytes
from yardwatch.serving import topics
from yardwatch.serving.bus import Bus
from yardwatch.serving.settings import Settings
from yardwatch.v1.ingest_pb2 import FrameRecord

BITS, FRAMES, WARM_UP_S = 10, 795, 20
STAGES = topics.FRAMES, topics.DETECTIONS, topics.TRACKS, topics.EVENTS
ZONE = [[0.4, 0.2], [0.6, 0.2], [0.6, 0.9], [0.4, 0.9]]


def bars(rgb):
    """Views of the bar code's cells, in the top left corner."""
    height, width = rgb.shape[0] // 30, rgb.shape[1] // 40
    return [rgb[:height, bit * width : (bit + 1) * width] for bit in range(BITS)]


def numbered(frames):
    for number, rgb in enumerate(frames):
        for bit, cell in enumerate(bars(rgb)):
            cell[:] = 255 * (number >> bit & 1)
        yield rgb


def cpu_s(server):
    process = psutil.Process(server.process.pid)
    return sum(sum(p.cpu_times()[:4]) for p in [process, *process.children(recursive=True)])


async def stages_ms(kafka, began_s):
    """How long each frame took from one topic to the next, by the broker's clock."""
    appended_ms, bus = [], Bus(Settings(kafka=kafka), "benchmark")
    async with bus.connected():
        for topic in STAGES:
            appended_ms.append(times := {})
            async for record in bus.read(
                topic, dict.fromkeys(range(bus.layout(topic).partitions), 0)
            ):
                # Every record begins with its envelope.
                envelope = FrameRecord.FromString(record.value[: 2 + record.value[1]]).envelope
                if record.timestamp > 1000 * began_s:
                    times[envelope.camera, envelope.sequence] = record.timestamp
    return {
        topic.name: spread([after[key] - before[key] for key in after.keys() & before.keys()])
        for topic, (before, after) in zip(STAGES[1:], itertools.pairwise(appended_ms), strict=True)
    }


def spread(delays_ms):
    percentiles = np.percentile(delays_ms or [np.nan], [50, 95, 100]).round().tolist()
    return dict(zip(("median", "p95", "worst"), percentiles, strict=True))


def site(urls, analyse_fps):
    """A forbidden zone and the helmet rule on each camera; fire and re-ID are on."""
    zones = {camera: {"camera": camera, "polygon": ZONE} for camera in urls}
    rules = [{"type": "no_helmet"}, *({"type": "intrusion", "zone": zone} for zone in zones)]
    rate = {"analyse_fps": analyse_fps} if analyse_fps else {}
    cameras = {name: {"source": url, **rate} for name, url in urls.items()}
    return {"cameras": cameras, "zones": zones, "rules": rules}


def main(video, count, seconds, analyse_fps):
    with av.open(str(video)) as container:
        fps = round(container.streams.video[0].average_rate)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        clip = write_video(folder / "clip.mp4", numbered(sample_frames(FRAMES, video)), fps)
        with av.open(str(clip)) as container:
            length = container.streams.video[0].frames
        servers = {
            "kafka": stack.enter_context(Kafka(folder / "kafka")),
            "triton": stack.enter_context(Triton(folder / "triton")),
            "postgres": stack.enter_context(Postgres(folder / "postgres")),
        }
        rtsp = stack.enter_context(Rtsp(folder / "rtsp", "secret"))
        urls, sent_s = {f"camera-{n}": rtsp.url(str(n)) for n in range(count)}, {}
        for name, url in urls.items():
            sent_s[name] = stack.enter_context(publishing(clip, url))
            time.sleep(3.13)  # So that they show different moments, and are not in step.
        addresses = {name: servers[name].address for name in ("kafka", "triton")}
        cluster = Cluster(
            folder, site(urls, analyse_fps), database=servers["postgres"].url, **addresses
        )
        servers |= {
            replica.name: replica for replica in stack.enter_context(cluster).start().replicas
        }
        alerts = stack.enter_context(Subscriber(cluster.kafka, "yardwatch.alerts"))

        def meters():
            read = Counter({f"cores.{name}": cpu_s(server) for name, server in servers.items()})
            for replica in cluster.replicas:
                for sample in replica.samples("yardwatch_produced_bytes_total"):
                    read[f"bytes_a_second.{sample.labels['topic']}"] += sample.value
                read["shed_a_second"] += replica.metric("yardwatch_shed_frames_total")
                read["views_a_second"] += replica.metric("yardwatch_views_total")
            read["analysed_a_second"] = cluster["detection"].metric("yardwatch_produced_total")
            return read

        time.sleep(WARM_UP_S)
        before, began_s = meters(), time.time()
        time.sleep(seconds)
        used, ended_s = meters(), time.time()
        used.subtract(before)
        opened = {
            m["key"]: m["arrived_s"]
            for m in alerts.alerts()
            if m["event"]["data"]["revision"] == 1 and began_s < m["arrived_s"] < ended_s
        }

        def pictured():
            found = [i for i in alerts.incidents() if i["incident_id"] in opened]
            return all(incident["evidence"] for incident in found) and found

        delays_ms, sizes = [], []
        for incident in wait_for(pictured):
            jpeg = fetch(incident["evidence"][0]["url"], cluster.token)
            cells = bars(from_bytes(jpeg, "a snapshot"))
            number = sum(int(np.median(cell) > 127) << bit for bit, cell in enumerate(cells))
            arrived_s = opened[incident["incident_id"]]
            left_s = max(s for s in sent_s[incident["cameras"][0]][number::length] if s < arrived_s)
            delays_ms.append(1000 * (arrived_s - left_s))
            sizes.append(len(jpeg))
        cluster["ingest"].stop()
        stages = asyncio.run(stages_ms(cluster.kafka, began_s))
    per_camera = {k: round(v / (ended_s - began_s) / count, 3) for k, v in sorted(used.items())}
    figures = {
        "alerts": len(delays_ms),
        "delay_ms": spread(delays_ms),
        "to_topic_ms": stages,
        "snapshot_bytes": round(np.mean(sizes)),
        "per_camera": per_camera,
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path)
    parser.add_argument("--cameras", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--analyse-fps", type=float)
    options = parser.parse_args()
    main(options.video or sample_video(), options.cameras, options.seconds, options.analyse_fps)
