"""Scores a detector on a labelled data set with pycocotools."""

import contextlib
import io
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from yardwatch.core.boxes import to_ltwh
from yardwatch.core.errors import InvalidInput
from yardwatch.models.detector import Detector
from yardwatch.runtime.files import list_images, read_image
from yardwatch.runtime.terminal import progress_bars
from yardwatch.training.yolo import read_data_file, read_labels

_MIN_SCORE = 0.01


def evaluate(model: str, folder: Path, split: str) -> dict[str, Any]:
    """Average precision for the classes that both the model and the data set have."""
    detector, data = Detector(model, varied_shapes=True), read_data_file(folder)
    classes = detector.manifest.classes
    if not set(classes) & set(data.names_by_index.values()):
        raise InvalidInput(f"{folder} has none of the model's classes ({', '.join(classes)})")
    if not (part := data.model_dump().get(split)):
        raise InvalidInput(f"{folder / 'data.yaml'} names no {split} pictures")
    images = list_images(folder / part.removeprefix("../"))  # Roboflow writes a false "../".
    truth, found = [], []
    with progress_bars() as bars:
        for index, image in enumerate(bars.track(images, description=folder.name)):
            rgb = read_image(image, cv2.IMREAD_COLOR_RGB)
            labels, fractions = read_labels(image, data.names_by_index)
            boxes = fractions * np.tile(rgb.shape[1::-1], 2)
            pairs = zip(labels, boxes, strict=True)
            truth += [_row(index, classes.index(n), box, 1) for n, box in pairs if n in classes]
            objects = detector.on_image(rgb, _MIN_SCORE)
            rows = zip(objects.classes.tolist(), objects.boxes, objects.scores.max(1), strict=True)
            found += [_row(index, *row) for row in rows]
    present = sorted({row["category_id"] for row in truth})
    if not present:
        raise InvalidInput(f"{folder}: the {split} pictures have no labels to score against")
    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(*(_coco(rows, len(images), present) for rows in (truth, found)), "bbox")
        scorer.params.areaRng, scorer.params.maxDets = scorer.params.areaRng[:1], [100]
        scorer.evaluate()
        scorer.accumulate()
    precision = scorer.eval["precision"][..., 0, 0]  # (IoU thresholds, recalls, classes)
    return {
        "images": len(images),
        "mAP50": round(float(precision[0].mean()), 3),
        "mAP50-95": round(float(precision.mean()), 3),
        "AP50": {
            classes[index]: round(float(value), 3)
            for index, value in zip(present, precision[0].mean(0), strict=True)
        },
    }


def _row(image: int, category: int, box: Any, score: float) -> dict[str, Any]:
    ltwh = to_ltwh(box)
    return {
        "image_id": image,
        "category_id": category,
        "bbox": ltwh.tolist(),
        "area": ltwh[2:].prod(),
        "score": score,
        "iscrowd": 0,
    }


def _coco(rows: list[dict[str, Any]], images: int, categories: list[int]) -> COCO:
    coco: Any = COCO()
    coco.dataset = {
        "images": [{"id": index} for index in range(images)],
        "categories": [{"id": index} for index in categories],
        "annotations": [{**row, "id": number} for number, row in enumerate(rows, 1)],
    }
    coco.createIndex()
    return coco
