"""Where tracks stood on the floor lately, and how far apart that puts them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from yardwatch.core.arrays import Floats
from yardwatch.core.boxes import feet_xy, sizes_wh
from yardwatch.core.floor import Floor
from yardwatch.core.messages import Views

TICK_S = 0.5  # All cameras' positions are resampled to the same instants.
LENGTH = 60
_MAX_GAP_S = 2.1  # Nothing is assumed about where someone went in a longer one.
_EDGE_SHARE = 0.01
_FOOT_ERROR, _HIDDEN_FOOT_ERROR = 0.04, 0.12  # Of the box's height.

# A place is x and y, and then how far a likely error in the box's bottom would shift them.
Place = tuple[float, float, float, float]


def tick_after(time_s: float) -> int:
    return math.floor(time_s / TICK_S) + 1


@dataclass(frozen=True, slots=True, eq=False)
class Trail:
    plane: str
    seen_s: float
    place: Place  # At `seen_s`.
    places: Floats  # (up to LENGTH, 4): at each tick up to `seen_s`; NaN where unknown.

    @property
    def end(self) -> int:
        """The first tick that it does not reach."""
        return tick_after(self.seen_s)

    def window(self, end: int) -> Floats:
        """The (LENGTH, 4) places at the ticks before `end`."""
        places, shift = np.full((LENGTH, 4), np.nan), self.end - end + LENGTH
        start, stop = max(0, shift - len(self.places)), min(LENGTH, shift)
        if start < stop:
            places[start:stop] = self.places[start - shift :][: stop - start]
        return places

    def until(self, time_s: float) -> "Trail | None":
        places = self.places[: max(0, len(self.places) - self.end + tick_after(time_s))]
        if not len(known := np.flatnonzero(np.isfinite(places[:, 0]))):
            return None
        seen_s = float(self.end - len(self.places) + known[-1]) * TICK_S
        return Trail(self.plane, seen_s, tuple(places[known[-1]].tolist()), places[: known[-1] + 1])

    def after(self, time_s: float) -> "Trail | None":
        start = max(0, len(self.places) - self.end + tick_after(time_s))
        return replace(self, places=self.places[start:]) if self.seen_s >= time_s else None

    def earliest(self) -> tuple[float, Floats]:
        """The time and place of the oldest position that it still holds."""
        known = np.flatnonzero(np.isfinite(self.places[:, 0]))
        if not len(known):
            return self.seen_s, np.array(self.place)
        return (self.end - len(self.places) + known[0]) * TICK_S, self.places[known[0]]


def extended(trail: Trail | None, plane: str, time_s: float, place: Floats) -> Trail:
    x, y, shift_x, shift_y = place.tolist()
    places = np.empty((0, 4))
    if trail:
        end, gap_s = tick_after(time_s), time_s - trail.seen_s
        shares = (np.arange(max(trail.end, end - LENGTH), end) * TICK_S - trail.seen_s) / gap_s
        steps = np.outer(shares, place - trail.place) if gap_s <= _MAX_GAP_S else np.nan
        places = np.vstack([trail.places, np.full((len(shares), 4), trail.place) + steps])
    return Trail(plane, time_s, (x, y, shift_x, shift_y), places[-LENGTH:].copy())


def locate(views: Views, floor: Floor) -> tuple[Floats, Floats, Floats]:
    """Places (N, 4), heights in metres and velocities; NaN where the frame cuts the feet off."""
    boxes, size_wh = views.boxes, views.stamp.size_wh
    feet, heights = feet_xy(boxes), sizes_wh(boxes)[:, 1:]
    margin = _EDGE_SHARE * np.array(size_wh)
    feet[(boxes[:, 0] < margin[0]) | (boxes[:, 2:] > size_wh - margin).any(1)] = np.nan
    inside = (feet[:, None] > boxes[:, :2]) & (feet[:, None] < boxes[:, 2:])
    hidden = np.asarray(inside.all(2)).any(1, keepdims=True)
    errors = heights * np.where(hidden, _HIDDEN_FOOT_ERROR, _FOOT_ERROR)
    xy = floor.metres(feet, size_wh)

    def shifted(pixels: Floats) -> Floats:
        return floor.metres(feet + pixels, size_wh) - xy

    metres_a_pixel = np.linalg.norm(shifted(np.array([1.0, 0.0])), axis=1)
    places = np.hstack([xy, shifted(errors * (0, 1))])
    return places, heights[:, 0] * metres_a_pixel, shifted(0.1 * views.velocities_xy) / 0.1


def separation(a: Floats, b: Floats, error_m: float) -> Floats:
    """The Mahalanobis distance between (..., 4) places.

    A low camera is sure of a direction but not of a distance, so errors are not round.
    """
    x, y = a[..., 0] - b[..., 0], a[..., 1] - b[..., 1]
    xx = error_m**2 + a[..., 2] ** 2 + b[..., 2] ** 2
    yy = error_m**2 + a[..., 3] ** 2 + b[..., 3] ** 2
    xy = a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3]
    return np.asarray(np.sqrt((yy * x**2 - 2 * xy * x * y + xx * y**2) / (xx * yy - xy**2)))
