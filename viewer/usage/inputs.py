"""Reads an input's layout and its normalisation from the nodes that consume it."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.ir import Node, Value
from viewer.ir.constants import constant_elements, constant_tensor, skip_copies
from viewer.ir.text import counted
from viewer.shapes import Shapes
from viewer.usage.facts import Fact

_CHANNELS_FIRST = frozenset({"Conv", "ConvInteger", "QLinearConv", "ConvTranspose", "DeformConv"})
_LAYOUTS = {4: "NCHW", 5: "NCDHW"}
_SIGNS = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/"}
_KEEPS_VALUES = frozenset({"Identity", "Cast", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Flatten"})
_KEEPS_AXES = frozenset(
    {"Identity", "Cast", "QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "Pad", "Resize"}
    | {"Clip", "Slice", "Concat", "BatchNormalization", "InstanceNormalization", *_SIGNS}
)
_FOLLOWED = _KEEPS_VALUES.union(_SIGNS)
_MOST_FOLLOWED, _MOST_NUMBERS = 64, 4


def input_facts(value: Value, shapes: Shapes) -> Iterator[Fact]:
    if layout := _layout(value, shapes):
        yield Fact("layout", value.name, f"{layout}, as a convolution reads it", "graph")
    if text := _normalisation(value, shapes):
        yield Fact("normalisation", value.name, text, "graph")


def _rank(value: Value, shapes: Shapes) -> int:
    return len(known.shape or ()) if (known := shapes.of(value)) else 0


def _layout(start: Value, shapes: Shapes) -> str:
    """Return the layout on which all convolutions that read the input agree."""
    if not (letters := _LAYOUTS.get(rank := _rank(start, shapes))):
        return ""
    found, pending = set(), [(start, tuple(range(rank)))]
    for value, axes in pending:
        if len(pending) > _MOST_FOLLOWED:
            return ""
        for node, slot in value.uses:
            made, moved = next(iter(node.outputs), None), axes
            if node.domain or node.function or made is None:
                continue
            if node.op_type in _CHANNELS_FIRST and slot == 0:
                found.add("".join(letters[axes.index(axis)] for axis in range(rank)))
                continue
            if node.op_type == "Transpose":
                order = node.setting("perm") or range(rank)[::-1]
                if not isinstance(order, list | tuple | range) or sorted(order) != list(range(rank)):
                    continue
                moved = tuple(axes[axis] for axis in order)
            elif node.op_type not in _KEEPS_AXES or _rank(made, shapes) != rank:
                continue
            if (made, moved) not in pending:
                pending.append((made, moved))
    return found.pop() if len(found) == 1 else ""


def _normalisation(value: Value, shapes: Shapes) -> str:
    """Write the arithmetic with constants that all of an input's data goes through first."""
    text, is_sum = "x", False
    for _ in range(_MOST_FOLLOWED):
        readers = [use for use in value.uses if use.node.op_type not in ("Shape", "Size")]
        if len(readers) != 1 or readers[0].node.op_type not in _FOLLOWED or value in value.graph.outputs:
            break
        node, slot = readers[0]
        made = next(iter(node.outputs), None)
        known = shapes.of(made) if made else None
        is_float = known is not None and "float" in (known.dtype or "")
        if node.domain or node.function or made is None or node.graph is not value.graph:
            break
        if node.op_type in _SIGNS and is_float and (numbers := _numbers(node, 1 - slot)):
            sign = _SIGNS[node.op_type]
            is_reversed = slot == 1 and sign in "-/"
            operand = f"({text})" if text != "x" and (is_reversed or (is_sum and sign in "*/")) else text
            text = f"{numbers} {sign} {operand}" if is_reversed else f"{operand} {sign} {numbers}"
            is_sum = sign in "+-"
        elif node.op_type not in _KEEPS_VALUES or slot or (node.op_type == "Cast" and not is_float):
            break
        value = made
    return "" if text == "x" else f"The graph first computes {text}"


def _numbers(node: Node, slot: int) -> str:
    stored = skip_copies(node.input(slot), _MOST_FOLLOWED, _KEEPS_VALUES - {"Cast", "Transpose"})
    elements = constant_elements(stored, defaults="always")
    tensor = constant_tensor(stored, defaults="always") if stored else None
    if elements is None and tensor and tensor.count <= _MOST_NUMBERS:
        return f"[{counted(tensor.count, 'missing number')}]"  # A shared copy leaves them out.
    if not elements or len(elements) > _MOST_NUMBERS:
        return ""
    words = [str(each).removesuffix(".0") for each in elements]
    return words[0] if len(set(words)) == 1 else f"[{', '.join(words)}]"
