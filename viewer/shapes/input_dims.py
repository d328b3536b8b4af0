"""Give a name to every dynamic dim of a model's inputs. This needs no inference."""

from __future__ import annotations

from dataclasses import replace

from viewer.formats.document import Document
from viewer.formats.onnx import Source
from viewer.ir import Value, ValueType
from viewer.ir.constants import constant_tensor
from viewer.shapes.symbols import INPUT_PREFIX, Symbol, unused_names


def is_symbol(name: str) -> bool:
    """Tell whether a dim's name identifies a size. Two dims named `?` or `None` need not be equal."""
    return any(map(str.isalpha, name)) and name.lower() not in ("none", "unk", "unknown", "dynamic")


def declared_inputs(source: Source) -> dict[Value, ValueType | None]:
    """Restore input dim names such as `unk__6`. The reader drops them, but such a dim has no other name."""
    protos = {info.name: info.type.tensor_type.shape.dim for info in source.proto.graph.input}
    types = {}
    for value in source.model.main.inputs:
        known, dims = value.declared, protos.get(value.name, ())
        if known is not None and known.shape and None in known.shape and len(dims) == len(known.shape):
            pairs = zip(known.shape, dims, strict=True)
            known = replace(known, shape=tuple(d.dim_param or None if s is None else s for s, d in pairs))
        types[value] = known
    return types


def input_symbols(source: Document) -> list[Symbol]:
    """Generate a symbol for each input dim that has no name. The names do not depend on shape overrides."""
    if not source.as_onnx:
        return []
    names = unused_names(source.model, INPUT_PREFIX)
    return [
        Symbol(next(names), "input", value, axis)
        for value, known in declared_inputs(source.as_onnx).items()
        for axis, dim in enumerate(known.shape or () if known else ())
        if (dim is None or (isinstance(dim, str) and not is_symbol(dim)))
        and constant_tensor(value, defaults="fixed_shape") is None
    ]


def named_inputs(source: Source) -> dict[Value, ValueType | None]:
    """Return the declared types of the inputs, with a generated symbol for each dim that has no name."""
    types = declared_inputs(source)
    for each in input_symbols(source):
        if (known := types[each.value]) and known.shape:
            shape = tuple(each.name if axis == each.axis else dim for axis, dim in enumerate(known.shape))
            types[each.value] = replace(known, shape=shape)
    return types
