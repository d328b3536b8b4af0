"""The inspector's panels for a merged model. A panel says which model it describes if that is unclear."""

from __future__ import annotations

from typing import Any

from msgspec import to_builtins

from viewer.compare.merged.model import Merged
from viewer.compare.merged.shapes import MergedShapes
from viewer.grouping import Structure
from viewer.inspector.details import details
from viewer.inspector.details.items import Notice
from viewer.inspector.details.panel import CONTINUED
from viewer.ir import Keys


def merged_details(
    merged: Merged, shapes: MergedShapes, structure: Structure, new_keys: Keys, key: str
) -> dict[str, Any]:
    subject, is_continued, _ = key.partition(CONTINUED)
    place, group = merged.keys.find(subject), structure.find(subject)
    nodes = group[0].nodes() if group else []
    removed = sum(node in merged.grafted for node in nodes)
    notice = ""
    if not subject:
        panel = details(merged.new, shapes.new, new_keys, structure, key)
        notice = "This describes the new model."
    elif (place and merged.is_old(*place)) or (nodes and removed == len(nodes)):
        panel = details(merged.source, shapes.as_old(), merged.keys, structure, key)
        notice = "As it was in the old model."
    else:
        panel = details(merged.source, shapes, merged.keys, structure, key)
        if removed:
            notice = "The totals are for the new model. The lists also include parts of the old model."
    if notice and not is_continued:
        panel["notices"].insert(0, to_builtins(Notice(notice)))
    return panel
