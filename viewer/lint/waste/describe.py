"""Turns the detected waste into findings, each with the bytes that it takes in the file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from viewer.formats.onnx import Source
from viewer.ir import Node, Tensor, Value
from viewer.ir.text import bytes_text, counted
from viewer.lint import waste
from viewer.lint.finding import Finding, found, quoted
from viewer.lint.waste.foldable import size_of
from viewer.lint.waste.unused import graph_outputs
from viewer.shapes import Shapes

_FEW = 3
_WORTH_NAMING = 100_000


def waste_findings(source: Source, shapes: Shapes, *, weights: bool = False) -> Iterator[Finding]:
    """Report all waste. Each node is reported once, under the first rule that matches it.

    Only with `weights` are the tensors of a remote model fetched to find duplicates.
    """
    model = source.model
    skipped: list[Value] | None = None if weights else []
    if unused := waste.unused_initializers(source):
        message = f"Nothing reads {counted(len(unused), 'initializer')}."
        yield found("unused-initializer", message, *unused, cost=_stored_bytes(unused))
    if inputs := waste.unused_inputs(model):
        message = f"Nothing reads {counted(len(inputs), 'input')}."
        yield found("unused-input", message, *inputs, cost=_stored_bytes(inputs) or None)
    yield from _duplicates(source, skipped)
    if dead := waste.dead_nodes(model):
        message = f"No output depends on {_operator_counts(dead)}."
        yield found("dead-node", message, *dead, cost=_node_bytes(source, dead) + _only_read_by(source, dead))
    reported = set(dead)
    copies = (value.producer for group in waste.duplicate_constants(source, skipped) for value in group[1:])
    if skipped:
        message = f"{counted(len(set(skipped)), 'weight')} were not fetched, so they may hold duplicates."
        yield found("weights-unread", message, fix="Check the weights too, for example with --weights.")
    if repeated := [node for node in copies if node and node not in reported]:
        message = f"The contents of {counted(len(repeated), 'Constant node')} are stored already."
        yield found("duplicate-constant", message, *repeated, cost=_node_bytes(source, repeated))
    no_ops: dict[tuple[str, str], list[Node]] = {}
    for node, _, reason in waste.no_op_nodes(model, shapes):
        if node not in reported:
            reported.add(node)
            no_ops.setdefault((node.op_type, reason), []).append(node)
    for (op_type, reason), nodes in no_ops.items():
        yield found("no-op", f"{op_type} {reason}.", *nodes, cost=_node_bytes(source, nodes))
    if foldable := [node for node in waste.foldable_nodes(source, shapes) if node not in reported]:
        reported.update(foldable)
        message = (
            f"Only constants go into {_operator_counts(foldable)}, so every run works out the same result."
        )
        yield found("foldable-constant", message, *foldable, cost=_node_bytes(source, foldable))
    if pairs := [pair for pair in waste.transpose_pairs(model) if pair.second not in reported]:
        nodes = [node for pair in pairs for node in (pair.first, pair.second)[pair.is_shared :]]
        copied = size_of((value for node in nodes for value in node.outputs if value), shapes)
        message = f"In {counted(len(pairs), 'place')}, a Transpose undoes an earlier one."
        message += f" They copy {bytes_text(copied)} at every run." if copied else ""
        yield found("transpose-pair", message, *nodes, cost=_node_bytes(source, nodes))


def _operator_counts(nodes: list[Node]) -> str:
    counts = Counter(node.op_type[:40] for node in nodes)
    if len(counts) == 1:
        return counted(len(nodes), f"{next(iter(counts))} node")
    kinds = ", ".join(f"{count:,} {op_type}" for op_type, count in counts.most_common(_FEW))
    return f"{counted(len(nodes), 'node')} ({kinds}{', …' if len(counts) > _FEW else ''})"


def _duplicates(source: Source, skipped: list[Value] | None) -> Iterator[Finding]:
    small: list[Value] = []
    small_cost = 0
    groups = waste.duplicate_initializers(source, skipped)
    costed = [(_stored_bytes(g) - _stored_bytes(g[:1]), g) for g in groups]
    for cost, group in sorted(costed, key=lambda each: -each[0]):
        if cost >= _WORTH_NAMING:
            message = f"{quoted(group[0].name)} is stored {len(group)} times, under different names."
            yield found("duplicate-initializer", message, *group[1:], cost=cost)
        elif cost:
            small += group[1:]
            small_cost += cost
    if small:
        message = f"The contents of {counted(len(small), 'small initializer')} are stored already."
        yield found("duplicate-initializer", message, *small, cost=small_cost)


def _stored_bytes(values: Iterable[Value]) -> int:
    """Count the bytes of initializers. Tensors that share a byte range of a data file count once."""
    byte_ranges: dict[object, int] = {}
    for tensor in (value.initializer for value in values if value.initializer):
        storage = tensor.storage
        place = (storage.location, storage.offset) if storage.kind == "external" else tensor
        byte_ranges[place] = tensor.nbytes or 0
    return sum(byte_ranges.values())


def _node_bytes(source: Source, nodes: Iterable[Node]) -> int:
    total = 0
    for node in nodes:
        total += source.node_proto(node).ByteSize()
        if node in source.protos.irregular:
            bodies = [graph for body in node.subgraphs for graph in body.with_nested()]
            holders = [node, *(inner for graph in bodies for inner in graph.nodes)]
            held = [attribute.value for holder in holders for attribute in holder.attributes]
            held += [value.initializer for graph in bodies for value in graph.values]
            total += sum(
                each.nbytes or 0
                for each in held
                if isinstance(each, Tensor) and _is_stored_separately(source, each)
            )
    return total


def _is_stored_separately(source: Source, tensor: Tensor) -> bool:
    """Tell whether a tensor's data is absent from the protobuf message that is held in memory."""
    return bool(getattr(source.tensor_proto(tensor), "data_location", 0))


def _only_read_by(source: Source, nodes: list[Node]) -> int:
    members, outputs = set(nodes), graph_outputs(source.model)
    read = {value for node in nodes for value in node.inputs if value and value.initializer} - outputs
    return _stored_bytes(value for value in read if all(use.node in members for use in value.uses))
