"""Set an initializer, a Constant or a node's input to given values."""

from __future__ import annotations

from viewer.edit.changes.change import Edit


class SetConstant(Edit, tag="set_constant"):
    target: str
    """An initializer or a Constant, for all its consumers. With `input`, the one node to change."""
    values: str | None = None
    """Text such as `0.5`, `1,-1`, `[[1,2],[3,4]]` or `int64:0`."""
    input: int | str | None = None
    """An input of the node `target`, as for `Rewire`."""
    file: str | None = None
    """The path of a .npy file, in place of `values`. With `npy`, it is only a name, and is not opened."""
    npy: bytes | None = None
    """The contents of a .npy file, in place of `values`. In JSON they are base64."""
