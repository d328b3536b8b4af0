"""Convert a model to float16."""

from __future__ import annotations

from viewer.edit.changes.change import Edit


class ConvertToFloat16(Edit, tag="convert_to_float16"):
    keep: tuple[str, ...] = ()
    """The nodes that stay in float32."""
