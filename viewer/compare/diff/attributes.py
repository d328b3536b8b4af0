"""Compares attributes by their meaning: an attribute that is set to its default equals an absent one."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from onnx import helper

from viewer.compare.diff.comparison import Difference
from viewer.compare.diff.contents import Content, Reading, read_content
from viewer.compare.diff.excerpts import first_difference, list_excerpt, text_excerpt
from viewer.formats.onnx import Source
from viewer.formats.onnx.attributes import attribute_type
from viewer.formats.onnx.elements import Floats, shortest_float32
from viewer.inspector.details.literals import literal_text
from viewer.ir import Attribute, Graph, Node, Tensor
from viewer.ir.constants import attribute_data
from viewer.ir.dtypes import DTYPES
from viewer.ir.tensor import FEW_ELEMENTS, LEFT_OUT
from viewer.ops.schemas import NEWEST, find_schema
from viewer.tensors.weights import node_weights

_FILLS = {"strides": 1, "dilations": 1, "pads": 0, "output_padding": 0}
"""Defaults that the specification gives only in words, because their length depends on the rank."""
_TENSOR_LISTS = ("tensors", "sparse_tensors")
_ELEMENT_TYPES = frozenset(("to", "dtype", "output_dtype"))


class Setting(NamedTuple):
    """An attribute with a hashable form of its value, by which it is compared."""

    attribute: Attribute
    meaning: Hashable
    is_default: bool = False
    tensors: tuple[Content, ...] = ()
    """The contents of a tensor attribute, or of a function's default list of tensors."""

    def may_equal(self, other: Setting) -> bool:
        """Tell whether two attributes may be equal.

        Data that cannot be read does not count as a difference.
        """
        if self.meaning == other.meaning:
            return True
        return 0 < len(self.tensors) == len(other.tensors) and all(
            old.type_text == new.type_text and (old.digest == new.digest or None in (old.digest, new.digest))
            for old, new in zip(self.tensors, other.tensors, strict=True)
        )


class NodeAttributes(NamedTuple):
    given: Mapping[str, Setting]
    defaults: Mapping[str, Setting]
    weights: Mapping[str, Content]
    """The attributes that are compared as weights."""

    @property
    def meaning(self) -> Hashable:
        return frozenset((name, each.meaning) for name, each in self.given.items() if not each.is_default)

    def content(self, name: str) -> Content | None:
        """Return an attribute's tensor.

        A small one is in `given` if it can be read, and otherwise in `weights`.
        """
        if name in self.given and isinstance(self.given[name].attribute.value, Tensor):
            return self.given[name].tensors[0]
        return self.weights.get(name)


NO_SETTINGS = NodeAttributes({}, {}, {})


def node_settings(source: Source, node: Node, reading: Reading) -> NodeAttributes:
    if node.function is not None:
        defaults = function_settings(source, node.function, reading).given
    else:
        defaults = _defaults(node.domain, node.op_type, node.graph.opsets.get(node.domain, NEWEST))
    coefficients = {weight.name for weight in node_weights(node)} if node.domain else ()
    given, weights = {}, {}
    for attribute in node.attributes:
        name, value = attribute.name, attribute.value
        is_bulk = isinstance(value, Tensor) and (value.count > FEW_ELEMENTS or value.elements() is None)
        held = attribute_data(attribute)
        if held and (is_bulk or name in coefficients or attribute.doc == LEFT_OUT):
            weights[name] = read_content(source, held, reading)
            continue
        if attribute.type in _TENSOR_LISTS and value is not None:
            weights |= {f"{name}[{at}]": read_content(source, each, reading) for at, each in enumerate(value)}
            given[name] = Setting(attribute, (attribute.type, len(value)))
            continue
        setting = _setting(source, attribute, reading)
        is_default = name in defaults and defaults[name].meaning == setting.meaning
        if name in _FILLS and not node.domain and attribute.type == "ints" and value is not None:
            is_default = node.op_type != "Pad" and set(value) <= {_FILLS[name]}
        given[name] = setting._replace(is_default=True) if is_default else setting
    return NodeAttributes(given, defaults, weights)


def function_settings(source: Source, function: Graph, reading: Reading) -> NodeAttributes:
    defaults = filter(None, function.parameters.values())
    return NodeAttributes({each.name: _setting(source, each, reading) for each in defaults}, {}, {})


def attribute_differences(old: NodeAttributes, new: NodeAttributes) -> Iterator[Difference]:
    """Yield the attributes that differ. Each model uses the defaults of its own opset."""
    names = {**old.given, **new.given, **old.defaults, **old.weights, **new.weights}
    for name in names:
        if (name in old.weights or name in new.weights) and old.content(name) and new.content(name):
            continue
        before, after = (side.given.get(name) or side.defaults.get(name) for side in (old, new))
        if name not in old.weights and name not in new.weights:
            if before and after and before.may_equal(after):
                continue
            is_unset = [each is None or each.is_default for each in (before, after)]
            if all(is_unset) and (not (before and after) or name in _FILLS):
                continue
        start = first_difference(before.attribute.value, after.attribute.value) if before and after else 0
        texts = _text(old, name, start), _text(new, name, start)
        yield Difference("attribute", name, *texts)


def _setting(source: Source, attribute: Attribute, reading: Reading) -> Setting:
    kind, value = attribute.type, attribute.value
    if isinstance(value, Tensor):
        content = read_content(source, value, reading)
        return Setting(attribute, content.identity, tensors=(content,))
    if kind in _TENSOR_LISTS and value is not None:
        contents = tuple(read_content(source, each, reading) for each in value)
        return Setting(attribute, (kind, *(each.identity for each in contents)), tensors=contents)
    if attribute.reference:
        return Setting(attribute, ("@", attribute.reference))
    if kind in ("graph", "graphs"):
        return Setting(attribute, (kind, len(value) if kind == "graphs" else 1))
    return Setting(attribute, (kind, repr(list(value.stored) if isinstance(value, Floats) else value)))


@lru_cache(maxsize=4096)
def _defaults(domain: str, op_type: str, opset: int) -> dict[str, Setting]:
    schema, defaults = find_schema(domain, op_type, opset), {}
    for name, described in schema.attributes.items() if schema else ():
        if (default := described.default_value).type:
            kind, value = attribute_type(default), helper.get_attribute_value(default)
            value = [_decoded(each) for each in value] if isinstance(value, list) else _decoded(value)
            defaults[name] = Setting(Attribute(name, kind, value), (kind, repr(value)), True)
    return defaults


def _decoded(item: object) -> object:
    if isinstance(item, float):
        return shortest_float32(item)
    return item.decode() if isinstance(item, bytes) else item


def _text(settings: NodeAttributes, name: str, start: int) -> str | None:
    if name in settings.weights:
        return settings.weights[name].type_text
    if name in settings.given:
        return _attribute_text(settings.given[name].attribute, start)
    default = settings.defaults.get(name)
    return f"{_attribute_text(default.attribute, start)} (default)" if default else None


def _attribute_text(attribute: Attribute, start: int) -> str:
    value = attribute.value
    if attribute.reference:
        return "@" + attribute.reference
    if attribute.type in ("graph", "graphs"):
        return "a graph" if attribute.type == "graph" else f"{len(value)} graphs"
    if attribute.type == "int" and attribute.name in _ELEMENT_TYPES and value in DTYPES:
        return f"{value} ({DTYPES[value]})"
    if isinstance(value, str):
        return literal_text(text_excerpt(value, start))
    return list_excerpt(value, start) if isinstance(value, Sequence) else text_excerpt(literal_text(value))
