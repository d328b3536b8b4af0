"""Links the generated symbols in a shape to where they arise, and says there why they do."""

from __future__ import annotations

import re

from viewer.inspector.details.context import Context
from viewer.inspector.details.items import SymbolLink
from viewer.ir import Value
from viewer.shapes import Symbol

_WORD = re.compile(r"[\w.]+")


def symbol_links(context: Context, text: str) -> list[SymbolLink]:
    if not (generated := context.shapes.symbols):
        return []
    symbols = [generated[word] for word in dict.fromkeys(_WORD.findall(text)) if word in generated]
    return [
        SymbolLink(s.name, context.keys.of(s.value.producer or s.value, s.calls), s.explanation)
        for s in symbols
    ]


def arising_at(context: Context, value: Value) -> list[Symbol]:
    return [s for s in context.shapes.symbols.values() if s.value is value and s.calls == context.calls]
