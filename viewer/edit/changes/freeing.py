"""Adapts a model to the new dims of its inputs, or reports the node that cannot be adapted."""

from __future__ import annotations

from viewer.edit.changes import naming
from viewer.edit.changes.change import EditReport
from viewer.edit.changes.downstream import Before, downstream_values
from viewer.edit.changes.fixed_sizes import FixedSizes
from viewer.edit.changes.size_operands import rewrite_operands
from viewer.edit.changes.stored_types import declared_shape
from viewer.edit.draft import Draft
from viewer.ir import Dim, Node
from viewer.ir.sizes import Sizes
from viewer.ir.text import counted

Shape = tuple[Dim, ...]
_STILL_FIXED = "The copy works only at its old size"


def free_fixed_sizes(
    draft: Draft, shapes: dict[str, Shape], report: EditReport, *, is_dynamic: bool
) -> list[str]:
    """Rewrite the operands that hold an old size, and return the names of their nodes."""
    inputs = draft.source.model.main.inputs
    found = FixedSizes(draft, {value: shapes[value.name] for value in inputs if value.name in shapes})
    if found.unproved and is_dynamic:
        # Rewriting only the others could turn a failure at other sizes into a wrong result.
        report.warnings.append(_still_fixed(*next(iter(found.unproved.items()))))
        return []
    doubts = {**found.unproved, **found.doubtful}
    for node, reason in list(doubts.items())[:1]:
        more = f" So may {counted(len(doubts) - 1, 'more node')}." if len(doubts) > 1 else ""
        report.warnings.append(f"The old size may still be held by {_place(node)}. {reason}{more}")
    names = [node.name or naming.node_text(node) for node in found.rewrites]
    if names:
        rewrite_operands(draft, found.rewrites)
    return names


def opened_dims(draft: Draft, shapes: dict[str, Shape]) -> dict[str, int]:
    """Map each symbol that replaces a fixed size to that size."""
    return {
        new: old
        for value in draft.source.model.main.inputs
        for old, new in zip(declared_shape(value) or (), shapes.get(value.name, ()), strict=False)
        if isinstance(old, int) and old > 0 and isinstance(new, str)
    }


def warn_if_still_fixed(draft: Draft, opened: dict[str, int], before: Before, report: EditReport) -> None:
    """Warn if the model fails at both twice and half the old size of a dim.

    A size of 1 proves nothing, because it broadcasts. The cause may be another input that is still fixed,
    which a later edit may change.
    """
    if any(each.startswith(_STILL_FIXED) for each in report.warnings):
        return
    model = draft.source.model
    fixed = [
        v
        for v in model.main.inputs
        if not v.initializer and opened.keys().isdisjoint(declared_shape(v) or ())
    ]
    for name, old in opened.items():
        sizes, failures = [2 * old, *([old // 2] if old > 3 else [])], []
        for size in sizes:
            found = draft.shapes(Sizes(tuple((opened | {name: size}).items()))).failures
            failures += [each for each in found if naming.node_text(each.node) not in before.failing][:1]
        if len(failures) == len(sizes):
            node, reason = failures[0].node, f"It fails at {name}={sizes[0]}: {failures[0].message}"
            if downstream_values(model, fixed).isdisjoint(filter(None, node.inputs)):
                report.warnings.append(_still_fixed(node, reason))
            else:
                report.warnings.append(f"The old size is still needed by {_place(node)}. {reason}")


def _still_fixed(node: Node, reason: str) -> str:
    return f"{_STILL_FIXED}, because of {_place(node)}. {reason} Export it again with the dims that you need."


def _place(node: Node) -> str:
    return naming.node_text(node) + naming.where(node.graph)
