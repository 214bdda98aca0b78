"""The modules of BR-YOLO, from "Personnel Monitoring in Shipboard Surveillance...", 3.1."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from yardwatch.training.networks.baseline import C2f
from yardwatch.training.networks.layers import (
    ChannelNorm,
    Conv,
    Residual,
    attend,
    batch_norm,
    depthwise,
    feed_forward,
)

_ROUTES = 4
# By a stage's channels. Both are 32 pixels, so regions tile every picture without padding.
_REGION_CELLS = {32: 8, 64: 4}


class RoutingAttention(nn.Module):
    """Bi-level routing attention: cells attend only to the regions most akin to their own.

    The map's sides must be multiples of `side`. With `routes` or fewer regions it is dense.
    """

    def __init__(self, channels: int, side: int, routes: int) -> None:
        super().__init__()
        self.side, self.routes = side, routes
        self.qkv = nn.Conv2d(channels, 3 * channels, 1)
        self.local = nn.Conv2d(channels, channels, 5, padding=2, groups=channels)
        self.out = nn.Conv2d(channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        batch, channels, height, width = features.shape
        side = self.side
        rows, columns = height // side, width // side
        qkv = self.qkv(features)
        grid = qkv.reshape(batch, 3 * channels, rows, side, columns, side)
        regions = grid.permute(0, 2, 4, 3, 5, 1).reshape(-1, side * side, 3 * channels)
        queries, keys_values = regions.split([channels, 2 * channels], 2)

        routed = keys_values.index_select(0, self._routes(qkv).flatten())
        routed = routed.reshape(queries.shape[0], -1, 2 * channels)
        mixed = attend(queries, *routed.chunk(2, 2))

        mixed = mixed.reshape(batch, rows, columns, side, side, channels)
        mixed = mixed.permute(0, 5, 1, 3, 2, 4).reshape(features.shape)
        result: Tensor = self.out(mixed + self.local(qkv[:, 2 * channels :]))
        return result

    def _routes(self, qkv: Tensor) -> Tensor:
        """(B, regions, routes) indices into the regions of the whole batch."""
        means = functional.avg_pool2d(qkv.detach(), self.side).flatten(2)
        queries, keys, _ = means.chunk(3, 1)
        batch, _, count = keys.shape
        routes = torch.sym_min(self.routes, count)
        best = (queries.transpose(1, 2) @ keys).topk(routes).indices
        return best + count * torch.arange(batch, device=qkv.device)[:, None, None]


def biformer_block(channels: int) -> nn.Module:
    """A depthwise convolution that encodes position, routing attention, and an MLP."""
    attention = RoutingAttention(channels, _REGION_CELLS[channels], _ROUTES)
    return nn.Sequential(
        Residual(nn.Conv2d(channels, channels, 3, padding=1, groups=channels)),
        Residual(ChannelNorm(channels), attention),
        Residual(feed_forward(channels, 3 * channels)),
    )


def biformer_stage(inputs: int, outputs: int, depth: int) -> nn.Module:
    return nn.Sequential(*(biformer_block(inputs) for _ in range(depth)), Conv(inputs, outputs))


class RepGhost(nn.Module):
    """Adds cheap depthwise features to the ones that they come from, where GhostNet joins them."""

    def __init__(self, channels: int, activation: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.primary = Conv(channels, channels, activation=activation)
        self.cheap = depthwise(channels, activation=nn.Identity)
        self.reuse = batch_norm(channels)
        self.activation = activation()

    def forward(self, features: Tensor) -> Tensor:
        features = self.primary(features)
        result: Tensor = self.activation(self.cheap(features) + self.reuse(features))
        return result

    @torch.no_grad()
    def fuse(self) -> nn.Module:
        """One chain: the reused features become the centre tap of the depthwise kernel."""
        identity = copy.deepcopy(self.cheap.conv)
        nn.init.dirac_(identity.weight, identity.groups)
        reuse = fuse_conv_bn_eval(identity, self.reuse)
        both = fuse_conv_bn_eval(self.cheap.conv, self.cheap.norm)
        for total, part in zip(both.parameters(), reuse.parameters(), strict=True):
            total.add_(part)
        return nn.Sequential(self.primary.fuse(), both, self.activation)


def repghost_bottleneck(channels: int) -> nn.Module:
    return Residual(RepGhost(channels, nn.ReLU), RepGhost(channels, nn.Identity))


def repghost_c2f(inputs: int, outputs: int, depth: int) -> nn.Module:
    return C2f(inputs, outputs, depth, repghost_bottleneck)
