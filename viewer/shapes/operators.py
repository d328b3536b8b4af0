"""Apply an operator's shape rule. Nodes with the same operands and attributes share a cached result."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import onnx
from onnx import AttributeProto

from viewer.formats.onnx import Source
from viewer.ir import Attribute, Graph, Node, Tensor
from viewer.ir.constants import LITERAL_TYPES, literal_tensor
from viewer.ir.instances import bind_attributes
from viewer.shapes import rules, standard
from viewer.shapes.conditions import Conditions, combined
from viewer.shapes.facts import MOST_ELEMENTS, NOTHING, Fact
from viewer.shapes.fallback import infer_with_onnx
from viewer.shapes.formula import highest, lowest
from viewer.shapes.inputs import stored_fact
from viewer.shapes.refined import Cause
from viewer.shapes.standard.elements import converted
from viewer.shapes.step import RULES, NotKnownError, ShapeMismatchError, Step, shape_text
from viewer.shapes.table import Reason

__all__ = ["Bound", "InferenceResult", "Operators", "rules", "standard"]

Bound = Mapping[str, tuple[Attribute, AttributeProto]]
"""A node's attributes by name, with attribute references resolved."""

_MOST_DIMS = 64
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What a rule raises on a node with too few inputs or an attribute of the wrong type."""
_SIZED_BY_DATA = frozenset(
    {"NonZero", "Unique", "Compress", "NonMaxSuppression", "StringSplit", "StringNormalizer", "ImageDecoder"}
)


class InferenceResult(NamedTuple):
    facts: list[Fact]
    reason: Reason = "operator"
    """Why a size is missing, if one is."""
    message: str = ""
    is_own: bool = False
    """Whether a size would be missing even if all input shapes were known."""
    conditions: Conditions = ()
    causes: Sequence[Cause | None] = ()
    """For each output of a subgraph or function, where in that body a size became unknown."""
    deciding: tuple[int, ...] = ()
    """The inputs whose unknown contents decide the missing sizes."""


class Operators:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._outcomes: dict[tuple[Any, ...], InferenceResult] = {}
        # Before IR 3 there were no imports; later, a file without them gets the newest opset.
        self._default_opset = 1 if 0 < source.model.ir_version < 3 else onnx.defs.onnx_opset_version()

    def opset(self, node: Node) -> int:
        return min(node.graph.opsets.get(node.domain, 1 if node.domain else self._default_opset), 2**31 - 1)

    def bound(self, node: Node, outer: Bound) -> Bound:
        pairs = zip(node.attributes, self._source.node_proto(node).attribute, strict=False)
        return bind_attributes(node, pairs, outer)

    def arguments(self, call: Node, function: Graph, outer: Bound) -> Bound:
        """Return the attributes that a call passes, with the function's defaults for the others."""
        defaults = getattr(self._source.graph_proto(function), "attribute_proto", ())
        given = {each.name: (a, each) for each in defaults if (a := function.parameters.get(each.name))}
        return {**given, **self.bound(call, outer)}

    def encoded_attributes(self, node: Node) -> tuple[bytes, ...]:
        if node.attributes == ():  # A test of the length would decode them.
            return ()
        return tuple([each.SerializeToString() for each in self._source.node_proto(node).attribute[:]])

    def apply(self, node: Node, inputs: tuple[Fact | None, ...], outer: Bound) -> InferenceResult:
        settings = signature(self.bound(node, outer)) if outer else self.encoded_attributes(node)
        key = (node.op_type, node.domain, node.graph, settings, inputs, len(node.outputs))
        outcome = self._outcomes.get(key)
        if outcome is None:
            outcome = self._outcomes[key] = self._work_out(node, inputs, self.bound(node, outer))
        return outcome

    def _work_out(self, node: Node, inputs: tuple[Fact | None, ...], bound: Bound) -> InferenceResult:
        attributes = {name: attribute for name, (attribute, _) in bound.items()}
        if not node.domain and node.op_type in ("Constant", "ConstantOfShape"):
            held = [self._constant(attribute) for attribute in attributes.values()]
            if node.op_type == "Constant":
                return InferenceResult(held[:1])
            inputs = (*inputs[:1], held[0] if held else Fact("float32", (1,), (0.0,)))
        step = Step(node.op_type, self.opset(node), inputs, attributes, len(node.outputs))
        try:
            facts = _by_rule(step, node.domain)
            if facts is None:
                facts = infer_with_onnx(
                    step, node.domain, {name: proto for name, (_, proto) in bound.items()}
                )
            facts = list(map(_checked, facts))
        except ShapeMismatchError as error:
            return InferenceResult([], "failure", str(error), is_own=True)
        except _MALFORMED:
            return InferenceResult([])
        is_own = not node.domain and node.op_type in _SIZED_BY_DATA
        reason: Reason = "data" if is_own or step.needs_data else "operator"
        deciding = tuple(range(len(inputs))) if is_own else _deciding(step) if step.needs_data else ()
        return InferenceResult(facts, reason, "", is_own, combined([tuple(step.conditions)]), (), deciding)

    def _constant(self, attribute: Attribute) -> Fact:
        if isinstance(attribute.value, Tensor):
            return stored_fact(self._source, attribute.value)
        if attribute.type not in LITERAL_TYPES:
            return NOTHING
        dtype, shape, held = literal_tensor(attribute)
        if dtype == "string" or len(held) > MOST_ELEMENTS:
            return Fact(dtype, shape)
        return Fact(dtype, shape, tuple(converted(each, dtype) for each in held))


def signature(bound: Bound) -> tuple[tuple[str, bytes], ...]:
    return tuple((name, proto.SerializeToString()) for name, (_, proto) in bound.items())


def _deciding(step: Step) -> tuple[int, ...]:
    """List the inputs that a rule could not read or, if it did not say, all that could hold sizes."""
    return tuple(step.unread) or tuple(
        slot
        for slot, fact in enumerate(step.inputs)
        if fact
        and (fact.kind == "sequence" or (fact.dtype in ("int64", "int32") and len(fact.shape or ()) <= 1))
    )


def _by_rule(step: Step, domain: str) -> list[Fact] | None:
    own = RULES.get((domain, step.op_type))
    try:
        found = own(step) if own else None
    except (NotKnownError, *_MALFORMED):
        return None
    if found is None:
        return None
    return [found] if isinstance(found, Fact) else [fact or NOTHING for fact in found]


def _checked(fact: Fact) -> Fact:
    """Apply the limits on rank, dims and element count to a rule's result."""
    if fact.shape is None or len(fact.shape) > _MOST_DIMS:
        return fact._replace(shape=None, elements=None)
    if any(isinstance(dim, float) for dim in fact.shape):  # Sizes were given in a tensor of the wrong type.
        return fact._replace(shape=(None,) * len(fact.shape), elements=None)
    if any(dim is not None and highest(dim) < 0 for dim in fact.shape):
        raise ShapeMismatchError(f"The result would have a negative size: {shape_text(fact.shape)}.")
    shape = tuple(None if dim is None or lowest(dim) >= 2**63 else dim for dim in fact.shape)
    elements = fact.elements
    if elements is not None:
        count = math.prod(dim if isinstance(dim, int) else MOST_ELEMENTS + 1 for dim in shape)
        if count != len(elements) or count > MOST_ELEMENTS or set(elements) == {None}:
            elements = None
    return fact._replace(shape=shape, elements=elements)
