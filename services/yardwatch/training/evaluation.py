"""Scores a detector on a labelled data set, and shows where it goes wrong."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import structlog

from yardwatch.core.arrays import Boxes, Indices, Mask
from yardwatch.core.boxes import areas, intersections, iou
from yardwatch.core.errors import InvalidInput
from yardwatch.core.matching import best_pairs
from yardwatch.models.detector import Detector, Objects
from yardwatch.models.importing.labels import label_of, mapping
from yardwatch.runtime.drawing import AMBER, GREEN, RED, Colour, draw_box
from yardwatch.runtime.files import read_image, replacing
from yardwatch.runtime.images import to_jpeg
from yardwatch.runtime.terminal import progress_bars
from yardwatch.training.charts import draw_lines
from yardwatch.training.datasets.sets import find_split, read_part
from yardwatch.training.scoring import MIN_SCORE, Scorer, map50

_WORST = 20
log = structlog.get_logger()


@dataclass(frozen=True)
class _Case:
    path: Path
    errors: int
    marks: list[tuple[Boxes, str, Colour]]


def evaluate(
    model: str, folder: Path, split: str, pairs: Sequence[str] = (), out: Path | None = None
) -> dict[str, Any]:
    """Average precision for the classes that both the model and the data set have."""
    detector = Detector(model, varied_shapes=True)
    classes, parts = (
        detector.manifest.classes,
        [read_part(folder, p) for p in find_split(folder, split)],
    )
    names = [name for own, _ in parts for name in own]
    chosen = mapping(pairs, names)
    labels = {n: n if n in classes and n not in chosen else label_of(n, chosen) for n in names}
    numbers = {name: classes.index(label) for name, label in labels.items() if label in classes}
    if not numbers:
        raise InvalidInput(f"{folder} has none of the model's classes; pair them with --label")
    pictures, scorer, cases = [one for _, part in parts for one in part], Scorer(), []
    if others := sorted({name for one in pictures for name in one.names} - set(numbers)):
        log.warning("not the model's classes, so not scored; see --label", classes=others)
    thresholds = np.array([detector.manifest.threshold(label) for label in classes])
    with progress_bars() as bars:
        for picture in bars.track(pictures, description=folder.name):
            rgb = read_image(picture.path, cv2.IMREAD_COLOR_RGB)
            rows = [row for row, name in enumerate(picture.names) if name in numbers]
            truth = (
                np.array([numbers[picture.names[row]] for row in rows], np.int64),
                picture.boxes[rows] * np.tile(rgb.shape[1::-1], 2),
                picture.sure[rows],
            )
            scorer.add(*truth, found := detector.with_hats(detector.on_image(rgb, MIN_SCORE)))
            believed = found.scores.max(1) >= thresholds[found.classes]
            believed &= np.isin(found.classes, list(numbers.values()))
            cases.append(_case(picture.path, classes, *truth, found[believed]))
    if not (precisions := scorer.precisions()):
        raise InvalidInput(f"{folder}: the {split} pictures have no labels to score against")
    if out:
        curves = {classes[index]: rows[0] for index, rows in precisions.items()}
        draw_lines(
            out / "precision-recall.png",
            np.linspace(0, 1, 101),
            curves,
            "recall",
            "precision at IoU 0.5",
        )
        _draw_worst(cases, out / "worst")
    return {
        "images": len(pictures),
        "mAP50": round(map50(precisions), 3),
        "mAP50-95": round(float(np.mean(list(precisions.values()))), 3),
        "AP50": {classes[i]: round(float(rows[0].mean()), 3) for i, rows in precisions.items()},
    }


def _case(
    path: Path, labels: list[str], classes: Indices, boxes: Boxes, sure: Mask, found: Objects
) -> _Case:
    alike = classes[:, None] == found.classes
    met, right = best_pairs((iou(boxes, found.boxes) - 0.5) * alike * sure[:, None])
    excused = (intersections(boxes, found.boxes) > areas(found.boxes) / 2) & alike & ~sure[:, None]
    marks = [
        (box, f"{labels[index]} {score:.2f}", GREEN if row in right else RED)
        for row, (box, index, score) in enumerate(
            zip(found.boxes, found.classes, found.scores.max(1), strict=True)
        )
        if row in right or not excused[:, row].any()
    ]
    missed = np.setdiff1d(np.flatnonzero(sure), met)
    marks += [(boxes[row], f"missed {labels[classes[row]]}", AMBER) for row in missed]
    return _Case(path, len(marks) - len(right), marks)


def _draw_worst(cases: list[_Case], folder: Path) -> None:
    worst = heapq.nlargest(_WORST, (case for case in cases if case.errors), lambda c: c.errors)
    for rank, case in enumerate(worst, 1):
        rgb = read_image(case.path, cv2.IMREAD_COLOR_RGB)
        for mark in case.marks:
            draw_box(rgb, *mark)
        with replacing(folder / f"{rank:02}-{case.path.stem[:100]}.jpg") as draft:
            draft.write_bytes(to_jpeg(rgb, 90))
