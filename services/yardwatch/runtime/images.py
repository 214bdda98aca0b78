"""RGB pictures to and from bytes."""

import io
import warnings

import cv2
import numpy as np

from yardwatch.core.arrays import Image
from yardwatch.core.errors import InvalidInput
from yardwatch.core.limits import MAX_SIDE_PX

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "JPEG2000", "AVIF")
warnings.filterwarnings("ignore", module=r"PIL\.")


def to_jpeg(rgb: Image, quality: int, restart_every: int = 0) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_RST_INTERVAL, restart_every]
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def to_png(rgb: Image) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()


def from_bytes(
    data: bytes, shown: object, flags: int = cv2.IMREAD_COLOR_RGB, max_pixels: int = MAX_SIDE_PX**2
) -> Image:
    """Decode a picture, upright, unless its header shows it to be too large."""
    import PIL.Image  # A run never needs it.

    PIL.Image.MAX_IMAGE_PIXELS = None  # It only reads headers here, and the limits are ours.
    try:
        width, height = PIL.Image.open(io.BytesIO(data), formats=_FORMATS).size
        if width * height > max_pixels:
            raise InvalidInput(
                f"{shown}: {width}x{height} is over the limit of {max_pixels:,} pixels"
            )
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except (OSError, ValueError, RuntimeError, cv2.error):
        image = None
    if image is None:
        raise InvalidInput(f"{shown}: not a picture that can be read")
    return np.asarray(image, np.uint8)
