"""The six services on real Kafka and S3, used as a client would."""

import contextlib
import io
import json
import re
import signal
import subprocess
import sys
import threading
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import av
import grpc
import jsonschema
import pytest
import yaml
from cloudevents.core.formats.json import JSONFormat
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from commands import start, yardwatch
from deploy.local.cluster import SERVICES
from deploy.local.footage import lanes_site
from deploy.local.processes import free_port, wait_for
from deploy.local.servers import S3, fetch
from deploy.local.subscriber import Subscriber, send
from receivers import SECRET, Hook
from videos import read_video
from yardwatch import v1
from yardwatch.alerting.store import open_store
from yardwatch.core.errors import InvalidInput
from yardwatch.core.review import Action, AdmissionOrder, Filter, MuteOrder, Verdict
from yardwatch.runtime.failures import NotFound
from yardwatch.runtime.images import from_bytes, to_jpeg, to_png
from yardwatch.v1 import (
    alerting_pb2,
    behaviour_pb2,
    detection_pb2,
    ingest_pb2,
    reid_pb2,
    tracking_pb2,
)

DOCS = Path(__file__).parents[2] / "docs"
Code = grpc.StatusCode


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    def Export(self, request, context):
        self.spans += [s for r in request.resource_spans for g in r.scope_spans for s in g.spans]
        return trace_service_pb2.ExportTraceServiceResponse()


@pytest.fixture(scope="module")
def system(new_cluster, lanes, tmp_path_factory):
    site = lanes_site({"gate": lanes, "door": "push://"})
    site["cameras"]["lost"] = {"source": "nowhere.mp4"}
    site["rules"].append({"type": "camera_fault", "enabled": False})
    site["masks"] = {"sky": {"camera": "door", "polygon": [[0, 0], [1, 0], [1, 0.1], [0, 0.1]]}}
    hook = Hook()
    site["notify"] = {"webhooks": {"pager": {"url": hook.url, "secret_env": "SECRET"}}}
    collector, server = Collector(), grpc.server(ThreadPoolExecutor(2))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    server.add_insecure_port(address := f"127.0.0.1:{free_port()}")
    server.start()
    with (
        hook,
        S3(tmp_path_factory.mktemp("s3")) as s3,
        new_cluster(site, evidence="s3://evidence/quay") as cluster,
    ):
        tracing = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{address}",
            "OTEL_BSP_SCHEDULE_DELAY": "200",
        }
        cluster.environment |= s3.environment | tracing | {"SECRET": SECRET, "no_proxy": "*"}
        cluster.start()
        with Subscriber(cluster.kafka, f"{cluster.prefix}.alerts") as alerts:
            wait_for(
                lambda: (
                    sum(len(i["evidence"]) == 2 and bool(i["ended_at"]) for i in alerts.incidents())
                    == 8
                )
            )
            yield SimpleNamespace(
                cluster=cluster, alerts=alerts, s3=s3, hook=hook, site=site, spans=collector.spans
            )
    server.stop(0)


@pytest.fixture
def call(system):
    """Calls a method of a service by name, with the token."""
    with contextlib.ExitStack() as channels:

        def invoke(service, method, request, **options):
            channel = channels.enter_context(system.cluster[service].channel())
            module = __import__(f"{v1.__name__}.{service}_pb2_grpc", fromlist=["*"])
            stub = getattr(module, f"{service.title()}ServiceStub")(channel)
            return getattr(stub, method)(request, **system.cluster.call | options)

        yield invoke


