"""Backends that the Triton here lacks: their configurations' form, and their models' results."""

import runpy
import sys
from types import ModuleType

import numpy as np
import onnx
import pytest
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from commands import yardwatch
from videos import read_video
from yardwatch.core.boxes import iou
from yardwatch.models.detector import Detector
from yardwatch.models.manifest import find_model, served_name
from yardwatch.models.repository import write_repository


@pytest.mark.parametrize("backend", ["onnxruntime", "onnxruntime-gpu", "tensorrt"])
def test_each_repository_finds_the_same_people_in_onnx_runtime(
    backend, walkers, tmp_path, monkeypatch
):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    yardwatch("models", "export", "--triton", backend, "--out", tmp_path / "models")
    local, on_gpu, sessions = Detector("people"), backend != "onnxruntime", {}
    for folder in (tmp_path / "models").iterdir():
        config = text_format.Parse((folder / "config.pbtxt").read_text(), ModelConfig())
        sessions[folder.name] = session = onnxruntime.InferenceSession(folder / "1/model.onnx")
        assert (config.name, config.HasField("dynamic_batching")) == (folder.name, True)
        assert (config.instance_group[0].kind == ModelInstanceGroup.KIND_GPU) == on_gpu
        assert ("trt_profile_max_shapes" in str(config)) == (backend == "tensorrt")
        real = [*session.get_inputs(), *session.get_outputs()]
        for declared, actual in zip([*config.input, *config.output], real, strict=True):
            dims = [size if isinstance(size, int) else -1 for size in actual.shape]
            assert (declared.name, [-1, *declared.dims]) == (actual.name, dims)
        operators = {node.op_type for node in onnx.load(folder / "1/model.onnx").graph.node}
        assert not (on_gpu and operators & {"QuantizeLinear", "DequantizeLinear"})
    assert len(sessions) == 4

    def infer(rgb):
        outputs = sessions[served_name(local.path)].run(["boxes", "scores"], {"rgb": rgb})
        return dict(zip(["boxes", "scores"], outputs, strict=True))

    rgb = read_video(walkers, 0, 1)[0]
    expected, found = (d.on_image(rgb, 0.6) for d in (local, Detector("people", infer=infer)))
    people = expected.boxes[expected.classes == 0]
    assert len(people) == 3
    assert iou(people, found.boxes).max(1) == pytest.approx(np.ones(3), abs=0.1)


def test_the_python_backend_refuses_a_broken_model_as_it_loads(tmp_path, monkeypatch):
    only_in_triton = "triton_python_backend_utils"
    monkeypatch.setitem(sys.modules, only_in_triton, ModuleType(only_in_triton))
    write_repository([find_model("people")[0]], "python", 1, tmp_path)
    (model,) = tmp_path.glob("*/1/model.onnx")
    backend = runpy.run_path(str(model.with_name("model.py")))["TritonPythonModel"]
    backend().initialize({})
    model.write_bytes(model.read_bytes()[:100_000])
    with pytest.raises(RuntimeError, match="onnx"):
        backend().initialize({})


def test_a_repository_is_never_overwritten(tmp_path):
    done = yardwatch("models", "export", "--triton", "python", "--out", tmp_path, status=2)
    assert "already exists" in done.stderr
