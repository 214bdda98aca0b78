"""MSPP (section 3.3) and ECAM (section 3.4)."""

import torch
from torch import Tensor, nn

from yardwatch.training.networks.baseline import sppf
from yardwatch.training.networks.layers import ChannelWeights, Conv, Residual, batch_norm

_SMU_SLOPE = 0.25


class Lska(nn.Module):
    """Large separable kernel attention: weighs by an 11x11 field, made of four 1D kernels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        lines = (
            nn.Conv2d(channels, channels, kernel, 1, padding, dilation, groups=channels)
            for kernel, padding, dilation in (
                ((1, 3), (0, 1), 1),
                ((3, 1), (1, 0), 1),
                ((1, 5), (0, 4), 2),
                ((5, 1), (4, 0), 2),
            )
        )
        self.weights = nn.Sequential(*lines, nn.Conv2d(channels, channels, 1))

    def forward(self, features: Tensor) -> Tensor:
        return torch.mul(features, self.weights(features))


def mspp(channels: int) -> nn.Module:
    """MSPP: pyramid pooling with LSKA between the pools and the last convolution."""
    return sppf(channels, Lska)


class Smu(nn.Module):
    """The smooth maximum of x and x / 4, with a learnt sharpness."""

    def __init__(self) -> None:
        super().__init__()
        self.sharpness = nn.Parameter(torch.ones(1))

    def forward(self, features: Tensor) -> Tensor:
        soft_sign = torch.erf((1 - _SMU_SLOPE) * self.sharpness * features)
        return features * ((1 + _SMU_SLOPE) / 2 + (1 - _SMU_SLOPE) / 2 * soft_sign)


class PartialConv(nn.Module):
    """PConv: convolves the first quarter of the channels and passes the rest on."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.part = channels // 4
        self.conv = nn.Conv2d(self.part, self.part, 3, padding=1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([self.conv(features[:, : self.part]), features[:, self.part :]], 1)


class Ecam(nn.Module):
    """ECAM: raises each channel by a factor from 1 to e, so that none is ever switched off."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weights = nn.Sequential(
            Residual(PartialConv(channels), batch_norm(channels), Smu()),
            Conv(channels, channels, activation=Smu),
            ChannelWeights(channels),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features * torch.exp(self.weights(features))
