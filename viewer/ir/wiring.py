"""Match a subgraph's inputs and outputs to the input and output slots of its control-flow node."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.ir import Graph, Model, Node, Value
from viewer.ir.conditions import branch_condition
from viewer.ir.dialect import PortBinding

__all__ = [
    "PortBinding",
    "body_inputs",
    "body_outputs",
    "branch_condition",
    "is_fed_back",
    "returned_values",
    "uncarried_inputs",
    "unchanged_values",
]


_UNBOUND = PortBinding("", None)


def body_inputs(graph: Graph) -> list[PortBinding]:
    """Return one binding for each input of a subgraph."""
    node, count = graph.parent, len(graph.inputs)
    if graph.dialect and (ports := graph.dialect.body_ports(graph)):
        return list(ports[0])
    if node is None or node.domain:
        return [_UNBOUND] * count
    roles = [""] * count
    if node.op_type == "Loop":
        roles = ["iteration", "condition", *["carried"] * count][:count]
    elif node.op_type == "Scan":
        roles = _scan_roles(node, count, "scanned")
    elif node.op_type == "SequenceMap":
        roles = ["element"] * count
    return _bind(roles, _leading_inputs(node), len(node.inputs))


def body_outputs(graph: Graph) -> list[PortBinding]:
    """Return one binding for each output of a subgraph."""
    node, count = graph.parent, len(graph.outputs)
    if graph.dialect and (ports := graph.dialect.body_ports(graph)):
        return list(ports[1])
    if node is None or node.domain:
        return [_UNBOUND] * count
    if node.op_type == "Loop":
        carried = max(len(graph.inputs) - 2, 0)
        roles = ["condition", *["carried"] * carried, *["stacked"] * count][:count]
        return _bind(roles, -1, len(node.outputs))
    if node.op_type == "Scan":
        return _bind(_scan_roles(node, count, "stacked"), 0, len(node.outputs))
    role = {"If": "result", "SequenceMap": "element"}.get(node.op_type, "")
    return _bind([role] * count, 0, len(node.outputs))


def uncarried_inputs(body: Graph) -> int:
    """Count a body's inputs before its carried values: 1 for the iteration number of ONNX's Loop, else 0."""
    return int(body.parent is not None and body.parent.op_type == "Loop" and not body.parent.domain)


def is_fed_back(body: Graph, role: str) -> bool:
    """Tell whether an output of this role is an input of the next iteration, as ONNX's condition is."""
    return role == "carried" or (role == "condition" and bool(uncarried_inputs(body)))


def returned_values(model: Model) -> dict[Value, list[tuple[Graph, int]]]:
    """Map each output of a subgraph or function to the graphs that return it, with its slot in each."""
    returned: dict[Value, list[tuple[Graph, int]]] = {}
    for graph in model.graphs[1:]:
        for slot, value in enumerate(graph.outputs):
            returned.setdefault(value, []).append((graph, slot))
    return returned


def unchanged_values(body: Graph) -> Iterator[tuple[Value, Value, Value, Value | None]]:
    """Find the carried values that a loop's body returns as it got them, directly or through an Identity.

    Yield the node's input, the body's input, the body's output and the node's output for each.
    """
    node = body.parent
    if node is None:
        return
    inputs = [
        (v, slot) for v, (role, slot) in zip(body.inputs, body_inputs(body), strict=True) if role == "carried"
    ]
    outputs = [
        (v, slot)
        for v, (role, slot) in zip(body.outputs, body_outputs(body), strict=True)
        if role == "carried"
    ]
    for (formal, slot), (returned, result_slot) in zip(inputs, outputs, strict=False):
        given, copy = None if slot is None else node.inputs[slot], returned.producer
        is_copy = copy is not None and (copy.domain, copy.op_type, copy.inputs) == ("", "Identity", [formal])
        is_returned_once = sum(value in (formal, returned) for value in body.outputs) == 1
        if given is not None and (returned is formal or is_copy) and is_returned_once:
            yield given, formal, returned, None if result_slot is None else node.outputs[result_slot]


def _bind(roles: list[str], shift: int, slots: int) -> list[PortBinding]:
    return [
        PortBinding(role, slot if role and 0 <= slot < slots else None)
        for slot, role in enumerate(roles, shift)
    ]


def _leading_inputs(node: Node) -> int:
    """Count the inputs that the body does not receive: Scan at opset 8 takes `sequence_lens` first."""
    return int(node.op_type == "Scan" and node.graph.opsets.get("") == 8)


def _scan_roles(node: Node, count: int, rest: str) -> list[str]:
    scanned = node.attribute("num_scan_inputs")
    if scanned is None or not isinstance(scanned.value, int):
        return [""] * count
    carried = len(node.inputs) - _leading_inputs(node) - scanned.value
    return ["carried" if position < carried else rest for position in range(count)]
