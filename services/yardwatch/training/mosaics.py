"""Training batches: pictures packed into mosaics at the sizes and quality that CCTV shows."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import psutil
import torch
from numpy.typing import NDArray
from torch.utils.data import IterableDataset, get_worker_info

from yardwatch.core.arrays import Image
from yardwatch.core.labels import CAP, FLAME_HINT
from yardwatch.models.detector import WORN, resized
from yardwatch.runtime.files import read_image
from yardwatch.training.degrade import blank, coarsen, degrade, dye, obstruct, recolour
from yardwatch.training.flames import kindle
from yardwatch.training.heaps import drop_heap
from yardwatch.training.loss import Targets
from yardwatch.training.networks.predictions import STRIDES
from yardwatch.training.pictures import HAT_INTEREST, Picture
from yardwatch.training.recipe import Recipe

_CELL = STRIDES[0]
_SMALLEST_TILE = 40
_FIRES = "fire", FLAME_HINT
_HEIGHTS_PX = {
    **dict.fromkeys((*WORN, CAP), (10, 56)),
    "person": (32, 260),
    **dict.fromkeys(_FIRES, (12, 200)),
    "phone": (14, 180),
    "cigarette": (10, 110),
}
_OTHER_HEIGHTS_PX = (18, 280)
_CLOSE_UP_PX, _CLOSE_UP_SHARE = 196, 0.3  # Heads at a gate or turnstile.
_BLANK_SHARE = 0.04
_TOPPLED_SHARE = 0.08  # Data sets show hardly anyone lying down.
_DYED_SHARE = 0.6
_HEAP_TRIES = 3
_KINDLINGS, _DECOY_SHARE = 2, 0.6
_STORED_SIDE = 512
_COARSE_SHARE = 0.55
_COARSE_HEAD_PX = (9, 20)


class _Pixels:
    """Decoded pictures, kept while there is room: decoding would cost as much as training."""

    def __init__(self) -> None:
        self._kept: dict[tuple[Path, int], Image] = {}
        self._room_bytes = psutil.virtual_memory().available // 2

    def __call__(self, path: Path, halvings: int) -> Image:
        if (rgb := self._kept.get((path, halvings))) is not None:
            return rgb
        if halvings:
            rgb = np.asarray(cv2.pyrDown(self(path, halvings - 1)), np.uint8)
        else:
            rgb = read_image(path, cv2.IMREAD_COLOR_RGB)
            if (shrink := _STORED_SIDE / max(rgb.shape)) < 1:
                rgb = resized(
                    rgb, (math.ceil(rgb.shape[1] * shrink), math.ceil(rgb.shape[0] * shrink))
                )
        if rgb.nbytes <= self._room_bytes:
            self._kept[path, halvings] = rgb
            self._room_bytes -= rgb.nbytes
        return rgb


@dataclass
class _Canvas:
    rgb: Image
    known: NDArray[np.float32]
    classes: list[NDArray[np.intp]] = field(default_factory=list)
    boxes_xyxy: list[NDArray[np.float32]] = field(default_factory=list)

    def topple(self, to_the_right: bool) -> None:
        """Lay the picture on its side."""
        self.rgb = np.asarray(cv2.transpose(self.rgb), np.uint8)
        self.known = self.known.swapaxes(1, 2)
        self.boxes_xyxy = [boxes[:, [1, 0, 3, 2]] for boxes in self.boxes_xyxy]
        if to_the_right:
            self.rgb, self.known = (
                np.asarray(cv2.flip(self.rgb, 1), np.uint8),
                self.known[..., ::-1],
            )
            for boxes in self.boxes_xyxy:
                boxes[:, [0, 2]] = len(self.rgb) - boxes[:, [2, 0]]


class Mosaics(IterableDataset[tuple[torch.Tensor, Targets]]):
    """An endless stream of batches: (B, side, side, 3) uint8 RGB and their targets."""

    def __init__(
        self, recipe: Recipe, pictures: list[Picture], odds: NDArray[np.float64], seed: int
    ) -> None:
        self._recipe, self._pictures = recipe, pictures
        self._cumulative_odds = np.cumsum(odds)[:-1]
        self._pixels = _Pixels()
        self._fire = next((i for i, name in enumerate(recipe.classes) if name in _FIRES), -1)
        self._interest = np.where(np.array(recipe.classes) == CAP, HAT_INTEREST, 1)
        self._flames = [
            (picture.path, box)
            for picture in pictures
            for box in picture.boxes_xyxy[(picture.classes == self._fire) & picture.sure]
        ]
        self._decoys = [(picture.path, box) for picture in pictures for box in picture.decoys_xyxy]
        self._random = np.random.default_rng(seed)

    def decode_all(self) -> None:
        """Processes that are forked afterwards share the pixels, and decode none again."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda picture: self._pixels(picture.path, 2).size, self._pictures))

    def __iter__(self) -> Iterator[tuple[torch.Tensor, Targets]]:
        cv2.setNumThreads(0)
        if worker := get_worker_info():
            self._random = self._random.spawn(worker.num_workers)[worker.id]
        while True:
            batch = [self._mosaic() for _ in range(self._recipe.batch)]
            classes = [np.concatenate(canvas.classes) for canvas in batch]
            targets = (
                np.repeat(np.arange(len(batch)), [len(row) for row in classes]),
                np.concatenate(classes),
                np.concatenate([boxes for canvas in batch for boxes in canvas.boxes_xyxy]),
                np.stack([canvas.known for canvas in batch]),
            )
            rgb = np.stack([degrade(canvas.rgb, self._random) for canvas in batch])
            yield torch.from_numpy(rgb), Targets(*map(torch.from_numpy, targets))

    def _mosaic(self) -> _Canvas:
        side = self._recipe.side_px
        canvas = _Canvas(
            np.full((side, side, 3), 114, np.uint8),
            np.ones((len(self._recipe.classes), side // _CELL, side // _CELL), np.float32),
        )
        if self._random.random() < _BLANK_SHARE:
            blank(canvas.rgb, self._random)
            return _Canvas(
                canvas.rgb, canvas.known, [np.empty(0, np.intp)], [np.empty((0, 4), "f")]
            )
        free = [(0, 0, side, side)]
        while free:
            left, top, width, height = free.pop()
            if min(width, height) >= _SMALLEST_TILE:
                used_x, used_y = self._paste(canvas, left, top, width, height)
                free.append((left + used_x, top, width - used_x, height))
                free.append((left, top + used_y, used_x, height - used_y))
        for _ in range(_KINDLINGS if self._flames else 0):
            if self._decoys:  # Or else whatever is bright and looks pasted would be a flame.
                self._kindle(canvas, self._decoys)
            if (box := self._kindle(canvas, self._flames)) is not None:
                canvas.classes.append(np.array([self._fire]))
                canvas.boxes_xyxy.append(box)
        if "person" in self._recipe.classes:
            boxes = np.concatenate(canvas.boxes_xyxy).astype(float)
            people = boxes[np.concatenate(canvas.classes) == self._recipe.classes.index("person")]
            for _ in range(_HEAP_TRIES if len(people) else 0):
                drop_heap(canvas.rgb, people, boxes, self._random)
            if self._random.random() < _TOPPLED_SHARE:
                canvas.topple(self._random.random() < 0.5)
        return canvas

    def _kindle(
        self, canvas: _Canvas, choice: list[tuple[Path, NDArray[np.float32]]]
    ) -> NDArray[np.float32] | None:
        path, box = choice[self._random.integers(len(choice))]
        rgb = self._pixels(path, 0)
        left, top, right, bottom = (box * np.tile(rgb.shape[1::-1], 2)).astype(int)
        flame = rgb[top : bottom + 1, left : right + 1]
        return kindle(canvas.rgb, flame, self._random) if flame.size else None

    def _paste(
        self, canvas: _Canvas, left: int, top: int, width: int, height: int
    ) -> tuple[int, int]:
        """Put part of a random picture in the corner of a free area, and give the size it took."""
        random = self._random
        picture = self._pictures[int(np.searchsorted(self._cumulative_odds, random.random()))]
        source_wh = np.array(self._pixels(picture.path, 0).shape[1::-1])
        focus, scale, extent = random.random(2), 0.2 * 6 ** random.random(), 0.0
        box, (low, high) = None, _HEIGHTS_PX["fire"]
        if len(picture.decoys_xyxy) and random.random() < _DECOY_SHARE:
            box = random.choice(picture.decoys_xyxy)
        elif picture.sure.any():
            odds = picture.sure * self._interest[picture.classes]
            index = random.choice(len(odds), p=odds / odds.sum())
            box = picture.boxes_xyxy[index]
            name = self._recipe.classes[picture.classes[index]]
            low, high = _HEIGHTS_PX.get(name, _OTHER_HEIGHTS_PX)
            if name in (*WORN, CAP) and random.random() < _CLOSE_UP_SHARE:
                high = _CLOSE_UP_PX
        if box is not None:
            wanted = math.exp(random.uniform(*np.log(sorted([low, min(high, 0.95 * height)]))))
            length = max(((box[2:] - box[:2]) * source_wh).max(), 1.0)
            scale = float(np.clip(wanted / length, 0.14, 1.4))
            focus, extent = (box[:2] + box[2:]) / 2, length * scale
        aspect = math.exp(random.normal(0, 0.09)) * picture.widen ** random.uniform(0.3, 1.3)
        scaled_wh = np.maximum(source_wh * scale * [aspect, 1], _CELL)

        wish = np.maximum(random.uniform(0.25, 0.8, 2) * self._recipe.side_px, 1.25 * extent)
        room = np.array([width, height])
        wish = np.where(room - wish < _SMALLEST_TILE, room, wish)
        tile_wh = np.minimum(wish, scaled_wh).astype(int) // _CELL * _CELL
        slack = np.maximum(tile_wh - extent, 0) / 2
        corner = focus * scaled_wh - tile_wh / 2 + random.uniform(-1, 1, 2) * slack
        corner = corner.clip(0, scaled_wh - tile_wh)

        source = self._pixels(picture.path, max(0, int(math.log2(0.8 / scale))))
        zoom = scaled_wh / source.shape[1::-1]
        # pyrDown keeps every other pixel's centre, so a halved picture's origin is not its corner.
        shift = 0.5 * scaled_wh / source_wh - 0.5 - corner
        matrix = np.array([[zoom[0], 0, shift[0]], [0, zoom[1], shift[1]]])
        tile = cv2.warpAffine(source, matrix, tile_wh.tolist(), borderMode=cv2.BORDER_REPLICATE)
        boxes = picture.boxes_xyxy * np.tile(scaled_wh, 2) - np.tile(corner, 2)
        if random.random() < 0.5:
            tile = cv2.flip(tile, 1)
            boxes[:, [0, 2]] = tile_wh[0] - boxes[:, [2, 0]]
        pixels = np.asarray(tile, np.uint8)
        hats = picture.sure & (self._interest[picture.classes] > 1)
        dye(pixels, boxes[hats & (random.random(len(hats)) < _DYED_SHARE)], random)
        pixels = recolour(pixels, random, self._fire not in picture.classes)
        pixels = self._coarsened(pixels, picture, boxes)
        self._label(canvas, picture, boxes, pixels, np.array([left, top]))
        canvas.rgb[top : top + tile_wh[1], left : left + tile_wh[0]] = pixels
        return int(tile_wh[0]), int(tile_wh[1])

    def _coarsened(self, tile: Image, picture: Picture, boxes: NDArray[np.float64]) -> Image:
        """Take detail away from about half the tiles with helmets.

        Helmet photographs are sharp and many other sets are not, so without this the network
        learns that a blurred head is a bare one, and accuses distant workers.
        """
        helmets = boxes[np.array(self._recipe.classes)[picture.classes] == "helmet"]
        if not len(helmets) or self._random.random() > _COARSE_SHARE:
            return tile
        head_px = float(np.median(helmets[:, 3] - helmets[:, 1]))
        factor = np.clip(head_px / self._random.uniform(*_COARSE_HEAD_PX), 1, 3.5)
        return coarsen(tile, factor, self._random)

    def _label(
        self,
        canvas: _Canvas,
        picture: Picture,
        boxes: NDArray[np.float64],
        tile: Image,
        corner: NDArray[np.intp],
    ) -> None:
        """Record a tile's objects; those too small or too cut off to judge are left unknown."""
        tile_wh = np.array(tile.shape[1::-1])
        clipped = boxes.clip(0, np.tile(tile_wh, 2))
        sizes = clipped[:, 2:] - clipped[:, :2]
        visible = sizes.prod(1) / np.maximum((boxes[:, 2:] - boxes[:, :2]).prod(1), 1e-6)
        is_person = np.array(self._recipe.classes)[picture.classes] == "person"
        clear = (visible > np.where(is_person, 0.25, 0.5)) & (sizes.min(1) >= 4)
        kept = picture.sure & clear & (sizes.max(1) >= np.where(is_person, 18, 6))
        obstruct(tile, clipped[kept & is_person], self._random)

        (x, y), (columns, rows) = corner // _CELL, tile_wh // _CELL
        known = canvas.known[:, y : y + rows, x : x + columns]
        known[:] = picture.known[:, None, None]
        vague = ~kept & (visible > 0)
        cells = (clipped[vague] / _CELL + [0, 0, 1, 1]).astype(int)
        for index, (x0, y0, x1, y1) in zip(picture.classes[vague], cells, strict=True):
            known[index, y0:y1, x0:x1] = 0
        canvas.classes.append(picture.classes[kept])
        canvas.boxes_xyxy.append((clipped[kept] + np.tile(corner, 2)).astype(np.float32))
