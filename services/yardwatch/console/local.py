"""The console's view of a run's folder: before the run, during it and after it."""

import contextlib
import csv
import fileinput
import functools
import time
from collections.abc import Iterable
from pathlib import Path

from yardwatch.alerting import tables
from yardwatch.alerting.files import Folder
from yardwatch.alerting.store import Store, database_of, open_store
from yardwatch.console.backend import Sighting, State
from yardwatch.console.routes import sightings_of
from yardwatch.console.site_file import OnDisk, SiteFile
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import StreamEnd, Tracks, track_name
from yardwatch.ingest.decoder import Decoder, stream_url
from yardwatch.models.sizes import input_size
from yardwatch.results.identities import as_text
from yardwatch.results.monitor import private_jpeg
from yardwatch.results.status import FOLDER, STATUS, Cut, Cuts, Health, Status, View
from yardwatch.results.tape import Tape
from yardwatch.runtime.failures import NotFound
from yardwatch.runtime.images import from_bytes
from yardwatch.serving.settings import load_settings

_STALLED_S, _CONNECT_S = 20, 5


class RunFolder:
    def __init__(self, out: Path, config: Path | None) -> None:
        """With `config`, the run need not have begun."""
        self._out, self._folder, self._config = out, out / FOLDER, config
        self._store: Store | None = None
        self._site_file = functools.cache(lambda path, *more: SiteFile(OnDisk(path), path, more))
        self._first_views: dict[str, View] = {}
        if config:
            self.site_file().site()
        else:
            self._store = open_store(str(out))

    def store(self) -> Store | None:
        if not self._store and (self._out / "cameras.json").exists():
            self._store = open_store(str(self._out))
        return self._store

    def _status(self) -> Status | None:
        with contextlib.suppress(FileNotFoundError):
            return Status.model_validate_json((self._folder / STATUS).read_bytes())
        return None

    def site_file(self) -> SiteFile:
        if status := self._status():
            return self._site_file(
                self._config or self._out / status.origin.config, *status.origin.sources
            )
        if not self._config:
            raise NotFound("this run names no site file; start the console with --config")
        return self._site_file(self._config)

    def model(self) -> str:
        return status.origin.model if (status := self._status()) else load_settings().model

    def state(self) -> State:
        if status := self._status():
            if status.finished:
                return State("finished", None, status.cameras)
            stalled = time.time() - status.time_s > _STALLED_S
            return State("stalled" if stalled else "running", status.refusal, status.cameras)
        cameras = self.site_file().site().cameras if self._config else {}
        health = {name: Health(source=c.shown_source, live=c.live) for name, c in cameras.items()}
        return State("finished" if self.store() else "waiting", None, health)

    def evidence(self, name: str) -> bytes | None:
        return Folder(self._out / "evidence").read(name)

    def _require(self, camera: str) -> None:
        if camera not in self.state().cameras or {"/", "\\", "\0"} & set(camera):
            raise NotFound(f"there is no camera {camera[:200]!r}")

    def view(self, camera: str) -> View:
        self._require(camera)
        if self.state().phase == "running":
            with contextlib.suppress(OSError):  # The run encodes pictures while this is fresh.
                (self._folder / f"{camera}.wanted").touch()
        try:
            view = View.model_validate_json((self._folder / f"{camera}.view").read_bytes())
        except FileNotFoundError:
            return self._first_view(camera)
        with contextlib.suppress(InvalidInput):  # A mask may be newer than the picture.
            if (site := self.site_file().site()).masks:
                view.jpeg = private_jpeg(from_bytes(view.jpeg, camera), site, camera)
        return view

    def _first_view(self, name: str) -> View:
        """Straight from the source, to draw on before the first run."""
        if not self._config or self._status():
            raise NotFound("no picture yet")
        site = self.site_file().site()
        if name not in self._first_views:
            camera = site.camera(name)
            source = stream_url(name, camera) if camera.live else Path(camera.source)
            with contextlib.closing(Decoder(source, _CONNECT_S if camera.live else None)) as video:
                if not (picture := next(video.pictures(), None)):
                    raise NotFound("no picture yet")
                rgb = picture.rgb(input_size(picture.size_wh, 1280))
            jpeg = private_jpeg(rgb, site.model_copy(update={"masks": {}}), name)
            self._first_views[name] = View(jpeg=jpeg, size_wh=picture.size_wh)
        view = self._first_views[name]
        return view.model_copy(
            update={"jpeg": private_jpeg(from_bytes(view.jpeg, name), site, name)}
        )

    def tracks(self, camera: str, tail: bool = False) -> Iterable[Tracks | StreamEnd]:
        self._require(camera)
        return Tape(self._folder, camera).read(tail)

    def sightings(self, identity: str) -> list[Sighting]:
        """identities.csv joins the tracks of those who have left; re-ID's findings, the rest."""
        if not self.store():
            return []
        cameras, pairs = {as_text(name): name for name in self.state().cameras}, []
        with fileinput.FileInput(
            sorted(self._out.glob("identities*.csv")), encoding="utf-8"
        ) as file:
            for row in csv.reader(file):
                if len(row) == 3 and row[0] in cameras and row[1].isdigit():
                    first, _, number = row[2].rpartition("/")
                    own = track_name(cameras[row[0]], int(row[1]))
                    pairs.append((own, f"{cameras.get(first)}/{number}"))
        with contextlib.closing(database_of(self._out)) as database:
            found = database.rows(tables.identities.select())
        recognised = [(track_name(row.camera, row.track_id), row.identity) for row in found]
        return sightings_of(
            identity, pairs, recognised, {n: self._cuts(n) for n in cameras.values()}
        )

    def _cuts(self, camera: str) -> list[Cut]:
        with contextlib.suppress(FileNotFoundError):
            return Cuts.model_validate_json((self._folder / f"{camera}.cuts").read_bytes()).cuts
        return []
