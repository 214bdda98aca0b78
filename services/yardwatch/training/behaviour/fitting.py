"""SMOTE, the grid search and the random forest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import ParameterGrid, StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler

from yardwatch.behaviour.trajectory.classifier import settle
from yardwatch.behaviour.trajectory.features import FEATURES
from yardwatch.behaviour.trajectory.forest import LABELS, Forest
from yardwatch.core.arrays import Floats, Indices
from yardwatch.training.behaviour.clips import UNLABELLED
from yardwatch.training.behaviour.examples import Examples, Scene, joined

GRID = {"max_depth": [11, 15], "min_samples_leaf": [2, 6]}
TREES, _SEARCH_TREES, _SEARCH_FOLDS = 48, 12, 3
_ROWS_PER_TREE = 20_000


def as_arrays(model: RandomForestClassifier, columns: Sequence[int]) -> Forest:
    """The same forest, reading the given columns of a full table."""
    roots, parts, size = [], [], 0
    for tree in (estimator.tree_ for estimator in model.estimators_):
        inner = tree.children_left >= 0
        pairs = np.column_stack([tree.children_left, tree.children_right])[inner]
        order = np.append(0, pairs)  # Siblings side by side.
        places = np.argsort(order) + size
        # Rounded down, a float32 threshold parts float32 values as the float64 one does.
        limits = tree.threshold.astype(np.float32)
        limits = np.where(limits > tree.threshold, np.nextafter(limits, -np.inf), limits)
        shares = np.zeros((len(inner), len(LABELS)), np.float32)
        shares[np.ix_(~inner, model.classes_)] = tree.value[~inner, 0]
        nodes = (
            np.take(columns, np.where(inner, tree.feature, 0)).astype(np.int32),
            np.where(inner, limits, np.inf),
            np.where(inner, places[tree.children_left], places).astype(np.int32),
            shares,
        )
        parts.append([values[order] for values in nodes])
        roots.append(size)
        size += len(order)
    depth = max(estimator.get_depth() for estimator in model.estimators_)
    asked, thresholds, children, shares = map(np.concatenate, zip(*parts, strict=True))
    return Forest(np.array(roots, "i4"), asked, thresholds, children, shares, np.array(depth, "i4"))


def confusion(forest: Forest, scenes: Sequence[Scene]) -> Indices:
    """Counts of labelled points, true label by row, as `yardwatch behaviour` would label them."""
    said = [settle(scene.paths, forest.probabilities(scene.table)) for scene in scenes]
    truth = np.concatenate([scene.labels for scene in scenes])
    return np.asarray(confusion_matrix(truth, np.concatenate(said), labels=range(len(LABELS))))


def f1_scores(counts: Indices) -> Floats:
    """For (..., labels, labels) counts. NaN for a label that is never the true one."""
    true, said = counts.sum(-1), counts.sum(-2)
    return np.asarray(2 * counts.diagonal(0, -2, -1) / np.where(true, true + said, np.nan))


def folds(scenes: Sequence[Scene], count: int) -> Iterator[tuple[list[Scene], list[Scene]]]:
    """Whole clips to train on and to test, with each label spread as evenly as they allow."""
    labels = [scene.labels[scene.labels != UNLABELLED] for scene in scenes]
    clips, truth = np.repeat(range(len(scenes)), list(map(len, labels))), np.concatenate(labels)
    for _, rows in StratifiedGroupKFold(min(count, len(scenes))).split(truth, truth, clips):
        if held := set(clips[rows].tolist()):
            yield [s for i, s in enumerate(scenes) if i not in held], [scenes[i] for i in held]


@dataclass(frozen=True)
class Learner:
    """Learns from the scenes that it is given and from the simulated people, and nothing else."""

    simulated: Examples
    features: Sequence[str] = FEATURES

    @property
    def columns(self) -> list[int]:
        return [FEATURES.index(name) for name in self.features]

    def fit(self, scenes: Sequence[Scene]) -> RandomForestClassifier:
        """With the settings that score best on real clips, cross-validated within `scenes`."""
        grid = list(ParameterGrid(GRID))
        counts = np.zeros((len(grid), len(LABELS), len(LABELS)), np.int64)
        for training, test in folds(scenes, _SEARCH_FOLDS):
            examples = self.balanced(training)
            for index, settings in enumerate(grid):
                model = grow(examples, _SEARCH_TREES, settings)
                counts[index] += confusion(as_arrays(model, self.columns), test)
        return grow(self.balanced(scenes), TREES, grid[np.nanmean(f1_scores(counts), 1).argmax()])

    def balanced(self, scenes: Sequence[Scene]) -> Examples:
        table, labels = joined([self.simulated, *(scene.examples for scene in scenes)])
        scaler = StandardScaler()  # Or metres and degrees would decide who is a neighbour.
        scaled = scaler.fit_transform(table[:, self.columns])
        scaled, labels = SMOTE(random_state=0).fit_resample(scaled, labels)
        return Examples(scaler.inverse_transform(scaled), labels)


def grow(examples: Examples, trees: int, settings: dict[str, Any]) -> RandomForestClassifier:
    rows = min(_ROWS_PER_TREE, len(examples.labels))
    model = RandomForestClassifier(trees, max_samples=rows, n_jobs=-1, random_state=0, **settings)
    return model.fit(*examples)
