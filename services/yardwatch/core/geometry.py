"""Where points lie relative to zones and lines."""

import numpy as np

from yardwatch.core.arrays import Floats

_BORDER_SHARE = 0.005


def cross(a: Floats, b: Floats) -> Floats:
    """The z part of the cross product of (..., 2) vectors."""
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def segment_distances(points: Floats, starts: Floats, ends: Floats) -> Floats:
    """The (P, S) distances from points to segments."""
    along, relative = ends - starts, points[:, None] - starts
    share = ((relative * along).sum(2) / np.maximum((along**2).sum(1), 1e-12)).clip(0, 1)
    return np.asarray(np.linalg.norm(relative - share[..., None] * along, axis=2))


def polygon_area(corners: Floats) -> float:
    return abs(float(cross(corners, np.roll(corners, -1, 0)).sum())) / 2


def crosses_itself(corners: Floats) -> bool:
    along = np.roll(corners, -1, 0) - corners
    start_side = cross(along[:, None], corners - corners[:, None])
    start_side[np.abs(start_side) < 1e-12] = 0  # On the line, but for rounding.
    straddles = start_side * np.roll(start_side, -1, 1) < 0
    return bool((straddles & straddles.T).any())


def in_frame(points: Floats, frame_wh: tuple[int, int]) -> Floats:
    """Points on or past the frame's border, moved just within whatever is drawn up to it."""
    inset, frame = 1.01 * _BORDER_SHARE, np.array(frame_wh)
    return points.clip(inset * frame, (1 - inset) * frame)


class Region:
    """A polygon, given in fractions of a frame and measured in that frame's pixels."""

    def __init__(self, corners: Floats, frame_wh: tuple[int, int]) -> None:
        self._frame_wh, self._starts = frame_wh, corners * frame_wh
        self._ends = np.roll(self._starts, -1, 0)
        following = np.roll(corners, -1, 0)
        low, high = np.maximum(corners, following), np.minimum(corners, following)
        # A side along the frame's border is no boundary: nobody can be seen beyond it.
        self._bounding = ~((low <= _BORDER_SHARE) | (high >= 1 - _BORDER_SHARE)).any(1)
        perimeter = np.linalg.norm(self._ends - self._starts, axis=1).sum()
        self.half_width_px = float(polygon_area(self._starts) / perimeter)

    def depths(self, points: Floats) -> Floats:
        """How far inside each point is, in pixels; negative outside."""
        points = in_frame(points, self._frame_wh)
        starts, ends = self._starts, self._ends
        level = (starts[:, 1] > points[:, 1:]) != (ends[:, 1] > points[:, 1:])
        ahead = (cross(ends - starts, points[:, None] - starts) > 0) == (ends[:, 1] > starts[:, 1])
        inside = (level & ahead).sum(1) % 2 == 1
        distances = segment_distances(points, starts[self._bounding], ends[self._bounding])
        return np.asarray(np.where(inside, 1, -1) * distances.min(1, initial=np.inf))
