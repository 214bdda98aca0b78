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
_COLUMNS, _ROWS = 8, 24
_SAMPLES = _COLUMNS * _ROWS
# From a box's two sides to the places between them. Its middle holds the least background.
_ACROSS = np.linspace((0.75, 0.25), (0.25, 0.75), _COLUMNS).T
_DOWN = np.linspace((0.85, 0.15), (0.1, 0.9), _ROWS).T
_LEVEL_OF = (np.sqrt(np.arange(256) / 256) * _LEVELS).astype(np.intp)  # Finer in dark clothes.
_BAND_START = (np.arange(_ROWS) * _BANDS // _ROWS * _BINS)[:, None]


def unknown_colours(count: int) -> Colours:
    return np.zeros((count, LENGTH), np.float32)


def describe(rgb: Image, boxes: Boxes) -> Colours:
    """Square-rooted colour histograms of the upper and lower body."""
    height, width = rgb.shape[:2]
    xs = np.minimum(np.maximum(boxes[:, ::2] @ _ACROSS, 0), width - 1).astype(np.intp)
    ys = np.minimum(np.maximum(boxes[:, 1::2] @ _DOWN, 0), height - 1).astype(np.intp)
    samples = rgb.reshape(-1, 3).take(width * ys[:, :, None] + xs[:, None], 0)
    levels = _LEVEL_OF.take(samples)
    bins = (levels[..., 0] * _LEVELS + levels[..., 1]) * _LEVELS + levels[..., 2] + _BAND_START
    bins += np.arange(0, LENGTH * len(boxes), LENGTH)[:, None, None]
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
