"""Find the scale and zero point of a stored tensor. There is a result only if all its consumers agree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from viewer.ir import Attribute, Node, Value
from viewer.ir.constants import constant_data, literal_tensor, skip_copies
from viewer.ir.dtypes import DTYPES

_DOMAINS = ("", "com.microsoft")
_FARTHEST = 6
_MOST_STEPS = 2000
_REARRANGING = frozenset(("Gather", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Slice", "Expand", "Tile"))
# For each operator and data slot: the slots of the scale and zero point, and the per-channel axis.
_SLOTS: dict[tuple[str, int], tuple[int, int, int | None]] = {
    ("DequantizeLinear", 0): (1, 2, 1),
    ("QLinearConv", 0): (1, 2, None),
    ("QLinearConv", 3): (4, 5, 0),
    ("QLinearMatMul", 0): (1, 2, -2),
    ("QLinearMatMul", 3): (4, 5, -1),
    ("QLinearAdd", 0): (1, 2, None),
    ("QLinearAdd", 3): (4, 5, None),
    ("QLinearMul", 0): (1, 2, None),
    ("QLinearMul", 3): (4, 5, None),
    ("QGemm", 0): (1, 2, None),
    ("QGemm", 3): (4, 5, 1),
    ("QAttention", 1): (4, 7, -1),
    ("DynamicQuantizeMatMul", 1): (2, 3, -1),
    ("MatMulIntegerToFloat", 1): (3, 5, -1),
}

Axes = tuple[int, ...] | None
"""For each axis of a value, the matching axis of the stored tensor. None if that is no longer known."""


@dataclass(frozen=True)
class Quantisation:
    scale: Value
    zero_point: Value | None
    axis: int | None
    """The axis that the scales apply along. None if one scale applies to the whole tensor."""
    block: int
    dtype: str | None
    """The element type of the real values, if it differs from the scale's type."""
    node: Node = field(compare=False)


def find_quantisation(value: Value, shape: tuple[int, ...]) -> Quantisation | None:
    found = set(_of_consumers(value, shape))
    return found.pop() if len(found) == 1 else None


def _of_consumers(stored: Value, shape: tuple[int, ...]) -> Iterator[Quantisation | None]:
    """Yield the quantisation that each consumer applies, or None for a consumer that shows none."""
    waiting: list[tuple[Value | None, Axes, int]] = [(stored, tuple(range(len(shape))), 0)]
    for value, axes, distance in waiting:
        if distance > _FARTHEST or len(waiting) > _MOST_STEPS:
            yield None
            return
        for node, slot in value.uses if value else ():
            kind, output = _kind(node), next(iter(node.outputs), None)
            if slot == 0 and kind == "Identity":
                waiting.append((output, axes, distance + 1))
            elif slot == 0 and kind == "Transpose":
                waiting.append((output, _transposed(node, axes), distance + 1))
            elif slot == 0 and kind in _REARRANGING:
                waiting.append((output, None, distance + 1))
            elif kind not in ("Shape", "Size"):
                yield _of_consumer(node, slot, axes, shape)


def _of_consumer(node: Node, slot: int, axes: Axes, shape: tuple[int, ...]) -> Quantisation | None:
    kind, block = _kind(node), _number(node, "block_size", 0)
    if kind in ("MatMulInteger", "ConvInteger") and slot == 1:
        scale, zero_slot, axis = _scale_after(node), 3, -1 if kind == "MatMulInteger" else None
    elif (kind, slot) in _SLOTS:
        scale_slot, zero_slot, axis = _SLOTS[kind, slot]
        scale = _constant(node.input(scale_slot))
    else:
        return None
    if kind == "DequantizeLinear":
        # Without the attribute, ONNX Runtime's own operator is per tensor.
        axis = None if node.domain and not node.attribute("axis") else _number(node, "axis", 1)
    elif (kind, slot) == ("QGemm", 3) and _number(node, "transB", 0):
        axis = 0
    zero = _constant(given := node.input(zero_slot))
    if scale is None or (given is not None and zero is None):
        return None
    dtype = DTYPES.get(_number(node, "output_dtype", 0))
    found = Quantisation(scale, zero, None, 0, dtype, node)
    shapes = [each for each in map(_shape, filter(None, (scale, zero))) if any(size != 1 for size in each)]
    if not shapes:
        return found
    if axes is None or axis is None or not -len(axes) <= axis < len(axes):
        return None
    axis = axes[axis]
    expected: tuple[int, ...] = (shape[axis],)
    if block > 0 and axes == tuple(range(len(shape))):
        expected = (*shape[:axis], -(-shape[axis] // block), *shape[axis + 1 :])
    elif block:
        return None
    return replace(found, axis=axis, block=block) if all(each == expected for each in shapes) else None


def _scale_after(node: Node) -> Value | None:
    """Find the weight's scale in `Cast(node) * (input scale * weight scale)`.

    Dynamic quantisation writes this pattern. The input scale must come from the node that quantised the
    input, because any other factor could mean anything.
    """
    data = node.input(0)
    quantiser = data.producer if data else None
    cast = _only_consumer(node, "Cast")
    product = cast and _only_consumer(cast, "Mul")
    if not (quantiser and cast and product) or _kind(quantiser) != "DynamicQuantizeLinear":
        return None
    factor = _other_input(product, cast.outputs[0])
    scales = factor.producer if factor else None
    if scales is None or _kind(scales) != "Mul" or len(quantiser.outputs) < 2:
        return None
    return _constant(_other_input(scales, quantiser.outputs[1]))


def _kind(node: Node) -> str:
    is_plain = node.domain in _DOMAINS and node.function is None
    return node.op_type if is_plain and not any(each.reference for each in node.attributes) else ""


def _other_input(node: Node, known: Value | None) -> Value | None:
    others = [value for value in node.inputs if value is not known]
    return others[0] if len(node.inputs) == 2 and len(others) == 1 else None


def _only_consumer(node: Node, kind: str) -> Node | None:
    uses = node.outputs[0].uses if node.outputs and node.outputs[0] else []
    return uses[0].node if len(uses) == 1 and _kind(uses[0].node) == kind else None


def _number(node: Node, name: str, default: int) -> int:
    found = node.setting(name)
    return found if isinstance(found, int) else default


def _transposed(node: Node, axes: Axes) -> Axes:
    order = node.attribute("perm")
    if axes is None or order is None:
        return axes and axes[::-1]
    is_valid = order.type == "ints" and sorted(order.value) == list(range(len(axes)))
    return tuple(axes[axis] for axis in order.value) if is_valid else None


def _constant(value: Value | None) -> Value | None:
    """Return the stored value behind any Identity nodes. An input default does not count."""
    value = skip_copies(value, _FARTHEST)
    return value if value and constant_data(value, defaults="never") else None


def _shape(value: Value) -> tuple[int, ...]:
    held = constant_data(value, defaults="never")
    if isinstance(held, Attribute):
        return literal_tensor(held)[1]
    return held.shape if held else ()
