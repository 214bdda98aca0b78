"""A decoded frame, which is scaled, converted and turned upright on demand."""

import functools
import threading
from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from yardwatch.core.arrays import Image
from yardwatch.ingest.reel import Origin
from yardwatch.runtime.stopwatch import Work, timed

_SCALABLE_FORMATS = ("yuv420p", "yuvj420p", "yuvj422p")


class _Scalers(threading.local):
    """Setting up a scaler costs more than using it, so each thread keeps one for each size."""

    def __init__(self) -> None:
        self.get = functools.lru_cache(maxsize=128)(lambda *_job: VideoReformatter())


_scalers = _Scalers()


@dataclass(frozen=True, slots=True)
class Picture:
    """A decoded frame, not yet converted: most are never looked at."""

    _frame: av.VideoFrame
    _quarter_turns: int
    number: int  # From 1; a picture that could not be decoded keeps its number.
    timestamp_s: float | None
    packet: int | None = None
    origin: Origin | None = None

    @property
    def size_wh(self) -> tuple[int, int]:
        return self._turned((self._frame.width, self._frame.height))

    @timed(Work.SCALING)
    def rgb(self, size_wh: tuple[int, int]) -> Image:
        width, height = self._turned(size_wh)
        # Scaling first and converting after takes less than half the time of doing both at once.
        steps = (None, "rgb24") if self._frame.format.name in _SCALABLE_FORMATS else ("rgb24",)
        frame = self._frame
        for pixel_format in steps:
            scaler = _scalers.get(frame.width, frame.height, size_wh, pixel_format)
            frame = scaler.reformat(
                frame, width, height, pixel_format, interpolation="AREA", threads=1
            )
        upright = np.rot90(frame.to_ndarray(), self._quarter_turns)
        # A copy for the caller to draw on, even if the frame was RGB of this size already.
        return np.array(upright, np.uint8, order="C", copy=frame is self._frame or None)

    def grey(self, size_wh: tuple[int, int]) -> NDArray[np.uint8]:
        """Sampled rather than averaged."""
        frame, (width, height) = self._frame, self._turned(size_wh)
        scaler = _scalers.get(frame.width, frame.height, size_wh, "gray")
        grey = scaler.reformat(frame, width, height, "gray", interpolation="POINT", threads=1)
        return np.array(np.rot90(grey.to_ndarray(), self._quarter_turns), np.uint8, order="C")

    def _turned(self, size_wh: tuple[int, int]) -> tuple[int, int]:
        return (size_wh[1], size_wh[0]) if self._quarter_turns % 2 else size_wh
