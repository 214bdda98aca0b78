"""Tells caps and soft hats from hair and helmets, since no open data set labels them."""

from collections.abc import Iterable

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from yardwatch.core.arrays import Boxes, Floats, Image
from yardwatch.core.boxes import centres_xy, sizes_wh
from yardwatch.core.labels import CAP
from yardwatch.models.detector import resized
from yardwatch.training.tensors import best_device, mixed_precision

JUDGE = "google/owlvit-base-patch32"
MIN_JUDGED_PX = 30
_PHRASES = ["a baseball cap", "a hat", "a knitted beanie", "a helmet", "human hair"]
_ROWS, _CROP_PX = 6, 128  # Its input is 768 pixels square, which holds 36 heads.
PER_LOOK = _ROWS**2
_MEAN, _DEVIATION = (122.8, 116.7, 104.1), (68.5, 66.6, 70.3)


def head_crops(rgb: Image, heads: Boxes) -> Iterable[Image]:
    """Squares with room for what lies on each head."""
    for (x, y), (width, height) in zip(centres_xy(heads), sizes_wh(heads), strict=True):
        side = int(1.6 * max(width, height))
        square = cv2.getRectSubPix(rgb, (side, side), (x, y - 0.08 * height))
        yield resized(np.asarray(square, np.uint8), (_CROP_PX, _CROP_PX))


def verdict(scores: Floats) -> str | None:
    """From a head's scores for `_PHRASES`; None if it is in doubt, or wears a helmet."""
    hat, helmet, hair = scores[:3].max(), scores[3], scores[4]
    if hat > max(0.07, 3.3 * helmet, 1.2 * hair):
        return CAP
    return "head" if hair > max(1.8 * hat, helmet) else None


class HatJudge:
    """OWL-ViT (Minderer et al., 2022), which finds what a phrase names."""

    def __init__(self) -> None:
        from transformers import AutoTokenizer, OwlViTForObjectDetection

        self._network = OwlViTForObjectDetection.from_pretrained(JUDGE).eval().to(best_device())
        words = AutoTokenizer.from_pretrained(JUDGE)(_PHRASES, padding=True, return_tensors="pt")
        self._words = words.to(best_device())

    def __call__(self, crops: list[Image]) -> NDArray[np.float64]:
        """(N, phrases) scores for up to `PER_LOOK` crops."""
        tiles = np.zeros((PER_LOOK, _CROP_PX, _CROP_PX, 3), np.uint8)
        tiles[: len(crops)] = crops
        sheet = np.vstack([np.hstack(list(row)) for row in np.split(tiles, _ROWS)])
        pixels = torch.from_numpy((sheet - _MEAN) / _DEVIATION).float().permute(2, 0, 1)[None]
        with torch.inference_mode(), mixed_precision(best_device()):
            found = self._network(pixel_values=pixels.to(best_device()), **self._words)
        boxes = found.pred_boxes[0].float().cpu().numpy() * _ROWS
        cells = boxes[:, :2].astype(int).clip(0, _ROWS - 1)
        on_head = (np.abs(boxes[:, :2] - cells - (0.5, 0.41)) < (0.2, 0.29)).all(1)
        on_head &= np.abs(boxes[:, 2] - 0.7) < 0.4
        best = np.zeros((PER_LOOK, len(_PHRASES)))
        scores = found.logits[0].float().sigmoid().cpu().numpy()
        np.maximum.at(best, cells[on_head] @ (1, _ROWS), scores[on_head])
        return best[: len(crops)]
