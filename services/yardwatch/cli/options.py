"""Options that several commands share."""

import contextlib
import gc
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from yardwatch.core.errors import InvalidInput

DEFAULT_MODEL = "people"
Model = Annotated[
    str, typer.Option("--model", metavar="NAME|PATH", help="A bundled detector, or an ONNX file.")
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="THEIRS=OURS", help="Rename a class; it may be repeated."),
]


def require_new_model(out: Path) -> None:
    from yardwatch.runtime.files import require_new

    if out.suffix != ".onnx":
        raise InvalidInput(f"{out}: the name must end in .onnx")
    for suffix in (".onnx", ".json", ".safetensors"):
        require_new(out.with_suffix(suffix))


def finite(value: float | None) -> float | None:
    """NaN slips through every range check."""
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter(f"{value} is not a number.")
    return value


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """Around heavy imports, which the garbage collector would search for 0.3 s in vain."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextlib.contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around imports that only an optional part of the install serves."""
    try:
        yield
    except ModuleNotFoundError as error:
        install = f'{sys.executable} -m pip install ".[{extra}]"'  # Not the PATH's own pip.
        raise InvalidInput(
            f"this command needs {error.name}; in the checkout, run: {install}"
        ) from None
