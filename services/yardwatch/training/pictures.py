"""Turns a recipe into labelled pictures, each knowing which classes it may supervise."""

import json
import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import structlog
from numpy.typing import NDArray

from yardwatch.core.boxes import from_cxcywh, iou
from yardwatch.core.errors import InvalidInput
from yardwatch.core.labels import CAP
from yardwatch.core.strict import hint
from yardwatch.models.detector import WORN, head_and_hat
from yardwatch.runtime.files import list_images, replacing
from yardwatch.training.datasets.labelled import Labelled, spelling
from yardwatch.training.datasets.sets import read_part
from yardwatch.training.lookalikes import find_lookalikes
from yardwatch.training.recipe import DataSet, Recipe
from yardwatch.training.teacher import TeacherLabels, read_teacher_labels

SURE_SCORE = 0.85  # DETR is overconfident: below this, many of its boxes are doubles or wrong.
_DOUBTFUL_SCORE = 0.6  # Below this they are mostly posts and signs, which must be denied.
HAT_INTEREST = 4  # Hats are rare, so they are drawn this much more often.
_SAME_IOU = 0.4
_Row = tuple[str, bool, NDArray[np.float32]]  # A class, whether it is sure, and its box.
log = structlog.get_logger()


@dataclass(frozen=True)
class Picture:
    """One training picture. Where a box is not sure, its class is neither taught nor denied."""

    path: Path
    boxes_xyxy: NDArray[np.float32]  # (N, 4), fractions of the picture
    classes: NDArray[np.intp]  # (N,)
    sure: NDArray[np.bool_]  # (N,)
    known: NDArray[np.bool_]  # (classes,): whether a missing box means "nothing here"
    widen: float
    decoys_xyxy: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 4), np.float32))


def work_file(work: Path, data: DataSet, kind: str) -> Path:
    return work / kind / f"{data.folder.replace('/', '-')}.jsonl"


def read_set(data_dir: Path, data: DataSet) -> dict[str, Labelled]:
    """A set's pictures by file name or, where several share one, by their path within it."""
    root = data_dir / data.folder
    used = {*data.labels, *data.decoys}
    parts = [read_part(root, part, bool(used)) for part in data.images]
    names = {spelling(name, used) for own, _ in parts for name in own}
    if unknown := used - names:
        raise InvalidInput(f"{root} has no class {min(unknown)!r}; {hint(min(unknown), names)}")
    pictures = {one.path: one.spelt_as(used) for _, part in parts for one in part}
    namesakes = Counter(path.name for path in pictures)
    return {
        path.name if namesakes[path.name] == 1 else os.path.relpath(path, root): picture
        for path, picture in pictures.items()
    }


def load_pictures(
    recipe: Recipe, data_dir: Path, work: Path
) -> tuple[list[Picture], NDArray[np.float64]]:
    """Every picture of the recipe, and the probability of drawing each."""
    pictures, weights = [], []
    for data in recipe.sets:
        taught, heads, hats = (
            read_teacher_labels(work_file(work, data, kind))
            for kind in ("teacher", "heads", "hats")
        )
        own = read_set(data_dir, data)
        dropped = _lookalikes([picture.path for picture in own.values()], data, data_dir, work)
        usable = [
            _picture(picture, recipe.classes, data, taught.get(key), heads.get(key), hats.get(key))
            for key, picture in own.items()
            if (data.labels or not data.teacher or key in taught)
            and picture.path.name not in dropped
        ]
        if not usable:
            raise InvalidInput(f"{data_dir / data.folder} has no picture left to train on")
        # Roboflow exports hold augmented copies of a picture; together they count once.
        sources = [picture.path.name.partition(".rf.")[0] for picture in usable]
        copies = Counter(sources)
        weight = np.array([_interest(p, recipe.classes) for p in usable])
        weight /= [copies[source] for source in sources]
        weights.append(data.share * weight / weight.sum())
        pictures += usable
        boxes = Counter(recipe.classes[i] for p in usable for i in p.classes[p.sure])
        log.info(
            "data set read",
            folder=data.folder,
            pictures=len(own),
            used=len(usable),
            boxes=dict(boxes),
        )
    return pictures, np.concatenate(weights) / sum(data.share for data in recipe.sets)


