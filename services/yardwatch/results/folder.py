"""The results folder of one run."""

import contextlib
from collections import Counter
from pathlib import Path

from yardwatch.core.arrays import Image
from yardwatch.core.evidence import JOURNAL, OLDER_JOURNAL
from yardwatch.core.messages import Assessment, Frame, Identity, StreamEnd, Stretch, Tracks
from yardwatch.core.site import Site
from yardwatch.results.coverage import Coverage
from yardwatch.results.identities import IdentityTable, Recognised
from yardwatch.results.render import Renderer
from yardwatch.results.report import write_report
from yardwatch.results.status import FOLDER
from yardwatch.results.stretches import Stretches
from yardwatch.results.thumbnails import Thumbnails
from yardwatch.results.tracks import TrackWriter
from yardwatch.runtime.files import blaming, require_new
from yardwatch.runtime.stopwatch import Work, timed


class ResultsFolder:
    """Takes messages as they pass. Closing it completes every file, however the run ended."""

    def __init__(self, out: Path, site: Site, render: bool, recognised: Recognised) -> None:
        self._out, self._site, self._render = out, site, render
        self.videos = {name: out / f"{name}.mp4" for name in site.cameras if render}
        ours = [JOURNAL, "identities.csv", "report.html", "tracks", "evidence"]
        ours += ["incidents.db", "cameras.json", "gates.json", FOLDER]
        ours += [OLDER_JOURNAL, "identities.older.csv"]
        with blaming(out):
            for path in (*(out / name for name in ours), *self.videos.values()):
                require_new(path)
            (out / "evidence").mkdir(parents=True)
            (out / "tracks").mkdir()
            (out / JOURNAL).touch()
        self.coverage = {
            name: Coverage(c.shown_source if c.live else Path(c.source).name, c.live)
            for name, c in site.cameras.items()
        }
        self.incidents: Counter[str] = Counter()
        self._live = any(camera.live for camera in site.cameras.values())
        self._thumbnails = Thumbnails(out)
        self._files = contextlib.ExitStack()
        self._files.callback(self._report)
        paths = {n: out / "tracks" / f"{n}.txt" for n, c in site.cameras.items() if not c.live}
        self.cuts = {n: Stretches(path) for n, path in paths.items() if n in site.reid_cameras}
        self._identities = IdentityTable(
            out / "identities.csv", list(site.cameras), recognised, self.cuts
        )
        self._files.callback(self._identities.close)
        self._renderers: dict[str, Renderer] = {}
        self._tracks = {
            n: TrackWriter(path.open("x", encoding="ascii")) for n, path in paths.items()
        }
        for writer in self._tracks.values():
            self._files.callback(writer.close)
        self.configure(site)

    def configure(self, site: Site) -> None:
        self._site = site
        if self._live:
            self._identities.max_bytes = site.evidence.identities_bytes
        for renderer in self._renderers.values():
            renderer.configure(site)

    @timed(Work.RESULTS)
    def add(self, message: Tracks | Identity | Stretch | StreamEnd) -> None:
        match message:
            case Tracks(stamp=stamp):
                self.coverage[stamp.camera].add(stamp)
                if stamp.camera in self._tracks:
                    self._tracks[stamp.camera].add(message)
                if stamp.camera in self.cuts:
                    self.cuts[stamp.camera].see(message)
            case Stretch(camera=camera) if camera in self.cuts:
                self.cuts[camera].add(message)
            case Identity():
                self.coverage[message.camera].people[message.headwear] += 1
                self._identities.add(message)
            case StreamEnd():
                self.coverage[message.camera].end(message)

    def show(self, url: str, snapshot: Image) -> None:
        """From any thread. A live run may go on until its first incidents are no longer listed."""
        if not self._live:
            self._thumbnails.add(url, snapshot)

    def draw(self, frame: Frame, assessment: Assessment | None) -> None:
        """Add a frame to its camera's video, with the new assessment if it was analysed."""
        if not self._render:
            return
        name = frame.stamp.camera
        if name not in self._renderers:
            self._renderers[name] = Renderer(self.videos[name], self._site, name, frame)
            self._files.callback(self._renderers[name].close)
        self._renderers[name].add(frame, assessment)

    @timed(Work.RESULTS)
    def close(self) -> None:
        self._files.close()

    def _report(self) -> None:
        self.incidents = write_report(self._out, self._site, self.coverage, self._thumbnails)
