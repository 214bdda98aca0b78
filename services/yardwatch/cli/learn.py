"""`train`, `eval` and `models`."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from yardwatch.cli.options import DEFAULT_MODEL, Model, finite
from yardwatch.core.errors import InvalidInput

train, evaluate, models = (typer.Typer(no_args_is_help=True) for _ in range(3))
RecipeFile = Annotated[Path, typer.Argument(metavar="RECIPE.yaml")]
Data = Annotated[Path, typer.Option(metavar="DIR", help="The folder that holds the data sets.")]
Work = Annotated[Path, typer.Option("--out", metavar="DIR", help="For labels and checkpoints.")]


@contextlib.contextmanager
def _training_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InvalidInput(
            f'this command needs {error.name}; in the checkout, run: pip install ".[training]"'
        ) from None


@train.command("labels")
def train_labels(
    recipe: RecipeFile,
    data: Data,
    work: Work,
    limit: Annotated[int | None, typer.Option(min=1, help="Most pictures of each set.")] = None,
    heads_from: Annotated[
        str | None,
        typer.Option(metavar="NAME|PATH", help="Instead, label bare heads with this detector."),
    ] = None,
) -> None:
    """Add model-labelled boxes to the recipe's data sets."""
    with _training_extra():
        from yardwatch.runtime.yaml_files import load_yaml
        from yardwatch.training.labelling import label_bare_heads, label_with_teacher
        from yardwatch.training.recipe import Recipe

        settings = load_yaml(recipe, Recipe)
        if heads_from:
            label_bare_heads(settings, data, work, heads_from)
        else:
            label_with_teacher(settings, data, work, limit)


@train.command("detector")
def train_detector(
    recipe: RecipeFile,
    data: Data,
    work: Work,
    minutes: Annotated[
        float, typer.Option(min=0.001, callback=finite, help="The budget, earlier runs included.")
    ] = 120,
    pretrained: Annotated[bool, typer.Option(help="Start from an ImageNet backbone.")] = True,
) -> None:
    """Train a detector, or resume the one in --out."""
    with _training_extra():
        from yardwatch.runtime.yaml_files import load_yaml
        from yardwatch.training import trainer
        from yardwatch.training.recipe import Recipe
    print(trainer.train(load_yaml(recipe, Recipe), data, work, minutes, pretrained))


@evaluate.command("detector")
def evaluate_detector(
    folder: Annotated[Path, typer.Argument(metavar="DATA_SET", help="A folder with data.yaml.")],
    split: Annotated[str, typer.Option(help="train, val or test.")] = "val",
    model: Model = DEFAULT_MODEL,
) -> None:
    """Print a detector's average precision as JSON."""
    with _training_extra():
        from yardwatch.training import evaluation
    print(json.dumps(evaluation.evaluate(model, folder, split)))


@models.command("list")
def list_models() -> None:
    """List the bundled models."""
    from yardwatch.models.manifest import bundled_models, find_model

    for name in bundled_models():
        path, manifest = find_model(name)
        size = f"{path.stat().st_size / 1e6:.1f} MB"
        print(f"{name}: {', '.join(manifest.classes)} ({manifest.precision}, {size})")


@models.command("export")
def export_model(
    work: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a training run.")],
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="Its manifest goes beside it.")],
    int8_data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Quantise, calibrating on the training data in DIR."),
    ] = None,
) -> None:
    """Export a trained detector to ONNX. Needs the `training` extra."""
    from yardwatch.runtime.files import require_new

    if out.suffix != ".onnx":
        raise InvalidInput(f"{out}: the name must end in .onnx")
    require_new(out)
    require_new(out.with_suffix(".json"))
    with _training_extra():
        from yardwatch.training.export import export

        export(work, out, int8_data)
    print(out)
