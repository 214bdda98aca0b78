"""From pixels to labelled boxes: everything before and after the network."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from yardwatch.core.arrays import Boxes, Floats, Image, Indices, Mask
from yardwatch.core.boxes import areas, intersections, iou, rescaled, sizes_wh, to_ltwh
from yardwatch.core.errors import InvalidInput
from yardwatch.core.labels import CAP, HEAD, PERSON
from yardwatch.models.engine import Engine, Infer, Shape
from yardwatch.models.loading import checked_engine
from yardwatch.models.manifest import FixedInput, Manifest, find_model
from yardwatch.models.sizes import input_size

WORN = ("helmet", "head")  # A head is one or the other, so these suppress each other.
_SAME_PERSON_IOU, _SAME_HEAD_IOU, _VOTING_IOU = 0.55, 0.4, 0.6
_PIECE_SHARE, _SEEN_IOU = 0.8, 0.2
_LYING = 1.5  # Width to height.
_GREY = 114
_MAX_STEP = 2.5  # In pixels. Interpolating with a longer one would leave too many out.
_MAX_CANDIDATES = 6000
MAX_OBJECTS = 1000


@dataclass(frozen=True, slots=True)
class Objects:
    """What a detector found on one picture."""

    boxes: Boxes
    scores: Floats  # (N, classes): a head has a score as a helmet and as a bare head.

    @property
    def classes(self) -> Indices:
        return np.asarray(self.scores.argmax(1))

    def __getitem__(self, rows: Mask | Indices) -> "Objects":
        return Objects(self.boxes[rows], self.scores[rows])

    @staticmethod
    def joined(parts: Sequence["Objects"]) -> "Objects":
        if len(parts) == 1:
            return parts[0]
        return Objects(
            np.concatenate([p.boxes for p in parts]), np.concatenate([p.scores for p in parts])
        )


class Labelled(NamedTuple):
    label: str
    score: float
    bbox: list[float]  # Left, top, width and height.


def head_and_hat(classes: list[str]) -> list[int]:
    """The columns of `head` and `CAP`, if there are both."""
    return [classes.index(HEAD), classes.index(CAP)] if {HEAD, CAP} <= {*classes} else []


def resized(rgb: Image, size_wh: tuple[int, int]) -> Image:
    """Halved while that fits and then interpolated, which is far quicker than area means."""
    while rgb.shape[1] >= 2 * size_wh[0] and len(rgb) >= 2 * size_wh[1]:
        rgb = cast(Image, cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    across, down = rgb.shape[1] / size_wh[0], len(rgb) / size_wh[1]
    if max(across, down) > _MAX_STEP or across == down == 1:
        return cast(Image, cv2.resize(rgb, size_wh, interpolation=cv2.INTER_AREA))
    matrix = np.array([[across, 0, across / 2 - 0.5], [0, down, down / 2 - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(Image, cv2.warpAffine(rgb, matrix, size_wh, None, flags, cv2.BORDER_REPLICATE))


def _fitted(rgb: Image, fixed: FixedInput) -> tuple[Image, tuple[int, int]]:
    """The network's input, and the size that the picture has on it."""
    width, height = fixed.size_wh
    canvas = np.full((height, width, 3), _GREY, np.uint8)
    if fixed.padded:
        scale = min(width / rgb.shape[1], height / rgb.shape[0])
        height, width = (max(1, round(side * scale)) for side in rgb.shape[:2])
    canvas[:height, :width] = resized(rgb, (width, height))
    return canvas, (width, height)


def _checked_engine(path: Path, manifest: Manifest, varied_shapes: bool) -> Engine:
    classes, fixed = len(manifest.classes), manifest.fixed_input

    def check(shapes: dict[str, Shape]) -> None:
        boxes = shapes.get("boxes", ())
        if boxes[2:] != (4,) or shapes.get("scores") != (*boxes[:2], classes):
            raise InvalidInput(
                f"{path}: a detector must take uint8 (batch, height, width, 3) of any size and "
                f"give `boxes` (batch, N, 4) and `scores` (batch, N, {classes}), as its "
                f"manifest's {classes} classes require"
            )

    probe = (1, *fixed.size_wh[::-1], 3) if fixed else (2, 64, 96, 3)
    return checked_engine(path, probe, check, varied_shapes and not fixed)


