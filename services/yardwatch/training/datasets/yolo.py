"""YOLO's text files, with the class names in a data.yaml or a plain list."""

import re
from pathlib import Path, PureWindowsPath
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict

from yardwatch.core.errors import InvalidInput
from yardwatch.core.rules import Names
from yardwatch.core.strict import mistake
from yardwatch.runtime.files import in_any_case, read_text
from yardwatch.runtime.yaml_files import load_yaml

_DATA_FILES = ("data.yaml", "data.yml", "dataset.yaml")
_NAME_LISTS = ("classes.txt", "obj.names", "labels/classes.txt", "*/_darknet.labels")
_HEADER = re.compile(r"\W*(class|label)\w*(\W+[a-z_]*x\w*)(\W+[a-z_]*y\w*)\W+w\w*\W+h\w*\W*", re.I)


def _numbered(names: object) -> object:
    if not isinstance(names, list | dict):
        raise mistake("expected a list of classes, such as [helmet, head]")
    return dict(enumerate(names)) if isinstance(names, list) else names


class _DataFile(BaseModel):
    """The parts of data.yaml that matter here."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    names: Annotated[dict[int, str], BeforeValidator(_numbered)]
    val: Names | None = None
    test: Names | None = None
    train: Names | None = None


def _data_file(root: Path) -> _DataFile | None:
    usual = list(filter(None, (in_any_case(root / name) for name in _DATA_FILES)))
    paths = usual[:1] or [p for p in sorted(root.glob("*.y*ml")) if "names" in read_text(p)]
    if len(paths) > 1:
        raise InvalidInput(f"{root}: several files list classes; call the right one data.yaml")
    return load_yaml(paths[0], _DataFile) if paths else None


def class_names(root: Path) -> dict[int, str] | None:
    if data := _data_file(root):
        return data.names
    lists = (found for name in _NAME_LISTS for found in sorted(root.glob(any_case(name))))
    return _listed_names(path) if (path := next(lists, None)) else None


def any_case(pattern: str) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern)


def _listed_names(path: Path) -> dict[int, str]:
    lines = dict(content_lines(path))
    numbers = list(lines)
    if len(set(np.diff(numbers))) > 1:  # An even spacing comes of doubled line ends.
        gap = next(number + 1 for number in numbers if number + 1 not in lines)
        raise InvalidInput(
            f"{path}, line {gap}: this line may or may not count as a class; name it, or remove it"
        )
    return dict(enumerate(lines.values()))


def content_lines(path: Path) -> list[tuple[int, str]]:
    """Numbered, without blank lines and remarks."""
    lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    return [(number, line) for number, line in lines if line and not re.match(r"#(\s|$)", line)]


def named_split(root: Path, split: str) -> list[str]:
    """What data.yaml gives for a split, less the false start that many exports give its paths."""
    data = _data_file(root)
    given = (data.model_dump().get(split) if data else None) or []
    found = []
    for text in filter(None, given):
        parts = [part for part in PureWindowsPath(text).parts if part not in ("..", "\\")]
        # `images` alone, without the folder above it, may hold every split.
        starts = range(len(parts) - (len(parts) > 1 and parts[-1] == "images"))
        ends = [Path(*parts[start:]) for start in starts] + [Path(*parts[:-3:-1])]
        within = next(filter(None, (in_any_case(root / end) for end in ends)), None)
        as_given = Path(text).is_absolute() and Path(text).exists()
        found.append(
            text if as_given or not within else str(Path(*within.parts[len(root.parts) :]))
        )
    return found


def find_file(image: Path) -> Path | None:
    """At the picture's place in `labels` instead of `images`, or beside it."""
    parts = re.fullmatch("(.+)/images/(.+)", image.absolute().as_posix(), re.IGNORECASE)
    places = [Path(parts[1], "labels", parts[2]), image] if parts else [image]
    return next(filter(None, (in_any_case(place.with_suffix(".txt")) for place in places)), None)


def _numbers(line: str) -> list[float]:
    """Commas are decimal marks where something else comes after the class."""
    decimal_commas = not re.match(r"[\d.]+\s*,(?!0+[\s;])", line)
    return list(
        map(float, re.split(r"[\s;,]+", line.replace(",", ".") if decimal_commas else line))
    )


def read_labels(image: Path, names: dict[int, str]) -> tuple[list[str], NDArray[np.float32]]:
    """A picture's class names and (N, 4) xyxy fractions. A polygon gives the box around it."""
    path, labels, boxes = find_file(image), [], list[list[float]]()
    for number, line in content_lines(path) if path else []:
        if not boxes and _HEADER.fullmatch(line):
            continue
        try:
            index, *values = _numbers(line.rstrip(";,"))
            points = np.reshape(values, (-1, 2))
            if len(points) < 2 or not (np.isfinite(points).all() and index.is_integer()):
                raise ValueError(line)
            if len(points) == 2:
                points = points[0] + np.outer([-0.5, 0.5], points[1])
            if not (np.abs(points - 0.5) < 1).all():
                raise ValueError(line)
        except ValueError:
            raise InvalidInput(
                f"{path}, line {number}: expected a class's number and a box's centre and "
                f"size as fractions of the picture, separated by spaces, not {line[:80]!r}"
            ) from None
        if index not in names:
            raise InvalidInput(
                f"{path}, line {number}: there is no class {index:g}; "
                f"the set names {len(names)}, counted from {min(names)}"
            )
        labels.append(names[int(index)])
        boxes.append([*points.min(0), *points.max(0)])
    return labels, np.array(boxes, np.float32).reshape(-1, 4).clip(0, 1)
