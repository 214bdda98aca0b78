"""Box arithmetic on (N, 4) arrays."""

import numpy as np

from yardwatch.core.arrays import Boxes, Floats, Mask

STANDING = 2.0  # Height to width. Nobody who sits or lies has so slim a box.
UPRIGHT = 0.6  # Width to height. Anyone with a wider box may have fallen.
_EDGE_SHARE = 0.02
_LEAVING_SIZES_PER_S = 0.12
_TO_CXCYWH = np.kron([[0.5, -1], [0.5, 1]], np.eye(2))
_FROM_CXCYWH = np.kron([[1, 1], [-0.5, 0.5]], np.eye(2))


def sizes_wh(boxes: Boxes) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def centres_xy(boxes: Boxes) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def feet_xy(boxes: Boxes) -> Floats:
    return np.stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]], 1)


def to_ltwh(boxes: Boxes) -> Floats:
    return np.concatenate([boxes[..., :2], sizes_wh(boxes)], -1)


def to_cxcywh(boxes: Boxes) -> Floats:
    return np.asarray(boxes @ _TO_CXCYWH)


def from_cxcywh(values: Floats) -> Boxes:
    return np.asarray(values @ _FROM_CXCYWH)


def rescaled(boxes: Boxes, from_wh: tuple[int, int], to_wh: tuple[int, int]) -> Boxes:
    """The same boxes on a picture of another size."""
    across, down = to_wh[0] / from_wh[0], to_wh[1] / from_wh[1]
    return boxes * (across, down, across, down)


def usable(boxes: Boxes) -> Mask:
    """Which boxes are finite and at least a pixel wide and high."""
    left, top, right, bottom = boxes.T
    return np.asarray((np.abs(boxes) < 1e6).all(1) & (right >= left + 1) & (bottom >= top + 1))


def areas(boxes: Boxes) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def _shared(a: Boxes, b: Boxes) -> Floats:
    across = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    down = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.asarray(np.maximum(across, 0) * np.maximum(down, 0))


def intersections(a: Boxes, b: Boxes) -> Floats:
    """The (len(a), len(b)) areas that boxes have in common."""
    return _shared(a[:, None], b)


def paired_iou(a: Boxes, b: Boxes) -> Floats:
    """Intersection over union, of each box with the one in the same row."""
    common = _shared(a, b)
    return common / (areas(a) + areas(b) - common + 1e-9)


def iou(a: Boxes, b: Boxes) -> Floats:
    """The same of all with all, (len(a), len(b))."""
    return paired_iou(a[:, None], b)


def leaving(box: list[float], velocity_xy: list[float], frame_wh: tuple[int, int]) -> bool:
    """Whether a box touches an edge of the frame and is moving out through it."""
    (left, top, right, bottom), (across, down), (width, height) = box, velocity_xy, frame_wh
    least = _LEAVING_SIZES_PER_S * max(right - left, bottom - top)
    return (
        (across < -least and left < _EDGE_SHARE * width)
        or (down < -least and top < _EDGE_SHARE * height)
        or (across > least and right > (1 - _EDGE_SHARE) * width)
        or (down > least and bottom > (1 - _EDGE_SHARE) * height)
    )


def around(boxes: Boxes) -> Floats:
    """The one box that holds them all."""
    return np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])


def cut_below(boxes: Boxes, frame_wh: tuple[int, int]) -> Mask:
    """Which boxes reach the frame's lower edge, so that their feet may lie anywhere beyond it."""
    return np.asarray(boxes[:, 3] > (1 - _EDGE_SHARE / 2) * frame_wh[1])


def expected_head_px(people: Boxes) -> Floats:
    """A generous guess at head height: a standing body is 7 heads high, a bust 3 heads wide."""
    width, height = sizes_wh(people).T
    return np.asarray(np.maximum(np.maximum(width, height) / 6, np.minimum(width, height) / 2.5))
