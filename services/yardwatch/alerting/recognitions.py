"""What re-ID has found in a run, kept on disk until its end needs it."""

import functools
import json
import tempfile
from pathlib import Path
from typing import IO

from yardwatch.alerting.identities import Identities
from yardwatch.core.messages import Recognition

_KEPT_BYTES = 12_000_000  # At least as many tracks as `Identities` holds.


class Recognitions:
    """Ask it only once all have been added."""

    def __init__(self, folder: Path, kept_bytes: int = _KEPT_BYTES) -> None:
        self._folder, self._kept_bytes = folder, kept_bytes

    @functools.cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self._folder)

    def add(self, found: Recognition) -> None:
        file, row = self._file, [found.camera, found.track_id, found.identity, found.beside]
        file.write(json.dumps(row).encode() + b"\n")
        if file.tell() > 2 * self._kept_bytes:
            file.seek(self._kept_bytes)
            newer = file.read().partition(b"\n")[2]
            file.truncate(file.seek(0))
            file.write(newer)

    @functools.cached_property
    def _identities(self) -> Identities:
        identities = Identities()
        with self._file as file:
            file.seek(0)
            for camera, track_id, identity, beside in map(json.loads, file):
                identities.add(Recognition(camera, track_id, identity, 0, 0, {}, tuple(beside)))
        return identities

    def identity(self, camera: str, track_ids: tuple[int, ...]) -> str | None:
        return self._identities.identity(camera, track_ids)
