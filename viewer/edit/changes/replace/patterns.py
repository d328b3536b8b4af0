"""Finds the matches of a pattern, and derives the standard operator that computes the same.

The matchers are made for drawing, so they accept rounded constants, casts and defaults of inputs.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from onnx import helper

from viewer.edit.changes import naming
from viewer.edit.changes.change import refusal
from viewer.edit.changes.replace.subgraph import Subgraph
from viewer.edit.draft import Draft
from viewer.grouping.patterns.matchers import MATCHERS
from viewer.grouping.patterns.wiring import number, setting, sole_operator, weight_shape
from viewer.ir import Model, Node, Value, ValueType
from viewer.ir.dtypes import DTYPE_NUMBERS
from viewer.ir.graph import ancestors

PATTERNS = tuple(dict.fromkeys(name for matchers in MATCHERS.values() for name, _ in matchers))
OWN_OPERATORS = {
    "LayerNorm": "LayerNormalization",
    "RMSNorm": "RMSNormalization",
    "GELU": "Gelu",
    "SiLU": "Swish",
}
_GELU_CONSTANTS = (0.5, 1, 3, math.sqrt(2), math.sqrt(0.5), math.sqrt(2 / math.pi), 0.044715)
_ROUNDING = {"float32": 1e-6, "float16": 1e-3, "bfloat16": 8e-3, "float64": 1e-12}


class Call(NamedTuple):
    inputs: list[Value | np.ndarray[Any, Any] | None]
    """An array is a weight that must be added, and None an omitted input."""
    attributes: dict[str, Any]


def pattern_named(name: str) -> str:
    for pattern in PATTERNS:
        if pattern.lower() == name.lower():
            return pattern
    raise naming.unknown("There is no pattern named", name, PATTERNS)


def matches(model: Model) -> Iterator[tuple[str, list[Node]]]:
    """Yield each match in any graph, with its pattern's name. Matches do not overlap."""
    taken: set[Node] = set()
    for node in model.nodes:
        for name, matcher in MATCHERS.get(sole_operator(node), ()):
            match = matcher(node)
            nodes = list(dict.fromkeys(filter(None, match)))
            if match and all(match) and taken.isdisjoint(nodes):
                taken.update(nodes)
                # Matches may share a quantiser. It always stays, so that all have the same operands.
                yield name, [each for each in nodes if each.op_type != "DynamicQuantizeLinear"]
                break


def call_of(draft: Draft, pattern: str, nodes: list[Node], part: Subgraph) -> Call:
    """List a match's operands, in the same order for every match. `nodes` has the order of the matcher."""
    if pattern in OWN_OPERATORS:
        return own_call(draft, pattern, part)

    def outer(node: Node, but: Value | None = None) -> Value | None:
        return next((each for each in node.inputs if each in part.inputs and each is not but), but)

    if pattern == "Rotary embedding":
        x, (rotated, kept) = nodes[0].input(0), nodes[-3:-1]
        if x not in kept.inputs:
            raise refusal("Its input is quantised in between.")
        return Call([x, outer(kept, x), outer(rotated)], {})
    scale, product, _, _, *bias = nodes
    a, b, a_zero, b_zero = map(product.input, range(4))
    a_scale = next((each for each in scale.inputs if each and a and each.producer is a.producer), None)
    return Call([a, b, a_scale, outer(scale, a_scale), a_zero, b_zero, *map(outer, bias)], {})


def own_call(draft: Draft, pattern: str, part: Subgraph) -> Call:
    """Derive the operands and attributes, or raise an error that says why the operator would differ."""
    if any(node.function or any(each.reference for each in node.attributes) for node in part.nodes):
        raise refusal("It depends on a function of the model.")
    match = _Match(draft, part)
    return match.activation(pattern) if pattern in ("GELU", "SiLU") else match.norm()


