"""Makes inputs constants, and removes the branches that can then no longer run."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from onnx import helper, numpy_helper

from viewer.edit.changes import naming
from viewer.edit.changes.branches import Taken, as_input, dead_graphs, inline_branches
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.dims import SetDims, Size
from viewer.edit.changes.downstream import downstream_values
from viewer.edit.changes.pruning import Pruning, require_unique_names
from viewer.edit.changes.scopes import check_writable, is_bound_in_training
from viewer.edit.changes.shapes import open_disputed_sizes
from viewer.edit.changes.stored_types import declared_shape, put_type, stored_types, symbols_in
from viewer.edit.draft import Draft
from viewer.edit.protos import remove_where
from viewer.formats.onnx.fields import text
from viewer.ir import Dim, Graph, Model, Node, Value
from viewer.ir.input_values import InputValue
from viewer.ir.sizes import Sizes
from viewer.ir.text import bytes_text, counted
from viewer.shapes import Shapes
from viewer.shapes.inputs import Inputs
from viewer.value_text import read_values

_MOST_NAMED = 3


class SetInputValues(Edit, tag="set_input_values"):
    values: dict[str, str]
    """Each input's value as `--input-value` takes it, such as "true" or "101,2023"."""
    dims: dict[str, Size] = {}  # noqa: RUF012
    """Symbols to fix at the same time. They also say how a list fills an input with dynamic dims."""

    @property
    def sizes(self) -> Sizes:
        values = read_values(f"{name}={value}" for name, value in self.values.items())
        return Sizes(tuple(self.dims.items()), values=values)

    def apply(self, draft: Draft, report: EditReport) -> None:
        require_unique_names(draft)
        sizes = self.sizes
        given = Inputs(draft.source, sizes)
        decided = {node.index for node in _taken(draft, _shapes(draft, Sizes()))}
        if dims := self.dims | _shared_symbols(draft.source.model, given):
            own = EditReport()  # Its warning about decided branches does not apply, since they are removed.
            SetDims(dims).apply(draft, own)
            report.done += own.done
        shapes = _shapes(draft, Sizes(values=sizes.values, shapes=_shapes_of(given.values)))
        taken = _taken(draft, shapes, but=decided)
        model = draft.source.model
        fixed = [value for value in model.main.inputs if value.name in given.values]
        report.done += [f"The input {name} is now the constant {value}." for name, value in sizes.values]
        _tell_branches(taken, report)
        _warn_of_kept(model, fixed, report)
        read = {value.name for value in model.main.inputs if _is_read(value)} | given.values.keys()
        stored = _stored(model)
        declared = {value.name: value.declared for value in model.main.outputs}
        _store_output_dims(draft, shapes)
        for value in fixed:
            check_writable(draft, value)
            if is_bound_in_training(draft, value):
                raise refusal(f"The model's training step updates {value.name}, so it cannot be a constant.")
        loosened = inline_branches(draft, taken)
        _remove_inputs(draft, set(given.values))
        _add_constants(draft, given.values)
        draft.refresh()
        pruning = Pruning(draft)
        names = loosened | given.values.keys()
        pruning.remove_if_unread(v for v in draft.source.model.values if v.name in names)
        pruning.finish()
        _remove_unread_inputs(draft, read, report)
        _tell_weights(stored, _stored(draft.source.model), report)
        open_disputed_sizes(draft)
        if changed := [v for v in draft.source.model.main.outputs if v.declared != declared[v.name]]:
            types = naming.with_types(changed, 1)
            report.done.append(f"The {'output is' if len(changed) == 1 else 'outputs are'} now {types}.")


def _shapes_of(values: dict[str, InputValue]) -> tuple[tuple[str, tuple[int, ...]], ...]:
    return tuple((name, value.shape) for name, value in values.items())


def _shapes(draft: Draft, sizes: Sizes) -> Shapes:
    """Infer shapes without the elements of the inputs' defaults, which a caller can replace."""
    inputs = draft.source.model.main.inputs if draft.proto.ir_version >= 4 else ()
    defaults = {
        value.name: value.initializer.shape
        for value in inputs
        if value.initializer and declared_shape(value) in (None, value.initializer.shape)
    }
    return draft.shapes(replace(sizes, shapes=tuple((defaults | dict(sizes.shapes)).items())))


def _shared_symbols(model: Model, given: Inputs) -> dict[str, int]:
    """Return the sizes that the values give to symbols which other inputs have too."""
    shapes = {value.name: declared_shape(value) or () for value in model.main.inputs}
    own = {dim for name in given.values for dim in shapes[name]}
    others = (dim for name, shape in shapes.items() if name not in given.values for dim in shape)
    shared = {name for dim in others if isinstance(dim, str) for name in symbols_in(dim) if name in own}
    return {name: size for name in sorted(shared) if isinstance(size := given.symbols.get(name), int)}


def _is_if(node: Node) -> bool:
    return (node.domain, node.op_type) == ("", "If") and len(node.subgraphs) == 2


