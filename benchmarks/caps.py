"""How often a cap or soft hat passes as a helmet, and how often it is known for what it is.

python benchmarks/caps.py FOLDER [--model NAME|PATH]

FOLDER holds images/ and annotations/, with YOLO boxes of class 0 on the caps alone.
"""

import argparse
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from yardwatch.core.boxes import areas, from_cxcywh, intersections
from yardwatch.core.labels import CAP
from yardwatch.models.detector import WORN, Detector, resized
from yardwatch.models.heads import MIN_HEAD_SCORE
from yardwatch.runtime.files import list_images, read_image

CAP_PX = 32  # Portraits are shrunk until the cap is this wide, as a camera would show it.


def verdicts(detector, path, labels):
    rgb, rows = read_image(path, cv2.IMREAD_COLOR_RGB), np.loadtxt(labels, ndmin=2)
    if not len(caps := from_cxcywh(rows[rows[:, 0] == 0, 1:5])):
        return
    cap_px = np.median(caps[:, 2] - caps[:, 0]) * rgb.shape[1]
    size_wh = tuple(max(1, round(side * CAP_PX / cap_px)) for side in rgb.shape[1::-1])
    border = [(32, 32 + -side % 32) for side in size_wh[::-1]]
    framed = np.pad(resized(rgb, size_wh), [*border, (0, 0)], constant_values=114)
    heads = detector.on_batch(framed[None], MIN_HEAD_SCORE, detector.worn)[0]
    caps = caps * np.tile(size_wh, 2) + 32
    for covered in intersections(caps, heads.boxes) > areas(caps)[:, None] / 2:
        best = heads.scores[covered].max(0, initial=0)
        scores = dict(zip(detector.manifest.classes, best, strict=True))
        yield max(scores, key=scores.get) if best.any() else "not found"
        if scores.get(CAP, 0) >= max(detector.manifest.threshold(CAP), scores["helmet"]):
            yield CAP


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="people")
    options = parser.parse_args()
    detector, counts = Detector(options.model, varied_shapes=True), Counter()
    for path in list_images(options.folder / "images"):
        name = path.relative_to(options.folder / "images").with_suffix(".txt")
        if (labels := options.folder / "annotations" / name).exists() and labels.stat().st_size:
            counts.update(verdicts(detector, path, labels))
    caps = counts.total() - counts[CAP]
    for verdict in (*WORN, "not found", CAP):
        print(f"{verdict}: {counts[verdict] / caps:.1%} of {caps}")
