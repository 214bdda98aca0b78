"""Options that several commands share."""

import math
from typing import Annotated

import typer

DEFAULT_MODEL = "people"
Model = Annotated[
    str, typer.Option("--model", metavar="NAME|PATH", help="A bundled detector, or an ONNX file.")
]


def finite(value: float | None) -> float | None:
    """NaN slips through every range check."""
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter(f"{value} is not a number.")
    return value
