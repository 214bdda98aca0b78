"""GMET (section 3.2): C2f with visual state-space blocks for its bottlenecks."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from yardwatch.training.networks.baseline import C2f
from yardwatch.training.networks.gaml.scan import recurrence
from yardwatch.training.networks.layers import ChannelNorm

_DIRECTIONS = 4
_STATES = 4  # For each channel. Training holds every state of every step in memory.
_EXPANSION = 2


class SelectiveScan(nn.Module):
    """S6 on (steps, B, directions, C) sequences, with separate weights for each direction.

    Each step's input sets its own step length and its own B and C:
    `h = exp(step * A) * h + step * B * u` and `y = C . h + D * u`.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        rank = math.ceil(channels / 16)
        self.sizes = [rank, _STATES, _STATES]
        self.select = _random_maps(channels, sum(self.sizes))
        self.to_step = _random_maps(rank, channels)
        # Steps start between 0.001 and 0.1, so that channels remember 10 to 1000 cells.
        steps = torch.logspace(-3, -1, channels).repeat(_DIRECTIONS, 1)
        self.step_bias = nn.Parameter(steps.expm1().log())
        rates = torch.arange(1.0, _STATES + 1).repeat(_DIRECTIONS, channels, 1)
        self.log_rates = nn.Parameter(rates.log())  # A is minus the rate, so states always decay.
        self.skip = nn.Parameter(torch.ones(_DIRECTIONS, channels))

    def forward(self, sequences: Tensor) -> Tensor:
        # In bfloat16 a slow decay would round to 1.
        with torch.autocast("cuda" if sequences.is_cuda else "cpu", enabled=False):
            sequences = sequences.float()
            length, batch, _, channels = sequences.shape
            by_direction = sequences.flatten(0, 1).transpose(0, 1)
            coarse_step, write, read = torch.split(by_direction @ self.select, self.sizes, 2)
            step, write, read = (
                part.transpose(0, 1).reshape(length, batch, _DIRECTIONS, part.shape[2])
                for part in (coarse_step @ self.to_step, write, read)
            )
            step = functional.softplus(step + self.step_bias)
            decays = torch.exp(step.unsqueeze(4) * -self.log_rates.exp())
            inputs = (step * sequences).unsqueeze(4) * write.unsqueeze(3)
            states: Tensor = recurrence(decays.flatten(2), inputs.flatten(2))
            states = states.reshape(length, batch, _DIRECTIONS, channels, _STATES)
            return torch.sum(states * read.unsqueeze(3), 4) + self.skip * sequences


def _random_maps(inputs: int, outputs: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(_DIRECTIONS, inputs, outputs).uniform_(-1, 1) / inputs**0.5)


class Ss2d(nn.Module):
    """Scans a map by rows and by columns, both forwards and backwards, and sums the four."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.scan = SelectiveScan(channels)

    def forward(self, features: Tensor) -> Tensor:
        batch, channels, height, width = features.shape
        by_rows = features.permute(2, 3, 0, 1).flatten(0, 1)
        by_columns = features.permute(3, 2, 0, 1).flatten(0, 1)
        onward = torch.stack([by_rows, by_columns], 2)
        scanned: Tensor = self.scan(torch.cat([onward, onward.flip(0)], 2))
        both_ways = scanned[:, :, :2] + scanned[:, :, 2:].flip(0)
        by_rows = both_ways[:, :, 0].reshape(height, width, batch, channels)
        by_columns = both_ways[:, :, 1].reshape(width, height, batch, channels)
        return (by_rows + by_columns.transpose(0, 1)).permute(2, 3, 0, 1)


class VssBlock(nn.Module):
    """A scanned branch, gated by a plain one and added to the input. It has no MLP."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        inner = _EXPANSION * channels
        self.norm = ChannelNorm(channels)
        self.gate = nn.Sequential(nn.Conv2d(channels, inner, 1), nn.SiLU())
        self.scanned = nn.Sequential(
            nn.Conv2d(channels, inner, 1),
            nn.Conv2d(inner, inner, 3, padding=1, groups=inner),
            nn.SiLU(),
            Ss2d(inner),
            ChannelNorm(inner),
        )
        self.out = nn.Conv2d(inner, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        normed = self.norm(features)
        return torch.add(features, self.out(self.scanned(normed) * self.gate(normed)))


def gmet(inputs: int, outputs: int, depth: int = 1) -> nn.Module:
    return C2f(inputs, outputs, depth, VssBlock)
