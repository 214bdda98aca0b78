"""COCO's JSON, wherever an export has put it."""

import json
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

from pydantic import BaseModel, FiniteFloat, ValidationError

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import read_text
from yardwatch.runtime.yaml_files import first_mistake
from yardwatch.training.datasets.labelled import Box, Labelled, from_pixels


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: float | None = 0
    height: float | None = 0


class _Category(BaseModel):
    id: int | str
    name: str


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool | None = False


class _File(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def find_file(root: Path, part: Path) -> Path | None:
    """The annotations for a folder of pictures: in it, or in a folder above it within the set."""
    above = [folder for folder in (part, *part.parents) if folder.is_relative_to(root)]
    own = {word for name in part.relative_to(root).parts for word in (name, name[:3])} - {"ima"}
    for folder in above:
        files = sorted({*folder.glob("*.json"), *folder.glob("[Aa]nnotations/*.json")})
        files = [f for f in files if not f.name.startswith((".", "captions", "person_keypoints"))]
        files = [f for f in files if any(word in f.stem for word in own)] or files
        files = [file for file in files if '"annotations"' in read_text(file)]
        if len(files) > 1:
            listed = " and ".join(file.name for file in files)
            raise InvalidInput(
                f"{part}: {listed} could each label it; keep one, or name it after it"
            )
        if files:
            return files[0]
    return None


def _load(file: Path) -> _File:
    try:
        data: Any = json.loads(read_text(file))
        return _File.model_validate(data)
    except ValidationError as error:
        location, message = first_mistake(error)
        raise InvalidInput(f"{file}: {'.'.join(map(str, location))}: {message}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{file}: not JSON: {error}") from None


def read(file: Path, pictures: list[Path]) -> tuple[list[str], list[Labelled]]:
    """Only the pictures that the file lists are labelled; the others are left out."""
    data = _load(file)
    names = {str(category.id): category.name.strip() for category in data.categories}
    rows: dict[str, list[Box]] = defaultdict(list)
    for index, one in enumerate(data.annotations):
        if str(one.category_id) not in names:
            raise InvalidInput(
                f"{file}: annotations.{index}: there is no category {one.category_id}"
            )
        left, top, width, height = one.bbox
        box = [left, top, left + width, top + height]
        rows[str(one.image_id)].append((names[str(one.category_id)], not one.iscrowd, box))
    by_name: dict[str, list[Path]] = defaultdict(list)
    for path in pictures:
        by_name[path.name].append(path)
    labelled = []
    for image in data.images:
        # Tools write the path that a picture had on their own machine, or in their own server.
        written = PureWindowsPath(image.file_name)
        paths = by_name.get(written.name) or by_name.get(unquote(written.name), [])
        if len(paths) > 1:
            paths = [path for path in paths if path.parent.name == written.parent.name]
            if len(paths) != 1:
                raise InvalidInput(f"{file}: several pictures could be {image.file_name}")
        size_wh = image.width or 0, image.height or 0
        labelled += [from_pixels(path, size_wh, rows[str(image.id)], file) for path in paths]
    return list(names.values()), labelled
