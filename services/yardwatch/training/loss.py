"""Task-aligned assignment (Feng et al., TOOD) and the detection loss."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import complete_box_iou_loss

from yardwatch.training.networks.predictions import (
    BINS,
    FIRST_BIN,
    STRIDES,
    BoxLoss,
    Predictions,
    decode_boxes,
    paired_iou,
)

_CELLS_PER_OBJECT = 10
LOSS_WEIGHTS = {"class": 1.0, "box": 5.0, "side": 1.0}


class Targets(NamedTuple):
    """The G objects of a batch, and where each class is known."""

    images: Tensor  # (G,), index into the batch
    classes: Tensor  # (G,)
    boxes_xyxy: Tensor  # (G, 4), pixels
    known: Tensor  # (B, classes, H / 8, W / 8): 1 where a missing box means "nothing here"


class Matches(NamedTuple):
    """The cells that are to predict an object. No cell occurs twice in one image."""

    objects: Tensor
    cells: Tensor
    quality: Tensor  # The score to learn: high for a cell that both finds and fits its object.


def _group_max(values: Tensor, groups: Tensor, size: int) -> Tensor:
    """For each value, the greatest value of its group."""
    return values.new_zeros(size).scatter_reduce(0, groups, values, "amax")[groups]


@torch.no_grad()
def assign(predicted: Predictions, targets: Targets) -> Matches:
    """Give each object the cells inside it whose score and box already agree with it best."""
    boxes, centres = targets.boxes_xyxy, predicted.centres_xy
    batch, cell_count, _ = predicted.class_logits.shape
    middle = (boxes[:, :2] + boxes[:, 2:]) / 2
    reach = ((boxes[:, 2:] - boxes[:, :2]) / 2).clamp(min=0.75 * predicted.strides.min())
    inside = ((centres[:, 0] - middle[:, :1]).abs() < reach[:, :1]) & (
        (centres[:, 1] - middle[:, 1:]).abs() < reach[:, 1:]
    )
    objects, cells = inside.nonzero(as_tuple=True)
    images = targets.images[objects]
    guesses = decode_boxes(predicted.side_logits, centres, predicted.strides)[images, cells]
    iou = paired_iou(guesses, boxes[objects])
    score = predicted.class_logits[images, cells, targets.classes[objects]].float().sigmoid()
    alignment = score.sqrt() * iou**6

    table = torch.zeros(inside.shape, device=iou.device).index_put_((objects, cells), alignment)
    least = table.topk(min(_CELLS_PER_OBJECT, cell_count)).values[:, -1]
    chosen = (alignment >= least[objects]) & (alignment > 0)
    # A cell that two objects want goes to the one it fits best.
    best_fit = _group_max(iou * chosen, images * cell_count + cells, batch * cell_count)
    chosen &= iou == best_fit
    objects, cells, iou, alignment = objects[chosen], cells[chosen], iou[chosen], alignment[chosen]
    relative = alignment / _group_max(alignment, objects, len(boxes))
    return Matches(objects, cells, relative * _group_max(iou, objects, len(boxes)))


def known_at(known: Tensor, stride: int) -> Tensor:
    """The stride-8 mask on another level's cells. A cell is known only if all of it is."""
    if stride < STRIDES[0]:
        return functional.interpolate(known, scale_factor=STRIDES[0] // stride, mode="nearest")
    return -functional.max_pool2d(-known, stride // STRIDES[0])


def detection_loss(
    predicted: Predictions,
    targets: Targets,
    box_loss: BoxLoss = complete_box_iou_loss,
    head_and_hat: Sequence[int] = (),
) -> dict[str, Tensor]:
    """The terms of `LOSS_WEIGHTS`, unweighted. A class costs nothing where it is not known."""
    objects, cells, quality = assign(predicted, targets)
    images, classes = targets.images[objects], targets.classes[objects]
    total = quality.sum().clamp(min=1)

    logits = predicted.class_logits.float()
    wanted = torch.zeros_like(logits).index_put_((images, cells, classes), quality)
    levels = [known_at(targets.known, int(stride)) for stride in torch.unique(predicted.strides)]
    known = torch.cat([level.flatten(2) for level in levels], 2).transpose(1, 2)
    settled = torch.ones_like(known[images, cells])  # A cell that holds one object holds no other,
    if head_and_hat:  # but a hat is on a head, and a head may wear one that nobody labelled.
        head, hat = head_and_hat
        wanted[..., head] = wanted[..., head].maximum(wanted[..., hat])
        settled[:, hat] = torch.where(classes == head, known[images, cells, hat], 1)
    known[images, cells] = settled
    class_loss = functional.binary_cross_entropy_with_logits(logits, wanted, known, reduction="sum")

    sides = predicted.side_logits[images, cells].float()
    centres, strides = predicted.centres_xy[cells], predicted.strides[cells]
    boxes = targets.boxes_xyxy[objects]
    misfit = box_loss(decode_boxes(sides, centres, strides), boxes)

    distances = torch.cat([centres - boxes[:, :2], boxes[:, 2:] - centres], 1) / strides
    positions = (distances - FIRST_BIN).clamp(0, BINS - 1)[..., None]
    shares = (1 - (positions - torch.arange(BINS, device=sides.device)).abs()).clamp(min=0)
    side_loss = -(shares * sides.log_softmax(-1)).sum(-1).mean(-1)
    return {
        "class": class_loss / total,
        "box": (misfit * quality).sum() / total,
        "side": (side_loss * quality).sum() / total,
    }
