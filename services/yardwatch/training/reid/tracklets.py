"""People to learn from in a site's own recordings, without labels: each track is someone."""

import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from yardwatch.core.arrays import Image
from yardwatch.core.camera import Camera
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Frame, Signal, Views
from yardwatch.core.rule_types import DEFAULT_RULES
from yardwatch.core.site import Site
from yardwatch.detection.stage import DetectionStage
from yardwatch.ingest.recording import Recording
from yardwatch.tracking.stage import TrackingStage
from yardwatch.training.reid.people import People


def read_views(video: Path, model: str, emit: Callable[[Views], None]) -> None:
    """Detect, track and choose views, as a run does. The camera is named after the file."""
    camera = Camera(source=str(video))
    # Detection cuts crops only for a camera that shares its area.
    cameras = {video.stem: camera, f"beside {video.stem}": camera}
    off = [{"type": rule.type, "enabled": False} for rule in DEFAULT_RULES]
    site = Site.model_validate({"cameras": cameras, "rules": off})
    detection, tracking = DetectionStage(site, model), TrackingStage()

    def on_frame(frame: Frame | Signal) -> None:
        if isinstance(frame, Frame) and (
            views := tracking.views(tracking.process(detection.process(frame)))
        ):
            emit(views)

    Recording(video.stem, camera, 0.0, False).read(on_frame, threading.Event())


def tracked_people(videos: list[Path], model: str) -> People:
    """One person may make many tracks, so only tracks seen at once are known to be strangers."""
    people: list[list[Image]] = []
    strangers = []
    for video in videos:
        frames: list[Views] = []
        read_views(video, model, frames.append)
        crops: dict[int, list[Image]] = defaultdict(list)
        beside: dict[int, set[int]] = defaultdict(set)
        for views in frames:
            for track_id, crop in views.crops.items():
                crops[track_id].append(crop)
            for track_id in views.ids.tolist():
                beside[track_id].update(views.ids[views.ids != track_id].tolist())
        several = {track_id for track_id in crops if len(crops[track_id]) > 1}
        kept = [track_id for track_id in sorted(several) if beside[track_id] & several]
        numbers = {track_id: len(people) + index for index, track_id in enumerate(kept)}
        people += [crops[track_id] for track_id in kept]
        strangers += [np.array([numbers[i] for i in beside[own] & several]) for own in kept]
    if not people:
        raise InvalidInput("these recordings never show two people clearly at the same time")
    return People(people, strangers=strangers)
