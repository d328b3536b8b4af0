"""Decode a node's attributes, on first use where possible."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, overload

from onnx import AttributeProto, NodeProto

from viewer.formats.onnx.elements import Floats, shortest_float32
from viewer.formats.onnx.fields import text
from viewer.formats.onnx.tensors import Tensors
from viewer.formats.onnx.types import value_type
from viewer.ir import Attribute, Graph
from viewer.ir.tensor import LEFT_OUT

# The name of each type, in the order of their numbers from 1, and the field that holds it.
_FIELDS = {
    "float": "f",
    "int": "i",
    "string": "s",
    "tensor": "t",
    "graph": "g",
    "floats": "floats",
    "ints": "ints",
    "strings": "strings",
    "tensors": "tensors",
    "graphs": "graphs",
    "sparse_tensor": "sparse_tensor",
    "sparse_tensors": "sparse_tensors",
    "type_proto": "tp",
    "type_protos": "type_protos",
}
_TYPES = ("undefined", *_FIELDS)
_TYPE_OF_FIELD = {field: name for name, field in _FIELDS.items()}


def attribute_type(proto: AttributeProto) -> str:
    """Return the name of the attribute's type.

    IR version 1 has no type field, so the field that is set decides.
    """
    if 0 < (number := proto.type) < len(_TYPES):
        return _TYPES[number]
    present = (_TYPE_OF_FIELD.get(field.name) for field, _ in proto.ListFields())
    return next(filter(None, present), "undefined")


def graph_protos(proto: AttributeProto) -> Sequence[Any]:
    kind = "" if proto.ref_attr_name else attribute_type(proto)
    return [proto.g] if kind == "graph" else proto.graphs if kind == "graphs" else ()


def read_attribute(proto: AttributeProto, tensors: Tensors, graphs: Iterator[Graph]) -> Attribute:
    """Decode one attribute. `graphs` yields the node's built subgraphs, in the order of its attributes."""
    kind, reference = attribute_type(proto), text(proto.ref_attr_name)
    if proto.doc_string == LEFT_OUT and kind in ("ints", "strings"):
        # A blanked list keeps its length, which can decide a shape. Blanked floats are NaN, but blanked
        # integers are zeros and would look like data.
        blanks = ["(left out)"] * (len(proto.ints) + len(proto.strings))
        return Attribute(text(proto.name), "strings", blanks, reference, LEFT_OUT)
    value = None if reference else _value(proto, kind, tensors, graphs)
    return Attribute(text(proto.name), kind, value, reference, text(proto.doc_string))


def _value(proto: AttributeProto, kind: str, tensors: Tensors, graphs: Iterator[Graph]) -> Any:
    if kind not in _FIELDS:
        return None
    held = getattr(proto, _FIELDS[kind])
    if kind in ("int", "ints"):
        return held if kind == "int" else held[:]
    if kind == "floats" and len(held) > 1024:
        return Floats(held)
    readers: dict[str, Callable[[Any], Any]] = {
        "float": shortest_float32,
        "string": text,
        "tensor": tensors.dense,
        "sparse_tensor": tensors.sparse,
        "type_proto": value_type,
        "graph": lambda _: next(graphs),
    }
    read = readers[kind.removesuffix("s")]
    return [read(each) for each in held] if kind.endswith("s") else read(held)


class LazyAttributes(Sequence[Attribute]):
    """The attributes of a node without subgraphs, decoded on first access."""

    __slots__ = ("_decoded", "_proto", "_tensors")

    def __init__(self, proto: NodeProto, tensors: Tensors) -> None:
        self._proto = proto
        self._tensors = tensors
        self._decoded: list[Attribute] | None = None

    def _all(self) -> list[Attribute]:
        if self._decoded is None:
            protos, no_graphs = self._proto.attribute[:], iter(())
            self._decoded = [read_attribute(proto, self._tensors, no_graphs) for proto in protos]
        return self._decoded

    def encoded(self) -> tuple[bytes, ...]:
        """Return bytes that are equal only for equal attributes. It is much quicker than decoding."""
        return tuple(map(AttributeProto.SerializeToString, self._proto.attribute[:]))

    def __len__(self) -> int:
        return len(self._all())

    def __iter__(self) -> Iterator[Attribute]:
        return iter(self._all())

    @overload
    def __getitem__(self, index: int) -> Attribute: ...
    @overload
    def __getitem__(self, index: slice) -> list[Attribute]: ...
    def __getitem__(self, index: int | slice) -> Attribute | list[Attribute]:
        return self._all()[index]
