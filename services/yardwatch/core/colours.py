"""A cheap description of what a person wears, to tell two people apart and never to join them."""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Boxes, Floats, Image, Storable

# (N, LENGTH) unit rows; a zero row means that nothing is known.
Colours: TypeAlias = Annotated[NDArray[np.float32], Storable]

_LEVELS, _BANDS = 5, 2
_BINS = _LEVELS**3
LENGTH = _BANDS * _BINS
_ACROSS = np.linspace(0.25, 0.75, 8)  # The middle of the box holds the least background.
_DOWN = np.linspace(0.15, 0.9, 24)
_SAMPLES = len(_ACROSS) * len(_DOWN)
_LEVEL_OF = (np.sqrt(np.arange(256) / 256) * _LEVELS).astype(np.intp)  # Finer in dark clothes.
_BAND_START = (np.arange(len(_DOWN)) * _BANDS // len(_DOWN) * _BINS)[:, None]


def unknown_colours(count: int) -> Colours:
    return np.zeros((count, LENGTH), np.float32)


def describe(rgb: Image, boxes: Boxes) -> Colours:
    """Square-rooted colour histograms of the upper and lower body."""
    height, width = rgb.shape[:2]
    xs = (boxes[:, 0:1] + (boxes[:, 2:3] - boxes[:, 0:1]) * _ACROSS).clip(0, width - 1)
    ys = (boxes[:, 1:2] + (boxes[:, 3:4] - boxes[:, 1:2]) * _DOWN).clip(0, height - 1)
    levels = _LEVEL_OF[rgb[ys.astype(np.intp)[:, :, None], xs.astype(np.intp)[:, None]]]
    bins = (levels[..., 0] * _LEVELS + levels[..., 1]) * _LEVELS + levels[..., 2] + _BAND_START
    bins += LENGTH * np.arange(len(boxes))[:, None, None]
    counts = np.bincount(bins.ravel(), minlength=LENGTH * len(boxes)).reshape(-1, LENGTH)
    return from_counts(counts)


def from_counts(counts: NDArray[np.integer]) -> Colours:
    return np.sqrt(counts / _SAMPLES, dtype=np.float32)


def to_counts(described: Colours) -> NDArray[np.uint8]:
    """All that `describe` found, in a quarter of the bytes."""
    return np.rint(described**2 * _SAMPLES).astype(np.uint8)


def difference(a: Colours, b: Colours) -> Floats:
    """(len(a), len(b)): 0 for the same or unknown clothes, 1 for no colour in common."""
    return np.asarray(np.vecdot(a, a)[:, None] * np.vecdot(b, b) - a @ b.T, np.float64)


def blended(old: Colours, new: Colours, shares: Floats) -> Colours:
    """Move each row of `old` towards `new` by its share."""
    mixed = old + shares[:, None].astype(np.float32) * (new - old)
    return np.asarray(mixed / (np.sqrt(np.vecdot(mixed, mixed))[:, None] + 1e-9))
