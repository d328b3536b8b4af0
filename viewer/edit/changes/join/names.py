"""Renames the values, nodes, symbols and functions that two models would otherwise share by accident."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from onnx import GraphProto, NodeProto, helper

from viewer.edit.changes.change import EditReport, refusal
from viewer.edit.changes.pruning import rename_sharded
from viewer.edit.changes.scopes import claim_name
from viewer.edit.changes.stored_types import named_dims, put_dim, symbols_in, with_symbol_renamed
from viewer.edit.draft import Draft
from viewer.edit.protos import remove_where
from viewer.formats.onnx.fields import text
from viewer.ir import Value


def separate_values(
    first: Draft, second: Draft, links: Mapping[str, str], report: EditReport
) -> tuple[dict[str, str], dict[str, str]]:
    """Rename values and nodes, and return each model's new value names by their old names.

    The inputs and outputs of the joined model keep their names, unless two of them have the same.
    """
    one, two = first.source.model.main, second.source.model.main
    own, other = (dict.fromkeys(value.name for value in _values(each)) for each in (first, second))
    ports = {value.name for value in one.outputs} - {*links.values()} | {value.name for value in one.inputs}
    other_ports = {value.name for value in two.inputs} - {*links} | {value.name for value in two.outputs}
    taken = {*own, *other}
    first_names = {
        name: claim_name(name, taken) if name in other_ports and name not in ports else name for name in own
    }
    used = set(first_names.values())
    second_names = {name: claim_name(name, taken) if name in used else name for name in other}
    for name in sorted(ports & other_ports):
        report.warnings.append(f"Both models have {name}, so the second's is now {second_names[name]}.")
    output_names = dict(second_names)
    second_names |= {name: first_names[output] for name, output in links.items()}
    _rename(first, first_names)
    _rename(second, second_names)
    for value, info in zip(two.outputs, second.proto.graph.output, strict=True):
        if value.name in links:  # The second model returns its input, and that output keeps its own name.
            info.name = output_names[value.name]
            second.proto.graph.node.append(
                helper.make_node("Identity", [second_names[value.name]], [info.name])
            )
    nodes = {node.name for node in one.nodes}
    taken = nodes | {node.name for node in two.nodes}
    for node in (node for node in two.nodes if node.name and node.name in nodes):
        second.node_proto(node).name = claim_name(node.name, taken)
    return first_names, second_names


def _values(draft: Draft) -> list[Value]:
    return [value for graph in draft.source.model.main.with_nested() for value in graph.values]


def _rename(draft: Draft, names: Mapping[str, str]) -> None:
    """Rename in one pass. Drop the types of absent values, which the other model may have."""
    changed = {old: new for old, new in names.items() if old != new}
    for graph in draft.source.model.main.with_nested():
        proto: GraphProto = draft.body_proto(graph)
        remove_where(proto.value_info, lambda info: text(info.name) not in names)
        sparse = (each.values for each in proto.sparse_initializer)
        for part in (*proto.input, *proto.output, *proto.value_info, *proto.initializer, *sparse):
            if new := changed.get(text(part.name)):
                part.name = new
        for note in proto.quantization_annotation:
            note.tensor_name = changed.get(note.tensor_name, note.tensor_name)
            for entry in note.quant_parameter_tensor_names:
                entry.value = changed.get(entry.value, entry.value)
        for node in proto.node:
            _rename_operands(node, changed)


def _rename_operands(node: NodeProto, names: Mapping[str, str]) -> None:
    rename_sharded(node, names)
    for operands in node.input, node.output:
        for slot, name in enumerate(operands):
            if new := names.get(text(name)):
                operands[slot] = new


def separate_symbols(first: Draft, second: Draft, links: Mapping[str, str]) -> None:
    """Give the second model's symbols the dims that feed them. Rename others that the first has too."""
    own, other = (_symbols(text(dim.dim_param) for dim in named_dims(each)) for each in (first, second))
    outputs = {value.name: value for value in first.source.model.main.outputs}
    fed: dict[str, int | str] = {}
    for value in (each for each in second.source.model.main.inputs if each.name in links):
        given, wanted = first.shapes().of(outputs[links[value.name]]), value.declared
        if given and wanted and given.shape and wanted.shape:
            for name, size in zip(wanted.shape, given.shape, strict=True):
                if not isinstance(name, str) or size is None:
                    continue
                if (
                    isinstance(known := fed.setdefault(name, size), int)
                    and isinstance(size, int)
                    and known != size
                ):
                    raise refusal(f"The second model's dim {name} would be both {known} and {size}.")
    taken = own | other
    # Every symbol first gets an unused name, so that two symbols can swap.
    free = {name: claim_name(name, taken) for name in sorted(own & other | fed.keys())}
    steps = [*free.items(), *((free[name], str(size)) for name, size in fed.items())]
    for dim in list(named_dims(second)):
        if (name := text(dim.dim_param)) in fed:
            put_dim(dim, fed[name])
            continue
        for old, new in steps:
            if old in symbols_in(name):
                dim.dim_param = name = with_symbol_renamed(name, old, new)


def _symbols(names: Iterable[str]) -> set[str]:
    return {symbol for name in names for symbol in symbols_in(name)[1:] or (name,)}


def separate_functions(first: Draft, second: Draft) -> None:
    """Keep one copy of the functions that both models have, or rename the second's if any of them differs."""
    own = {(each.domain, each.name, each.overload): each for each in first.proto.functions}
    other = {(each.domain, each.name, each.overload): each for each in second.proto.functions}
    shared = [key for key in other if key in own]
    if all(own[key] == other[key] for key in shared):
        remove_where(second.proto.functions, lambda each: (each.domain, each.name, each.overload) in own)
        return
    taken = {name for _, name, _ in (*own, *other)}
    for key in shared:
        other[key].name = claim_name(key[1], taken)
    for node in map(second.node_proto, second.source.model.nodes):
        if function := other.get((node.domain, node.op_type, node.overload)):
            node.op_type = function.name
