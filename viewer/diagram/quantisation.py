"""Writes how a folded QDQ pair quantises its edge: the type, the scale and the zero point."""

from __future__ import annotations

from collections.abc import Iterable

from viewer.diagram.fit import fit, short_dtype
from viewer.diagram.rows import RowPlan
from viewer.diagram.scene import Edge
from viewer.grouping.qdq import FoldedPairs, parameter, quantised_dtype
from viewer.ir import CallStack, Keys, Node, Value
from viewer.ir.constants import constant_elements, constant_tensor
from viewer.ops import input_names


def quantisation_texts(quantise: Node) -> tuple[str, ...]:
    """Describe a QuantizeLinear in shorter and shorter forms."""
    dtype = short_dtype(quantised_dtype(quantise) or "quantised")
    scale, zero_point = parameter(quantise, 1), parameter(quantise, 2)
    tensor = scale and constant_tensor(scale, defaults="always")
    if tensor and tensor.count != 1:
        unit = "block" if quantise.setting("block_size") else "channel"
        axis = quantise.setting("axis", 1)
        return f"{dtype} per {unit}" + (f", axis {axis}" if isinstance(axis, int) else ""), dtype
    factor, offset = _number(scale), _number(zero_point) if zero_point else 0
    if factor is None or offset is None:
        return (dtype,)
    return f"{dtype} scale {factor:.3g} zp {offset:.10g}", f"{dtype} s={factor:.3g} z={offset:.10g}", dtype


def _number(value: Value | None) -> float | None:
    elements = constant_elements(value, defaults="always")
    return elements[0] if elements and len(elements) == 1 and isinstance(elements[0], int | float) else None


def quantised_input_rows(node: Node, calls: CallStack, pairs: FoldedPairs, keys: Keys) -> list[RowPlan]:
    """Show a pair in its consumer's box if other consumers read the same edge unquantised, or differently."""
    rows = []
    for slot, value in enumerate(node.inputs if pairs.of_result else ()):
        if value and (pair := pairs.of_result.get(value)) and pair.source not in pairs.on_edge:
            name = fit(input_names(node)[slot] or f"#{slot}", 20)
            rows.append(RowPlan(name, quantisation_texts(pair.quantise)[0], keys.of(value, calls)))
    return rows


def folded_keys(edges: Iterable[Edge], pairs: FoldedPairs, keys: Keys) -> dict[str, str]:
    """Map the key of each node and value that is folded into an edge to the key of that edge."""
    found = {}
    for key in dict.fromkeys(edge.key for edge in edges) if pairs.on_edge else ():
        value, calls = keys.find(key) or (None, ())
        for pair in pairs.on_edge.get(pairs.source(value), ()) if isinstance(value, Value) else ():
            parts: list[Node | Value] = [pair.source, *pair.nodes, *pair.results]
            parts += [quantised for quantised in pair.quantise.outputs if quantised]
            found.update({keys.of(part, calls): key for part in parts if part is not value})
    return found
