"""Infer a single node with onnx's inference, for operators that have no rule of ours."""

from __future__ import annotations

import re
from collections.abc import Mapping

import onnx
from onnx import AttributeProto, NodeProto, TensorProto, TypeProto, checker, defs, helper, shape_inference

from viewer.formats.onnx.attributes import attribute_type
from viewer.formats.onnx.types import value_type, write_type
from viewer.ir import ValueType
from viewer.ir.dtypes import DTYPE_NUMBERS
from viewer.shapes.facts import NOTHING, Fact, from_type
from viewer.shapes.formula import Formula, Size
from viewer.shapes.step import ShapeMismatchError, Step

_ERROR_TAG = re.compile(r"\[\w+Error\]\s*")
_FIELDS: dict[str, tuple[str, type]] = {
    "int64": ("int64_data", int),
    "float32": ("float_data", float),
    **dict.fromkeys(("int32", "int8", "uint8", "bool"), ("int32_data", int)),
}
"""How the usual types are stored. `helper` stores the others, but it imports NumPy."""


def infer_with_onnx(step: Step, domain: str, attributes: Mapping[str, AttributeProto]) -> list[Fact]:
    try:
        schema = defs.get_schema(step.op_type, step.opset, domain)
    except (defs.SchemaError, TypeError):
        return []
    given = {f"i{slot}": fact for slot, fact in enumerate(step.inputs) if fact is not None}
    if not all(map(_has_type, given.values())):
        return []
    node = NodeProto(op_type=step.op_type, domain=domain)
    node.input.extend("" if fact is None else f"i{slot}" for slot, fact in enumerate(step.inputs))
    node.output.extend(f"o{slot}" for slot in range(step.output_count))
    for name, proto in attributes.items():
        if name in schema.attributes:
            node.attribute.append(proto)
            node.attribute[-1].name, node.attribute[-1].type = name, attribute_type(proto).upper()
    formulas: dict[str, Size] = {}
    types = {name: TypeProto() for name in given}
    for name, fact in given.items():
        write_type(types[name], _with_tokens(fact, formulas))
    data = {name: tensor for name, fact in given.items() if (tensor := _as_tensor(fact)) is not None}
    imports = [onnx.OperatorSetIdProto(domain=domain, version=step.opset)]
    try:
        found = shape_inference.infer_node_outputs(
            schema, node, types, data, opset_imports=imports, ir_version=onnx.IR_VERSION
        )
    except (shape_inference.InferenceError, checker.ValidationError) as error:
        message = _ERROR_TAG.sub("", str(error)).strip().partition("\n")[0]
        is_misfit = isinstance(error, shape_inference.InferenceError) or "inconsistent type" in message
        if is_misfit and all(fact.shape is not None for fact in given.values()):
            raise ShapeMismatchError(message) from None
        return []
    except (ValueError, RuntimeError, IndexError, OverflowError, MemoryError):
        return []
    step.needs_data |= any(_may_hold_sizes(fact) for name, fact in given.items() if name not in data)
    return [from_type(value_type(found[n]), formulas.get) if n in found else NOTHING for n in node.output]


def _has_type(fact: Fact) -> bool:
    return _has_type(fact.element) if fact.element else fact.dtype is not None and fact.kind != "map"


def _may_hold_sizes(fact: Fact) -> bool:
    return fact.dtype in ("int64", "int32") and fact.elements is None and len(fact.shape or ()) <= 1


def _with_tokens(fact: Fact, formulas: dict[str, Size]) -> ValueType:
    """Replace each formula with its key. onnx copies a dim's name to the outputs but cannot parse it."""
    formulas.update({dim.key: dim for dim in fact.shape or () if isinstance(dim, Formula)})
    shape = None if fact.shape is None else tuple(d.key if isinstance(d, Formula) else d for d in fact.shape)
    return ValueType(fact.kind, fact.dtype, shape, fact.element and _with_tokens(fact.element, formulas))


def _as_tensor(fact: Fact) -> TensorProto | None:
    if fact.elements is None or not all(isinstance(each, int | float) for each in fact.elements):
        return None
    dims = [dim for dim in fact.shape or () if isinstance(dim, int)]
    number = DTYPE_NUMBERS[fact.dtype or ""]
    if fact.dtype in _FIELDS:
        field, kind = _FIELDS[fact.dtype]
        tensor = TensorProto(data_type=number, dims=dims)
        getattr(tensor, field).extend(map(kind, fact.elements))
        return tensor
    return helper.make_tensor("", number, dims, list(fact.elements))
