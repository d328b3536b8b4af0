"""Times edits in the page, from the call that a form makes to the paint of the edited model."""

import json
from collections.abc import Iterator
from pathlib import Path

from bench.visit import Stopped, Visit

MODELS = ("kokoro", "llama32_script")
EDITS = ("rename", "set_attribute", "insert_node", "rewire")
"""They are made in this order."""


def edit_times(visit: Visit, model: Path) -> Iterator[tuple[str, float]]:
    """Seconds for each edit."""
    edits = _edits(model)
    # A person opens a form first. The second answer comes after the code that edits has loaded.
    for _ in range(2):
        visit.evaluate("void bench.openForm()")
        visit.report()
    for edit in edits:
        visit.evaluate(f"void bench.edit({json.dumps(edit)})")
        yield str(edit["edit"]), visit.report()
        # The next edit starts when the page is idle again, as a person's would.
        visit.evaluate("bench.until(() => document.body.dataset.findings === 'ready')")
        visit.report()


def _edits(model: Path) -> list[dict[str, object]]:
    from viewer.formats.onnx import read

    found = [node for node in read(model).proto.graph.node if node.op_type == "Softmax"]
    if not found:
        raise Stopped("the model has no Softmax to edit")
    node = found[len(found) // 2]
    return [
        {"edit": "rename", "old": node.output[0], "new": "weights"},
        {"edit": "set_attribute", "node": node.name, "name": "axis", "value": 1},
        {"edit": "insert_node", "value": "weights", "op_type": "Relu", "name": "inserted"},
        {"edit": "rewire", "node": "inserted", "input": 0, "value": node.input[0]},
    ]
