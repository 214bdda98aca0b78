"""From crops of people to unit vectors that lie close together for one person."""

from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError

from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import CROP_WH
from yardwatch.core.strict import StrictModel, hint
from yardwatch.models.engine import Engine, Infer, Shape
from yardwatch.models.loading import checked_engine
from yardwatch.models.manifest import BUNDLED, TrainingData
from yardwatch.runtime.files import read_text
from yardwatch.runtime.yaml_files import first_mistake

DEFAULT_EMBEDDER = "osnet"
CROP_SHAPE = (CROP_WH[1], CROP_WH[0], 3)
MAX_BATCH = 8


class EmbedderManifest(StrictModel):
    """What an embedder gives, and what it learnt from."""

    format: Literal[1] = 1
    length: int = Field(gt=0, description="Numbers in an embedding.")
    training_data: list[TrainingData] = []


def find_embedder(name: str = DEFAULT_EMBEDDER) -> Path:
    """A bundled embedder by its name, or any other by the path of its ONNX file."""
    bundled = {path.stem: path for path in (BUNDLED / "embedders").glob("*.onnx")}
    path = bundled.get(name, Path(name))
    if not path.is_file():
        raise InvalidInput(f"{name} is neither a file nor a bundled model; {hint(name, bundled)}")
    return path


def _manifest_of(model: Path) -> EmbedderManifest:
    path = model.with_suffix(".json")
    if not path.exists():
        raise InvalidInput(f"{model} needs its manifest beside it, as {path.name}")
    try:
        return EmbedderManifest.model_validate_json(read_text(path))
    except ValidationError as error:
        location, message = first_mistake(error)
        raise InvalidInput(": ".join(map(str, [path, *location, message]))) from None


def _checked_engine(path: Path, length: int) -> Engine:
    def check(shapes: dict[str, Shape]) -> None:
        if shapes.get("embeddings") != (2, length):
            raise InvalidInput(
                f"{path}: an embedder must take uint8 (batch, 128, 64, 3) and give `embeddings` "
                f"(batch, {length}), as its manifest says"
            )

    return checked_engine(path, (2, *CROP_SHAPE), check)


class Embedder:
    """A model by name or path. Safe to call from several threads."""

    def __init__(self, name: str = DEFAULT_EMBEDDER, infer: Infer | None = None) -> None:
        """The network runs in this process, unless `infer` runs it elsewhere."""
        self.path = find_embedder(name)
        self.manifest = _manifest_of(self.path)
        self._infer = infer or _checked_engine(self.path, self.manifest.length)

    def __call__(self, crops: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(N, 128, 64, 3) RGB to (N, length) unit rows, in batches of 8, 2 or 1."""
        rows, done = np.empty((len(crops), self.manifest.length), np.float32), 0
        for size in (MAX_BATCH, 2, 1):  # Each shape is compiled on its own, so there are few.
            while done + size <= len(crops):
                batch = np.ascontiguousarray(crops[done : done + size])
                rows[done : done + size] = self._infer(batch)["embeddings"]
                done += size
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
        return rows
