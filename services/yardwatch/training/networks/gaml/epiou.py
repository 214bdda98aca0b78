"""The EPIoU box loss (section 3.5)."""

import torch
from torch import Tensor

from yardwatch.training.networks.predictions import paired_iou


def epiou_loss(predicted_xyxy: Tensor, true_xyxy: Tensor) -> Tensor:
    """From 0 to 2 for each pair of (N, 4) boxes (equations 15 to 18).

    The sides' errors are measured in the true box's size, so a box gains nothing by swelling.
    """
    sizes = (true_xyxy[:, 2:] - true_xyxy[:, :2]).clamp(min=1e-6).repeat(1, 2)
    penalty = ((predicted_xyxy - true_xyxy).abs() / sizes).mean(1)
    return 2 - paired_iou(predicted_xyxy, true_xyxy) - torch.exp(-penalty.square())
