"""Make a node read another value."""

from __future__ import annotations

from viewer.edit.changes.change import Edit


class Rewire(Edit, tag="rewire"):
    node: str
    input: int | str
    """The input's position from 0, its name in the operator's schema, or the value that it reads now."""
    value: str
