"""Operator documentation from onnx. ONNX Runtime, if installed, documents its own operators."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import MutableSequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from onnx import AttributeProto

from viewer.formats.onnx.elements import shortest_float32
from viewer.ir import Attribute, Node
from viewer.ops.names import slot_names
from viewer.ops.schemas import NEWEST, find_schema


@dataclass(frozen=True)
class ParameterDoc:
    name: str
    type: str
    option: str
    """single, optional or variadic."""
    description: str


@dataclass(frozen=True)
class AttributeDoc:
    name: str
    type: str
    required: bool
    default: Attribute | None
    description: str


@dataclass(frozen=True, eq=False)
class OperatorDoc:
    name: str
    version: int
    """The opset in which this form of the operator appeared."""
    deprecated: bool
    publisher: str
    text: str
    inputs: tuple[ParameterDoc, ...]
    outputs: tuple[ParameterDoc, ...]
    attributes: dict[str, AttributeDoc]
    types: dict[str, list[str]]
    """The allowed types of each type variable."""


def operator_doc(node: Node) -> OperatorDoc | None:
    """Return the documentation at the node's opset, or the newest if its domain is not imported."""
    if node.function is not None:
        return None
    return find_doc(node.domain, node.op_type, node.graph.opsets.get(node.domain, NEWEST))


def parameters_by_slot(parameters: tuple[ParameterDoc, ...], count: int) -> list[tuple[str, str]]:
    """Return the parameter name and description of each slot."""
    is_variadic = bool(parameters) and parameters[-1].option == "variadic"
    names = slot_names([parameter.name for parameter in parameters], is_variadic, count)
    last = len(parameters) - 1
    return [(name, name and parameters[min(slot, last)].description) for slot, name in enumerate(names)]


def is_runtime_domain(domain: str) -> bool:
    return domain.startswith(("com.microsoft", "com.ms."))


@lru_cache(maxsize=1024)
def find_doc(domain: str, op_type: str, opset: int) -> OperatorDoc | None:
    schema = find_schema(domain, op_type, opset)
    if schema is not None:
        return _document(schema, "ONNX")
    # ONNX Runtime also keeps a few operators of its own in the standard domain.
    if is_runtime_domain(domain) or (not domain and find_schema(domain, op_type, NEWEST) is None):
        known = [s for s in runtime_schemas().get((domain, op_type), ()) if s.since_version <= opset]
        if known:
            return _document(max(known, key=lambda found: found.since_version), "ONNX Runtime")
    return None


@cache
def runtime_schemas() -> dict[tuple[str, str], list[Any]]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        schemas = import_module("onnxruntime.capi._pybind_state").get_all_operator_schema()
    except (ImportError, AttributeError):
        return {}
    by_name: dict[tuple[str, str], list[Any]] = {}
    for schema in schemas:
        by_name.setdefault((schema.domain, schema.name), []).append(schema)
    return by_name


def _document(schema: Any, publisher: str) -> OperatorDoc:
    """Convert a schema of onnx or ONNX Runtime. Their classes differ only in a few attribute names."""
    return OperatorDoc(
        name=schema.name,
        version=schema.since_version,
        deprecated=schema.deprecated,
        publisher=publisher,
        text=_tidy(schema.doc),
        inputs=tuple(map(_parameter, schema.inputs)),
        outputs=tuple(map(_parameter, schema.outputs)),
        attributes={name: _attribute(found) for name, found in sorted(schema.attributes.items())},
        types={found.type_param_str: list(found.allowed_type_strs) for found in schema.type_constraints},
    )


def _parameter(parameter: Any) -> ParameterDoc:
    type_name = parameter.type_str if hasattr(parameter, "type_str") else parameter.typeStr
    return ParameterDoc(
        parameter.name, type_name, parameter.option.name.lower(), _tidy(parameter.description)
    )


def _attribute(attribute: Any) -> AttributeDoc:
    if hasattr(attribute, "default_value"):
        stored = attribute.default_value
    else:
        stored = AttributeProto.FromString(attribute._default_value)
    kind = attribute.type.name.lower()
    # onnx.helper is not used here: it imports NumPy, which would delay the first click.
    held = [value for field, value in stored.ListFields() if field.name not in ("name", "type")]
    default = Attribute(attribute.name, kind, _plain(held[0] if held else [])) if stored.type else None
    return AttributeDoc(attribute.name, kind, attribute.required, default, _tidy(attribute.description))


def _plain(value: Any) -> Any:
    if isinstance(value, MutableSequence):
        return [_plain(element) for element in value]
    if isinstance(value, float):
        return shortest_float32(value)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


def _tidy(text: str | None) -> str:
    """Remove the source-code indentation from a specification text, and convert its HTML line breaks."""
    return re.sub(r"</?br ?/?>", "  \n", inspect.cleandoc(text or "")).strip()
