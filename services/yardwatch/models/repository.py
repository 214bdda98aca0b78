"""Writes a model repository for Triton."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import onnx
from google.protobuf import text_format
from onnx import numpy_helper
from tritonclient.grpc import model_config_pb2 as pb

from yardwatch.models.manifest import served_name
from yardwatch.models.sizes import MAX_INPUT_PX

MAX_BATCH = 8
_FLOAT = onnx.TensorProto.FLOAT
_QUEUE_MICROSECONDS = 2000  # A GPU gains more from a fuller batch than this costs.


def write_repository(models: Iterable[Path], backend: str, instances: int, out: Path) -> None:
    """`backend` is python, onnxruntime, onnxruntime-gpu or tensorrt."""
    for path in models:
        model, version = onnx.load(path), out / served_name(path) / "1"
        config = _config(served_name(path), model, backend, instances)
        version.mkdir(parents=True)
        (version.parent / "config.pbtxt").write_text(text_format.MessageToString(config))
        on_gpu = config.instance_group[0].kind == pb.ModelInstanceGroup.KIND_GPU
        onnx.save(in_float(model) if on_gpu else model, version / "model.onnx")
        if backend == "python":
            shutil.copyfile(Path(__file__).with_name("triton_backend.py"), version / "model.py")
            shutil.copyfile(Path(__file__).with_name("engine.py"), version / "engine.py")


def _dims(value: onnx.ValueInfoProto) -> list[int]:
    return [dim.dim_value or -1 for dim in value.type.tensor_type.shape.dim]


def _config(name: str, model: onnx.ModelProto, backend: str, instances: int) -> pb.ModelConfig:
    config = pb.ModelConfig(
        name=name,
        backend="python" if backend == "python" else "onnxruntime",
    )
    (pixels,) = model.graph.input
    if batched := _dims(pixels)[0] == -1:  # An imported model takes one picture at a time.
        config.max_batch_size = MAX_BATCH
        config.dynamic_batching.SetInParent()
    config.input.add(name=pixels.name, data_type=pb.TYPE_UINT8, dims=_dims(pixels)[batched:])
    for output in model.graph.output:
        config.output.add(name=output.name, data_type=pb.TYPE_FP32, dims=_dims(output)[batched:])
    if backend in ("python", "onnxruntime"):
        config.instance_group.add(count=instances, kind=pb.ModelInstanceGroup.KIND_CPU)
        if backend == "onnxruntime":  # One core for each instance costs the least CPU time.
            config.parameters["intra_op_thread_count"].string_value = "1"
        return config
    config.instance_group.add(count=instances, kind=pb.ModelInstanceGroup.KIND_GPU)
    if batched:
        config.dynamic_batching.max_queue_delay_microseconds = _QUEUE_MICROSECONDS
    if backend == "tensorrt":
        # Through ONNX Runtime, which builds the engine on the GPU that will run it. One profile
        # covers every shape, so that no frame waits for another build.
        sizes = {
            "min": (1, 32, 32),
            "opt": (4, 352, 640),
            "max": (MAX_BATCH, MAX_INPUT_PX, MAX_INPUT_PX),
        }
        accelerators = config.optimization.execution_accelerators.gpu_execution_accelerator
        parameters = accelerators.add(name="tensorrt").parameters
        _, height, width, _ = _dims(pixels)
        for bound, (batch, rows, columns) in sizes.items() if batched else ():
            shape = f"{batch}x{height if height > 0 else rows}x{width if width > 0 else columns}x3"
            parameters[f"trt_profile_{bound}_shapes"] = f"{pixels.name}:{shape}"
    return config


def _dequantising(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """The same arithmetic on the pixels, in nodes that TensorRT takes."""
    make, (pixels, scale, *zero) = onnx.helper.make_node, node.input
    nodes = [make("Cast", [name], [f"{name}_float"], to=_FLOAT) for name in (pixels, *zero)]
    if zero:
        nodes.append(make("Sub", [cast.output[0] for cast in nodes], [f"{pixels}_centred"]))
    return [*nodes, make("Mul", [nodes[-1].output[0], scale], node.output)]


def in_float(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model without its quantisation, which is asymmetric and so refused by TensorRT."""
    graph, kept = model.graph, []
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
            kept.append(node)
        elif node.op_type == "DequantizeLinear" and node.input[0] in constants:
            steps, scale, *zero = (constants[name].astype("float32") for name in node.input)
            axis = next((item.i for item in node.attribute if item.name == "axis"), 1)
            shape = [-1 if index == axis % steps.ndim else 1 for index in range(steps.ndim)]
            weights = (steps - sum(part.reshape(shape) for part in zero)) * scale.reshape(shape)
            graph.initializer.append(numpy_helper.from_array(weights, node.output[0]))
        elif node.input[0] == graph.input[0].name:
            kept += _dequantising(node)
        else:
            kept.append(onnx.helper.make_node("Identity", node.input[:1], node.output))
    used = {name for node in kept for name in node.input}
    weights_used = [tensor for tensor in graph.initializer if tensor.name in used]
    plain = onnx.helper.make_graph(kept, graph.name, graph.input, graph.output, weights_used)
    return onnx.helper.make_model(
        plain, opset_imports=model.opset_import, ir_version=model.ir_version
    )
