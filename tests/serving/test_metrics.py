import time
from types import SimpleNamespace

import pytest
from prometheus_client import REGISTRY

from scenes import Walker, frames, site
from yardwatch.behaviour.stage import BehaviourStage
from yardwatch.core.camera import Camera
from yardwatch.ingest.reader import Lease
from yardwatch.serving import metrics
from yardwatch.tracking.stage import TrackingStage


def heads(settings):
    """How many of each verdict ten seconds of a helmet and an unseen head add."""
    metrics.HEADS.clear()
    walkers = [Walker([(0, x, 400), (10, x, 400)], helmet=h) for x, h in ((200, 0.8), (700, 0))]
    tracking, behaviour = TrackingStage(), BehaviourStage(settings)
    for frame in frames(walkers, 10):
        findings = behaviour.process(tracking.process(frame))
        assert metrics.sampling(settings, findings) is findings
    (family,) = metrics.HEADS.collect()
    return {s.labels["verdict"]: s.value for s in family.samples if s.name.endswith("_total")}


def test_heads_are_counted_once_a_second_and_only_under_a_helmet_rule():
    recordings_count = REGISTRY.get_sample_value("yardwatch_latency_seconds_count")
    assert heads(site({"type": "no_helmet"})) == pytest.approx({"helmet": 9, "unknown": 10}, abs=1)
    assert heads(site()) == {}
    assert REGISTRY.get_sample_value("yardwatch_latency_seconds_count") == recordings_count


def test_frame_age_covers_a_camera_that_never_answered_and_no_recording(monkeypatch):
    lease = Lease(started_s=time.time() - 3600)
    readers = {
        name: SimpleNamespace(camera=source and Camera(source=source), lease=lease)
        for name, source in {"gate": "rtsp://127.0.0.1/", "deck": "a.mp4", "gone": None}.items()
    }
    monkeypatch.setattr(metrics.FRAME_AGES, "readers", readers)
    ((age,),) = (family.samples for family in metrics.FRAME_AGES.collect())
    assert age.labels == {"camera": "gate"} and age.value >= 3600