def _interest(picture: Picture, classes: list[str]) -> float:
    """Crowded and fully labelled pictures teach more for each step."""
    rarity = HAT_INTEREST if CAP in np.array(classes)[picture.classes[picture.sure]] else 1
    return float(rarity * np.sqrt(min(picture.sure.sum(), 9) + 1) * picture.known.mean() ** 2)


def _lookalikes(paths: list[Path], data: DataSet, data_dir: Path, work: Path) -> set[str]:
    """Names of the pictures that resemble scored ones. The list is kept for later runs."""
    if not data.holdout:
        return set()
    saved = work_file(work, data, "lookalikes")
    if not saved.exists():
        scored = [path for folder in data.holdout for path in list_images(data_dir / folder)]
        with replacing(saved) as draft:
            draft.write_text(json.dumps([path.name for path in find_lookalikes(paths, scored)]))
    return set(json.loads(saved.read_text()))


def _rows(found: TeacherLabels | None, wanted: Collection[str]) -> list[_Row]:
    listed = zip(found.labels, found.scores, found.boxes_cxcywh, strict=True) if found else ()
    return [
        (name, score >= SURE_SCORE, from_cxcywh(np.array(cxcywh)).astype(np.float32).clip(0, 1))
        for name, score, cxcywh in listed
        if name in wanted and not 0 < score < _DOUBTFUL_SCORE
    ]


def _is_among(row: _Row, rows: list[_Row]) -> bool:
    boxes = np.array([box for name, _, box in rows if name == row[0]], float).reshape(-1, 4)
    return bool((iou(row[2][None].astype(float), boxes) > _SAME_IOU).any())


def _with_hats(rows: list[_Row], judged: list[_Row], complete: bool) -> list[_Row]:
    """Heads that were not judged may wear a hat. Unless `complete`, the judged ones are added."""
    others = [row for row in rows if row[0] != "head"]
    heads = [row for row in rows if row[0] == "head"] if complete else judged
    boxes = np.array([box for _, _, box in judged], float).reshape(-1, 4)
    for _, sure, box in heads:
        same = np.flatnonzero(iou(box[None].astype(float), boxes)[0] > _SAME_IOU)
        others.append((judged[same[0]][0] if sure and len(same) else "head", sure, box))
        if not (sure and len(same)):
            others.append((CAP, False, box))
    return others


def _picture(
    own: Labelled,
    classes: list[str],
    data: DataSet,
    taught: TeacherLabels | None,
    heads: TeacherLabels | None,
    hats: TeacherLabels | None,
) -> Picture:
    known = {*data.labels.values(), *data.absent, *(["helmet"] if data.bare_headed else [])}
    known.update(data.teacher if taught else [], ["head"] if heads else [])
    boxed = zip(own.names, own.sure.tolist(), own.boxes, strict=True)
    rows = [(data.labels[name], sure, box) for name, sure, box in boxed if name in data.labels]
    rows += [row for row in _rows(taught, data.teacher) if not _is_among(row, rows)]
    rows += _rows(heads, {"head"}.intersection(classes))
    if head_and_hat(classes) and CAP not in known:
        rows = _with_hats(rows, _rows(hats, ["head", CAP]), complete="head" in known)
        known.update([CAP] if "head" in known else [])
    if "person" in known:
        # Away from people there are no heads, whether or not the set labels them.
        people = [box for name, _, box in rows if name == "person"]
        for name in {*WORN, CAP}.intersection(classes) - known:
            rows += [(name, False, box) for box in people]
            known.add(name)
    return Picture(
        own.path,
        np.array([box for _, _, box in rows], np.float32).reshape(-1, 4),
        np.array([classes.index(name) for name, _, _ in rows], np.intp),
        np.array([sure for _, sure, _ in rows], np.bool_),
        np.array([name in known for name in classes]),
        data.widen,
        own.boxes[[name in data.decoys for name in own.names]],
    )
