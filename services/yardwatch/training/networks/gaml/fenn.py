"""FENN (section 3.1): a neck that gathers all levels in one place and hands the result back."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from yardwatch.training.networks.gaml.gmet import gmet
from yardwatch.training.networks.layers import (
    ChannelNorm,
    Conv,
    Residual,
    SelfAttention,
    enlarged,
    feed_forward,
)

_IFM_CHANNELS = 96
_TOP_CHANNELS = 352


def _moved(features: Tensor, levels_coarser: int) -> Tensor:
    """Average a map down to a coarser level, or with a negative count repeat it to a finer one."""
    if levels_coarser > 0:
        return functional.avg_pool2d(features, 2**levels_coarser)
    return enlarged(features, 2**-levels_coarser) if levels_coarser else features


def gathered(levels: Sequence[Tensor], at: int) -> Tensor:
    """Consecutive levels, finest first, joined at the size of `levels[at]`.

    This is the first step of SimF and of PyPoolAgg, and all of APFusion.
    """
    return torch.cat([_moved(level, at - index) for index, level in enumerate(levels)], 1)


def ifm(inputs: int, outputs: int) -> nn.Module:
    """IFM: draws the fine levels' global features from the gathered ones."""
    layers = (Conv(_IFM_CHANNELS, _IFM_CHANNELS, 3) for _ in range(3))
    return nn.Sequential(Conv(inputs, _IFM_CHANNELS), *layers, Conv(_IFM_CHANNELS, outputs))


def top_basic_layer(channels: int, outputs: int) -> nn.Module:
    """TopBasicLayer: transformer blocks that draw the coarse levels' global features."""
    blocks = (
        nn.Sequential(
            Residual(ChannelNorm(channels), SelfAttention(channels)),
            Residual(feed_forward(channels, 2 * channels)),
        )
        for _ in range(2)
    )
    return nn.Sequential(*blocks, nn.Conv2d(channels, outputs, 1))


class Inpool(nn.Module):
    """Inpool: global features, `finer` levels above the local ones, gate them and add to them."""

    def __init__(self, inputs: int, outputs: int, finer: int) -> None:
        super().__init__()
        self.finer = finer
        self.local = Conv(inputs, outputs, activation=nn.Identity)
        self.gate = Conv(outputs, outputs, activation=nn.Sigmoid)
        self.shift = Conv(outputs, outputs, activation=nn.Identity)

    def forward(self, local: Tensor, overall: Tensor) -> Tensor:
        gate, shift = (_moved(layer(overall), -self.finer) for layer in (self.gate, self.shift))
        return torch.addcmul(shift, self.local(local), gate)


class Ssff(nn.Module):
    """SSFF: stacks three levels as a sequence of scales, and keeps the strongest response."""

    def __init__(self, inputs: Sequence[int]) -> None:
        super().__init__()
        self.align = nn.ModuleList(Conv(channels, inputs[0]) for channels in inputs)
        # A 1x1x1 convolution and 3D batch norm, with the scales laid along the batch.
        self.across = Conv(inputs[0], inputs[0], activation=lambda: nn.LeakyReLU(0.1))

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        scales = [_moved(align(levels[index]), -index) for index, align in enumerate(self.align)]
        responses: Tensor = self.across(torch.cat(scales))
        return responses.reshape(len(scales), *scales[0].shape).amax(0)


class Fenn(nn.Module):
    """Takes the levels at strides 4, 8, 16 and 32, and gives the last three."""

    def __init__(self, inputs: Sequence[int]) -> None:
        super().__init__()
        _, fine, middle, coarse = inputs
        self.channels = (fine, middle, coarse)
        self.ifm = ifm(sum(inputs), fine + middle)
        self.simf_fine = Conv(sum(inputs[:3]), fine)
        self.simf_middle = Conv(sum(inputs[1:]), middle)
        self.inject_fine, self.fine = Inpool(fine, fine, 1), gmet(fine, fine)
        self.inject_middle, self.middle = Inpool(middle, middle, 0), gmet(middle, middle)

        self.py_pool_agg = Conv(sum(self.channels), _TOP_CHANNELS)
        self.top = top_basic_layer(_TOP_CHANNELS, middle + coarse)
        self.inject_again, self.again = Inpool(fine + middle, middle, 1), gmet(middle, middle)
        self.inject_coarse, self.coarse = Inpool(middle + coarse, coarse, 0), gmet(coarse, coarse)
        self.ssff = Ssff(self.channels)

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        for_fine, for_middle = self.ifm(gathered(levels, 2)).split(self.channels[:2], 1)
        fine = self.simf_fine(gathered(levels[:3], 1))
        fine = self.fine(self.inject_fine(fine, for_fine))
        middle = self.simf_middle(gathered(levels[1:], 1))
        middle = self.middle(self.inject_middle(middle, for_middle))

        pooled = self.py_pool_agg(gathered([fine, middle, levels[3]], 2))
        for_middle, for_coarse = self.top(pooled).split(self.channels[1:], 1)
        middle = self.again(self.inject_again(gathered([fine, middle], 1), for_middle))
        coarse = self.coarse(self.inject_coarse(gathered([middle, levels[3]], 1), for_coarse))
        return [fine + self.ssff(levels[1:]), middle, coarse]
