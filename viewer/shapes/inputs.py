"""Make the facts that the walk starts from: the inputs with their overrides, and the stored tensors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from onnx import TensorProto

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.formats.onnx.elements import exact_numbers
from viewer.ir import Dim, Tensor, Value, ValueType
from viewer.ir.constants import constant_tensor
from viewer.ir.input_values import input_values
from viewer.ir.sizes import Sizes
from viewer.ir.text import list_text
from viewer.shapes.facts import MOST_ELEMENTS, Fact, from_type
from viewer.shapes.formula import Size, as_size, symbol, unknown
from viewer.shapes.input_dims import input_symbols, is_symbol, named_inputs
from viewer.shapes.merge import contradicts, tensor_type
from viewer.shapes.notation import parsed
from viewer.shapes.symbols import Symbol

_MOST_LISTED = 12
_LARGEST = 2**63 - 1
_MOST_FLOATS = 32
_MOST_READ = {
    **dict.fromkeys(("int64", "int32", "bool"), MOST_ELEMENTS),
    **dict.fromkeys(("float32", "float64", "float16", "int16", "uint32", "uint64"), _MOST_FLOATS),
}


class Inputs:
    def __init__(self, source: Source, sizes: Sizes) -> None:
        self._source = source
        values = source.model.main.inputs
        self._types = named_inputs(source)
        self.generated = input_symbols(source)
        sizes = _by_generated_names(sizes, self.generated)
        names = list(dict.fromkeys(name for known in self._types.values() for name in _dim_names(known)))
        self._shapes = dict(sizes.shapes)
        _check(sizes, names, values)
        given = {**dict.fromkeys(filter(is_symbol, names)), **self._implied(values), **dict(sizes.dims)}
        self.values = input_values(sizes, self._types, given)
        self._shapes.update((name, fixed.shape) for name, fixed in self.values.items())
        self._given: dict[str, int] = {**self._implied(values), **dict(sizes.dims)}
        self.symbols: dict[str, Size] = {name: symbol(name) for name in names if is_symbol(name)}
        self.symbols.update(self._given)
        plain = {name: size for name, size in self.symbols.items() if name.isidentifier()}
        for name in self.symbols.keys() - plain.keys() - self._given.keys():
            size = parsed(name, plain)
            # `past + 1` is only a name: exporters write it for an input that also takes `past + sequence`.
            is_name = len(getattr(size, "terms", ())) == 2 and () in getattr(size, "terms", ())
            if size is not None and not is_name and not (isinstance(size, int) and size < 0):
                self.symbols[name] = as_size(size)

    def fact(self, value: Value) -> Fact:
        if value.name in self.values:
            return Fact(*self.values[value.name])
        default = constant_tensor(value, defaults="fixed_shape")
        if value.name in self._shapes:
            typed = value.declared or value.initializer
            return Fact(typed.dtype if typed else None, self._shapes[value.name])
        if default is not None and not contradicts(value.declared, tensor_type(default)):
            return stored_fact(self._source, default)
        if value.declared is not None and value.declared.element is not None:
            # In a sequence, a name may mean a different size in each item.
            return from_type(value.declared, lambda _: None)
        return from_type(self._types[value], lambda name: self.symbols.get(name, unknown(name)))

    def size_named(self, name: str) -> Size | None:
        """Return the size for a dim's name, or None if the inputs do not define the name."""
        return self.symbols[name] if name in self.symbols else parsed(name, self.symbols)

    def _implied(self, values: Iterable[Value]) -> dict[str, int]:
        """Derive symbol values from whole-shape overrides. A symbol is set only if all overrides agree."""
        seen: dict[str, set[int]] = {}
        for value in values:
            declared = known.shape if (known := self._types[value]) else None
            for dim, size in zip(declared or (), self._shapes.get(value.name, ()), strict=False):
                if isinstance(dim, str) and is_symbol(dim):
                    seen.setdefault(dim, set()).add(size)
        return {name: min(found) for name, found in seen.items() if len(found) == 1}


