"""What every network predicts, and how that becomes boxes."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

STRIDES = (8, 16, 32)  # The levels that every network has. Some add a finer one.
BINS = 16
# Distances start one cell below zero, so a cell can describe a tiny head that misses its centre.
FIRST_BIN = -1
_MAX_LOGIT = 60  # Far beyond any that is learnt, and its exponent fits a float32.

BoxLoss = Callable[[Tensor, Tensor], Tensor]  # (N, 4) predicted and true boxes to (N,) costs
LevelLogits = tuple[Tensor, Tensor]  # (B, classes, H, W) and (B, 4 * BINS, H, W)


class Predictions(NamedTuple):
    """One row for each of the A cells of all levels, finest level first."""

    class_logits: Tensor  # (B, A, classes)
    side_logits: Tensor  # (B, A, 4, BINS): distance to the left, top, right and bottom side
    centres_xy: Tensor  # (A, 2), pixels
    strides: Tensor  # (A, 1)


def decode_boxes(side_logits: Tensor, centres_xy: Tensor, strides: Tensor) -> Tensor:
    """Each side's expected distance (Li et al., Generalized Focal Loss), as xyxy pixels."""
    bins = torch.arange(BINS, device=side_logits.device, dtype=torch.float32) + FIRST_BIN
    # OpenVINO's softmax over so few bins takes several times as long as this.
    odds = side_logits.float().flatten(-2).clamp(-_MAX_LOGIT, _MAX_LOGIT).exp()
    own_side = torch.eye(4, device=odds.device).repeat_interleave(BINS, 0)
    sides = odds @ (own_side * bins.repeat(4)[:, None]) / (odds @ own_side) * strides
    return torch.cat([centres_xy - sides[..., :2], centres_xy + sides[..., 2:]], -1)


def paired_iou(a: Tensor, b: Tensor) -> Tensor:
    """The overlap of (N, 4) predicted boxes, which may be inside out, with (N, 4) true ones."""
    overlap = (a[:, 2:].minimum(b[:, 2:]) - a[:, :2].maximum(b[:, :2])).clamp(min=0).prod(1)
    areas = (a[:, 2:] - a[:, :2]).clamp(min=0).prod(1) + (b[:, 2:] - b[:, :2]).prod(1)
    return overlap / (areas - overlap + 1e-9)


def output_layers(channels: int, classes: int) -> tuple[nn.Conv2d, nn.Conv2d]:
    """A head's last layers. The trainer knows them by the names `classes` and `sides`."""
    scores, sides = nn.Conv2d(channels, classes, 1), nn.Conv2d(channels, 4 * BINS, 1)
    # Start from "nothing here" and boxes a few cells wide, so that early matches are sane.
    scores.bias = nn.Parameter(torch.full((classes,), -5.0))
    sides.bias = nn.Parameter(-0.5 * (torch.arange(BINS) - 3.0).abs().repeat(4))
    return scores, sides


class PerLevel(nn.ModuleList):
    """Gives each level to a module of its own."""

    def forward(self, levels: list[Tensor]) -> list[LevelLogits]:
        return [head(features) for head, features in zip(self, levels, strict=True)]
