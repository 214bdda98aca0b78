"""Makes heads unrecognisable in evidence."""

import functools

import cv2
import numpy as np

from yardwatch.core.arrays import Boxes, Image
from yardwatch.core.boxes import sizes_wh
from yardwatch.core.site import Site
from yardwatch.models.detector import Detector
from yardwatch.runtime.masks import covered, masks_of

_MIN_SCORE = 0.1  # Far below belief: a needless blur harms little.
# But a faint, wide box on so much of the picture may be half a road, which must stay sharp.
_WIDE_SCORE, _WIDE_SHARE = 0.4, 0.05
_BODY_SHARE, _MARGIN = 0.25, 0.2
_BLOCKS = 3


@functools.cache
def _detector() -> Detector:
    """Without the doubt about people who lie, which is there to spare false alerts."""
    detector = Detector("people")
    detector.manifest = detector.manifest.model_copy(update={"lying_odds": 1})
    return detector


def find_heads(rgb: Image) -> Boxes:
    """Every head, and the top of every person in case theirs was missed."""
    detector = _detector()
    found = detector.on_image(rgb, _MIN_SCORE, [detector.index("person"), *detector.worn])
    width, height = sizes_wh(found.boxes).T
    vast = (width >= 1.5 * height) & (width * height > _WIDE_SHARE * len(rgb) * rgb.shape[1])
    found = found[~vast | (found.scores.max(1) >= _WIDE_SCORE)]
    boxes, (width, height) = found.boxes.copy(), sizes_wh(found.boxes).T
    standing = (found.classes == detector.index("person")) & (height > width)
    boxes[standing, 3] = (boxes[:, 1] + np.maximum(_BODY_SHARE * height, width / 2))[standing]
    return boxes + _MARGIN * np.tile(sizes_wh(boxes), 2) * [-1, -1, 1, 1]


def blurred(rgb: Image, heads: Boxes) -> Image:
    """Turn each into a few blocks of colour, in place."""
    for left, top, right, bottom in heads.round().clip(0).astype(int).tolist():
        if (patch := rgb[top:bottom, left:right]).size:
            blocks = cv2.resize(patch, (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA)
            patch[:] = cv2.resize(blocks, patch.shape[1::-1])
    return rgb


def private(rgb: Image, site: Site, camera: str) -> Image:
    """Masked and blurred as the site asks, on a copy. A mask may be newer than the frame."""
    if (masks := masks_of(site, camera)) or site.evidence.blur_heads:
        rgb = covered(rgb.copy(), masks)
    return blurred(rgb, find_heads(rgb)) if site.evidence.blur_heads else rgb
