"""The training loop: a time budget, weight averaging, and checkpoints that it resumes from."""

import time
from collections import Counter
from pathlib import Path

import structlog
import torch
from timm.optim.muon import Muon
from timm.utils.model_ema import ModelEmaV3
from torch.utils.data import DataLoader

from yardwatch.runtime.files import replacing
from yardwatch.training.loss import LOSS_WEIGHTS, Targets, detection_loss
from yardwatch.training.mosaics import Mosaics
from yardwatch.training.network import DetectorNetwork
from yardwatch.training.pictures import load_pictures
from yardwatch.training.recipe import Recipe
from yardwatch.training.tensors import mixed_precision

CHECKPOINT = "checkpoint.pt"
_CHECKPOINT_EVERY_S = 60
_WARMUP_STEPS = 100
_DECAY_SHARE = 0.7
_BACKBONE_RATE = 0.4  # Relative to the rest: it starts out trained.
log = structlog.get_logger()


def learning_rate_factor(step: int, progress: float) -> float:
    """Warm up, hold, then fall in a line to almost nothing as the budget runs out."""
    return min(1.0, (step + 1) / _WARMUP_STEPS) * min(1.0, max(0.01, (1 - progress) / _DECAY_SHARE))


def _optimiser(network: DetectorNetwork) -> torch.optim.Optimizer:
    """Muon for the dense convolutions and AdamW for the rest."""
    groups: dict[tuple[bool, bool], list[torch.nn.Parameter]] = {}
    for name, weights in network.named_parameters():
        if weights.requires_grad:
            dense = weights.ndim == 4 and weights.shape[1] > 1
            dense &= not name.endswith(("classes.weight", "sides.weight"))
            groups.setdefault((name.startswith("backbone"), dense), []).append(weights)
    return Muon(
        [
            {
                "params": weights,
                "rate": _BACKBONE_RATE if backbone else 1.0,
                "weight_decay": 0.05 if dense else 0.0,
                "use_fallback": not dense,
            }
            for (backbone, dense), weights in groups.items()
        ],
        nesterov=True,
        adjust_lr_fn="match_rms_adamw",
    )


def train(recipe: Recipe, data_dir: Path, work: Path, minutes: float, pretrained: bool) -> Path:
    """Train until `minutes` are spent, earlier runs in `work` included; give the checkpoint."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    pictures, odds = load_pictures(recipe, data_dir, work)
    path = work / CHECKPOINT
    network = DetectorNetwork(len(recipe.classes), pretrained and not path.exists())
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = ModelEmaV3(
        DetectorNetwork(len(recipe.classes)), 0.998, use_warmup=True, device=device
    )
    optimiser = _optimiser(network)
    parts = {"network": network, "average": average.module, "optimiser": optimiser}
    step, spent_s = 0, 0.0
    if path.exists():
        saved = torch.load(path, device)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        step, spent_s = saved["step"], saved["spent_s"]

    batches = iter(DataLoader(Mosaics(recipe, pictures, odds, step), None, num_workers=1))
    started = time.monotonic() - spent_s
    while spent_s < minutes * 60:
        sums: Counter[str] = Counter()
        first_step, until_s = step, min(spent_s + _CHECKPOINT_EVERY_S, minutes * 60)
        while spent_s < until_s:
            factor = learning_rate_factor(step, spent_s / (minutes * 60))
            for group in optimiser.param_groups:
                group["lr"] = recipe.learning_rate * group["rate"] * factor
            rgb, targets = next(batches)
            with mixed_precision(device):
                predicted = network(rgb.to(device).permute(0, 3, 1, 2))
            losses = detection_loss(predicted, Targets(*(part.to(device) for part in targets)))
            torch.stack([LOSS_WEIGHTS[name] * losses[name] for name in losses]).sum().backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(network.parameters(), 10.0, error_if_nonfinite=True)
            optimiser.step()
            optimiser.zero_grad()
            step += 1
            average.update(network, step)
            sums.update({name: loss.item() for name, loss in losses.items()})
            spent_s = time.monotonic() - started
        state = {name: part.state_dict() for name, part in parts.items()}
        with replacing(path) as draft:
            torch.save(
                {**state, "step": step, "spent_s": spent_s, "recipe": recipe.model_dump()}, draft
            )
        means = {name: round(total / (step - first_step), 4) for name, total in sums.items()}
        log.info("trained", minutes=round(spent_s / 60, 1), mosaics=step * recipe.batch, **means)
    return path
