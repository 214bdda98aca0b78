"""Reads a file of MOTChallenge detections."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from yardwatch.core.arrays import Floats
from yardwatch.core.colours import unknown_colours
from yardwatch.core.errors import InvalidInput
from yardwatch.core.limits import MAX_BOXES
from yardwatch.core.messages import Detections, Stamp
from yardwatch.runtime.files import MAX_TEXT_BYTES
from yardwatch.runtime.sheets import Sheet

_NEEDED = ("frame", "left", "top", "width", "height", "score")
_USUAL = ("frame", "id", *_NEEDED[1:])
_WORDS = {
    "frame": "frame_id frame_number",
    "left": "bb_left bbox_left x1 xmin x_min",
    "top": "bb_top bbox_top y1 ymin y_min",
    "width": "bb_width bbox_width w",
    "height": "bb_height bbox_height h",
    "score": "conf confidence",
    "another kind of box": "right bottom x2 y2 xmax ymax x_max y_max cx cy xc yc x_center y_center",
}
_SYNONYMS = {word: name for name, words in _WORDS.items() for word in words.split()}


def read_detections(path: Path, fps: float) -> Iterator[Detections]:
    """One message for each frame that has rows, in order. The file is checked before the first."""
    table = _read_table(path)
    table = table[np.argsort(table[:, 0], kind="stable")]
    numbers, starts, counts = np.unique(table[:, 0], return_index=True, return_counts=True)
    if counts.max() > MAX_BOXES:
        raise InvalidInput(
            f"{path}: frame {numbers[counts.argmax()]:.0f} has {counts.max():,} boxes, "
            f"over the limit of {MAX_BOXES:,}"
        )
    with np.errstate(invalid="ignore", over="ignore"):  # The tracker drops such boxes.
        table[:, 3:5] += table[:, 1:3]
    return (
        Detections(
            Stamp(path.stem, int(number), number / fps, number / fps, (0, 0)),
            rows[:, 1:5],
            rows[:, 5],
            unknown_colours(len(rows)),
            np.zeros(len(rows)),
        )
        for number, rows in zip(numbers.tolist(), np.split(table, starts[1:]), strict=True)
    )


def _read_table(path: Path) -> Floats:
    """The `_NEEDED` columns."""
    sheet = Sheet(path, _NEEDED, MAX_TEXT_BYTES, _USUAL, _SYNONYMS)
    table = np.column_stack([sheet.numbers(name, gaps=False, limit=np.inf) for name in _NEEDED])
    frames, sizes, scores = table[:, 0], table[:, 3:5], table[:, 5]
    for row in np.flatnonzero(frames != frames.clip(0, 1e12).round())[:1].tolist():
        raise sheet.error(row, f"the frame {frames[row]:g} is not a whole number from 0")
    for row in np.flatnonzero(np.isfinite(scores) & ((scores < 0) | (scores > 1)))[:1].tolist():
        raise sheet.error(row, f"the score {scores[row]:g} is not from 0 to 1")
    if 0 < sizes[np.isfinite(sizes)].max(initial=0) <= 1:
        raise InvalidInput(f"{path}: the boxes are fractions of the picture; give them in pixels")
    table[np.isinf(scores), 5] = np.nan
    return table
