"""Situations that take several stages to get right, and the manual's table of them all."""

import itertools
import pickle
import re
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np
import pytest

from scenes import FLOOR, START_S, Walker, alerts_from, detections, frames, incidents, play, site
from videos import read_video
from yardwatch.behaviour.stage import BehaviourStage
from yardwatch.core.messages import Ending, Event, Frame, Stamp, StreamEnd
from yardwatch.detection.stage import DetectionStage
from yardwatch.models.detector import Detector, resized
from yardwatch.models.engine import Engine
from yardwatch.models.manifest import find_model
from yardwatch.tracking.stage import TrackingStage

ROOT = Path(__file__).parents[2]


def test_every_test_that_the_manual_names_exists():
    named = re.findall(r"\[`(\w+)`\]\(\.\./(tests/\S+?)\)", (ROOT / "docs/failures.md").read_text())
    assert len(named) > 50
    assert [n for n, file in named if f"def test_{n}(" not in (ROOT / file).read_text()] == []


def halved(found):
    return replace(found, stamp=replace(found.stamp, size_wh=(500, 300)), boxes=found.boxes / 2)


@pytest.mark.parametrize("reconnects", [False, True])
def test_zones_and_the_floor_stay_right_when_the_resolution_changes(reconnects):
    runner = Walker([(2, 50, 300), (6.5, 950, 300)], size=(34, 85))  # At 4 m/s.
    settings = site({"type": "running"}, {"type": "intrusion", "zone": "crane"}, floor=FLOOR)
    seen = list(frames([runner], 7))
    lost = [StreamEnd("gate", START_S + 1, Ending.SOURCE_LOST)] * reconnects
    running, intrusion = incidents(
        alerts_from(settings, [*seen[:10], *lost, *map(halved, seen[10:])])
    )
    assert float(running.reason.split(" at ")[1].split()[0]) == pytest.approx(4, rel=0.1)
    assert intrusion.offset_s == pytest.approx(4.3, abs=0.15)


def test_empty_frames_age_a_track_so_that_the_next_person_on_the_spot_is_new():
    first, second = (Walker([(s, 700, 400), (s + 3, 700, 400)]) for s in (0, 200))
    found = incidents(play(site({"type": "intrusion"}), [first, second], 203, fps=2))
    assert [incident.track_ids for incident in found] == [[1], [2]]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("bad", [[np.nan] * 4, [5, 5, 50, 5], [0, 0, np.inf, 9], [50, 50, 5, 5]])
def test_a_broken_box_of_any_kind_changes_no_incident(bad):
    kinds = "proximity", "forbidden_vehicle", "fake_helmet", "smoking", "loitering", "running"
    settings = site(*({"type": kind} for kind in kinds), floor=FLOOR)
    forklift = Walker([(0, 100, 400), (8, 900, 400)], label="forklift", size=(150, 130))
    clean = list(frames([forklift, Walker([(0, 600, 450), (8, 600, 450)])], 8))
    row = np.array([[*bad, 0.9]])
    spoilt = [
        replace(
            found,
            boxes=np.vstack([found.boxes, bad]),
            **{n: getattr(found, n)[[0, 0]] for n in ("scores", "colours", "helmets")},
            things={"forklift": np.vstack([found.things["forklift"], row])},
            sightings=dict.fromkeys(("fire", "cigarette", "fake_helmet", "head"), row),
        )
        for found in clean
    ]
    expected = [(i.rule, i.started_at) for i in incidents(alerts_from(settings, clean))]
    assert [(i.rule, i.started_at) for i in incidents(alerts_from(settings, spoilt))] == expected
    assert len(expected) == 2


