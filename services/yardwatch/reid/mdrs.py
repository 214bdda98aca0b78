"""Multi-dimensional re-identification scoring, from section 2.4 of the CSPC-BRS paper.

The paper names its features without defining them. Here they are histograms of horizontal bands,
weighted towards the middle of the box, and square-rooted so that no one colour swamps the rest.
"""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Image, Storable
from yardwatch.core.reid import MdrsWeights

Halves: TypeAlias = Annotated[NDArray[np.float16], Storable]

_WIDTH, _HEIGHT, _BANDS = 32, 64, 6
_BAND = np.searchsorted((12, 22, 32, 42, 52), np.arange(_HEIGHT), "right")[:, None]  # Head to feet.
_WEIGHT = np.outer(
    np.interp(np.arange(_HEIGHT), (0, 10, 14, 46, 63), (0.15, 0.4, 1, 1, 0.15)),
    np.exp(-0.5 * (np.linspace(-1, 1, _WIDTH) / 0.3) ** 2),
).ravel()
_BINS = {"hsv": 52, "rgb": 64, "grey": 8, "pattern": 16, "edges": 16}
_STARTS = _BANDS * np.cumsum([0, *_BINS.values()])[:-1]
_EDGE_STRENGTH = 60
_STILL = 0.1  # Heights a second.


@dataclass(frozen=True, slots=True)
class Looks:
    """What MDRS takes from a crop, or the mean of that over several."""

    histograms: Halves  # Those of `_BINS`, end to end, each of unit length.
    complexity: float  # The share of it that is edges.
    aspect: float  # The box's height over its width.


@dataclass(frozen=True, slots=True)
class Gait:
    """Size and motion, in units that `frame` names: one plane's metres, or one camera's pixels."""

    frame: str
    height: float
    velocity_xy: tuple[float, float]


def _unit(histograms: NDArray[Any]) -> Halves:
    lengths = np.sqrt(np.add.reduceat(histograms**2, _STARTS))
    unit = histograms / np.repeat(lengths, _BANDS * np.array([*_BINS.values()]))
    return np.asarray(unit, np.float16)


def describe(crop: Image, aspect: float) -> Looks:
    rgb = cv2.resize(crop, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA)
    hue, saturation, value = np.moveaxis(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV).astype(int), 2, 0)
    coloured = 4 + (hue + 7) % 180 // 15 * 4 + 2 * (saturation > 110) + (value > 128)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    around = np.pad(grey, 1, "edge")
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    across, down = cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)
    strength = np.hypot(across, down)
    slope = (np.arctan2(np.abs(down), np.abs(across)) * 2.5).astype(int)  # Alike in a mirror.
    codes = {
        "hsv": np.where((saturation < 40) | (value < 40), value // 64, coloured),
        "rgb": (rgb // 64) @ np.array([16, 4, 1]),
        "grey": grey.astype(int) // 32,
        "pattern": sum((other > grey + 4) << bit for bit, other in enumerate(neighbours)),
        "edges": 4 * slope + np.searchsorted((20, _EDGE_STRENGTH, 160), strength),
    }
    counts = [
        np.bincount((codes[name] + bins * _BAND).ravel(), _WEIGHT, bins * _BANDS)
        for name, bins in _BINS.items()
    ]
    complexity = np.average(strength.ravel() > _EDGE_STRENGTH, weights=_WEIGHT)
    return Looks(_unit(np.sqrt(np.concatenate(counts))), float(complexity), aspect)


def blended(old: Looks, new: Looks, share: float) -> Looks:
    """`old`, moved towards `new` by the share."""
    return Looks(
        _unit((1 - share) * old.histograms.astype(np.float32) + share * new.histograms),
        old.complexity + share * (new.complexity - old.complexity),
        old.aspect + share * (new.aspect - old.aspect),
    )


def _ratio(a: Any, b: Any) -> Any:
    return 1 - np.abs(a - b) / np.maximum(np.maximum(a, b), 1e-6)


def look_parts(these: list[Looks], those: list[Looks]) -> dict[str, NDArray[np.float32]]:
    """Colour, texture and shape, each (len(these), len(those)) and from 0 to 1."""
    a, b = (np.array([x.histograms for x in side], np.float32) for side in (these, those))
    split = _STARTS[3]
    shapes_a, shapes_b = (
        np.array([(x.complexity, x.aspect) for x in side], np.float32) for side in (these, those)
    )
    return {
        "colour": np.minimum(a[:, :split] @ b[:, :split].T / 3, 1),
        "texture": np.minimum(a[:, split:] @ b[:, split:].T / 2, 1),
        "shape": _ratio(shapes_a[:, None], shapes_b).mean(2),
    }


def centred_cosines(a: NDArray[np.float32], b: NDArray[np.float32]) -> NDArray[np.float32]:
    """Between two sets of rows, once the mean of its own set is taken from each row."""
    a, b = (rows - rows.mean(0) for rows in (a, b))
    lengths = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    return np.asarray(a @ b.T / (lengths + 1e-3))


def centred_parts(these: list[Looks], those: list[Looks]) -> dict[str, NDArray[np.float32]]:
    """Colour and texture, by how each stands out from the others on its side."""
    a, b = (np.array([x.histograms for x in side], np.float32) for side in (these, those))
    spans = {"colour": slice(_STARTS[3]), "texture": slice(_STARTS[3], None)}
    return {name: centred_cosines(a[:, span], b[:, span]) for name, span in spans.items()}


def gait_parts(a: Gait | None, b: Gait | None) -> dict[str, float]:
    """Size and motion, if they were measured in the same units. Standing has no direction."""
    if not a or not b or a.frame != b.frame:
        return {}
    parts = {"size": float(_ratio(a.height, b.height))}
    speed_a, speed_b = np.hypot(*a.velocity_xy), np.hypot(*b.velocity_xy)
    if speed_a > _STILL * a.height and speed_b > _STILL * b.height:
        parts["motion"] = float(1 + np.dot(a.velocity_xy, b.velocity_xy) / speed_a / speed_b) / 2
    return parts


def time_part(gap_s: float, limit_s: float) -> float:
    return max(0.0, 1 - max(0.0, gap_s) / limit_s)


def mdrs(parts: dict[str, Any], weights: MdrsWeights) -> Any:
    """The paper's score, of numbers or of arrays: a missing part scores 0."""
    return sum(w * parts.get(name, 0.0) for name, w in weights) / sum(w for _, w in weights)
