"""Change the element type of an input or an output, or the layout of an input."""

from __future__ import annotations

from viewer.edit.changes.change import Edit


class SetElementType(Edit, tag="set_element_type"):
    value: str
    """An input or an output of the model."""
    type: str


class MakeNhwc(Edit, tag="make_nhwc"):
    input: str
