"""`make cluster-check`: the services on real Kafka, Triton and PostgreSQL, while things die.

Arguments, if any, choose the faults whose names hold one of them; `demo` adds the demo's video.
"""

import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from deploy.local.camera import publishing
from deploy.local.cluster import Cluster
from deploy.local.faults import FAULTS, LENGTH_S, RESUME_S, System
from deploy.local.footage import LANES, lanes_site, lanes_video
from deploy.local.processes import discard, wait_for
from deploy.local.servers import Kafka, Postgres, Rtsp, Triton
from deploy.local.subscriber import Subscriber
from yardwatch.demo.sample import SITE_FILE, sample_video
from yardwatch.v1 import alerting_pb2, alerting_pb2_grpc

_ONSET_S, _MIN_FAULTS = 1.0, 20
Onsets = list[tuple[str, float]]  # Each incident's rule, and its offset into the recording.
States = dict[str, tuple[int, tuple[str, ...]]]  # Revision and kinds of evidence, by incident.


@dataclass
class Figure:
    text: str
    met: bool


def _onsets(incidents: list[dict[str, Any]]) -> Onsets:
    return [(incident["rule_name"], incident["offset_s"]) for incident in incidents]


def _compare(expected: Onsets, found: Onsets) -> tuple[int, int, float]:
    """How many are lost, how many are extra, and the worst difference in the others' onsets."""
    left, differences = sorted(found), []
    for rule, onset_s in sorted(expected):
        twin = next(
            (one for one in left if one[0] == rule and abs(one[1] - onset_s) <= _ONSET_S), None
        )
        if twin:
            left.remove(twin)
            differences.append(abs(twin[1] - onset_s))
    return len(expected) - len(differences), len(left), max(differences, default=0)


def _await_recordings(system: System, cameras: list[str], count: int) -> None:
    """Until their incidents have all come and closed, or for far longer than that should take."""

    def done() -> bool:
        system.cluster.require_running()
        found = [incident for name in cameras for incident in system.alerts.incidents(name)]
        return len(found) >= count * len(cameras) and all(i["ended_at"] for i in found)

    with contextlib.suppress(TimeoutError):
        wait_for(done, 90)


def same_as_run(system: System, folder: Path) -> Iterator[Figure]:
    site = yaml.safe_load(SITE_FILE.read_text()) | {
        "cameras": {"vtest": {"source": sample_video()}}
    }
    system.cluster.write_site(site)
    run = [sys.executable, "-m", "yardwatch", "run", "--config", system.cluster.site_file]
    subprocess.run([*run, "--out", folder / "run"], check=True, capture_output=True)
    alerts = map(json.loads, (folder / "run/alerts.jsonl").read_text().splitlines())
    expected = _onsets([alert["data"] for alert in alerts if alert["data"]["revision"] == 1])
    _await_recordings(system, ["vtest"], len(expected))
    lost, extra, worst_s = _compare(expected, _onsets(system.alerts.incidents("vtest")))
    yield Figure(
        f"The demo's video: {len(expected)} incidents from `run`; through the cluster and kcat "
        f"{lost} lost, {extra} extra, onsets within {worst_s:.1f} s",
        bool(expected) and not lost and not extra,
    )


def under_faults(system: System, folder: Path, names: list[str]) -> Iterator[Figure]:
    clip, alerts = lanes_video(folder / "lanes.mp4", LENGTH_S), system.alerts
    expected = [(lane.rule, onset_s) for lane in LANES for onset_s in lane.onsets_s(LENGTH_S)]
    sources: dict[str, object] = {}
    results = []
    for index, name in enumerate(names):
        # Each fault gets new cameras, added to the running services through the site file.
        cameras = [f"fault-{index}-{n}" for n in range(6 if "scale" in name else 1)]
        sources = dict(list(sources.items())[-1:]) | dict.fromkeys(cameras, clip)
        system.cluster.write_site(lanes_site(sources))
        wait_for(lambda: len(alerts.incidents(cameras[0])) > index % 3)  # noqa: B023
        struck_s, system.camera = time.time(), cameras[0]
        FAULTS[name](system)
        mended_s = time.time()
        _await_recordings(system, cameras, len(expected))
        opened = [
            m for c in cameras for m in alerts.alerts(c) if m["event"]["data"]["revision"] == 1
        ]
        later_s = sorted(m["arrived_s"] for m in opened if m["arrived_s"] > mended_s)
        # Neither re-ID nor a corrupt message holds up any alert.
        spanned = max(m["arrived_s"] for m in opened) > (
            struck_s if "corrupt" in name or "reid" in name else mended_s
        )
        results.append((name, cameras, np.diff([mended_s, *later_s]).max(initial=0), spanned))
        print(f"{name}: resumed in {results[-1][2]:.1f} s", file=sys.stderr)
    for name, cameras, resumed_s, spanned in results:  # Only now, to catch a late second incident.
        counts = [_compare(expected, _onsets(alerts.incidents(camera))) for camera in cameras]
        lost, extra, _ = np.sum(counts, 0)
        unclosed = sum(not i["ended_at"] for camera in cameras for i in alerts.incidents(camera))
        yield Figure(
            f"{name}: of {len(expected) * len(cameras)} incidents {lost:.0f} lost, "
            f"{extra:.0f} extra, {unclosed} left open; resumed in {resumed_s:.1f} s"
            + ("" if spanned else "; the recording was over first"),
            spanned and not (lost or extra or unclosed) and resumed_s <= RESUME_S,
        )
    yield Figure(f"Faults: {len(results)}", len(results) >= _MIN_FAULTS)


