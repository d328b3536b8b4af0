"""Builds the rows that show one change with the old and the new model side by side."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from viewer.compare.diff.contents import WeightChange
from viewer.compare.merged.changes import Change
from viewer.compare.merged.shapes import MergedShapes
from viewer.inspector.details.literals import elements_text, literal_text, tensor_type_text
from viewer.ir import Attribute, Graph, Node, Tensor, Value
from viewer.ir.keys import Part
from viewer.ir.tensor import LEFT_OUT
from viewer.ir.text import counted, type_text
from viewer.ops import input_names, output_names
from viewer.shapes import Shapes

_MOST_ELEMENTS = 16
_MOST_SLOTS = 40
_LONGEST_TEXT = 2000


class SideBySideRow(Struct):
    name: str
    old: str | None
    new: str | None
    """`old` or `new` is None if that model lacks the item."""
    differs: bool


class Sides(Struct):
    rows: list[SideBySideRow]
    figures: list[tuple[str, str]]
    """Figures about both models, such as the largest difference."""


def side_by_side(change: Change, shapes: MergedShapes) -> Sides:
    """Build the rows for a change: first what differs, then the other properties of the part."""
    if (weight := change.weight) is not None:
        texts = [("type", weight.old_type, weight.new_type)]
        if weight.old_text or weight.new_text:
            texts.append(("value", weight.old_text, weight.new_text))
        rows = [SideBySideRow(name, old, new, old != new) for name, old, new in texts]
        return Sides(rows, list(_figures(weight)))
    rows = [
        SideBySideRow(each.aspect or each.name, _cut(each.old), _cut(each.new), True)
        for each in change.differences
    ]
    listed = {row.name for row in rows}
    old, new = dict(_facts(change.old, shapes.old)), dict(_facts(change.new, shapes.new))
    for name in {**old, **new}:
        before, after = _cut(old.get(name)), _cut(new.get(name))
        is_in_heading = name in ("operator", "name") and {before, after} <= {None, change.title, change.name}
        if name not in listed and not is_in_heading:
            # Only the comparison decides whether an attribute differs, because it knows the defaults.
            is_type = change.tone == "changed" and name.startswith(("in ", "out "))
            rows.append(SideBySideRow(name, before, after, is_type and before != after))
    return Sides(rows, [])


def _figures(weight: WeightChange) -> Iterator[tuple[str, str]]:
    if weight.differing is not None and weight.count is not None:
        yield "elements that differ", f"{weight.differing:,} of {weight.count:,}"
    if weight.max_difference is not None:
        yield "largest difference", f"{weight.max_difference:.6g}"
    if weight.mean_difference is not None:
        yield "mean difference", f"{weight.mean_difference:.6g}"
    if weight.differing is None and not weight.problem and weight.old_type == weight.new_type:
        yield "elements that differ", "some of the samples. The rest is being read."
    if weight.problem:
        yield "not compared", weight.problem


def _facts(part: Part | None, shapes: Shapes) -> Iterator[tuple[str, str]]:
    shapes = shapes.without_symbols()
    if isinstance(part, Value):
        yield "type", type_text(shapes.of(part))
    if not isinstance(part, Node):
        return
    yield "operator", ".".join(filter(None, (part.domain, part.op_type)))
    if part.name:
        yield "name", part.name
    for attribute in part.attributes:
        yield attribute.name, _attribute_text(attribute)
    for role, values, names in (("in", part.inputs, input_names), ("out", part.outputs, output_names)):
        labels = names(part)
        for slot, value in enumerate(values[:_MOST_SLOTS]):
            if value is not None:
                yield f"{role} {labels[slot] or slot}", type_text(shapes.of(value))


def _attribute_text(attribute: Attribute) -> str:
    held = attribute.value
    if attribute.doc == LEFT_OUT:
        return LEFT_OUT
    if attribute.reference:
        return f"the caller's {attribute.reference}"
    if held is None or not attribute.type.endswith("s"):
        return _literal(held)
    more = f", … {len(held):,} in all" if len(held) > _MOST_ELEMENTS else ""
    return f"[{', '.join(map(_literal, held[:_MOST_ELEMENTS]))}{more}]"


def _literal(held: object) -> str:
    if isinstance(held, Graph):
        return f"graph of {counted(len(held.nodes), 'node')}"
    if isinstance(held, Tensor):
        elements = elements_text(held, one_line=True) if held.count <= _MOST_ELEMENTS else ""
        return f"{tensor_type_text(held)} {elements}".strip()
    return literal_text(held)  # type: ignore[arg-type]


def _cut(text: str | None) -> str | None:
    """Shorten a long text at a space, so that no number is cut."""
    if text is None or len(text) <= _LONGEST_TEXT:
        return text
    return (text[:_LONGEST_TEXT].rpartition(" ")[0] or text[:_LONGEST_TEXT]) + " …"
