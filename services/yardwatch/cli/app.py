"""The list of commands, and the exit status."""

import gc
import io
import os
import sys
from importlib import metadata
from typing import Annotated

import typer

from yardwatch.cli import behaviour, console, files, learn, models, reid, services, watch
from yardwatch.cli.gallery import gallery
from yardwatch.core.errors import InvalidInput

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They can show local variables, and so passwords.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    watch.run,
    watch.demo,
    watch.check,
    watch.bench,
    console.console,
    services.serve,
    files.detect,
    files.track,
    behaviour.behaviour,
    learn.adapt,
):
    app.command()(command)
learn.train.command("reid")(reid.train_reid)
learn.evaluate.command("reid")(reid.evaluate_reid)
learn.train.command("behaviour")(behaviour.train_behaviour)
learn.evaluate.command("behaviour")(behaviour.evaluate_behaviour)
models.models.command("export-reid")(reid.export_reid)
app.add_typer(services.alerts, name="alerts", help="Review incidents, and follow alerts.")
app.add_typer(gallery, name="gallery", help="Search the re-ID service, or make it forget.")
app.add_typer(console.users, name="users", help="Say who may sign in to the console.")
app.add_typer(learn.train, name="train", help="Train a model. Needs the `training` extra.")
app.add_typer(learn.evaluate, name="eval", help="Score a model. Needs the `training` extra.")
app.add_typer(models.models, name="models", help="List, import, export and explain models.")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(metadata.version("yardwatch"))
        raise typer.Exit


@app.callback()
def _start(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Watch cameras and recordings, and raise one incident per real hazard."""
    # NumPy's matrices are tiny here; its spinning threads would only burn CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from yardwatch.runtime.terminal import configure_logs

    configure_logs()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale's encoding may lack a name's letters.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        app(prog_name="yardwatch")
    except (InvalidInput, OSError) as error:
        print(f"yardwatch: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInput) else 1)
    finally:
        if "torch" not in sys.modules:  # Its compiler would report what is left as leaked.
            gc.freeze()  # Or Python ends by searching all that was imported for garbage.
