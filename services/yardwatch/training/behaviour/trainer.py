"""Trains the forest, and scores it on real clips that it has not seen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from yardwatch.behaviour.trajectory.features import FEATURES, NINE
from yardwatch.behaviour.trajectory.forest import LABELS, load_forest
from yardwatch.core.arrays import Floats, Indices
from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.terminal import progress_bars
from yardwatch.training.behaviour.caviar import FLOOR_FILE, read_caviar
from yardwatch.training.behaviour.clips import UNLABELLED, Clip, read_clip
from yardwatch.training.behaviour.examples import Examples, Scene, simulated
from yardwatch.training.behaviour.fitting import (
    GRID,
    Learner,
    as_arrays,
    confusion,
    f1_scores,
    folds,
)

_RESAMPLINGS = 2000


def _clips(sources: Sequence[Path]) -> list[Clip]:
    """Each source is a labelled CSV file, a folder of them, or CAVIAR's folder."""
    clips: dict[Path, Clip] = {}  # A clip that is named twice must not be in two folds.
    for source in sources:
        if (source / FLOOR_FILE).exists():
            found = read_caviar(source)
        else:
            files = sorted(source.glob("[!.]*.[cC][sS][vV]")) if source.is_dir() else [source]
            found = {path: read_clip(path) for path in files}
        if not found:
            raise InvalidInput(f"{source}: no CSV files in this folder")
        clips |= {path.resolve(): clip for path, clip in found.items()}
    return list(clips.values())


def _scenes(sources: Sequence[Path], seed: int, least: int) -> list[Scene]:
    random = np.random.default_rng([seed, 0])
    scenes = [Scene(clip, random) for clip in _clips(sources)]
    scenes = [scene for scene in scenes if (scene.labels != UNLABELLED).any()]
    if len(scenes) < least:
        raise InvalidInput(
            f"this needs {least} or more clips with labelled tracks, a file for each, "
            f"and found {len(scenes)}"
        )
    return scenes


def _made_up(people: int, seed: int) -> Examples:
    return simulated(people, np.random.default_rng([seed, 1]))


def train(sources: Sequence[Path], out: Path, people: int, seed: int) -> dict[str, Any]:
    scenes, learner = _scenes(sources, seed, least=2), Learner(_made_up(people, seed))
    model = learner.fit(scenes)
    as_arrays(model, learner.columns).save(out)
    return {
        "model": str(out),
        "real_clips": len(scenes),
        "real_examples": sum(len(scene.examples.labels) for scene in scenes),
        "simulated_examples": len(learner.simulated.labels),
        "settings": {name: getattr(model, name) for name in ("n_estimators", *GRID)},
        "importances": _named(FEATURES, model.feature_importances_),
    }


def score(sources: Sequence[Path], model: Path) -> dict[str, Any]:
    forest = load_forest(model)
    return _summary([confusion(forest, [scene]) for scene in _scenes(sources, 0, least=1)])


def cross_validate(sources: Sequence[Path], count: int, people: int, seed: int) -> dict[str, Any]:
    """Each fold has its own SMOTE and grid search, which never see the clips that it scores."""
    scenes, made_up = _scenes(sources, seed, least=4), _made_up(people, seed)
    splits = list(folds(scenes, count))
    report: dict[str, Any] = {"clips": len(scenes), "folds": len(splits)}
    with progress_bars() as bars:
        for name, features in {"nine_features": NINE, "all_features": FEATURES}.items():
            learner, by_clip, importances = Learner(made_up, features), [], []
            for training, test in bars.track(splits, description=name):
                model = learner.fit(training)
                forest = as_arrays(model, learner.columns)
                by_clip += [confusion(forest, [scene]) for scene in test]
                importances.append(model.feature_importances_)
            weights = _named(features, np.mean(importances, axis=0))
            report[name] = _summary(by_clip) | {"importances": weights}
    return report


def _summary(by_clip: list[Indices]) -> dict[str, Any]:
    """F1 over all clips together; its spread is the middle 90% when the clips are drawn anew."""
    counts, size = np.array(by_clip), len(by_clip)
    draws = np.random.default_rng(0).multinomial(size, [1 / size] * size, _RESAMPLINGS)
    scores = f1_scores(np.tensordot(np.vstack([np.ones(size), draws]), counts, 1))
    scores = np.column_stack([scores, np.nanmean(scores, axis=1)])
    f1 = {
        name: _named(("score", "low", "high"), np.append(score, np.nanpercentile(drawn, [5, 95])))
        for name, score, drawn in zip((*LABELS, "macro"), scores[0], scores[1:].T, strict=True)
        if not np.isnan(score)
    }
    rows = zip(LABELS, counts.sum(0).tolist(), strict=True)
    return {
        "f1": f1,
        "confusion": {true: dict(zip(LABELS, row, strict=True)) for true, row in rows},
    }


def _named(names: Sequence[str], values: Floats) -> dict[str, float]:
    return dict(zip(names, values.round(3).tolist(), strict=True))
