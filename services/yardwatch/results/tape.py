"""Each camera's latest tracks, kept on disk so that a changed rule can be tried against them."""

import base64
import json
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from yardwatch.core.messages import Ending, Stamp, StreamEnd, Tracks

_PART_BYTES = 16_000_000  # A camera has two parts at most.
_TAIL_BYTES = 200_000
_ARRAYS = [part.name for part in fields(Tracks)]


def _packed(array: Any) -> list[Any]:
    return [array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()]


def _array(packed: list[Any]) -> Any:
    return np.frombuffer(bytearray(base64.b64decode(packed[2])), packed[0]).reshape(packed[1])


def _plain(tracks: Tracks) -> dict[str, Any]:
    arrays = {n: a for n in _ARRAYS if isinstance(a := getattr(tracks, n), np.ndarray)}
    arrays["colours"] = np.rint(tracks.colours * 255).astype(np.uint8)  # As between services.
    return {
        "arrays": {name: _packed(array) for name, array in arrays.items()},
        "sightings": {label: _packed(rows) for label, rows in tracks.sightings.items()},
        "things": tracks.things and _plain(tracks.things),
    }


def _tracks(stamp: Stamp, plain: dict[str, Any]) -> Tracks:
    arrays = {name: _array(packed) for name, packed in plain["arrays"].items()}
    arrays["colours"] = np.divide(arrays["colours"], 255, dtype=np.float32)
    sightings = {label: _array(packed) for label, packed in plain["sightings"].items()}
    things = plain["things"] and _tracks(stamp, plain["things"])
    return Tracks(stamp, **arrays, sightings=sightings, things=things)


def line_of(message: Tracks | StreamEnd) -> str:
    if isinstance(message, StreamEnd):
        return json.dumps([message.time_s, message.ending]) + "\n"
    stamp = message.stamp
    place = stamp.number, stamp.time_s, stamp.offset_s, *stamp.size_wh
    return json.dumps([*place, _plain(message)], separators=(",", ":")) + "\n"


class Tape:
    def __init__(self, folder: Path, camera: str) -> None:
        self._camera = camera
        self._older, self._newer = (folder / f"{camera}.{n}.tracks" for n in ("older", "newer"))

    def append(self, lines: list[str]) -> None:
        with self._newer.open("a", encoding="ascii") as file:
            file.writelines(lines)
            full = file.tell() > _PART_BYTES
        if full:
            self._newer.replace(self._older)

    def read(self, tail: bool = False) -> Iterator[Tracks | StreamEnd]:
        """All that is kept, or only the last few seconds of it."""
        data = b""
        for path in (self._newer, self._older):
            if tail and len(data) >= _TAIL_BYTES:
                break
            try:
                with path.open("rb") as file:
                    file.seek(max(0, file.seek(0, 2) - _TAIL_BYTES) if tail else 0)
                    data = file.read() + data
            except FileNotFoundError:
                continue
        for line in data.splitlines():
            try:
                row = json.loads(line)
            except ValueError:  # Cut off by the seek, a write in progress or a full disk.
                continue
            if len(row) == 2:
                yield StreamEnd(self._camera, row[0], Ending(row[1]))
            else:
                yield _tracks(Stamp(self._camera, row[0], row[1], row[2], (row[3], row[4])), row[5])
