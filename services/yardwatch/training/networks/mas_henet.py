"""The modules of "MAS-HENet: A Factory Safety Detection Network...", section 3."""

from collections.abc import Sequence

import torch
from timm.layers import DropPath
from torch import Tensor, nn

from yardwatch.training.networks.layers import Conv, depthwise, enlarged, separable, shuffled
from yardwatch.training.networks.predictions import LevelLogits, output_layers

_STAR_EXPANSION = 4
_DROP_PATH_RATE = 0.05
_HEAD_CHANNELS = 64
_NORM_GROUPS = 16
_SHUFFLE_GROUPS = 4


class StarBlock(nn.Module):
    """Multiplies two pointwise views of a 7x7 neighbourhood, and adds the result to its input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = _STAR_EXPANSION * channels
        self.gather = depthwise(channels, 7, nn.Identity)
        self.gate = nn.Conv2d(channels, hidden, 1)
        self.value = nn.Conv2d(channels, hidden, 1)
        self.refine = nn.Sequential(
            Conv(hidden, channels, activation=nn.Identity),
            nn.Conv2d(channels, channels, 7, padding=3, groups=channels),
            DropPath(_DROP_PATH_RATE),
        )

    def forward(self, features: Tensor) -> Tensor:
        gathered = self.gather(features)
        return torch.add(features, self.refine(self.gate(gathered).relu() * self.value(gathered)))


class MaStar(nn.Module):
    """MAStar: a pointwise branch, a separable one and a chain of star blocks (equations 1, 2)."""

    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        half = outputs // 2
        self.enter = Conv(inputs, 2 * half)
        self.pointwise = Conv(2 * half, half)
        self.separable = nn.Sequential(Conv(2 * half, 2 * half), separable(2 * half, half))
        self.chain = nn.ModuleList(StarBlock(half) for _ in range(depth))
        self.leave = Conv((4 + depth) * half, outputs)

    def forward(self, features: Tensor) -> Tensor:
        middle = self.enter(features)
        parts = [self.pointwise(middle), self.separable(middle), *middle.chunk(2, 1)]
        for block in self.chain:
            parts.append(block(parts[-1]))
        result: Tensor = self.leave(torch.cat(parts, 1))
        return result


class Heuc(nn.Module):
    """HEUC: doubles a map, then a separable convolution and a shuffle (equations 10 to 13)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.separable = separable(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        return shuffled(self.separable(enlarged(features)), _SHUFFLE_GROUPS)


def _group_normed(inputs: int, kernel: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, _HEAD_CHANNELS, kernel, padding=kernel // 2, bias=False),
        nn.GroupNorm(_NORM_GROUPS, _HEAD_CHANNELS),
    )


class Lscd(nn.Module):
    """LSCD: one head for all levels, each with its own entry and scale (equations 3 to 8)."""

    def __init__(self, channels: Sequence[int], classes: int) -> None:
        super().__init__()
        self.entries = nn.ModuleList(_group_normed(inputs, 1) for inputs in channels)
        self.shared = nn.Sequential(
            _group_normed(_HEAD_CHANNELS, 3), nn.ReLU(), _group_normed(_HEAD_CHANNELS, 3), nn.ReLU()
        )
        self.classes, self.sides = output_layers(_HEAD_CHANNELS, classes)
        self.log_scales = nn.Parameter(torch.zeros(len(channels)))  # Keeps the scales positive.

    def forward(self, levels: list[Tensor]) -> list[LevelLogits]:
        logits = []
        for level, (entry, features) in enumerate(zip(self.entries, levels, strict=True)):
            shared = self.shared(entry(features))
            logits.append((self.classes(shared), self.sides(shared) * self.log_scales[level].exp()))
        return logits
