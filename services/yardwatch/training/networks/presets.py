"""Which parts make up each architecture."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from torch import nn
from torchvision.ops import complete_box_iou_loss

from yardwatch.training.networks import mobile
from yardwatch.training.networks.baseline import CspBackbone, DecoupledHead, Pan
from yardwatch.training.networks.br_yolo import biformer_stage, repghost_c2f
from yardwatch.training.networks.cspc import Cacc, Casam, sppelan_dw
from yardwatch.training.networks.gaml.attention import Ecam, mspp
from yardwatch.training.networks.gaml.epiou import epiou_loss
from yardwatch.training.networks.gaml.fenn import Fenn
from yardwatch.training.networks.gaml.gmet import gmet
from yardwatch.training.networks.mas_henet import Heuc, Lscd, MaStar
from yardwatch.training.networks.predictions import BoxLoss, PerLevel
from yardwatch.training.networks.rfa_ema import Ema, RfaConv
from yardwatch.training.recipe import Architecture

Channels = tuple[int, ...]  # Of each level, finest first. The last level is at stride 32.
Heads = Callable[[Channels, int], nn.Module]


def _per_level(head: Callable[[int, int], nn.Module]) -> Heads:
    return lambda channels, classes: PerLevel(head(width, classes) for width in channels)


@dataclass(frozen=True)
class Preset:
    """The defaults are the baseline, so each preset lists only what its paper changes."""

    backbone: Callable[..., CspBackbone | mobile.Backbone] = CspBackbone
    neck: Callable[[Channels], Pan | Fenn | mobile.Neck] = Pan
    heads: Heads = _per_level(DecoupledHead)  # noqa: RUF009  A function, so nothing is shared.
    box_loss: BoxLoss = complete_box_iou_loss
    imagenet: bool = False  # Whether the backbone takes `pretrained`.


PRESETS: dict[Architecture, Preset] = {
    "mobile": Preset(mobile.Backbone, mobile.Neck, _per_level(mobile.Head), imagenet=True),
    "baseline": Preset(),
    "cspc": Preset(
        partial(CspBackbone, context=lambda width: nn.Sequential(Casam(width), sppelan_dw(width))),
        partial(
            Pan,
            grow=lambda width: nn.Sequential(Cacc(width, 1), nn.Upsample(scale_factor=2.0)),
            shrink=lambda width: Cacc(width, 3, stride=2),
        ),
    ),
    "br-yolo": Preset(partial(CspBackbone, shallow=biformer_stage, deep=repghost_c2f)),
    "rfa-ema": Preset(partial(CspBackbone, shrink=RfaConv), partial(Pan, refine=Ema)),
    "gaml": Preset(
        partial(CspBackbone, deep=gmet, context=mspp),
        Fenn,
        _per_level(partial(DecoupledHead, second=Ecam)),
        epiou_loss,
    ),
    "mas-henet": Preset(
        partial(CspBackbone, shallow=MaStar, deep=MaStar), partial(Pan, levels=4, grow=Heuc), Lscd
    ),
}