def _by_generated_names(sizes: Sizes, generated: list[Symbol]) -> Sizes:
    """Give a size for a placeholder, such as `?`, to the symbol of each dim that the file names so."""
    meant: dict[Dim, list[str]] = {}
    for each in generated:
        if each.value.declared and each.value.declared.shape:
            meant.setdefault(each.value.declared.shape[each.axis], []).append(each.name)
    return replace(sizes, dims=tuple((n, size) for name, size in sizes.dims for n in meant.get(name, [name])))


def _dim_names(declared: ValueType | None) -> Iterator[str]:
    while declared is not None:
        yield from (dim for dim in declared.shape or () if isinstance(dim, str))
        declared = declared.element


def _check(sizes: Sizes, names: list[str], values: list[Value]) -> None:
    settable = set(names)
    for name, size in sizes.dims:
        if name not in settable:
            whole = "None of their dims has a name, so give an input's whole shape: --shape INPUT=N,N"
            inputs = f"Its inputs are {_listed([value.name for value in values])}." if values else ""
            known = f"Its dims are {_listed(names)}." if names else f"{whole}. {inputs}".rstrip()
            raise _refusal(f"The model's inputs have no dim named {name}. {known}")
        _check_range(name, (size,))
    by_name = {value.name: value.declared for value in values}
    for name, shape in sizes.shapes:
        if name not in by_name:
            raise _refusal(f"The model has no input named {name}. Its inputs are {_listed(list(by_name))}.")
        _check_range(name, shape)
        if (declared := by_name[name]) is None:
            continue
        if not declared.kind.endswith("tensor"):
            raise _refusal(f"{name} is a {declared.kind}, not a tensor. Set its dims by name instead.")
        if declared.shape is not None and len(declared.shape) != len(shape):
            dims = ", ".join("?" if dim is None else str(dim) for dim in declared.shape)
            raise _refusal(f"{name} is [{dims}]: give {len(declared.shape)} sizes, not {len(shape)}.")


def _check_range(name: str, sizes: tuple[int, ...]) -> None:
    if not all(0 <= size <= _LARGEST for size in sizes):
        raise _refusal(f"A size for {name} must be a whole number from 0 to 2^63 - 1.")


def _listed(names: list[str]) -> str:
    return list_text(names, _MOST_LISTED) or "none"


def _refusal(message: str) -> ViewerError:
    return ViewerError("bad_sizes", message)


def stored_fact(source: Source, tensor: Tensor) -> Fact:
    """Convert a stored tensor to a fact. It is read only if it is small enough to describe a shape."""
    unread, is_small = _unread_fact(tensor.dtype, tensor.shape)
    if not is_small:
        return unread
    proto = source.tensor_proto(tensor)
    whole = source.tensors.filled(proto, tensor.storage) if isinstance(proto, TensorProto) else None
    try:
        elements = tensor.elements() if whole is None else exact_numbers(whole, tensor.count)
    except (ValueError, TypeError):
        elements = None
    return Fact(tensor.dtype, tensor.shape, None if elements is None else tuple(elements))


@lru_cache(maxsize=1024)
def _unread_fact(dtype: str | None, dims: tuple[int, ...]) -> tuple[Fact, bool]:
    """Return the fact that all stored tensors of a type share, and whether their elements are read."""
    shape = tuple(dim if dim >= 0 else None for dim in dims)
    return Fact(dtype, shape), None not in shape and math.prod(dims) <= _MOST_READ.get(dtype or "", -1)


def overwritten_constants(source: Source) -> dict[Value, Fact]:
    """Find constants whose name is stored twice. ONNX Runtime gives every consumer the last tensor."""
    found = {}
    for graph in source.protos.redefining:
        last = {value.name: value for value in graph.values}
        for value in graph.values:
            later = last[value.name]
            if later is not value and constant_tensor(value, defaults="fixed_shape"):
                tensor = constant_tensor(later, defaults="fixed_shape")
                if tensor is not None:
                    found[value] = stored_fact(source, tensor)
    return found
