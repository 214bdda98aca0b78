"""The report's small copies of snapshots."""

import base64
from pathlib import Path

import cv2

from yardwatch.core.arrays import Image
from yardwatch.core.errors import InvalidInput
from yardwatch.models.detector import resized
from yardwatch.runtime.files import read_image
from yardwatch.runtime.images import to_jpeg
from yardwatch.runtime.stopwatch import Work, timed

MAX_PICTURES = 300
_WIDTH_PX, _QUALITY = 640, 78


def _small(rgb: Image) -> bytes:
    width = min(rgb.shape[1], _WIDTH_PX)
    return to_jpeg(resized(rgb, (width, max(1, len(rgb) * width // rgb.shape[1]))), _QUALITY)


class Thumbnails:
    """Shrinking a snapshot while it is at hand spares decoding it when the run ends."""

    def __init__(self, out: Path) -> None:
        self._out, self._jpegs = out, dict[str, bytes]()

    @timed(Work.RESULTS)
    def add(self, url: str, rgb: Image) -> None:
        if len(self._jpegs) < MAX_PICTURES or url in self._jpegs:
            self._jpegs[url] = _small(rgb)

    def data_url(self, url: str) -> str | None:
        """None once the snapshot is gone."""
        path = self._out / url
        jpeg = self._jpegs.get(url) if path.exists() else None
        try:
            jpeg = jpeg or _small(read_image(path, cv2.IMREAD_COLOR_RGB))
        except InvalidInput:
            return None
        return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
