"""Read first: the stages in flow order, wired in one process.

cameras -> ingest -frames-> detection -detections-> tracking -tracks-> behaviour -events-> alerting
                                                             -views-> reid -identities->

A stage turns a message into messages and never sees how they travel. Here they are passed by
reference. Ingest and detection run side by side, as do alerting's database and evidence; the other
stages take one message at a time.
Each stage's service.py puts the same stage on Kafka instead.
"""

import contextlib
import functools
import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import structlog

from yardwatch.alerting.collector import Collector
from yardwatch.alerting.recognitions import Recognitions
from yardwatch.alerting.recorder import Recorder
from yardwatch.alerting.senders import senders_of
from yardwatch.behaviour.stage import BehaviourStage
from yardwatch.core.alerts import Alert
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import (
    Assessment,
    Detections,
    Ending,
    Event,
    Frame,
    Signal,
    StreamEnd,
    Stretch,
    Tick,
    Tracks,
)
from yardwatch.core.rules import CameraFault, Fire
from yardwatch.core.site import Site
from yardwatch.detection.stage import DetectionStage
from yardwatch.ingest.clips import ClipMaker
from yardwatch.ingest.live import LiveCamera
from yardwatch.ingest.recording import Recording
from yardwatch.ingest.spool import Spool
from yardwatch.ingest.stage import Keeping
from yardwatch.models.detector import Detector
from yardwatch.models.engine import usable_cores
from yardwatch.results.folder import ResultsFolder
from yardwatch.results.monitor import Monitor
from yardwatch.results.run_site import RunSite
from yardwatch.runtime.feed import Feed, Source
from yardwatch.runtime.masks import masks_of
from yardwatch.runtime.memory import Trimmer
from yardwatch.runtime.stopwatch import Work, timed
from yardwatch.runtime.terminal import progress_bars
from yardwatch.tracking.stage import TrackingStage

if TYPE_CHECKING:
    from yardwatch.reid.stage import ReidStage

_SPARE_S = 10  # Spooled beyond a clip's length, for a refresh that began before it.
_CHORES_EVERY_S = 1
log = structlog.get_logger()


def open_sources(
    site: Site, every_frame: bool = False, keeping: Mapping[str, Keeping] | None = None
) -> dict[str, Source]:
    """Check every recording and every camera's login, without connecting to anything."""
    now_s = time.time()
    keep = keeping or {name: Keeping(masks_of(site, name)) for name in site.cameras}
    return {
        name: LiveCamera(name, site.camera(name), keeping=keep[name])
        if camera.live
        else Recording(
            name, site.camera(name), site.started_s(name, now_s), every_frame, keep[name]
        )
        for name, camera in site.cameras.items()
        if not camera.pushed
    }


def reid_stages(site: Site, note: Callable[[Stretch], None]) -> dict[str, "ReidStage"]:
    """The stage of each camera's area, for those that take part."""
    if not site.reid_cameras:
        return {}
    from yardwatch.models.embedder import Embedder
    from yardwatch.reid.stage import ReidStage

    areas = {name: site.camera(name).area for name in site.reid_cameras}
    embedder = functools.cache(Embedder)  # Loaded when someone is first seen clearly.
    stages = {a: ReidStage(site, lambda c: embedder()(c), note=note) for a in set(areas.values())}
    return {name: stages[area] for name, area in areas.items()}


