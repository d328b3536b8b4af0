"""Builds the row for a value, with its ties: links to where it comes from and where it goes."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.inspector.details.carried import carried_note, stored_note
from viewer.inspector.details.context import Context, graph_name
from viewer.inspector.details.items import EntryItem, Link, Tie
from viewer.inspector.details.literals import elements_text, literal_text, packed_text, tensor_rows
from viewer.inspector.details.panel import Row
from viewer.inspector.details.symbols import symbol_links
from viewer.ir import Attribute, Graph, Node, Tensor, Value
from viewer.ir.constants import constant_data
from viewer.ir.dialect import compressed_form
from viewer.ir.instances import passed_value
from viewer.ir.tensor import LEFT_OUT
from viewer.ir.text import element_text, list_text, shape_text, type_text
from viewer.ir.wiring import body_inputs, body_outputs, is_fed_back, uncarried_inputs
from viewer.tensors.keys import value_key

_FEW_TIES = 4
_FEW_ORIGINS = 2
_SHORT_CONTENTS = 80
_WORDS_IN = {
    "iteration": "counts up to",
    "condition": "starts as",
    "carried": "starts as",
    "scanned": "slice of",
    "": "given",
}
_WORDS_OUT = {"carried": "ends as", "stacked": "stacked into", "element": "collected in"}


def value_entry(
    context: Context, value: Value | None, label: str = "", ties: Sequence[Tie] = (), hint: str = ""
) -> EntryItem:
    if value is None:
        return EntryItem(label, note="omitted", hint=hint)
    conditions = ", ".join(context.shapes.conditions(value, context.calls))
    detail, packing = type_text(context.shapes.of(value, context.calls)), ""
    if (packed := context.structure.weights.packed(value)) and packed.dtype:
        detail, packing = packed_text(packed), f"packed in {detail}"
    contents = short_contents(context, value)
    is_computed = bool(contents) and not is_stored(context, value)
    notes = (
        packing,
        stored_note(value),
        carried_note(compressed_form(value) or value),
        origins_text(context, value) if is_computed else "",
        denotations(value),
        conditions and f"shape holds when {conditions}",
    )
    return EntryItem(
        label,
        context.link(value),
        detail=detail,
        contents=contents,
        note="; ".join(filter(None, notes)),
        tag="computed" if is_computed else _tag(value),
        hint=hint,
        ties=ties,
        tensor=tensor_key(context, value),
        symbols=symbol_links(context, f"{detail} {contents}") or (),
    )


def tensor_key(context: Context, value: Value) -> str:
    value = compressed_form(value) or value
    return context.shapes.tensor_key(value, context.calls) or value_key(context.keys, value, context.calls)


def held_tensor(context: Context, value: Value) -> Tensor | None:
    """Return the tensor of an initializer, or of the Constant node that produces the value."""
    attribute = _constant_of(context, value)
    return value.initializer or (attribute if isinstance(attribute, Tensor) else None)


def held_tensor_rows(context: Context, value: Value | None) -> list[Row]:
    tensor = value and held_tensor(context, value)
    return tensor_rows(tensor, context.structure.weights.packed(value)) if value and tensor else []


def denotations(value: Value) -> str:
    """Write a value's type and dimension denotations, for example `IMAGE: DATA_BATCH, DATA_CHANNEL, ?, ?`."""
    if value.declared is None:
        return ""
    dims = value.declared.dim_denotations
    axes = ", ".join(dim or "?" for dim in dims) if any(dims) else ""
    return ": ".join(filter(None, (value.declared.denotation, axes)))


def source_ties(context: Context, value: Value) -> list[Tie]:
    if value.producer is not None:
        return [Tie("in", link=context.link(value.producer))]
    if value.is_input and value.graph.kind == "main":
        return [Tie("in", "model input")]
    slot = context.index.input_slots.get(value)
    return [] if slot is None else input_ties(context, value.graph, slot)


def consumer_ties(context: Context, value: Value) -> list[Tie]:
    """Link to the first few consumers of a value. The value's own panel lists all of them."""
    uses = value.uses
    shown = uses if len(uses) <= _FEW_TIES else uses[: _FEW_TIES - 1]
    ties = [Tie("out", link=context.link(node)) for node in dict.fromkeys(use.node for use in shown)]
    if len(shown) < len(uses):
        ties.append(Tie("out", link=Link("", context.link(value).key, f"{len(uses) - len(shown):,} more")))
    for graph, slot in context.index.output_slots.get(value, ())[:_FEW_TIES]:
        if graph.kind == "main":
            ties.append(Tie("out", "model output"))
        else:
            ties += output_ties(context, graph, slot) or [Tie("out", "output of", context.link(graph))]
    return ties or [Tie("out", "never read")]


