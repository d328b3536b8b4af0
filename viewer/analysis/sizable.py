"""What a person can give a size: the symbols in a model's inputs, and the inputs themselves."""

from __future__ import annotations

import re
from collections import Counter

from viewer.model import Model
from viewer.model.text import shape_text

_ARITHMETIC = re.compile(r"[+*/(]| - ")
_WORD = re.compile(r"[^\W\d]\w*(?![\w(])")


def sizable(model: Model) -> dict[str, object]:
    """Inputs that have a default are weights to most exporters, so they come last."""
    inputs = sorted(model.main.inputs, key=lambda value: value.initializer is not None)
    symbols: Counter[str] = Counter()
    listed = []
    for value in inputs:
        declared = value.declared
        if declared is not None and declared.kind != "tensor":
            continue
        shape = declared.shape if declared else None
        names = (name for dim in shape or () if isinstance(dim, str) for name in _symbols_in(dim))
        symbols.update(list(dict.fromkeys(names)))
        listed.append({"name": value.name, "shape": shape_text(shape), "default": bool(value.initializer)})
    return {"symbols": [{"name": name, "inputs": count} for name, count in symbols.items()], "inputs": listed}


def _symbols_in(dim: str) -> list[str]:
    return _WORD.findall(dim) if _ARITHMETIC.search(dim) else [dim]
