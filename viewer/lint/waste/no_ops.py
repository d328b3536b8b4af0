"""Finds the nodes whose output is one of their inputs, unchanged."""

from __future__ import annotations

from typing import Any, NamedTuple

from viewer.ir import Model, Node, Tensor, Value
from viewer.ir.constants import constant_tensor
from viewer.lint.waste.foldable import is_stored
from viewer.lint.waste.unused import annotated, graph_outputs
from viewer.shapes import Shapes

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1, "Pow": 1}
_OF_MANY = frozenset({"Concat", "Sum", "Mean", "Min", "Max"})
_RESHAPING = frozenset({"Reshape", "Flatten", "Expand", "Squeeze", "Tile"})
_MOST_AXES = 16


class NoOp(NamedTuple):
    node: Node
    source: Value
    """The value that the node's consumers can read instead of its output."""
    reason: str


def no_op_nodes(model: Model, shapes: Shapes) -> list[NoOp]:
    """List the nodes that change nothing. `shapes` must have no shape overrides.

    A node that produces a graph output is not listed, because it gives the output its name.
    """
    outputs = graph_outputs(model) | annotated(model)
    no_ops, overridable = [], _after_defaults(model)
    for node in model.nodes:
        if node.domain or node.function or not (node.inputs and node.inputs[0] and node.outputs):
            continue
        if not outputs.isdisjoint(node.outputs) or any(value.uses for value in node.outputs[1:] if value):
            continue
        if node.op_type in _RESHAPING and node.outputs[0] in overridable:
            continue
        if found := _by_form(node, node.inputs[0]) or _by_types(node, node.inputs[0], shapes):
            no_ops.append(found)
    return no_ops


def _after_defaults(model: Model) -> set[Value | None]:
    """Find the values whose shapes may be inferred from an input's default, which a caller can replace."""
    pending = [
        value for value in model.main.inputs if value.initializer and _may_set_sizes(value.initializer)
    ]
    reached: set[Value | None] = set(pending)
    for value in pending:
        for node, _ in value.uses:
            inner = (each for body in node.subgraphs for each in body.inputs)
            holders = node.graph.parent.outputs if node.graph.parent else ()
            fresh = [each for each in (*node.outputs, *inner, *holders) if each and each not in reached]
            reached.update(fresh)
            pending += fresh
    return reached


def _may_set_sizes(default: Tensor) -> bool:
    return len(default.shape) <= 1 and default.count <= _MOST_AXES


def _numbers(value: Value | None) -> list[Any] | None:
    tensor = constant_tensor(value, defaults="fixed_shape") if value and is_stored(value) else None
    return None if tensor is None else tensor.elements()


def _by_form(node: Node, first: Value) -> NoOp | None:
    reason, kind, second = "", node.op_type, node.input(1)
    if kind == "Identity":
        reason = "copies its input"
    elif kind in _OF_MANY and len(node.inputs) == 1:
        reason = "has a single input"
    elif kind == "Dropout" and node.graph.top.kind != "training":
        mode = node.input(2)
        is_test = node.graph.opsets.get("", 7) >= 7 or node.setting("is_test")
        reason = "does nothing at inference" if is_test and (not mode or _numbers(mode) == [False]) else ""
    elif kind == "Transpose":
        order = node.setting("perm")
        is_kept = (attribute := node.attribute("perm")) and attribute.type == "ints" and order
        reason = "keeps the axes in order" if is_kept and list(order) == list(range(len(order))) else ""
    elif kind == "Pad":
        attribute = node.attribute("pads")
        pads = attribute.value if attribute and attribute.type == "ints" else _numbers(second)
        reason = "pads by zero" if pads and not any(pads) else ""
    return NoOp(node, first, reason) if reason else None


def _by_types(node: Node, first: Value, shapes: Shapes) -> NoOp | None:
    kind, result = node.op_type, node.outputs[0]
    if not (kind in _NEUTRAL or kind in _RESHAPING or kind in ("Cast", "CastLike")):
        return None
    if result is None or node.graph.top.kind != "main":  # In a function, types differ by call.
        return None
    before, after = shapes.of(first), shapes.of(result)
    if after is None or after.dtype is None:
        return None
    if kind in _NEUTRAL:
        return _neutral(node, shapes)
    if before is None or before.dtype != after.dtype:
        return None
    if kind not in _RESHAPING:
        return NoOp(node, first, "converts to the type that its input has")
    # Exporters use one name, such as "?", for sizes that differ.
    names = [dim for dim in before.shape or () if not isinstance(dim, int)]
    is_sure = before.shape is not None and None not in names and len(set(names)) == len(names)
    is_same = is_sure and before.shape == after.shape
    return NoOp(node, first, "gives the shape that its input has") if is_same else None


def _neutral(node: Node, shapes: Shapes) -> NoOp | None:
    if len(node.inputs) != 2:
        return None
    neutral = _NEUTRAL[node.op_type]
    for kept, other in (node.inputs, node.inputs[::-1])[: 2 if node.op_type in ("Add", "Mul") else 1]:
        tensor = constant_tensor(other, defaults="fixed_shape") if other else None
        if kept is None or tensor is None or tensor.count != 1 or _numbers(other) != [neutral]:
            continue
        known = shapes.of(kept)
        if not tensor.shape or (known and known.shape and len(known.shape) >= len(tensor.shape)):
            return NoOp(node, kept, f"has {neutral} as its other operand")
    return None
