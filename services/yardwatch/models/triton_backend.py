"""The model.py of Triton's Python backend. It runs there, beside a copy of engine.py."""

import importlib.util
import os
from pathlib import Path
from typing import Any

import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, _arguments: dict[str, str]) -> None:
        folder = Path(__file__).parent
        spec = importlib.util.spec_from_file_location("engine", folder / "engine.py")
        assert spec and spec.loader
        spec.loader.exec_module(engine := importlib.util.module_from_spec(spec))
        engine.Engine(folder / "model.onnx")  # Fails on a broken file, which a cache leaves unread.
        # With a cache, only one instance has to compile each shape, and none after a restart.
        caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("HOME", "") + "/.cache"
        self._engine = engine.Engine(
            folder / "model.onnx", cache=Path(caches, "yardwatch/compiled")
        )

    def execute(self, requests: list[Any]) -> list[Any]:
        """A batch runs request by request: no slower on one core, and it needs fewer shapes."""
        responses = []
        for request in requests:
            outputs = self._engine(triton.get_input_tensor_by_name(request, "rgb").as_numpy())
            tensors = [triton.Tensor(name, array) for name, array in outputs.items()]
            responses.append(triton.InferenceResponse(tensors))
        return responses
