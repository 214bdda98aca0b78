"""Feeds a picture's bytes straight into a quantised network's first convolution.

Normalising, transposing and quantising them again would take a fifteenth of its time.
"""

import contextlib
from collections.abc import Callable

import numpy as np
import onnx
from onnx import helper, numpy_helper

_GREY = 114  # Near ImageNet's mean, which is what the network has learnt to see beyond the edge.
_NORMALISING = ["Cast", "Transpose", "BatchNormalization"]


def _before_first_conv(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], onnx.NodeProto]:
    feeds = {output: node for node in graph.node for output in node.output}
    chain = [next(node for node in graph.node if node.op_type == "Conv")]
    with contextlib.suppress(KeyError):
        while True:
            chain.insert(0, feeds[chain[0].input[0]])
    return chain[:-1], chain[-1]


def quantised_raw(
    model: onnx.ModelProto, quantise: Callable[[onnx.ModelProto], onnx.ModelProto]
) -> onnx.ModelProto:
    """`quantise` it, and take the short way if it begins by normalising. `model` is changed."""
    before, conv = _before_first_conv(model.graph)
    if [node.op_type for node in before] != _NORMALISING or len(conv.input) < 3:
        return quantise(model)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    tensors = [stored[name] for name in (*conv.input[1:], *before[-1].input[3:])]
    weights, bias, mean, variance = map(numpy_helper.to_array, tensors)
    weights = weights / np.sqrt(variance)[:, None, None]
    folded = weights, bias + weights.sum((2, 3)) @ (_GREY - mean), [_GREY] * 3, [1] * 3
    for tensor, values in zip(tensors, folded, strict=True):
        tensor.CopyFrom(numpy_helper.from_array(np.array(values, np.float32), tensor.name))

    model = quantise(model)
    graph, (before, conv) = model.graph, _before_first_conv(model.graph)
    inputs = [graph.input[0].name, "pixel_scale", "pixel_zero"]
    nodes = [
        helper.make_node("DequantizeLinear", inputs, ["pixels"], "pixels"),
        helper.make_node("Transpose", ["pixels"], conv.input[:1], "planes", perm=[0, 3, 1, 2]),
        *(node for node in graph.node if node not in before),
    ]
    used = {name for node in nodes for name in node.input}
    constants = [
        *map(numpy_helper.from_array, (np.array(1, "f"), np.array(_GREY, "B")), inputs[1:]),
        *(tensor for tensor in graph.initializer if tensor.name in used),
    ]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, constants))
    return model
