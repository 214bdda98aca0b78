import cv2
import numpy as np
import pytest
import torch

from yardwatch.training.export import to_onnx
from yardwatch.training.weights import load_network

RECIPE = """\
classes: [crate, barrel]
side_px: 96
batch: 4
sets: [{folder: yard, images: [images], labels: {Box: crate}, credit: Drawn, licence: CC0}]
"""


@pytest.fixture
def data(tmp_path):
    """White boxes on black."""
    for part in ("images", "labels"):
        (tmp_path / "yard" / part).mkdir(parents=True)
    (tmp_path / "yard/data.yaml").write_text("names: [Box]\nval: images")
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    for index in range(6):
        picture, left = np.zeros((120, 160, 3), np.uint8), 20 + 12 * index
        picture[30:90, left : left + 40] = 255
        cv2.imwrite(str(tmp_path / f"yard/images/{index}.png"), picture)
        (tmp_path / f"yard/labels/{index}.txt").write_text(f"0 {(left + 20) / 160} 0.5 0.25 0.5\n")
    return tmp_path


@pytest.fixture(scope="session")
def exact():
    """The bundled network, exported in float32. Copy it before changing it."""
    return to_onnx(load_network("people")[0])


@pytest.fixture
def seeded():
    torch.manual_seed(0)
