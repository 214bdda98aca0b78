"""The picture sizes that detectors take."""

_STRIDE = 32


def input_size(source_wh: tuple[int, int], long_px: int, max_zoom: float = 1.0) -> tuple[int, int]:
    """The input for a picture: stretched by a few pixels to the stride, so nothing is padding."""
    scale = min(long_px / max(source_wh), max_zoom)
    width, height = (max(1, round(side * scale / _STRIDE)) * _STRIDE for side in source_wh)
    return width, height
