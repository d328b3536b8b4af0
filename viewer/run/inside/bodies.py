"""Chooses which bodies of a node to run again for observation, and gives each its inputs.

The node itself has already run whole, so its results are always the runtime's own.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import AttributeProto, ModelProto, NodeProto, TypeProto, helper

from viewer.formats.onnx import Source
from viewer.ir import Graph, Keys, Node, Value
from viewer.ir.instances import NodeInstance, node_instances
from viewer.run.inside.loops import MOST_ITERATIONS, Iterations
from viewer.run.inside.scope import Scope
from viewer.run.measure import place_of
from viewer.run.records import Body, Enclosing
from viewer.run.seeds import is_random, nested_nodes, set_seeds
from viewer.run.stepper import RunFailure, Stepper, without_shape
from viewer.tensors.keys import held_by

_SCAN_WITHOUT_BATCH = 9


def has_body(node: Node) -> bool:
    return bool(node.subgraphs or node.function)


def is_loop(node: Node) -> bool:
    return node.op_type in ("Loop", "Scan") and not node.domain and len(node.subgraphs) == 1


def main_scope(source: Source, stepper: Stepper) -> Scope:
    main, seeded, empty = source.model.main, ModelProto(), stepper.empty_model()
    nodes = list(filter(has_body, main.nodes))
    seeded.graph.node.extend(map(source.node_proto, nodes))
    seeded.functions.extend(source.proto.functions)
    set_seeds(seeded, stepper.seeds)
    functions = {(each.domain, each.name, each.overload): each for each in seeded.functions}
    protos = dict(zip(nodes, seeded.graph.node, strict=True))
    return Scope(source, stepper.shapes, main, empty, functions, protos, stepper.live, stepper.types)


class Bodies:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self.iterations: dict[str, int] = {}
        """The iteration to show, by the key of the loop. The empty key stands for all other loops."""
        self.listed: list[Body] = []

    def scopes(self, outer: Scope, node: Node, has_failed: bool) -> Iterator[Scope]:
        """Yields the executions of the node's bodies that are to be observed, in the order that they ran."""
        if node.function:
            self._list(outer, node, node.function)
            yield self._call(outer, node, node.function)
        elif node.op_type == "If" and not node.domain:
            condition = (flag := node.input(0)) and outer.array(flag)
            if not isinstance(condition, np.ndarray) or condition.size != 1:
                return
            taken = "then_branch" if condition.item() else "else_branch"
            for branch in node.subgraphs:
                self._list(outer, node, branch).ran = branch.parent_attribute == taken
            yield from (self._subgraph(outer, node, b) for b in node.subgraphs if b.parent_attribute == taken)
        elif is_loop(node) and (
            node.op_type == "Loop" or node.graph.opsets.get("", 0) >= _SCAN_WITHOUT_BATCH
        ):
            yield from self._loop(outer, node, has_failed)
        else:
            for graph in node.subgraphs:
                self._list(outer, node, graph).note = "viewer cannot observe the body of this operator."

    def give_up(self, outer: Scope, node: Node, failure: RunFailure) -> None:
        """Records that a body, which ran as a part of its node, does not run on its own."""
        key = self._keys.of(node, outer.calls)
        for body in self.listed if outer.is_shown else ():
            if body.node.key == key and body.ran:
                body.note = f"Not all of its values could be observed: {failure.message}"

    def _list(self, outer: Scope, node: Node, graph: Graph) -> Body:
        place = place_of(self._keys, node, outer.calls)
        assert place
        key = place.key if node.function else self._keys.of(graph, outer.calls)
        body = Body(key, graph.parent_attribute, place, list(outer.path))
        self.listed += [body] * outer.is_shown
        return body

    def _loop(self, outer: Scope, node: Node, has_failed: bool) -> Iterator[Scope]:
        graph = node.subgraphs[0]
        body, loop = self._list(outer, node, graph), Iterations(outer, node)
        count, faults = (None, []) if has_failed else loop.survey()
        if has_failed and (failing := loop.failing()) is not None:
            faults = [failing]
        body.iterations, body.ran = count, count != 0
        if count == 0 or (has_failed and not faults):
            return
        last = faults[0] if has_failed else (count or MOST_ITERATIONS) - 1
        asked = self.iterations.get(body.node.key, self.iterations.get(""))
        wanted = (*faults, 0)[0] if asked is None else asked + last + 1 if asked < 0 else asked
        shown = min(max(wanted, 0), last)
        if count is None and not has_failed:
            body.note = f"Only its first {MOST_ITERATIONS:,} iterations were examined."
        elif shown != wanted:
            body.note = f"It has no iteration {asked}."
        if (shown or any(faults)) and _draws_random(outer, node):
            # A new session would draw the numbers of the first iteration again.
            body.note, shown, faults = "It draws random numbers, so only iteration 0 can be observed.", 0, []
        body.iteration = shown
        for iteration in sorted({shown, *faults}):
            scope = self._subgraph(outer, node, graph, iteration)
            scope.is_shown = outer.is_shown and iteration == shown
            declared = {each.name: each.type for each in outer.source.graph_proto(graph).input}
            for at, (value, fed) in enumerate(zip(graph.inputs, loop.inputs_at(iteration), strict=False)):
                typed = without_shape(declared.get(value.name)) or _type_of(fed, outer, node.input(at))
                scope.live[value], scope.types[value] = fed, typed
            yield scope

    def _subgraph(self, outer: Scope, node: Node, graph: Graph, iteration: int | None = None) -> Scope:
        proto = next(each.g for each in outer.protos[node].attribute if each.name == graph.parent_attribute)
        return self._inner(outer, node, graph, list(proto.node), iteration)

    def _call(self, outer: Scope, node: Node, graph: Graph) -> Scope:
        call = outer.protos[node]
        function = outer.functions[call.domain, call.op_type, call.overload]
        given = {each.name: each for each in (*function.attribute_proto, *call.attribute)}
        passed = {
            value: argument
            for at, value in enumerate(graph.inputs)
            if (argument := node.input(at)) and NodeInstance(node, outer.calls).has_input(at)
        }
        omitted = {value.name for value in graph.inputs if value not in passed}
        scope = self._inner(outer, node, graph, [_bound(each, given, omitted) for each in function.node])
        scope.calls, scope.empty = (*outer.calls, node), ModelProto()
        scope.empty.CopyFrom(outer.empty)
        known = {each.domain for each in outer.empty.opset_import}
        scope.empty.opset_import.extend(each for each in function.opset_import if each.domain not in known)
        scope.weights = weights = {}
        for value, argument in passed.items():
            if argument in outer.live:
                scope.live[value], scope.types[value] = outer.live[argument], outer.types[argument]
            elif held_by(stored := outer.weights.get(argument, argument)):
                weights[value] = stored
        return scope

    def _inner(
        self, outer: Scope, node: Node, graph: Graph, protos: list[NodeProto], iteration: int | None = None
    ) -> Scope:
        key = self._keys.of(node, outer.calls)
        return replace(
            outer,
            graph=graph,
            protos=dict(zip(graph.nodes, protos, strict=True)),
            live=ChainMap({}, outer.live),
            types=ChainMap({}, outer.types),
            path=(*outer.path, Enclosing(key, node.name, node.op_type, graph.parent_attribute, iteration)),
            done=0,
        )


def _bound(proto: NodeProto, given: Mapping[str, AttributeProto], omitted: set[str]) -> NodeProto:
    """Copies a function's node as one call sees it."""
    copy = NodeProto()
    copy.CopyFrom(proto)
    for node in list(nested_nodes([copy])):
        node.input[:] = ["" if name in omitted else name for name in node.input]
        for attribute in [each for each in node.attribute if each.ref_attr_name]:
            if attribute.ref_attr_name in given:
                name = attribute.name
                attribute.CopyFrom(given[attribute.ref_attr_name])
                attribute.name = name
            else:
                node.attribute.remove(attribute)
    return copy


def _type_of(fed: Any, outer: Scope, initial: Value | None) -> TypeProto:
    if isinstance(fed, np.ndarray) or initial is None:
        return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(fed.dtype), None)
    return outer.types[initial]


def _draws_random(scope: Scope, node: Node) -> bool:
    return any(is_random(scope.source.node_proto(each.node)) for each in node_instances(node.subgraphs))
