"""The network that all five papers start from. Each part takes the layers that they replace."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from yardwatch.training.networks.layers import Conv, Layer, Residual
from yardwatch.training.networks.predictions import LevelLogits, output_layers
from yardwatch.training.tensors import normalised

Stage = Callable[[int, int, int], nn.Module]  # Made from inputs, outputs and depth.
_HEAD_CHANNELS = 64


def dense(channels: int) -> nn.Module:
    return Conv(channels, channels, 3)


def strided(inputs: int, outputs: int) -> nn.Module:
    return Conv(inputs, outputs, 3, stride=2)


def bottleneck(channels: int) -> nn.Module:
    return Residual(dense(channels), dense(channels))


class C2f(nn.Module):
    """Half the channels skip a chain of blocks, and every link of the chain reaches the output."""

    def __init__(self, inputs: int, outputs: int, depth: int, block: Layer = bottleneck) -> None:
        super().__init__()
        half = outputs // 2
        self.enter = Conv(inputs, 2 * half)
        self.chain = nn.ModuleList(block(half) for _ in range(depth))
        self.leave = Conv((2 + depth) * half, outputs)

    def forward(self, features: Tensor) -> Tensor:
        parts = list(self.enter(features).chunk(2, 1))
        for block in self.chain:
            parts.append(block(parts[-1]))
        result: Tensor = self.leave(torch.cat(parts, 1))
        return result


class PoolPyramid(nn.Module):
    """A map beside its maxima over 5, 9 and 13 cells: four times the channels."""

    def forward(self, features: Tensor) -> Tensor:
        scales = [features]
        for _ in range(3):  # Pooling a pooled map widens the window, at less cost.
            scales.append(nn.functional.max_pool2d(scales[-1], 5, 1, 2))
        return torch.cat(scales, 1)


def sppf(channels: int, attention: Layer = nn.Identity) -> nn.Module:
    """Spatial pyramid pooling, which gives the coarsest level its context."""
    return nn.Sequential(
        Conv(channels, channels // 2),
        PoolPyramid(),
        attention(2 * channels),
        Conv(2 * channels, channels),
    )


class CspBackbone(nn.Module):
    """Gives the levels at strides 4, 8, 16 and 32."""

    channels = (32, 64, 128, 256)
    depths = (1, 2, 2, 1)

    def __init__(
        self,
        shallow: Stage = C2f,
        deep: Stage = C2f,
        shrink: Callable[[int, int], nn.Module] = strided,
        context: Layer = sppf,
    ) -> None:
        super().__init__()
        self.stem = strided(3, self.channels[0] // 2)
        kinds = (shallow, shallow, deep, deep)
        self.stages = nn.ModuleList(
            nn.Sequential(shrink(width // 2, width), stage(width, width, depth))
            for stage, width, depth in zip(kinds, self.channels, self.depths, strict=True)
        )
        self.context = context(self.channels[-1])

    def forward(self, rgb: Tensor) -> list[Tensor]:
        levels = [self.stem(normalised(rgb))]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return [*levels[1:-1], self.context(levels[-1])]


def _fusion(inputs: int, outputs: int) -> nn.Module:
    return C2f(inputs, outputs, 1, lambda half: nn.Sequential(dense(half), dense(half)))


class Pan(nn.Module):
    """Joins neighbouring levels from coarse to fine and back, keeping the coarsest `levels`."""

    def __init__(
        self,
        inputs: Sequence[int],
        levels: int = 3,
        grow: Layer = lambda _: nn.Upsample(scale_factor=2.0),
        shrink: Layer = lambda channels: strided(channels, channels),
        refine: Layer = nn.Identity,
    ) -> None:
        super().__init__()
        self.channels = tuple(inputs[-levels:])
        finer, coarser = self.channels[:-1], self.channels[1:]
        joined = [fine + coarse for fine, coarse in zip(finer, coarser, strict=True)]
        self.grow = nn.ModuleList(map(grow, coarser))
        self.top_down = nn.ModuleList(map(_fusion, joined, finer))
        self.shrink = nn.ModuleList(map(shrink, finer))
        self.bottom_up = nn.ModuleList(map(_fusion, joined, coarser))
        self.refine = nn.ModuleList(map(refine, self.channels))

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        levels = levels[-len(self.channels) :]
        for fine in reversed(range(len(levels) - 1)):
            context = self.grow[fine](levels[fine + 1])
            levels[fine] = self.top_down[fine](torch.cat([levels[fine], context], 1))
        outputs = [self.refine[0](levels[0])]
        for fine, coarse in enumerate(levels[1:]):
            joined = torch.cat([coarse, self.shrink[fine](outputs[-1])], 1)
            outputs.append(self.refine[fine + 1](self.bottom_up[fine](joined)))
        return outputs


class DecoupledHead(nn.Module):
    """One level's class scores and side distances, each from a branch of its own."""

    def __init__(self, channels: int, classes: int, second: Layer = dense) -> None:
        super().__init__()
        self.class_branch, self.side_branch = (
            nn.Sequential(Conv(channels, _HEAD_CHANNELS, 3), second(_HEAD_CHANNELS))
            for _ in range(2)
        )
        self.classes, self.sides = output_layers(_HEAD_CHANNELS, classes)

    def forward(self, features: Tensor) -> LevelLogits:
        return self.classes(self.class_branch(features)), self.sides(self.side_branch(features))