def frame_of(rgb, time_s=0):
    stamp = Stamp("gate", 1 + round(time_s), START_S + time_s, time_s, rgb.shape[1::-1])
    return Frame(stamp, lambda size_wh: resized(rgb, size_wh), rgb, True, True)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_network_that_gives_no_number_for_one_person_loses_nobody_else(sample):
    rgb, engine = read_video(sample, 0, 1)[0], Engine(find_model("people")[0])

    def spoilt(batch):
        outputs = {name: np.array(array) for name, array in engine(batch).items()}
        outputs[output][outputs["boxes"][..., 2] < 300] = bad
        return outputs

    settings = site({"type": "no_helmet"}, {"type": "fire", "enabled": False})
    stage = DetectionStage(settings, "people", lambda _: Detector("people", infer=spoilt))
    for output, bad in itertools.product(("boxes", "scores"), (np.nan, np.inf)):  # noqa: B007
        found = stage.process(replace(frame_of(rgb), survey=False))
        assert np.isfinite(found.boxes).all() and np.isfinite(found.scores).all()
        assert (found.scores >= found.threshold).sum() == 2  # Of three.


def sunset(rgb):
    rgb = (rgb * [1.0, 0.6, 0.35]).astype(np.uint8)
    sun = cv2.circle(np.zeros_like(rgb), (250, 40), 30, (255, 190, 60), -1)
    return cv2.add(rgb, cv2.GaussianBlur(sun, (0, 0), 8))


def floodlit(rgb):
    lamps = np.zeros_like(rgb)
    for x in (60, 200, 330):
        cv2.circle(lamps, (x, 50), 14, (255, 170, 50), -1)
    return cv2.add(rgb // 4, cv2.add(lamps, cv2.GaussianBlur(lamps, (0, 0), 15)))


def test_the_bundled_model_raises_no_fire_for_a_painted_sunset_or_floodlights(sample):
    stage, pictures = DetectionStage(site(), "people"), read_video(sample, 0, 60)[::10]
    for light in (sunset, floodlit):
        lit = (light(resized(rgb, (384, 288))) for rgb in pictures)
        seen = [stage.process(frame_of(rgb, second)) for second, rgb in enumerate(lit)]
        assert all("fire" in found.sightings for found in seen)
        assert alerts_from(site(), seen) == []


def test_the_hosts_time_zone_changes_no_alert_and_the_repeated_hour_has_two_incidents(monkeypatch):
    rule = {"type": "intrusion", "schedule": {"from": "02:00", "to": "03:00"}}
    settings, walker = site(rule, timezone="Europe/Amsterdam"), Walker([(0, 70, 400), (2, 70, 400)])
    starts = [datetime(2026, 10, 25, hour, 30, tzinfo=UTC) for hour in (0, 1, 2)]

    def alerts_in(zone):
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            alerts = [
                a for at in starts for a in play(settings, [walker], 2, start_s=at.timestamp())
            ]
            written = [alert.model_dump_json() for alert in alerts]
        time.tzset()
        return incidents(alerts), written

    found, written = alerts_in("UTC")
    assert written == alerts_in("IST-5:30")[1]
    assert [incident.started_at.replace(microsecond=0) for incident in found] == starts[:2]
    assert '"started_at":"2026-10-25T00:30:00' in written[0]


def test_thousands_of_short_tracks_leave_nothing_behind():
    settings, cameras = site({"type": "intrusion", "min_duration_s": 0}, {"type": "loitering"}), {}
    tracking, behaviour, sizes, keys = (
        TrackingStage(settings, cameras),
        BehaviourStage(settings),
        [],
        set(),
    )
    spots = [(x, y) for x in range(50, 1000, 100) for y in (150, 350, 550)]
    for visit in range(100):
        crowd = [Walker([(0, *spot), (1e6, *spot)]) for spot in spots]
        for step in range(3):
            found = replace(detections(crowd, 150 * visit + step / 2), crops={})
            tracking.views(tracks := tracking.process(found))
            keys.update(e.key for e in behaviour.process(tracks) if isinstance(e, Event))
        behaviour.process(tracking.process(detections([], 150 * visit + 2)))
        sizes.append(len(pickle.dumps([cameras, behaviour.cameras])))
    assert len(keys) == 3000
    assert sizes[-1] < 1.05 * sizes[10]
