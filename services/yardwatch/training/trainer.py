"""The training loop: a time budget, weight averaging, and checkpoints that it resumes from."""

import copy
import itertools
import math
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

import numpy as np
import structlog
import torch
from timm.optim.muon import Muon
from timm.utils.model_ema import ModelEmaV3
from torch.utils.data import DataLoader

from yardwatch.core.errors import InvalidInput
from yardwatch.models.detector import head_and_hat
from yardwatch.models.engine import usable_cores
from yardwatch.runtime.files import replacing
from yardwatch.training.charts import draw_lines
from yardwatch.training.loss import LOSS_WEIGHTS, Targets, detection_loss
from yardwatch.training.mosaics import Mosaics
from yardwatch.training.networks.detector import DetectorNetwork
from yardwatch.training.pictures import load_pictures
from yardwatch.training.recipe import Recipe
from yardwatch.training.tensors import best_device, mixed_precision
from yardwatch.training.weights import load_start

CHECKPOINT = "checkpoint.pt"
_CHECKPOINT_EVERY_S = 60
_WARMUP_STEPS = 100
_MAX_WORKERS = 4  # Each one makes the others' gradients a step staler.
_SHORT_RUN_STEPS, _SETTLING_BATCHES = 1000, 8
_DECAY_SHARE = 0.7
_MAX_GAIN = 4
_BACKBONE_RATE = 0.4  # Relative to the rest, for an ImageNet backbone: it starts out trained.
log = structlog.get_logger()


class Budget(NamedTuple):
    minutes: float
    mosaics: float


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
            trained = network.preset.imagenet and name.startswith("backbone")
            groups.setdefault((trained, dense), []).append(weights)
    optimiser: torch.optim.Optimizer = Muon(
        [
            {
                "params": weights,
                "rate": _BACKBONE_RATE if trained else 1.0,
                "weight_decay": 0.05 if dense else 0.0,
                "use_fallback": not dense,
            }
            for (trained, dense), weights in groups.items()
        ],
        nesterov=True,
        adjust_lr_fn="match_rms_adamw",
    )
    return optimiser


@torch.no_grad()
def _tame(backbone: torch.nn.Module) -> None:
    """ImageNet leaves a few channels tens of times louder than the rest. In INT8 a layer has one
    scale, so they would round the others away."""
    for part in backbone.modules():
        if isinstance(part, torch.nn.BatchNorm2d) and part.weight.requires_grad:
            shrink = (_MAX_GAIN / part.weight.abs()).clamp(max=1)
            part.weight.mul_(shrink)
            part.bias.mul_(shrink)