class Detector:
    """A model by name or path. Safe to call from several threads."""

    def __init__(self, name: str, varied_shapes: bool = False, infer: Infer | None = None) -> None:
        """The network runs in this process, unless `infer` runs it elsewhere."""
        self.path, self.manifest = find_model(name)
        classes = self.manifest.classes
        self._infer = infer or _checked_engine(self.path, self.manifest, varied_shapes)
        self._head_and_hat = head_and_hat(classes)
        worn = [index for index, label in enumerate(classes) if label in WORN]
        self.worn = worn = worn + self._head_and_hat[1:]
        groups = [([i], _SAME_PERSON_IOU) for i in range(len(classes)) if i not in worn]
        groups += [(worn, _SAME_HEAD_IOU)] if worn else []
        self._groups = [(own, np.isin(range(len(classes)), own), limit) for own, limit in groups]
        self.nothing = Objects(np.empty((0, 4)), np.empty((0, len(classes))))

    def index(self, label: str) -> int:
        """The column of a class that a rule needs."""
        if label not in (classes := self.manifest.classes):
            raise InvalidInput(
                f"{self.path}: the rules need the class {label!r}, but this model finds "
                f"only {', '.join(self.manifest.labels)}"
            )
        return classes.index(label)

    def labelled(self, rgb: Image, min_score: float | None) -> list[Labelled]:
        """The objects that reach `min_score`, or else the model's threshold for their label."""
        labels = self.manifest.classes
        floors = [self.manifest.threshold(n) if min_score is None else min_score for n in labels]
        reported = [labels.index(label) for label in self.manifest.labels]
        found = self.with_hats(self.on_image(rgb, max(min(floors), 0.001), reported))
        scores, boxes = found.scores.max(1).tolist(), to_ltwh(found.boxes).round(1).tolist()
        return [
            Labelled(labels[index], round(score, 4), box)
            for index, score, box in zip(found.classes, scores, boxes, strict=True)
            if score >= floors[index]
        ]

    def with_hats(self, found: Objects) -> Objects:
        """Each bare head once more, with only its score as a hat."""
        if not self._head_and_hat:
            return found
        head, hat = self._head_and_hat
        hats = found[(found.classes == head) & (found.scores[:, hat] > 0)]
        alone = hats.scores * (np.arange(hats.scores.shape[1]) == hat)
        return Objects.joined([found, Objects(hats.boxes, alone)])

    def on_image(
        self, rgb: Image, min_score: float, only: Sequence[int] = (), least_px: int = 0
    ) -> Objects:
        """The objects on a picture of any size, in its own pixels.

        It is scaled to the model's usual size, or to a long side of `least_px` if that is more.
        """
        if self.manifest.fixed_input:
            return self.on_batch(rgb[None], min_score, only)[0]
        source_wh = rgb.shape[1], rgb.shape[0]
        size_wh = input_size(source_wh, max(self.manifest.image_px, least_px), max_zoom=2)
        found = self._at_all_sizes(resized(rgb, size_wh), min_score, only)
        if not len(found.boxes):
            return found
        margins = np.array([self.manifest.margins.get(name, 0) for name in self.manifest.classes])
        room = margins[found.classes] * sizes_wh(found.boxes).max(1) / 2
        boxes = (found.boxes + np.outer(room, (-1, -1, 1, 1))).clip(0, np.tile(size_wh, 2))
        return Objects(rescaled(boxes, size_wh, source_wh), found.scores)

    def _at_all_sizes(self, rgb: Image, min_score: float, only: Sequence[int]) -> Objects:
        """As `on_batch` for one picture. Things that are larger than the network has learnt show
        only in pieces, so they are taken from the picture at half its size."""
        fine, size_wh = self.on_batch(rgb[None], min_score, only)[0], (rgb.shape[1], len(rgb))
        if not (largest_px := self.manifest.largest_px) or max(size_wh) <= largest_px:
            return fine
        half_wh = input_size(size_wh, max(size_wh) // 2)
        coarse = self.on_batch(resized(rgb, half_wh)[None], min_score, only)[0]
        if not len(coarse.boxes):
            return fine
        coarse = Objects(rescaled(coarse.boxes, half_wh, size_wh), coarse.scores)
        coarse = coarse[sizes_wh(coarse.boxes).max(1) > largest_px / 2]
        whole = coarse[sizes_wh(coarse.boxes).max(1) > largest_px]
        pieces = intersections(fine.boxes, whole.boxes) > _PIECE_SHARE * areas(fine.boxes)[:, None]
        pieces &= fine.scores.max(1, keepdims=True) < whole.scores.max(1)
        pieces &= fine.classes[:, None] == whole.classes
        too_large = sizes_wh(fine.boxes).max(1, keepdims=True) > largest_px
        seen_better = too_large & (iou(fine.boxes, coarse.boxes) > _SEEN_IOU)
        seen_better &= fine.classes[:, None] == coarse.classes
        kept = fine[~pieces.any(1) & ~seen_better.any(1)]
        return self.distinct(Objects.joined([kept, coarse]), min_score)

    def on_batch(
        self, rgb: NDArray[np.uint8], min_score: float, only: Sequence[int] = ()
    ) -> list[Objects]:
        """The objects on each of (B, H, W, 3) pictures whose sides are multiples of 32."""
        pictures, found = self.candidates(rgb, min_score, only)
        if len(rgb) == 1:
            return [self.distinct(found, min_score, only)]
        return [self.distinct(found[pictures == i], min_score, only) for i in range(len(rgb))]

    def candidates(
        self, rgb: NDArray[np.uint8], min_score: float, only: Sequence[int] = ()
    ) -> tuple[Indices, Objects]:
        """As `on_batch` before `distinct`: each cell that sees something, and its picture."""
        boxes, scores = self._cells(rgb)
        _, cell_count, classes = scores.shape
        wanted = np.array([not only or column in only for column in range(classes)])
        cells, columns = divmod((scores.ravel() >= min_score).nonzero()[0], classes)
        if not len(cells := cells[wanted[columns]]):
            return cells, self.nothing
        cells = np.bincount(cells).nonzero()[0]
        inside = np.maximum(boxes.reshape(-1, 4).take(cells, 0), 0, dtype=float)
        np.minimum(inside, rgb.shape[2:0:-1] * 2, out=inside)
        own = np.multiply(scores.reshape(-1, classes).take(cells, 0), wanted, dtype=float)
        width, height = sizes_wh(inside).T
        if (odds := self.manifest.lying_odds) < 1 and (lying := width > _LYING * height).any():
            person = own[:, self.index(PERSON)]
            person[lying] *= odds / (1 - (1 - odds) * person[lying])
        if self._head_and_hat:
            head, hat = (own[:, column] for column in self._head_and_hat)
            np.maximum(head, hat, out=head)
            hat *= 1 - 1e-6  # So that its class is `head`.
        sound = (np.minimum(width, height) >= 1) & np.isfinite(own.sum(1))
        if sound.all():
            return cells // cell_count, Objects(inside, own)
        return cells[sound] // cell_count, Objects(inside, own)[sound]

    def _cells(self, rgb: NDArray[np.uint8]) -> tuple[NDArray[np.floating], NDArray[np.float32]]:
        """The network's boxes and scores."""
        if not (fixed := self.manifest.fixed_input):
            outputs = self._infer(rgb)
            return outputs["boxes"], outputs["scores"]
        boxes, scores, source_wh = [], [], (rgb.shape[2], rgb.shape[1])
        for picture in rgb:
            canvas, used_wh = _fitted(picture, fixed)
            outputs = self._infer(canvas[None])
            boxes.append(rescaled(outputs["boxes"][0].astype(float), used_wh, source_wh))
            scores.append(outputs["scores"][0])
        return np.stack(boxes), np.stack(scores)

    def distinct(self, candidates: Objects, min_score: float, only: Sequence[int] = ()) -> Objects:
        """Non-maximum suppression; a kept box becomes the mean of those that agree with it."""
        parts = []
        for columns, own, same_iou in self._groups if len(candidates.boxes) else ():
            if only and set(only).isdisjoint(columns):
                continue
            best = functools.reduce(np.maximum, (candidates.scores[:, c] for c in columns))
            if len(rows := (best >= min_score).nonzero()[0]) > _MAX_CANDIDATES:
                rows = (-best).argsort()[:_MAX_CANDIDATES]
            if len(rows):
                group, best = candidates.boxes.take(rows, 0), best[rows]
                found = cv2.dnn.NMSBoxes(to_ltwh(group).tolist(), best.tolist(), 0, same_iou)
                overlap = iou(group.take(kept := found[:MAX_OBJECTS], 0), group)
                votes = (overlap > _VOTING_IOU) * (overlap * best) ** 2
                boxes = votes @ group / votes.sum(1, keepdims=True)
                parts.append(Objects(boxes, candidates.scores.take(rows.take(kept), 0) * own))
        return Objects.joined(parts or [self.nothing])


def labelled_by_all(
    detectors: Sequence[Detector], rgb: Image, min_score: float | None
) -> list[Labelled]:
    """Each label comes from the first of the detectors that has it."""
    found, taken = [], set[str]()
    for detector in detectors:
        found += [one for one in detector.labelled(rgb, min_score) if one.label not in taken]
        taken.update(detector.manifest.classes)
    return found
