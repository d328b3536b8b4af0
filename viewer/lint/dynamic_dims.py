"""Reports dynamic input dims for which the graph runs at only one size, at a few sizes, or at none."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache

from viewer.formats.onnx import Source
from viewer.ir import CallStack, Node, Value
from viewer.ir.graph import ancestors
from viewer.ir.sizes import Sizes
from viewer.ir.text import list_text
from viewer.lint.finding import Finding, found, quoted
from viewer.lint.misfits import DimConstraint, Misfit
from viewer.shapes import Shapes
from viewer.shapes.formula import Atom, Formula, Size, lowest, product, substituted
from viewer.shapes.inputs import Inputs
from viewer.shapes.notation import written
from viewer.shapes.requirements import BROADCASTING, Equal

_CHECKS_EMPTY_OPERANDS = frozenset({"Reshape", "Split", "Squeeze", "MatMul", "Gemm", *BROADCASTING.split()})
"""Operators that check shapes even if an operand is empty. A runtime may skip that check for others."""
_MOST_LISTED = 4
_SIZES = range(2**40)
_LARGE = 2**10
_NO_SIZE = "fits at no size"
_EXCEPTIONS = " It may still run on an empty input, or if axes of one name are given different sizes."
_FIX_WIDTH = "Declare the number instead of the name: viewer edit --dim NAME=N."


def unsolvable(source: Source, shapes: Shapes, needs: list[DimConstraint]) -> Iterator[Misfit]:
    """Find the nodes whose operands do not fit for any value of the inputs' dynamic dims."""
    for node, calls, equal in needs:
        if not _has_no_solution(equal):
            continue
        operands = [value for value in node.inputs if value]
        if any(shapes.conditions(value, calls) for value in operands):
            continue  # The formulas do not hold at every size.
        if node.op_type not in _CHECKS_EMPTY_OPERANDS and _may_be_empty(source, shapes, operands, calls):
            continue
        names, dims = sorted(_symbols_of(equal.a) | _symbols_of(equal.b)), _dims_before(source, node, calls)
        if all(_occurs_once(name, dims) for name in names):
            message = (
                f"{equal.what} are {written(equal.a)} and {written(equal.b)}, "
                f"which fit at no size of {list_text(names, _MOST_LISTED)}."
            )
            yield Misfit(node, calls, message)


def _may_be_empty(source: Source, shapes: Shapes, operands: list[Value], calls: CallStack) -> bool:
    named = Inputs(source, Sizes()).size_named
    for value in operands:
        known = shapes.of(value, calls)
        if known is None or known.shape is None:
            return True
        sizes = (named(dim) if isinstance(dim, str) else dim for dim in known.shape)
        if any(size is None or lowest(size) < 1 for size in sizes):
            return True
    return False


def _dims_before(source: Source, node: Node, calls: CallStack) -> list[str]:
    """List the dim names of all model inputs that the node may depend on."""
    outermost = calls[0] if calls else node
    while outermost.graph.parent:
        outermost = outermost.graph.parent
    fed = {value.name for value in ancestors([*outermost.inputs, *outermost.captures]) if value.is_input}
    inputs = (info for info in source.proto.graph.input if info.name in fed)
    return [str(dim.dim_param) for info in inputs for dim in info.type.tensor_type.shape.dim]


def _occurs_once(name: str, dims: list[str]) -> bool:
    """Tell whether a symbol names exactly one input dim, and appears in no other dim's formula.

    Runtimes do not require two axes with the same name to be equal, or an axis named `2*N` to be even.
    """
    return [dim for dim in dims if dim == name or (name in dim and not dim.isidentifier())] == [name]


def falsely_dynamic_findings(needs: list[DimConstraint]) -> Iterator[Finding]:
    """Report each restricted set of symbols once, at the first node that allows the fewest sizes."""
    best: dict[tuple[str, ...], tuple[float, str, DimConstraint]] = {}
    for need in needs:
        if (limit := _limit(need.equal)) is not None:
            names, count, words = limit
            if names not in best or count < best[names][0]:
                best[names] = count, words, need
    for names, (_, words, (node, calls, equal)) in best.items():
        if len(names) > 1 and all((name,) in best for name in names):
            continue
        subject = f"{list_text([quoted(name) for name in names], 4)} look{'s' * (len(names) == 1)} dynamic"
        culprit = f"the {node.op_type} {quoted(node.name)}" if node.name else f"this {node.op_type}"
        # Exporters also give names to an image's channels, which nobody expects to vary.
        is_width = equal.is_width and any(_is_symbol(size) for size in (equal.a, equal.b))
        message = f"{subject} but {words}, because of {culprit}." + _EXCEPTIONS * (words == _NO_SIZE)
        if is_width:
            yield found("falsely-dynamic", message, node, calls=calls, severity="note", fix=_FIX_WIDTH)
        else:
            yield found("falsely-dynamic", message, node, calls=calls)


