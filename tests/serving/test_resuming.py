"""Stages go on from saved state, or under a changed site file, as if nothing had happened."""

import json
import threading
from dataclasses import replace

import av
import numpy as np
import pytest

from scenes import FLOOR, START_S, Walker, alerts_from, frames, incidents, site
from videos import ramp
from yardwatch.alerting.stage import AlertingStage
from yardwatch.behaviour import stage as behaviour
from yardwatch.core.camera import Camera
from yardwatch.core.messages import Ending, Event, Frame, Signature, StreamEnd
from yardwatch.ingest.reader import Lease
from yardwatch.ingest.recording import Recording
from yardwatch.serving import codec, states
from yardwatch.tracking import stage as tracking
from yardwatch.v1.common_pb2 import Envelope, StateRecord

ENVELOPE = Envelope(camera="gate", area="site", epoch=1, sequence=1)
DWELL = {"type": "intrusion", "zone": "crane", "min_duration_s": 3}
STANDING = Walker([(0, 700, 300), (60, 700, 300)])


def reloaded(kind, cameras):
    return states.from_records(kind, {n: states.to_record(state) for n, state in cameras.items()})


def resumed(site_at, messages, wired=False):
    """The alerts, from stages that are saved and made anew before every message."""
    tracks, people, alerts = {}, {}, []
    alerting = AlertingStage("yardwatch", lambda *_: None)
    for index, message in enumerate(messages):
        tracks = reloaded(tracking.CameraState, tracks)
        people = reloaded(behaviour.CameraState, people)
        if wired:
            message = codec.unpack_detections(codec.pack_detections(ENVELOPE, message))[1]
        tracked = tracking.TrackingStage(cameras=tracks).process(message)
        if wired:
            tracked = codec.unpack_tracks(codec.pack_tracks(ENVELOPE, tracked))[1]
        for finding in behaviour.BehaviourStage(site_at(index), people).process(tracked):
            alerts += alerting.process(finding) if isinstance(finding, Event) else []
    return alerts, people["gate"]


def test_saved_state_loses_nothing_that_any_rule_needs():
    lines = {"brow": {"camera": "gate", "points": [[0.4, 0], [0.4, 1]], "inside": [1, 0.5]}}
    rules = DWELL, {"type": "no_helmet"}, {"type": "line_crossing", "line": "brow"}
    settings = site(*rules, lines=lines)
    walker = Walker([(0, 300, 300), (4, 700, 300), (12, 700, 300)], hidden=[(4, 8)], helmet=-0.9)
    messages = [*frames([walker], 12, jitter=1), StreamEnd("gate", START_S + 12, Ending.STOPPED)]
    expected = alerts_from(settings, messages)
    assert {alert.data.rule for alert in expected} == {"intrusion", "no_helmet", "line_crossing"}
    assert len(expected[-1].data.track_ids) == 2
    assert resumed(lambda _: settings, messages)[0] == expected


def test_vehicles_crowds_paths_and_the_usual_view_survive_both_the_wire_and_saving():
    kinds = "proximity", "forbidden_vehicle", "running", "stillness", "camera_fault"
    rules = [{"type": kind, "min_duration_s": 1} for kind in kinds]
    settings = site(*rules, {"type": "crowding", "max_count": 2, "min_duration_s": 1}, floor=FLOOR)
    walkers = [
        Walker([(0, 400, 400), (4, 800, 400)], label="forklift", size=(150, 130)),
        Walker([(0, 400, 350), (4, 800, 350)], size=(60, 40)),
        Walker([(0, 600, 450), (4, 600, 450)], size=(100, 35)),
        Walker([(0, 50, 120), (4, 850, 120)]),
    ]
    view = np.random.default_rng(0).integers(0, 255, (48, 64), np.uint8)
    messages = [
        replace(found, signature=Signature(view * (index < 5), index))
        for index, found in enumerate(frames(walkers, 4, fps=5, jitter=1))
    ]
    expected = alerts_from(settings, messages)
    assert sorted(incident.rule for incident in incidents(expected)) == sorted([*kinds, "crowding"])
    assert resumed(lambda _: settings, messages, wired=True)[0] == expected


def test_state_saved_before_there_were_rules_about_things_still_opens():
    _, state = resumed(lambda _: site(DWELL), frames([STANDING], 4))
    saved = json.loads(states.to_record(state).state)
    saved = {key: saved[key] for key in ("people", "silences", "blazes", "frame_s", "problem")}
    for key in ("label", "labels", "anchor", "trail", "seat", "posture", "gaits"):
        del saved["people"]["gate/1"][key]
    (dwell,) = saved["people"]["gate/1"]["dwells"].values()
    dwell["deep_looks"] = round(dwell.pop("deep_share") * dwell["looks"])
    record = StateRecord(state=json.dumps(saved).encode())
    assert states.from_records(behaviour.CameraState, {"gate": record})["gate"].open_events


