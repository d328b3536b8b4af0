"""What the page's edit forms need to know about the model and its selected part."""

from __future__ import annotations

from msgspec import Struct

from viewer.errors import ViewerError
from viewer.grouping import Group
from viewer.grouping.patterns.matchers import MATCHERS
from viewer.inspector.details.context import Context
from viewer.inspector.details.entries import short_contents
from viewer.ir import Graph, Node, Value
from viewer.ir.constants import constant_data
from viewer.ir.dtypes import DTYPES
from viewer.ir.text import type_text
from viewer.ops.docs import operator_doc, parameters_by_slot
from viewer.ops.forms import AttributeField, Operator, attribute_fields, first_line, operators
from viewer.shapes.input_dims import is_symbol


class Slot(Struct):
    """One input of a node."""

    node: str
    """The node's key."""
    node_name: str
    position: int
    operand: str
    doc: str
    value: str = ""
    type: str = ""
    is_constant: bool = False
    contents: str = ""


class NodeFacts(Struct):
    op_type: str
    has_schema: bool
    attributes: list[AttributeField]
    inputs: list[Slot]
    """They include the optional inputs that the node omits."""


class ValueFacts(Struct):
    key: str
    name: str
    type: str
    dtype: str
    dims: list[int | str | None] | None
    is_input: bool
    is_output: bool
    is_in_main: bool
    is_constant: bool
    contents: str
    consumers: list[Slot]


class ModelFacts(Struct):
    opset: int | None
    fields: dict[str, str]
    metadata: dict[str, str]
    symbols: list[str]
    has_batch_norm: bool
    has_initializer_inputs: bool


class Editable(Struct):
    dtypes: list[str]
    operators: list[Operator] = []
    name: str = ""
    pattern: str = ""
    model: ModelFacts | None = None
    node: NodeFacts | None = None
    value: ValueFacts | None = None
    """The selected value, or the only result of the selected node."""


def editable(context: Context, key: str) -> Editable:
    found = Editable(list(DTYPES.values()))
    if not key:
        found.model = _model(context)
        return found
    match context.keys.find(key) or context.structure.find(key):
        case Node() as node, calls:
            context, graph, found.name = context.through(calls), node.graph, node.name or node.op_type
            doc = operator_doc(node)
            count = max(len(node.inputs), len(doc.inputs) if doc else 0)
            slots = [_slot(context, node, position) for position in range(count)]
            found.node = NodeFacts(node.op_type, bool(doc), attribute_fields(doc, node.attributes), slots)
            if len(results := list(filter(None, node.outputs))) == 1:
                found.value = _value(context, results[0])
            found.pattern = _pattern(context.structure.parent(node))
        case Value() as value, calls:
            graph, found.name, found.value = value.graph, value.name, _value(context.through(calls), value)
        case Group() as group, _:
            graph, found.name, found.pattern = group.graph, group.path or group.name, _pattern(group)
        case Graph() as graph, _:
            found.name = graph.name
        case _:
            raise ViewerError("no_such_part", f"This model has no part called {key[:200]!r}. Select another.")
    found.operators = operators(graph.opsets)
    return found


def _pattern(group: Group | None) -> str:
    """Return the pattern that a group forms, if its matches can be replaced."""
    names = {name for matchers in MATCHERS.values() for name, _ in matchers}
    return group.pattern if group and group.pattern in names else ""


def _slot(context: Context, node: Node, position: int) -> Slot:
    doc = operator_doc(node)
    name, about = parameters_by_slot(doc.inputs, position + 1)[position] if doc else ("", "")
    key, title = context.keys.of(node, context.calls), node.name or node.op_type
    slot = Slot(key, title, position, name or f"input {position}", first_line(about))
    if value := node.input(position):
        slot.value, slot.type = value.name, type_text(context.shapes.of(value, context.calls))
        slot.is_constant = constant_data(value, defaults="always") is not None
        slot.contents = short_contents(context, value) if slot.is_constant else ""
    return slot


def _value(context: Context, value: Value) -> ValueFacts:
    main = context.source.model.main
    known = value.declared if value.is_input else context.shapes.of(value, context.calls)
    is_constant = constant_data(value, defaults="always") is not None
    return ValueFacts(
        key=context.keys.of(value, context.calls),
        name=value.name,
        type=type_text(known),
        dtype=(known and known.dtype) or "",
        dims=None if known is None or known.shape is None else list(known.shape),
        is_input=value in main.inputs,
        is_output=value in main.outputs,
        is_in_main=value.graph is main,
        is_constant=is_constant,
        contents=short_contents(context, value) if is_constant else "",
        consumers=[_slot(context, use.node, use.slot) for use in value.uses],
    )


def _model(context: Context) -> ModelFacts:
    model = context.source.model
    dims = (dim for value in model.main.inputs if value.declared for dim in value.declared.shape or ())
    return ModelFacts(
        opset=model.opsets.get(""),
        fields={
            "doc_string": model.doc,
            "domain": model.domain,
            "graph_name": model.main.name,
            "ir_version": str(model.ir_version),
            "model_version": str(model.version),
            "producer_name": model.producer_name,
            "producer_version": model.producer_version,
        },
        metadata=dict(model.metadata),
        symbols=list(dict.fromkeys(dim for dim in dims if isinstance(dim, str) and is_symbol(dim))),
        has_batch_norm=any(node.op_type == "BatchNormalization" for node in model.nodes),
        has_initializer_inputs=any(value.initializer for value in model.main.inputs),
    )
