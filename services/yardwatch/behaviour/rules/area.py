"""Where a rule applies: in its zone, and outside those that it excludes."""

import functools

import numpy as np

from yardwatch.behaviour.rules.watch import Scene
from yardwatch.core.arrays import Floats
from yardwatch.core.geometry import Region
from yardwatch.core.rules import ZoneRule
from yardwatch.core.site import Zone

_EDGE_MARGIN = 0.04  # In body heights: feet this near a boundary are on neither side of it.


@functools.lru_cache(maxsize=4096)
def _region(corners: tuple[tuple[float, float], ...], frame_wh: tuple[int, int]) -> Region:
    return Region(np.array(corners), frame_wh)


class Area:
    def __init__(self, rule: ZoneRule, zones: dict[str, Zone]) -> None:
        """`zones` are those of the rule's that lie on this camera."""
        self._zones = [(tuple(z.polygon), 1 if n == rule.zone else -1) for n, z in zones.items()]

    def depths_of(self, scene: Scene) -> Floats:
        """Those of everyone's feet."""
        if not self._zones:
            return np.array([np.inf] * len(scene.people))
        return self.depths(scene.feet_xy, scene.heights, scene.stamp.size_wh)

    def depths(self, points_xy: Floats, heights: Floats, frame_wh: tuple[int, int]) -> Floats:
        """How far inside these points of things so high are, in edge margins."""
        depths = np.full(len(points_xy), np.inf)
        for corners, sign in self._zones:
            region = _region(corners, frame_wh)
            margins = np.minimum(_EDGE_MARGIN * heights, 0.3 * region.half_width_px)
            depths = np.minimum(depths, sign * region.depths(points_xy) / margins)
        return depths
