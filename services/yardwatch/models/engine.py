"""Runs an ONNX model on the CPU with OpenVINO.

Triton's Python backend runs a copy of this file, so it imports nothing else of Yardwatch's.
"""

import contextlib
import functools
import hashlib
import io
import math
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Importing OpenVINO or NNCF reports usage if this package can be imported. Both work without it.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402
from openvino import opset13 as ops  # noqa: E402

Shape = tuple[int, ...]
Outputs = Mapping[str, NDArray[np.float32]]
Infer = Callable[[NDArray[np.uint8]], Outputs]  # From (B, H, W, 3) RGB: an `Engine`, or Triton.
# One for the whole process. Each Core swaps in a signal stack of its own, and two that end in the
# order that they began leave a freed one in place, so that the next signal is a segmentation fault.
CORE = openvino.Core()
_FIRST_USE = threading.RLock()
_CACHED_NETWORKS = 64  # Of about 3 MB each.
_CPU_PROPERTIES = ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
_DEQUANTISING = ("Multiply", "Subtract", "Convert", "Reshape")
# With one stream of one thread, the network runs in the thread that calls it.
_SETTINGS = {
    "NUM_STREAMS": 1,
    "INFERENCE_NUM_THREADS": 1,
    "INFERENCE_PRECISION_HINT": "f32",
    "ENABLE_CPU_PINNING": False,
}
# OpenVINO reuses fused kernels for shapes that they do not fit, which gives wrong boxes on AVX2.
_VARIED_SETTINGS = _SETTINGS | {"SNIPPETS_MODE": "DISABLE"}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Engine:
    """Each call uses one core, which costs least CPU; call from several threads to use more.

    Quantised layers run in INT8, and the rest in float32, since boxes need the precision.
    """

    def __init__(self, path: Path, varied_shapes: bool = False, cache: Path | None = None) -> None:
        """A model compiled for one shape is a third faster, but compiling takes as long as fifty
        frames. So each shape gets its own, unless `varied_shapes` says that few will recur.
        Loading a compiled one from the folder `cache` takes a sixth of that. It is for models
        that do not change while in use, and have their weights in the same file.

        Raises RuntimeError if the file cannot be loaded.
        """
        self._path, self._varied_shapes, self._cache = path, varied_shapes, cache
        self._settings = _VARIED_SETTINGS if varied_shapes else _SETTINGS
        self._model = None if cache else CORE.read_model(path)
        self._blobs: dict[Shape, bytes] = {}
        # A copy of the network for each call that has run at the same time as another.
        self._idle = defaultdict[Shape, list[openvino.InferRequest]](list)
        self._names: dict[str, int] = {}

    def output_shapes(self, shape: Shape) -> dict[str, Shape]:
        """What uint8 input of this shape gives; nothing if the model does not take it."""
        try:
            model = self._shaped(shape)
            outputs = model.outputs if model.input().element_type == openvino.Type.u8 else []
            return {n: tuple(o.partial_shape.get_max_shape()) for o in outputs for n in o.names}
        except RuntimeError:
            return {}

    def __call__(self, rgb: NDArray[np.uint8]) -> Outputs:
        """The outputs by name."""
        shape = (-1, -1, -1, 3) if self._varied_shapes else rgb.shape
        if request := self._take(shape):
            return self._infer(request, shape, rgb)
        # OpenVINO's bindings deadlock on the GIL if two threads are the first to hand them an
        # array, so a first inference runs alone.
        with _FIRST_USE:
            return self._infer(self._take(shape) or self._load(shape), shape, rgb)

    def _take(self, shape: Shape) -> openvino.InferRequest | None:
        with contextlib.suppress(IndexError):
            return self._idle[shape].pop()
        return None

    def _infer(
        self, request: openvino.InferRequest, shape: Shape, rgb: NDArray[np.uint8]
    ) -> Outputs:
        rgb = np.require(rgb, requirements=("C", "W"))  # Named, as the tensor would not keep it.
        request.set_input_tensor(openvino.Tensor(rgb, shared_memory=True))
        outputs = list(request.infer().values())
        self._idle[shape].append(request)
        return {name: outputs[index] for name, index in self._names.items()}

    def _shaped(self, shape: Shape) -> openvino.Model:
        self._model = self._model or CORE.read_model(self._path)
        model = self._model.clone()
        for node in model.get_ops() if _saturates() else ():
            if node.get_type_name() == "Convolution":
                _leave_headroom(node)
        model.reshape(list(shape))
        return model

    def _key(self, shape: Shape) -> str:
        """OpenVINO's own cache needs the network read and reshaped, which doubles the time."""
        cpu = [CORE.get_property("CPU", name) for name in _CPU_PROPERTIES]
        target = shape, self._settings, cpu, _saturates(), openvino.__version__
        return _digest(self._path.read_bytes() + repr(target).encode())

    def _load(self, shape: Shape) -> openvino.InferRequest:
        cache = self._cache
        if blob := self._blobs.get(shape) or (cache and _recall(cache, self._key(shape))):
            compiled = CORE.import_model(io.BytesIO(blob), "CPU", self._settings)
        else:
            compiled = CORE.compile_model(self._shaped(shape), "CPU", self._settings)
            self._blobs[shape] = blob = compiled.export_model().getvalue()
            if cache:
                _remember(cache, self._key(shape), blob)
        self._names = {n: i for i, output in enumerate(compiled.outputs) for n in output.names}
        return compiled.create_infer_request()