def _has_no_solution(equal: Equal) -> bool:
    """Tell whether an equality is false for all values of its symbols, including 0."""
    limit = _limit(equal)
    if limit is None or limit[1]:
        return False
    difference = equal.a - equal.b
    # Without a constant term, `_limit` may have cancelled a factor that can be 0.
    return not isinstance(difference, int) and () in difference.terms


def _is_symbol(size: Size) -> bool:
    return isinstance(size, Formula) and size.atom is not None and size.atom.kind == "symbol"


@lru_cache(maxsize=256)
def _limit(equal: Equal) -> tuple[tuple[str, ...], float, str] | None:
    """Return the symbols that an equality restricts, how many sizes it allows, and a description of those."""
    formula: Size
    if equal.broadcasts and not isinstance(equal.a, int):
        formula, totals = equal.a, [1, equal.b]
    else:
        formula, total = _separated(equal.a - equal.b)
        totals = [total]
    numbers = [total for total in totals if isinstance(total, int)]
    if isinstance(formula, int) or numbers != totals or not _grows(formula):
        return None
    names = tuple(sorted(_symbols_of(formula)))
    others = dict.fromkeys(names, _LARGE)
    if any(lowest(substituted(formula, others | {name: _SIZES[-1]})) <= max(numbers) for name in names):
        return None  # The formula stops growing, so every large size may fit.
    if len(names) > 1:
        step = math.gcd(*(factor for atoms, factor in formula.terms.items() if atoms))
        if all((total - formula.terms.get((), 0)) % step for total in numbers):
            return names, 0, _NO_SIZE
        return names, math.inf, f"{written(formula)} can only be {' or '.join(map(str, numbers))}"
    spans = [span for total in numbers if (span := _solutions(formula, names[0], total))]
    texts = [str(span[0]) if len(span) == 1 else f"{span[0]} to {span[-1]}" for span in spans]
    return names, sum(map(len, spans)), f"can only be {' or '.join(texts)}" if spans else _NO_SIZE


def _separated(difference: Size) -> tuple[Size, Size]:
    """Rewrite `difference == 0` as a formula and the number that it must equal, cancelling common factors."""
    if isinstance(difference, int):
        return 0, 0
    terms = [(list(atoms), factor) for atoms, factor in difference.terms.items()]
    for atom in list(terms[0][0]):
        if all(atom in atoms for atoms, _ in terms):  # This factor is 0 only for an empty tensor.
            for atoms, _ in terms:
                atoms.remove(atom)
    scale = math.gcd(*(factor for _, factor in terms))
    if any(factor < 0 for atoms, factor in terms if atoms):
        scale = -scale
    varying = [product(Formula({(a,): 1}) for a in atoms) * (n // scale) for atoms, n in terms if atoms]
    return sum(varying), -sum(factor // scale for atoms, factor in terms if not atoms)


def _grows(size: Size) -> bool:
    """Tell whether a formula never decreases when a symbol increases, given that its factors are sizes."""
    return isinstance(size, int) or all(
        not atoms or (factor > 0 and all(map(_atom_grows, atoms))) for atoms, factor in size.terms.items()
    )


def _atom_grows(atom: Atom) -> bool:
    if atom.kind == "floor":
        return atom.low >= 0 and isinstance(atom.operands[1], int) and _grows(atom.operands[0])
    return atom.kind in ("symbol", "min", "max") and atom.low >= 0 and all(map(_grows, atom.operands))


def _symbols_of(size: Size) -> set[str]:
    atoms = [] if isinstance(size, int) else [atom for atoms in size.terms for atom in atoms]
    inner = (name for atom in atoms for operand in atom.operands for name in _symbols_of(operand))
    return {atom.name for atom in atoms if atom.kind == "symbol"}.union(inner)


def _solutions(formula: Formula, name: str, total: int) -> range:
    def value(size: int) -> int:
        return int(lowest(substituted(formula, {name: size})))

    return range(bisect_left(_SIZES, total, key=value), bisect_right(_SIZES, total, key=value))
