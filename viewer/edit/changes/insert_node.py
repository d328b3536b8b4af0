"""Insert a node on an edge."""

from __future__ import annotations

from typing import Any

from onnx import FunctionProto, NodeProto, defs

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.literals import parse_literal
from viewer.edit.changes.new_nodes import called_function, check_operands, new_node
from viewer.edit.changes.operands import constant_dtype, operand_type, readable_value
from viewer.edit.changes.pruning import rename_sharded, require_unique_names
from viewer.edit.changes.scopes import claim_name, free_name
from viewer.edit.changes.validity import Validity
from viewer.edit.draft import Draft
from viewer.ir import Graph, Node, Value
from viewer.ir.text import counted
from viewer.tensors.elements import Array

_EDGE = "_"


class InsertNode(Edit, tag="insert_node"):
    value: str
    op_type: str
    domain: str = ""
    consumer: str | None = None
    """The one node that reads the new result. By default all consumers do, and the graph's outputs.

    If `value` is an output of the model, its own name here means that output alone.
    """
    attributes: dict[str, Any] = {}  # noqa: RUF012
    """Values as `SetAttribute` takes them, by `NAME` or `NAME:TYPE`."""
    inputs: list[str] = []  # noqa: RUF012
    """The operands after `value`: a value's name, a constant such as `[1,2]` or `int64:0`, or "" to omit one.

    `_` stands for `value`, if that is not the first operand.
    """
    name: str | None = None

    def apply(self, draft: Draft, report: EditReport) -> None:
        require_unique_names(draft)
        model, validity = draft.source.model, Validity(draft)
        value, consumer, readers = self._edge(draft)
        graph, taken = consumer.graph if consumer else value.graph, {each.name for each in model.values}
        node, schema = new_node(draft, graph, self.op_type, self.domain, self.attributes)
        names = {each.name for each in graph.nodes}
        if self.name and self.name in names:
            raise refusal(f"There is a node named {self.name} already. Choose another name.")
        node.name = self.name or free_name(f"{_stem(value)}_{self.op_type}", names | taken)
        # An output of the model keeps its name, so there the old value gets the new name.
        is_output = consumer is None and value in model.main.outputs
        if is_output and value.producer is None:
            raise refusal(
                f"No node makes the output {value.name}, so it cannot keep its name. Name a consumer."
            )
        fresh = claim_name(f"{node.name}_{'input' if is_output else 'output'}", taken)
        old, new = (fresh, value.name) if is_output else (value.name, fresh)
        constants = self._add_operands(draft, graph, node, schema, value, old, taken)
        others = range(1, schema.min_output if schema else 1)
        node.output.extend([new, *(claim_name(f"{node.name}_output_{at}", taken) for at in others)])
        check_operands(node, schema)
        for reader, slot in value.uses:
            draft.node_proto(reader).input[slot] = name = new if reader in readers else old
            rename_sharded(draft.node_proto(reader), {value.name: name})
        if is_output and value.producer:
            draft.node_proto(value.producer).output[value.producer.outputs.index(value)] = old
            rename_sharded(draft.node_proto(value.producer), {new: old})
        elif consumer is None:
            _redirect_outputs(draft, value, new)
        draft.graph_proto(graph).node.insert(_position(graph, value, consumer), node)
        for name, array in constants.items():
            draft.add_tensor(graph, name, array)
        place = f"before {naming.place(consumer)}" if consumer else f"after {old}{naming.where(graph)}"
        kept = f" The output {new} is now its result." * is_output
        report.done.append(f"Inserted the {self.op_type} node {node.name} {place}.{kept}")
        if is_output:
            validity.require([new], report)
        else:
            validity.require_inserted(old, new, report)

    def _edge(self, draft: Draft) -> tuple[Value, Node | None, set[Node]]:
        """Return the value, the consumer if one is named, and the nodes that will read the new result."""
        model = draft.source.model
        is_port = self.consumer == self.value and any(each.name == self.value for each in model.main.outputs)
        if self.consumer is None or is_port:
            graph = naming.find_value(model, self.value).graph
            value = readable_value(draft, graph, self.value)
            return value, None, set() if is_port else {use.node for use in value.uses}
        consumer = naming.find_node(model, self.consumer)
        value = readable_value(draft, consumer.graph, self.value)
        if value not in (*consumer.inputs, *consumer.captures):
            names = (each.name for each in consumer.inputs if each)
            raise naming.unknown(f"No input of {naming.place(consumer)} is named", self.value, names)
        nested = (node for body in consumer.subgraphs for graph in body.with_nested() for node in graph.nodes)
        return value, consumer, {consumer, *nested}

    def _add_operands(
        self,
        draft: Draft,
        graph: Graph,
        node: NodeProto,
        schema: defs.OpSchema | None,
        edge: Value,
        edge_name: str,
        taken: set[str],
    ) -> dict[str, Array]:
        """Fill in the node's inputs, and return the constants that it needs."""
        model, words = draft.source.model, self.inputs if _EDGE in self.inputs else [_EDGE, *self.inputs]
        function = called_function(model, node.op_type, node.domain)
        if function and len(words) > len(function.inputs):
            raise refusal(f"The function {function.name} has only {counted(len(function.inputs), 'input')}.")
        # Old exporters name values by numbers, so a number is always a constant, and `v:12` is a value.
        literals = [parse_literal(word) for word in words]
        values = [
            edge if word == _EDGE else readable_value(draft, graph, word) if word and not literal else None
            for word, literal in zip(words, literals, strict=True)
        ]
        types, constants = [operand_type(draft, value) for value in values], {}
        for slot, (literal, value) in enumerate(zip(literals, values, strict=True)):
            if literal:
                node.input.append(name := claim_name(f"{node.name}_input_{slot}", taken))
                constants[name] = literal.array(constant_dtype(literal, schema, slot, types))
            else:
                node.input.append(edge_name if value is edge else value.name if value else "")
        return constants


def _position(graph: Graph, value: Value, consumer: Node | None) -> int:
    if consumer:
        return graph.nodes.index(consumer)
    return graph.nodes.index(value.producer) + 1 if value.producer else 0


def _stem(value: Value) -> str:
    """A slash in a node's name puts it in a module, so the path stays only if the producer has one too."""
    is_in_module = value.producer and "/" in (value.producer.name or value.name)
    return value.name if is_in_module else value.name.rpartition("/")[2]


def _redirect_outputs(draft: Draft, value: Value, name: str) -> None:
    """Make subgraphs and functions return the new result. Their outputs are matched by position."""
    for graph in value.graph.with_nested():
        proto = draft.graph_proto(graph)
        for slot in (slot for slot, output in enumerate(graph.outputs) if output is value):
            if isinstance(proto, FunctionProto):
                proto.output[slot] = name
            else:
                proto.output[slot].name = name
