"""A decoded frame, which is scaled, converted and turned upright on demand."""

import functools
import threading
from dataclasses import dataclass
from typing import Any

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from yardwatch.core.arrays import Image
from yardwatch.ingest.reel import Origin
from yardwatch.models.detector import resized
from yardwatch.runtime.stopwatch import Work, timed

_PLANAR = ("yuv420p", "yuvj420p", "yuvj422p")


class _Scalers(threading.local):
    """Setting up a scaler costs more than using it, so each thread keeps one for each size."""

    def __init__(self) -> None:
        self.get = functools.lru_cache(maxsize=128)(lambda *_job: VideoReformatter())


_scalers = _Scalers()


def _converted(
    frame: av.VideoFrame, size_wh: tuple[int, int], pixel_format: str, method: str
) -> NDArray[Any]:
    scaler = _scalers.get(frame.width, frame.height, size_wh, pixel_format)
    result = scaler.reformat(frame, *size_wh, pixel_format, interpolation=method, threads=1)
    return result.to_ndarray()


def _is_plain(frame: av.VideoFrame) -> bool:
    """Whether it has planes of bytes, from the top down."""
    return frame.format.name in _PLANAR and frame.planes[0].line_size > 0


def _is_usual(shape: float) -> bool:
    """From 704x576 to 4096x2160."""
    return 1.2 < shape < 1.9


def _samples(plane: VideoPlane) -> Image:
    shape, strides = (plane.height, plane.width), (plane.line_size, 1)
    return np.ndarray(shape, np.uint8, memoryview(plane), strides=strides)


@dataclass(frozen=True, slots=True)
class Picture:
    """A decoded frame, not yet converted: most are never looked at."""

    _frame: av.VideoFrame
    _quarter_turns: int
    number: int  # From 1; a picture that could not be decoded keeps its number.
    timestamp_s: float | None
    packet: int | None = None
    origin: Origin | None = None
    pixel_aspect: float = 1  # A pixel's width over its height, as the stream claims.

    @property
    def size_wh(self) -> tuple[int, int]:
        return self._turned((self._frame.width, self._frame.height))

    @property
    def true_wh(self) -> tuple[int, int]:
        """With square pixels, where that turns a shape which no camera sees into a usual one."""
        width, height, aspect = self._frame.width, self._frame.height, self.pixel_aspect
        if not _is_usual(width / height) and _is_usual(aspect * width / height):
            width, height = round(width * max(1, aspect)), round(height / min(1, aspect))
        return self._turned((width, height))

    @timed(Work.SCALING)
    def rgb(self, size_wh: tuple[int, int]) -> Image:
        """A copy, for the caller to draw on."""
        frame, (width, height) = self._frame, self._turned(size_wh)
        if _is_plain(frame) and (width, height) != (frame.width, frame.height):
            # Plane by plane in OpenCV is quicker than FFmpeg.
            frame = av.VideoFrame(width, height, frame.format.name)
            frame.colorspace, frame.color_range = self._frame.colorspace, self._frame.color_range
            for source, target in zip(self._frame.planes, frame.planes, strict=True):
                _samples(target)[:] = resized(_samples(source), (target.width, target.height))
        rgb = _converted(frame, (width, height), "rgb24", "AREA")
        return self._upright(rgb.copy() if frame.format.name == "rgb24" else rgb)

    def grey(self, size_wh: tuple[int, int]) -> Image:
        """Sampled rather than averaged, with the source's own black and white."""
        frame, size_wh = self._frame, self._turned(size_wh)
        if not _is_plain(frame):
            return self._upright(_converted(frame, size_wh, "gray", "POINT").copy())
        luma = cv2.resize(_samples(frame.planes[0]), size_wh, interpolation=cv2.INTER_NEAREST)
        return self._upright(luma)

    def _upright(self, pixels: NDArray[Any]) -> Image:
        turns = self._quarter_turns
        return np.ascontiguousarray(np.rot90(pixels, turns) if turns else pixels)

    def _turned(self, size_wh: tuple[int, int]) -> tuple[int, int]:
        return (size_wh[1], size_wh[0]) if self._quarter_turns % 2 else size_wh