@functools.cache
def _saturates() -> bool:
    """Whether INT8 products are added in pairs in 16 bits, as on x86 without VNNI.

    OpenVINO has no property that says so.
    """
    with _FIRST_USE:
        values = ops.parameter([1, 16, 1, 1], np.float32)
        low, high, scale = (ops.constant(np.float32(number)) for number in (0, 255, 0.5))
        steps = ops.fake_quantize(values, low, high, low, high, 256)
        weights = ops.convert(ops.constant(np.full((16, 16, 1, 1), 127, np.int8)), np.float32)
        sums = ops.convolution(steps, ops.multiply(weights, scale), [1, 1], [0, 0], [0, 0], [1, 1])
        probe = CORE.compile_model(openvino.Model(sums, [values]), "CPU", _SETTINGS)
        found = probe(np.full((1, 16, 1, 1), 255, np.float32))[0].max()
    return not math.isclose(found, 16 * 255 * 127 * 0.5, rel_tol=0.1)


def _origin(node: openvino.Node, operand: int) -> openvino.Node:
    """What an operand is made from: its integers, if it is quantised."""
    source = node.input_value(operand).get_node()
    dequantises = source.get_type_name() in _DEQUANTISING and source.get_element_type().is_real()
    return _origin(source, 0) if dequantises else source


def _leave_headroom(conv: openvino.Node) -> None:
    """Coarsen each filter's INT8 weights until no two neighbours can saturate.

    Only signed inputs need it: they are shifted to around 128, while those from a ReLU stay small.
    """
    inputs, weights, scaling = _origin(conv, 0), _origin(conv, 1), conv.input_value(1).get_node()
    types = {inputs.get_output_element_type(0), weights.get_output_element_type(0)}
    if types != {openvino.Type.i8} or weights.get_type_name() != "Constant":
        return
    centring = scaling.input_value(0).get_node()
    if centring.get_type_name() == "Subtract" and _origin(centring, 1).get_data().any():
        return  # Asymmetric weights, which no export of Yardwatch's has.
    steps = weights.get_data().astype(np.float32)
    pairs = np.add.reduceat(steps, range(0, steps.shape[1], 2), axis=1)
    coarser = np.maximum(abs(pairs).max((1, 2, 3), keepdims=True) / 127, 1)
    rounded = ops.convert(ops.constant((steps / coarser).round().astype(np.int8)), np.float32)
    scales = ops.multiply(scaling.input_value(1), coarser)
    conv.input(1).replace_source_output(ops.multiply(rounded, scales).output(0))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _recall(cache: Path, key: str) -> bytes | None:
    """A file is named after its content too, so one that is damaged or half written is ignored."""
    with contextlib.suppress(OSError):
        for path in cache.glob(f"{key}-*"):
            if path.name.endswith(_digest(blob := path.read_bytes())):
                path.touch()
                return blob
    return None


def _remember(cache: Path, key: str, blob: bytes) -> None:
    with contextlib.suppress(OSError):  # Such as a container's read-only home.
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        (cache / f"{key}-{_digest(blob)}").write_bytes(blob)
        for unused in sorted(cache.iterdir(), key=os.path.getmtime)[:-_CACHED_NETWORKS]:
            unused.unlink()
