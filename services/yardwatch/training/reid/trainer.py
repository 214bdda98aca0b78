"""Trains Part-OSNet for a time budget, with checkpoints that it resumes from."""

import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import structlog
import torch
from timm.optim.muon import Muon
from timm.utils.model_ema import ModelEmaV3
from torch import nn

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import blaming, replacing
from yardwatch.training.reid.batches import BATCH, Batches
from yardwatch.training.reid.losses import Classifiers, batch_identity_loss, triplet_loss
from yardwatch.training.reid.osnet import PartOSNet
from yardwatch.training.reid.people import People
from yardwatch.training.tensors import best_device, mixed_precision
from yardwatch.training.trainer import learning_rate_factor

CHECKPOINT = "embedder.pt"
_CHECKPOINT_EVERY_S = 60
_LEARNING_RATE = 6e-3
log = structlog.get_logger()


class Design(NamedTuple):
    """The arguments of `PartOSNet`."""

    width: float
    parts: bool
    halved: bool


def _optimiser(model: nn.Module) -> torch.optim.Optimizer:
    """Muon for the dense layers and AdamW for the rest."""
    groups: dict[bool, list[nn.Parameter]] = {True: [], False: []}
    for name, weights in model.named_parameters():
        groups[weights.ndim in (2, 4) and weights.shape[1] > 1 and "gate" not in name].append(
            weights
        )
    optimiser: torch.optim.Optimizer = Muon(
        [
            {"params": weights, "weight_decay": 0.05 * dense, "use_fallback": not dense}
            for dense, weights in groups.items()
        ],
        nesterov=True,
        adjust_lr_fn="match_rms_adamw",
    )
    return optimiser


def load_network(work: Path) -> tuple[PartOSNet, dict[str, Any]]:
    """A run's averaged network, and all that its checkpoint holds."""
    with blaming(work / CHECKPOINT):
        saved = torch.load(work / CHECKPOINT, "cpu")
    network = PartOSNet(**saved["settings"]["design"])
    network.load_state_dict(saved["average"])
    return network, saved


def train(
    people: People,
    work: Path,
    minutes: float,
    design: Design,
    start: Path | None = None,
) -> Path:
    """Train until `minutes` are spent, earlier runs in `work` included; give the checkpoint."""
    path, device = work / CHECKPOINT, best_device()
    classes = 0 if people.scenery or people.strangers else len(people.crops)
    settings = {"design": design._asdict(), "classes": classes}
    network = PartOSNet(*design)
    credits = [credit.model_dump() for credit in people.credits]
    if start:
        network, earlier = load_network(start)
        if earlier["settings"]["design"] != settings["design"]:
            raise InvalidInput(f"{start} was trained with {earlier['settings']}")
        credits += earlier["credits"]
    classifiers = Classifiers(len(network.branches), classes)
    model = nn.ModuleList([network, classifiers])
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    average, optimiser = ModelEmaV3(network, 0.995, use_warmup=True), _optimiser(model)
    pieces = {"model": model, "average": average.module, "optimiser": optimiser}
    step, spent_s = 0, 0.0
    if path.exists():
        with blaming(path):
            saved = torch.load(path, device)
        if saved["settings"] != settings:
            raise InvalidInput(f"{path} was trained with {saved['settings']}; choose another --out")
        for name, piece in pieces.items():
            piece.load_state_dict(saved[name])
        step, spent_s = saved["step"], saved["spent_s"]
    batches, recent = Batches(people, step), []
    saved_at_s, started, budget_s = spent_s, time.monotonic() - spent_s, minutes * 60
    while spent_s < budget_s:
        rgb, labels, strangers = (torch.from_numpy(array).to(device) for array in next(batches))
        with mixed_precision(device):
            features = network(rgb)
        losses = [
            triplet_loss(features, labels, strangers),
            classifiers(features, labels)
            if classes
            else batch_identity_loss(features, labels, strangers),
        ]
        optimiser.zero_grad()
        torch.autograd.backward(losses)
        nn.utils.clip_grad_norm_(model.parameters(), 10.0, error_if_nonfinite=True)
        for group in optimiser.param_groups:
            group["lr"] = _LEARNING_RATE * learning_rate_factor(step, spent_s / budget_s)
        optimiser.step()
        step, spent_s = step + 1, time.monotonic() - started
        average.update(network, step)
        recent.append([loss.item() for loss in losses])
        if spent_s - saved_at_s >= _CHECKPOINT_EVERY_S or spent_s >= budget_s:
            state = {name: piece.state_dict() for name, piece in pieces.items()}
            state |= {"step": step, "spent_s": spent_s, "settings": settings, "credits": credits}
            with replacing(path) as draft:
                torch.save(state, draft)
            means = dict(
                zip(("triplet", "identity"), np.mean(recent, 0).round(3).tolist(), strict=True)
            )
            log.info("trained", minutes=round(spent_s / 60, 1), views=step * BATCH, **means)
            saved_at_s, recent = spent_s, []
    return path
