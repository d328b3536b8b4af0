"""`viewer.edits`: each function describes one edit, for `viewer.save` to apply."""

from __future__ import annotations

from typing import Any, TypeAlias

Edit: TypeAlias = dict[str, Any]


def set_metadata(key: str, value: str) -> Edit:
    """Set an entry of the model's metadata."""
    return {"edit": "set_metadata", "key": key, "value": value}


def remove_waste(*rules: str) -> Edit:
    """Remove the waste that the findings name: all of it, or that of rules such as "dead-node"."""
    return {"edit": "remove_waste", "rules": list(rules)}


def simplify() -> Edit:
    """Simplify with onnxslim, which must be installed."""
    return {"edit": "simplify"}


def convert_opset(opset: int) -> Edit:
    """Convert to this opset of the standard domain."""
    return {"edit": "convert_opset", "opset": opset}
