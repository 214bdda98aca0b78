"""Tracks a file of MOTChallenge detections."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from yardwatch.core.arrays import Floats
from yardwatch.core.colours import unknown_colours
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Detections, Stamp
from yardwatch.runtime.files import read_text

MAX_PER_FRAME = 5000
_COLUMNS = "frame,id,left,top,width,height,score"


def read_detections(path: Path, fps: float) -> Iterator[Detections]:
    """One message for each frame that has rows, in order. The file is checked before the first."""
    table = _read_table(path)
    table = table[np.argsort(table[:, 0], kind="stable")]
    numbers, starts, counts = np.unique(table[:, 0], return_index=True, return_counts=True)
    if counts.max() > MAX_PER_FRAME:
        raise InvalidInput(
            f"{path}: frame {numbers[counts.argmax()]:.0f} has {counts.max()} boxes, "
            f"over the limit of {MAX_PER_FRAME}"
        )
    table[:, 4:6] += table[:, 2:4]
    return (
        Detections(
            Stamp(path.stem, int(number), number / fps, number / fps, (0, 0)),
            rows[:, 2:6],
            rows[:, 6],
            unknown_colours(len(rows)),
            np.zeros(len(rows)),
        )
        for number, rows in zip(numbers.tolist(), np.split(table, starts[1:]), strict=True)
    )


def _read_table(path: Path) -> Floats:
    """(N, 7) numbers. Any usual separator will do, and lines of words may precede the rows."""
    rows: list[list[float]] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        line = line.replace('"', "").strip()
        if ";" in line or "\t" in line or "|" in line:  # Then a comma can only be a decimal one.
            fields = re.split(r"[;\t|]", line.replace(",", "."))
        else:
            fields = line.split("," if "," in line else None)
        if not any(field.strip() for field in fields) or line.startswith("#"):
            continue
        try:
            frame, _, *rest = fields
            row = [float(frame), -1, *map(float, rest[:5])]
        except ValueError:
            row = []
        if not row and not rows and not re.match(r"\s*[-\d.]+\s*$", fields[0]):
            _check_header(path, number, fields)
            continue
        if len(row) < 7 or row[0] < 0 or not row[0].is_integer() or row[0] > 1e12:
            raise InvalidInput(f"{path}, line {number}: expected {_COLUMNS}, not {line[:80]!r}")
        if math.isfinite(row[6]) and not 0 <= row[6] <= 1:
            raise InvalidInput(f"{path}, line {number}: the score {row[6]:g} is not from 0 to 1")
        rows.append(row)
    if not rows:
        raise InvalidInput(f"{path}: no rows of {_COLUMNS}")
    return np.array(rows)


def _check_header(path: Path, number: int, fields: list[str]) -> None:
    """Refuse a header which shows that the columns are in another order."""
    names = [field.strip().lower() for field in fields]
    for index, expected in enumerate(_COLUMNS.split(",")):
        if len(names) >= 7 and expected in names and names.index(expected) != index:
            raise InvalidInput(f"{path}, line {number}: the columns must be {_COLUMNS}")
