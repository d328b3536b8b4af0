"""Find the small inputs whose value decides a branch or a shape."""

from __future__ import annotations

import math
from typing import Literal

from viewer.ir import Graph, Model, Node, Value
from viewer.ir.input_values import input_type, takes_value

Decides = Literal["branch", "shape"]
_Sources = frozenset[Value]
"""The small inputs that a value is computed from. All else that it needs is constants and shapes."""

_MOST_ELEMENTS = 8
_DEEPEST = 50
_NONE: _Sources = frozenset()
_SIZE_OPERANDS = {
    **dict.fromkeys(("ConstantOfShape", "BlackmanWindow", "HammingWindow", "HannWindow"), (0,)),
    **dict.fromkeys(("AffineGrid", "CenterCropPad", "Expand", "OneHot", "Reshape", "Split"), (1,)),
    **dict.fromkeys(("SplitToSequence", "Squeeze", "Tile", "TopK", "Unsqueeze", "Upsample"), (1,)),
    **dict.fromkeys(("Col2Im", "DFT"), (1, 2)),
    **dict.fromkeys(("Pad", "STFT"), (1, 3)),
    **dict.fromkeys(("Loop", "MelWeightMatrix"), (0, 1)),
    "MaxUnpool": (2,),
    "Range": (0, 1, 2),
    "Resize": (2, 3),
    "Slice": (1, 2, 3, 4),
}
"""The input slots whose elements set the size of an output."""


def deciding_inputs(model: Model) -> dict[Value, Decides]:
    """List them in the model's order. An input that decides only together with larger data is left out."""
    small = [value for value in model.main.inputs if _is_small(value)]
    if not small:
        return {}
    flow = _Flow()
    flow.visit(model.main, {value: frozenset([value]) for value in small}, 0)
    return {value: flow.found[value] for value in small if value in flow.found}


def _is_small(value: Value) -> bool:
    known = input_type(value)
    # An input with a default is nearly always a stored constant that the exporter listed as an input.
    if known is None or not takes_value(known) or (value.initializer and value.initializer.shape):
        return False
    dims = known.shape or ()
    if all(isinstance(dim, int) for dim in dims):
        return 0 < math.prod(dim for dim in dims if isinstance(dim, int)) <= _MOST_ELEMENTS
    return len(dims) == 1 and "float" not in (known.dtype or "")


class _Flow:
    def __init__(self) -> None:
        self.found: dict[Value, Decides] = {}
        self._calls: dict[tuple[Graph, tuple[_Sources | None, ...]], list[_Sources | None]] = {}

    def visit(self, graph: Graph, known: dict[Value, _Sources], depth: int) -> list[_Sources | None]:
        """Add the graph's values to `known`, and return the sources of its outputs."""
        if depth > _DEEPEST:
            return []
        known.update((value, _NONE) for value in graph.values if value.initializer and value not in known)
        for node in graph.sorted_nodes:
            operands = tuple(known.get(value) if value else _NONE for value in node.inputs)
            self._note(node, operands)
            results = self._results(node, operands, known, depth + 1)
            pairs = zip(node.outputs, results, strict=False)
            known.update((value, sources) for value, sources in pairs if value and sources is not None)
        return [known.get(value) for value in graph.outputs]

    def _note(self, node: Node, operands: tuple[_Sources | None, ...]) -> None:
        if node.domain or not any(operands):
            return
        if node.op_type == "If":
            self.found.update(dict.fromkeys(operands[0] or (), "branch"))
        is_second = node.op_type.startswith("Reduce") or (node.op_type == "Resize" and len(operands) == 2)
        for slot in (1,) if is_second else _SIZE_OPERANDS.get(node.op_type, ()):
            for value in (operands[slot] if slot < len(operands) else None) or ():
                self.found.setdefault(value, "shape")

    def _results(
        self, node: Node, operands: tuple[_Sources | None, ...], known: dict[Value, _Sources], depth: int
    ) -> list[_Sources | None]:
        if function := node.function:
            if (key := (function, operands)) not in self._calls:
                self._calls[key] = []  # A recursive call finds this.
                pairs = zip(function.inputs, operands, strict=False)
                self._calls[key] = self.visit(function, {v: s for v, s in pairs if s is not None}, depth)
            return self._calls[key]
        bodies = [self.visit(body, known, depth) for body in node.subgraphs]
        if node.op_type == "If":
            return [_joined((*operands, *results)) for results in zip(*bodies, strict=False)]
        if bodies or node.domain:
            return []
        return [_NONE if node.op_type in ("Shape", "Size") else _joined(operands)] * len(node.outputs)


def _joined(operands: tuple[_Sources | None, ...]) -> _Sources | None:
    return None if None in operands else _NONE.union(*filter(None, operands))
