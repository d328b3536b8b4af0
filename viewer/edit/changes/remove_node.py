"""Remove a node, and have its readers read its input."""

from __future__ import annotations

from onnx import FunctionProto

from viewer.analysis.shapes.calls import constant_tensor
from viewer.edit.changes import naming
from viewer.edit.changes.change import Change, Report, refusal
from viewer.edit.changes.downstream import Before, restate, tell_effects
from viewer.edit.changes.scopes import check_writable, forget_name, meaning, rename_value, rivals
from viewer.edit.draft import Draft
from viewer.model import Model, Node, Value
from viewer.model.text import type_text

_FIRST_FULL_IDENTITY = 16
"""From this opset on, Identity takes sequences and optionals."""


class RemoveNode(Change, tag="remove_node"):
    node: str
    input: str | None = None
    """The input that takes the place of the node's result."""

    def apply(self, draft: Draft, report: Report) -> None:
        model = draft.source.model
        node = naming.find_node(model, self.node)
        title = naming.node_text(node) + naming.where(node.graph)
        used = [value for value in node.outputs if value and (value.uses or _is_output(model, value))]
        if not used:
            _delete(draft, node)
            report.done.append(f"Removed {title}, whose results nothing read.")
            return
        if others := [value.name for value in used if value is not node.outputs[0]]:
            raise refusal(
                f"Only a node's first result can be bridged, and {title} also makes "
                f"{naming.listed(others)}. Remove what reads that first."
            )
        result, before = used[0], Before(draft)
        given = _choose(draft, node, result, self.input, title)
        old, new = draft.shapes().of(result), draft.shapes().of(given)
        conflicts = len(draft.shapes().conflicts)
        kept, how = _bridge(draft, node, given, result)
        report.done.append(f"Removed {title}. {how}")
        model = draft.refresh().model
        before.types.clear()  # Indexes have moved.
        is_same = old is not None and old == new and len(draft.shapes().conflicts) <= conflicts
        if not is_same or before.contents.get(result.index) != before.contents.get(given.index):
            start = meaning(model, model.graphs[node.graph.index], kept)
            restate(draft, filter(None, [start]), before)
        if old and new and old != new:
            report.warnings.append(f"What read {type_text(old)} from {title} now gets {type_text(new)}.")
        tell_effects(draft, before, report)


def _is_output(model: Model, value: Value) -> bool:
    return any(value in graph.outputs for graph in model.graphs)


def _choose(draft: Draft, node: Node, result: Value, name: str | None, title: str) -> Value:
    """The first input of the result's element type, a computed one rather than a weight."""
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
        is_weight = constant_tensor(value) is not None
        # The first operand is the data even where the type changes, as in DequantizeLinear.
        is_parameter = is_weight and value is not inputs[0]
        return is_parameter, is_other or is_weight

    return min(inputs, key=unfitness)


def _bridge(draft: Draft, node: Node, given: Value, result: Value) -> tuple[str, str]:
    """Returns the name that the readers now read, and a sentence."""
    model = draft.source.model
    check_writable(draft, given)
    check_writable(draft, result)
    if not _is_output(model, result):
        if all(meaning(model, use.node.graph, given.name) is given for use in result.uses):
            for reader, slot in result.uses:
                draft.node_proto(reader).input[slot] = given.name
            _delete(draft, node)
            return given.name, f"What read {result.name} now reads {given.name}."
    elif _may_take_name(model, given, result):
        forget_name(draft, given.graph, given.name, given)
        rename_value(draft, given, result.name)
        _delete(draft, node, keep=result)
        return result.name, f"{given.name} takes the name of the output {result.name}."
    _make_identity(draft, node, given, result)
    return result.name, f"An Identity of {given.name} stands in, since both names must stay."


def _may_take_name(model: Model, given: Value, result: Value) -> bool:
    is_inner = given.producer is not None and given.graph is result.graph and not _is_output(model, given)
    return is_inner and rivals(model, given.graph, result.name) == [result]


def _make_identity(draft: Draft, node: Node, given: Value, result: Value) -> None:
    if node.op_type == "Identity" and not node.domain:
        raise refusal(
            f"{given.name} and {result.name} must both keep their names, so their Identity must stay."
        )
    _forget_results(draft, node, result)
    proto = draft.node_proto(node)
    for field in ("input", "output", "attribute", "domain", "overload"):
        proto.ClearField(field)
    proto.op_type = "Identity"
    proto.input.append(given.name)
    proto.output.append(result.name)
    top = draft.graph_proto(node.graph.top)
    imports = top.opset_import if isinstance(top, FunctionProto) else draft.proto.opset_import
    if imports and not any(each.domain in ("", "ai.onnx") for each in imports):
        imports.add(domain="", version=node.graph.opsets.get("", _FIRST_FULL_IDENTITY))


def _delete(draft: Draft, node: Node, keep: Value | None = None) -> None:
    _forget_results(draft, node, keep)
    del draft.graph_proto(node.graph).node[node.graph.nodes.index(node)]


def _forget_results(draft: Draft, node: Node, keep: Value | None) -> None:
    for value in node.outputs:
        if value is not None and value is not keep:
            forget_name(draft, node.graph, value.name, value)
