"""Converts nodes from before opset 7, where attributes controlled broadcasting instead of NumPy's rules."""

from __future__ import annotations

from onnx import ModelProto, TensorProto

from viewer.edit.changes.opset.isolated_node import IsolatedNode, Rewrite

_BINARY = ("Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Greater", "Less")
_DROPPED = {
    "Gemm": "broadcast",
    "RNN": "output_sequence",
    "GRU": "output_sequence",
    "LSTM": "output_sequence",
}


def from_legacy(isolated: IsolatedNode) -> ModelProto | None:
    """Convert a node, or return None if onnx's converter handles its operator correctly."""
    op_type, new = isolated.node.op_type, Rewrite(isolated)
    new.take("consumed_inputs")
    if op_type in _DROPPED:
        new.take(_DROPPED[op_type])
    elif op_type in _BINARY:
        broadcasts, axis = new.take("broadcast"), new.take("axis")
        if broadcasts and axis is not None:
            _line_up(isolated, new, axis)
    elif op_type == "PRelu":
        # A list of slopes has one for each channel.
        if isolated.site.rank(1) in (1, None) and isolated.site.rank(0) != 1:
            _line_up(isolated, new, 1)
    else:
        return None
    return new.finish()


def _line_up(isolated: IsolatedNode, new: Rewrite, axis: int) -> None:
    """Add trailing axes to the second operand, so that it starts at `axis` of the first operand."""
    site = isolated.site
    operand, rank = site.type_of(site.input(1)), site.rank(0)
    shape = operand.shape if operand else None
    if shape is not None and all(size == 1 for size in shape):
        return
    if rank is None or shape is None:
        raise isolated.failure("its operands must be lined up by axis, and their ranks are not known")
    start = axis + rank if axis < 0 else axis
    if start < 0 or start + len(shape) > rank:
        raise isolated.failure(f"its second operand does not fit into the first at axis {axis}")
    if not (added := list(range(len(shape), rank - start))):
        return
    if (stored := isolated.stored(1)) is not None:
        tensor = TensorProto()
        tensor.CopyFrom(stored)
        tensor.name = ""
        tensor.dims.extend([1] * len(added))
        new.node.input[1] = new.add("Constant", value=tensor)
    elif isolated.opset < 13:
        new.node.input[1] = new.add("Unsqueeze", new.node.input[1], axes=added)
    else:
        new.node.input[1] = new.add("Unsqueeze", new.node.input[1], new.constant(added))
