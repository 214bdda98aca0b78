"""Turns one connection's pictures into frames: timed, chosen by time and movement, and scaled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from yardwatch.core.arrays import Image
from yardwatch.core.camera import Camera
from yardwatch.core.messages import Frame, Stamp
from yardwatch.core.site import Zone
from yardwatch.ingest.activity import Pace, glance_at
from yardwatch.ingest.decoder import Place
from yardwatch.ingest.motion import CameraMotion
from yardwatch.ingest.picture import Picture
from yardwatch.ingest.spool import Spool
from yardwatch.ingest.timing import Metronome, Timeline
from yardwatch.models.sizes import input_size
from yardwatch.runtime.masks import covered
from yardwatch.runtime.stopwatch import Work, timed

_INSPECTIONS_PER_S, _SURVEYS_PER_S = 2, 1
_SOME_SHARE = 0.4  # Of the full rate. By default, every other such frame is an inspection.


@dataclass(frozen=True)
class Bookmark:
    """All that it takes to go on after one picture of a recording as if nothing had happened."""

    place: Place
    timeline: Timeline
    analysis_due_s: float
    inspection_due_s: float
    survey_due_s: float = 0
    pace_due_s: tuple[float, float] = (0, 0)


@dataclass
class Keeping:
    """What is hidden of a camera, and where its video is kept. They may change while it is read."""

    masks: Sequence[Zone] = ()
    spool: Spool | None = None

    def hide(self, masks: Sequence[Zone]) -> None:
        if self.spool and any(mask not in masks for mask in self.masks):
            self.spool.clear()  # What was filmed under a mask stays hidden.
        self.masks = masks


class IngestStage:
    def __init__(
        self,
        name: str,
        camera: Camera,
        timeline: Timeline,
        started_s: float,
        keeping: Keeping | None = None,
    ) -> None:
        self._name, self._camera, self._timeline = name, camera, timeline
        self._started_s, self._keeping = started_s, keeping or Keeping()
        self._analysis = Metronome(camera.most_fps)
        self._pace: Pace | None = None
        if (least := camera.least_fps) < camera.most_fps:
            self._pace = Pace(
                Metronome(least), Metronome(max(least, _SOME_SHARE * camera.most_fps))
            )
        self._inspection = Metronome(_INSPECTIONS_PER_S)
        self._survey, self._live = Metronome(_SURVEYS_PER_S), camera.live
        self._motion = CameraMotion() if camera.moving else None
        self.offset_s = 0.0

    @property
    def time_s(self) -> float:
        return self._started_s + self.offset_s

    def bookmark(self, picture: Picture) -> Bookmark | None:
        """For the picture that was processed last."""
        if picture.packet is None:
            return None
        due_s = self._analysis.due_s, self._inspection.due_s, self._survey.due_s
        place = Place(picture.packet, picture.number)
        pace_s = (self._pace.idle.due_s, self._pace.some.due_s) if self._pace else (0, 0)
        return Bookmark(place, replace(self._timeline), *due_s, pace_s)

    def resume(self, mark: Bookmark) -> None:
        self._timeline, self.offset_s = replace(mark.timeline), mark.timeline.now_s or 0
        self._analysis.due_s, self._inspection.due_s = mark.analysis_due_s, mark.inspection_due_s
        self._survey.due_s = mark.survey_due_s
        if self._pace:
            self._pace.idle.due_s, self._pace.some.due_s = mark.pace_due_s

    def recall(self, marked: Picture) -> None:
        """Take in the bookmark's own picture again. A bookmark is stored, so it holds no pixels."""
        if self._pace:
            self._pace.last = self._glance(marked)

    def same_beat(self, *timestamps_s: float) -> bool:
        """Whether at most the first of the pictures with these timestamps will be analysed."""
        if (shift_s := self._timeline.shift_s) is None:
            return False
        return len({self._analysis.beat(each_s + shift_s) for each_s in timestamps_s}) == 1

    def process(self, picture: Picture, last: bool = False) -> Frame:
        """A recording's `last` picture is always analysed, so that its tracks reach the end."""
        self.offset_s = self._timeline.advance(picture.timestamp_s)
        offset_s = None if self._live else self.offset_s
        stamp = Stamp(self._name, picture.number, self.time_s, offset_s, picture.size_wh)
        if self._keeping.spool:
            self._keeping.spool.add(picture, self.time_s)

        def pixels(size_wh: tuple[int, int]) -> Image:
            """Every picture that any stage sees comes from here, and so is masked."""
            return covered(picture.rgb(size_wh), self._keeping.masks)

        if not ((self._analysis.due(self.offset_s) and self._has_news(picture)) or last):
            return Frame(stamp, pixels, None)
        small = pixels(self._small_wh(picture))
        if self._motion:
            stamp = replace(stamp, pose=self._motion.pose(small, stamp))
        inspect = self._inspection.due(self.offset_s)
        return Frame(stamp, pixels, small, inspect, inspect and self._survey.due(self.offset_s))

    @timed(Work.SCALING)
    def _has_news(self, picture: Picture) -> bool:
        return not self._pace or self._pace.wants(self._glance(picture), self.offset_s)

    def _glance(self, picture: Picture) -> Image:
        return glance_at(picture, self._small_wh(picture), self._keeping.masks)

    def _small_wh(self, picture: Picture) -> tuple[int, int]:
        return input_size(true_wh := picture.true_wh, self._camera.long_px(true_wh))
