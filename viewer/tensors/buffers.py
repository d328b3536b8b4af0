"""Recognise stored operands that look like weights but are not learned, from the nodes around them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from viewer.ir import Node, Value
from viewer.ir.constants import constant_elements, constant_tensor, skip_copies

_MOST_NODES = 64
_COPIES = frozenset({"Cast", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"})
_REARRANGING = _COPIES | {"Concat", "Expand", "Flatten", "Gather", "Slice", "Split", "Tile"}
_INTEGER_PRODUCTS = ("MatMulInteger", "ConvInteger")
_QUANTISED = ("int8", "uint8", "int4", "uint4", "int2", "uint2")


def is_buffer(node: Node, slot: int, shape: tuple[int, ...] | None) -> bool:
    """Tell whether an operand of Add, Sub, Mul or Div is not learned. `shape` is the stored tensor's."""
    other = node.input(1 - slot) if slot < 2 else None
    if other is None:
        return False
    return (
        _made_by(skip_copies(other, 8, _REARRANGING), "Shape")
        or _dequantises(node, slot, other)
        or _standardises(node, slot, other)
        or _masks(node, _shape_as_used(node.inputs[slot], shape))
        or makes_angles(node)
        or (node.op_type == "Mul" and _is_rotary_table(node.inputs[slot]))
    )


def is_stored(value: Value | None) -> bool:
    value = skip_copies(value, 4, _COPIES | {"DequantizeLinear"})
    return value is not None and (value.initializer is not None or _made_by(value, "Constant"))


def is_single_bias(node: Node, slot: int) -> bool:
    """Tell whether a single number is added to a product with one column, as a linear layer's bias is."""
    other = node.input(1 - slot) if node.op_type == "Add" and slot < 2 else None
    if other is None or other.producer is None or other.producer.op_type != "MatMul":
        return False
    weight = skip_copies(other.producer.input(1), 4, ("Cast", "DequantizeLinear", "Identity", "Transpose"))
    tensor = constant_tensor(weight, defaults="always") if weight else None
    axis = 0 if _made_by(other.producer.input(1), "Transpose") else 1
    return tensor is not None and len(tensor.shape) == 2 and tensor.shape[axis] == 1


def is_group_norm_filler(node: Node, slot: int) -> bool:
    """Find the ones and zeros of a GroupNorm that is exported as Reshape, InstanceNormalization, Reshape."""
    if node.op_type != "InstanceNormalization" or not slot or not _made_by(node.input(0), "Reshape"):
        return False
    after = _users(node)
    return [user.op_type for user in after] == ["Reshape"] and all(
        user.op_type == "Mul" for user in _users(after[0])
    )


def makes_angles(node: Node) -> bool:
    """Tell whether a product goes only into both Sin and Cos, so that its operand holds frequencies."""
    if node.op_type not in ("Mul", "Div", "MatMul", "FusedMatMul", "Einsum"):
        return False
    return _ends(node, _REARRANGING) - {"Shape"} == {"Sin", "Cos"}


def _dequantises(node: Node, slot: int, other: Value) -> bool:
    """Find a scale or a zero point that plain arithmetic applies to quantised numbers."""
    if node.op_type != "Mul" and (node.op_type, slot) != ("Sub", 1):
        return False
    if _made_by(other, "DynamicQuantizeLinear"):
        return True
    source = skip_copies(other, 6, _COPIES | {"Gather", "Sub"})
    tensor = constant_tensor(source, defaults="always") if source else None
    return _made_by(source, *_INTEGER_PRODUCTS) or (tensor is not None and tensor.dtype in _QUANTISED)


def _standardises(node: Node, slot: int, other: Value) -> bool:
    """Find the stored mean and deviation of `(x - mean) / deviation`."""
    if (node.op_type, slot) == ("Sub", 1):
        return any(user.op_type == "Div" and is_stored(user.input(1)) for user in _users(node))
    before = other.producer
    return (
        (node.op_type, slot) == ("Div", 1)
        and before is not None
        and before.op_type == "Sub"
        and is_stored(before.input(1))
    )