class _Match:
    def __init__(self, draft: Draft, part: Subgraph) -> None:
        self._draft, self._part = draft, part
        self._reads = [
            (node, value) for node in part.nodes for value in node.inputs if value and value in part.inputs
        ]
        self._x = next((each for each in part.inputs if number(each) is None), part.inputs[0])
        known = self._type(self._x)
        self._dtype, self._shape = (known.dtype, known.shape) if known else (None, None)

    def activation(self, pattern: str) -> Call:
        for value in self._part.inputs[1:]:
            self._scalar(value, 0, _GELU_CONSTANTS)
        is_tanh = any(node.op_type == "Tanh" for node in self._part.nodes)
        return Call([self._x], {"approximate": "tanh" if is_tanh else "none"} if pattern == "GELU" else {})

    def norm(self) -> Call:
        count, epsilon, weights = self._axis_count(), 0.0, list[Value]()
        self._check_types()
        root = next(node for node in self._part.nodes if node.op_type == "Sqrt")
        for node, value in self._reads:
            if value is self._x:
                continue
            if node.op_type == "ReduceMean":
                self._require_constant(value)
            elif root.inputs[0] in node.outputs:
                epsilon = self._scalar(value, count)
            elif node.op_type == "Pow":
                self._scalar(value, count, (2,))
            elif node.op_type == "Div" and number(value) is not None:
                self._scalar(value, count, (1,))
            else:
                weights.append(self._weight(value, count))
        ones = [] if weights else [self._ones(count)]
        return Call([self._x, *weights, *ones], {"axis": -count, "epsilon": epsilon})

    def _axis_count(self) -> int:
        mean = next(node for node in self._part.nodes if node.op_type == "ReduceMean")
        axes, rank = (
            [each for each in setting(mean, "axes", 1) or () if isinstance(each, int)],
            len(self._shape or ()),
        )
        if {axis - rank if axis >= 0 else axis for axis in axes} != set(range(-len(axes), 0)):
            raise refusal(f"Its axes {axes} are not known to be the last ones.")
        return len(axes)

    def _check_types(self) -> None:
        """The operator computes in float32, and its result has the type of its input."""
        if self._dtype == "float64":
            raise refusal("It computes in float64, and the operator in float32.")
        casts = {node.setting("to") for node in self._part.nodes if node.op_type == "Cast"}
        result = self._type(self._part.outputs[0])
        is_kept = result is not None and result.dtype == self._dtype and self._dtype in _ROUNDING
        if casts and not (
            is_kept and casts <= {DTYPE_NUMBERS[each] for each in ("float32", self._dtype or "")}
        ):
            raise refusal("Its casts differ from those that the operator makes.")

    def _weight(self, value: Value, count: int) -> Value:
        shape, known = weight_shape(value), self._type(value)
        dims = self._shape[-count:] if self._shape else (None,) * count
        if shape is None:
            raise refusal(f"It also reads {value.name}, which is not a weight.")
        if len(shape) != len(dims) or not all(
            size == dim if isinstance(dim, int) else size > 1 for size, dim in zip(shape, dims, strict=True)
        ):
            raise refusal(f"{value.name} does not have the shape of the normalised axes.")
        if known and self._dtype and known.dtype != self._dtype:
            raise refusal(f"{value.name} has another element type than {self._x.name}.")
        return value

    def _ones(self, count: int) -> np.ndarray[Any, Any]:
        dims = [dim for dim in (self._shape or ())[-count:] if isinstance(dim, int)]
        if len(dims) != count or self._dtype is None:
            raise refusal("It has no scale, and the size or type that one would need is not known.")
        return np.ones(dims, helper.tensor_dtype_to_np_dtype(DTYPE_NUMBERS[self._dtype]))

    def _scalar(self, value: Value, least_rank: int, expected: tuple[float, ...] = ()) -> float:
        self._require_constant(value)
        found, known = number(value), self._type(value)
        shape = known.shape if known else weight_shape(value)
        if found is None or shape is None or len(shape) > max(least_rank, len(self._shape or ())):
            raise refusal(f"{value.name} is not a scalar, so it may change the result's shape.")
        nearest = min(expected, key=lambda each: abs(each - found), default=found)
        if not math.isclose(found, nearest, rel_tol=_ROUNDING.get(self._dtype or "", _ROUNDING["float32"])):
            raise refusal(f"{value.name} is {found:.8g}, and the operator uses {nearest:.8g}.")
        return float(found)

    def _require_constant(self, value: Value) -> None:
        if value.producer and value.producer.op_type == "CastLike" and value.producer.inputs[0]:
            value = value.producer.inputs[0]
        if any(each.is_input for each in ancestors([value])):
            raise refusal(f"{value.name} is not a constant, since it depends on an input.")

    def _type(self, value: Value) -> ValueType | None:
        # The types in a function differ from call to call.
        return self._draft.shapes().of(value) if value.graph.top.kind == "main" else None