def _taken(draft: Draft, shapes: Shapes, but: set[int] | None = None) -> dict[Node, Graph]:
    """Find the Ifs that can run and whose branch is known, except those whose index is in `but`."""
    taken, pending = {}, [draft.source.model.main]
    for graph in pending:
        for node in graph.nodes:
            live = [body for body in node.subgraphs if not _is_if(node) or shapes.runs(body) != 0]
            if _is_if(node) and len(live) == 1 and node.index not in (but or ()):
                taken[node] = live[0]
            pending += live
    return taken


def _tell_branches(taken: Taken, report: EditReport) -> None:
    if not taken:
        return
    (first, live), more = next(iter(taken.items())), len(taken) - 1
    others = f", and {counted(more, 'more If node')} likewise" if more else ""
    dead = counted(sum(len(graph.nodes) for graph in dead_graphs(taken)), "node")
    report.done.append(
        f"Replaced {naming.node_text(first)} by its {live.parent_attribute}{others}. "
        f"Removed {dead} that can no longer run."
    )


def _warn_of_kept(model: Model, fixed: list[Value], report: EditReport) -> None:
    """Name an If in a function that the values reach. Another call may take its other branch."""
    reached = downstream_values(model, fixed) & {
        node.input(0) for node in model.nodes if _is_if(node) and node.graph.top.kind == "function"
    }
    for node in model.nodes if reached else ():
        if _is_if(node) and node.input(0) in reached:
            report.warnings.append(
                f"Both branches of {naming.place(node)} stay, since all calls of a function share its body."
            )
            return


def _store_output_dims(draft: Draft, shapes: Shapes) -> None:
    """Store the output dims that the values decide. Those in the file describe both branches, or only one."""
    main, before, infos = draft.source.model.main, draft.shapes(), stored_types(draft)
    symbols = {dim for value in main.inputs for dim in declared_shape(value) or () if isinstance(dim, str)}

    def pick(stored: Dim, old: Dim, new: Dim) -> Dim:
        is_formula = isinstance(new, str) and symbols.issuperset(symbols_in(new)[1:] or (new,))
        return new if new != old and (isinstance(new, int) or is_formula) else stored

    for value in main.outputs:
        stored, old, new = value.declared, before.of(value), shapes.of(value)
        if value.is_input or not stored or stored.shape is None or not new or new.shape is None:
            continue
        unknown = (None,) * len(new.shape)
        was, had = (
            each if each and len(each) == len(unknown) else unknown
            for each in (old and old.shape, stored.shape)
        )
        for info in infos[value]:
            put_type(info.type, replace(stored, shape=tuple(map(pick, had, was, new.shape))))


def _remove_inputs(draft: Draft, names: set[str]) -> None:
    graph = draft.proto.graph
    for field in (graph.input, graph.initializer, graph.value_info):
        remove_where(field, lambda each: text(each.name) in names)
    remove_where(graph.sparse_initializer, lambda each: text(each.values.name) in names)


def _add_constants(draft: Draft, values: dict[str, InputValue]) -> None:
    graph = draft.proto.graph
    outputs = {text(info.name) for info in graph.output}
    for name, (dtype, shape, elements) in values.items():
        tensor = numpy_helper.from_array(np.array(elements, dtype).reshape(shape), name)
        if name in outputs:  # Not every runtime accepts an initializer as an output.
            graph.node.insert(0, helper.make_node("Constant", [], [name], value=tensor))
        else:
            graph.initializer.append(tensor)
            if draft.proto.ir_version < 4:
                graph.input.append(as_input(tensor))


def _is_read(value: Value) -> bool:
    return bool(value.uses) or any(value in graph.outputs for graph in value.graph.with_nested())


def _remove_unread_inputs(draft: Draft, read: set[str], report: EditReport) -> None:
    """Remove the inputs in `read` that have no consumer left, so that a caller need not feed them."""
    inputs = (value for value in draft.refresh().model.main.inputs if value.name in read)
    unread = [value for value in inputs if not _is_read(value) and not is_bound_in_training(draft, value)]
    if fed := [value.name for value in unread if not value.initializer]:
        report.done.append(
            f"Removed {counted(len(fed), 'input')} that only the removed nodes read: "
            f"{naming.listed(fed, _MOST_NAMED)}."
        )
    _remove_inputs(draft, {value.name for value in unread})
    draft.refresh()


def _stored(model: Model) -> dict[str, int]:
    """Return the size in bytes of each initializer of the main graph."""
    return {v.name: v.initializer.nbytes or 0 for v in model.main.values if v.initializer}


def _tell_weights(before: dict[str, int], after: dict[str, int], report: EditReport) -> None:
    if gone := [size for name, size in before.items() if name not in after]:
        report.done.append(
            f"Removed {counted(len(gone), 'initializer')} ({bytes_text(sum(gone))}) that nothing reads now."
        )
