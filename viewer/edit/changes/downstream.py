"""Updates the stored types downstream of an edit, and reports the nodes that no longer work."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from viewer.edit.changes import naming
from viewer.edit.changes.change import EditReport
from viewer.edit.changes.stored_types import (
    is_storable,
    put_dim,
    put_type,
    stored_types,
    symbols_in,
    tensor_part,
)
from viewer.edit.draft import Draft
from viewer.edit.protos import copied, remove_where
from viewer.formats.onnx import Source
from viewer.formats.onnx.types import value_type
from viewer.ir import Dim, Graph, Model, Node, Value, ValueType
from viewer.shapes import Shapes
from viewer.shapes.merge import refine

_MOST_REPORTED = 3


class Before:
    """The types before an edit, by value index. Indexes are valid until a node is added or removed."""

    def __init__(self, draft: Draft) -> None:
        shapes, model = draft.shapes(), draft.source.model
        values = [value for value in model.values if value.graph.top is model.main]
        self.types = {value.index: shapes.of(value) for value in values}
        self.contents = {value.index: shapes.contents(value) for value in values}
        self.failing = {naming.node_text(each.node) for each in shapes.failures}
        self.outputs = {value.name: value.declared for value in model.main.outputs}
        self.symbols = _input_symbols(model)

    def changed(self, draft: Draft) -> list[Value]:
        """List the values whose types have changed."""
        shapes, values = draft.shapes(), draft.source.model.values
        return [values[index] for index, known in self.types.items() if shapes.of(values[index]) != known]


def update_types(
    draft: Draft, changed: Iterable[Value], before: Before, *, only_sizes: bool = False
) -> tuple[Source, Shapes] | None:
    """Infer again the stored types of these values and of all values downstream, or mark them unknown.

    The stored sizes are cleared first, because inference would trust them after an unknown operator.
    If no node reads a value whose sizes were cleared, that inference still holds for every node's operands.
    It is then returned with its model, so that a check of the nodes need not repeat it.
    """
    stale, infos = downstream_values(draft.source.model, changed), stored_types(draft)
    varying = before.symbols | _input_symbols(draft.source.model)
    held = []
    for value in infos.keys() & stale:
        if value.initializer is not None or (value.is_input and value.graph.kind == "main"):
            continue
        for info in infos[value]:
            if value.graph.top.kind == "function" and not only_sizes:
                info.ClearField("type")  # Even its element type depends on the call.
                continue
            held.append((value.index, info, copied(info.type)))
            if (tensor := tensor_part(info.type)) is not None:
                tensor.ClearField("shape")
    for function in {value.graph for value in stale if value.graph.top.kind == "function"}:
        remove_where(draft.graph_proto(function).value_info, lambda info: not info.HasField("type"))
    model = draft.refresh().model
    shapes, outputs = draft.shapes(), set(model.main.outputs)
    is_unread = all(model.values[index] in outputs and not model.values[index].uses for index, _, _ in held)
    inferred = (draft.source, draft.shapes_with_symbols()) if is_unread else None
    for index, info, was in held:
        value, old = model.values[index], value_type(was)
        if old is None:
            continue
        new = shapes.of(value) if value.graph.top is model.main else None
        new = new if new and is_storable(new) else _shapeless(old)
        if value.is_input and value.graph.parent and old.innermost.shape is None:
            new = _shapeless(new)
        info.type.CopyFrom(was)
        put_type(info.type, _merged(old, new, before.types.get(index), varying, is_output=value in outputs))
    draft.refresh()
    return inferred


def _merged(
    old: ValueType, new: ValueType, earlier: ValueType | None, varying: set[str], *, is_output: bool
) -> ValueType:
    """Return `new` with the file's own dim names where they still hold.

    `earlier` is the old inferred type.
    """
    if old.element is not None or new.element is not None:
        return _shapeless(new) if old.innermost.shape is None else new
    if old.shape is None:
        return _shapeless(new)
    # The checker requires a shape for an output, so the output keeps its rank.
    shape = (None,) * len(old.shape) if new.shape is None and is_output else new.shape
    if shape is None or len(shape) != len(old.shape):
        return new
    past = earlier.shape if earlier and earlier.shape and len(earlier.shape) == len(shape) else None

    def pick(axis: int, stored: Dim, found: Dim) -> Dim:
        if found is None:
            is_label = is_output and isinstance(stored, str) and varying.isdisjoint(symbols_in(stored))
            return stored if is_label else None
        return stored if past and past[axis] == found and not isinstance(stored, int) else found

    return replace(new, shape=tuple(map(pick, range(len(shape)), old.shape, shape)))


def refine_types(draft: Draft, before: Before, size_of: Callable[[str], Dim]) -> None:
    """Refine the stored types after symbols have become numbers. Everything that is stored is still true."""
    for value, infos in stored_types(draft).items():
        for info in infos if _shares_symbols(value.graph) else ():
            for dim in getattr(getattr(tensor_part(info.type), "shape", None), "dim", ()):
                if isinstance(name := dim.dim_param, str) and name and (size := size_of(name)) != name:
                    put_dim(dim, size)
    draft.refresh()
    shapes = draft.shapes()
    for value, infos in stored_types(draft).items():
        if value.index not in before.types or (new := shapes.of(value)) == before.types[value.index]:
            continue
        for info in infos:
            old = value_type(info.type)
            if old and new and old.shape and new.shape and len(old.shape) == len(new.shape):
                put_type(info.type, refine(old, new) or old)
    draft.refresh()


def report_outputs(draft: Draft, before: Before, report: EditReport) -> None:
    outputs = [v for v in draft.source.model.main.outputs if before.outputs.get(v.name) != v.declared]
    if outputs:
        types = naming.with_types(outputs, _MOST_REPORTED)
        report.done.append(f"The {'output is' if len(outputs) == 1 else 'outputs are'} now {types}.")


def report_effects(draft: Draft, before: Before, report: EditReport) -> None:
    report_outputs(draft, before, report)
    failures = {naming.node_text(each.node): each for each in draft.shapes().failures}
    new = [each for node, each in failures.items() if node not in before.failing]
    for failure in new[:_MOST_REPORTED]:
        report.warnings.append(
            f"The operands of {naming.place(failure.node)} no longer fit. {failure.message}"
        )
    if len(new) > _MOST_REPORTED:
        report.warnings.append(f"{len(new):,} nodes fail in all. `viewer check` lists them.")


def _shares_symbols(graph: Graph) -> bool:
    """Tell whether a graph uses the main graph's symbols.

    A custom operator's subgraph defines its own. For example, `batch` in BeamSearch includes the beams.
    """
    while graph.parent is not None and not graph.parent.domain:
        graph = graph.parent.graph
    return graph.parent is None


def _fed_inputs(node: Node, body: Graph) -> list[Value]:
    """List the subgraph inputs that the node supplies. The runtime creates a Loop's counter and condition."""
    if not _shares_symbols(body):
        return []
    return body.inputs[2:] if node.op_type == "Loop" else body.inputs


