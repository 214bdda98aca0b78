"""On how many pictures of each folder one look, as at a camera's frame, sees a fire.

python benchmarks/flames.py FOLDER ... [--people MODEL] [--scene MODEL]

The scene model is asked only where the people model has a hint of flames. The last column
shows what it would have seen unasked.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from yardwatch.core.camera import CameraSettings
from yardwatch.core.labels import FLAME_HINT
from yardwatch.detection.stage import MIN_SCORE
from yardwatch.models.detector import Detector, resized
from yardwatch.models.sizes import input_size
from yardwatch.runtime.files import list_images, read_image


def look(path, people, scene):
    """The best score as a hint, and as a fire."""
    rgb = read_image(path, cv2.IMREAD_COLOR_RGB)
    size_wh = rgb.shape[1::-1]
    small = resized(rgb, input_size(size_wh, CameraSettings().long_px(size_wh)))
    hints = people.on_batch(small[None], 0.01, [people.index(FLAME_HINT)])[0]
    flames = scene.on_image(small, 0.01, [scene.index("fire")], small.shape[1])
    return hints.scores.max(initial=0), flames.scores.max(initial=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--people", default="people")
    parser.add_argument("--scene", default="scene")
    given = parser.parse_args()
    people, scene = (Detector(name, varied_shapes=True) for name in (given.people, given.scene))
    print("| Folder | Pictures | Hinted | Fire | Without the hint |")
    for folder in given.folders:
        scores = np.array([look(path, people, scene) for path in list_images(folder)])
        hinted, seen = (scores >= (MIN_SCORE, scene.manifest.threshold("fire"))).T
        shares = " | ".join(f"{each.mean():.1%}" for each in (hinted, hinted & seen, seen))
        print(f"| {folder} | {len(scores)} | {shares} |")
