"""Change the element type of an input or an output, or the layout of an input."""

from __future__ import annotations

from typing import Any

from onnx import TensorProto, TensorShapeProto, helper

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.remove_node import RemoveNode
from viewer.edit.changes.scopes import check_writable, free_name, is_bound_in_training, rename_value
from viewer.edit.draft import Draft
from viewer.ir import Keys, Node, Value, ValueType
from viewer.ir.dtypes import DTYPE_NUMBERS
from viewer.ir.text import type_text
from viewer.ops.schemas import find_schema

TO_NHWC = (0, 2, 3, 1)
_TO_NCHW = (0, 3, 1, 2)
_WIDTHS = (8, 16, 32, 64)
ELEMENT_TYPES = (
    *("float32", "float16", "bfloat16", "float64", "bool"),
    *(f"{kind}{width}" for kind in ("int", "uint") for width in _WIDTHS),
)
_OPSET_IF_NONE = 13
_FIRST_NUMBERED_CAST = 6


class SetElementType(Edit, tag="set_element_type"):
    """Adds a Cast at an input or an output, so that the nodes compute as before."""

    value: str
    type: str

    def apply(self, draft: Draft, report: EditReport) -> None:
        main = draft.source.model.main
        value, known = _port(draft, self.value, [*main.inputs, *main.outputs], "input or output")
        old, role = known.dtype or "", naming.role(value)
        if self.type not in ELEMENT_TYPES:
            raise naming.unknown("The element type cannot be", self.type, ELEMENT_TYPES)
        if old == self.type:
            report.done.append(f"The {role} {value.name} is {old} already.")
            return
        opset = main.opsets.get("", _OPSET_IF_NONE)
        schema = find_schema("", "Cast", opset) if opset >= _FIRST_NUMBERED_CAST else None
        for dtype in (old, self.type):
            spelled = f"tensor({TensorProto.DataType.Name(DTYPE_NUMBERS[dtype]).lower()})"
            if schema is None or spelled not in schema.type_constraints[0].allowed_type_strs:
                raise refusal(
                    f"A Cast of opset {opset} cannot convert {dtype}. Convert to a later opset first."
                )
        is_undone = (old, self.type) == ("float32", "float16") and (cast := _float16_cast(draft, value))
        to = DTYPE_NUMBERS[old if value.is_input else self.type]
        if not is_undone:
            _add_node(draft, value, old, "Cast", to=to)
        graph = draft.proto.graph
        for info in (*graph.input, *graph.output, *graph.value_info):
            if info.name == value.name:
                info.type.tensor_type.elem_type = DTYPE_NUMBERS[self.type]
        if is_undone and cast:
            key = Keys(draft.source.model).of(cast)
            next(
                each for each in draft.node_proto(cast).attribute if each.name == "to"
            ).i = TensorProto.FLOAT16
            draft.refresh()
            RemoveNode(key).apply(draft, EditReport())
        how = "Its Cast is removed." if is_undone else "A Cast converts it."
        report.done.append(f"The {role} {value.name} is now {self.type}, and was {old}. {how}")


class MakeNhwc(Edit, tag="make_nhwc"):
    """Adds a Transpose after an NCHW input."""

    input: str

    def apply(self, draft: Draft, report: EditReport) -> None:
        value, known = _port(draft, self.input, draft.source.model.main.inputs, "input")
        if known.shape is None or len(known.shape) != len(TO_NHWC):
            raise refusal(f"{value.name} is {type_text(known)}, but an NCHW input has four axes.")
        if value.uses and all(_makes_nchw(use.node) for use in value.uses):
            raise refusal(f"{value.name} is NHWC already: the model transposes it to NCHW.")
        _add_node(draft, value, "nchw", "Transpose", perm=_TO_NCHW)
        for info in (each for each in draft.proto.graph.input if each.name == value.name):
            shape = info.type.tensor_type.shape
            shape.CopyFrom(TensorShapeProto(dim=[shape.dim[axis] for axis in TO_NHWC]))
        now = next(each for each in draft.refresh().model.main.inputs if each.name == value.name)
        report.done.append(f"The input {now.name} is now NHWC, {type_text(now.declared)}.")


def _makes_nchw(node: Node) -> bool:
    return node.standard_type == "Transpose" and tuple(node.setting("perm", ())) == _TO_NCHW


def _port(draft: Draft, name: str, ports: list[Value], noun: str) -> tuple[Value, ValueType]:
    value = next((each for each in ports if name in (each.name, f"v:{each.name}")), None)
    if value is None:
        raise naming.unknown(f"The model has no {noun} named", name, (each.name for each in ports))
    if value.initializer or is_bound_in_training(draft, value):
        raise refusal(f"{value.name} is a weight, so its type and layout must stay.")
    if value.is_input and value in value.graph.outputs:
        raise refusal(f"{value.name} is both an input and an output. Remove it from the outputs first.")
    known = draft.shapes().of(value)
    if known is None or known.kind != "tensor" or not known.dtype:
        raise refusal(f"{value.name} is not known to be a tensor with an element type.")
    check_writable(draft, value)
    return value, known


def _float16_cast(draft: Draft, value: Value) -> Node | None:
    """Return the Cast that joins a float32 port to float16 nodes, if nothing else reads the port."""
    nodes = [*filter(None, [value.producer]), *(use.node for use in value.uses)]
    if len(nodes) != 1 or nodes[0].standard_type != "Cast" or nodes[0].graph is not value.graph:
        return None
    inner = nodes[0].outputs[0] if value.is_input else nodes[0].input(0)
    known = draft.shapes().of(inner) if inner else None
    return nodes[0] if known and known.dtype == "float16" else None


def _add_node(draft: Draft, value: Value, suffix: str, op_type: str, **attributes: Any) -> None:
    """Put a node between a port, which keeps its name, and the rest of the graph."""
    model, graph = draft.source.model, draft.proto.graph
    inner = free_name(f"{value.name}_{suffix}", {each.name for each in model.values})
    rename_value(draft, value, inner)
    for info in (each for each in (*graph.input, *graph.output) if each.name == inner):
        info.name = value.name
    name = free_name(f"{value.name}_{op_type}", {node.name for node in model.nodes})
    source, result = (value.name, inner) if value.is_input else (inner, value.name)
    node = helper.make_node(op_type, [source], [result], name, **attributes)
    graph.node.insert(0 if value.is_input else len(graph.node), node)
    if "" not in model.opsets:
        draft.proto.opset_import.add(domain="", version=_OPSET_IF_NONE)
