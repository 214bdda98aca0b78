"""A run's evidence, stored beside the analysis and announced after its alert."""

import contextlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path

import structlog

from yardwatch.alerting.files import Archive, Folder, attach, file_name
from yardwatch.alerting.recorder import Recorder
from yardwatch.alerting.snapshots import Snapshots
from yardwatch.core.arrays import Image
from yardwatch.core.messages import Event, Frame
from yardwatch.core.site import Site
from yardwatch.runtime.lane import Lane
from yardwatch.runtime.stopwatch import Work

# Takes the video around a camera's moment at once, and gives the slow making of its MP4.
Cutter = Callable[[str, float], Callable[[], bytes | None]]
Shown = Callable[[str, Image], None]  # Is given each snapshot, by its URL.
Begun = Future[dict[str, str]]
_FRAMES_QUEUED, _CLIPS_QUEUED = 32, 64
_SWEEP_EVERY_S = 60
log = structlog.get_logger()


@contextlib.contextmanager
def _only_logged(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.warning(what, cause=str(error))
    except Exception:  # Whatever goes wrong with evidence, the cameras must still be watched.
        log.exception(what)


class Collector:
    """Recordings wait for it when it falls behind. With a live camera, it leaves evidence out."""

    def __init__(
        self, site: Site, out: Path, recorder: Recorder, cut: Cutter, shown: Shown
    ) -> None:
        self._site, self._recorder, self._cut, self._shown = site, recorder, cut, shown
        self._archive = Archive(recorder.database, Folder(out / "evidence"), alone=True)
        self._snapshots = Lane("snapshots", _FRAMES_QUEUED, Work.EVIDENCE)
        self._clips = Lane("clips", _CLIPS_QUEUED, Work.EVIDENCE)
        self._live = any(camera.live for camera in site.cameras.values())
        self._open: set[str] = set()
        self._filming: dict[str, list[tuple[float, Event, Begun]]] = {}  # By camera.
        self._swept_at = time.monotonic()

    def configure(self, site: Site) -> None:
        self._site = site

    def add(self, events: list[Event], frame: Frame | None, stored: Begun) -> None:
        """With the frame that led to these events, and what `Recorder.tell` gave for them."""
        # One who has been spared so far may be spared no longer.
        new = [e for e in events if e.key not in self._open or e.rule.spares_authorised]
        new = [e for e in new if frame and e.stamp and e.stamp.time_s == frame.stamp.time_s]
        self._open.update(event.key for event in events)
        self._open.difference_update(event.key for event in events if event.ending)
        if frame and (new := list({event.key: event for event in new}.values())):
            self._start(self._snapshots, self._take_snapshots, new, frame, stored)
            if self._site.evidence.clips:
                filming = self._filming.setdefault(frame.stamp.camera, [])
                filming += [(frame.stamp.time_s, event, stored) for event in new]

    def advance(self, camera: str, time_s: float) -> None:
        """Cut the clips that are over by then."""
        filming = self._filming.get(camera)
        while filming and filming[0][0] + self._site.evidence.after_s <= time_s:
            moment_s, event, stored = filming.pop(0)
            if stored.done() and event.key not in stored.result():
                continue
            self._start(self._clips, self._keep_clip, event, self._cut(camera, moment_s), stored)

    def tick(self) -> None:
        if time.monotonic() - self._swept_at > _SWEEP_EVERY_S and not self._clips.full:
            self._swept_at = time.monotonic()
            self._clips.submit(self._sweep)

    def close(self) -> None:
        with contextlib.closing(self._clips):
            self._snapshots.close()

    def _start(self, lane: Lane, job: Callable[..., None], *arguments: object) -> None:
        if self._live and lane.full:
            log.warning("evidence left out", cause="it comes faster than it can be stored")
        else:
            lane.submit(job, *arguments)

    def _take_snapshots(self, events: list[Event], frame: Frame, stored: Begun) -> None:
        if not (events := [event for event in events if event.key in stored.result()]):
            return
        with _only_logged("snapshots not saved"):
            snapshots = Snapshots(self._site, frame.stamp.camera, frame.pixels(frame.stamp.size_wh))
            for event in events:
                with _only_logged("snapshot not saved"):
                    name, rgb = snapshots.keep(self._archive, event)
                    self._shown(self._attach(event, name), rgb)

    def _keep_clip(self, event: Event, make: Callable[[], bytes | None], stored: Begun) -> None:
        if stored.result().get(event.key, "muted") == "muted":
            return
        with _only_logged("clip not saved"):
            if (mp4 := make()) is None:
                raise OSError(
                    f"the spool of camera {event.camera} does not hold its moment; if this repeats,"
                    " have the camera send keyframes more often, or raise evidence.spool_mb"
                )
            name = file_name(self._site.site, event, "clip")
            self._archive.put({name: mp4}, self._site.evidence)
            self._attach(event, name)

    def _attach(self, event: Event, name: str) -> str:
        url = f"evidence/{name}"
        self._recorder.write(lambda connection: attach(connection, event, url))
        return url

    def _sweep(self) -> None:
        with _only_logged("old evidence not deleted"):
            self._archive.sweep(self._site.evidence, time.time())
