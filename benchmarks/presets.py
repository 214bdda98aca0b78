"""Trains each architecture on as many mosaics, then scores it and runs it through Triton.

python -m benchmarks.presets DATA --out WORK [--mosaics N] [PRESET ...]

DATA holds hardhat_workers. Every network starts from random weights. One that has a
checkpoint in WORK is only scored, so it can be trained on another machine.
"""

import argparse
import asyncio
import math
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from deploy.local.servers import Triton
from yardwatch.models.detector import Detector
from yardwatch.runtime.files import list_images, read_image
from yardwatch.serving.failures import patiently
from yardwatch.serving.settings import Settings
from yardwatch.serving.triton import TritonModel
from yardwatch.training.evaluation import evaluate
from yardwatch.training.export import export
from yardwatch.training.networks.detector import DetectorNetwork
from yardwatch.training.networks.layers import fused
from yardwatch.training.networks.presets import PRESETS
from yardwatch.training.recipe import DataSet, Recipe
from yardwatch.training.trainer import CHECKPOINT, train

SET = DataSet(
    folder="hardhat_workers",
    images=["images/train"],
    labels={"helmet": "helmet", "head": "head"},
    credit="Hard Hat Workers, Northeastern University, China",
    licence="CC0",
)


def sizes(name):
    """Millions of parameters and GFLOPs, for three classes at 640x640."""
    network = fused(DetectorNetwork(3, name)).to("meta")
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, 640, 640, device="meta"))
    return sum(p.numel() for p in network.parameters()) / 1e6, counter.get_total_flops() / 1e9


def latency_ms(path):
    detector, rgb, times_s = Detector(str(path)), np.zeros((1, 352, 640, 3), np.uint8), []
    for _ in range(11):
        began = time.process_time()
        detector.on_batch(rgb, 0.9)
        times_s.append(time.process_time() - began)
    return 1000 * np.median(times_s)


async def same_on_triton(address, path, rgb):
    model = TritonModel(Settings(triton=address), path)
    remote = Detector(str(path), infer=model)  # Its first compilation may outlast one deadline.
    served = await patiently(lambda: asyncio.to_thread(remote.labelled, rgb, 0.02))
    await model.close()
    return bool(served) and served == Detector(str(path)).labelled(rgb, 0.02)


def main(data, work, mosaics, names):
    rows = {}
    for name in names:
        classes, path = ["person", "helmet", "head"], work / f"{name}.onnx"
        recipe = Recipe(
            classes=classes, sets=[SET], architecture=name, side_px=256, batch=32, image_px=416
        )
        if not (checkpoint := work / name / CHECKPOINT).exists():
            train(recipe, data, work / name, math.inf, pretrained=False, mosaics=mosaics)
        steps = torch.load(checkpoint)["step"]
        if not path.exists():
            export(work / name, path, None)
        scores = evaluate(str(path), data / SET.folder, "test")
        rows[path] = "| `{}` | {} | {} | {} | {:.2f} | {:.1f} | {:.0f} |".format(
            name,
            steps * recipe.batch,
            scores["mAP50"],
            scores["mAP50-95"],
            *sizes(name),
            latency_ms(path),
        )
    rgb = read_image(list_images(data / SET.folder / "images/test")[0], cv2.IMREAD_COLOR_RGB)
    print("| Preset | Mosaics | mAP50 | mAP50-95 | Parameters (M) | GFLOPs | ms | Same on Triton |")
    with Triton(work / "triton", *rows) as triton:
        for path, row in rows.items():
            print(row, asyncio.run(same_on_triton(triton.address, path, rgb)), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("presets", nargs="*", default=list(PRESETS))
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--mosaics", type=int, default=32_000)
    options = parser.parse_args()
    main(options.data, options.out.absolute(), options.mosaics, options.presets)
