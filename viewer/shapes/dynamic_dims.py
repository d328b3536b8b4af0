"""List what a shape override can set: the symbolic dims of a model's inputs, and the inputs themselves."""

from __future__ import annotations

import re
from collections.abc import Container

from viewer.formats.document import Document
from viewer.ir.caches import find_kv_cache, main_inputs_first
from viewer.ir.input_values import input_type
from viewer.ir.text import shape_text, type_text
from viewer.shapes.deciding_inputs import deciding_inputs
from viewer.shapes.input_dims import named_inputs

_WORD = re.compile(r"[^\W\d]\w*")


def sizable(source: Document) -> dict[str, object]:
    """List the symbols and inputs. Inputs with a default come last, since they are usually weights."""
    model = source.model
    inputs, types = main_inputs_first(model.main), named_inputs(source.as_onnx) if source.as_onnx else {}
    names: dict[str, None] = {}
    listed = []
    for value in inputs:
        declared = types.get(value, value.declared)
        if declared is not None and declared.kind != "tensor":
            continue
        shape = declared.shape if declared else None
        names.update((dim, None) for dim in shape or () if isinstance(dim, str) and _WORD.search(dim))
        listed.append({"name": value.name, "shape": shape_text(shape), "default": bool(value.initializer)})
    symbols = [{"name": name} for name in names if not follows_from_others(name, names)]
    values = [
        {"name": value.name, "type": type_text(input_type(value)), "decides": decides}
        for value, decides in deciding_inputs(model).items()
    ]
    cache = find_kv_cache(model.main)
    cached = [value.name for value in cache.inputs] if cache else []
    return {"symbols": symbols, "inputs": listed, "values": values, "cache": cached}


def follows_from_others(name: str, names: Container[str]) -> bool:
    """Tell whether a dim's name is a formula of other dims, such as `past + sequence`.

    A name with one symbol does not count: exporters write `past + 1` for an independent size.
    """
    words = _WORD.findall(name)
    return len(words) > 1 and all(word in names for word in words)