def _input_symbols(model: Model) -> set[str]:
    shapes = (value.declared.innermost.shape for value in model.main.inputs if value.declared)
    return {
        each for shape in shapes for dim in shape or () if isinstance(dim, str) for each in symbols_in(dim)
    }


def _shapeless(known: ValueType) -> ValueType:
    return replace(known, shape=None, element=known.element and _shapeless(known.element))


def downstream_values(model: Model, changed: Iterable[Value]) -> set[Value]:
    """Return these values and all values that depend on them, through subgraphs and function calls."""
    ending: dict[Value, list[Graph]] = {}
    callers: dict[Graph, list[Node]] = {}
    for graph in model.graphs:
        for value in graph.outputs:
            ending.setdefault(value, []).append(graph)
    for node in model.nodes:
        if node.function is not None:
            callers.setdefault(node.function, []).append(node)
    # A change that enters a function through one call does not leave it through the others.
    pending = [(value, True) for value in changed]
    seen = set(pending)
    while pending:
        value, may_return = pending.pop()
        nodes = [use.node for use in value.uses]
        entered = [each for node in nodes if node.function for each in node.function.inputs]
        for graph in ending.get(value, ()):
            nodes += [graph.parent] if graph.parent else callers.get(graph, []) if may_return else []
        reached = [each for node in nodes for each in node.outputs if each]
        reached += [each for node in nodes for body in node.subgraphs for each in _fed_inputs(node, body)]
        steps = {*((each, may_return) for each in reached), *((each, False) for each in entered)} - seen
        seen |= steps
        pending += steps
    return {value for value, _ in seen}
