"""What every format is read into."""

import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import read_image

Box = tuple[str, bool, list[float]]  # A class, whether it is sure, and xyxy pixels.
_MAX_SKEW = 1.1


@dataclass(frozen=True)
class Labelled:
    path: Path
    names: list[str]
    boxes: NDArray[np.float32]  # (N, 4) xyxy, as fractions of the picture.
    sure: NDArray[np.bool_]  # False for a crowd, or an object that is marked as difficult.

    def spelt_as(self, listed: Collection[str]) -> "Labelled":
        return replace(self, names=[spelling(name, listed) for name in self.names])


def _plain(name: str) -> list[str]:
    return unicodedata.normalize("NFKC", name).casefold().split()


def spelling(name: str, listed: Collection[str]) -> str:
    """The listed name that differs from this one only in case or spacing, or else this one."""
    if name in listed:
        return name
    return next((other for other in listed if _plain(other) == _plain(name)), name)


def from_pixels(
    path: Path, stated_wh: tuple[float, float], rows: Iterable[Box], source: Path
) -> Labelled:
    """The picture may have been scaled since it was labelled at `stated_wh`, or that may be 0."""
    real_wh = read_image(path, cv2.IMREAD_GRAYSCALE).shape[::-1]
    width, height = stated_wh if all(stated_wh) else real_wh
    if not 1 / _MAX_SKEW < (width / height) / (real_wh[0] / real_wh[1]) < _MAX_SKEW:
        raise InvalidInput(
            f"{source}: {path.name} is labelled as {width:g}x{height:g} but is "
            f"{real_wh[0]}x{real_wh[1]} upright; it has been turned or cut since"
        )
    names, sure, corners = list(zip(*rows, strict=True)) or ((), (), ())
    pairs = np.reshape(corners, (-1, 2, 2)) / (width, height)
    boxes = np.hstack([pairs.min(1), pairs.max(1)]).astype(np.float32)  # Some draw right to left.
    if not (np.abs(boxes - 0.5) < 1).all():
        raise InvalidInput(f"{source}: a box lies far outside {path.name}")
    if len(boxes) and np.max(corners) <= 1:
        raise InvalidInput(f"{source}: the boxes of {path.name} are fractions, not pixels")
    return Labelled(path, list(names), boxes.clip(0, 1), np.array(sure, np.bool_))
