"""Adds model-labelled boxes to a recipe's data sets. Stopping and starting again loses nothing."""

import functools
import itertools
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from yardwatch.core.arrays import Image
from yardwatch.core.boxes import sizes_wh, to_cxcywh
from yardwatch.core.labels import CAP, HEAD
from yardwatch.models.detector import Detector, Objects, resized
from yardwatch.models.heads import heads_in_crops, tie_heads
from yardwatch.models.sizes import input_size
from yardwatch.runtime.files import read_image, replacing
from yardwatch.runtime.terminal import progress_bars
from yardwatch.training.datasets.labelled import Labelled
from yardwatch.training.hats import MIN_JUDGED_PX, PER_LOOK, HatJudge, head_crops, verdict
from yardwatch.training.pictures import read_set, work_file
from yardwatch.training.recipe import DataSet, Recipe
from yardwatch.training.teacher import Teacher, TeacherLabels, read_teacher_labels

OWN_SURE, OWN_DOUBT = 0.5, 0.15  # Between these, a box of one of our own models is in doubt.
_SURE_HELMET = 0.85
_TAUGHT_PX = 512
_MIN_HEAD_PX = 18  # Smaller ones would only teach that every blur is a bare head.


def label_with_teacher(
    recipe: Recipe, data_dir: Path, work: Path, limit: int | None, model: str | None = None
) -> None:
    """Have DETR, or else `model`, label up to `limit` pictures of each set that asks for it."""
    teacher = Detector(model, varied_shapes=True) if model else Teacher()
    for data in recipe.sets:
        if data.teacher:
            labeller = functools.partial(_taught, teacher, data)
            label(labeller, read_set(data_dir, data), work_file(work, data, "teacher"), limit)


def _taught(teacher: Teacher | Detector, data: DataSet, picture: Labelled) -> TeacherLabels:
    if isinstance(teacher, Teacher):
        return teacher(picture.path)
    rgb = read_image(picture.path, cv2.IMREAD_COLOR_RGB)
    rgb = resized(rgb, input_size((round(rgb.shape[1] * data.widen), len(rgb)), _TAUGHT_PX, 2))
    return own_labels(teacher, teacher.on_batch(rgb[None], OWN_DOUBT)[0], rgb, picture)


def own_labels(detector: Detector, found: Objects, rgb: Image, picture: Labelled) -> TeacherLabels:
    """What one of our own models found on `rgb`, with a score of 1 if sure and 0 if in doubt."""
    return TeacherLabels(
        image=picture.path.name,
        labels=[detector.manifest.classes[index] for index in found.classes],
        scores=(found.scores.max(1) >= OWN_SURE).tolist(),
        boxes_cxcywh=to_cxcywh(found.boxes / np.tile(rgb.shape[1::-1], 2)).round(4).tolist(),
    )


def label_bare_heads(recipe: Recipe, data_dir: Path, work: Path, model: str) -> None:
    """Have an earlier model find the heads in sets without helmets; each one is then a `head`.

    This teaches backs of heads, hoods and caps, which helmet data sets hardly show.
    """
    detector = Detector(model)
    for data in recipe.sets:
        if data.bare_headed:
            labeller = functools.partial(_bare_heads, detector, data)
            label(labeller, read_set(data_dir, data), work_file(work, data, "heads"), None)


def label_hats(recipe: Recipe, data_dir: Path, work: Path, model: str) -> None:
    """Have an earlier model find heads, and a large one say which wear a cap or only hair."""
    detector, load_judge = Detector(model, varied_shapes=True), functools.cache(HatJudge)
    for data in recipe.sets:
        if data.hats and not (out := work_file(work, data, "hats")).exists():
            judge = load_judge()
            found: dict[str, TeacherLabels] = {}
            heads = _large_heads(detector, data, read_set(data_dir, data))
            while batch := list(itertools.islice(heads, PER_LOOK)):
                for head, scores in zip(batch, judge([head.crop for head in batch]), strict=True):
                    if (name := verdict(scores)) in head.possible:
                        blank = TeacherLabels(image=head.key, labels=[], scores=[], boxes_cxcywh=[])
                        labels = found.setdefault(head.key, blank)
                        labels.labels.append(str(name))
                        labels.scores.append(1)
                        labels.boxes_cxcywh.append(head.cxcywh)
            with replacing(out) as draft:
                draft.write_text("".join(row.model_dump_json() + "\n" for row in found.values()))


class _Head(NamedTuple):
    key: str
    cxcywh: list[float]
    crop: Image
    possible: list[str]  # The verdicts that the earlier model does not rule out.


def _large_heads(
    detector: Detector, data: DataSet, pictures: dict[str, Labelled]
) -> Iterator[_Head]:
    helmet, bare = detector.index("helmet"), detector.index(HEAD)
    for key, picture in pictures.items():
        rgb = read_image(picture.path, cv2.IMREAD_COLOR_RGB)
        rgb = resized(rgb, (round(rgb.shape[1] * data.widen), len(rgb)))
        heads = detector.on_image(rgb, 0.3, detector.worn)
        heads = heads[sizes_wh(heads.boxes).max(1) >= MIN_JUDGED_PX]
        boxes = to_cxcywh(heads.boxes / np.tile(rgb.shape[1::-1], 2)).round(4).tolist()
        for box, crop, scores in zip(
            boxes, head_crops(rgb, heads.boxes), heads.scores, strict=True
        ):
            possible = {CAP: scores[helmet] < _SURE_HELMET, HEAD: scores[bare] > OWN_SURE}
            yield _Head(key, box, crop, [name for name in possible if possible[name]])


def label(
    labeller: Callable[[Labelled], TeacherLabels],
    images: dict[str, Labelled],
    out: Path,
    limit: int | None,
) -> None:
    """Add to `out` the pictures that it lacks."""
    done = read_teacher_labels(out)
    wanted = random.Random(0).sample(list(images), min(len(images), limit or len(images)))
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("a", buffering=1, encoding="utf-8") as file, progress_bars() as bars:
        for key in bars.track([key for key in wanted if key not in done], description=out.stem):
            labels = labeller(images[key]).model_copy(update={"image": key})
            file.write(labels.model_dump_json() + "\n")


def _bare_heads(detector: Detector, data: DataSet, picture: Labelled) -> TeacherLabels:
    image, labels, fractions = picture.path, picture.names, picture.boxes
    boxes = fractions[[data.labels.get(name) == "person" for name in labels]].astype(np.float64)
    scores = np.zeros(len(boxes))  # Where no head is found, the whole person stays in doubt.
    if len(boxes):
        rgb = read_image(image, cv2.IMREAD_COLOR_RGB)
        rgb = np.asarray(cv2.resize(rgb, None, fx=data.widen, fy=1), np.uint8)
        size = np.tile(rgb.shape[1::-1], 2)
        people = np.hstack([boxes[:, :2] * size[:2], boxes[:, 2:] * size[:2] + 1e-3])
        heads = heads_in_crops(detector, rgb, people)
        owners, owned = tie_heads(people, heads)
        boxes[owners], scores[owners] = heads.boxes[owned] / size, 1
        scores[(boxes[:, 3] - boxes[:, 1]) * len(rgb) < _MIN_HEAD_PX] = 0
    return TeacherLabels(
        image=image.name,
        labels=["head"] * len(boxes),
        scores=scores.tolist(),
        boxes_cxcywh=to_cxcywh(boxes).round(4).tolist(),
    )