def _masks(node: Node, shape: tuple[int, ...] | None) -> bool:
    """Find an attention mask: a square that is the same for each head, and is applied just before Softmax."""
    if shape is None or len(shape) < 2 or shape[-1] != shape[-2] or shape[-3:-2] not in ((), (1,)):
        return False
    return _ends(node, _COPIES | {"Add", "Sub", "Mul", "Where", "Max"}) - {"Shape"} == {"Softmax"}


def _shape_as_used(value: Value | None, stored: tuple[int, ...] | None) -> tuple[int, ...] | None:
    """Apply the nodes that give a stored tensor its axes for broadcasting, as far as they are known."""
    steps: list[Node] = []
    while value and (node := value.producer) and node.op_type in _COPIES and len(steps) < 8:
        steps.append(node)
        value = node.input(0)
    if value and value.producer and not value.producer.is_constant:
        return stored  # A lookup or a slice has changed the number of elements.
    shape = stored
    for node in reversed(steps):
        given = node.setting("axes") or node.setting("perm")
        given = given or constant_elements(node.input(1), defaults="always")
        numbers = [n for n in given if isinstance(n, int)] if isinstance(given, Sequence) else []
        if shape is None or node.op_type in ("Cast", "Identity"):
            continue
        if node.op_type == "Unsqueeze" and numbers:
            rank, sizes = len(shape) + len(numbers), iter(shape)
            added = {axis % rank for axis in numbers}
            shape = tuple(1 if axis in added else next(sizes, 1) for axis in range(rank))
        elif node.op_type == "Reshape" and numbers and 0 not in numbers:
            rest = math.prod(shape) // abs(math.prod(numbers))
            shape = tuple(size if size > 0 else rest for size in numbers)
        elif node.op_type == "Transpose" and sorted(numbers) == list(range(len(shape))):
            shape = tuple(shape[axis] for axis in numbers)
        else:
            return stored
    return shape


def _is_rotary_table(table: Value | None) -> bool:
    """Find the cosines or sines of `a * cos - b * sin`, where `a` and `b` are parts of the same value."""
    for product, slot in table.uses[:4] if table else ():
        if product.op_type != "Mul" or slot > 1:
            continue
        for total in _users(product):
            terms = [value.producer for value in total.inputs if value and value.producer is not product]
            if total.op_type not in ("Add", "Sub") or len(terms) != 1 or terms[0] is None:
                continue
            if terms[0].op_type != "Mul":
                continue
            own, is_negated = _whole(product.input(1 - slot))
            for theirs, they_are_negated in map(_whole, terms[0].inputs):
                if own is theirs and (total.op_type == "Sub" or is_negated or they_are_negated):
                    return True
    return False


def _whole(value: Value | None) -> tuple[Value | None, bool]:
    """Return the value that this one is a rearranged part of, and whether it is negated on the way."""
    is_negated = False
    for _ in range(16):
        node = value.producer if value else None
        if node is None or not (node.op_type in _REARRANGING or node.op_type == "Neg"):
            break
        value, is_negated = node.input(0), is_negated or node.op_type == "Neg"
    return value, is_negated


def _ends(start: Node, passed: frozenset[str]) -> set[str]:
    """Name the operators that read a node's result, looking past those in `passed`."""
    queue, ends = [start], set()
    for node in queue:
        if len(queue) > _MOST_NODES:
            return set()
        for user in _users(node):
            if user.op_type not in passed:
                ends.add(user.op_type)
            elif user not in queue:
                queue.append(user)
        if len(ends) > 3:
            break
    return ends


def _users(node: Node) -> list[Node]:
    return [use.node for value in node.outputs if value for use in value.uses[:_MOST_NODES]]


def _made_by(value: Value | None, *op_types: str) -> bool:
    return value is not None and value.producer is not None and value.producer.op_type in op_types
