"""Give the sizes of a value, or of a node's operands, as numbers. If they are unknown, give the reason."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from viewer.cost import unknown
from viewer.cost.answers import AxisUse, DynamicAxis
from viewer.cost.name_search import NameSearch
from viewer.cost.unknown import UnknownError
from viewer.formats.document import Document
from viewer.formats.onnx.fields import text
from viewer.ir import CallStack, Dim, Keys, Node, NodeInstance, Value
from viewer.ir.constants import constant_elements
from viewer.ir.dialect import Dims
from viewer.ir.dtypes import byte_size
from viewer.shapes import Shapes
from viewer.shapes.dynamic_dims import follows_from_others
from viewer.shapes.input_dims import input_symbols
from viewer.shapes.symbols import words_in

_REASONS = {"data": unknown.FROM_DATA, "failure": unknown.AFTER_FAILURE}


class SizeResolver:
    def __init__(self, source: Document, shapes: Shapes) -> None:
        self.shapes = shapes
        self._is_inferred = source.as_onnx is not None
        names: set[str] = set()
        unnamed: set[str] = set()
        declared = _declared_axes(source, outputs=False)
        for value, axes in declared.items():
            known = shapes.of(value)
            if known is not None and known.kind != "tensor":
                continue
            if known is None or known.shape is None:
                unnamed.add(value.name)
                continue
            for name, dim in zip(axes or (), known.shape, strict=False):
                if not isinstance(dim, int):
                    (names if isinstance(name, str) else unnamed).add(str(name or value.name))
        every = {name for axes in declared.values() for name in axes or () if isinstance(name, str)}
        self._symbols = frozenset(name for name in names if not follows_from_others(name, every))
        self._unnamed = frozenset(unnamed)
        self._search = NameSearch(self._symbols)

    def dims(self, value: Value, calls: CallStack) -> list[int]:
        """Return a value's shape as integers. Raise UnknownError if its rank or a size is not known."""
        known = self.shapes.of(value, calls)
        if known is None or known.shape is None:
            raise self._why(value, calls)
        return self.numbers(known.shape, value, calls)

    def dims_in(self, calls: CallStack) -> Dims:
        """Return `dims` in the form that a dialect takes."""
        return lambda value: self.dims(_required(value), calls)

    def numbers(self, dims: Sequence[Dim], value: Value, calls: CallStack) -> list[int]:
        """Return the given dims of a value as integers. Raise UnknownError if any is not a number."""
        sizes = [dim for dim in dims if isinstance(dim, int) and dim >= 0]
        if len(sizes) == len(dims):
            return sizes
        if not self._is_inferred:
            raise self._why(value, calls)
        symbols = [self.symbols_in(dim) for dim in dims if dim not in sizes]
        generated = [self.shapes.symbols.get(word) for dim in dims for word in words_in(dim)]
        unnamed = {each.value.name for each in generated if each and each.is_settable}
        if any(each and not each.is_settable for each in generated):
            why = UnknownError(unknown.FROM_DATA)
        elif all(symbols) or (unnamed and None not in dims):
            why = UnknownError(unknown.NOT_SET, inputs=unnamed)
        else:
            why = self._why(value, calls)
        why.dims.update(*symbols)
        raise why

    def byte_count(self, value: Value, calls: CallStack) -> int:
        known = self.shapes.of(value, calls)
        if known is not None and (known.kind != "tensor" or known.dtype == "string"):
            raise UnknownError(unknown.NOT_TENSORS)
        count = math.prod(self.dims(value, calls))
        if known is None or (size := byte_size(known.dtype, count)) is None:
            raise UnknownError(unknown.NOT_INFERRED)
        return size

    def symbols_in(self, dim: Dim) -> frozenset[str]:
        return self._search.found_in(dim) if isinstance(dim, str) else frozenset()

    def _why(self, value: Value, calls: CallStack) -> UnknownError:
        if not self._is_inferred:
            # Without shape inference, setting the sizes of the inputs would not help.
            return UnknownError(unknown.NOT_STORED)
        since = self.shapes.unknown_since(value, calls)
        if since and since.reason == "input" and (self._symbols or self._unnamed):
            return UnknownError(unknown.NOT_SET, self._symbols, self._unnamed)
        return UnknownError(_REASONS.get(since.reason if since else "", unknown.NOT_INFERRED))


