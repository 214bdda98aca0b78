"""Finds training pictures that are copies, crops or mirror images of scored ones."""

from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import Tensor
from torch.nn import functional

from yardwatch.runtime.files import read_image
from yardwatch.training.networks.mobile import BACKBONE
from yardwatch.training.tensors import mixed_precision, normalised

_SIDE_PX = 160
_MAX_SIMILARITY = 0.5  # Errs towards dropping: two photographs of one kind of scene can reach it.


def find_lookalikes(pictures: list[Path], scored: list[Path]) -> list[Path]:
    """The pictures whose ImageNet features are close to those of a scored one."""
    network = timm.create_model(BACKBONE, pretrained=True, num_classes=0).eval()
    held = torch.cat([_features(network, scored, mirrored) for mirrored in (False, True)])
    own, held = (
        functional.normalize(rows - held.mean(0)) for rows in (_features(network, pictures), held)
    )
    alike = (own @ held.T).amax(1) > _MAX_SIMILARITY
    return [path for path, drop in zip(pictures, alike, strict=True) if drop]


@torch.inference_mode()
def _features(network: torch.nn.Module, paths: list[Path], mirrored: bool = False) -> Tensor:
    rows = []
    for start in range(0, len(paths), 16):
        small = [
            cv2.resize(read_image(path, cv2.IMREAD_REDUCED_COLOR_2), (_SIDE_PX, _SIDE_PX))
            for path in paths[start : start + 16]
        ]
        rgb = torch.from_numpy(np.stack(small)).flip((2, 3) if mirrored else (3,))
        with mixed_precision(rgb.device):
            rows.append(network(normalised(rgb.permute(0, 3, 1, 2))).float())
    return torch.cat(rows)
