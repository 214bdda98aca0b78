"""Compiles the default rules' models for the usual shapes, so that a first run need not.

python -m yardwatch.detection.warm_up
"""

import numpy as np

from yardwatch.core.camera import CameraSettings
from yardwatch.models.detector import Detector
from yardwatch.models.heads import heads_in_crops
from yardwatch.models.sizes import input_size

if __name__ == "__main__":
    people, scene = Detector("people"), Detector("scene")
    for source_wh in (1920, 1080), (1024, 768):
        width, height = input_size(source_wh, CameraSettings().long_px(source_wh))
        blank = np.zeros((height, width, 3), np.uint8)
        people.on_batch(blank[None], 1)
        scene.on_image(blank, 1, least_px=width)
        heads_in_crops(people, blank, np.array([[0.0, 0, 50, 100]]))
