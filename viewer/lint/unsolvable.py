"""Finds nodes whose operands do not fit for any value of the inputs' dynamic dims."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.formats.onnx import Source
from viewer.ir import Calls, Node, Value
from viewer.ir.sizes import Sizes
from viewer.ir.text import list_text
from viewer.lint.falsely_dynamic import has_no_solution, symbols_of
from viewer.lint.misfits import DimConstraint, Misfit
from viewer.lint.requirements import BROADCASTING
from viewer.shapes import Shapes
from viewer.shapes.formula import lowest
from viewer.shapes.inputs import Inputs
from viewer.shapes.notation import written

_CHECKS_EMPTY_OPERANDS = frozenset({"Reshape", "Split", "Squeeze", "MatMul", "Gemm", *BROADCASTING.split()})
"""Operators that check shapes even if an operand is empty. A runtime may skip that check for others."""
_MOST_LISTED = 4


def unsolvable(source: Source, shapes: Shapes, needs: list[DimConstraint]) -> Iterator[Misfit]:
    for node, calls, equal in needs:
        if not has_no_solution(equal):
            continue
        operands = [value for value in node.inputs if value]
        if any(shapes.conditions(value, calls) for value in operands):
            continue  # The formulas do not hold at every size.
        if node.op_type not in _CHECKS_EMPTY_OPERANDS and _may_be_empty(source, shapes, operands, calls):
            continue
        names, dims = sorted(symbols_of(equal.a) | symbols_of(equal.b)), _dims_before(source, node, calls)
        if all(_occurs_once(name, dims) for name in names):
            message = (
                f"{equal.what} are {written(equal.a)} and {written(equal.b)}, "
                f"which fit at no size of {list_text(names, _MOST_LISTED)}."
            )
            yield Misfit(node, calls, message)


def _may_be_empty(source: Source, shapes: Shapes, operands: list[Value], calls: Calls) -> bool:
    named = Inputs(source, Sizes()).size_named
    for value in operands:
        known = shapes.of(value, calls)
        if known is None or known.shape is None:
            return True
        sizes = (named(dim) if isinstance(dim, str) else dim for dim in known.shape)
        if any(size is None or lowest(size) < 1 for size in sizes):
            return True
    return False


def _dims_before(source: Source, node: Node, calls: Calls) -> list[str]:
    """List the dim names of all model inputs that the node may depend on."""
    outermost = calls[0] if calls else node
    while outermost.graph.parent:
        outermost = outermost.graph.parent
    seen: set[Value] = set()
    pending = [*outermost.inputs, *outermost.captures]
    while pending:
        if (value := pending.pop()) and value not in seen:
            seen.add(value)
            pending += (*value.producer.inputs, *value.producer.captures) if value.producer else ()
    fed = {value.name for value in seen if value.is_input}
    inputs = (info for info in source.proto.graph.input if info.name in fed)
    return [str(dim.dim_param) for info in inputs for dim in info.type.tensor_type.shape.dim]


def _occurs_once(name: str, dims: list[str]) -> bool:
    """Tell whether a symbol names exactly one input dim, and appears in no other dim's formula.

    Runtimes do not require two axes with the same name to be equal, or an axis named `2*N` to be even.
    """
    return [dim for dim in dims if dim == name or (name in dim and not dim.isidentifier())] == [name]
