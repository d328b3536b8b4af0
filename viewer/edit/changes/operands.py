"""Resolves the input slots and the operands that the user names, and connects them."""

from __future__ import annotations

from collections.abc import Sequence

from onnx import defs

from viewer.edit.changes import naming
from viewer.edit.changes.change import EditReport, refusal
from viewer.edit.changes.literals import Literal
from viewer.edit.changes.pruning import Pruning, rename_sharded
from viewer.edit.changes.scopes import check_writable, meaning
from viewer.edit.draft import Draft
from viewer.ir import CallStack, Graph, Node, Value, ValueType
from viewer.ir.text import counted
from viewer.ops.schemas import schema_of
from viewer.ops.signatures import SCHEMA_DTYPES, parameter_at, signature


def find_slot(node: Node, given: int | str) -> int:
    """Find an input by the value that it reads, by its name in the schema, or by its position."""
    schema, title = schema_of(node), naming.place(node)
    formal = [each.name for each in schema.inputs] if schema else []
    reading = [slot for slot, value in enumerate(node.inputs) if value and value.name == given]
    if isinstance(given, int) or (given.isascii() and given.isdigit() and len(given) < 10):
        slot = int(given)
    elif len(reading) > 1:
        slots = naming.listed(list(map(str, reading)))
        raise refusal(f"{given} is at the inputs {slots} of {title}. Give one of these positions.")
    elif reading or given in formal:
        slot = reading[0] if reading else formal.index(given)
    else:
        names = [*formal, *(value.name for value in node.inputs if value)]
        raise naming.unknown(f"No input of {title} is named", given, names)
    most = schema.max_input if schema else len(node.function.inputs) if node.function else slot + 1
    if not 0 <= slot < min(most, max(len(formal), len(node.inputs) + 1)):
        has = counted(len(node.inputs), "input")
        raise refusal(f"There is no input {slot} of {title}. It has {has}, counted from 0.")
    return slot


def readable_value(draft: Draft, graph: Graph, name: str) -> Value:
    """Find a value that the nodes of a graph can read."""
    model = draft.source.model
    value = meaning(model, graph, name) or naming.find_value(model, name)
    if value.is_undefined:
        raise refusal(f"Nothing makes {value.name}, so it cannot be read. See `viewer check`.")
    if meaning(model, graph, value.name) is not value:
        home, here = (naming.where(each) or " in the main graph" for each in (value.graph, graph))
        raise refusal(f"{value.name}{home} is out of scope{here}. Choose a value that is defined there.")
    check_writable(draft, value)
    return value


def operand_type(draft: Draft, value: Value | None) -> ValueType | None:
    """Infer a value's type. In a function, use the first call."""
    if value is None:
        return None
    pending: list[tuple[Graph, CallStack]] = [(draft.source.model.main, ())]
    seen = set[Graph]()
    for top, calls in pending:
        if top is value.graph.top:
            return draft.shapes().of(value, calls)
        for node in (node for graph in top.with_nested() for node in graph.nodes):
            if node.function and node.function not in seen:
                seen.add(node.function)
                pending.append((node.function, (*calls, node)))
    return value.declared


def constant_dtype(
    literal: Literal, schema: defs.OpSchema | None, slot: int, operands: Sequence[ValueType | None]
) -> str:
    """Choose a new operand's element type: as stated, as the operator requires, or else by its values."""
    parameters = signature(schema.domain, schema.name, schema.since_version)[0] if schema else []
    if literal.dtype or (parameter := parameter_at(parameters, slot)) is None:
        return literal.dtype or literal.natural_dtype
    for at, known in enumerate(operands):
        other = parameter_at(parameters, at)
        if known and known.dtype and other and other.variable and other.variable == parameter.variable:
            return known.dtype
    allowed = sorted(SCHEMA_DTYPES[each] for each in parameter.types if each in SCHEMA_DTYPES)
    choices = (literal.natural_dtype, "float32", "int64")
    return next((each for each in choices if each in allowed), allowed[0] if allowed else choices[0])


def connect(draft: Draft, node: Node, slot: int, new: Value | str, report: EditReport) -> None:
    """Make an input read a value, or a name that the caller will define. Remove what that leaves unused."""
    pruning, proto, old = Pruning(draft), draft.node_proto(node), node.input(slot)
    missing = slot + 1 - len(node.inputs)
    pruning.inputs(node).extend([None] * missing)
    proto.input.extend([""] * missing)
    pruning.rewire(node, slot, None if isinstance(new, str) else new)
    proto.input[slot] = new if isinstance(new, str) else new.name
    if old and old.name not in proto.input:
        rename_sharded(proto, {old.name: proto.input[slot]})
    fed = [value for value in draft.source.model.main.inputs if pruning.is_read(value) or value is old]
    pruning.finish()
    if unread := [value.name for value in fed if not pruning.is_read(value)]:
        report.warnings.append(f"Nothing reads {naming.listed(unread)} now, but the model's inputs are kept.")


def results(node: Node) -> list[str]:
    """Name the values whose types follow from a node's operands."""
    bodies = [*node.subgraphs, *filter(None, [node.function])]
    fed = [value for body in bodies for value in body.inputs[2 * (node.op_type == "Loop") :]]
    return [value.name for value in (*node.outputs, *fed) if value]