class Pipeline:
    """One run. Building it checks all input; nothing is written unless that passes."""

    def __init__(
        self, file: RunSite, out: Path, model: str, render: bool, notify: Callable[[Alert], None]
    ) -> None:
        cv2.setNumThreads(0)  # Each frame already has a core of its own.
        self._file, site = file, file.first
        for name, camera in site.cameras.items():
            if camera.pushed:
                raise InvalidInput(f"camera {name}: only `serve ingest` takes pushed frames")
        self._evidence = evidence = site.evidence
        room = evidence.before_s + evidence.after_s + _SPARE_S, evidence.spool_mb
        self._spools = {name: Spool(*room, -math.inf) for name in site.cameras if evidence.clips}
        self._keeping = {n: Keeping(masks_of(site, n), self._spools.get(n)) for n in site.cameras}
        self._sources = open_sources(site, render, self._keeping)
        self._detector = functools.partial(
            DetectionStage, model=model, load=functools.cache(Detector)
        )
        self._detection = self._detector(site)
        self._tracking = TrackingStage(site)
        self._behaviour = BehaviourStage(site)
        self._identities, self._clips = Recognitions(out), ClipMaker(site)
        senders = senders_of(site)
        self._latest_s: dict[str, float] = {}
        self._inherited: dict[str, list[Event]] = {}  # Open when the site changed, by camera.
        self.unfinished, self._trimmer = set(self._sources), Trimmer()
        self.results = ResultsFolder(out, site, render, self._identities.identity)
        self._reid = reid_stages(site, self._on_stretch)
        self._monitor = Monitor(out, site, file.begin(out, model), self.results.coverage)
        self._alerting = Recorder(site, out, notify, senders)
        self._collector = Collector(site, out, self._alerting, self._cut, self.results.show)
        self._chores_at = 0.0
        for name in site.cameras:
            if all(isinstance(rule, CameraFault | Fire) for rule in site.rules_of(name)):
                log.warning("no rule watches people here; they are only tracked", camera=name)

    def run(self, stop: threading.Event) -> None:
        """Work until every recording has ended and there is no live camera, or `stop` is set."""
        feed = Feed(
            self._sources,
            lambda frame: self._detection.process(frame),
            usable_cores(),
            self._file.first.reid_cameras,
        )
        with contextlib.ExitStack() as parts:
            for part in (self._monitor, self.results, self._alerting, self._collector):
                parts.callback(part.close)
            bars = parts.enter_context(progress_bars())
            tasks = {n: bars.add_task(n, total=s.duration_s) for n, s in self._sources.items()}

            def handle(message: Frame | Signal, detections: Detections | None) -> bool:
                if isinstance(message, Frame):
                    self._on_frame(message, detections)
                    if message.inspect and message.stamp.offset_s:
                        bars.update(tasks[message.stamp.camera], completed=message.stamp.offset_s)
                else:
                    self._on_signal(message)
                    if message.camera not in self.unfinished:
                        bars.update(tasks[message.camera], total=1, completed=1)
                if self.unfinished:
                    self._do_chores()
                return bool(self.unfinished)

            try:
                feed.run(handle, stop)
            finally:
                for name in sorted(self.unfinished):
                    self._pass_on(StreamEnd(name, self._latest_s.get(name, 0), Ending.STOPPED))
                    self.results.coverage[name].shed = feed.inbox.shed[name]
                for name, cuts in self.results.cuts.items():
                    self._alerting.renumber(name, spans := cuts.parts())
                    self._monitor.renumber(name, spans)

    def _do_chores(self) -> None:
        self._monitor.tick()
        if time.monotonic() - self._chores_at > _CHORES_EVERY_S:
            self._chores_at = time.monotonic()
            self._alerting.tick()
            self._collector.tick()
            self._trimmer.tick()
            self._follow_site_file()

    def _follow_site_file(self) -> None:
        """A file with a mistake is refused, and the last good one stays in force."""
        try:
            if not (site := self._file.changed()):
                return
            self._detection = self._detector(site)
        except InvalidInput as error:
            log.error("the changed site file is refused", cause=str(error))
            self._monitor.refusal = str(error)
            return
        for name, keeping in self._keeping.items():
            keeping.hide(masks_of(site, name))
        states = self._behaviour.cameras
        self._inherited = {name: state.open_events for name, state in states.items()}
        self._behaviour, self._clips = BehaviourStage(site, states), ClipMaker(site)
        for part in (self.results, self._alerting, self._collector):
            part.configure(site)
        for stage in set(self._reid.values()):
            stage.configure(site)
        self._monitor.site, self._monitor.refusal = site, None
        log.info("the changed site file is in force")

    def _orphans(self, camera: str, events: list[Event], time_s: float) -> list[Event]:
        """The ends of the hazards whose rule has just been removed."""
        if not (inherited := self._inherited.pop(camera, None)):
            return []
        known = {event.key for event in events + self._behaviour.cameras[camera].open_events}
        gone = (event for event in inherited if event.key not in known)
        return [replace(event, time_s=time_s, ending=Ending.STOPPED) for event in gone]

    def _on_frame(self, frame: Frame, detections: Detections | None) -> None:
        self._latest_s[frame.stamp.camera] = frame.stamp.time_s
        self.results.draw(frame, self._pass_on(detections, frame) if detections else None)

    def _on_signal(self, signal: Signal) -> None:
        self._latest_s[signal.camera] = signal.time_s
        if isinstance(signal, StreamEnd):
            if signal.problem:
                log.warning(signal.problem, camera=signal.camera)
            if signal.ending is Ending.RECORDING_ENDED:
                self.unfinished.remove(signal.camera)
        self._pass_on(signal)
        if signal.camera not in self.unfinished:
            self._spools.pop(signal.camera, Spool(0, 0)).clear()

    def _on_stretch(self, stretch: Stretch) -> None:
        self.results.add(stretch)
        self._monitor.cut(stretch)

    def _pass_on(
        self, message: Detections | Signal, frame: Frame | None = None
    ) -> Assessment | None:
        """Take one message through tracking, behaviour, alerting and, last, re-ID."""
        with timed(Work.TRACKING):
            tracked, assessment = self._tracking.process(message), None
        with timed(Work.BEHAVIOUR):
            findings = self._behaviour.process(tracked)
        place = message.stamp if isinstance(message, Detections) else message
        camera, events = place.camera, []
        if not isinstance(tracked, Tick):
            self.results.add(tracked)
        for finding in findings:
            if isinstance(finding, Event):
                events.append(finding)
            elif isinstance(finding, Assessment):
                assessment = finding
            else:
                self.results.add(finding)
        if isinstance(tracked, Tracks | StreamEnd):
            picture = frame.small if frame else None
            self._monitor.add(
                tracked, (picture, assessment) if assessment and picture is not None else None
            )
        events += self._orphans(camera, events, place.time_s)
        if events:
            self._collector.add(events, frame, self._alerting.tell(camera, events))
        self._collector.advance(camera, math.inf if isinstance(place, StreamEnd) else place.time_s)
        if spool := self._spools.get(camera):  # Ingest is some frames ahead, which may be minutes.
            spool.reached_s = place.time_s
        with timed(Work.REID):
            views = self._tracking.views(tracked)
            found = self._reid[camera].process(views) if views else None
        if found:
            for recognition in found:
                self._identities.add(recognition)
            self._alerting.recognise(camera, found)
        return assessment

    def _cut(self, camera: str, at_s: float) -> Callable[[], bytes | None]:
        start_s, end_s = at_s - self._evidence.before_s, at_s + self._evidence.after_s
        cut = self._spools[camera].cut(start_s, at_s, end_s)
        clips = self._clips  # With the masks of now, whatever has changed when its turn comes.
        return lambda: clips.mp4(camera, cut) if cut else None
