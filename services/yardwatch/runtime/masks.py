"""Privacy masks."""

from collections.abc import Sequence

import cv2
import numpy as np

from yardwatch.core.arrays import Image
from yardwatch.core.site import Site, Zone

_BLEED_PX = 3  # Scaling smears colours a little beyond the mask's edge.


def masks_of(site: Site, camera: str) -> list[Zone]:
    return [mask for mask in site.masks.values() if mask.camera == camera]


def covered(rgb: Image, masks: Sequence[Zone]) -> Image:
    """Paint them black, in place."""
    for mask in masks:
        corners = [(np.array(mask.polygon) * rgb.shape[1::-1]).round().astype(np.int32)]
        cv2.fillPoly(rgb, corners, (0, 0, 0))
        cv2.polylines(rgb, corners, True, (0, 0, 0), 2 * _BLEED_PX)
    return rgb
