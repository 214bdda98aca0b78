"""Sets small fires in any scene. Data sets show few, and mostly on dark or smoky ground."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from yardwatch.core.arrays import Image
from yardwatch.models.detector import resized

_SIDES_PX = 12, 48
_BARRED_SHARE = 0.5
_FLAME_SHARES = 0.2, 0.85  # Of a box. Outside these, the flame cannot be cut from its ground.


def _bar(place: Image, random: Generator) -> None:
    """Draw a window or a grille over it."""
    shade = np.full(3, random.choice([30, 150, 210, 235])) + random.integers(-15, 15, 3)
    for lines in (place, place.swapaxes(0, 1)):
        bars = np.linspace(0, len(lines) - 1, random.integers(2, 3 + len(lines) // 6)).astype(int)
        lines[bars] = lines[bars] + random.uniform(0.4, 1) * (shade - lines[bars])


def empty_window(scene: Image, random: Generator) -> None:
    """As `kindle` draws them, so that the window itself is no sign of fire."""
    height, width = (round(np.exp(random.uniform(*np.log(_SIDES_PX)))) for _ in range(2))
    top, left = (random.integers(room) for room in np.subtract(scene.shape[:2], (height, width)))
    place = scene[top : top + height, left : left + width]
    place[:] = place * random.uniform(0.1, 1)
    _bar(place, random)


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
    barred = random.random() < _BARRED_SHARE
    if barred:
        place[:] = place * random.uniform(0.1, 0.6)
    place[:] = place + glow * random.uniform(0.75, 1) * (small - place)
    if barred:
        _bar(place, random)
    return np.array([[left, top, left + width, top + height]], np.float32)
