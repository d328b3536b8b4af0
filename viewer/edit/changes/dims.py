"""Fix the dims of a model's inputs or make them dynamic, and adapt the nodes that hold the old sizes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Annotated

import msgspec

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.downstream import (
    Before,
    downstream_values,
    refine_types,
    report_effects,
    update_types,
)
from viewer.edit.changes.fixed_sizes import fixed_sizes
from viewer.edit.changes.size_operands import rewrite_operands
from viewer.edit.changes.stored_types import declared_shape, put_dim, put_type, stored_types, tensor_part
from viewer.edit.draft import Draft
from viewer.errors import ViewerError
from viewer.ir import Dim, Node, Value, ValueType
from viewer.ir.sizes import Sizes
from viewer.ir.text import counted, shape_text, type_text
from viewer.shapes.input_dims import is_symbol
from viewer.shapes.inputs import Inputs
from viewer.shapes.merge import contradicts, tensor_type
from viewer.shapes.notation import written

Size = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Name = Annotated[str, msgspec.Meta(min_length=1)]
Shape = tuple[Dim, ...]

_MOST_REPORTED = 8
_STILL_NEEDED = "The old size is still needed"


class Axis(msgspec.Struct, forbid_unknown_fields=True):
    axis: int
    name: Name
    input: str | None = None
    """None means every input that has the axis."""


class SetDims(Edit, tag="set_dims"):
    """Sets input dims. If only numbers are given, it stores the shapes that the same shape overrides show."""

    dims: dict[str, Size] = {}  # noqa: RUF012
    shapes: dict[str, list[Size | Name | None]] = {}  # noqa: RUF012
    dynamic: list[Axis] = []  # noqa: RUF012

    def apply(self, draft: Draft, report: EditReport) -> None:
        before, decided = Before(draft), _decided_ifs(draft)
        old = {value.name: value.declared for value in draft.source.model.main.inputs}
        wanted = {(v := _input(draft, name)): _checked(v, tuple(dims)) for name, dims in self.shapes.items()}
        if sizes := _implied(wanted) | self.dims:
            size_of = _sizer(draft, sizes)
            _fix_unnamed_dims(draft, sizes)
            refine_types(draft, before, size_of)
        shapes = {value.name: shape for value, shape in wanted.items()}
        for each in self.dynamic:
            _make_dynamic(draft, each, shapes)
        opened = _opened_dims(draft, shapes)
        if rewritten := _free_fixed_sizes(draft, shapes, report):
            outputs, before, decided = before.outputs, Before(draft), _decided_ifs(draft)
            before.outputs = outputs
        if changed := _put_shapes(draft, shapes):
            update_types(draft, changed, before, only_sizes=True)
            _refuse_if_still_fixed(draft, opened, before, report)
        inputs = draft.source.model.main.inputs
        told = [value for value in inputs if value.declared != old.get(value.name, value.declared)]
        for value in told:
            if value.initializer and contradicts(value.declared, tensor_type(value.initializer)):
                default = shape_text(value.initializer.shape)
                raise refusal(f"{value.name} has a stored default of shape {default}. Give dims that fit it.")
        types = naming.with_types(told, _MOST_REPORTED)
        lead = "The input is" if len(told) == 1 else "The inputs are"
        report.done.append(f"{lead} now {types}." if told else "The inputs have those dims already.")
        if rewritten:
            report.done.append(
                f"{counted(len(rewritten), 'node')} held the old size, and now "
                f"{'follows' if len(rewritten) == 1 else 'follow'} the input: {naming.listed(rewritten, 3)}."
            )
        report_effects(draft, before, report)
        if newly := sorted(_decided_ifs(draft) - decided):
            first = naming.node_text(draft.source.model.nodes[newly[0]])
            more = f" and {len(newly) - 1:,} more" if len(newly) > 1 else ""
            report.warnings.append(
                f"These dims decide the branch of {first}{more}. "
                "A runtime checks even the branches that it will not take, and may refuse the model for one. "
                "Try the result with `viewer check --target onnxruntime`."
            )


def _decided_ifs(draft: Draft) -> set[int]:
    shapes, nodes = draft.shapes(), draft.source.model.nodes
    branching = (node for node in nodes if node.op_type == "If")
    return {node.index for node in branching if any(shapes.runs(body) == 0 for body in node.subgraphs)}


def _input(draft: Draft, name: str) -> Value:
    inputs = draft.source.model.main.inputs
    for value in inputs:
        if value.name == name:
            if value.declared is None or not value.declared.kind.endswith("tensor"):
                raise refusal(f"{name} is {type_text(value.declared)}, not a tensor. Set its dims by name.")
            return value
    raise naming.unknown("The model has no input named", name, (value.name for value in inputs))


def _checked(value: Value, shape: Shape) -> Shape:
    if (old := declared_shape(value)) is not None and len(old) != len(shape):
        raise refusal(f"{value.name} is {shape_text(old)}: give {len(old)} dims, not {len(shape)}.")
    return shape


def _implied(wanted: dict[Value, Shape]) -> dict[str, int]:
    """Return the sizes that the new shapes give to symbols, except symbols that get conflicting values."""
    seen: dict[str, set[Dim]] = {}
    for value, shape in wanted.items():
        for old, new in zip(declared_shape(value) or (), shape, strict=False):
            if isinstance(old, str) and is_symbol(old):
                seen.setdefault(old, set()).add(new)
    agreed = {name: found.pop() for name, found in seen.items() if len(found) == 1}
    return {name: size for name, size in agreed.items() if isinstance(size, int)}


def _sizer(draft: Draft, sizes: dict[str, int]) -> Callable[[str], Dim]:
    """Return a function that evaluates a stored dim name, which may be a formula, at these sizes."""
    plain, sized = Inputs(draft.source, Sizes()), Inputs(draft.source, Sizes(tuple(sizes.items())))

    @cache
    def size_of(name: str) -> Dim:
        old, new = written(plain.size_named(name)), written(sized.size_named(name))
        return name if new == old or new is None or (isinstance(new, int) and new < 0) else new

    return size_of


def _fix_unnamed_dims(draft: Draft, sizes: dict[str, int]) -> None:
    """Store the sizes that were given for generated symbols, which the file does not hold by name."""
    inputs, infos = Inputs(draft.source, Sizes(tuple(sizes.items()))), stored_types(draft)
    for each in inputs.generated:
        if isinstance(size := inputs.symbols[each.name], int):
            for tensor in filter(None, (tensor_part(info.type) for info in infos[each.value])):
                for dim in tensor.shape.dim[each.axis : each.axis + 1]:
                    put_dim(dim, size)


def _make_dynamic(draft: Draft, asked: Axis, shapes: dict[str, Shape]) -> None:
    inputs = [value for value in draft.source.model.main.inputs if value.initializer is None]
    fitting = 0
    for value in inputs if asked.input is None else [_input(draft, asked.input)]:
        shape = list(shapes.get(value.name, declared_shape(value)) or ())
        if -len(shape) <= asked.axis < len(shape):
            shape[asked.axis] = asked.name
            shapes[value.name] = tuple(shape)
            fitting += 1
    if not fitting:
        types = naming.with_types(value for value in inputs if asked.input in (None, value.name))
        raise refusal(f"There is no axis {asked.axis} in {types or 'the inputs'}. Axes count from 0.")


def _put_shapes(draft: Draft, shapes: dict[str, Shape]) -> list[Value]:
    """Store the new input shapes, and return the inputs that changed."""
    infos, inputs = stored_types(draft), draft.source.model.main.inputs
    changed = [
        value for value in inputs if value.name in shapes and declared_shape(value) != shapes[value.name]
    ]
    for value in changed:
        for info in infos[value]:
            put_type(info.type, replace(value.declared or ValueType("tensor"), shape=shapes[value.name]))
    values = draft.refresh().model.values
    return [values[value.index] for value in changed]


def _free_fixed_sizes(draft: Draft, shapes: dict[str, Shape], report: EditReport) -> list[str]:
    """Rewrite the operands that hold an old size, and return the names of their nodes."""
    inputs = draft.source.model.main.inputs
    found = fixed_sizes(draft, {value: shapes[value.name] for value in inputs if value.name in shapes})
    doubts = found.unproved
    for node, reason in list(doubts.items())[:1]:
        if any(not isinstance(new, int) for _, new in _resized_dims(draft, shapes)):
            raise _still_fixed(node, reason)
        more = f" So may {counted(len(doubts) - 1, 'more node')}." if len(doubts) > 1 else ""
        report.warnings.append(f"The old size may still be held by {naming.place(node)}. {reason}{more}")
    names = [node.name or naming.node_text(node) for node in found.rewrites]
    if names:
        rewrite_operands(draft, found.rewrites)
    return names


def _opened_dims(draft: Draft, shapes: dict[str, Shape]) -> dict[str, int]:
    """Map each symbol that replaces a fixed size to that size."""
    return {new: old for old, new in _resized_dims(draft, shapes) if isinstance(new, str)}


def _resized_dims(draft: Draft, shapes: dict[str, Shape]) -> list[tuple[int, Dim]]:
    return [
        (old, new)
        for value in draft.source.model.main.inputs
        for old, new in zip(declared_shape(value) or (), shapes.get(value.name, ()), strict=False)
        if isinstance(old, int) and old > 0 and old != new
    ]


def _refuse_if_still_fixed(draft: Draft, opened: dict[str, int], before: Before, report: EditReport) -> None:
    """Refuse the edit if the model fails at both twice and half the old size of a dim.

    A size of 1 proves nothing, because it broadcasts. If the cause may be another input that is still
    fixed, this only warns, since a later edit may change that input.
    """
    model = draft.source.model
    fixed = [
        v
        for v in model.main.inputs
        if not v.initializer and opened.keys().isdisjoint(declared_shape(v) or ())
    ]
    for name, old in opened.items():
        # An earlier edit of another input may have warned of what this edit puts right.
        report.warnings[:] = [
            each for each in report.warnings if not (each.startswith(_STILL_NEEDED) and f" {name}=" in each)
        ]
        sizes, failures = [2 * old, *([old // 2] if old > 3 else [])], []
        for size in sizes:
            found = draft.shapes(Sizes(tuple((opened | {name: size}).items()))).failures
            failures += [each for each in found if naming.node_text(each.node) not in before.failing][:1]
        if len(failures) == len(sizes):
            node, reason = failures[0].node, f"It fails at {name}={sizes[0]}: {failures[0].message}"
            if downstream_values(model, fixed).isdisjoint(filter(None, node.inputs)):
                raise _still_fixed(node, reason)
            report.warnings.append(f"{_STILL_NEEDED} by {naming.place(node)}. {reason}")


def _still_fixed(node: Node, reason: str) -> ViewerError:
    return refusal(
        f"The dims cannot be made dynamic, because of {naming.place(node)}. {reason} "
        "Change that node first, or export the model again with dynamic dims."
    )
