"""A picture's JPEG, from which that of a marked copy is made for a fraction of the cost."""

import itertools
import math
import re

import numpy as np

from yardwatch.core.arrays import Image
from yardwatch.runtime.images import to_jpeg

_UNIT_PX, _FEWEST_UNITS = 16, 12  # A unit is JPEG's MCU. Shorter strips make a larger file.
_SCAN, _SCAN_HEADER_BYTES, _END = b"\xff\xda", 14, b"\xff\xd9"
_RESTARTS = [bytes([0xFF, 0xD0 + n]) for n in range(8)]
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")


def _split(jpeg: bytes) -> tuple[bytes, list[bytes]]:
    """Its header, and its strips."""
    start = jpeg.index(_SCAN) + _SCAN_HEADER_BYTES
    return jpeg[:start], _RESTART.split(jpeg[start : -len(_END)])


class Jpeg:
    """Restart markers part it into a grid of strips, each of which is coded on its own."""

    def __init__(self, rgb: Image, quality: int) -> None:
        units = math.ceil(rgb.shape[1] / _UNIT_PX)
        self._units = next((n for n in range(_FEWEST_UNITS, units) if not units % n), units)
        self._rgb, self._quality, self._columns = rgb, quality, units // self._units
        self.data = to_jpeg(rgb, quality, self._units)

    def like(self, marked: Image) -> bytes:
        """The very bytes that encoding the whole of `marked` would give."""
        changed, strip_px = (marked != self._rgb).reshape(len(marked), -1), self._units * _UNIT_PX
        rows = np.flatnonzero(changed.any(1)) // _UNIT_PX
        if not rows.size:
            return self.data
        columns = np.flatnonzero(changed.any(0)) // (3 * strip_px)
        top, bottom, left, right = rows[0], rows[-1] + 1, columns[0], columns[-1] + 1
        part = marked[top * _UNIT_PX : bottom * _UNIT_PX, left * strip_px : right * strip_px]
        header, strips = _split(self.data)
        places = itertools.product(range(top, bottom), range(left, right))
        _, new = _split(to_jpeg(part, self._quality, self._units))
        for (row, column), strip in zip(places, new, strict=True):
            strips[row * self._columns + column] = strip
        marks = zip(strips[:-1], itertools.cycle(_RESTARTS))
        return b"".join([header, *itertools.chain(*marks), strips[-1], _END])
