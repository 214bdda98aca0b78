"""Runs an ONNX detector on the CPU with OpenVINO."""

import os
import sys
import threading
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from yardwatch.core.errors import InvalidInput

# Importing OpenVINO or NNCF reports usage if this package can be imported. Both work without it.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Engine:
    """Each call uses one core, which costs least CPU; call from several threads to use more.

    Quantised layers run in INT8, and the rest in float32, since boxes need the precision.
    """

    def __init__(self, path: Path, classes: int) -> None:
        core = openvino.Core()
        try:
            self._model = core.compile_model(
                core.read_model(path),
                "CPU",
                {
                    "NUM_STREAMS": usable_cores(),
                    "INFERENCE_NUM_THREADS": usable_cores(),
                    "INFERENCE_PRECISION_HINT": "f32",
                    "ENABLE_CPU_PINNING": False,
                },
            )
        except RuntimeError:
            raise InvalidInput(f"{path}: not an ONNX model that OpenVINO can load") from None
        self._local = threading.local()
        try:
            boxes, scores = self(np.zeros((1, 64, 96, 3), np.uint8))
            fits = boxes.shape[2:] == (4,) and scores.shape == (*boxes.shape[:2], classes)
        except RuntimeError:
            fits = False
        if not fits:
            raise InvalidInput(
                f"{path}: a detector must take uint8 (batch, height, width, 3) of any size and "
                f"give `boxes` (batch, N, 4) and `scores` (batch, N, {classes}), as its manifest's "
                f"{classes} classes require"
            )

    def __call__(self, rgb: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """(B, N, 4) boxes and (B, N, classes) scores, valid until this thread's next call."""
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        outputs = self._local.request.infer([rgb], share_inputs=True, share_outputs=True)
        return outputs["boxes"], outputs["scores"]
