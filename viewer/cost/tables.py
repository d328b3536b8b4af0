"""Build the cost tables, with a row for each node and a row for each weight."""

from __future__ import annotations

from collections import Counter

from viewer.cost.answers import AssumedRows, NodeRow, Tables, WeightRow
from viewer.cost.assumed import Assumptions
from viewer.cost.consumers import Consumers
from viewer.cost.one_sample import DIMS, one_sample_shapes
from viewer.cost.run import GraphCost, NodeCost, run_cost
from viewer.formats.document import Document
from viewer.grouping import Structure
from viewer.ir import CallStack, Graph, Keys, Node, Value
from viewer.ir.collector import collector_paused
from viewer.ir.sizes import Sizes
from viewer.ir.text import shape_text
from viewer.shapes import Shapes
from viewer.tensors.weights import Weight, Weights, generated_parameters, weights

_MOST_CALLED_ROWS = 50_000
"""A limit is needed because nested calls can multiply a small file's rows without bound."""


def tables(source: Document, shapes: Shapes, keys: Keys, structure: Structure) -> Tables:
    with collector_paused():
        rows = _Rows(shapes, keys, Consumers(structure))
        weight_rows = [rows.weight(weight) for weight in weights(source.model)]
        rows.add_generated(structure.weights, source.model.nodes)
        node_rows = rows.nodes(run_cost(source, shapes), min(source.model.room_for_calls, _MOST_CALLED_ROWS))
    return Tables(node_rows, weight_rows, list(rows.notes), unlisted=rows.unlisted(node_rows))


def assumed_rows(
    source: Document, shapes: Shapes, keys: Keys, structure: Structure, sizes: Sizes, given: list[NodeRow]
) -> AssumedRows | None:
    """Count the nodes at typical sizes. `given` are the rows at `sizes`, from which `shapes` follow."""
    if source.as_onnx and (typical := Assumptions(source.as_onnx, sizes, shapes).typical):
        shapes, cost = typical.shapes, typical.cost
        dims = {name: size for name, size in typical.sizes.dims if name not in dict(sizes.dims)}
    elif not source.as_onnx and (one_sample := one_sample_shapes(source.model)):
        shapes, cost, dims = one_sample, run_cost(source, one_sample), DIMS
    else:
        return None
    known = {row.key: (row.macs, row.activation_bytes, row.own_macs) for row in given}
    with collector_paused():
        room = min(source.model.room_for_calls, _MOST_CALLED_ROWS)
        rows = _Rows(shapes, keys, Consumers(structure)).nodes(cost, room)
    figures = ((row.key, (row.macs, row.activation_bytes, row.own_macs)) for row in rows)
    return AssumedRows(dims, {key: each for key, each in figures if known.get(key, each) != each})


def largest_weights(
    source: Document, shapes: Shapes, keys: Keys, structure: Structure, most: int
) -> list[WeightRow]:
    rows = _Rows(shapes, keys, Consumers(structure))
    largest = sorted(weights(source.model), key=lambda weight: -(weight.nbytes or 0))[:most]
    return [rows.weight(weight) for weight in largest]


def _product(one: int | None, other: int | None) -> int | None:
    if one == 0 or other == 0:
        return 0
    return None if one is None or other is None else one * other


