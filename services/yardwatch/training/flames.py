"""Sets small fires in any scene. Data sets show few, and mostly on dark or smoky ground."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from yardwatch.core.arrays import Image
from yardwatch.models.detector import resized

_SIDES_PX = 10, 44
_FLAME_SHARES = 0.2, 0.85  # Of a box. Outside these, the flame cannot be cut from its ground.


def kindle(scene: Image, flame: Image, random: Generator) -> NDArray[np.float32] | None:
    """Blend the content of a fire's box into a random place, and give its box there."""
    scale = np.exp(random.uniform(*np.log(_SIDES_PX))) / max(flame.shape[:2])
    height, width = (round(side * scale) for side in flame.shape[:2])
    if min(height, width) < 6 or scale > 1.2:
        return None
    small = resized(flame, (width, height)).astype(np.float32)
    red, blue = small[..., 0], small[..., 2]
    glow = ((red - 130) / 90).clip(0, 1) * np.maximum((red - blue - 20) / 60, red > 240).clip(0, 1)
    if not _FLAME_SHARES[0] < glow.mean() < _FLAME_SHARES[1]:
        return None
    glow = cv2.blur(glow, (3, 3), borderType=cv2.BORDER_CONSTANT)[..., None]
    small[..., 1] *= random.uniform(0.7, 1)  # Cameras show flames from yellow to red.
    top, left = (random.integers(room) for room in np.subtract(scene.shape[:2], (height, width)))
    place = scene[top : top + height, left : left + width]
    place[:] = place + glow * random.uniform(0.75, 1) * (small - place)
    return np.array([[left, top, left + width, top + height]], np.float32)
