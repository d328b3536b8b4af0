"""`viewer.edits`: each function describes one edit, for `viewer.save` to apply."""

from __future__ import annotations

from typing import Any, TypeAlias

Edit: TypeAlias = dict[str, Any]


def set_metadata(key: str, value: str) -> Edit:
    """Set an entry of the model's metadata."""
    return {"edit": "set_metadata", "key": key, "value": value}
