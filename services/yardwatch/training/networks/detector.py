"""The detector: a preset's backbone, neck and anchor-free heads, joined."""

import torch
from torch import Tensor, nn

from yardwatch.training.networks.predictions import BINS, STRIDES, Predictions
from yardwatch.training.networks.presets import PRESETS
from yardwatch.training.recipe import Architecture


class DetectorNetwork(nn.Module):
    """Takes (B, 3, H, W) RGB in 0..255, with sides that are multiples of 32."""

    def __init__(
        self, classes: int, architecture: Architecture = "mobile", pretrained: bool = False
    ) -> None:
        """`pretrained` loads ImageNet weights, if the preset's backbone has any."""
        super().__init__()
        self.preset = preset = PRESETS[architecture]
        self.backbone = preset.backbone(pretrained) if preset.imagenet else preset.backbone()
        self.neck = preset.neck(self.backbone.channels)
        self.heads = preset.heads(self.neck.channels, classes)
        self.strides = [STRIDES[-1] >> level for level in reversed(range(len(self.neck.channels)))]

    def forward(self, rgb: Tensor) -> Predictions:
        levels = self.heads(self.neck(self.backbone(rgb)))
        rows = []
        for logits, stride in zip(levels, self.strides, strict=True):
            ys, xs = (torch.arange(side, device=rgb.device) for side in logits[0].shape[2:])
            cells = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), -1).flatten(0, 1)
            centres = (cells + 0.5) * stride
            classes, sides = (part.permute(0, 2, 3, 1).flatten(1, 2) for part in logits)
            strides = torch.full_like(centres[:, :1], stride)
            rows.append((classes, sides.unflatten(2, (4, BINS)), centres, strides))
        classes, sides, all_centres, all_strides = zip(*rows, strict=True)
        return Predictions(
            torch.cat(classes, 1),
            torch.cat(sides, 1),
            torch.cat(all_centres),
            torch.cat(all_strides),
        )
