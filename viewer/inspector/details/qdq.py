"""The section on a value's quantisation: the parameters that it carries, or the QDQ pairs in its edge."""

from __future__ import annotations

from viewer.grouping.qdq import Pair, parameter, quantised_dtype
from viewer.inspector.details.carried import carried_quantisation, carried_rows
from viewer.inspector.details.context import Context
from viewer.inspector.details.entries import value_entry
from viewer.inspector.details.items import EntryItem, FactItem
from viewer.inspector.details.panel import Row, Section, fixed
from viewer.ir import Value


def qdq_section(context: Context, value: Value) -> Section:
    if carried := carried_quantisation(value):
        return fixed("qdq", "Quantisation", carried_rows(carried))
    folded = context.structure.folding.pairs
    nodes = [value.producer] if value in folded.of_result else [node for node, slot in value.uses if not slot]
    pairs = {pair.quantise: pair for node in nodes if node and (pair := folded.of_node.get(node))}
    return fixed("qdq", "Quantisation", [row for pair in pairs.values() for row in _rows(context, pair)])


def _rows(context: Context, pair: Pair) -> list[Row]:
    node = pair.quantise
    return [
        FactItem("type", quantised_dtype(node) or "unknown"),
        value_entry(context, parameter(node, 1), "scale"),
        value_entry(context, parameter(node, 2), "zero point"),
        *(EntryItem("node", context.link(each)) for each in pair.nodes),
    ]
