"""Builds the rows of a box: its folded inputs and its most useful attributes.

A row's width depends only on the graph and its stored weights, so new inferred shapes never move a box.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from viewer.diagram.fit import columns, fit, fit_dims, fit_flow, fit_list, short_dtype
from viewer.diagram.scene import Row
from viewer.diagram.siblings import Siblings
from viewer.grouping.folding import Folding
from viewer.ir import Attribute, CallStack, Dim, Node, Tensor, Value
from viewer.ir.dialect import compressed_form
from viewer.ir.dtypes import DTYPES
from viewer.ir.instances import resolve_attribute
from viewer.ir.tensor import LEFT_OUT
from viewer.ir.text import element_text, shape_text
from viewer.shapes import Shapes
from viewer.tensors.unpacking import Unpacked

_LONGEST_NAME, _LONGEST_TEXT = 20, 30
_MOST_SHOWN_ELEMENTS = 8
_MOST_ATTRIBUTES = 4
_FLOW_ROOM = 47
_COMPUTED = " computed"
"""Follows contents that were inferred, which would otherwise look like a stored constant."""
_CONTENTS_ROOM = 22
_FROM_SHAPE = "from shape of "
_FIRST = ("classlabels", "post_transform")
"""How the names of the attributes start that say the most about a classifier."""
_TREE_TABLES = ("nodes_", "class_", "target_", "leaf_")
_EXTREMES = {
    2**63 - 1: "INT64_MAX",
    1 - 2**63: "-INT64_MAX",
    -(2**63): "INT64_MIN",
    2**31 - 1: "INT32_MAX",
    -(2**31): "INT32_MIN",
}
"""Names for the values that exporters write for a Slice that runs to the end."""
_NEUTRAL: dict[str, object] = {
    **dict.fromkeys(("dilations", "strides", "group"), 1),
    **dict.fromkeys(("pads", "output_padding", "allowzero", "ceil_mode", "transA", "transB"), 0),
    "auto_pad": "NOTSET",
}
_MINOR = frozenset(
    """epsilon momentum stash_type spatial is_test consumed_inputs storage_order noop_with_empty_axes saturate
    training_mode cubic_coeff_a select_last_index""".split()  # noqa: SIM905
)


class RowPlan(NamedTuple):
    name: str
    text: str
    key: str = ""
    room: int = 0
    """For a computed value, the columns reserved for its inferred shape or contents.

    `text` is the fallback.
    """
    value: Value | None = None
    suffix: str = ""
    flow: tuple[Value | None, Value] | None = None
    """The main input and output of a closed group."""

    @property
    def columns(self) -> int:
        return columns(self.name) + 1 + (self.room or columns(self.text))


def value_row(name: str, value: Value, key: str, folding: Folding, calls: CallStack = ()) -> RowPlan:
    name = fit(name, _LONGEST_NAME)
    value = folding.passed_through.get(value, value)
    stored = stored_text(value, calls)
    if stored is not None:
        return RowPlan(name, stored, key)
    producer = value.producer
    assert producer is not None
    origins = folding.origins(value)
    if origins:
        room = min(16 + 8 * len(producer.inputs), 44) if producer.op_type == "Concat" else 30
        source = origins[0].name
        source = Siblings((source, value.name)).shorten(source, room - len(_FROM_SHAPE))
        return RowPlan(name, _FROM_SHAPE + source, key, room, value)
    if (compressed := compressed_form(value)) and compressed.initializer and value.declared:
        tensor, shape = compressed.initializer, value.declared.shape
        is_cast = shape == tensor.shape and "float" in (tensor.dtype or "")
        text = (
            tensor_text(tensor, is_broadcast=True)
            if is_cast
            else fit_dims(shape, _LONGEST_TEXT)
            if shape
            else "scalar"
        )
        return RowPlan(name, f"{text} from {short_dtype(tensor.dtype or '?')}", key)
    operator = fit(producer.op_type.removesuffix("Linear"), 14)
    suffix = "" if producer.op_type == "ConstantOfShape" else " " + operator
    room = max(_guess_room(producer) + len(suffix), 14)
    return RowPlan(name, fit("from " + operator, 14), key, room, value, suffix)


def packed_row(row: RowPlan, packed: Unpacked | None) -> RowPlan:
    """Show a packed weight as the numbers that it holds."""
    if packed is None or not packed.dtype or row.text.startswith("="):
        return row
    shape = fit_dims(packed.shape, _LONGEST_TEXT) if packed.shape else f"in {row.text}"
    return row._replace(text=f"{fit(packed.dtype, 10)} {shape}")


def flow_row(taken: Value | None, given: Value) -> RowPlan:
    return RowPlan("", "", room=_FLOW_ROOM, flow=(taken, given))


def finish_row(row: RowPlan, shapes: Shapes, calls: CallStack, folding: Folding) -> Row:
    if row.flow is not None:
        types = shapes.of_flow([end for end in row.flow if end is not None], calls)
        return Row("", _flow_text([found.shape if found else None for found in types], row.room))
    value = row.value
    if value is None:
        return Row(row.name, row.text, row.key)
    contents, value_type = shapes.contents(value, calls), shapes.of(value, calls)
    shape = value_type.shape if value_type else None
    if contents and any(dim is not None for dim in contents) and shape is not None and len(shape) < 2:
        room = row.room - 2 * bool(shape) - len(_COMPUTED)
        text = fit_dims([_extreme(dim) or dim for dim in contents], room)
        return Row(row.name, f"= {text if shape else text[1:-1]}{_COMPUTED}", row.key)
    if shape is None or folding.origins(value):
        return Row(row.name, row.text, row.key)
    text = fit_dims(shape, row.room - len(row.suffix)) if shape else "scalar"
    return Row(row.name, text + row.suffix, row.key)


def attribute_rows(node: Node, calls: CallStack) -> list[RowPlan]:
    rows = []
    is_classical = node.domain == "ai.onnx.ml"
    is_trees = is_classical and node.op_type.startswith("TreeEnsemble")
    shown = node.graph.dialect.box_attributes(node) if node.graph.dialect else node.attributes
    for written in sorted(shown, key=_usefulness) if is_classical else shown:
        if (written.name in _MINOR and not node.domain) or (
            is_trees and written.name.startswith(_TREE_TABLES)
        ):
            continue
        attribute = resolve_attribute(written, node, calls) if written.reference else written
        text = None if attribute is None or _is_neutral(attribute, node) else attribute_text(attribute, node)
        if text is not None:
            rows.append(RowPlan(fit(written.name, _LONGEST_NAME), text))
            if len(rows) == _MOST_ATTRIBUTES:
                break
    return rows


def _usefulness(attribute: Attribute) -> tuple[bool, bool]:
    """Order a classical model's attributes: its classes and its last step, then settings, then lists."""
    is_first = attribute.name.startswith(_FIRST)
    return not is_first, not is_first and attribute.type in ("ints", "floats", "strings", "tensor")


