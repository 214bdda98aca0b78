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

Shape = tuple[int, ...]
Outputs = tuple[NDArray[np.float32], NDArray[np.float32]]
_FIRST_USE = threading.Lock()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Engine:
    """Each call uses one core, which costs least CPU; call from several threads to use more.

    Quantised layers run in INT8, and the rest in float32, since boxes need the precision.
    """

    def __init__(self, path: Path, classes: int, varied_shapes: bool) -> None:
        """A model compiled for one shape is a third faster, but compiling takes as long as fifty
        frames. So each shape gets its own, unless `varied_shapes` says that few will recur."""
        self._varied_shapes = varied_shapes
        self._core = openvino.Core()
        try:
            self._model = self._core.read_model(path)
        except RuntimeError:
            raise InvalidInput(f"{path}: not an ONNX model that OpenVINO can load") from None
        try:
            probe = self._shaped((2, 64, 96, 3))
            boxes, scores = (list(probe.output(name).shape) for name in ("boxes", "scores"))
            fits = boxes[2:] == [4] and scores == [*boxes[:2], classes]
            fits &= probe.input().element_type == openvino.Type.u8
        except RuntimeError:
            fits = False
        if not fits:
            raise InvalidInput(
                f"{path}: a detector must take uint8 (batch, height, width, 3) of any size and "
                f"give `boxes` (batch, N, 4) and `scores` (batch, N, {classes}), as its manifest's "
                f"{classes} classes require"
            )
        self._compiled: dict[Shape, openvino.CompiledModel] = {}
        self._requests: dict[tuple[int, Shape], openvino.InferRequest] = {}

    def __call__(self, rgb: NDArray[np.uint8]) -> Outputs:
        """(B, N, 4) boxes and (B, N, classes) scores, valid until this thread's next call."""
        shape = (-1, -1, -1, 3) if self._varied_shapes else rgb.shape
        key = threading.get_ident(), shape
        if key not in self._requests:
            with _FIRST_USE:
                if shape not in self._compiled:
                    self._compiled[shape] = self._compile(shape)
                self._requests[key] = self._compiled[shape].create_infer_request()
                # OpenVINO's bindings deadlock on the GIL if two threads are the first to hand
                # them an array, so a first inference runs alone.
                return self._infer(key, rgb)
        return self._infer(key, rgb)

    def _infer(self, key: tuple[int, Shape], rgb: NDArray[np.uint8]) -> Outputs:
        outputs = self._requests[key].infer([rgb], share_inputs=True, share_outputs=True)
        return outputs["boxes"], outputs["scores"]

    def _shaped(self, shape: Shape) -> openvino.Model:
        model = self._model.clone()
        model.reshape(list(shape))
        return model

    def _compile(self, shape: Shape) -> openvino.CompiledModel:
        settings = {
            "NUM_STREAMS": usable_cores(),
            "INFERENCE_NUM_THREADS": usable_cores(),
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_CPU_PINNING": False,
        }
        return self._core.compile_model(self._shaped(shape), "CPU", settings)
