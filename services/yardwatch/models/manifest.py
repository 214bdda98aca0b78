"""A model is an ONNX file with a manifest of the same name beside it."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from yardwatch.core.errors import InvalidInput
from yardwatch.core.labels import FLAME_HINT
from yardwatch.core.strict import StrictModel, hint
from yardwatch.runtime.files import read_text, replacing
from yardwatch.runtime.yaml_files import first_mistake

BUNDLED = Path(__file__).with_name("bundled")


class TrainingData(StrictModel):
    credit: str
    licence: str


class FixedInput(StrictModel):
    """For a network that takes one picture at a time, of one size."""

    size_wh: tuple[Annotated[int, Field(gt=0)], Annotated[int, Field(gt=0)]]
    padded: bool = Field(description="At the right and below, with grey; or else stretched.")


class Manifest(StrictModel):
    """What a detector finds, how far to trust its scores, and what it learnt from."""

    format: Literal[1] = 1
    classes: list[str] = Field(min_length=1)
    thresholds: dict[str, Annotated[float, Field(gt=0, lt=1)]] = Field(
        {}, description="The score from which a box of each class is believed."
    )
    image_px: int = Field(640, ge=32, le=4096, description="Long side for `yardwatch detect`.")
    largest_px: int | None = Field(None, ge=32, description="Larger things need a halved picture.")
    margins: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(
        {}, description="Widens a class's boxes on pictures, by this share of their long side."
    )
    lying_odds: float = Field(
        1, gt=0, le=1, description="Scales the odds of a person who lies, if it learnt too many."
    )
    fixed_input: FixedInput | None = None
    precision: Literal["float32", "int8"] = "float32"
    training_data: list[TrainingData] = []

    @property
    def labels(self) -> list[str]:
        """The classes that it reports."""
        return [name for name in self.classes if name != FLAME_HINT]

    def threshold(self, label: str) -> float:
        return self.thresholds.get(label, 0.4)


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.onnx"))}


def save_model(onnx: bytes, manifest: BaseModel, path: Path) -> None:
    with replacing(path) as weights, replacing(path.with_suffix(".json")) as description:
        weights.write_bytes(onnx)
        text = manifest.model_dump_json(indent=2, exclude_none=True)
        description.write_text(text + "\n", encoding="utf-8")


def served_name(path: Path) -> str:
    """A model's name on Triton. It follows the weights, so no service can be given others."""
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", path.stem)
    return f"{stem}-{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}"


def find_model(name: str) -> tuple[Path, Manifest]:
    """A bundled model by its name, or any other by the path of its ONNX file."""
    bundled = bundled_models()
    path = bundled.get(name, Path(name))
    if not path.is_file():
        raise InvalidInput(f"{name} is neither a file nor a bundled model; {hint(name, bundled)}")
    manifest = path.with_suffix(".json")
    if not manifest.exists():
        raise InvalidInput(f"{path} needs its manifest beside it, as {manifest.name}")
    try:
        return path, Manifest.model_validate_json(read_text(manifest))
    except ValidationError as error:
        location, message = first_mistake(error)
        raise InvalidInput(": ".join(map(str, [manifest, *location, message]))) from None