def stored_as_published(system: System) -> Iterator[Figure]:
    def stored() -> States:
        request, found = alerting_pb2.ListIncidentsRequest(page_size=500), States()
        with system.cluster["alerting"].channel() as channel:
            stub = alerting_pb2_grpc.AlertingServiceStub(channel)
            while True:
                page = stub.ListIncidents(request, **system.cluster.call)
                for one in page.incidents:
                    found[one.incident_id] = one.revision, tuple(e.kind for e in one.evidence)
                if not page.next_page_token:
                    return found
                request.page_token = page.next_page_token

    def compared() -> Figure:
        """One reading of both, since a late clip may revise an incident at any moment."""
        kept, versions = stored(), defaultdict(set)
        heard = {
            i["incident_id"]: (i["revision"], tuple(e["kind"] for e in i["evidence"]))
            for i in system.alerts.incidents()
        }
        for message in list(system.alerts.messages):
            if "event" in message:
                versions[message["event"]["id"]].add(message["payload"])
        differing = len({name for name, _ in kept.items() ^ heard.items()})
        differing += sum(len(payloads) > 1 for payloads in versions.values())
        skipped = sum(revision for revision, _ in kept.values()) - len(versions)
        bare = sum("snapshot" not in kinds for _, kinds in kept.values())
        # A clip is lost with its ingest replica, and with its camera, which each fault replaces.
        clips = sum("clip" in kinds for _, kinds in kept.values())
        return Figure(
            f"Stored against published: {len(kept)} incidents, {differing} differ, {skipped} "
            f"revisions unpublished, {bare} without a snapshot, {clips} with a clip",
            bool(clips) and not (differing or skipped or bare),
        )

    deadline = time.monotonic() + 60
    while not (figure := compared()).met and time.monotonic() < deadline:
        time.sleep(0.5)
    yield figure


def blindness(system: System, folder: Path) -> Iterator[Figure]:
    clip = lanes_video(folder / "live.mp4", 20)

    def fault(camera: str, what: str, since_s: float, within_s: float) -> Figure:
        def raised() -> bool:
            return any(i["rule"] == "camera_fault" for i in system.alerts.incidents(camera))

        with contextlib.suppress(TimeoutError):
            wait_for(raised, within_s)
            return Figure(f"{what}: camera_fault after {time.time() - since_s:.0f} s", True)
        return Figure(f"{what}: no camera_fault within {within_s} s", False)

    with Rtsp(folder / "rtsp", "secret") as rtsp, publishing(clip, rtsp.url("steady")):
        with publishing(clip, rtsp.url("dropped")):
            system.cluster.write_site(lanes_site({n: rtsp.url(n) for n in ("steady", "dropped")}))
            wait_for(
                lambda: system.alerts.incidents("steady") and system.alerts.incidents("dropped")
            )
        yield fault("dropped", "A dropped live camera", time.time(), 30)
        early = [i for i in system.alerts.incidents("steady") if i["rule"] == "camera_fault"]
        yield Figure(f"The camera beside it: {len(early)} faults", not early)
        system.cluster["tracking"].signal(signal.SIGSTOP)
        yield fault("steady", "Tracking stalled", time.time(), 40)
        system.cluster["tracking"].signal(signal.SIGCONT)


def main(words: list[str]) -> int:
    folder, figures = Path(tempfile.mkdtemp(prefix="yardwatch-check-")), []
    print(f"Logs: {folder}", file=sys.stderr)
    with contextlib.ExitStack() as stack:
        kafka = stack.enter_context(Kafka(folder / "kafka"))
        triton = stack.enter_context(Triton(folder / "triton"))
        postgres = stack.enter_context(Postgres(folder / "postgres"))
        settings = {"kafka": kafka.address, "triton": triton.address, "database": postgres.url}
        idle = {
            "cameras": {"idle": {"source": "push://"}},
            "rules": [{"type": "camera_fault", "enabled": False}],
        }
        cluster = stack.enter_context(Cluster(folder, idle, **settings)).start()
        alerts, letters = (
            stack.enter_context(Subscriber(kafka.address, f"yardwatch.{topic}"))
            for topic in ("alerts", "dead-letters")
        )
        system = System(cluster, kafka, triton, postgres, alerts, letters)
        names = [name for name in FAULTS if not words or any(word in name for word in words)]
        figures += [] if words and "demo" not in words else same_as_run(system, folder)
        figures += under_faults(system, folder, names)
        figures += stored_as_published(system)
        figures += [] if words else blindness(system, folder)
    for figure in figures:
        print(f"{'ok    ' if figure.met else 'MISSED'} {figure.text}")
    if met := all(figure.met for figure in figures):
        discard(folder)
    return 0 if met else 1


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main(sys.argv[1:]))
