"""The modules of "A Visual Trajectory-Based Method for Personnel Behavior Recognition...", 3.3."""

import torch
from torch import Tensor, nn

from yardwatch.training.networks.layers import Conv

_TAPS = 9  # Of a 3x3 receptive field.


class RfaConv(nn.Module):
    """RFAConv: a 3x3 convolution whose taps are weighed anew for each channel at each place."""

    def __init__(self, inputs: int, outputs: int, stride: int = 2) -> None:
        super().__init__()
        self.attention = nn.Sequential(
            nn.AvgPool2d(3, stride, 1),
            nn.Conv2d(inputs, _TAPS * inputs, 1, groups=inputs, bias=False),
        )
        self.taps = Conv(inputs, _TAPS * inputs, 3, stride, groups=inputs, activation=nn.ReLU)
        # The same as laying each field out as a 3x3 tile and convolving with stride 3.
        self.mix = Conv(_TAPS * inputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        weights = self.attention(features).unflatten(1, (-1, _TAPS)).softmax(2).flatten(1, 2)
        result: Tensor = self.mix(weights * self.taps(features))
        return result


class Ema(nn.Module):
    """Efficient multi-scale attention: one spatial gate for each group of channels."""

    def __init__(self, channels: int, groups: int = 8) -> None:
        super().__init__()
        self.width = channels // groups
        self.axes = nn.Conv2d(self.width, self.width, 1)
        self.norm = nn.GroupNorm(self.width, self.width)
        self.local = nn.Conv2d(self.width, self.width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        groups = features.reshape(-1, self.width, *features.shape[2:])
        rows, columns = (self.axes(groups.mean(axis, keepdim=True)).sigmoid() for axis in (3, 2))
        wide, local = self.norm(groups * rows * columns), self.local(groups)
        gate = torch.sigmoid(_read(wide, local) + _read(local, wide))
        return (groups * gate).reshape(features.shape)


def _read(asking: Tensor, answering: Tensor) -> Tensor:
    """Cross-spatial learning: one branch's channel means choose among the other's channels."""
    return (asking.mean((2, 3), keepdim=True).softmax(1) * answering).sum(1, keepdim=True)
