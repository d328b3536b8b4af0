"""The Reshapes whose hard-coded targets defeat a change of an input's dims."""

from __future__ import annotations

from viewer.edit.changes import naming
from viewer.edit.changes.change import Report
from viewer.edit.changes.downstream import Before
from viewer.edit.draft import Draft
from viewer.model import Dim
from viewer.model.text import shape_text

Shape = tuple[Dim, ...]


def warn_of_fixed_reshapes(draft: Draft, before: Before, report: Report) -> None:
    shapes, found = draft.shapes(), []
    for node in draft.source.model.nodes:
        if node.op_type != "Reshape" or node.domain or not node.inputs or (data := node.inputs[0]) is None:
            continue
        old, new = before.types.get(data.index), shapes.of(data) if data.index in before.types else None
        if (attribute := node.attribute("shape")) is not None:
            target = tuple(attribute.value) if attribute.type == "ints" and attribute.value else None
        else:
            given = node.inputs[1] if len(node.inputs) > 1 else None
            target = given and before.contents.get(given.index)
            target = target if given and target and shapes.contents(given) == target else None
        if target and old and old.shape and new and new.shape and _defeats(target, old.shape, new.shape):
            found.append((node, target, new.shape))
    if found:
        node, target, shape = found[0]
        more = len(found) - 1
        report.warnings.append(
            f"The target {shape_text(target)} of {naming.node_text(node)}{naming.where(node.graph)} is hard-coded "
            f"and does not follow its input, now {shape_text(shape)}. At other sizes than before, the model will "
            "fail there or mix up axes. Export it again with those dims."
            + (f" The same goes for {more:,} more." if more else "")
        )


def _defeats(target: Shape, old: Shape, new: Shape) -> bool:
    """A 0 in the target copies a dim, and a -1 takes up what is left."""
    if len(old) != len(new) or not all(isinstance(size, int) for size in target):
        return False
    moved = [axis for axis, (a, b) in enumerate(zip(old, new, strict=True)) if a != b and isinstance(a, int)]
    moved = [axis for axis in moved if target[axis : axis + 1] != (0,)]
    if -1 not in target:
        return bool(moved)
    return any(target[: axis + 1] == old[: axis + 1] for axis in moved)
