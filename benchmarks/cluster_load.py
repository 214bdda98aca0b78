"""What tracking, behaviour and re-ID cost as services, from messages replayed through Kafka.

python -m benchmarks.cluster_load [--seconds S]

Each camera sends 5 frames a second with 10 people, whose tracks last 20 s. Messages are sent at
that pace, so that batches are as small and state is saved as often as on a site.
"""

import argparse
import asyncio
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.cluster_live import cpu_s
from deploy.local.cluster import Cluster
from deploy.local.footage import sample_frames
from deploy.local.processes import wait_for
from deploy.local.servers import Kafka
from yardwatch.core.colours import describe
from yardwatch.core.messages import CROP_WH, Detections, Stamp
from yardwatch.models.detector import Detector, resized
from yardwatch.serving import codec, topics
from yardwatch.serving.bus import Bus, Outgoing
from yardwatch.serving.settings import Settings
from yardwatch.tracking.stage import TrackingStage
from yardwatch.v1 import ingest_pb2
from yardwatch.v1.common_pb2 import Envelope

FPS, PEOPLE, LIFE_S, WARM_UP_S, SCENES = 5, 10, 20, 10, 10
SIZE_WH = 1920, 1080
TRACE = {"traceparent": f"00-{'1' * 32}-{'2' * 16}-00"}


def real_crops():
    detector, crops = Detector("people"), []
    for rgb in list(sample_frames())[::10]:
        for found in detector.labelled(rgb, 0.6):
            left, top, width, height = map(round, found.bbox)
            if found.label == "person":
                crops.append(resized(rgb[top : top + height, left : left + width], CROP_WH))
    return crops


def scene(seed, seconds, start_s, crops):
    """People cross the picture in turn. One in ten is bare-headed."""
    random, frames = np.random.default_rng(seed), []
    count = PEOPLE + round(seconds * PEOPLE / LIFE_S) + 1
    born_s = (np.arange(count) - PEOPLE + random.random()) * LIFE_S / PEOPLE
    origins, targets = random.uniform((100, 300), (1800, 1050), (2, count, 2))
    looks = [crops[index] for index in random.integers(len(crops), size=count)]
    colours = np.vstack([describe(rgb, np.array([[0.0, 0, *CROP_WH]])) for rgb in looks])
    for number in range(round(seconds * FPS)):
        ages = (number / FPS - born_s) / LIFE_S
        rows = np.flatnonzero((ages >= 0) & (ages < 1))
        feet = origins[rows] + (targets - origins)[rows] * ages[rows, None]
        boxes = np.tile(feet, 2) + random.normal([-35, -180, 35, 0], 2, (len(rows), 4))
        stamp = Stamp("", number + 1, start_s + number / FPS, None, SIZE_WH)
        scores, helmets = random.uniform(0.7, 0.9, len(rows)), np.where(rows % 10, 0.9, -0.9)
        shown = {row: looks[who] for row, who in enumerate(rows)} if number % 5 in (0, 2) else None
        frames.append(Detections(stamp, boxes, scores, colours[rows], helmets, 0.4, shown))
    return frames


def site(count):
    """On each camera a forbidden zone, a line and the helmet rule."""
    names = [f"camera-{n}" for n in range(count)]
    corners = [[0.4, 0.4], [0.6, 0.4], [0.6, 0.7], [0.4, 0.7]]
    line = {"points": [[0.8, 0.3], [0.8, 0.6]], "inside": [1, 0.5]}
    rules = [{"type": "intrusion", "zone": name} for name in names]
    rules += [{"type": "line_crossing", "line": name} for name in names]
    return {
        "camera_defaults": {"analyse_fps": FPS},
        "cameras": {name: {"source": "push://"} for name in names},
        "zones": {name: {"camera": name, "polygon": corners} for name in names},
        "lines": {name: {"camera": name, **line} for name in names},
        "rules": [{"type": "no_helmet"}, *rules],
    }


def packed(name, frames):
    """One scene as the input of a service, without envelopes; None where it gets nothing."""
    stage, nobody = TrackingStage(), Envelope()
    for frame in frames:
        if name == "tracking":
            yield codec.pack_detections(nobody, frame)
        elif name == "behaviour":
            yield codec.pack_tracks(nobody, stage.process(frame))
        else:
            views = stage.views(stage.process(frame))
            yield views and codec.pack_views(nobody, views)