def tensor_text(tensor: Tensor, *, is_broadcast: bool = False) -> str:
    """Write a tensor's elements after `=` if there are few of them, and otherwise its shape.

    With `is_broadcast`, one element is written whatever the rank, because converters add axes to scalars.
    """
    if is_broadcast and tensor.count == 1 and len(tensor.shape) > 1 and (single := tensor.elements()):
        return fit(f"= {element_text(single[0])}", _LONGEST_TEXT)
    if len(tensor.shape) < 2 and tensor.count <= _MOST_SHOWN_ELEMENTS:
        elements = tensor.elements()
        if elements is not None:
            texts = [_extreme(element) or element_text(element) for element in elements]
            text = f"= [{', '.join(texts)}]" if tensor.shape else f"= {''.join(texts)}"
            if columns(text) <= _LONGEST_TEXT or tensor.dtype == "string":
                return fit(text, _LONGEST_TEXT)
    return fit_dims(tensor.shape, _LONGEST_TEXT) if tensor.shape else "scalar"


def _extreme(number: object) -> str:
    return _EXTREMES.get(number, "") if isinstance(number, int) else ""


def _flow_text(shapes: Sequence[Sequence[Dim] | None], room: int) -> str:
    if len(shapes) == 2 and shapes[0] is not None and shapes[1] is not None:
        return fit_flow(shapes[0], shapes[1], room)
    ends = ["[…]" if shape is None else fit_dims(shape, room - len("[…] → ")) for shape in shapes]
    return ("→ " if len(ends) == 1 else "") + " → ".join(ends)


def stored_text(value: Value, calls: CallStack = ()) -> str | None:
    producer = value.producer
    if producer is None:
        is_broadcast = value.graph.dialect is not None
        return tensor_text(value.initializer, is_broadcast=is_broadcast) if value.initializer else ""
    if not producer.is_constant:
        return None
    given = (resolve_attribute(attribute, producer, calls) for attribute in producer.attributes)
    return next(filter(None, (attribute_text(each, producer) for each in given if each)), "constant")


def _guess_room(producer: Node) -> int:
    """Estimate the columns for a folded value's shape: its source weight's shape, plus a few dims of 1."""
    node: Node | None = producer
    for _ in range(4):
        first = node.input(0) if node else None
        if node is None or first is None:
            break
        if first.initializer is not None:
            is_shape = node.op_type == "ConstantOfShape"
            if not is_shape and first.initializer.dtype == "int64" and len(first.initializer.shape) < 2:
                return _CONTENTS_ROOM
            dims = first.initializer.elements() if is_shape else first.initializer.shape
            extra = 0 if is_shape and node is producer else 6
            return min(len(shape_text([int(dim) for dim in dims or () if isinstance(dim, int)])) + extra, 30)
        node = first.producer
    return _CONTENTS_ROOM


def _is_neutral(attribute: Attribute, node: Node) -> bool:
    if node.domain or attribute.reference:
        return False
    if attribute.name == "kernel_shape":
        return "Conv" in node.op_type  # The weight's shape already shows the kernel's.
    if node.op_type == "Gemm" and attribute.name in ("alpha", "beta"):
        return bool(attribute.value == 1)
    if attribute.name not in _NEUTRAL:
        return False
    values = attribute.value if attribute.type == "ints" else [attribute.value]
    return all(value == _NEUTRAL[attribute.name] for value in values)


def attribute_text(attribute: Attribute, node: Node) -> str | None:
    value = attribute.value
    if attribute.reference:
        return fit("= @" + attribute.reference, _LONGEST_TEXT)
    if attribute.doc == LEFT_OUT:
        return "left out"
    if isinstance(value, Tensor):
        return tensor_text(value)
    if attribute.type == "int" and attribute.name in ("to", "dtype", "output_dtype") and not node.domain:
        return f"= {DTYPES.get(value, value)}"
    if isinstance(value, str):
        return fit("= " + (value or '""'), _LONGEST_TEXT)
    if isinstance(value, int | float):
        return "= " + element_text(value)
    if attribute.type in ("ints", "floats", "strings") and isinstance(value, Sequence):
        if len(value) > 2 * _MOST_SHOWN_ELEMENTS:
            return f"{len(value):,} values"
        texts = [_extreme(item) or fit(element_text(item), 20) for item in value]
        return "= " + fit_list(texts, _LONGEST_TEXT - 2)
    return None
