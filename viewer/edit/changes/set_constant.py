"""Set an initializer, a Constant or a node's input to given values."""

from __future__ import annotations

from onnx import TensorProto, helper, numpy_helper

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.literals import Literal, parse_literal, read_npy
from viewer.edit.changes.operands import connect, constant_dtype, find_slot, operand_type, results
from viewer.edit.changes.pruning import require_unique_names
from viewer.edit.changes.scopes import check_writable, free_name
from viewer.edit.changes.stored_types import put_type, stored_types
from viewer.edit.changes.validity import Validity
from viewer.edit.draft import Draft
from viewer.edit.protos import remove_where
from viewer.ir import Node, Tensor, Value, ValueType
from viewer.ir.constants import constant_data, literal_tensor
from viewer.ir.text import counted, type_text
from viewer.ops.schemas import schema_of
from viewer.shapes.facts import MOST_ELEMENTS
from viewer.shapes.merge import contradicts
from viewer.tensors.elements import Array


class SetConstant(Edit, tag="set_constant"):
    target: str
    """An initializer or a Constant, for all its consumers. With `input`, the one node to change."""
    values: str | None = None
    """Text such as `0.5`, `1,-1`, `[[1,2],[3,4]]` or `int64:0`."""
    input: int | str | None = None
    """An input of the node `target`, as for `Rewire`."""
    file: str | None = None
    """The path of a .npy file, in place of `values`. With `npy`, it is only a name, and is not opened."""
    npy: bytes | None = None
    """The contents of a .npy file, in place of `values`. In JSON they are base64."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        require_unique_names(draft)
        model, literal = draft.source.model, self._literal()
        if self.input is not None:
            node = naming.find_node(model, self.target)
            _set_input(draft, node, find_slot(node, self.input), literal, report)
            return
        is_node = naming.nodes_named(model, self.target) and not naming.values_named(model, self.target)
        found = naming.find_node(model, self.target).outputs if is_node else None
        value = next(filter(None, found or ()), None) or naming.find_value(model, self.target)
        _set_stored(draft, value, literal, report)

    def _literal(self) -> Literal:
        if (self.values is None) == (self.file is None and self.npy is None):
            raise refusal("Give the constant either values or a .npy file.")
        if self.values is None:
            return read_npy(self.file or "The file", self.npy)
        if (literal := parse_literal(self.values)) is None:
            raise refusal(
                f"{self.values[:80]!r} is not a constant. Write numbers such as 0.5 or 1,2, or rows of "
                "equal length such as [[1,2],[3,4]]."
            )
        return literal


def _stored_type(value: Value | None) -> tuple[str | None, tuple[int, ...]] | None:
    data = constant_data(value, defaults="always") if value else None
    if data is None:
        return None
    return (data.dtype, data.shape) if isinstance(data, Tensor) else literal_tensor(data)[:2]


def _set_stored(draft: Draft, value: Value, literal: Literal, report: EditReport) -> None:
    if (old := _stored_type(value)) is None:
        raise refusal(
            f"{value.name} is not an initializer or a Constant. To give one consumer a constant in its "
            "place, name that node and its input."
        )
    check_writable(draft, value)
    dtype = literal.dtype or old[0] or literal.natural_dtype
    array = literal.shaped_like(old[1], dtype).array(dtype)
    new, validity = ValueType("tensor", dtype, array.shape), Validity(draft)
    if value.is_input and contradicts(value.declared, new):
        raise refusal(
            f"{value.name} is also an input of type {type_text(value.declared)}, so its default cannot be "
            f"{type_text(new)}. Remove the initializers from the inputs first."
        )
    # IR version 3 lists its weights among the inputs.
    listed = draft.body_proto(value.graph).input if value.initializer else ()
    infos = [*stored_types(draft).get(value, ()), *(each for each in listed if each.name == value.name)]
    for info in () if value.is_input else infos:
        put_type(info.type, new)
    _store(draft, value, array)
    readers = len({use.node for use in value.uses})
    shared = f", for all its {counted(readers, 'consumer')}" * (readers > 1)
    report.done.append(f"Set {value.name}{naming.where(value.graph)} to new {type_text(new)} values{shared}.")
    if old == (dtype, array.shape) and array.ndim > 1 and array.size > MOST_ELEMENTS:
        validity.require_order()  # The elements of a large matrix decide no shapes.
    else:
        validity.require([value.name], report)


def _store(draft: Draft, value: Value, array: Array) -> None:
    tensor = numpy_helper.from_array(array, value.name)
    if value.producer:
        attributes = draft.node_proto(value.producer).attribute
        del attributes[:]
        attributes.append(helper.make_attribute("value", tensor))
    elif isinstance(old := draft.initializer_proto(value), TensorProto):
        tensor.metadata_props.extend(old.metadata_props)
        old.CopyFrom(tensor)
    else:
        graph = draft.body_proto(value.graph)
        remove_where(graph.sparse_initializer, lambda each: each.values.name == value.name)
        graph.initializer.append(tensor)


def _set_input(draft: Draft, node: Node, slot: int, literal: Literal, report: EditReport) -> None:
    model, old = draft.source.model, node.input(slot)
    stored, is_output = _stored_type(old), any(old in graph.outputs for graph in model.graphs)
    if old and stored and len(old.uses) == 1 and not old.is_input and not is_output:
        _set_stored(draft, old, literal, report)
        return
    types = [operand_type(draft, value) for value in node.inputs]
    known = types[slot] if old else None
    dtype = literal.dtype or (known and known.dtype) or constant_dtype(literal, schema_of(node), slot, types)
    shape = stored[1] if stored else known.shape if known else None
    sizes = [size for size in shape or () if isinstance(size, int)]
    array = (
        literal.shaped_like(sizes, dtype) if sizes and len(sizes) == len(shape or ()) else literal
    ).array(dtype)
    stem = old.name if old and stored else f"{node.name or node.op_type}_input_{slot}"
    name, validity = free_name(stem, {value.name for value in model.values}), Validity(draft)
    kept = f" The other consumers of {old.name} are unchanged." if old and len(old.uses) > 1 else ""
    new = type_text(ValueType("tensor", dtype, array.shape))
    report.done.append(f"Input {slot} of {naming.place(node)} now reads the new constant {name} {new}.{kept}")
    connect(draft, node, slot, name, report)
    draft.add_tensor(node.graph, name, array)
    validity.require(results(node), report)
