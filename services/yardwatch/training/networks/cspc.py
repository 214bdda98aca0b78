"""The modules of "CSPC-BRS: An Enhanced Real-Time Multi-Target Detection and Tracking...", 2.2."""

import torch
from torch import Tensor, nn

from yardwatch.training.networks.baseline import PoolPyramid
from yardwatch.training.networks.layers import (
    ChannelWeights,
    Conv,
    SelfAttention,
    separable,
    shuffled,
)

_SHUFFLE_GROUPS = 4


class SpatialWeights(nn.Module):
    """(B, 1, H, W) weights in 0..1, from the mean and the maximum of each cell (equation 3)."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, features: Tensor) -> Tensor:
        summary = [features.mean(1, keepdim=True), features.amax(1, keepdim=True)]
        return torch.sigmoid(self.conv(torch.cat(summary, 1)))


class Casam(nn.Module):
    """CASAM: reorders the channels, then attends to channels, places and pairs of cells."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channel = ChannelWeights(channels)
        self.spatial = SpatialWeights()
        self.attention = SelfAttention(channels)

    def forward(self, features: Tensor) -> Tensor:
        features = shuffled(features, _SHUFFLE_GROUPS)
        gated: Tensor = features * self.channel(features) * self.spatial(features)
        return torch.add(gated, self.attention(features))


def sppelan_dw(channels: int) -> nn.Module:
    """SPPELAN-DW: three separable convolutions, maxima at three scales, and a 1x1 to fuse them."""
    return nn.Sequential(
        *(separable(channels, channels) for _ in range(3)),
        PoolPyramid(),
        Conv(4 * channels, channels),
    )


class Cacc(nn.Module):
    """CACC: a convolution that weighs its own output channels."""

    def __init__(self, channels: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = Conv(channels, channels, kernel, stride)
        self.weights = ChannelWeights(channels)

    def forward(self, features: Tensor) -> Tensor:
        features = self.conv(features)
        return torch.mul(features, self.weights(features))
