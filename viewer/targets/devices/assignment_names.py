"""Traces a provider's assignment back to the model's own nodes.

ONNX Runtime rewrites the graph before it assigns nodes, and builds the names of new nodes from the old ones.
So the provider gets a copy in which each node's name is a unique label, which is found again in those names.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from onnx import ModelProto, NodeProto

from viewer.formats.onnx import Source
from viewer.ir import CallStack, Graph, Value
from viewer.ir.expansion import expandable_functions
from viewer.ir.instances import NodeInstance, passed_value
from viewer.ir.text import counted
from viewer.ops.schemas import NEWEST, find_schema
from viewer.shapes import Shapes
from viewer.targets.devices.assignment_child import Assignment
from viewer.targets.devices.partitions import Reason, ReasonKind

_LABEL = re.compile(r"vwrnode(\d+)x")
_NO_REASON = Reason("other", "The provider gives no reason.", "none")
_RARE_TYPES = ("float64", "string", "complex64", "complex128")
_KINDS: dict[ReasonKind, re.Pattern[str]] = {
    "dynamic shape": re.compile(r"cannot get shape|dynamic shape", re.IGNORECASE),
    "operator": re.compile(r"operators of type|\bop `\w+` is not supported", re.IGNORECASE),
    "type": re.compile(r"data ?type|element type|\b(u?int|float|fp)\d+|\bdouble\b", re.IGNORECASE),
    "attribute": re.compile(r"attribute|\b(mode|axis|axes|dilations?|strides?|pads?)\b", re.IGNORECASE),
}
_JOINS_CONSUMER = frozenset({"DequantizeLinear", "Pad"})
_ONLY_REMOVED = frozenset({"Identity", "Dropout", "Cast", "CastLike", "Expand", "Slice", "Shape", "Size"})


class Labels(list[NodeInstance]):
    """The nodes by the number in their label, each after those whose outputs it reads."""

    def node_in(self, name: str) -> NodeInstance | None:
        numbers = [int(each) for each in _LABEL.findall(name)]
        return self[numbers[0]] if numbers and numbers[0] < len(self) else None

    def restored(self, text: str) -> str:
        """Replaces the labels in a message by the nodes' own names."""
        return _LABEL.sub(
            lambda found: each.node.name or each.node.op_type if (each := self.node_in(found[0])) else "",
            text,
        )


def labelled_copy(source: Source, shapes: Shapes) -> tuple[ModelProto, Labels]:
    """Copies the model, with labels as names, a function for each call, and the sizes of `shapes`."""
    copy, labels, main = ModelProto(), Labels(), source.model.main
    copy.CopyFrom(source.proto)
    followed = set(expandable_functions(source.model, main))
    functions = {(each.domain, each.name, each.overload): each for each in source.proto.functions}

    def label(graph: Graph, protos: Iterable[NodeProto], calls: CallStack) -> None:
        by_node = dict(zip(graph.nodes, protos, strict=False))
        for node in graph.sorted_nodes:
            proto = by_node[node]
            proto.name = f"vwrnode{len(labels)}x"
            labels.append(NodeInstance(node, calls))
            bodies = [
                body for each in proto.attribute for body in ([each.g] if each.HasField("g") else each.graphs)
            ]
            for body, body_proto in zip(node.subgraphs, bodies, strict=False):
                label(body, body_proto.node, calls)
            called = functions.get((proto.domain, proto.op_type, proto.overload))
            if called and node.function and node.function in followed and node not in calls:
                own = copy.functions.add()
                own.CopyFrom(called)
                own.name = proto.op_type = f"{called.name}_call{len(labels)}"
                label(node.function, own.node, (*calls, node))

    label(main, copy.graph.node, ())
    inputs = {value.name: shapes.of(value) for value in main.inputs if not value.initializer}
    for each in copy.graph.input:
        known = inputs.get(each.name)
        if known and known.shape and each.type.HasField("tensor_type"):
            dims = each.type.tensor_type.shape.dim
            for axis, size in enumerate(known.shape):
                dim = dims[axis] if axis < len(dims) else dims.add()
                if isinstance(size, int):
                    dim.dim_value = size
    return copy, labels


