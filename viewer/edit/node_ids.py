"""Reports call an unnamed node by its id, such as n1. Edits do not take ids, since one edit shifts them."""

from __future__ import annotations

from viewer.ir import Keys, Model


def advice_for_id(model: Model, name: str) -> str:
    """A sentence with the key to write instead. Empty if `name` is no node's id."""
    node = next((each for each in model.nodes if each.id == name), None)
    if node is None:
        return ""
    made = next((value.name for value in node.outputs if value), "nothing")
    return f"If you mean the {node.op_type} node that makes {made}, write {Keys(model).of(node)}"
