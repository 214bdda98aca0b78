"""What each gRPC call costs the service that is asked."""

import asyncio
import importlib
import threading

import numpy as np

from benchmarks import cluster_load
from benchmarks.interfaces import crowd
from benchmarks.interfaces.meters import call_s, command_s, cpu_s
from deploy.local.processes import wait_for
from yardwatch.runtime.images import to_jpeg
from yardwatch.serving import topics
from yardwatch.v1.ingest_pb2 import PushFramesRequest

CAMERA = "camera-0"
_BY = {"operator": "benchmark"}


class Caller:
    def __init__(self, cluster, name):
        self._replica, self._options, self.costs = cluster[name], cluster.call, {}
        self._messages = importlib.import_module(f"yardwatch.v1.{name}_pb2")
        stubs = importlib.import_module(f"yardwatch.v1.{name}_pb2_grpc")
        self.stub = getattr(stubs, f"{name.title()}ServiceStub")(self._replica.channel())

    def ask(self, method, **fields):
        request = getattr(self._messages, f"{method}Request")(**fields)
        return getattr(self.stub, method)(request, **self._options)

    def time(self, method, take=lambda answer: answer, **fields):
        cost = call_s(self._replica, lambda: take(self.ask(method, **fields)))
        self.costs[f"gRPC: `{method}`"] = cost

    def change(self, method, each, **fields):
        """For calls that do their work only once: `each` holds the fields of one after another."""
        answers, each = [], iter(each)
        self.costs[f"gRPC: `{method}`"] = call_s(
            self._replica, lambda: answers.append(self.ask(method, **fields, **next(each))), 1
        )
        return answers


def _first(stream):
    next(stream)
    stream.cancel()


def _alerting(cluster):
    api = Caller(cluster, "alerting")
    ids = [{"incident_id": one.incident_id} for one in api.ask("ListIncidents").incidents]
    for method in ("GetIncident", "ListStills"):
        api.time(method, **ids[0])
    for method in ("Acknowledge", "MarkFalse"):
        api.change(method, ids, **_BY)
    mutes = api.change("CreateMute", ids, duration_s=60, **_BY)
    admitted = api.change("Admit", [{}] * 2, track=f"{CAMERA}/1", duration_s=60, **_BY)
    for listed in ("Incidents", "Mutes", "Admissions", "Headcounts", "Audit"):
        api.time(f"List{listed}")
    api.change("EndMute", ({"mute_id": one.mute.mute_id} for one in mutes), **_BY)
    api.change("Revoke", ({"admission_id": a.admission.admission_id} for a in admitted), **_BY)

    def one_alert(stream):
        stream.initial_metadata()
        withdraw = bool(api.ask("GetIncident", **ids[0]).incident.false_by)
        api.ask("MarkFalse", **ids[0], **_BY, withdraw=withdraw)
        _first(stream)

    api.time("WatchAlerts", one_alert)
    return api.costs


def _reid(inputs, cluster):
    api = Caller(cluster, "reid")
    picture = to_jpeg(inputs.pictures((64, 128))[0], 90)
    names = [{"identity": one.identity} for one in api.ask("Search", image=picture).matches]
    api.time("Search", image=picture)
    api.time("GetIdentity", **names[0])
    where, token = f"grpc://{cluster['reid'].address}", {"YARDWATCH_TOKEN": cluster.token}
    searched = command_s("gallery", "search", where, "--track", names[0]["identity"], **token)
    api.change("Forget", names * 2)
    return api.costs | {"`gallery search`": searched}


def after_detection(inputs, cluster, frames):
    """Once these frames have been streamed."""
    costs, api = _alerting(cluster) | _reid(inputs, cluster), Caller(cluster, "behaviour")
    api.time("ListRules", camera=CAMERA)
    times_s = [frame.stamp.time_s for frame in frames]
    places = np.array([frame.boxes[:, 2:] for frame in frames]).T / crowd.PX_A_METRE
    paths = [{"times_s": times_s, "x_m": x, "y_m": y} for x, y in zip(*places, strict=True)]
    api.time("Classify", trajectories=paths)
    cluster["behaviour"].stop()
    tracks = [list(cluster_load.packed("behaviour", frames[:40]))]
    replay = cluster_load.replay(cluster, topics.TRACKS, tracks, 1, None)
    (sender := threading.Thread(target=asyncio.run, args=[replay])).start()
    tracking = Caller(cluster, "tracking")
    tracking.time("ListTracks", camera=CAMERA)
    tracking.time("WatchTracks", _first, camera=CAMERA)
    sender.join()
    return costs | api.costs | tracking.costs


def on_pictures(cluster, jpeg, frames=15):
    """Ingest and detection, with a pushed camera and a recording."""
    ingest, detection, costs = Caller(cluster, "ingest"), Caller(cluster, "detection"), {}

    def recording():
        return next(one for one in ingest.ask("ListCameras").cameras if one.name == "recording")

    wait_for(lambda: recording().last_frame_s)
    cluster_load.wait_until_idle(cluster["detection"])
    ingest.time("GetClip", list, camera="recording", time_s=recording().last_frame_s - 1)
    ingest.time("ListCameras")
    detection.time("Detect", image=jpeg)
    pause = threading.Event()

    def push():
        paced = (
            pause.wait(1 / crowd.FPS + 0.02) or PushFramesRequest(camera=CAMERA, jpeg=jpeg)
            for _ in range(frames)
        )
        analysed = ingest.stub.PushFrames(paced, **cluster.call).analysed
        cluster_load.wait_until_idle(cluster["detection"])
        return analysed

    (sender := threading.Thread(target=push)).start()
    ingest.time("GetSnapshot", camera=CAMERA)
    sender.join()
    before = [cpu_s(cluster[name]) for name in ("ingest", "detection")]
    analysed = push()
    costs["gRPC: `PushFrames`, a frame"] = (cpu_s(cluster["ingest"]) - before[0]) / analysed
    costs["Kafka: detection, a frame"] = (cpu_s(cluster["detection"]) - before[1]) / analysed
    return ingest.costs | detection.costs | costs