def refusal(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as error:
        call(*arguments, **options)
    return error.value.code()


def test_alerts_and_heartbeats_are_cloudevents_as_the_asyncapi_file_says(system):
    document = yaml.safe_load((DOCS / "asyncapi.yaml").read_text())

    def check(value, part):
        jsonschema.validate(value, {**document, "$ref": f"#/components/messages/{part}"})

    for message in system.alerts.alerts():
        check(message["event"], "alert/payload")
        check(message["headers"], "alert/headers")
        assert message["key"] == JSONFormat().read(None, message["payload"]).get_subject()
        described = document["components"]["schemas"]["incident"]["properties"]
        assert message["event"]["data"].keys() <= described.keys()
    with Subscriber(system.cluster.kafka, f"{system.cluster.prefix}.heartbeats") as beats:
        check(wait_for(lambda: beats.messages)[0]["event"], "heartbeat/payload")
    with pytest.raises(jsonschema.ValidationError):
        check(beats.messages[0]["event"], "alert/payload")


def test_behaviour_classifies_a_trajectory(call):
    times = [step / 5 for step in range(40)]
    given = behaviour_pb2.Trajectory(id="a", times_s=times, x_m=times, y_m=times)
    request = behaviour_pb2.ClassifyRequest(trajectories=[given])
    assert [span.label for span in call("behaviour", "Classify", request).spans] == ["walking"]


def test_the_subscriber_in_the_docs_and_tail_print_every_alert(system):
    cluster = system.cluster
    code = re.search(r"```python\n(.*?)```", (DOCS / "alerts.md").read_text(), re.DOTALL)[1]
    code = code.replace("127.0.0.1:9092", cluster.kafka)
    code = code.replace('"yardwatch.alerts"', f'"{cluster.prefix}.alerts"')
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as own:
        lines = [own.stdout.readline() for _ in range(8)]
        own.kill()
    assert all("A person stood in" in line for line in lines)
    send(cluster.kafka, f"{cluster.prefix}.alerts", "x", b"not an alert")
    with start("alerts", "tail", "--from-start", "--json", env=cluster.environment) as tail:
        expected = {message["payload"] for message in system.alerts.alerts()}
        assert {tail.stdout.readline().strip() for _ in expected} == expected
        assert "not an alert" in tail.stderr.readline() + tail.stderr.readline()
        tail.kill()


def test_tail_names_a_broker_that_is_not_there():
    address = f"127.0.0.1:{free_port()}"
    assert address in yardwatch("alerts", "tail", "--kafka", address, status=1).stderr


def test_evidence_lies_in_s3_and_needs_the_token(system):
    url = system.alerts.incidents()[0]["evidence"][0]["url"]
    jpeg = fetch(url, system.cluster.token)
    assert from_bytes(jpeg, url).shape == (160, 320, 3)
    assert system.s3.files().cat_file(f"evidence/quay/{url.rpartition('/')[2]}") == jpeg
    missing = re.sub(r"[0-9a-f]{12}\.jpg", "0" * 12 + ".jpg", url)
    for target, token, status in (
        (url, None, 401),
        (url, "x" * 32, 401),
        (missing, system.cluster.token, 404),
    ):
        with pytest.raises(urllib.error.HTTPError, match=str(status)):
            fetch(target, token)


def test_a_clip_is_stored_served_in_ranges_and_given_by_ingest(system, call):
    incident, token = system.alerts.incidents()[0], system.cluster.token
    mp4 = fetch(url := incident["evidence"][1]["url"], token)
    assert fetch(url, token, {"Range": "bytes=4-7"}) == mp4[4:8] == b"ftyp"
    began_s = datetime.fromisoformat(incident["started_at"]).timestamp()
    asked = ingest_pb2.GetClipRequest(camera="gate", time_s=began_s + 4, before_s=1.9, after_s=1.95)
    given = b"".join(piece.data for piece in call("ingest", "GetClip", asked))
    lengths = [len(list(av.open(io.BytesIO(clip)).decode())) for clip in (mp4, given)]
    assert lengths == [pytest.approx(61, abs=3), 40]
    for time_s, code in ((began_s - 99, Code.NOT_FOUND), (float("nan"), Code.INVALID_ARGUMENT)):
        asked.time_s = time_s
        assert refusal(list, call("ingest", "GetClip", asked)) == code


def test_the_webhook_hears_what_kafka_does(system):
    published = {message["event"]["id"] for message in system.alerts.alerts()}
    wait_for(lambda: set(system.hook.ids) >= published, 30)
    assert not any(SECRET in replica.log.read_text() for replica in system.cluster.replicas)


def test_the_store_works_over_grpc(system, monkeypatch):
    where, ann = f"grpc://{system.cluster['alerting'].address}", {"operator": "ann"}
    with pytest.raises(InvalidInput, match="YARDWATCH_TOKEN"):
        open_store(where).mutes()
    monkeypatch.setenv("YARDWATCH_TOKEN", system.cluster.token)
    store = open_store(where)
    name, watched = store.incidents(Filter(camera="gate"))[-1].incident_id[:8], store.watch()
    marked = store.mark_false(name, Verdict(**ann, actually="nothing"))
    assert next(watched) == marked == store.incident(name)
    assert store.incidents(Filter(review="false")) == [marked]
    (still,) = store.stills(name)
    assert from_bytes(still.jpeg, "it").shape == (160, 320, 3)
    spot = store.mute(MuteOrder(**ann, incident_id=name, spot=True, duration_s=60))
    whole = store.mute(MuteOrder(**ann, camera="lost", rule_name="fire", duration_s=90))
    assert (store.mutes(), spot.spot, whole.spot) == ([spot, whole], still.box, None)
    store.unmute(spot.mute_id, Action(**ann))
    assert [entry.action for entry in store.audit()] == ["unmute", "mute", "mute", "mark_false"]
    admitted = store.admit(AdmissionOrder(**ann, incident_id=name, duration_s=60))
    assert (store.admissions(), admitted.track[:5]) == ([admitted], "gate/")
    store.revoke(admitted.admission_id, Action(**ann))
    assert store.admissions() == []
    with pytest.raises(NotFound):
        store.unmute("nothing", Action(**ann))


def test_one_trace_runs_from_the_frame_to_its_alert(system):
    trace_id = system.alerts.alerts()[0]["headers"]["traceparent"].split("-")[1]

    def names():
        return {span.name for span in list(system.spans) if span.trace_id.hex() == trace_id}

    wait_for(lambda: names() >= {"ingest", "detection", "tracking", "behaviour", "alerting"}, 20)


@pytest.mark.parametrize("name", SERVICES)
def test_each_service_has_health_reflection_metrics_json_logs_and_a_guard(system, name):
    replica, service = system.cluster[name], f"yardwatch.v1.{name.title()}Service"
    assert all(map(replica.health, ["", "liveness", service]))
    assert replica.metric("yardwatch_ready") == 1
    with pytest.raises(urllib.error.HTTPError, match="401"):
        fetch(f"http://127.0.0.1:{replica.http_port}/metrics")
    assert {json.loads(line)["service"] for line in replica.log.read_text().splitlines()} == {name}

    class WithToken(grpc.StreamStreamClientInterceptor):
        def intercept_stream_stream(self, proceed, details, requests):
            return proceed(details._replace(metadata=system.cluster.call["metadata"]), requests)

    with replica.channel() as channel:
        reflected = ProtoReflectionDescriptorDatabase(grpc.intercept_channel(channel, WithToken()))
        assert service in reflected.get_services()
        for method in reflected.FindFileContainingSymbol(service).service[0].method:
            unsigned = channel.unary_unary(f"/{service}/{method.name}")
            assert refusal(unsigned, b"", timeout=10) == Code.UNAUTHENTICATED
        assert (
            refusal(ProtoReflectionDescriptorDatabase(channel).get_services) == Code.UNAUTHENTICATED
        )


def test_an_acknowledgement_is_stored_announced_and_stands(system, call):
    listed = call("alerting", "ListIncidents", alerting_pb2.ListIncidentsRequest(camera="gate"))
    incident_id = listed.incidents[0].incident_id
    watched = call("alerting", "WatchAlerts", alerting_pb2.WatchAlertsRequest())
    watched.initial_metadata()
    for operator in ("first", "second"):
        request = alerting_pb2.AcknowledgeRequest(incident_id=incident_id, operator=operator)
        assert call("alerting", "Acknowledge", request).incident.acknowledged_by == "first"
    heard = next(watched)
    stored = call(
        "alerting", "GetIncident", alerting_pb2.GetIncidentRequest(incident_id=incident_id)
    )
    assert (heard.type, heard.incident) == ("yardwatch.incident.updated", stored.incident)


def test_detect_gives_what_the_command_does(call, walkers, tmp_path):
    (tmp_path / "a.png").write_bytes(image := to_png(read_video(walkers, 0, 1)[0]))
    yardwatch("detect", tmp_path / "a.png", "--out", tmp_path / "a.json")
    found = call("detection", "Detect", detection_pb2.DetectRequest(image=image)).objects
    expected = json.loads((tmp_path / "a.json").read_text())
    assert len(expected) >= 3
    assert [(o.label, o.score, o.bbox) for o in found] == [
        (e["label"], e["score"], e["bbox"]) for e in expected
    ]


def test_cameras_say_how_they_are_and_a_missing_file_stops_no_other(call):
    def cameras():
        return {
            c.name: c
            for c in call("ingest", "ListCameras", ingest_pb2.ListCamerasRequest()).cameras
        }

    wait_for(lambda: cameras()["gate"].finished and "No such file" in cameras()["lost"].problem, 20)


def test_pushed_frames_are_shown_tracked_and_raise_an_incident(system, call, lanes):
    jpeg, done = to_jpeg(read_video(lanes, 0, 1)[0], 90), threading.Event()

    def pictures():
        while not done.wait(0.05):
            yield ingest_pb2.PushFramesRequest(camera="door", jpeg=jpeg)

    with ThreadPoolExecutor() as pool:
        pushing = pool.submit(call, "ingest", "PushFrames", pictures())
        try:
            shown = call("ingest", "GetSnapshot", ingest_pb2.GetSnapshotRequest(camera="door"))
            listed = call("tracking", "ListTracks", tracking_pb2.ListTracksRequest(camera="door"))
            watched = call(
                "tracking", "WatchTracks", tracking_pb2.WatchTracksRequest(camera="door")
            )
            first, second = next(watched).tracks, next(watched).tracks
            wait_for(lambda: system.alerts.incidents("door"), 20)
            assert refusal(call, "ingest", "PushFrames", pictures()) == Code.INVALID_ARGUMENT
        finally:
            done.set()
    assert from_bytes(shown.image, "it").shape == (160, 320, 3)
    assert from_bytes(shown.image, "it")[:8].max() < 20  # Its mask.
    assert listed.tracks.ids == first.ids == second.ids == [1, 2]
    assert 0 < pushing.result().analysed < pushing.result().received
    assert abs(second.stamp.time_s - time.time()) < 30
    wait_for(lambda: system.alerts.incidents("door")[0]["close_reason"] == "source_lost", 20)


def test_a_person_is_found_by_picture_and_stays_forgotten_after_a_restart(
    system, call, lanes, tmp_path, monkeypatch
):
    crop = to_png(read_video(lanes, 0, 1)[0][38:130, 22:58])
    matches = call("reid", "Search", reid_pb2.SearchRequest(image=crop, limit=2)).matches
    assert len(matches) == 2
    assert matches[0].score > 0.7
    assert "colour" in matches[0].parts
    monkeypatch.setenv("YARDWATCH_TOKEN", system.cluster.token)
    (picture := tmp_path / "a.png").write_bytes(crop)
    where = f"grpc://{system.cluster['reid'].address}"
    best = yardwatch("gallery", "search", where, "--picture", picture, "--limit", 1).stdout
    assert best.startswith(f"{matches[0].score:.2f} {matches[0].identity} as ")
    assert '"camera": "gate"' in yardwatch("gallery", "route", where, "gate/2", "--json").stdout
    assert "nobody" in yardwatch("gallery", "route", where, "gate/99", status=2).stderr
    gone, kept = (reid_pb2.GetIdentityRequest(identity=f"gate/{n}") for n in (1, 2))
    tracks = len(call("reid", "GetIdentity", gone).sightings)
    assert call("reid", "Forget", reid_pb2.ForgetRequest(identity="gate/1")).tracks == tracks
    replica = system.cluster["reid"]
    assert replica.stop() == 0
    replica.start().wait()
    assert refusal(call, "reid", "GetIdentity", gone) == Code.NOT_FOUND
    assert call("reid", "GetIdentity", kept).sightings


@pytest.mark.parametrize(
    "service, method, request_, code",
    [
        ("ingest", "GetSnapshot", ingest_pb2.GetSnapshotRequest(camera="gat"), Code.NOT_FOUND),
        (
            "ingest",
            "PushFrames",
            [ingest_pb2.PushFramesRequest(camera="gate")],
            Code.INVALID_ARGUMENT,
        ),
        (
            "ingest",
            "PushFrames",
            [ingest_pb2.PushFramesRequest(camera="door", jpeg=b"x")],
            Code.INVALID_ARGUMENT,
        ),
        ("detection", "Detect", detection_pb2.DetectRequest(image=b"x"), Code.INVALID_ARGUMENT),
        (
            "detection",
            "Detect",
            detection_pb2.DetectRequest(image=bytes(17 << 20)),
            Code.RESOURCE_EXHAUSTED,
        ),
        ("reid", "Search", reid_pb2.SearchRequest(), Code.INVALID_ARGUMENT),
        ("reid", "Search", reid_pb2.SearchRequest(area="quay", track="a/1"), Code.INVALID_ARGUMENT),
        (
            "alerting",
            "GetIncident",
            alerting_pb2.GetIncidentRequest(incident_id="\0"),
            Code.NOT_FOUND,
        ),
        (
            "alerting",
            "ListIncidents",
            alerting_pb2.ListIncidentsRequest(page_token="x"),
            Code.INVALID_ARGUMENT,
        ),
        ("alerting", "Acknowledge", alerting_pb2.AcknowledgeRequest(), Code.INVALID_ARGUMENT),
    ],
)
def test_a_bad_request_gets_its_status(call, service, method, request_, code):
    request = iter(request_) if isinstance(request_, list) else request_
    assert refusal(call, service, method, request) == code


def test_alerts_go_out_while_the_evidence_store_is_down_and_snapshots_follow(system, lanes):
    added = lanes_site({"late": lanes})
    # Alone in its area, so that Kafka has none of its frames at the source's size.
    added["cameras"]["late"] |= {"detect_px": 288, "area": "alone"}
    site = {**system.site, "rules": system.site["rules"] + added["rules"]}
    site |= {part: system.site[part] | added[part] for part in ("cameras", "zones")}
    system.s3.signal(signal.SIGSTOP)
    try:
        system.cluster.write_site(site)
        wait_for(lambda: sum(bool(i["ended_at"]) for i in system.alerts.incidents("late")) == 8)
        assert not any(incident["evidence"] for incident in system.alerts.incidents("late"))
    finally:
        system.s3.signal(signal.SIGCONT)
    wait_for(lambda: all(incident["evidence"] for incident in system.alerts.incidents("late")))
    url = system.alerts.incidents("late")[-1]["evidence"][0]["url"]
    assert from_bytes(fetch(url, system.cluster.token), url).shape == (160, 320, 3)


def test_a_changed_site_file_applies_and_a_broken_one_does_not(system, call):
    def rules():
        return call("behaviour", "ListRules", behaviour_pb2.ListRulesRequest(camera="gate")).rules

    behaviour, site = system.cluster["behaviour"], system.site
    system.cluster.write_site({**site, "rules": [{"type": "intrusoin"}]})
    wait_for(lambda: behaviour.metric("yardwatch_site_file_valid") == 0, 20)
    assert len(rules()) == 6
    assert behaviour.has_logged("did you mean 'intrusion'")
    system.cluster.write_site({**site, "rules": [*site["rules"], {"type": "no_helmet"}]})
    wait_for(lambda: len(rules()) == 7, 20)
