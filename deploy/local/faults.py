"""What `make cluster-check` does to a cluster while a recording runs through it."""

import contextlib
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import grpc
from aiokafka.partitioner import murmur2

from deploy.local.cluster import SERVICES, Cluster, Replica
from deploy.local.footage import FPS
from deploy.local.processes import Server, wait_for
from deploy.local.servers import Kafka, Postgres, Triton
from deploy.local.subscriber import Subscriber, send
from yardwatch.serving import topics
from yardwatch.v1 import alerting_pb2, alerting_pb2_grpc, reid_pb2, reid_pb2_grpc

LENGTH_S = 42  # Of each recording.
RESUME_S = 15.0
_READ_TOPICS = ("leases", "frames", "detections", "tracks", "views", "identities", "events")
_STATEFUL = ("ingest", "tracking", "reid", "behaviour")
_AREA_PARTITION = (murmur2(b"site") & 0x7FFFFFFF) % 16
_DRAIN_S = 1  # For what is already past the victim to reach the subscriber.
_GARBAGE = b"\x0a\xff\xff\xff\xff not a message"


@dataclass
class System:
    cluster: Cluster
    kafka: Kafka
    triton: Triton
    postgres: Postgres
    alerts: Subscriber
    dead_letters: Subscriber
    camera: str = ""  # Whose recording is running.


# Strikes and mends. It returns at the moment from which the work must resume.
Fault = Callable[[System], None]


def _restart(server: Server, number: int, down_s: float = _DRAIN_S) -> None:
    server.stop(number)
    time.sleep(down_s)
    server.start()


def _while_held(system: System, action: Callable[[], object]) -> None:
    """Detection is frozen meanwhile, so that the recording cannot run out before a slow fault."""
    system.cluster["detection"].signal(signal.SIGSTOP)
    try:
        action()
    finally:
        system.cluster["detection"].signal(signal.SIGCONT)


def _saves(replica: Replica) -> float:
    produced = replica.samples("yardwatch_produced_total")
    return float(sum(s.value for s in produced if s.labels["topic"].endswith("-state")))


def kill(name: str, system: System) -> None:
    _restart(system.cluster[name], signal.SIGKILL)


def kill_after_saving(name: str, system: System) -> None:
    """So that it goes on from state with hazards and timers in it, not from the start."""
    replica = system.cluster[name]
    before, detection = _saves(replica), system.cluster["detection"]
    # Only a change is saved, and the last checkpoint may be of this very moment.
    sent = detection.metric("yardwatch_produced_total")
    wait_for(lambda: detection.metric("yardwatch_produced_total") >= sent + FPS, what="a change")
    _while_held(system, lambda: wait_for(lambda: _saves(replica) > before, what="a checkpoint"))
    heard = len(system.alerts.messages)
    wait_for(lambda: len(system.alerts.messages) > heard)
    kill(name, system)


def kill_reid(system: System) -> None:
    """No alert waits for it, so its gallery must show that it is back, with what it knew."""
    cluster = system.cluster

    def followed_s() -> float:
        """For how long the gallery has known the longer-lived of the first two tracks."""
        spans = [0.0]
        for track_id in (1, 2):
            request = reid_pb2.GetIdentityRequest(identity=f"{system.camera}/{track_id}")
            with cluster["reid"].channel() as channel, contextlib.suppress(grpc.RpcError):
                found = reid_pb2_grpc.ReidServiceStub(channel).GetIdentity(request, **cluster.call)
                spans += [
                    s.last_s - s.first_s for s in found.sightings if s.camera == system.camera
                ]
        return max(spans)

    if wait_for(followed_s, what="re-ID's first entry") > LENGTH_S / 2:
        raise RuntimeError("the recording is too far on")
    kill_after_saving("reid", system)
    wait_for(lambda: followed_s() > LENGTH_S - 2, RESUME_S, "re-ID's return")


def kill_with_standby(name: str, system: System) -> None:
    cluster = system.cluster
    _while_held(system, lambda: cluster.add(name).wait())
    (busy,) = (one for one in cluster.running(name) if _AREA_PARTITION in one.partitions())
    busy.stop(signal.SIGKILL)
    time.sleep(_DRAIN_S)


def freeze_until_replaced(name: str, system: System) -> None:
    """It wakes believing that it still holds its partitions."""
    frozen = system.cluster[name]
    held = frozen.partitions()
    frozen.signal(signal.SIGSTOP)
    other = system.cluster.add(name)

    def replaced() -> bool:
        return other.is_ready() and other.partitions() == held

    try:
        _while_held(system, lambda: wait_for(replaced, what="the takeover"))
    finally:
        frozen.signal(signal.SIGCONT)


