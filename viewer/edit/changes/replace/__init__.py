"""Replace a selection of nodes, or every match of a pattern, with one operator."""

from __future__ import annotations

from typing import Any

from viewer.edit.changes.change import Edit


class Replace(Edit, tag="replace"):
    op_type: str
    nodes: tuple[str, ...] = ()
    """Names or keys of nodes or groups."""
    domain: str = ""
    attributes: dict[str, Any] = {}  # noqa: RUF012  (msgspec copies it)
    """Values as for `SetAttribute`, by NAME or NAME:TYPE."""
    inputs: tuple[str, ...] = ()
    """The new node's inputs, each a value's name or a position in the default order."""


class ReplacePattern(Edit, tag="replace_pattern"):
    pattern: str
    op_type: str | None = None
    """If this is None, the pattern's own standard operator is used."""
    domain: str = ""
    attributes: dict[str, Any] = {}  # noqa: RUF012
    inputs: tuple[str, ...] = ()
