"""Follows branches, loops and calls to find the nodes that fail and the dims that must be equal."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from viewer.formats.onnx import Source
from viewer.ir import CallStack, Dim, Graph, Node, Value, ValueType
from viewer.ir.constants import constant_tensor
from viewer.ir.graph import ancestors
from viewer.ir.instances import passed_value
from viewer.ir.sizes import Sizes
from viewer.shapes import (
    Shapes,
    indices,  # noqa: F401 - The import adds its checks to CHECKS.
)
from viewer.shapes.facts import Fact, from_type
from viewer.shapes.formula import as_size, newest, unknown
from viewer.shapes.inputs import Inputs, overwritten_constants, stored_fact
from viewer.shapes.operators import Bound, Operators, signature
from viewer.shapes.requirements import CHECKS, Equal, required
from viewer.shapes.step import ShapeMismatchError, Step

_MOST = 1000
_DEEPEST = 100


class Misfit(NamedTuple):
    """A node whose operands do not fit it, so that running it fails."""

    node: Node
    calls: CallStack
    message: str
    is_certain: bool = True
    """False if the node is in a branch that a run can avoid."""


class DimConstraint(NamedTuple):
    """An equality between dims that must hold for any run to succeed."""

    node: Node
    calls: CallStack
    equal: Equal


@dataclass(slots=True)
class Survey:
    misfits: list[Misfit] = field(default_factory=list)
    needs: list[DimConstraint] = field(default_factory=list)


def survey(source: Source, shapes: Shapes) -> Survey:
    """Find what `shapes.failures` misses: requirements that inference skips, and failures inside branches."""
    if not shapes.is_refined:
        return Survey()
    return _Surveyor(source, shapes).graph(source.model.main, (), {}, in_branch=False, depth=0)


def misfits_of(source: Source, shapes: Shapes, node: Node) -> list[Misfit]:
    """Survey only one node of the main graph."""
    return _Surveyor(source, shapes).nodes([node], (), {}, in_branch=False, depth=0).misfits


class _Surveyor:
    def __init__(self, source: Source, shapes: Shapes) -> None:
        self._source, self._shapes = source, shapes
        self._operators, self._inputs = Operators(source), Inputs(source, Sizes())
        self._overwritten = overwritten_constants(source)
        self._known = cache(self._parse)
        self._checked: dict[object, tuple[str, list[Equal]]] = {}
        self._called: dict[tuple[int, bool], tuple[int, Survey]] = {}

    def graph(self, graph: Graph, calls: CallStack, bound: Bound, *, in_branch: bool, depth: int) -> Survey:
        return self.nodes(graph.nodes, calls, bound, in_branch=in_branch, depth=depth)

    def nodes(
        self, nodes: list[Node], calls: CallStack, bound: Bound, *, in_branch: bool, depth: int
    ) -> Survey:
        """Check nodes of one graph.

        With `in_branch`, infer each again, as inference drops failures in branches.
        """
        found = Survey()
        for node in nodes if depth < _DEEPEST else ():
            if node.function is not None:
                inner = self._call(node, node.function, calls, bound, in_branch, depth + 1)
            elif node.subgraphs:
                inner = self._control(node, calls, bound, in_branch, depth + 1)
            elif (in_branch and node.inputs) or (not node.domain and node.op_type in CHECKS):
                inner = self._node(node, calls, bound, in_branch)
            else:
                continue
            found.misfits += inner.misfits[: _MOST - len(found.misfits)]
            found.needs += inner.needs[: _MOST - len(found.needs)]
        return found

    def _call(
        self, node: Node, function: Graph, calls: CallStack, outer: Bound, in_branch: bool, depth: int
    ) -> Survey:
        calls = (*calls, node)
        if (identity := self._shapes.call_identity(calls)) is None:
            return Survey()
        if (identity, in_branch) not in self._called:
            defaults = getattr(self._source.graph_proto(function), "attribute_proto", ())
            bound = {each.name: (a, each) for each in defaults if (a := function.parameters.get(each.name))}
            bound.update(self._operators.bound(node, outer))
            first = self.graph(function, calls, bound, in_branch=in_branch, depth=depth)
            self._called[identity, in_branch] = len(calls), first
        skipped, first = self._called[identity, in_branch]
        return Survey(
            [each._replace(calls=calls + each.calls[skipped:]) for each in first.misfits],
            [each._replace(calls=calls + each.calls[skipped:]) for each in first.needs],
        )

    def _control(self, node: Node, calls: CallStack, bound: Bound, in_branch: bool, depth: int) -> Survey:
        runs = {body: self._shapes.runs(body, calls) for body in node.subgraphs}
        is_choice = node.op_type == "If" and not node.domain and set(runs.values()) == {None}
        bodies = [
            self.graph(body, calls, bound, in_branch=in_branch or is_choice, depth=depth)
            for body, count in runs.items()
            if count != 0
        ]
        misfits = [each for body in bodies for each in body.misfits]
        needs = [each for body in bodies for each in body.needs]
        if not is_choice:
            return Survey(misfits, needs if all(isinstance(n, int) for n in runs.values()) else [])
        if misfits and not all(any(each.is_certain for each in body.misfits) for body in bodies):
            misfits = [] if _may_test_sizes(node) else [each._replace(is_certain=False) for each in misfits]
        common = set.intersection(*({each.equal for each in body.needs} for body in bodies))
        return Survey(misfits, [each for each in needs if each.equal in common])

    def _node(self, node: Node, calls: CallStack, bound: Bound, in_branch: bool) -> Survey:
        inputs = tuple([self._fact(value, calls) for value in node.inputs])
        given = self._operators.bound(node, bound)
        key = (node.op_type, node.domain, node.graph, inputs, signature(given), len(node.outputs), in_branch)
        if key not in self._checked:
            message = self._operators.apply(node, inputs, bound).message if in_branch else ""
            self._checked[key] = (message, []) if message or node.domain else self._check(node, inputs, given)
        message, equalities = self._checked[key]
        misfits = [Misfit(node, calls, message)] if message else []
        return Survey(misfits, [DimConstraint(node, calls, each) for each in equalities])

    def _check(self, node: Node, inputs: tuple[Fact | None, ...], given: Bound) -> tuple[str, list[Equal]]:
        attributes = {name: attribute for name, (attribute, _) in given.items()}
        step = Step(node.op_type, self._operators.opset(node), inputs, attributes, len(node.outputs))
        try:
            return "", list(filter(_has_symbols_only, required(step)))
        except ShapeMismatchError as error:
            return str(error), []

    def _fact(self, operand: Value | None, within: CallStack) -> Fact | None:
        value, calls = passed_value(operand, within)
        if value is None:
            return None
        if value in self._overwritten:
            return self._overwritten[value]
        contents = self._shapes.contents(value, calls)
        if contents is None and (tensor := constant_tensor(value, defaults="never")) is not None:
            return stored_fact(self._source, tensor)
        fact = self._known(self._shapes.of(value, calls), contents)
        if fact.shape is not None and None in fact.shape:
            return fact._replace(shape=tuple([unknown() if size is None else size for size in fact.shape]))
        return fact

    def _parse(self, known: ValueType | None, contents: tuple[Dim, ...] | None) -> Fact:
        named = self._inputs.size_named
        fact = from_type(known, named)
        shape = fact.shape and tuple(None if size is None else as_size(size) for size in fact.shape)
        elements = [named(each) if isinstance(each, str) else each for each in contents or ()]
        return fact._replace(shape=shape, elements=None if contents is None else tuple(elements))


def _has_symbols_only(equal: Equal) -> bool:
    return not newest(equal.a) and not newest(equal.b)


def _may_test_sizes(branching: Node) -> bool:
    """Tell whether an If's condition may depend on shapes, and so may keep bad operands out of a branch."""
    for value in ancestors(branching.inputs):
        if node := value.producer:
            if node.op_type in ("Shape", "Size", "SequenceLength") or node.function or node.subgraphs:
                return True
        elif value.is_input and value.graph.kind != "main":
            return True
    return False
