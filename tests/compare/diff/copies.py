"""A short form of a comparison."""

from tests.build import save
from viewer.compare.diff import compare
from viewer.formats.onnx import read


def compared(old, new, folder, **options):
    return compare(read(save(old, folder, "old.onnx")), read(save(new, folder, "new.onnx")), **options)


def told(found):
    """Whatever is not empty. Old names stand for changed parts, since new ones may be disguised."""
    parts = {
        "added": [node.op_type for node in found.added],
        "removed": [node.name or node.op_type for node in found.removed],
        "changed": [
            (change.old.name or change.old.op_type, *(each.name for each in change.differences))
            for change in found.changed
        ],
        "weights": [change.old.name for change in found.weights_changed],
        "weights_added": len(found.weights_added),
        "weights_removed": [value.name for value in found.weights_removed],
        "model": [(each.kind, each.name, each.old, each.new) for each in found.differences],
    }
    return {name: part for name, part in parts.items() if part}
