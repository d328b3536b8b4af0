"""Write a model's multiply-accumulates as a formula of its input dims."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, reduce
from operator import and_
from typing import Any

from viewer.cost.macs import node_macs
from viewer.cost.name_search import NameSearch
from viewer.cost.sizes import SizeResolver
from viewer.cost.unknown import NOT_INFERRED, UnknownError
from viewer.formats.onnx import Source
from viewer.ir import CallStack, Dim, Graph, Value
from viewer.shapes import Shapes
from viewer.shapes.formula import Formula, Size, product, substituted, symbol
from viewer.shapes.notation import formula_text, parsed

_MOST_TERMS = 5
_LONGEST = 160
"""The limit on the text, with each name counted as two characters."""
_DEEPEST = 20
_MOST_VISITS = 100_000


class MacsFormula:
    """The counting rules, applied to formulas instead of numbers. Check it with `gives` before showing it."""

    def __init__(self, source: Source, shapes: Shapes, names: Iterable[str]) -> None:
        # Short stand-ins keep the formula within the algebra's limit on length.
        self._short = {name: f"s{at}" for at, name in enumerate(names)}
        self._resolver = _FormulaResolver(source, shapes, self._short)
        self._visits = 0
        try:
            self._size: Size | None = self._graph(source.model.main, (), 0)
        except UnknownError:
            self._size = None

    @property
    def text(self) -> str | None:
        """Return the formula in Python's notation, or None if there is none or it is not short."""
        size = self._size
        if not isinstance(size, Formula) or size.newest or len(size.terms) > _MOST_TERMS:
            return None
        common = reduce(and_, map(Counter, size.terms)) if len(size.terms) > 1 else Counter()
        rest = Formula({tuple((Counter(atoms) - common).elements()): n for atoms, n in size.terms.items()})
        text = formula_text(rest)
        if common:
            factors = [formula_text(Formula({(atom,): 1})) for atom in common.elements()]
            text = " * ".join(
                [*(each if each.isidentifier() else f"({each})" for each in factors), f"({text})"]
            )
        names = {short: formula_text(symbol(name)) for name, short in self._short.items()}
        return re.sub(r"\bs\d+\b", lambda found: names[found[0]], text) if len(text) <= _LONGEST else None

    def gives(self, dims: Mapping[str, int], macs: int) -> bool:
        sizes = {short: dims[name] for name, short in self._short.items()}
        try:
            return self._size is not None and substituted(self._size, sizes) == macs
        except ZeroDivisionError:
            return False

    def _graph(self, graph: Graph, calls: CallStack, depth: int) -> Size:
        total: Size = 0
        self._visits += len(graph.nodes) + 1
        if depth > _DEEPEST or self._visits > _MOST_VISITS:
            raise UnknownError(NOT_INFERRED)
        for node in graph.nodes:
            if node.function is not None:
                total += self._graph(node.function, (*calls, node), depth + 1)
            elif not node.subgraphs:
                total += node_macs(self._resolver, node, calls)
            for body in node.subgraphs:
                runs = self._resolver.shapes.runs(body, calls)
                if runs != 0 and (macs := self._graph(body, calls, depth + 1)) != 0:
                    total += product([self._resolver.size(runs), macs])
        return total


class _FormulaResolver(SizeResolver):
    def __init__(self, source: Source, shapes: Shapes, short: Mapping[str, str]) -> None:
        super().__init__(source, shapes)
        self._short = {formula_text(symbol(name)): each for name, each in short.items()} | dict(short)
        self._spellings = NameSearch(self._short, word=r"[\w.]")
        self._stand_ins = {each: symbol(each) for each in short.values()}
        self.size = cache(self._parsed)

    def numbers(self, dims: Sequence[Dim], value: Value, calls: CallStack) -> list[Any]:
        return [self.size(dim) for dim in dims]

    def _parsed(self, dim: Dim) -> Size:
        if isinstance(dim, str):
            return _known(parsed(self._spellings.replaced(dim, self._short), self._stand_ins))
        return _known(dim)


def _known(size: Size | None) -> Size:
    if size is None:
        raise UnknownError(NOT_INFERRED)
    return size
