"""Finds the limits of a target file that a node breaks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from onnx import AttributeProto, defs, helper

from viewer.ir import Value
from viewer.lint.finding import quoted
from viewer.ops.schemas import find_schema
from viewer.targets.devices.partitions import Reason
from viewer.targets.instances import ResolvedInstance
from viewer.targets.node_limits import Allowed, Limit
from viewer.targets.target import Target

_INDEX_TYPES = {"tensor(int32)", "tensor(int64)", "tensor(bool)"}
_QUANTISERS = ("QuantizeLinear", "DequantizeLinear")
_ORDER = ("operator", "type", "attribute", "other", "dynamic shape")
"""A dynamic shape comes last, so that it is the reason only where fixing the sizes is enough."""


def violation(
    instance: ResolvedInstance, target: Target, is_constant: Callable[[Value], bool]
) -> Reason | None:
    """Returns the main limit that a node breaks. A type or a rank that is not known breaks none."""
    reasons = [
        reason
        for limit in target.limits
        if limit.operators is None or instance.operator in limit.operators
        for reason in _broken(instance, limit, target, is_constant)
    ]
    return min(reasons, key=lambda each: _ORDER.index(each.kind), default=None)


def _broken(
    instance: ResolvedInstance, limit: Limit, target: Target, is_constant: Callable[[Value], bool]
) -> Iterator[Reason]:
    node, opset = instance.node, instance.opset
    takes = f"{target.title} takes {instance.operator}"
    schema = find_schema(node.domain, node.op_type, opset or 0)
    if opset and not node.domain and not (limit.min_opset or 0) <= opset <= (limit.max_opset or opset):
        yield Reason("operator", f"{takes} only at opset {_range(limit.min_opset, limit.max_opset)}.")
    if limit.types is not None and (dtype := _other_type(instance, schema, limit.types)):
        yield Reason("type", f"{target.title} does not take {dtype} in {instance.operator}.")
    for name, allowed in (limit.attributes or {}).items():
        given = instance.attributes().get(name)
        if given is None and schema and name in schema.attributes:
            given = schema.attributes[name].default_value
        if not all(_fits(each, allowed) for each in _elements(given)):
            yield Reason("attribute", f"{takes} only {_allowed_text(name, allowed)}.")
    for noun, values, most in (
        ("input", instance.inputs, limit.max_inputs),
        ("output", node.outputs, limit.max_outputs),
    ):
        if most and any(values[most:]):
            yield Reason("other", f"{takes} only with its first {f'{most} {noun}s' if most > 1 else noun}.")
    yield from _of_shapes(instance, limit, target, takes)
    for slot in sorted(limit.constant_inputs or ()):
        if (value := instance.input(slot)) and not is_constant(value):
            name = quoted(schema.inputs[slot].name) if schema and slot < len(schema.inputs) else str(slot)
            # Contents that shape inference follows are computed from sizes.
            is_size = instance.shapes.contents(value, instance.calls) is not None
            message = f"{takes} only if its input {name} is a constant."
            yield Reason("dynamic shape" if is_size else "other", message)


def _of_shapes(instance: ResolvedInstance, limit: Limit, target: Target, takes: str) -> Iterator[Reason]:
    shapes = [instance.shape(slot) for slot, value in enumerate(instance.inputs) if value]
    ranks = [len(shape) for shape in shapes if shape is not None]
    if limit.max_rank is not None and max(ranks, default=0) > limit.max_rank:
        yield Reason("other", f"{takes} only with inputs of rank {limit.max_rank} or lower.")
    if limit.min_rank and (rank := instance.rank(0)) is not None and rank < limit.min_rank:
        yield Reason("other", f"{takes} only with a first input of rank {limit.min_rank} or higher.")
    if not limit.static_shapes:
        return
    dims = [dim for shape in shapes for dim in ((None,) if shape is None else shape)]
    if any(isinstance(dim, str) for dim in dims):
        yield Reason("dynamic shape", f"{target.title} needs static shapes, and an input has a dynamic dim.")
    elif None in dims and target.is_device:  # A provider must know the shape, but this proves no "no".
        yield Reason("dynamic shape", f"{target.title} needs static shapes, and that of an input is unknown.")


def _other_type(
    instance: ResolvedInstance, schema: defs.OpSchema | None, types: frozenset[str]
) -> str | None:
    """Returns an element type of the node's data that is not listed. Indices and conditions are not data."""
    node = instance.node
    inputs = instance.inputs[:1] if node.op_type in _QUANTISERS else instance.inputs
    for values, formals in (
        (inputs, schema.inputs if schema else ()),
        (node.outputs, schema.outputs if schema else ()),
    ):
        for slot, value in enumerate(values):
            if not value or (formals and formals[min(slot, len(formals) - 1)].types <= _INDEX_TYPES):
                continue
            dtypes = [_dtype(instance, each) for each in (*_quantised(value), value)]
            is_bias = len(dtypes) > 1 and dtypes[0] == "int32"
            is_bias |= node.op_type == "DequantizeLinear" and dtypes[-1] == "int32"
            if None not in dtypes and types.isdisjoint(dtypes) and not is_bias:
                return dtypes[0]
    return None


def _quantised(value: Value) -> Iterator[Value | None]:
    """Yields the quantised forms of a float value in a QDQ model, on which a device computes instead."""
    if value.producer and value.producer.op_type == "DequantizeLinear":
        yield value.producer.input(0)
    if value.uses and all(use.node.op_type == "QuantizeLinear" for use in value.uses):
        yield from value.uses[0].node.outputs


def _dtype(instance: ResolvedInstance, value: Value | None) -> str | None:
    known = instance.type_of(value)
    return known.innermost.dtype if known else None


def _elements(attribute: AttributeProto | None) -> list[Any]:
    value = helper.get_attribute_value(attribute) if attribute and attribute.type else []
    values = value if isinstance(value, list) else [value]
    return [each.decode(errors="replace") if isinstance(each, bytes) else each for each in values]


def _fits(value: object, allowed: Allowed) -> bool:
    if not isinstance(value, int | float):
        return isinstance(allowed, list) and value in allowed
    numbers = allowed.values() if isinstance(allowed, dict) else allowed
    if isinstance(value, float):  # The model stores float32, and the file has decimals.
        near = (each for each in numbers if not isinstance(each, str))
        if any(math.isclose(value, each, rel_tol=1e-7) for each in near):
            return True
    if isinstance(allowed, list):
        return value in allowed
    return allowed.get("min", -math.inf) <= value <= allowed.get("max", math.inf)


def _allowed_text(name: str, allowed: Allowed) -> str:
    if isinstance(allowed, dict):
        return f"if {name} is {_range(allowed.get('min'), allowed.get('max'))}"
    return f"if {name} is {' or '.join(map(str, allowed))}" if allowed else f"without {name}"


def _range(lowest: float | None, highest: float | None) -> str:
    if lowest is None or highest is None:
        return f"{highest} or lower" if lowest is None else f"{lowest} or higher"
    return f"{lowest} to {highest}"
