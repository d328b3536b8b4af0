"""What OpenVINO's operators mean."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from viewer.formats.openvino import compression
from viewer.formats.openvino.graphs import OTHER_NAMES
from viewer.formats.openvino.macs import known_macs, only_element
from viewer.formats.openvino.operators import OPERATORS, Operator
from viewer.formats.openvino.ports import BodyPorts, Link
from viewer.ir import Attribute, Dialect, Graph, Node, Tensor, Value
from viewer.ir.dialect import Dims, OperandNames, Quantisation

_UNKNOWN = Operator((), (), (), ())
_NEUTRAL: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("strides", "dilations"), (1,)),
    **dict.fromkeys(("pads_begin", "pads_end", "output_padding", "batch_dims"), (0,)),
    **dict.fromkeys(("transpose_a", "transpose_b"), (False,)),
    **dict.fromkeys(("begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask", "ellipsis_mask"), (0,)),
    **dict.fromkeys(("auto_broadcast", "mode"), ("numpy",)),
    **dict.fromkeys(("special_zero", "m_pythondiv"), (True, False)),
    "output_type": ("i64",),
    "auto_pad": ("explicit",),
    "rounding_type": ("floor",),
    "index_element_type": ("i32", "i64"),
}
"""The attribute values that are not worth a row in a box."""
_ADDED_SUFFIX = re.compile(r"/WithoutBiases$")


class OpenVinoDialect(Dialect):
    def __init__(self, links: Mapping[Graph, list[Link]], ports: Mapping[Graph, BodyPorts]) -> None:
        self._links, self._ports = links, ports

    def onnx_operators(self, node: Node) -> tuple[str, ...]:
        return _operator(node).onnx

    def onnx_setting(self, node: Node, name: str) -> Any:
        if name == "pads":
            begin, end = node.setting("pads_begin"), node.setting("pads_end")
            is_used = node.setting("auto_pad") == "explicit" and node.input(2) is None
            is_listed = isinstance(begin, list | tuple) and isinstance(end, list | tuple)
            return [*begin, *end] if is_used and is_listed else None
        found = node.setting({"kernel_shape": "kernel", "epsilon": "eps"}.get(name, name))
        return "linear" if (name, found) == ("mode", "linear_onnx") else found

    def operand_names(self, node: Node) -> OperandNames:
        operator = _operator(node)
        if node.op_type == "Interpolate" and node.metadata.get("opset") == "opset4":
            return OperandNames(("image", "sizes", "scales", "axes"))
        if not node.subgraphs:
            return OperandNames(operator.inputs, operator.outputs)
        given = (link for body in node.subgraphs for link in self._links[body] if link.is_input)
        names = {link.slot: link.inner.name for link in given} | dict(enumerate(operator.inputs))
        return OperandNames([names.get(slot, f"#{slot}") for slot in range(len(node.inputs))])

    def box_attributes(self, node: Node) -> Sequence[Attribute]:
        if node.subgraphs:
            return ()  # The port maps are drawn as edges.
        shown = (each for each in node.attributes if not _is_neutral(each))
        if node.op_type == "MaxPool":  # Its axis matters only for the indices.
            shown = (each for each in shown if each.name != "axis")
        return sorted(shown, key=lambda each: each.name != "kernel")

    def weight_slots(self, node: Node) -> Sequence[int]:
        if node.op_type in ("Concat", "Einsum"):
            return range(len(node.inputs))
        if node.op_type in ("Multiply", "Subtract") and compression.decompresses(node):
            return (0,)
        return _operator(node).weight_slots

    def macs(self, node: Node, dims: Dims) -> int | None:
        return None if _operator(node) is _UNKNOWN else known_macs(node, dims)

    def trip_count(self, node: Node, dims: Dims) -> int | None:
        links = self._links[node.subgraphs[0]]
        counts = set()
        for link in links:
            if link.is_input and (part := link.slicing) and part.part_size > 0:
                size = dims(link.outer)[part.axis]
                start, end = (place + size if place < 0 else place for place in (part.start, part.end))
                counts.add((abs(end - start) + 1) // part.part_size)
        if node.op_type == "Loop":
            conditions = [
                node.input(1),
                *(link.inner for link in links if link.purpose == "execution_condition"),
            ]
            limit = only_element(node.input(0))
            if not isinstance(limit, int) or not all(self._stays_true(each) for each in conditions):
                return None
            if limit >= 0:
                counts.add(limit)
        return counts.pop() if len(counts) == 1 else None

    def body_ports(self, body: Graph) -> BodyPorts | None:
        return self._ports.get(body)

    def quantisation(self, value: Value) -> Quantisation | None:
        node = value.producer
        return compression.fake_quantisation(node) if node and node.op_type == "FakeQuantize" else None

    def scale_operands(self, value: Value) -> tuple[Tensor, Tensor | None] | None:
        return compression.scale_operands(value)

    def passes_weight(self, node: Node) -> bool:
        return compression.decompresses(node)

    def source_names(self, node: Node) -> Sequence[str]:
        names = [node.name, *node.metadata.get("fused_names", "").split(",")]
        for value in filter(None, node.outputs):
            names += [value.name, *(value.metadata or {}).get(OTHER_NAMES, "").splitlines()]
        return list(dict.fromkeys(_ADDED_SUFFIX.sub("", name.strip()) for name in names if name))

    def weight_axes(self, node: Node, slot: int) -> tuple[int, ...] | None:
        flag = node.setting("transpose_b" if slot else "transpose_a") if node.op_type == "MatMul" else None
        value = node.input(slot)
        rank = len(value.declared.shape or ()) if value and value.declared else 0
        return (*range(rank - 2), rank - 1, rank - 2) if flag == 1 and rank > 1 else None

    def _stays_true(self, condition: Value | None) -> bool:
        """Tell whether a condition is a true constant, or a body's parameter that only passes one on."""
        if condition and condition.is_input and (node := (body := condition.graph).parent):
            place = body.inputs.index(condition)
            role, slot = self._ports[body][0][place]
            is_passed_on = not role or (role == "carried" and body.outputs[place] is condition)
            condition = node.inputs[slot] if is_passed_on and slot is not None else None
        return only_element(condition) is True


def _operator(node: Node) -> Operator:
    """Look an operator up. An extension may reuse a standard name with another meaning."""
    is_standard = node.metadata.get("opset", "opset").startswith("opset")
    return OPERATORS.get(node.op_type, _UNKNOWN) if is_standard else _UNKNOWN


def _is_neutral(attribute: Attribute) -> bool:
    values = attribute.value if attribute.type == "ints" else [attribute.value]
    return attribute.name in _NEUTRAL and all(each in _NEUTRAL[attribute.name] for each in values)
