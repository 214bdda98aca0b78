"""What each part of the trajectory method is worth on CAVIAR, and how well its labellers agree.

python benchmarks/behaviour_caviar.py CAVIAR_FOLDER

Five folds by clip, with a small forest of fixed settings in place of the grid search.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import confusion_matrix

from yardwatch.behaviour.trajectory.classifier import LABELS, Classifier, Track
from yardwatch.behaviour.trajectory.features import AREA, FEATURES, NINE, SHORT
from yardwatch.training.behaviour.caviar import read_caviar, read_sheet
from yardwatch.training.behaviour.examples import Examples, Scene, simulated
from yardwatch.training.behaviour.fitting import (
    Learner,
    as_arrays,
    confusion,
    f1_scores,
    folds,
    grow,
)

TIMES = np.arange(0, 40, 0.2)
PLAIN = {"pacing": np.abs(TIMES % 8 - 4), "3 m/s": 3 * TIMES}


def shown(counts: np.ndarray) -> str:
    scores = f1_scores(counts)
    return ", ".join(map("{} {:.2f}".format, (*LABELS, "macro"), (*scores, scores.mean())))


def attempt(name: str, scenes: list[Scene], learner: Learner, real: bool = True) -> None:
    counts = 0
    for training, test in folds(scenes, 5):
        examples = learner.balanced(training if real else [])
        model = grow(examples, 16, {"max_depth": 11, "min_samples_leaf": 2})
        forest = as_arrays(model, learner.columns)
        counts += confusion(forest, test)
    tracks = [Track(TIMES, np.outer(along, (1, 0))) for along in PLAIN.values()]
    said = [LABELS[index] for index in Classifier(forest).latest(tracks).argmax(1)]
    print(f"{name}: {shown(counts)}; {dict(zip(PLAIN, said, strict=True))}", flush=True)


def agreement(files: list[Path]) -> np.ndarray:
    """Each labelling of one clip against each other, on boxes within 8 pixels of one another."""
    counts = 0
    for ours, theirs in itertools.permutations(map(read_sheet, files), 2):
        frames, others = ours[0].numbers("frame"), theirs[0].numbers("frame")
        apart = np.abs((ours[1] @ [1, 1j])[:, None] - theirs[1] @ [1, 1j])
        apart[frames[:, None] != others] = np.inf
        same = apart.min(1) < 8
        counts += confusion_matrix(ours[2][same], theirs[2][apart.argmin(1)[same]], labels=range(4))
    return counts


def main(folder: Path) -> None:
    print("labellers:", shown(agreement(sorted(folder.glob("tracks/*_v?.csv")))))
    random = np.random.default_rng(0)
    scenes = [Scene(clip, random) for clip in read_caviar(folder).values()]
    made_up = simulated(6000, random)
    sets = {"nine": NINE, "nine + short": NINE + SHORT, "nine + area": NINE + AREA, "all": FEATURES}
    for name, features in sets.items():
        attempt(name, scenes, Learner(made_up, features))
    attempt("real tracks only", scenes, Learner(Examples(made_up.table[:0], made_up.labels[:0])))
    attempt("simulated tracks only", scenes, Learner(made_up), real=False)
    bent = [Scene(clip, random) for clip in read_caviar(folder, bulges=[0]).values()]
    attempt("lens not corrected", bent, Learner(made_up))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