class _Rows:
    def __init__(self, shapes: Shapes, keys: Keys, readers: Consumers) -> None:
        self._shapes, self._keys, self._readers = shapes, keys, readers
        self._parameters: Counter[Node | None] = Counter()
        self._bytes: Counter[Node | None] = Counter()
        self.notes: dict[str, None] = {}

    def weight(self, weight: Weight) -> WeightRow:
        """Make a weight's row, and add the weight to its consumer's totals."""
        owner, readers = weight.owner, self._readers
        value = weight.value
        use = readers.reader(value)
        reader = use.node if use else owner if isinstance(owner, Node) else None
        self._parameters[reader] += weight.parameters
        self._bytes[reader] += weight.nbytes or 0
        if value is not None:
            label = readers.label(value)
        else:
            label = readers.placed(reader, f"{reader.op_type} {weight.name}") if reader else weight.name
        return WeightRow(
            key=self._keys.of(value or owner),
            name=weight.name,
            label=label,
            module=readers.module(reader) if reader else "",
            kind="initializer" if isinstance(owner, Value) else "constant" if value else "attribute",
            dtype=weight.precision,
            shape=shape_text((weight.packed and weight.packed.shape) or weight.shape),
            parameters=weight.parameters,
            bytes=weight.nbytes,
            readers=len({each.node for each in value.uses}) if value else 1,
            reader_key=self._keys.of(reader) if reader else None,
        )

    def add_generated(self, found: Weights, nodes: list[Node]) -> None:
        for node in nodes:
            if node.op_type == "ConstantOfShape" and (
                made := generated_parameters(found, [node], self._shapes)
            ):
                use = self._readers.reader(node.outputs[0] if node.outputs else None)
                self._parameters[use.node if use else node] += made
                self.notes["A node's parameters include those that ConstantOfShape makes for it."] = None

    def nodes(self, main: GraphCost, room: int) -> list[NodeRow]:
        """Make the node rows. A graph's rows come after the row of the node that contains or calls it."""
        rows: list[tuple[NodeRow, NodeRow | None]] = []
        queue: list[tuple[GraphCost, CallStack, NodeRow | None, int | None]] = [(main, (), None, 1)]
        seen: set[Graph] = set()
        for cost, calls, holder, times in queue:
            if cost.graph in seen and (room := room - len(cost.nodes) - 1) < 0:
                self.notes["Some calls have no rows for their bodies. Their own rows include them."] = None
                if holder is not None:
                    left_out = _product(cost.macs.value, times)
                    known = holder.own_macs
                    holder.own_macs = None if known is None or left_out is None else known + left_out
                continue
            for node, own in cost.nodes.items():
                row = self._node_row(node, calls, own, holder)
                # A function's weights are stored once, so its first call has them.
                if cost.graph not in seen:
                    row.parameters = row.own_parameters = self._parameters[node]
                    row.weight_bytes = row.own_weight_bytes = self._bytes[node]
                if not any(body.graph in cost.times for body in own.bodies):
                    row.own_macs = _product(own.macs, times)
                rows.append((row, holder))
                inner = (*calls, node) if node.function else calls
                for body in own.bodies:
                    runs = cost.times.get(body.graph, None if own.macs is None else 0)
                    queue.append((body, inner, row, _product(times, runs)))
            seen.add(cost.graph)
        for row, holder in reversed(rows):
            if holder is not None:
                holder.parameters += row.parameters
                holder.weight_bytes += row.weight_bytes
        return [row for row, _ in rows]

    def unlisted(self, rows: list[NodeRow]) -> NodeRow | None:
        """Make a row for the weights that no node reads, or only a function that is never called."""
        parameters = self._parameters.total() - sum(row.own_parameters for row in rows)
        size = self._bytes.total() - sum(row.own_weight_bytes for row in rows)
        if not parameters and not size:
            return None
        name = "(weights of no listed node)"
        return NodeRow("", "", name, "", "", "", None, None, "", 0, 0, 0, 0, parameters, size)

    def _node_row(self, node: Node, calls: CallStack, cost: NodeCost, holder: NodeRow | None) -> NodeRow:
        result = next(filter(None, node.outputs), None)
        known = self._shapes.of(result, calls) if result else None
        return NodeRow(
            key=self._keys.of(node, calls),
            id=node.id,
            name=node.name,
            op_type=node.op_type,
            domain=node.domain,
            module=self._readers.module(node) or (holder.module if holder else ""),
            inside=holder.key if holder else None,
            dtype=known.dtype if known and known.kind != "map" else None,
            shape=shape_text(known.shape if known else None),
            parameters=0,
            weight_bytes=0,
            macs=cost.macs,
            activation_bytes=cost.activation_bytes,
        )