class _Run:
    """The state of one training run, shared by its workers.

    Each worker takes gradients on a copy of the network and applies them to the original in turn.
    On a CPU, one such worker for each core is much faster than sharing out each small layer.
    """

    def __init__(
        self, recipe: Recipe, path: Path, budget: Budget, pretrained: bool, few_scenes: bool
    ) -> None:
        self._recipe, self._path, self._budget = recipe, path, budget
        self.device = best_device()
        classes, architecture, new = recipe.classes, recipe.architecture, not path.exists()
        if recipe.start and new:
            self._network = load_start(recipe.start, classes, architecture)
        else:
            self._network = DetectorNetwork(len(classes), architecture, pretrained and new)
        if not recipe.frozen:
            self._network.backbone.requires_grad_(True)
        if not recipe.start:
            _tame(self._network.backbone)
        if few_scenes:
            for part in self._network.modules():
                if isinstance(part, torch.nn.BatchNorm2d):
                    part.eval()  # Their statistics would spoil it for all other scenes.
        self._network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._average = ModelEmaV3(self._network, 0.998, use_warmup=True)
        self._optimiser = _optimiser(self._network)
        self._parts = {
            "network": self._network,
            "average": self._average.module,
            "optimiser": self._optimiser,
        }
        self.step, self._spent_s = 0, 0.0
        self._history: list[list[float]] = []  # Minutes and mean losses, at each checkpoint.
        if path.exists():
            saved = torch.load(path, self.device)
            if saved["recipe"]["classes"] != recipe.classes:
                raise InvalidInput(f"{path} was trained for other classes; choose another --out")
            architecture = saved["recipe"].get("architecture", "mobile")
            if architecture != recipe.architecture:
                raise InvalidInput(
                    f"{path} holds the architecture {architecture}, not "
                    f"{recipe.architecture}; choose another --out"
                )
            if saved["recipe"].get("frozen", True) != recipe.frozen:
                raise InvalidInput(
                    f"{path} was trained with another `frozen`; choose another --out"
                )
            for name, part in self._parts.items():
                part.load_state_dict(saved[name])
            self.step, self._spent_s = saved["step"], saved["spent_s"]
            self._history = saved.get("history", [])
        self._saved_at_s, self._started = self._spent_s, time.monotonic() - self._spent_s
        self._losses: list[list[float]] = []
        self._turn = threading.Lock()
        self.stop = threading.Event()

    @property
    def _progress(self) -> float:
        mosaics = self.step * self._recipe.batch
        return max(self._spent_s / 60 / self._budget.minutes, mosaics / self._budget.mosaics)

    def work(self, batches: Iterator[tuple[torch.Tensor, Targets]]) -> None:
        torch.set_num_threads(1)
        hats = head_and_hat(self._recipe.classes)
        with self._turn:
            own = copy.deepcopy(self._network)
        while self._progress < 1 and not self.stop.is_set():
            with self._turn:
                rgb, targets = next(batches)
                _copy(self._network.parameters(), own.parameters())
            with mixed_precision(self.device):
                predicted = own(rgb.to(self.device, non_blocking=True).permute(0, 3, 1, 2))
            targets = Targets(*(part.to(self.device) for part in targets))
            losses = detection_loss(predicted, targets, own.preset.box_loss, hats)
            torch.autograd.backward([LOSS_WEIGHTS[name] * losses[name] for name in losses])
            torch.nn.utils.clip_grad_norm_(own.parameters(), 10.0, error_if_nonfinite=True)
            with self._turn:
                self._losses.append([losses[name].item() for name in LOSS_WEIGHTS])
                self._apply(own)

    def _apply(self, own: DetectorNetwork) -> None:
        for original, weights in zip(self._network.parameters(), own.parameters(), strict=True):
            original.grad, weights.grad = weights.grad, None
        _copy(own.buffers(), self._network.buffers())
        factor = learning_rate_factor(self.step, self._progress)
        for group in self._optimiser.param_groups:
            group["lr"] = self._recipe.learning_rate * group["rate"] * factor
        self._optimiser.step()
        self.step += 1
        self._average.update(self._network, self.step)
        self._spent_s = time.monotonic() - self._started
        if self._spent_s - self._saved_at_s >= _CHECKPOINT_EVERY_S:
            self.save()

    @torch.no_grad()
    def settle(self, batches: Iterator[tuple[torch.Tensor, Targets]]) -> None:
        """Measure the batch norms anew: after a short run, they still hold their first guess."""
        network = self._average.module.train()
        for count, (rgb, _) in enumerate(itertools.islice(batches, _SETTLING_BATCHES), 1):
            for part in network.modules():
                if isinstance(part, torch.nn.BatchNorm2d):
                    part.momentum = 1 / count
            network(rgb.to(self.device).permute(0, 3, 1, 2).float())

    def save(self) -> None:
        if not (self._losses or self._history):
            return
        if self._losses:
            self._history.append([self._spent_s / 60, *np.mean(self._losses, 0).round(4).tolist()])
        means = dict(zip(LOSS_WEIGHTS, self._history[-1][1:], strict=True))
        state: dict[str, object] = {"history": self._history}
        state |= {name: part.state_dict() for name, part in self._parts.items()}
        state |= {
            "step": self.step,
            "spent_s": self._spent_s,
            "recipe": self._recipe.model_dump(exclude_none=True),
        }
        with replacing(self._path) as draft:
            torch.save(state, draft)
        minutes, *losses = np.transpose(self._history)
        curves = dict(zip(LOSS_WEIGHTS, losses, strict=True))
        draw_lines(self._path.with_name("losses.png"), minutes, curves, "minutes", "loss")
        mosaics = self.step * self._recipe.batch
        log.info(
            "trained",
            minutes=f"{self._spent_s / 60:.1f}/{self._budget.minutes:g}",
            mosaics=mosaics,
            **means,
        )
        self._saved_at_s, self._losses = self._spent_s, []


@torch.no_grad()
def _copy(sources: Iterable[torch.Tensor], targets: Iterable[torch.Tensor]) -> None:
    torch._foreach_copy_(list(targets), list(sources))


def train(
    recipe: Recipe,
    data_dir: Path,
    work: Path,
    minutes: float,
    pretrained: bool,
    few_scenes: bool = False,
    mosaics: int | None = None,
) -> Path:
    """Train for `minutes` or `mosaics`, whichever ends first, and give the checkpoint.

    Earlier runs in `work` count. A GPU is fed by a process on each spare core.
    """
    pictures, odds = load_pictures(recipe, data_dir, work)
    budget = Budget(minutes, mosaics or math.inf)
    run = _Run(recipe, work / CHECKPOINT, budget, pretrained, few_scenes)
    stream, gpu = Mosaics(recipe, pictures, odds, run.step), run.device.type == "cuda"
    torch.backends.cudnn.benchmark = True  # Every batch has one shape.
    loaders = max(1, usable_cores() - 1) if gpu else 1
    if loaders > 1:
        stream.decode_all()
    batches = iter(DataLoader(stream, None, num_workers=loaders, pin_memory=gpu))
    workers = 1 if gpu else min(usable_cores(), _MAX_WORKERS)
    with ThreadPoolExecutor(workers) as pool:
        try:
            for worker in as_completed([pool.submit(run.work, batches) for _ in range(workers)]):
                worker.result()
        finally:
            run.stop.set()
    if run.step < _SHORT_RUN_STEPS and not few_scenes:
        run.settle(batches)
    run.save()
    return work / CHECKPOINT
