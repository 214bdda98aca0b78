"""Runs the stages on recordings, one after the other, so that detections can be used again."""

import threading

from yardwatch.behaviour.stage import BehaviourStage
from yardwatch.core.messages import Event, Frame
from yardwatch.core.site import Site
from yardwatch.detection.stage import DetectionStage
from yardwatch.ingest.recording import Recording
from yardwatch.tracking.stage import TrackingStage

CAMERA = "camera"


def site_of(video, rules=(), polygon=None, **settings):
    zones = {"zone": {"camera": CAMERA, "polygon": polygon}} if polygon else {}
    cameras = {CAMERA: {"source": str(video), **settings}}
    return Site.model_validate({"cameras": cameras, "zones": zones, "rules": list(rules)})


def detect(site, model="people"):
    """Each analysed frame's detections, timed from 0, and then the end of the stream."""
    stage, found = DetectionStage(site, model), []
    Recording(CAMERA, site.camera(CAMERA), 0, False).read(
        lambda m: found.append(stage.process(m) if isinstance(m, Frame) else m), threading.Event()
    )
    return found


def track(site, detections):
    return list(map(TrackingStage(site).process, detections))


def openings(site, tracks):
    """The first event of each hazard. On a single camera, each of these opens one incident."""
    stage, first = BehaviourStage(site), {}
    for finding in (finding for message in tracks for finding in stage.process(message)):
        if isinstance(finding, Event):
            first.setdefault(finding.key, finding)
    return list(first.values())
