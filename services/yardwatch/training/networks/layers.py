"""Layers that more than one paper builds on."""

import copy
from collections.abc import Callable
from typing import Protocol, TypeVar, runtime_checkable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

Network = TypeVar("Network", bound=nn.Module)
Layer = Callable[[int], nn.Module]  # Made from a number of channels, which it keeps.


@runtime_checkable
class Reparameterised(Protocol):
    """A layer that trains in one form and runs in a cheaper one."""

    def fuse(self) -> nn.Module:
        """The cheaper form. It gives what this layer gives in evaluation mode."""


def fused(network: Network) -> Network:
    """A copy for inference, with each reparameterised layer inside it in its cheaper form."""

    def fuse_inside(parent: nn.Module) -> None:
        for name, child in parent.named_children():
            if isinstance(child, Reparameterised):
                setattr(parent, name, child.fuse())
            else:
                fuse_inside(child)

    network = copy.deepcopy(network).eval()
    fuse_inside(network)
    return network.eval()


def batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, momentum=0.03)


class Conv(nn.Sequential):
    """Convolution, batch norm and an activation. Only a stride changes the size."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        groups: int = 1,
        activation: Callable[[], nn.Module] = nn.SiLU,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, 1, groups, bias=False)
        self.norm = batch_norm(outputs)
        self.activation = activation()

    def fuse(self) -> nn.Module:
        return nn.Sequential(fuse_conv_bn_eval(self.conv, self.norm), self.activation)


def depthwise(
    channels: int, kernel: int = 3, activation: Callable[[], nn.Module] = nn.SiLU
) -> Conv:
    return Conv(channels, channels, kernel, groups=channels, activation=activation)


def separable(inputs: int, outputs: int) -> nn.Sequential:
    """A depthwise convolution across space, then a pointwise one across channels."""
    return nn.Sequential(depthwise(inputs), Conv(inputs, outputs))


class Residual(nn.Sequential):
    """Adds its layers' result to their input."""

    def forward(self, input: Tensor) -> Tensor:
        result = input
        for layer in self:
            result = layer(result)
        return input + result


class ChannelNorm(nn.LayerNorm):
    """Layer norm over the channels of each cell of a (B, C, H, W) map."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class ChannelWeights(nn.Module):
    """(B, C, 1, 1) weights in 0..1: each channel's mean through two fully connected layers."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 16, 8)
        self.layers = nn.Sequential(
            nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        return functional.sigmoid(self.layers(features.mean((2, 3), keepdim=True)))


class SelfAttention(nn.Module):
    """Every cell of a (B, C, H, W) map attends to every other."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.qkv = nn.Conv2d(channels, 3 * channels, 1)
        self.out = nn.Conv2d(channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        tokens = self.qkv(features).flatten(2).transpose(1, 2)
        mixed = attend(*tokens.chunk(3, -1)).transpose(1, 2)
        result: Tensor = self.out(mixed.reshape(features.shape))
        return result


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Scaled dot-product attention on (B, tokens, C), with one head for each 32 channels."""
    queries, keys, values = (
        torch.unflatten(part, 2, (-1, 32)).transpose(1, 2) for part in (queries, keys, values)
    )
    return functional.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)


def feed_forward(channels: int, hidden: int) -> nn.Sequential:
    """The second half of a transformer block, without its shortcut."""
    return nn.Sequential(
        ChannelNorm(channels),
        nn.Conv2d(channels, hidden, 1),
        nn.GELU(),
        nn.Conv2d(hidden, channels, 1),
    )


def shuffled(features: Tensor, groups: int) -> Tensor:
    """Deal the channels out, so that neighbours come from different groups."""
    batch, _, height, width = features.shape
    dealt = features.reshape(batch, groups, -1, height, width).transpose(1, 2)
    return dealt.reshape(features.shape)


def enlarged(features: Tensor, factor: int = 2) -> Tensor:
    return functional.interpolate(features, scale_factor=float(factor), mode="nearest")
