"""Insert a node on an edge."""

from __future__ import annotations

from typing import Any

from viewer.edit.changes.change import Edit


class InsertNode(Edit, tag="insert_node"):
    value: str
    op_type: str
    domain: str = ""
    consumer: str | None = None
    """The one node that reads the new result. By default all consumers do, and the graph's outputs."""
    attributes: dict[str, Any] = {}  # noqa: RUF012
    """Values as `SetAttribute` takes them, by `NAME` or `NAME:TYPE`."""
    inputs: list[str] = []  # noqa: RUF012
    """The operands after `value`: a value's name, a constant such as `[1,2]` or `int64:0`, or "" to omit one.

    `_` stands for `value`, if that is not the first operand.
    """
    name: str | None = None
