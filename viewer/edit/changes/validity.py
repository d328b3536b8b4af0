"""Finishes an edit that adds or reconnects nodes, and refuses it if the graph no longer makes sense."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator

from viewer.edit.changes import naming
from viewer.edit.changes.change import EditReport, refusal
from viewer.edit.changes.downstream import Before, report_outputs, update_types
from viewer.edit.draft import Draft
from viewer.formats.onnx import Source
from viewer.ir import CallStack, Graph, Node, Value
from viewer.lint.misfits import misfits_of, survey
from viewer.ops.schemas import schema_of
from viewer.ops.signatures import our_spelling, parameter_at, schema_spelling, signature
from viewer.shapes import Shapes
from viewer.shapes.facts import MOST_ELEMENTS


class Validity:
    """Create this before changing the draft, and call `require` afterwards. Older faults are tolerated."""

    def __init__(self, draft: Draft, *joined: Draft) -> None:
        self._draft = draft
        self._earlier = [(each.source, each.shapes_with_symbols()) for each in (draft, *joined)]
        self._before = Before(draft)
        values = draft.source.model.values
        self._types = {_identity(values[index]): known for index, known in self._before.types.items()}

    def require(self, changed: Collection[str], report: EditReport) -> None:
        """Refresh the draft, sort its nodes, and raise an error for a new cycle, wrong type or wrong shape.

        `changed` names the values whose types may have changed. The stored types from there on are updated.
        """
        self.require_order()
        self._require_downstream(changed, report)

    def require_inserted(self, old: str, new: str, report: EditReport) -> None:
        """Do as `require` for a node whose result `new`, which has no stored type, is read in place of `old`.

        If the two are alike, nothing downstream can change, so only that node is checked.
        """
        draft = self._draft
        self.require_order()
        values = {value.name: value for value in draft.source.model.main.values}
        node = values[new].producer if old in values and new in values else None
        if (
            node
            and not node.function
            and are_alike(shapes := draft.shapes_with_symbols(), values[old], values[new])
        ):
            is_failing = any(each.node is node for each in shapes.failures)
            if not (is_failing or misfits_of(draft.source, shapes, node) or _wrong_operand(node, shapes, ())):
                return
        self._require_downstream([new], report)

    def require_order(self) -> None:
        """Do as `require` after a change that cannot affect any type."""
        self._draft.refresh()
        self._sort()

    def _require_downstream(self, changed: Collection[str], report: EditReport) -> None:
        draft, before = self._draft, self._before
        inferred = None
        if values := [value for value in draft.source.model.values if value.name in changed]:
            before.types = {v.index: self._types.get(_identity(v)) for v in draft.source.model.values}
            inferred = update_types(draft, values, before)
        if faults := _faults(*(inferred or (draft.source, draft.shapes_with_symbols()))):
            self._refuse_new(faults)
        report_outputs(draft, before, report)

    def _sort(self) -> None:
        draft = self._draft
        unsorted = [graph for graph in draft.source.model.graphs if _early_reader(graph.nodes)]
        for graph in unsorted:
            if node := _early_reader(graph.sorted_nodes):
                graphs = (each for source, _ in self._earlier for each in source.model.graphs)
                if not any(_early_reader(each.sorted_nodes) for each in graphs):
                    raise refusal(f"That would make a cycle: {naming.place(node)} would need its own result.")
                continue
            places = {id(draft.node_proto(each)): at for at, each in enumerate(graph.sorted_nodes)}
            draft.graph_proto(graph).node.sort(key=lambda proto, places=places: places[id(proto)])
        if unsorted:
            draft.refresh()

    def _refuse_new(self, faults: dict[Node, str]) -> None:
        # An edit can rename the output by which an unnamed node is known, so such nodes are counted.
        old = [node for earlier in self._earlier for node in _faults(*earlier)]
        added = Counter((node.op_type, node.name) for node in faults)
        added -= Counter((node.op_type, node.name) for node in old)
        known = set(map(naming.place, old))
        if new := [node for node in faults if (node.op_type, node.name) in added]:
            node = min(new, key=lambda each: (naming.place(each) in known, each.index))
            raise refusal(f"The operands of {naming.place(node)} would not fit. {faults[node]}")


def are_alike(shapes: Shapes, one: Value, other: Value) -> bool:
    """Tell whether inference cannot tell two values of the main graph apart.

    It follows the elements of small tensors, such as shapes and scales, so those are never alike.
    """
    known = shapes.of(one)
    if {one.graph.kind, other.graph.kind} != {"main"} or not known or known != shapes.of(other):
        return False
    if not known.dtype or known.shape is None or len(known.shape) < 2 or None in known.shape:
        return False
    sizes = [size for size in known.shape if isinstance(size, int)]
    return len(sizes) < len(known.shape) or math.prod(sizes) > MOST_ELEMENTS


def _identity(value: Value) -> tuple[str, str, str]:
    return value.name, value.graph.name, value.graph.parent_attribute


def _early_reader(nodes: list[Node]) -> Node | None:
    """Return the first node that reads a result of itself or of a later node."""
    later = set(nodes)
    for node in nodes:
        if any(value and value.producer in later for value in (*node.inputs, *node.captures)):
            return node
        later.remove(node)
    return None


def _faults(source: Source, shapes: Shapes) -> dict[Node, str]:
    found = {each.node: each.message for each in survey(source, shapes).misfits}
    found |= {each.node: each.message for each in shapes.failures}
    pending: list[tuple[Graph, CallStack]] = [(source.model.main, ())]
    seen: set[int | None] = {None}
    for top, calls in pending:
        for node in (node for graph in top.with_nested() for node in graph.nodes):
            if node.function is None:
                if message := _wrong_operand(node, shapes, calls) or _wrong_body(node, shapes, calls):
                    found[node] = message
            elif (identity := shapes.call_identity((*calls, node))) not in seen:
                seen.add(identity)
                pending.append((node.function, (*calls, node)))
    return found


def _wrong_operand(node: Node, shapes: Shapes, calls: CallStack) -> str:
    """Check the schema's type constraints, which shape inference does not."""
    if (schema := schema_of(node)) is None:
        return ""
    parameters = signature(node.domain, node.op_type, schema.since_version)[0]
    bound: dict[str, tuple[Value, str]] = {}
    for slot, value in enumerate(node.inputs):
        parameter = parameter_at(parameters, slot)
        if not value or not parameter or not (spelling := schema_spelling(shapes.of(value, calls))):
            continue
        spelling = spelling.removeprefix("sparse_")
        if spelling not in parameter.types:
            allowed = naming.listed(sorted(map(our_spelling, parameter.types)))
            return (
                f"{value.name} is {our_spelling(spelling)}, but its input {parameter.name} takes {allowed}."
            )
        other, wanted = bound.setdefault(parameter.variable or str(slot), (value, spelling))
        if wanted != spelling:
            return _unequal(other, wanted, value, spelling)
    return ""


def _wrong_body(node: Node, shapes: Shapes, calls: CallStack) -> str:
    for one, other in _tied(node):
        first, second = (each and schema_spelling(shapes.of(each, calls)) for each in (one, other))
        if one and other and first and second and first != second and "optional" not in first + second:
            return _unequal(one, first, other, second)
    return ""


def _tied(node: Node) -> Iterator[tuple[Value | None, Value | None]]:
    """Yield the pairs of values to which control flow gives one type."""
    if node.domain or not node.subgraphs:
        return
    body = node.subgraphs[0]
    if node.op_type == "If":
        yield from zip(body.outputs, node.subgraphs[-1].outputs, strict=False)
    elif node.op_type == "Loop":
        yield from zip(node.inputs[2:], body.outputs[1:], strict=False)
        yield from zip(body.inputs[1:], body.outputs, strict=False)
    elif node.op_type == "Scan" and isinstance(scanned := node.setting("num_scan_inputs"), int):
        yield from zip(body.inputs[:-scanned], body.outputs, strict=False)


def _unequal(one: Value, first: str, other: Value, second: str) -> str:
    return (
        f"{one.name} is {our_spelling(first)} and {other.name} is {our_spelling(second)}, "
        "but they must have the same type."
    )
