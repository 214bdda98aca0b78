"""The picture sizes that detectors take."""

import functools

_STRIDE = 32
MAX_INPUT_PX = 2048


@functools.lru_cache
def input_size(source_wh: tuple[int, int], long_px: int, max_zoom: float = 1.0) -> tuple[int, int]:
    """The input for a picture: stretched by a few pixels to the stride, so nothing is padding."""
    scale = min(long_px / max(source_wh), max_zoom)
    width, height = (max(1, round(side * scale / _STRIDE)) * _STRIDE for side in source_wh)
    return width, height


def is_input_size(size_wh: tuple[int, ...]) -> bool:
    return all(side % _STRIDE == 0 and side <= MAX_INPUT_PX for side in size_wh)
