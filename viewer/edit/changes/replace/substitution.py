"""Puts one operator in the place of each of some subgraphs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from onnx import NodeProto, defs, helper, numpy_helper

from viewer.edit.changes import naming
from viewer.edit.changes.change import EditReport
from viewer.edit.changes.new_nodes import check_operands, new_node
from viewer.edit.changes.operands import readable_value
from viewer.edit.changes.opset import ConvertOpset
from viewer.edit.changes.pruning import Pruning
from viewer.edit.changes.replace.patterns import Call
from viewer.edit.changes.replace.subgraph import Subgraph
from viewer.edit.changes.scopes import check_writable, claim_name
from viewer.edit.changes.shapes import best_type
from viewer.edit.changes.stored_types import is_storable, put_type, stored_types
from viewer.edit.changes.validity import Validity
from viewer.edit.draft import Draft
from viewer.formats.onnx.fields import domain_name
from viewer.formats.onnx.types import value_type
from viewer.ir import Node, Value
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
        self._attributes, self._validity = attributes, Validity(draft)
        self._pruning, self._stored, self._shapes = Pruning(draft), stored_types(draft), draft.shapes()
        self._taken = {node.name for node in self._model.nodes}
        self._derived: dict[str, dict[str, Any]] = {}
        """The attributes that were derived for each new node, by its name."""
        self._outputs: list[Value] = []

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
        self._derived[name] = call.attributes
        outputs = [value.name for value in part.outputs]
        pruning.replace(
            last, [*constants, helper.make_node("Pending", names, outputs, name, domain=_PENDING)]
        )
        for old in others:
            pruning.remove(old)
        for value in filter(None, last.outputs):
            if value not in part.outputs:
                pruning.forget_type(value)
        for value in part.outputs:
            check_writable(self._draft, value)
            self._store_type(value)
        self._outputs += part.outputs
        return names

    def _name(self, nodes: list[Node]) -> str:
        """Name the node after the nodes' common scope, so that it stays in their module."""
        shared = os.path.commonprefix([node.name for node in nodes])  # noqa: RUF071
        return claim_name(shared[: shared.rfind("/") + 1] + self._op_type, self._taken)

    def _input(self, word: str, part: Subgraph, call: Call) -> Any:
        if not word:
            return None
        is_position = word.isascii() and word.isdecimal() and len(word) < 10
        if is_position and int(word) < len(call.inputs):
            return call.inputs[int(word)]
        if is_position and not naming.values_named(self._model, word):
            names = [getattr(each, "name", "omitted" if each is None else "ones") for each in call.inputs]
            raise naming.unknown(
                "No input has the position", word, (f"{at} ({each})" for at, each in enumerate(names))
            )
        return readable_value(self._draft, part.nodes[0].graph, word)

    def _store_type(self, value: Value) -> None:
        """Store an output's type, so that shapes go on after an operator that cannot be inferred."""
        known = self._shapes.of(value) if value.graph.top is self._model.main else None
        if known and is_storable(known):
            infos = self._stored.get(value) or [
                self._draft.graph_proto(value.graph).value_info.add(name=value.name)
            ]
            for info in infos:
                put_type(info.type, best_type(value_type(info.type), known))

    def finish(self, report: EditReport, *, keeps_results: bool) -> None:
        draft, changed = self._draft, set[str]()
        self._pruning.finish(still_made=self._outputs)
        draft.refresh()
        self._raise_opset(report)
        given = {key.partition(":")[0] for key in self._attributes}
        for node in (each for each in draft.source.model.nodes if each.domain == _PENDING):
            derived = {key: value for key, value in self._derived[node.name].items() if key not in given}
            built, schema = new_node(
                draft, node.graph, self._op_type, self._domain, {**derived, **self._attributes}
            )
            proto = draft.node_proto(node)
            proto.ClearField("domain")
            proto.MergeFrom(built)
            check_operands(proto, schema)
            if schema and not keeps_results:
                changed.update(proto.output)
        self._validity.require(changed, report)

    def _raise_opset(self, report: EditReport) -> None:
        """Convert to the first opset that has a standard operator, if the model's opset is older."""
        if self._domain or (now := self._model.opsets.get("")) is None:
            return
        later = range(now, defs.onnx_opset_version() + 1)
        if (first := next((each for each in later if find_schema("", self._op_type, each)), now)) > now:
            ConvertOpset(first).apply(self._draft, report)
            self._draft.refresh()