def original_placement(
    source: Source, shapes: Shapes, labels: Labels, assignment: Assignment
) -> tuple[dict[NodeInstance, Reason | None], list[list[NodeInstance]], list[str]]:
    """Returns the place of each of the model's nodes that runs, the partitions, and notes."""
    homes: dict[NodeInstance, int | Reason] = {}
    closeness: dict[NodeInstance, tuple[bool, bool]] = {}
    expanded: dict[str, int | Reason] = {}
    count = added = 0
    for is_on_device, nodes in assignment.groups:
        for name, op_type in nodes:
            each = labels.node_in(name)
            said = labels.restored(_without_own_name(assignment.reasons.get(name, ""), name))
            home = count if is_on_device else _reason(said, each, shapes)
            if each is None:
                added += not is_on_device
                is_part = not name or name.startswith("_inlfunc_")  # A part of an expanded operator.
                if is_part and not (is_on_device and op_type in expanded):
                    expanded[op_type] = home
                continue
            # A node may have been copied, or have given its name to a helper.
            close = bool(_LABEL.fullmatch(name)), op_type == each.node.op_type
            if each not in homes or close > closeness[each]:
                homes[each], closeness[each] = home, close
        count += is_on_device
    _place_fused(labels, homes, expanded)
    partitions: list[list[NodeInstance]] = [[] for _ in range(count)]
    for each in labels:
        if isinstance(place := homes.get(each), int):
            partitions[place].append(each)
    notes = list(assignment.notes)
    if gone := sum(not (each in homes or each.node.is_constant or each.node.function) for each in labels):
        notes.append(f"Not counted: {counted(gone, 'node')} that ONNX Runtime folds or removes first.")
    if added:
        notes.append(f"Not counted: {counted(added, 'node')} that ONNX Runtime adds on the CPU.")
    return {each: None if isinstance(at, int) else at for each, at in homes.items()}, partitions, notes


def _place_fused(
    labels: Labels, homes: dict[NodeInstance, int | Reason], expanded: dict[str, int | Reason]
) -> None:
    """Gives each node that was fused away the place of the neighbour that took over its work."""
    fused: list[NodeInstance] = []
    computed: set[tuple[Value | None, CallStack]] = set()
    """The values that depend on the elements of an input, and so cannot have been folded."""
    for each in labels:
        node, calls = each
        reads = [passed_value(value, calls) for value in (*node.inputs, *node.captures) if value]
        is_fed = any(read in computed or (read[0] and read[0].is_input) for read in reads)
        if each in homes or (is_fed and node.op_type not in ("Shape", "Size")):
            computed.update((value, calls) for value in node.outputs)
        if each in homes or node.function or node.subgraphs or node.op_type in _ONLY_REMOVED:
            continue
        if is_fed and (places := _places_of_parts(each, expanded)):
            homes[each] = next((at for at in places if isinstance(at, Reason)), places[0])
        elif is_fed or node.op_type == "DequantizeLinear":
            fused.append(each)

    def join(each: NodeInstance, *, forward: bool) -> None:
        node, calls = each
        consumers = [use.node for value in node.outputs if value for use in value.uses]
        producers = [value.producer for value in node.inputs if value and value.producer]
        # A node that is fused backwards is the only reader of its host. Others are merged duplicates.
        producers = [p for p in producers if all(len(v.uses) <= 1 for v in p.outputs if v)]
        for other in consumers if forward else producers:
            if each not in homes and (host := NodeInstance(other, calls)) in homes:
                homes[each] = homes[host]

    for each in fused:
        if each.node.op_type not in _JOINS_CONSUMER:
            join(each, forward=False)
    for each in reversed(fused):
        join(each, forward=True)
    for each in fused:
        join(each, forward=False)


def _places_of_parts(each: NodeInstance, expanded: dict[str, int | Reason]) -> list[int | Reason]:
    """Returns where the operators went that this node may have been expanded into."""
    node = each.node
    schema: Any = find_schema(node.domain, node.op_type, node.graph.opsets.get(node.domain, NEWEST))
    if not schema or node.op_type in ("Relu", "Clip"):  # These two are fused, and never expanded.
        return []
    if schema.has_function:
        return [expanded[part.op_type] for part in schema.function_body.node if part.op_type in expanded]
    return list(expanded.values()) if schema.has_context_dependent_function else []


def _without_own_name(said: str, name: str) -> str:
    """Removes the node's name from a reason, so that nodes with the same reason can be listed together."""
    said = re.sub(r"\w+ node `[^`]*` will not be assigned.*", "", said)
    return said.replace(name, "this node").strip()


def _reason(said: str, each: NodeInstance | None, shapes: Shapes) -> Reason:
    said = said and said.rstrip(".") + "."
    for kind, words in _KINDS.items():
        if words.search(said):
            return Reason(kind, said, "provider")
    values = filter(None, each.node.inputs) if each else ()
    types = [known for value in values if each and (known := shapes.of(value, each.calls))]
    start = said or _NO_REASON.message
    if rare := next((known.dtype for known in types if known.dtype in _RARE_TYPES), None):
        return Reason("type", f"{start} An input is {rare}, which devices seldom take.", "derived")
    if said:
        return Reason("other", said, "provider")
    if any(not isinstance(dim, int) for known in types for dim in known.shape or ()):
        return Reason("dynamic shape", f"{start} The size of an input is not fixed.", "derived")
    return _NO_REASON
