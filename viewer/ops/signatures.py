"""The inputs and outputs that operator schemas define, and our types in the forms that schemas use."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from onnx import TensorProto, TypeProto, defs, helper

from viewer.ir import ValueType
from viewer.ir.dtypes import DTYPE_NUMBERS
from viewer.ops.schemas import find_schema

_ELEMENTS = {
    dtype: TensorProto.DataType.Name(number).lower()
    for dtype, number in DTYPE_NUMBERS.items()
    if number in TensorProto.DataType.values()
}
_HOLDERS = {"sequence": "seq", "optional": "optional"}
SCHEMA_DTYPES = {f"tensor({theirs})": ours for ours, theirs in _ELEMENTS.items()}
_Option = defs.OpSchema.FormalParameterOption


class Parameter(NamedTuple):
    name: str
    variable: str
    """The type variable, which parameters share when their types must be equal. Empty if they may differ."""
    types: frozenset[str]
    is_required: bool
    is_variadic: bool


@lru_cache(maxsize=2048)
def signature(domain: str, op_type: str, version: int) -> tuple[list[Parameter], list[Parameter]]:
    """Returns the inputs and the outputs of an operator version that exists."""
    schema = find_schema(domain, op_type, version)
    assert schema

    def plain(each: defs.OpSchema.FormalParameter) -> Parameter:
        is_variadic = each.option == _Option.Variadic
        return Parameter(
            each.name,
            each.type_str if each.is_homogeneous else "",
            frozenset(each.types),
            each.option == _Option.Single or (is_variadic and each.min_arity > 0),
            is_variadic,
        )

    return [plain(each) for each in schema.inputs], [plain(each) for each in schema.outputs]


def parameter_at(parameters: list[Parameter], slot: int) -> Parameter | None:
    if slot < len(parameters):
        return parameters[slot]
    return parameters[-1] if parameters and parameters[-1].is_variadic else None


def schema_spelling(known: ValueType | None) -> str | None:
    """Spells a type as in `seq(tensor(float))`. Returns None if the type is not fully known."""
    if known is None:
        return None
    if known.kind in _HOLDERS:
        inner = schema_spelling(known.element)
        return inner and f"{_HOLDERS[known.kind]}({inner})"
    element = _ELEMENTS.get(known.dtype or "")
    return f"{known.kind}({element})" if element and known.kind in ("tensor", "sparse_tensor") else None


def our_spelling(spelling: str) -> str:
    return SCHEMA_DTYPES.get(spelling, spelling)


def type_proto(known: ValueType | None) -> TypeProto | None:
    """Builds a TypeProto in which symbolic dims are unknown. Returns None if the type is not fully known."""
    if known is None:
        return None
    number = DTYPE_NUMBERS.get(known.dtype or "", 0)
    if known.kind == "tensor" and number:
        dims = [dim if isinstance(dim, int) and 0 <= dim < 2**63 else None for dim in known.shape or ()]
        return helper.make_tensor_type_proto(number, None if known.shape is None else dims)
    if (inner := type_proto(known.element)) is None:
        return None
    if known.kind == "map":
        return helper.make_map_type_proto(number, inner)
    make = helper.make_sequence_type_proto if known.kind == "sequence" else helper.make_optional_type_proto
    return make(inner)
