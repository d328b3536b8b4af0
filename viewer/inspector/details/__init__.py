"""Builds the inspector's panel for a key, as plain data. Each kind of part has its own file here."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from viewer.errors import ViewerError
from viewer.inspector.details.context import Context
from viewer.inspector.details.graph import graph_panel
from viewer.inspector.details.group import group_panel
from viewer.inspector.details.model import model_panel
from viewer.inspector.details.node import node_panel
from viewer.inspector.details.panel import CONTINUED, Panel
from viewer.inspector.details.value import value_panel

if TYPE_CHECKING:
    from viewer.formats.onnx.source import Source
    from viewer.grouping import Structure
    from viewer.ir import Keys
    from viewer.shapes import Shapes

# The first of these functions that recognises a key builds its panel.
_KINDS: tuple[Callable[[Context, str], Panel | None], ...] = (
    model_panel,
    node_panel,
    value_panel,
    graph_panel,
    group_panel,
)


def details(source: Source, shapes: Shapes, keys: Keys, structure: Structure, key: str) -> dict[str, Any]:
    """Return the panel of a part, or of the whole model if the key is empty.

    A long list or text is cut short, and the panel gives a key with which to request the rest.
    """
    subject, is_continued, address = key.partition(CONTINUED)
    context = Context(source, shapes, keys, structure)
    panel = next(filter(None, (kind(context, subject) for kind in _KINDS)), None)
    found = panel and (panel.continuation(subject, address) if is_continued else panel.first_page(subject))
    if not found:
        raise ViewerError(
            "no_such_part",
            f"This model has no part called {subject[:200]!r}. It may have been renamed or removed: "
            "select something in the graph.",
        )
    return found
