"""The recurrence under the selective scan, as one operator for PyTorch and for ONNX.

A traced loop would be unrolled for the example's length. As an operator it becomes one ONNX
`Scan`, which takes any length.
"""

from collections.abc import Callable
from typing import Any

import onnx
import torch
from onnxscript import ir, opset18
from torch import Tensor


def _by_halving(decays: Tensor, inputs: Tensor) -> Tensor:
    """Merge steps in pairs, solve the half as long problem, and fill in the steps between."""
    states = inputs.clone(memory_format=torch.contiguous_format)
    if len(inputs) > 1:
        first, second = slice(0, -1, 2), slice(1, None, 2)
        states[second] = _by_halving(
            decays[second] * decays[first], inputs[second].addcmul(decays[second], inputs[first])
        )
        states[2::2].addcmul_(decays[2::2], states[1:-1:2])
    return states


@torch.library.custom_op("yardwatch::recurrence", mutates_args=())
def recurrence(decays: Tensor, inputs: Tensor) -> Tensor:
    """All of `h[t] = decays[t] * h[t - 1] + inputs[t]` from `h[-1] = 0`, for (steps, ...) tensors.

    The work is linear in the steps and the depth logarithmic. It never divides by a decay, so
    long sequences cannot overflow.
    """
    return _by_halving(decays, inputs)


def _remember(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(inputs[0], output)


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
    """Gradients obey the same recurrence, from the last step to the first."""
    decays, states = ctx.saved_tensors
    for_inputs = _by_halving(decays.roll(-1, 0).flip(0), gradient.flip(0)).flip(0)
    for_decays = torch.zeros_like(for_inputs)
    torch.mul(for_inputs[1:], states[:-1], out=for_decays[1:])
    return for_decays, for_inputs


recurrence.register_fake(lambda decays, inputs: inputs.new_empty(inputs.shape))
recurrence.register_autograd(_backward, setup_context=_remember)

# The step gives out the decayed state, and the inputs are added again outside it. With static
# shapes, OpenVINO 2026 gets wrong values from a step that gives out the very state that it carries.
_STEP = """
step (float[?, ?] scan_state, float[?, ?] scan_decay, float[?, ?] scan_input)
  => (float[?, ?] scan_next, float[?, ?] scan_kept) {
    scan_kept = Mul(scan_decay, scan_state)
    scan_next = Add(scan_kept, scan_input)
}
"""


def _as_onnx_scan(decays: Any, inputs: Any) -> Any:
    """For (steps, batch, width) tensors."""
    op: Any = opset18
    step = ir.serde.deserialize_graph(onnx.parser.parse_graph(_STEP))
    zeros = op.Expand(op.Constant(value_float=0.0), op.Shape(inputs, start=1))
    scan = op.Scan(zeros, decays, inputs, body=step, num_scan_inputs=2).producer()
    scan.resize_outputs(2)  # The exporter makes only the first, which is the last state.
    return op.Add(scan.outputs[1], inputs)


ONNX_TRANSLATIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    torch.ops.yardwatch.recurrence.default: _as_onnx_scan
}
