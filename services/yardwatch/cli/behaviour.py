"""`behaviour`, `train behaviour` and `eval behaviour`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from yardwatch.cli.files import Out
from yardwatch.cli.options import needing

Clips = Annotated[
    list[Path],
    typer.Argument(
        metavar="CLIP.csv|FOLDER...",
        help="Files of time_s,id,x_m,y_m,label, one for each clip; folders of them; or CAVIAR's.",
    ),
]
Simulated = Annotated[
    int, typer.Option(min=100, max=100_000, help="Made-up people to train on as well.")
]
Seed = Annotated[int, typer.Option(min=0, help="Of the made-up people and the tracker noise.")]
_PEOPLE = 6000


def behaviour(
    trajectories: Annotated[
        Path, typer.Argument(metavar="TRAJECTORIES.csv", help="With columns time_s,id,x_m,y_m.")
    ],
    out: Out,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.npz", help="From `train behaviour`.  [default: the bundled one]"
        ),
    ] = None,
) -> None:
    """Label paths on the floor as walking, loitering, running or still."""
    from yardwatch.behaviour.trajectory.classifier import Classifier
    from yardwatch.behaviour.trajectory.files import COLUMNS, read_people, write_spans
    from yardwatch.behaviour.trajectory.forest import BUNDLED, load_forest
    from yardwatch.behaviour.trajectory.paths import STEP_S
    from yardwatch.runtime.files import require_new
    from yardwatch.runtime.sheets import Sheet

    require_new(out)
    classifier = Classifier(load_forest(model or BUNDLED))
    people = read_people(Sheet(trajectories, COLUMNS))
    spans = classifier.spans(people.tracks)
    write_spans(out, people.ids, spans)
    labelled = len({span.track for span in spans})
    if brief := len(people.ids) - labelled:
        print(f"{brief} tracks left out: never seen for {STEP_S} s on end", file=sys.stderr)
    print(f"{len(spans)} spans of {labelled} tracks: {out}")


def train_behaviour(clips: Clips, out: Out, simulated: Simulated = _PEOPLE, seed: Seed = 0) -> None:
    """Train the trajectory classifier, and print what it learnt from as JSON."""
    from yardwatch.runtime.files import require_new

    require_new(out)
    with needing("training"):
        from yardwatch.training.behaviour import trainer
    print(json.dumps(trainer.train(clips, out, simulated, seed), indent=2))


def evaluate_behaviour(
    clips: Clips,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="bundled|FILE.npz", help="Score this model instead of cross-validating."
        ),
    ] = None,
    folds: Annotated[int, typer.Option(min=2, help="At most one for each clip.")] = 5,
    simulated: Simulated = _PEOPLE,
    seed: Seed = 0,
) -> None:
    """Cross-validate by clip; print F1, the confusion matrix and feature importances as JSON."""
    from yardwatch.behaviour.trajectory.forest import BUNDLED

    with needing("training"):
        from yardwatch.training.behaviour import trainer
    if model:
        report = trainer.score(clips, BUNDLED if model == "bundled" else Path(model))
    else:
        report = trainer.cross_validate(clips, folds, simulated, seed)
    print(json.dumps(report, indent=2))
