"""Join a second model to the first: outputs of the first feed inputs of the second."""

from __future__ import annotations

from viewer.edit.changes.change import Edit


class Join(Edit, tag="join"):
    model: str
    """The path of the second model."""
    connections: dict[str, str] = {}  # noqa: RUF012
    """An output of the first model, by the input of the second that it feeds."""
