"""`train`, `eval` and `adapt`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from yardwatch.cli.options import DEFAULT_MODEL, Labels, Model, finite, needing, require_new_model

train, evaluate = (typer.Typer(no_args_is_help=True) for _ in range(2))
RecipeFile = Annotated[Path, typer.Argument(metavar="RECIPE.yaml")]
Data = Annotated[Path, typer.Option(metavar="DIR", help="The folder that holds the data sets.")]
Work = Annotated[Path, typer.Option("--out", metavar="DIR", help="For labels and checkpoints.")]
Mosaics = Annotated[
    int | None, typer.Option(min=1, help="Or stop after this many, if that comes first.")
]


@train.command("labels")
def train_labels(
    recipe: RecipeFile,
    data: Data,
    work: Work,
    limit: Annotated[int | None, typer.Option(min=1, help="Most pictures of each set.")] = None,
    teacher: Annotated[
        str | None, typer.Option(metavar="NAME|PATH", help="A detector to use instead of DETR.")
    ] = None,
    heads_from: Annotated[
        str | None,
        typer.Option(metavar="NAME|PATH", help="Instead, label heads and hats with its help."),
    ] = None,
) -> None:
    """Add model-labelled boxes to the recipe's data sets."""
    with needing("training"):
        from yardwatch.runtime.yaml_files import load_yaml
        from yardwatch.training.labelling import label_bare_heads, label_hats, label_with_teacher
        from yardwatch.training.recipe import Recipe

        settings = load_yaml(recipe, Recipe)
        if heads_from:
            label_bare_heads(settings, data, work, heads_from)
            label_hats(settings, data, work, heads_from)
        else:
            label_with_teacher(settings, data, work, limit, teacher)


@train.command("detector")
def train_detector(
    recipe: RecipeFile,
    data: Data,
    work: Work,
    minutes: Annotated[
        float, typer.Option(min=0.001, callback=finite, help="The budget, earlier runs included.")
    ] = 120,
    mosaics: Mosaics = None,
    pretrained: Annotated[bool, typer.Option(help="Start from an ImageNet backbone.")] = True,
) -> None:
    """Train a detector, or resume the one in --out."""
    with needing("training"):
        from yardwatch.runtime.yaml_files import load_yaml
        from yardwatch.training import trainer
        from yardwatch.training.recipe import Recipe
    settings = load_yaml(recipe, Recipe)
    print(trainer.train(settings, data, work, minutes, pretrained, mosaics=mosaics))


@evaluate.command("detector")
def evaluate_detector(
    folder: Annotated[Path, typer.Argument(metavar="DATA_SET", help="YOLO, COCO or VOC.")],
    split: Annotated[str, typer.Option(help="train, val or test.")] = "val",
    model: Model = DEFAULT_MODEL,
    labels: Labels = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also draw curves and the worst pictures.")
    ] = None,
) -> None:
    """Print a detector's average precision as JSON."""
    from yardwatch.runtime.files import require_new

    if out:
        require_new(out / "precision-recall.png")
        require_new(out / "worst")
    with needing("training"):
        from yardwatch.training import evaluation
    print(json.dumps(evaluation.evaluate(model, folder, split, labels or [], out)))


def adapt(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...", help="With people in them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the model, frames and report.")],
    model: Model = DEFAULT_MODEL,
    frames: Annotated[int, typer.Option(min=10, help="How many the teacher labels.")] = 300,
    minutes: Annotated[
        float, typer.Option(min=0.001, callback=finite, help="Of training, after the labelling.")
    ] = 5,
    mosaics: Mosaics = None,
) -> None:
    """Fine-tune a detector on a site's own footage, without labels. Needs the `training` extra."""
    require_new_model(out / "model.onnx")
    with needing("training"):
        from yardwatch.training import adapt
    print(json.dumps(adapt.adapt(videos, model, out, frames, minutes, mosaics)))