@pytest.mark.parametrize("share, opens_s", [(1, [10]), (0, [])])
def test_a_timer_that_version_0_4_saved_is_neither_delayed_nor_hastened(share, opens_s):
    settings, tracker = site({**DWELL, "min_duration_s": 10}), tracking.TrackingStage()
    tracks = [tracker.process(found) for found in frames([STANDING], 11, fps=2)]
    before = behaviour.BehaviourStage(settings)
    assert not any(isinstance(f, Event) for one in tracks[:18] for f in before.process(one))
    saved = json.loads(states.to_record(before.cameras["gate"]).state)
    (dwell,) = saved["people"]["gate/1"]["dwells"].values()
    del dwell["deep_share"]
    dwell["deep_looks"] = share * dwell["looks"]
    record = StateRecord(state=json.dumps(saved).encode())
    cameras = states.from_records(behaviour.CameraState, {"gate": record})
    after = behaviour.BehaviourStage(settings, cameras)
    events = [f for one in tracks[18:] for f in after.process(one) if isinstance(f, Event)]
    assert [event.time_s - START_S for event in events] == opens_s


def test_a_timer_runs_on_while_other_rules_come_and_its_own_is_edited():
    edited = site({"type": "no_helmet"}, {**DWELL, "severity": "low"})
    alerts, _ = resumed(lambda index: site(DWELL) if index < 20 else edited, frames([STANDING], 4))
    assert [(alert.data.offset_s, alert.data.severity) for alert in alerts] == [(0, "low")]


def test_a_removed_rule_leaves_no_open_hazard():
    alerts, state = resumed(lambda i: site(DWELL) if i < 35 else site(), frames([STANDING], 4))
    assert len(alerts) == 1
    assert state.open_events == []


@pytest.mark.parametrize(
    "gap_s, expected",
    [
        (20, [("intrusion", None)]),
        (40, [("intrusion", "source_lost"), ("camera_fault", "cleared"), ("intrusion", None)]),
    ],
)
def test_an_incident_outlasts_a_handover_and_a_longer_gap_is_a_fault(gap_s, expected):
    seen = frames([STANDING], gap_s + 10)
    live = [replace(one, stamp=replace(one.stamp, offset_s=None)) for one in seen]
    found = incidents(alerts_from(site(DWELL), live[:50] + live[-50:]))
    assert [(incident.rule, incident.close_reason) for incident in found] == expected


def test_the_frames_of_a_finished_recording_are_repeats_until_its_source_changes():
    stage, (frame,) = tracking.TrackingStage(), frames([STANDING], 0.1)
    for message in (frame, StreamEnd("gate", START_S, Ending.RECORDING_ENDED)):
        stage.process(message)
    assert stage.is_repeat(frame)
    stage.process(StreamEnd("gate", START_S, Ending.STOPPED))
    assert not stage.is_repeat(frame)


def test_unreadable_state_costs_only_its_own_camera():
    saved = {"a": states.to_record(tracking.CameraState()), "b": StateRecord(state=b'{"tracker')}
    saved["c"] = StateRecord(state=b'{"tracker": {"rows": "AAAA"}}')
    assert list(states.from_records(tracking.CameraState, saved)) == ["a"]


@pytest.mark.parametrize("idle_fps", [10, 2])
@pytest.mark.parametrize(
    "name, x264",
    [
        ("a.mp4", "open-gop=1"),
        ("a.h264", "open-gop=0"),
        ("a.ts", "intra-refresh=1:keyint=50:scenecut=0"),
    ],
)
def test_a_recording_goes_on_from_any_bookmark_with_the_same_frames(tmp_path, name, x264, idle_fps):
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream("libx264", 25, {"x264-params": f"keyint=20:bframes=3:{x264}"})
        stream.width, stream.height = size_wh = (800, 32) if "refresh" in x264 else (96, 64)
        for rgb in ramp(120, size_wh):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode(None))

    def read(bookmark):
        camera = Camera(source=str(tmp_path / name), analyse_fps=10, idle_fps=idle_fps)
        recording, seen = Recording("a", camera, START_S, False), []
        recording.keep_place(reloaded(Lease, {"a": Lease(bookmark=bookmark)})["a"].bookmark)
        recording.read(
            lambda message: seen.append((message, recording.bookmark)), threading.Event()
        )
        return [(message, bookmark) for message, bookmark in seen if isinstance(message, Frame)]

    whole = read(None)
    assert len(whole) >= 4.8 * idle_fps
    for index, (_, bookmark) in list(enumerate(whole))[:-3]:
        for (frame, _), (expected, _) in zip(read(bookmark), whole[index + 1 :], strict=True):
            assert (frame.stamp, frame.inspect) == (expected.stamp, expected.inspect)
            np.testing.assert_array_equal(frame.small, expected.small)