def restart_server(name: str, number: int, system: System, down_s: float = _DRAIN_S) -> None:
    _restart(server := getattr(system, name), number, down_s)
    server.wait()


def scale_tracking(count: int, system: System) -> None:
    cluster = system.cluster
    before = {replica: replica.partitions() for replica in cluster.running("tracking")}
    everything = set().union(*before.values())

    def moved() -> bool:
        shares = [replica.partitions() for replica in cluster.running("tracking")]
        return all(shares) and sorted(p for share in shares for p in share) == sorted(everything)

    def scale() -> None:
        for replica in [cluster.add("tracking") for _ in range(count - len(before))]:
            replica.wait()
        # The first goes first: a share of the cameras in hand is certainly with it.
        for replica in list(before)[: max(0, len(before) - count)]:
            if status := replica.stop():
                raise RuntimeError(f"tracking did not drain: exit status {status}")
        wait_for(moved, what="the move of partitions")

    _while_held(system, scale)
    replicas = list(cluster.running("tracking"))
    read = [replica.metric("yardwatch_consumed_total") for replica in replicas]
    wait_for(
        lambda: all(
            replica.metric("yardwatch_consumed_total") > count
            for replica, count in zip(replicas, read, strict=True)
        ),
        15,
        "work on every replica",
    )


def _corrupt(system: System, names: list[str]) -> Callable[[], bool]:
    """Send garbage among the running recording's own messages.

    Gives a test of whether each has become a dead letter with a reason.
    """
    keys = {t.name: system.camera if t.key == "camera" else "site" for t in topics.ALL}
    sent = {f"{system.cluster.prefix}.{name}": keys[name] for name in names}
    for topic, key in sent.items():
        send(system.cluster.kafka, topic, key, _GARBAGE)
    letters = system.dead_letters.messages
    return lambda: {m["key"] for m in letters if m["headers"].get("reason")} >= sent.keys()


def corrupt(topic: str, system: System) -> None:
    wait_for(_corrupt(system, [topic]), 15, f"a dead letter from {topic}")


def corrupt_outputs(system: System) -> None:
    """Of these the services read only alerts, for `WatchAlerts`, and replies, for re-ID's calls."""
    cluster = system.cluster
    with cluster["alerting"].channel() as alerting, cluster["reid"].channel() as reid:
        stub = alerting_pb2_grpc.AlertingServiceStub(alerting)
        watched = stub.WatchAlerts(alerting_pb2.WatchAlertsRequest(), **cluster.call)
        watched.initial_metadata()
        search = reid_pb2_grpc.ReidServiceStub(reid).Search
        asked = search.future(reid_pb2.SearchRequest(track=f"{system.camera}/1"), **cluster.call)
        _corrupt(system, ["replies", "alerts", "heartbeats", "dead-letters"])
        asked.result()
        next(alert for alert in watched if alert.incident.close_reason == "recording_ended")


def corrupt_state(name: str, system: System) -> None:
    replica = system.cluster[name]
    replica.stop()
    set_aside = _corrupt(system, [f"{name}-state"])
    replica.start()
    wait_for(set_aside, 30, f"a dead letter from {name}-state")


FAULTS: dict[str, Fault] = {
    **{f"kill -9 {name}": partial(kill, name) for name in SERVICES if name != "reid"},
    "kill -9 reid": kill_reid,
    **{
        f"kill -9 {name} after a checkpoint": partial(kill_after_saving, name)
        for name in ("ingest", "tracking", "behaviour")
    },
    "kill -9 alerting, with a standby": partial(kill_with_standby, "alerting"),
    "kill -9 Kafka": partial(restart_server, "kafka", signal.SIGKILL),
    "kill -9 Triton": partial(restart_server, "triton", signal.SIGKILL),
    # Past every timeout: of requests, and of the wait for a stalled consumer.
    "Kafka down for 35 s": partial(restart_server, "kafka", signal.SIGTERM, down_s=35),
    "Triton down for 35 s": partial(restart_server, "triton", signal.SIGKILL, down_s=35),
    "crash PostgreSQL": partial(restart_server, "postgres", signal.SIGQUIT),
    "scale tracking from 1 to 3": partial(scale_tracking, 3),
    "scale tracking from 3 to 1": partial(scale_tracking, 1),
    **{f"corrupt {topic}": partial(corrupt, topic) for topic in _READ_TOPICS},
    "corrupt alerts, heartbeats, replies and dead letters": corrupt_outputs,
    **{f"corrupt {name}-state and restart": partial(corrupt_state, name) for name in _STATEFUL},
    "freeze behaviour until it is replaced": partial(freeze_until_replaced, "behaviour"),
}
