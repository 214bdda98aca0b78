"""Model-labelled boxes from a large pretrained detector, for classes that a data set leaves out."""

from pathlib import Path

import cv2
import pydantic
import torch

from yardwatch.runtime.files import read_image
from yardwatch.training.tensors import best_device, mixed_precision, normalised

TEACHER = "facebook/detr-resnet-50"
_PIXELS = 576 * 448  # Area that pictures are scaled to; more finds smaller people, at more cost.
_MIN_SCORE = 0.3


class TeacherLabels(pydantic.BaseModel):
    """One line of a teacher file: what the teacher saw in one picture."""

    image: str
    labels: list[str]
    scores: list[float]
    boxes_cxcywh: list[list[float]]  # Fractions of the picture.


def read_teacher_labels(path: Path) -> dict[str, TeacherLabels]:
    """The pictures labelled so far, by their keys in their set."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {row.image: row for row in map(TeacherLabels.model_validate_json, lines)}


class Teacher:
    """DETR (Carion et al., 2020): too slow to ship, accurate enough to learn from."""

    def __init__(self) -> None:
        from transformers import AutoModelForObjectDetection

        network = AutoModelForObjectDetection.from_pretrained(TEACHER).eval()
        self._network = network.to(best_device(), memory_format=torch.channels_last)

    def __call__(self, image: Path) -> TeacherLabels:
        rgb = read_image(image, cv2.IMREAD_COLOR_RGB)
        height, width = rgb.shape[:2]
        scale = (_PIXELS / (height * width)) ** 0.5
        size = [max(1, round(side * scale / 32)) * 32 for side in (width, height)]
        pixels = torch.from_numpy(cv2.resize(rgb, size))[None].permute(0, 3, 1, 2)
        pixels = pixels.to(self._network.device)
        with torch.inference_mode():
            with mixed_precision(pixels.device):
                queries = self._network.model(normalised(pixels)).last_hidden_state[0].float()
            # The heads stay in float32: bfloat16 would round a box to 1/256 of the picture.
            scores, classes = (
                self._network.class_labels_classifier(queries).softmax(1)[:, :-1].max(1)
            )
            boxes = self._network.bbox_predictor(queries).sigmoid()
        kept = scores >= _MIN_SCORE
        return TeacherLabels(
            image=image.name,
            labels=[self._network.config.id2label[index] for index in classes[kept].tolist()],
            scores=scores[kept].double().round(decimals=3).tolist(),
            boxes_cxcywh=boxes[kept].double().round(decimals=4).tolist(),
        )
