"""One tracker for each camera."""

from collections import defaultdict
from dataclasses import replace

from yardwatch.core.boxes import rescaled
from yardwatch.core.messages import Detections, Signal, StreamEnd, Tracks
from yardwatch.tracking.tracker import Tracker, TrackerConfig


class TrackingStage:
    def __init__(self, config: TrackerConfig) -> None:
        self._trackers: dict[str, Tracker] = defaultdict(lambda: Tracker(config))
        self._sizes_wh: dict[str, tuple[int, int]] = {}

    def process(self, message: Detections | Signal) -> Tracks | Signal:
        if isinstance(message, StreamEnd):
            self._trackers[message.camera].reset()
            self._sizes_wh.pop(message.camera, None)
        if not isinstance(message, Detections):
            return message
        stamp = message.stamp
        # If the resolution changes mid-stream, tracks stay in the pixels that they began in.
        size_wh = self._sizes_wh.setdefault(stamp.camera, stamp.size_wh)
        if size_wh != stamp.size_wh:
            boxes = rescaled(message.boxes, stamp.size_wh, size_wh)
            message = replace(message, stamp=replace(stamp, size_wh=size_wh), boxes=boxes)
        return self._trackers[stamp.camera].update(message)
