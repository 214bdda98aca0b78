"""From pixels to metres on a flat floor."""

from typing import TYPE_CHECKING

import numpy as np

from yardwatch.core.arrays import Floats
from yardwatch.core.errors import InvalidInput

if TYPE_CHECKING:
    from yardwatch.core.camera import Camera

_SINGULAR = 1e-3
_MAX_MISFIT = 0.2  # Of the points' spread. A lens's distortion stays well below it.
_MAX_REMOTENESS = 20  # Times as far from the camera as the farthest given point.


def _homogeneous(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])


def _centring(points: Floats) -> Floats:
    """The matrix that gives the points a mean of 0 and a spread of 1."""
    x, y = mean = points.mean(0)
    spread = np.linalg.norm(points - mean, axis=1).mean()
    if not spread > 1e-9:
        raise InvalidInput("the floor points are all the same")
    return np.array([[1 / spread, 0, -x / spread], [0, 1 / spread, -y / spread], [0, 0, 1]])


class Floor:
    """A homography, fitted by the normalised direct linear transform."""

    def __init__(self, pixels: Floats, metres: Floats, image_wh: tuple[int, int] | None) -> None:
        """Raises InvalidInput unless the (N, 2) points describe one floor that a camera can see.

        The pixels lie on a picture of `image_wh`, or else of whatever size is asked about.
        """
        if len(pixels) < 4:
            raise InvalidInput("a floor needs four points or more")
        if pixels.shape != metres.shape or not (np.abs([pixels, metres]) < 1e12).all():
            raise InvalidInput(
                "each floor point needs two numbers for its pixel and two for metres"
            )
        if image_wh and min(image_wh) <= 0:
            raise InvalidInput("floor_image needs a width and a height above 0")
        from_pixels, from_metres = _centring(pixels), _centring(metres)
        source, target = _homogeneous(pixels) @ from_pixels.T, _homogeneous(metres) @ from_metres.T
        nothing = np.zeros_like(source)
        equations = np.block(
            [
                [source, nothing, -target[:, :1] * source],
                [nothing, source, -target[:, 1:2] * source],
            ]
        )
        _, strengths, solutions = np.linalg.svd(equations, full_matrices=len(pixels) == 4)
        fitted = solutions[-1].reshape(3, 3)
        if strengths[7] < _SINGULAR * strengths[0] or np.linalg.cond(fitted) > 1 / _SINGULAR:
            raise InvalidInput("the floor needs four points of which no three lie on one line")
        mapped = source @ fitted.T
        nearness = mapped[:, 2:]
        if nearness.min() * nearness.max() <= 0 or (
            np.abs(mapped / nearness - target).max() > _MAX_MISFIT
        ):
            raise InvalidInput("the floor points fit no flat floor; are two of them swapped?")
        farthest = nearness.flat[np.abs(nearness).argmin()]
        self._matrix = np.linalg.inv(from_metres) @ fitted @ from_pixels / farthest
        self._image_wh = image_wh
        self._given = pixels, metres

    def errors_m(self) -> Floats | None:
        """How far each given point lands from its place. None with four, which always fit."""
        pixels, metres = self._given
        if len(np.unique(pixels, axis=0)) == 4:
            return None
        return np.asarray(np.linalg.norm(self._mapped(pixels) - metres, axis=1))

    def __str__(self) -> str:
        pixels, errors = self._given[0], self.errors_m()
        nudged = [self._mapped(pixels + nudge) for nudge in np.eye(2)] - self._mapped(pixels)
        fit = "add a fifth to learn their error"
        if errors is not None:
            fit = (
                f"off by {errors.mean():.2f} m on average "
                f"and {errors.max():.2f} m at point {errors.argmax() + 1}"
            )
        return (
            f"floor: {len(pixels)} points, {fit}; "
            f"one pixel there is up to {np.linalg.norm(nudged, axis=2).max():.2f} m"
        )

    def metres(self, pixels: Floats, size_wh: tuple[int, int]) -> Floats:
        """Where (N, 2) pixels of a picture lie on the floor; NaN near the horizon and above it."""
        return self._mapped(pixels * np.divide(self._image_wh or size_wh, size_wh))

    def _mapped(self, pixels: Floats) -> Floats:
        mapped = _homogeneous(pixels) @ self._matrix.T
        nearness = mapped[:, 2:]
        return np.asarray(
            mapped[:, :2] / np.where(nearness > 1 / _MAX_REMOTENESS, nearness, np.nan)
        )


def floor_of(camera: "Camera") -> Floor | None:
    """None if the camera has no floor points. Raises InvalidInput if they are of no use."""
    if camera.floor is None:
        return None
    pixels, metres = np.array([(p.pixel, p.metres) for p in camera.floor]).transpose(1, 0, 2)
    return Floor(pixels, metres, camera.floor_image)
