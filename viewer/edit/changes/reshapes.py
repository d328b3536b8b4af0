"""The Reshapes whose hard-coded targets defeat a change of an input's dims."""

from __future__ import annotations

from viewer.analysis.shapes import Shapes
from viewer.edit.changes import naming
from viewer.edit.changes.change import Report
from viewer.edit.changes.downstream import Before
from viewer.edit.draft import Draft
from viewer.model import Dim, Node
from viewer.model.text import shape_text

Shape = tuple[Dim, ...]


def warn_of_fixed_reshapes(draft: Draft, before: Before, report: Report) -> None:
    shapes, found = draft.shapes(), []
    for node in draft.source.model.nodes:
        data = node.inputs[0] if node.op_type == "Reshape" and not node.domain and node.inputs else None
        if data is None or data.index not in before.types:
            continue
        old, new, target = before.types[data.index], shapes.of(data), _fixed_target(node, before, shapes)
        if target and old and old.shape and new and new.shape and _defeats(target, old.shape, new.shape):
            found.append((node, target, new.shape))
    if found:
        node, target, shape = found[0]
        report.warnings.append(
            f"The hard-coded target {shape_text(target)} of {naming.node_text(node)}"
            f"{naming.where(node.graph)} does not follow its input, now {shape_text(shape)}. "
            + (f"Nor do {len(found) - 1:,} more. " if len(found) > 1 else "")
            + "At other sizes than before, the model will fail or mix up axes. "
            "Export it again with the dims that you need."
        )


def _fixed_target(node: Node, before: Before, shapes: Shapes) -> Shape | None:
    if (attribute := node.attribute("shape")) is not None:  # Until opset 5.
        return tuple(attribute.value or ()) if attribute.type == "ints" else None
    if len(node.inputs) < 2 or (given := node.inputs[1]) is None:
        return None
    target = shapes.contents(given)
    return target if target == before.contents.get(given.index) else None


def _defeats(target: Shape, old: Shape, new: Shape) -> bool:
    """A 0 in the target copies a dim, and a -1 takes up what is left."""
    if len(old) != len(new) or not all(isinstance(size, int) for size in target):
        return False
    moved = [axis for axis, (a, b) in enumerate(zip(old, new, strict=True)) if a != b and isinstance(a, int)]
    moved = [axis for axis in moved if target[axis : axis + 1] != (0,)]
    if -1 not in target:
        return bool(moved)
    return any(target[: axis + 1] == old[: axis + 1] for axis in moved)
