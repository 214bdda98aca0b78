"""Fine-tunes a detector on a site's own footage, which a large detector labels."""

import contextlib
import functools
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import structlog
import torch

from yardwatch.core.boxes import areas, from_cxcywh, intersections, to_cxcywh
from yardwatch.core.errors import InvalidInput
from yardwatch.core.labels import CAP
from yardwatch.ingest.decoder import Decoder
from yardwatch.ingest.picture import Picture
from yardwatch.models.detector import Detector
from yardwatch.models.manifest import TrainingData
from yardwatch.models.sizes import input_size
from yardwatch.runtime.files import blaming, read_image, read_text, replacing, require_new
from yardwatch.runtime.images import to_jpeg
from yardwatch.training import trainer
from yardwatch.training.datasets.labelled import Labelled
from yardwatch.training.export import TooInexact, write_model
from yardwatch.training.labelling import OWN_DOUBT, label, own_labels
from yardwatch.training.mosaics import Mosaics
from yardwatch.training.pictures import SURE_SCORE, load_pictures, read_set, work_file
from yardwatch.training.recipe import DataSet, Recipe
from yardwatch.training.scoring import MIN_SCORE, Scorer, map50
from yardwatch.training.teacher import Teacher, TeacherLabels, read_teacher_labels
from yardwatch.training.weights import load_network, with_classes

_SET_ASIDE = 0.2  # The end of each video, since frames close in time are nearly the same picture.
_STORED_PX = 1280
_LEARNING_RATE = 3e-4
_COVERED = 0.4
_TUNED_SHARE = 0.4
_CREDIT: dict[str, Any] = {
    "credit": "The site's own footage, model-labelled",
    "licence": "The site's",
}
log = structlog.get_logger()


def _pictures(video: Path) -> Iterator[Picture]:
    with contextlib.closing(Decoder(video)) as decoder:
        yield from decoder.pictures()


def _cut_frames(videos: Sequence[Path], count: int, folder: Path) -> None:
    """Evenly spread ones, into `train` and `val`."""
    lengths = [sum(1 for _ in _pictures(video)) for video in videos]
    step = max(1.0, sum(lengths) / count)
    if sum(lengths) < 10:
        raise InvalidInput(f"{videos[0]}: {sum(lengths)} frames are too few to learn from")
    for number, (video, length) in enumerate(zip(videos, lengths, strict=True)):
        wanted = set(np.arange(0, length, step).astype(int).tolist())
        for index, picture in enumerate(_pictures(video)):
            if index in wanted:
                part = "val" if index >= (1 - _SET_ASIDE) * length else "train"
                rgb = picture.rgb(input_size(picture.size_wh, _STORED_PX))
                with replacing(folder / part / f"{number}-{index:08}.jpg") as draft:
                    draft.write_bytes(to_jpeg(rgb, 95))


def _labels(teacher: Teacher, student: Detector, picture: Labelled) -> TeacherLabels:
    """The teacher's people. For all else the student's own findings, so that it keeps them."""
    taught, rgb = teacher(picture.path), read_image(picture.path, cv2.IMREAD_COLOR_RGB)
    own = own_labels(student, student.on_image(rgb, OWN_DOUBT), rgb, picture)
    labels, scores = np.array(taught.labels + own.labels, str), np.array(taught.scores + own.scores)
    boxes = from_cxcywh(np.reshape(taught.boxes_cxcywh + own.boxes_cxcywh, (-1, 4)))
    is_person, is_own = labels == "person", np.arange(len(labels)) >= len(taught.labels)
    kept = np.where(is_own, ~is_person | (scores > 0), is_person)
    # Someone whom only the student sees is in doubt, which is neither a person nor background.
    scores[is_own & is_person] = 0
    # Doubt that lies on a sure person would stop it from learning not to find them twice.
    covered = intersections(boxes, boxes[is_person & (scores >= SURE_SCORE)]).sum(1) / areas(boxes)
    kept &= ~(is_person & (scores < SURE_SCORE) & (covered > _COVERED))
    return TeacherLabels(
        image=taught.image,
        labels=labels[kept].tolist(),
        scores=scores[kept].tolist(),
        boxes_cxcywh=to_cxcywh(boxes[kept]).tolist(),
    )


