"""Builds the inspector's panel for a key, as plain data. Each kind of part has its own file here."""

from __future__ import annotations

from typing import Any

from viewer.errors import ViewerError
from viewer.formats.document import Document
from viewer.grouping import Group, Structure
from viewer.inspector.details.context import Context
from viewer.inspector.details.graph import graph_panel
from viewer.inspector.details.group import group_panel
from viewer.inspector.details.model import model_panel
from viewer.inspector.details.node import node_panel
from viewer.inspector.details.panel import CONTINUED, Panel
from viewer.inspector.details.value import value_panel
from viewer.ir import Graph, Keys, Node, Value
from viewer.shapes import Shapes


def details(source: Document, shapes: Shapes, keys: Keys, structure: Structure, key: str) -> dict[str, Any]:
    """Return the panel of a part, or of the whole model if the key is empty.

    A long list or text is cut short, and the panel gives a key with which to request the rest.
    """
    subject, is_continued, address = key.partition(CONTINUED)
    panel = find_panel(Context(source, shapes, keys, structure), subject)
    found = panel and (panel.continuation(subject, address) if is_continued else panel.first_page(subject))
    if not found:
        raise ViewerError(
            "no_such_part",
            f"This model has no part called {subject[:200]!r}. It may have been renamed or removed: "
            "select something in the graph.",
        )
    return found


def find_panel(context: Context, key: str) -> Panel | None:
    if not key:
        return model_panel(context)
    match context.keys.find(key) or context.structure.find(key):
        case Node() as node, calls:
            return node_panel(context.through(calls), node)
        case Value() as value, calls:
            return value_panel(context.through(calls), value)
        case Graph() as graph, calls:
            return graph_panel(context.through(calls), graph, key)
        case Group() as group, calls:
            return group_panel(context.through(calls), group, key)
    return None
