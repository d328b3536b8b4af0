"""Remove a node, and connect its consumers to its input."""

from __future__ import annotations

from onnx import FunctionProto

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.downstream import Before, report_effects, update_types
from viewer.edit.changes.scopes import check_writable, forget_name, meaning, name_conflicts, rename_value
from viewer.edit.draft import Draft
from viewer.ir import Model, Node, Value
from viewer.ir.constants import constant_tensor
from viewer.ir.text import type_text

_FIRST_FULL_IDENTITY = 16
"""From this opset on, Identity takes sequences and optionals."""


class RemoveNode(Edit, tag="remove_node"):
    node: str
    input: str | None = None
    """The input that takes the place of the node's result."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        model = draft.source.model
        node = naming.find_node(model, self.node)
        title = naming.place(node)
        used = [value for value in node.outputs if value and (value.uses or _is_output(model, value))]
        if not used:
            _delete(draft, node)
            report.done.append(f"Removed {title}, whose results nothing read.")
            return
        if others := [value.name for value in used if value is not node.outputs[0]]:
            raise refusal(
                f"Only a node's first output can be bypassed, and {title} also makes "
                f"{naming.listed(others)}. Remove what reads that first."
            )
        result, before, was_identity = used[0], Before(draft), node.op_type == "Identity"
        given = _choose(draft, node, result, self.input, title)
        old, new = draft.shapes().of(result), draft.shapes().of(given)
        node = _pass_through(draft, node, given, before)
        how = _bridge(draft, node)
        if how is None and was_identity:
            raise refusal(f"The input and result of {title} must both keep their names, so it must stay.")
        how = how or f"An Identity of {given.name} replaces it, since both names must stay."
        report.done.append(f"Removed {title}. {how}")
        draft.refresh()
        if old and new and old != new:
            report.warnings.append(
                f"The consumers of {title} read {type_text(old)}, and now get {type_text(new)}."
            )
        report_effects(draft, before, report)


def _is_output(model: Model, value: Value) -> bool:
    return any(value in graph.outputs for graph in model.graphs)


def _choose(draft: Draft, node: Node, result: Value, name: str | None, title: str) -> Value:
    """Choose the first input with the output's element type, preferring a computed value to a weight."""
    inputs = [value for value in node.inputs if value and value is not result]
    if not inputs:
        raise refusal(f"{result.name} is in use, and {title} has no input to take its place.")
    if name is not None:
        for value in inputs:
            if value.name == name:
                return value
        raise naming.unknown(f"No input of {title} is named", name, (value.name for value in inputs))

    def dtype(value: Value) -> str | None:
        known = draft.shapes().of(value)
        return known.dtype if known else None

    wanted = dtype(result)

    def unfitness(value: Value) -> tuple[bool, bool]:
        is_other = bool(wanted) and dtype(value) not in (wanted, None)
        is_weight = constant_tensor(value, defaults="fixed_shape") is not None
        # The first operand is the data even where the type changes, as in DequantizeLinear.
        is_parameter = is_weight and value is not inputs[0]
        return is_parameter, is_other or is_weight

    return min(inputs, key=unfitness)


def _pass_through(draft: Draft, node: Node, given: Value, before: Before) -> Node:
    """Turn the node into an Identity, and update the stored types downstream of it."""
    result, shapes = node.outputs[0], draft.shapes()
    assert result is not None
    check_writable(draft, given)
    check_writable(draft, result)
    old, conflicts = (shapes.of(result), shapes.contents(result)), len(shapes.conflicts)
    is_same = old[0] is not None and old == (shapes.of(given), shapes.contents(given))
    _forget_results(draft, node, result)
    proto = draft.node_proto(node)
    for field in ("input", "output", "attribute", "domain", "overload"):
        proto.ClearField(field)
    proto.op_type = "Identity"
    proto.input.append(given.name)
    proto.output.append(result.name)
    if len(draft.source.model.values) != len(draft.refresh().model.values):
        before.types.clear()  # Value indexes have changed.
    if not is_same or len(draft.shapes().conflicts) > conflicts:
        update_types(draft, filter(None, draft.source.model.nodes[node.index].outputs), before)
    return draft.source.model.nodes[node.index]


def _bridge(draft: Draft, identity: Node) -> str | None:
    """Remove the Identity and return a sentence that says how, or return None if it must stay."""
    model, (given,), (result,) = draft.source.model, identity.inputs, identity.outputs
    assert given is not None and result is not None
    if not _is_output(model, result):
        if all(meaning(model, use.node.graph, given.name) is given for use in result.uses):
            for reader, slot in result.uses:
                draft.node_proto(reader).input[slot] = given.name
            _delete(draft, identity)
            return f"The consumers of {result.name} now read {given.name}."
    elif _may_take_name(model, given, result):
        forget_name(draft, given.graph, given.name, given)
        rename_value(draft, given, result.name)
        _delete(draft, identity, keep=result)
        return f"{given.name} is now called {result.name}, so that the output keeps its name."
    top = draft.graph_proto(identity.graph.top)
    imports = top.opset_import if isinstance(top, FunctionProto) else draft.proto.opset_import
    if imports and not any(each.domain in ("", "ai.onnx") for each in imports):
        imports.add(domain="", version=identity.graph.opsets.get("", _FIRST_FULL_IDENTITY))
    return None


def _may_take_name(model: Model, given: Value, result: Value) -> bool:
    is_inner = given.producer is not None and given.graph is result.graph and not _is_output(model, given)
    return is_inner and name_conflicts(model, given.graph, result.name) == [result]


def _delete(draft: Draft, node: Node, keep: Value | None = None) -> None:
    _forget_results(draft, node, keep)
    del draft.graph_proto(node.graph).node[node.graph.nodes.index(node)]


def _forget_results(draft: Draft, node: Node, keep: Value | None) -> None:
    for value in node.outputs:
        if value is not None and value is not keep:
            forget_name(draft, node.graph, value.name, value)
