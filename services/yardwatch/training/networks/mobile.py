"""The default detector's parts: an ImageNet backbone, and a neck and head made for a CPU."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from yardwatch.training.networks.layers import enlarged
from yardwatch.training.networks.predictions import LevelLogits, output_layers
from yardwatch.training.tensors import normalised

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    # Dense convolutions with ReLU: they train fastest on a CPU and lose least in INT8.
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs, momentum=0.03),
        nn.ReLU(inplace=True),
    )


class _Float32Conv(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class Backbone(nn.Module):
    """MobileNetV4-Conv-Small (Qin et al., 2024), frozen down to stride 4 unless thawed."""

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
        frozen = not next(self.stem.parameters()).requires_grad
        levels = [(self.stem.eval() if frozen else self.stem)(normalised(rgb))]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[1:]


class Neck(nn.Module):
    """Context flows down to the fine level and detail back up (Liu et al., PANet)."""

    channels = (64, 96, 96)

    def __init__(self, inputs: tuple[int, ...]) -> None:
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
        middle = self.middle_down(middle + enlarged(coarse))
        fine = fine + enlarged(self.narrow(middle))
        fine = fine + self.fine(fine)
        middle = self.middle_up(middle + self.shrink_fine(fine))
        return [fine, middle, self.coarse_up(coarse + self.shrink_middle(middle))]


class Head(nn.Module):
    """Class scores and side distances for every cell of one level."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.shared = _conv(channels, channels)
        self.classes, self.sides = output_layers(channels, classes)

    def forward(self, features: Tensor) -> LevelLogits:
        shared = self.shared(features)
        return self.classes(shared), self.sides(shared)
