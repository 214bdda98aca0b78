"""The detector: an ImageNet backbone, a PAN neck and an anchor-free head with DFL."""

from typing import Any, NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from yardwatch.training.tensors import normalised

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
STRIDES = (8, 16, 32)
BINS = 16
# Distances start one cell below zero, so a cell can describe a tiny head that misses its centre.
FIRST_BIN = -1


class Predictions(NamedTuple):
    """One row for each of the A cells of the three levels."""

    class_logits: Tensor  # (B, A, classes)
    side_logits: Tensor  # (B, A, 4, BINS): distance to the left, top, right and bottom side
    centres_xy: Tensor  # (A, 2), pixels
    strides: Tensor  # (A, 1)


def decode_boxes(side_logits: Tensor, centres_xy: Tensor, strides: Tensor) -> Tensor:
    """Each side's expected distance (Li et al., Generalized Focal Loss), as xyxy pixels."""
    bins = torch.arange(BINS, device=side_logits.device, dtype=torch.float32) + FIRST_BIN
    sides = (side_logits.float().softmax(-1) @ bins) * strides
    return torch.cat([centres_xy - sides[..., :2], centres_xy + sides[..., 2:]], -1)


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    # Dense convolutions with ReLU: they train fastest on a CPU and lose least in INT8.
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs, momentum=0.03),
        nn.ReLU(inplace=True),
    )


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


class _Float32Conv(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class Backbone(nn.Module):
    """MobileNetV4-Conv-Small (Qin et al., 2024), frozen down to stride 4."""

    channels = (64, 96, 128)

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        source: Any = timm.create_model(BACKBONE, pretrained=pretrained)
        self.stem = nn.Sequential(source.conv_stem, source.bn1, source.blocks[0])
        self.stages = nn.ModuleList(source.blocks[1:4])
        self.stem.requires_grad_(False)
        # On a CPU, these gradients of depthwise layers cost more than all the others together.
        for layer in self.stages.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.requires_grad_(layer.kernel_size == (3, 3))
                if layer.stride == (2, 2):
                    layer.__class__ = _Float32Conv

    def forward(self, rgb: Tensor) -> list[Tensor]:
        levels = [self.stem.eval()(normalised(rgb))]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[1:]


class Neck(nn.Module):
    """Context flows down to the fine level and detail back up (Liu et al., PANet)."""

    channels = (64, 96, 96)

    def __init__(self, inputs: tuple[int, int, int]) -> None:
        super().__init__()
        fine, middle, coarse = self.channels
        self.lateral = nn.ModuleList(map(_conv, inputs, self.channels, (1, 1, 1)))
        self.context = _conv(coarse, coarse)
        self.middle_down = _conv(middle, middle)
        self.narrow = _conv(middle, fine, 1)
        self.fine = nn.Sequential(_conv(fine, fine), _conv(fine, fine))
        self.shrink_fine = _conv(fine, middle, stride=2)
        self.middle_up = _conv(middle, middle)
        self.shrink_middle = _conv(middle, coarse, stride=2)
        self.coarse_up = _conv(coarse, coarse)

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        fine, middle, coarse = (f(x) for f, x in zip(self.lateral, levels, strict=True))
        coarse = self.context(coarse)
        middle = self.middle_down(middle + _doubled(coarse))
        fine = fine + _doubled(self.narrow(middle))
        fine = fine + self.fine(fine)
        middle = self.middle_up(middle + self.shrink_fine(fine))
        return [fine, middle, self.coarse_up(coarse + self.shrink_middle(middle))]


class Head(nn.Module):
    """Class scores and side distances for every cell of one level."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.shared = _conv(channels, channels)
        self.classes = nn.Conv2d(channels, classes, 1)
        self.sides = nn.Conv2d(channels, 4 * BINS, 1)
        # Start from "nothing here" and boxes a few cells wide, so that early matches are sane.
        self.classes.bias = nn.Parameter(torch.full((classes,), -5.0))
        self.sides.bias = nn.Parameter(-0.5 * (torch.arange(BINS) - 3.0).abs().repeat(4))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        shared = self.shared(features)
        classes = self.classes(shared).permute(0, 2, 3, 1).flatten(1, 2)
        sides = self.sides(shared).permute(0, 2, 3, 1).flatten(1, 2)
        return classes, sides.unflatten(2, (4, BINS))


class DetectorNetwork(nn.Module):
    """Takes (B, 3, H, W) RGB in 0..255, with sides that are multiples of 32."""

    def __init__(self, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(pretrained)
        self.neck = Neck(self.backbone.channels)
        self.heads = nn.ModuleList(Head(channels, classes) for channels in self.neck.channels)

    def forward(self, rgb: Tensor) -> Predictions:
        levels = self.neck(self.backbone(rgb))
        rows = []
        for head, features, stride in zip(self.heads, levels, STRIDES, strict=True):
            ys, xs = (torch.arange(side, device=rgb.device) for side in features.shape[2:])
            cells = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), -1).flatten(0, 1)
            centres = (cells + 0.5) * stride
            rows.append((*head(features), centres, torch.full_like(centres[:, :1], stride)))
        classes, sides, all_centres, strides = zip(*rows, strict=True)
        return Predictions(
            torch.cat(classes, 1), torch.cat(sides, 1), torch.cat(all_centres), torch.cat(strides)
        )
