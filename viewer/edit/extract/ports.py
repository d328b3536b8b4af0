"""The types of a cut's inputs and outputs."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from onnx import TensorProto, ValueInfoProto

from viewer.edit.changes.change import refusal
from viewer.edit.draft import Draft
from viewer.edit.extract.region import Region
from viewer.edit.protos import copied
from viewer.formats.onnx.fields import text
from viewer.formats.onnx.types import write_type
from viewer.ir import CallStack, Graph, Value, ValueType
from viewer.ir.dtypes import DTYPE_NUMBERS, DTYPES
from viewer.ops.schemas import find_schema
from viewer.shapes import Shapes

if TYPE_CHECKING:
    from viewer.edit.changes.extract import Extract

_SPELLED = {f"tensor({name.lower()})": DTYPES.get(number) for name, number in TensorProto.DataType.items()}
_LARGEST = 2**63 - 1


class Ports:
    def __init__(self, draft: Draft, region: Region, cut: Extract) -> None:
        model = draft.source.model
        self._source, self._shapes, self._calls = draft.source, draft.shapes(cut.sizes(model)), region.calls
        own = {value.name for value in model.main.inputs}
        self._stated_shapes = {name: shape for name, shape in cut.shapes.items() if name not in own}
        self._stated_types = cut.types
        self._declarations: dict[Graph, dict[str, ValueInfoProto]] = {}
        _check(region, self._stated_shapes, cut.types)
        # A shape that the user gives for an input invalidates the shapes inferred from the old one.
        self.is_reshaped = any(value.name in self._stated_shapes for value in region.inputs)
        self._inputs = set(region.inputs)
        for value in region.inputs:
            if not _has_element_type(self._type(value)):
                is_uncalled = region.graph.top.kind == "function" and not region.calls
                advice = "Select it inside one call of its function" if is_uncalled else "Start elsewhere"
                flag = shlex.quote(f"{value.name}=float32")
                raise refusal(
                    f"The cut needs {value.name} as an input, and its type is not known. {advice}, "
                    f"or give the type to `viewer extract`, as in --type {flag}."
                )

    def describe(self, value: Value, name: str) -> ValueInfoProto:
        """Return the value's stored value_info, with its type replaced by the inferred type."""
        info, known = copied(self._declaration(value) or ValueInfoProto()), self._type(value)
        info.name = name
        if known != value.declared or not info.HasField("type"):
            info.ClearField("type")
            if known:
                write_type(info.type, known)
        return info

    def _declaration(self, value: Value) -> ValueInfoProto | None:
        if value.graph not in self._declarations:
            proto = self._source.graph_proto(value.graph)
            infos = (*proto.value_info, *proto.output, *proto.input)
            named = {text(each.name): each for each in infos if isinstance(each, ValueInfoProto)}
            self._declarations[value.graph] = named
        return self._declarations[value.graph].get(value.name)

    def complete(self, draft: Draft) -> list[str]:
        """Infer the unknown output types of the finished cut.

        Return a warning for each that stays unknown.
        """
        cut, warnings = draft.source.model.main, []
        inferred = None if all(_is_whole(value.declared) for value in cut.outputs) else draft.shapes()
        for value, info in zip(cut.outputs, draft.proto.graph.output, strict=True):
            if inferred and not _is_whole(value.declared) and (known := inferred.of(value)):
                write_type(info.type, known)
        cut = draft.refresh().model.main
        for value in dict.fromkeys((*cut.inputs, *cut.outputs)):
            if not _is_whole(value.declared):
                is_typed = _has_element_type(value.declared)
                lacks, flags = ("rank", "--shape") if is_typed else ("type", "--type and --shape")
                warnings.append(
                    f"The {lacks} of {value.name} is not known. ONNX Runtime accepts that, but onnx's "
                    f"checker does not: give it to `viewer extract` with {flags}."
                )
        return warnings

    def _type(self, value: Value) -> ValueType | None:
        known = self._shapes.of(value, self._calls)
        if not _has_element_type(known) and (dtype := _demanded_dtype(value, self._shapes, self._calls)):
            known = replace(known or ValueType("tensor"), dtype=dtype)
        if known and known.shape is None and value in value.graph.top.outputs and value.declared:
            # The declared output is the only source of the rank. Its sizes may be stale.
            rank = value.declared.shape if value.graph.kind == "main" else None
            known = replace(known, shape=None if rank is None else (None,) * len(rank))
        if known and self.is_reshaped and value not in self._inputs:
            known = replace(known, shape=None)
        if value.name in self._stated_types:
            known = replace(known or ValueType("tensor"), dtype=self._stated_types[value.name])
        if value.name in self._stated_shapes:
            known = replace(known or ValueType("tensor"), shape=self._stated_shapes[value.name])
        return known


def _has_element_type(known: ValueType | None) -> bool:
    return known is not None and (known.innermost.dtype is not None or known.innermost.kind == "opaque")


def _is_whole(known: ValueType | None) -> bool:
    lacks_rank = known is not None and known.kind.endswith("tensor") and known.shape is None
    return _has_element_type(known) and not lacks_rank


def _check(region: Region, shapes: Mapping[str, tuple[int, ...]], types: Mapping[str, str]) -> None:
    names = [value.name for value in (*region.inputs, *region.outputs)]
    for name in (*shapes, *types):
        if name not in names:
            raise refusal(f"{name} is not an input or output of the cut. Those are {', '.join(names[:12])}.")
    for name, shape in shapes.items():
        if not all(0 <= size <= _LARGEST for size in shape):
            raise refusal(f"A size for {name} must be a whole number from 0 that fits int64.")
    for dtype in types.values():
        if dtype not in DTYPE_NUMBERS:
            raise refusal(f"{dtype!r} is not an element type. Choose from {', '.join(DTYPE_NUMBERS)}.")


def _demanded_dtype(value: Value, shapes: Shapes, calls: CallStack) -> str | None:
    """Return the only type that a consumer accepts, or the known type of an operand that must match."""
    for node, slot in value.uses:
        schema = find_schema(node.domain, node.op_type, node.graph.opsets.get(node.domain, 0))
        if schema is None or not schema.inputs:
            continue
        formals = [schema.inputs[min(at, len(schema.inputs) - 1)] for at in range(len(node.inputs))]
        if not formals[slot].is_homogeneous:
            continue
        if len(accepted := formals[slot].types) == 1:
            return _SPELLED.get(next(iter(accepted)))
        for formal, other in zip(formals, node.inputs, strict=True):
            known = other and formal.type_str == formals[slot].type_str and shapes.of(other, calls)
            if known and known.kind == "tensor" and known.dtype:
                return known.dtype
    return None
