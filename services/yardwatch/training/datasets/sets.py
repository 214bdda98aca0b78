"""Finds a data set's pictures, tells its format, and checks every picture and label."""

from pathlib import Path, PureWindowsPath

import cv2
import numpy as np

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import list_images, read_image
from yardwatch.training.datasets import coco, voc, yolo
from yardwatch.training.datasets.labelled import Labelled

_SPLIT_NAMES = {"val": ("val", "valid", "validation")}


def pictures_of(root: Path, part: str) -> list[Path]:
    """Those in a folder of the set, or in a text file that lists them by path or by stem."""
    if (root / part).suffix.lower() != ".txt":
        return list_images(root / part)
    by_end: dict[tuple[str, ...], list[Path]] = {}
    for path in list_images(root):
        parts = path.relative_to(root).with_suffix("").parts
        if not parts[0].startswith("Segmentation"):  # VOC's masks bear their pictures' names.
            for start in range(len(parts)):
                by_end.setdefault(parts[start:], []).append(path)
    listed = []
    for number, line in yolo.content_lines(root / part):
        if written := PureWindowsPath(line.strip('"')).parts:
            names = {written[-1], PureWindowsPath(written[-1]).stem}
            ends = ((*written[i:-1], name) for i in range(len(written)) for name in sorted(names))
            if len(found := next(filter(None, map(by_end.get, ends)), [])) != 1:
                raise InvalidInput(f"{root / part}, line {number}: {len(found)} pictures match it")
            listed += found
    return listed


def find_split(root: Path, split: str) -> list[str]:
    """The parts of a set that hold its train, val or test pictures."""
    if parts := yolo.named_split(root, split):
        return parts
    for name in _SPLIT_NAMES.get(split, (split,)):
        for pattern in (f"ImageSets/Main/{name}.txt", name, f"images/{name}", f"{name}20??"):
            if found := sorted(root.glob(yolo.any_case(pattern))):
                return [str(found[0].relative_to(root))]
    raise InvalidInput(f"{root} has no {split} pictures: no data.yaml names them, and no folder")


def read_part(root: Path, part: str, labelled: bool = True) -> tuple[list[str], list[Labelled]]:
    """The set's class names, and the pictures of one part. Without `labelled` none has a box."""
    pictures, names = pictures_of(root, part), yolo.class_names(root) if labelled else None
    if not labelled or (names and any(yolo.find_file(path) for path in pictures)):
        found = []
        for path in pictures:
            read_image(path, cv2.IMREAD_REDUCED_GRAYSCALE_8)  # Now, not hours into training.
            own, boxes = yolo.read_labels(path, names) if names else ([], np.zeros((0, 4), "f"))
            found.append(Labelled(path, own, boxes, np.ones(len(own), np.bool_)))
        return list((names or {}).values()), found
    if pairs := [(file, path) for path in pictures if (file := voc.find_file(root, path))]:
        found = [voc.read(*pair) for pair in pairs]
        return sorted({name for picture in found for name in picture.names}), found
    if file := coco.find_file(root, root / part):
        classes, found = coco.read(file, pictures)
        if not found:
            raise InvalidInput(f"{file} lists none of the pictures in {root / part}")
        return classes, found
    raise InvalidInput(
        f"{root / part} has no labels: neither YOLO text files with a data.yaml or classes.txt, "
        "nor a COCO JSON file, nor VOC XML files"
    )