async def replay(cluster, topic, scenes, count, at_warm):
    """Send each camera's messages on time, in 20 lots a second."""
    bus, sent = Bus(Settings(kafka=cluster.kafka, topic_prefix=cluster.prefix), "replay"), 0
    async with bus.connected():
        began, epoch = time.monotonic(), round(time.time() * 1000)
        for number, lot in np.ndindex(len(scenes[0]), 20 // FPS):
            await asyncio.sleep(began + number / FPS + lot / 20 - time.monotonic())
            if (number, lot) == (WARM_UP_S * FPS, 0):
                at_warm()
            messages = []
            for n in range(lot, count, 20 // FPS):
                if body := scenes[n % len(scenes)][number]:
                    envelope = Envelope(
                        camera=f"camera-{n}", area="site", epoch=epoch, sequence=number + 1
                    )
                    head = ingest_pb2.FrameRecord(envelope=envelope).SerializeToString()
                    key = envelope.camera if topic.key == "camera" else envelope.area
                    messages.append(
                        Outgoing(topic, key, body + head, TRACE)
                    )  # Protobuf merges them.
            await bus.publish(messages)
            sent += len(messages)
    return sent


def wait_until_idle(*replicas):
    def consumed():
        return [replica.metric("yardwatch_consumed_total") for replica in replicas]

    wait_for(lambda: consumed() == (time.sleep(1) or consumed()), 600)


def measure(kafka, folder, name, topic, count, replicas, seconds, crops):
    start_s = time.time()
    scenes = [
        list(packed(name, scene(n, WARM_UP_S + seconds, start_s, crops))) for n in range(SCENES)
    ]
    prefix = f"{name}{replicas}"
    with Cluster(folder / prefix, site(count), kafka=kafka.address, topic_prefix=prefix) as cluster:
        group = cluster.start(*[name] * replicas).replicas
        wait_for(
            lambda: (
                all(r.partitions() for r in group)
                and sum(len(r.partitions()) for r in group) in (16, 64)
            )
        )
        for index, replica in enumerate(group):
            for thread in os.listdir(f"/proc/{replica.process.pid}/task"):  # noqa: PTH208
                os.sched_setaffinity(int(thread), {sorted(os.sched_getaffinity(0))[index]})

        def meters():
            names = "consumed_total", "views_total", "produced_bytes_total"
            read = [[cpu_s(r), *(r.metric(f"yardwatch_{n}") for n in names)] for r in group]
            return np.array(read), time.monotonic()

        marks = []
        sent = asyncio.run(replay(cluster, topic, scenes, count, lambda: marks.append(meters())))
        wait_for(lambda: sum(r.metric("yardwatch_consumed_total") for r in group) >= sent, 600)
        (after, now), ((before, began),) = meters(), marks
        assert not sum(r.metric("yardwatch_dead_letters_total") for r in group)
    (cpu, _, views, written), shares = (after - before).sum(0), (after - before)[:, 1]
    line = f"{name}, {count} cameras, {replicas} replica(s): {cpu / seconds:.2f} cores"
    line += f", so {count * seconds / cpu:.0f} cameras a core"
    line += f", or {views / cpu:.0f} views a second" if views else ""
    line += f"; writes {written / seconds / count / 1000:.1f} kB/s a camera"
    line += f"; {now - began - seconds:.1f} s behind at the end"
    line += f"; shares {(100 * shares / shares.sum()).round().tolist()}%" if replicas > 1 else ""
    print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("services", nargs="*", default=["tracking", "behaviour", "reid"])
    options, crops = parser.parse_args(), real_crops()
    with tempfile.TemporaryDirectory() as folder, Kafka(Path(folder) / "kafka") as kafka:
        for run in (
            ("tracking", topics.DETECTIONS, 100, 1),
            ("tracking", topics.DETECTIONS, 100, 2),
            ("behaviour", topics.TRACKS, 200, 1),
            ("behaviour", topics.TRACKS, 200, 2),
            ("reid", topics.VIEWS, 10, 1),
        ):
            if run[0] in options.services:
                measure(kafka, Path(folder), *run, options.seconds, crops)
