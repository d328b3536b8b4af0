"""The symbols in a dim's name, which may be a formula such as `past + 1`."""

from __future__ import annotations

import ast
import re
from functools import lru_cache

_LONGEST_FORMULA = 1000
_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*(?![\w.(])")


@lru_cache(maxsize=4096)
def symbols_in(name: str) -> tuple[str, ...]:
    """The whole name comes first. `batch size` is one name, not two."""
    try:
        tree = ast.parse(name.strip(), mode="eval").body if len(name) <= _LONGEST_FORMULA else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        tree = None
    return (name, *_WORD.findall(name)) if isinstance(tree, ast.BinOp | ast.Call) else (name,)


def with_symbol_renamed(name: str, old: str, new: str) -> str:
    if name == old:
        return new
    operand = new if new.isidentifier() else f"({new})"
    return _WORD.sub(lambda word: operand if word[0] == old else word[0], name)
