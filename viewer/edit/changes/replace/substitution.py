"""Puts one operator in the place of each of some subgraphs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from onnx import FunctionProto, GraphProto, NodeProto, defs, helper, numpy_helper

from viewer.edit.changes import naming
from viewer.edit.changes.attributes import _FORMS, put_value
from viewer.edit.changes.change import EditReport, refusal
from viewer.edit.changes.downstream import Before, downstream_values, report_effects, update_types
from viewer.edit.changes.opset import ConvertOpset
from viewer.edit.changes.pruning import Pruning
from viewer.edit.changes.replace.patterns import Call
from viewer.edit.changes.replace.subgraph import Subgraph
from viewer.edit.changes.scopes import check_writable, claim_name, meaning
from viewer.edit.changes.shapes import best_type
from viewer.edit.changes.stored_types import is_storable, put_type, stored_types
from viewer.edit.draft import Draft
from viewer.formats.onnx.fields import domain_name
from viewer.formats.onnx.types import value_type
from viewer.ir import Graph, Node, Value
from viewer.ops.schemas import find_schema

_PENDING = "viewer.pending"
"""The domain of the new nodes while the opset is converted, so that the conversion leaves them alone."""


class Substitution:
    """Call `add` for each subgraph, and then `finish`."""

    def __init__(
        self, draft: Draft, op_type: str, domain: str, attributes: Mapping[str, Any], inputs: Sequence[str]
    ) -> None:
        self._draft, self._model = draft, draft.source.model
        self._op_type, self._domain, self._inputs = op_type, domain_name(domain), inputs
        self._schema = self._find_schema()
        self._attributes = NodeProto()
        for name, value in attributes.items():
            self._add_attribute(name, value)
        self._pruning, self._stored, self._shapes = Pruning(draft), stored_types(draft), draft.shapes()
        self._before = Before(draft)
        self._before.types.clear()  # Value indexes change.
        self._taken = {node.name for node in self._model.nodes}
        self._names: set[str] = set()
        self._outputs: list[Value] = []

    def _find_schema(self) -> defs.OpSchema | None:
        """Return the schema at the model's opset, or else the first later one."""
        if not self._op_type:
            raise refusal("Name the operator that replaces the nodes.")
        versions = range(self._model.opsets.get(self._domain, 1), defs.onnx_opset_version() + 1)
        found = (find_schema(self._domain, self._op_type, each) for each in (versions.start, *versions))
        schema = next((each for each in found if each and not each.deprecated), None)
        if schema is None and not self._domain:
            raise refusal(
                f'The installed onnx has no standard operator "{self._op_type}" for this opset. '
                "Give a custom operator a domain, such as trt.plugins."
            )
        return schema

    def _add_attribute(self, given: str, value: Any) -> None:
        name, _, typed = given.rpartition(":")
        name, kind = (name, typed) if name and typed in _FORMS else (given, None)
        if self._schema:
            if name not in self._schema.attributes:
                raise naming.unknown(
                    f"{self._op_type} has no attribute", name, sorted(self._schema.attributes)
                )
            kind = kind or self._schema.attributes[name].type.name.lower()
        put_value(self._attributes.attribute.add(name=name), kind, value, f"{name} of {self._op_type}")

    def add(self, part: Subgraph, call: Call) -> list[str]:
        """Record one replacement, and return the names of the new node's inputs."""
        *others, last = part.nodes
        name, pruning, constants, names = (
            self._name(part.nodes),
            self._pruning,
            list[NodeProto](),
            list[str](),
        )
        for slot in range(len(last.inputs)):
            pruning.rewire(last, slot, None)
        for each in [self._input(word, part, call) for word in self._inputs] or call.inputs:
            if isinstance(each, Value):
                check_writable(self._draft, each)
                pruning.inputs(last).append(None)
                pruning.rewire(last, -1, each)
                names.append(each.name)
            elif each is None:
                names.append("")
            else:
                names.append(pruning.fresh_name(f"{name}_scale"))
                constants.append(
                    helper.make_node("Constant", [], names[-1:], value=numpy_helper.from_array(each))
                )
        given = {each.name for each in self._attributes.attribute}
        derived = {key: value for key, value in call.attributes.items() if key not in given}
        outputs = [value.name for value in part.outputs]
        node = helper.make_node(self._op_type, names, outputs, name, domain=_PENDING, **derived)
        node.attribute.extend(self._attributes.attribute)
        pruning.replace(last, [*constants, node])
        for old in others:
            pruning.remove(old)
        for value in filter(None, last.outputs):
            if value not in part.outputs:
                pruning.forget_type(value)
        for value in part.outputs:
            check_writable(self._draft, value)
            self._store_type(value)
        self._outputs += part.outputs
        self._import_domain(last.graph)
        return names

    def _name(self, nodes: list[Node]) -> str:
        """Name the node after the nodes' common scope, so that it stays in their module."""
        shared = os.path.commonprefix([node.name for node in nodes])  # noqa: RUF071
        name = claim_name(shared[: shared.rfind("/") + 1] + self._op_type, self._taken)
        self._names.add(name)
        return name

    def _input(self, word: str, part: Subgraph, call: Call) -> Any:
        if not word:
            return None
        is_position = word.isascii() and word.isdecimal() and len(word) < 10 and int(word) < len(call.inputs)
        if is_position:
            return call.inputs[int(word)]
        value = meaning(self._model, part.nodes[0].graph, word.removeprefix("v:"))
        if value is None:
            choices = [f"{at} ({getattr(each, 'name', 'ones')})" for at, each in enumerate(call.inputs)]
            raise naming.unknown("The new node cannot read", word, choices)
        made = [each for node in part.nodes for each in node.outputs if each]
        if value not in part.inputs and value in downstream_values(self._model, made):
            raise refusal(f"{value.name} depends on the replaced nodes, so reading it would make a cycle.")
        return value

    def _store_type(self, value: Value) -> None:
        """Store an output's type, so that shapes go on after an operator that cannot be inferred."""
        known = self._shapes.of(value) if value.graph.top is self._model.main else None
        if known and is_storable(known):
            infos = self._stored.get(value) or [
                self._draft.graph_proto(value.graph).value_info.add(name=value.name)
            ]
            for info in infos:
                put_type(info.type, best_type(value_type(info.type), known))

    def _import_domain(self, graph: Graph) -> None:
        top = self._draft.graph_proto(graph.top)
        version = self._model.opsets.get(self._domain) or (self._schema.since_version if self._schema else 1)
        for owner in (self._draft.proto, *([top] if isinstance(top, FunctionProto) else [])):
            if all(domain_name(each.domain) != self._domain for each in owner.opset_import):
                owner.opset_import.add(domain=self._domain, version=version)

    def finish(self, report: EditReport, *, keeps_results: bool) -> None:
        draft, schema = self._draft, self._schema
        self._pruning.finish(still_made=self._outputs)
        self._sort()
        if schema and not self._domain and schema.since_version > draft.source.model.opsets[""]:
            ConvertOpset(schema.since_version).apply(draft, report)
            draft.refresh()
        for node in self._new_nodes():
            proto = draft.node_proto(node)
            proto.ClearField("domain")
            if self._domain:
                proto.domain = self._domain
        draft.refresh()
        if schema and not keeps_results:
            update_types(draft, [v for node in self._new_nodes() for v in node.outputs if v], self._before)
            report_effects(draft, self._before, report)

    def _new_nodes(self) -> list[Node]:
        return [node for node in self._draft.source.model.nodes if node.name in self._names]

    def _sort(self) -> None:
        """Sort the nodes, since a consumer of one output may have come before the last replaced node."""
        draft = self._draft
        draft.refresh()
        graphs = {node.graph for node in self._new_nodes() if node.graph.sorted_nodes != node.graph.nodes}
        for graph in sorted(graphs, key=lambda each: -each.index):  # Inner graphs first.
            ordered = GraphProto(node=map(draft.node_proto, graph.sorted_nodes))
            del draft.graph_proto(graph).node[:]
            draft.graph_proto(graph).node.extend(ordered.node)
        if graphs:
            draft.refresh()