def _agreement(
    model: str, pictures: dict[str, Labelled], labels: dict[str, TeacherLabels]
) -> dict[str, float]:
    """Average precision for people, against the teacher."""
    detector, scorer = Detector(model), Scorer()
    person = detector.manifest.classes.index("person")
    for key, picture in pictures.items():
        rgb, taught = read_image(picture.path, cv2.IMREAD_COLOR_RGB), labels[key]
        scores = np.array(taught.scores)
        rows = np.array(taught.labels) == "person"
        boxes = from_cxcywh(np.reshape(taught.boxes_cxcywh, (-1, 4))[rows]) * np.tile(
            rgb.shape[1::-1], 2
        )
        scorer.add(
            np.full(len(boxes), person),
            boxes,
            scores[rows] >= SURE_SCORE,
            detector.on_image(rgb, MIN_SCORE),
        )
    if not (precisions := scorer.precisions()):
        raise InvalidInput(
            "nobody is seen in the last fifth of the footage, which is set aside to score on"
        )
    return {
        "AP50": round(map50(precisions), 3),
        "AP50-95": round(float(precisions[person].mean()), 3),
    }


def adapt(
    videos: Sequence[Path], model: str, out: Path, frames: int, minutes: float, mosaics: int | None
) -> dict[str, Any]:
    """Write `model.onnx` and `report.json` into `out`. After a stop, it goes on where it was."""
    trained, architecture, manifest = load_network(model)
    # Footage without a fire would make it forget the hint, and so hide fires from the scene model.
    network = with_classes(trained, architecture, manifest.classes, manifest.labels).eval()
    manifest = manifest.model_copy(update={"classes": manifest.labels})
    if "person" not in manifest.classes:
        raise InvalidInput(f"{model} finds no people, which are what the teacher labels")
    job, noted = json.dumps([[str(v.absolute()) for v in videos], model, frames]), out / "job.json"
    if not noted.exists():
        require_new(out / "frames")
        with blaming(out):
            out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out) as draft:
            _cut_frames(videos, frames, Path(draft, "frames"))
            Path(draft, "frames").rename(out / "frames")
        noted.write_text(job)
    elif read_text(noted) != job:
        raise InvalidInput(f"{out} was begun with other videos or settings; choose another --out")

    taught = [name for name in manifest.classes if name != CAP]  # Any head may wear one.
    data = DataSet(folder="frames", images=["train"], teacher=taught, **_CREDIT)
    train, val = (read_set(out, data.model_copy(update={"images": [p]})) for p in ("train", "val"))
    labeller = functools.partial(_labels, Teacher(), Detector(model))
    label(labeller, train | val, work_file(out, data, "teacher"), None)
    labels = read_teacher_labels(work_file(out, data, "teacher"))
    before = _agreement(model, val, labels)

    recipe = Recipe(
        classes=manifest.classes,
        sets=[data],
        architecture=architecture,
        start=model,
        learning_rate=_LEARNING_RATE,
    )
    checkpoint = trainer.train(
        recipe, out, out, minutes, pretrained=False, few_scenes=True, mosaics=mosaics
    )
    # Part of the way only (Wortsman et al., 2022), so as to keep what this footage does not show.
    tuned = torch.load(checkpoint, "cpu")["average"]
    for name, weights in network.named_parameters():
        weights.data.lerp_(tuned[name], _TUNED_SHARE)
    credits = [*manifest.training_data, TrainingData(**_CREDIT)]
    manifest = manifest.model_copy(update={"training_data": credits})
    try:
        batches = Mosaics(recipe, *load_pictures(recipe, out, out), seed=0)
        write_model(network, architecture, manifest, batches, out / "model.onnx")
    except TooInexact as error:
        log.warning("the model stays in float32, which is slower", cause=str(error))
        write_model(network, architecture, manifest, None, out / "model.onnx")
    after = _agreement(str(out / "model.onnx"), val, labels)
    report = {"trained_on": len(train), "set_aside": len(val), "before": before, "after": after}
    (out / "report.json").write_text(json.dumps(report, indent=2) + "\n")
    return report
