"""Keeps a run's `console` folder current. Pictures are encoded only while someone looks."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import structlog

from yardwatch.core.arrays import Image
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Assessment, Ending, Part, StreamEnd, Stretch, Tracks
from yardwatch.core.site import Site
from yardwatch.models.blur import private
from yardwatch.results.coverage import Coverage
from yardwatch.results.status import (
    FOLDER,
    STATUS,
    Cut,
    Cuts,
    Health,
    Origin,
    Status,
    View,
    marks_of,
)
from yardwatch.results.tape import Tape, line_of
from yardwatch.runtime.files import replacing
from yardwatch.runtime.images import to_jpeg
from yardwatch.runtime.lane import Lane
from yardwatch.runtime.stopwatch import Work, timed

_EVERY_S, _WANTED_S = 0.5, 5
_MAX_WAITING = 2000  # Frames of one camera, while the disk stalls.
_MAX_CUTS = 1000  # Of one camera: more than its tape spans.
_Waiting = dict[str, list[Tracks | StreamEnd]]
_Seen = tuple[Image, Tracks, Assessment]
log = structlog.get_logger()


def private_jpeg(rgb: Image, site: Site, camera: str) -> bytes:
    """Masked and blurred as evidence is."""
    return to_jpeg(private(rgb, site, camera), 85)


class Monitor:
    """It writes in a thread of its own, and no failure to write stops the run."""

    def __init__(
        self, out: Path, site: Site, origin: Origin, coverage: Mapping[str, Coverage]
    ) -> None:
        self.site = site
        self.refusal: str | None = None
        self._folder, self._origin, self._coverage = out / FOLDER, origin, coverage
        self._health = {n: Health(source=c.source, live=c.live) for n, c in coverage.items()}
        self._waiting: _Waiting = {}
        self._seen: dict[str, _Seen] = {}
        self._shown: dict[str, float] = {}  # The time of the picture on disk.
        self._cuts: dict[str, dict[tuple[int, float], Cut]] = {}
        self._due, self._done = dict[str, Cuts](), dict[str, Cuts]()  # To be on disk, and there.
        self._lane, self._written_at, self._failing = Lane("console", 1, Work.RESULTS), 0.0, False

    @timed(Work.RESULTS)
    def add(self, message: Tracks | StreamEnd, seen: tuple[Image, Assessment] | None) -> None:
        name = message.stamp.camera if isinstance(message, Tracks) else message.camera
        if len(waiting := self._waiting.setdefault(name, [])) < _MAX_WAITING:
            if isinstance(message, Tracks) and message.crops:
                message = replace(message, crops=None)
            waiting.append(message)
        health = self._health[name]
        if isinstance(message, StreamEnd):
            health.problem = message.problem
            health.finished = message.ending is Ending.RECORDING_ENDED
        elif seen:
            health.last_frame_s, health.problem = message.stamp.time_s, None
            self._seen[name] = seen[0], message, seen[1]

    def cut(self, stretch: Stretch) -> None:
        cuts = self._cuts.setdefault(stretch.camera, {})
        cuts[stretch.track_id, stretch.until_s] = Cut.model_validate(stretch, from_attributes=True)
        if len(cuts) > _MAX_CUTS:
            del cuts[next(iter(cuts))]
        self.renumber(stretch.camera, {})

    def renumber(self, camera: str, parts: Mapping[int, list[Part]]) -> None:
        if not (cuts := list(self._cuts.get(camera, {}).values())):
            return
        for cut in cuts:
            own = (part for part in parts.get(cut.track_id, ()) if part.last_s == cut.until_s)
            cut.number = next((part.number for part in own), None)
        self._due[camera] = Cuts(cuts=cuts)

    def tick(self) -> None:
        if time.monotonic() - self._written_at > _EVERY_S and not self._lane.full:
            self._written_at = time.monotonic()
            self._submit(finished=False)

    def close(self) -> None:
        self._submit(finished=True)
        self._lane.close()

    def _submit(self, finished: bool) -> None:
        for name in self.site.helmet_cameras:
            self._health[name].people = dict(self._coverage[name].people)
        status = Status(
            origin=self._origin,
            time_s=time.time(),
            finished=finished,
            refusal=self.refusal,
            cameras={name: health.model_copy() for name, health in self._health.items()},
        )
        waiting, self._waiting = self._waiting, {}
        self._lane.submit(self._write, status, waiting, dict(self._seen))

    def _write(self, status: Status, waiting: _Waiting, seen: dict[str, _Seen]) -> None:
        try:
            self._folder.mkdir(exist_ok=True)
            for name, (rgb, tracks, assessment) in seen.items():
                time_s, last = tracks.stamp.time_s, status.finished or status.cameras[name].finished
                if self._shown.get(name) != time_s and (last or self._wanted(name)):
                    view = View(
                        jpeg=private_jpeg(rgb, self.site, name),
                        size_wh=tracks.stamp.size_wh,
                        time_s=time_s,
                        marks=marks_of(tracks, assessment),
                    )
                    self._replace(f"{name}.view", view.model_dump_json())
                    self._shown[name] = time_s
            for name, own in waiting.items():
                Tape(self._folder, name).append(map(line_of, own))
            for name, cuts in list(self._due.items()):
                if self._done.get(name) is not cuts:
                    self._replace(f"{name}.cuts", cuts.model_dump_json())
                    self._done[name] = cuts
            self._replace(STATUS, status.model_dump_json())
            self._failing = False
        except (OSError, InvalidInput) as error:
            if not self._failing:
                log.warning("the console is not kept current", cause=str(error))
            self._failing = True

    def _wanted(self, name: str) -> bool:
        with contextlib.suppress(FileNotFoundError):
            return time.time() - (self._folder / f"{name}.wanted").stat().st_mtime < _WANTED_S
        return False

    def _replace(self, name: str, text: str) -> None:
        with replacing(self._folder / name) as draft:
            draft.write_text(text, encoding="utf-8")
