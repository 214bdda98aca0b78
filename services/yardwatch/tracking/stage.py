"""One tracker for each camera."""

from dataclasses import dataclass, field, replace

import numpy as np

from yardwatch.core.boxes import rescaled
from yardwatch.core.messages import Detections, Ending, Sightings, Signal, StreamEnd, Tracks, Views
from yardwatch.core.site import Site
from yardwatch.tracking.things import track_things
from yardwatch.tracking.tracker import TrackerState
from yardwatch.tracking.trackers import make_tracker
from yardwatch.tracking.views import ViewChooser


@dataclass
class CameraState:
    tracker: TrackerState = field(default_factory=TrackerState)
    size_wh: tuple[int, int] | None = None
    reached_s: float | None = None
    views: ViewChooser = field(default_factory=ViewChooser)
    things: TrackerState = field(default_factory=TrackerState)


def _rescaled(seen: Sightings, from_wh: tuple[int, int], to_wh: tuple[int, int]) -> Sightings:
    return {
        label: np.hstack([rescaled(rows[:, :4], from_wh, to_wh), rows[:, 4:]])
        for label, rows in seen.items()
    }


class TrackingStage:
    def __init__(
        self, site: Site | None = None, cameras: dict[str, CameraState] | None = None
    ) -> None:
        """It goes on from the state in `cameras`, and keeps it up to date."""
        self._cameras = {} if cameras is None else cameras
        settings = {name: site.camera(name) for name in site.cameras} if site else {}
        self._trackers = {name: camera.tracker for name, camera in settings.items()}
        # Their floor points are pixels of the first picture, even if they return at another size.
        self._size_bound = {n for n, c in settings.items() if c.floor and not c.floor_image}

    def _state(self, camera: str) -> CameraState:
        if camera not in self._cameras:
            self._cameras[camera] = CameraState()
        return self._cameras[camera]

    def is_repeat(self, message: Detections | Signal) -> bool:
        """Whether this stretch of video has been tracked: a resumed source starts a bit early."""
        if not isinstance(message, Detections):
            return False
        reached_s = self._state(message.stamp.camera).reached_s
        return reached_s is not None and message.stamp.time_s <= reached_s

    def process(self, message: Detections | Signal) -> Tracks | Signal:
        if isinstance(message, StreamEnd):
            state = self._state(message.camera)
            state.tracker = TrackerState(next_id=state.tracker.next_id)
            state.things = TrackerState(next_id=state.things.next_id)
            if not (message.ending is Ending.SOURCE_LOST and message.camera in self._size_bound):
                state.size_wh = None
            if message.ending is not Ending.RECORDING_ENDED:
                state.reached_s = None
        if not isinstance(message, Detections):
            return message
        stamp, state = message.stamp, self._state(message.stamp.camera)
        # If the resolution changes mid-stream, tracks stay in the pixels that they began in.
        state.size_wh, state.reached_s = state.size_wh or stamp.size_wh, stamp.time_s
        if state.size_wh != stamp.size_wh:
            sizes = stamp.size_wh, state.size_wh
            message = replace(
                message,
                stamp=replace(stamp, size_wh=state.size_wh),
                boxes=rescaled(message.boxes, *sizes),
                sightings=_rescaled(message.sightings, *sizes),
                things=_rescaled(message.things, *sizes),
            )
        name = self._trackers.get(stamp.camera, "brs")
        tracks = make_tracker(name, message.threshold, state.tracker, pixels=True).update(message)
        if not (message.things or message.signature):
            return tracks
        things = self._things(message, state) if message.things else None
        return replace(tracks, things=things, signature=message.signature)

    def _things(self, found: Detections, state: CameraState) -> Tracks:
        """They are numbered with the people, so that a name means one track."""
        state.things.next_id = max(state.things.next_id, state.tracker.next_id)
        things = track_things(found, state.things)
        state.tracker.next_id = state.things.next_id
        return things

    def views(self, tracks: Tracks | Signal) -> Views | None:
        """What re-ID should be told of the tracks that `process` just gave."""
        if not isinstance(tracks, Tracks) or tracks.crops is None:
            return None
        # Detection cuts out only the things that a rule follows.
        things = tracks.things if tracks.things and tracks.things.crops else None
        if not (tracks.confirmed.any() or (things and things.confirmed.any())):
            return None
        return self._state(tracks.stamp.camera).views.choose(tracks, tracks.crops, things)
