"""Reads data sets in YOLO layout: data.yaml, images/ and a labels/ folder beside it."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import read_text
from yardwatch.runtime.yaml_files import load_yaml


class DataFile(BaseModel):
    """The parts of data.yaml that matter here."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    names: list[str] | dict[int, str]
    val: str | None = None
    test: str | None = None
    train: str | None = None

    @property
    def names_by_index(self) -> dict[int, str]:
        return dict(enumerate(self.names)) if isinstance(self.names, list) else self.names


def read_data_file(folder: Path) -> DataFile:
    return load_yaml(folder / "data.yaml", DataFile)


def read_labels(image: Path, names: dict[int, str]) -> tuple[list[str], NDArray[np.float32]]:
    """A picture's class names and (N, 4) xyxy fractions. A polygon gives the box around it."""
    before, _, after = image.as_posix().rpartition("/images/")
    path = Path(before, "labels", after).with_suffix(".txt")
    labels, boxes = [], []
    for number, line in enumerate(read_text(path).splitlines() if path.exists() else [], 1):
        if not line.strip():
            continue
        try:
            index, *values = map(float, line.split())
            points = np.reshape(values, (-1, 2))
            if len(points) == 2:
                points = points[0] + np.outer([-0.5, 0.5], points[1])
            if len(points) < 2 or not (np.abs(points - 0.5) < 1).all():
                raise ValueError(line)
            labels.append(names[int(index)])
        except (ValueError, KeyError):
            raise InvalidInput(
                f"{path}, line {number}: expected a class from data.yaml and a box's centre and "
                f"size as fractions of the picture, separated by spaces, not {line[:80]!r}"
            ) from None
        boxes.append([*points.min(0), *points.max(0)])
    return labels, np.array(boxes, np.float32).reshape(-1, 4).clip(0, 1)
