"""Each camera's latest tracks, kept on disk so that a changed rule can be tried against them."""

import base64
import contextlib
import itertools
import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from yardwatch.core.messages import Ending, Stamp, StreamEnd, Tracks

_PART_BYTES = 16_000_000  # A camera has two parts at most.
_TAIL_S, _READ_BYTES = 6, 1 << 18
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


def _backwards(path: Path) -> Iterator[bytes]:
    """Its lines, the last first."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        first = b""
        for start in reversed(range(0, file.seek(0, 2), _READ_BYTES)):
            file.seek(start)
            first, *whole = (file.read(_READ_BYTES) + first).split(b"\n")
            yield from reversed(whole)
        yield first


def _rows(lines: Iterable[bytes]) -> Iterator[list[Any]]:
    for line in lines:
        with contextlib.suppress(ValueError):  # Cut off by a write in progress or a full disk.
            yield json.loads(line)


def _latest(backwards: Iterable[list[Any]]) -> list[list[Any]]:
    rows, since_s = [], -math.inf
    for row in backwards:
        if len(row) > 2 and row[1] < (since_s := max(since_s, row[1] - _TAIL_S)):
            break
        rows.append(row)
    return rows


class Tape:
    def __init__(self, folder: Path, camera: str) -> None:
        self._camera = camera
        self._older, self._newer = (folder / f"{camera}.{n}.tracks" for n in ("older", "newer"))

    def append(self, lines: Iterable[str]) -> None:
        with self._newer.open("a", encoding="ascii") as file:
            file.writelines(lines)
            full = file.tell() > _PART_BYTES
        if full:
            self._newer.replace(self._older)

    def read(self, tail: bool = False) -> Iterator[Tracks | StreamEnd]:
        """All that is kept, or only the last few seconds of it."""
        lines = itertools.chain(_backwards(self._newer), _backwards(self._older))
        for row in reversed(_latest(_rows(lines))) if tail else _rows(reversed(list(lines))):
            if len(row) == 2:
                yield StreamEnd(self._camera, row[0], Ending(row[1]))
            else:
                yield _tracks(Stamp(self._camera, row[0], row[1], row[2], (row[3], row[4])), row[5])