def input_ties(context: Context, graph: Graph, slot: int) -> list[Tie]:
    """Link to the values that feed an input of a subgraph or of a called function."""
    if graph.kind == "function" and context.calls:
        given = _at(context.calls[-1].inputs, slot)
        outside = context.through(context.calls[:-1])
        return [Tie("in", "given", outside.link(given)) if given else Tie("in", "omitted by the call")]
    if graph.parent is None:
        return []
    role, node_slot = body_inputs(graph)[slot]
    outer = _at(graph.parent.inputs, node_slot)
    ties = [Tie("in", _WORDS_IN.get(role, "each of"), context.link(outer))] if outer else []
    if is_fed_back(graph, role):
        following = _at(graph.outputs, slot - uncarried_inputs(graph))
        ties += [Tie("in", "then is", context.link(following))] if following else []
    return ties


def output_ties(context: Context, graph: Graph, slot: int) -> list[Tie]:
    """Link to the values that receive an output of a subgraph or of a called function."""
    if graph.kind == "function" and context.calls:
        taken = _at(context.calls[-1].outputs, slot)
        return [Tie("out", "becomes", context.through(context.calls[:-1]).link(taken))] if taken else []
    if graph.parent is None:
        return []
    role, node_slot = body_outputs(graph)[slot]
    ties = []
    if is_fed_back(graph, role):
        again = _at(graph.inputs, slot + uncarried_inputs(graph))
        ties += [Tie("out", "next", context.link(again))] if again else []
    outer = _at(graph.parent.outputs, node_slot)
    return ties + ([Tie("out", _WORDS_OUT.get(role, "becomes"), context.link(outer))] if outer else [])


def inner_ties(context: Context, node: Node, slot: int) -> list[Tie]:
    """Link to the values inside a node's subgraphs or function that give one of its outputs."""
    if node.function is not None:
        inner = _at(node.function.outputs, slot)
        return [Tie("in", "inside", context.through((*context.calls, node)).link(inner))] if inner else []
    return [
        Tie("in", graph_name(graph).removesuffix("_branch"), context.link(value))
        for graph in ordered_subgraphs(node)
        for value, binding in zip(graph.outputs, body_outputs(graph), strict=True)
        if binding.slot == slot
    ]


def ordered_subgraphs(node: Node) -> list[Graph]:
    """List a node's subgraphs with the else branch last. Most files store it first, in alphabetical order."""
    return sorted(node.subgraphs, key=lambda graph: graph.parent_attribute == "else_branch")


def _at(values: Sequence[Value | None], slot: int | None) -> Value | None:
    return values[slot] if slot is not None and 0 <= slot < len(values) else None


def _constant_of(context: Context, value: Value) -> object:
    """Return what the Constant node that produces a value stores: a tensor, number, string or list."""
    node = value.producer
    data = constant_data(value, context.calls, defaults="always") if node and not node.function else None
    if isinstance(data, Attribute):
        return None if data.doc == LEFT_OUT else data.value
    return data


def is_stored(context: Context, value: Value) -> bool:
    """Tell whether the file stores a value's elements, here or in what a call passes for it."""
    given, calls = passed_value(value, context.calls)
    return given is not None and constant_data(given, calls, defaults="always") is not None


def origins_text(context: Context, value: Value) -> str:
    """Name the values from whose shapes a value is computed, as its row in the picture does."""
    names = [origin.name for origin in context.structure.folding.origins(value)]
    return f"from the shape of {list_text(names, _FEW_ORIGINS)}" if names else ""


def short_contents(context: Context, value: Value) -> str:
    """Write a value's elements if they are known and fit on one or two lines."""
    tensor, constant = held_tensor(context, value), _constant_of(context, value)
    if tensor is not None:
        text = elements_text(tensor, one_line=True) if tensor.count <= 16 else ""
    elif isinstance(constant, int | float | str):
        text = element_text(constant)
    elif isinstance(constant, Sequence) and len(constant) <= 16:
        text = f"[{', '.join(map(literal_text, constant))}]"
    else:
        text = computed_text(context, value)
    return text if len(text) <= _SHORT_CONTENTS else ""


def computed_text(context: Context, value: Value) -> str:
    """Write the elements of a small integer vector or scalar that shape inference computed."""
    data = constant_data(value, context.calls, defaults="always")
    if isinstance(data, Attribute) and data.doc == LEFT_OUT:  # It holds placeholders.
        return ""
    contents = context.shapes.contents(value, context.calls)
    if contents is None or (contents and all(element is None for element in contents)):
        return ""
    value_type = context.shapes.of(value, context.calls)
    text = shape_text(contents)
    return text[1:-1] if value_type is not None and value_type.shape == () else text


def _tag(value: Value) -> str:
    if value.is_undefined:
        return "undefined"
    if value.initializer is not None:
        return "has default" if value.is_input else "initializer"
    return ""