def dynamic_axes(source: Document, shapes: Shapes, keys: Keys) -> list[DynamicAxis]:
    """List the dynamic axes that the inputs and outputs declare, grouped by name and size."""
    uses: dict[tuple[str, int | None], list[AxisUse]] = {}
    generated = {(each.value, each.axis): each.name for each in input_symbols(source)}
    for outputs in (False, True):
        for value, axes in _declared_axes(source, outputs=outputs).items():
            known = shapes.of(value)
            if axes is None and not outputs and known and known.kind == "tensor" and known.shape:
                axes = [None] * len(known.shape)
            if axes is None:
                if not outputs and known is not None and known.kind == "tensor":
                    uses.setdefault(("", None), []).append(AxisUse(value.name, keys.of(value), None, True))
                continue
            shape = known.shape if known and known.shape and len(known.shape) == len(axes) else None
            for axis, declared in enumerate(axes):
                dim = generated.get((value, axis), declared)
                if not isinstance(dim, int):
                    size = shape[axis] if shape else None
                    uses.setdefault((dim or "", size if isinstance(size, int) else None), []).append(
                        AxisUse(value.name, keys.of(value), axis, not outputs)
                    )
    return [DynamicAxis(name, size, found) for (name, size), found in uses.items()]


def _declared_axes(source: Document, *, outputs: bool) -> dict[Value, list[Dim] | None]:
    """Read the declared dims from the protobuf: the IR drops names like `unk__6`, which `--dim` accepts."""
    ports = source.model.main.outputs if outputs else source.model.main.inputs
    if not source.as_onnx:
        shapes = {value: value.declared.shape if value.declared else None for value in ports}
        return {value: None if shape is None else list(shape) for value, shape in shapes.items()}
    graph = source.as_onnx.proto.graph
    infos = {text(info.name): info.type.tensor_type for info in (graph.output if outputs else graph.input)}
    axes: dict[Value, list[Dim] | None] = {}
    for value in ports:
        declared = infos.get(value.name)
        if declared is None or not declared.HasField("shape"):
            axes[value] = None
            continue
        axes[value] = [
            dim.dim_value
            if dim.HasField("dim_value") and dim.dim_value >= 0
            else (name if any(map(str.isalpha, name := text(dim.dim_param))) else None)
            for dim in declared.shape.dim
        ]
    return axes


class Operands:
    """A node's inputs and attributes. A method raises UnknownError if its result is not known."""

    def __init__(self, measure: SizeResolver, node: Node, calls: CallStack) -> None:
        self._measure, self._node, self._calls = measure, node, calls
        self._instance = NodeInstance(node, calls)

    def has(self, slot: int) -> bool:
        return self._instance.has_input(slot)

    def attribute(self, name: str, default: Any = None) -> Any:
        return self._instance.setting(name, default)

    def dims(self, slot: int) -> list[int]:
        return self._measure.dims(self._input(slot), self._calls)

    def size(self, slot: int) -> int:
        return math.prod(self.dims(slot))

    def result(self) -> list[int]:
        return self._measure.dims(_required(next(iter(self._node.outputs), None)), self._calls)

    def scalar(self, slot: int) -> int:
        value = self._input(slot)
        contents = self._measure.shapes.contents(value, self._calls)
        return self._measure.numbers(contents or [None], value, self._calls)[0]

    def integer(self, slot: int) -> int:
        """Return an input's only element, which may be negative."""
        found = next(iter(self._measure.shapes.contents(self._input(slot), self._calls) or ()), None)
        return found if isinstance(found, int) else self.scalar(slot)

    def flag(self, slot: int) -> bool:
        """Return a boolean input that the model stores."""
        if not (found := constant_elements(self._instance.argument(slot), defaults="fixed_shape")):
            raise UnknownError(unknown.FROM_DATA)
        return bool(found[0])

    @property
    def opset(self) -> int:
        return self._node.graph.opsets.get(self._node.domain, 1)

    def count(self, name: str) -> int:
        """Return an attribute that must be a positive integer."""
        number = self.attribute(name)
        if not isinstance(number, int) or number <= 0:
            raise UnknownError(unknown.MALFORMED)
        return number

    def _input(self, slot: int) -> Value:
        return _required(self._node.input(slot))


def _required(value: Value | None) -> Value:
    if value is None:
        raise UnknownError(unknown.MALFORMED)
    return value
