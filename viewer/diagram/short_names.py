"""Gives short names to a model's long symbols and formulas. No two sizes get the same name."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count

_LONGEST_SYMBOL = 8
_LONGEST_ABBREVIATION = 9
_LONGEST_SUM = 18
"""A sum or a product, such as `past_seq + seq`, says more than a name would."""
_NAME = r"[^\W\d][\w.]*(?: \w[\w.]*)*"
_SYMBOL = re.compile(rf"(?<![\w.])(?:\(({_NAME})\)|(?=({_NAME}))\2(?!\())")
"""A symbol in a formula. A name that is not an identifier is in brackets, and a function is not a symbol."""
_PLAIN_FORMULA = re.compile(r"[\w+\-* ]+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LETTERS = re.compile(r"[^\W\d_]+")
_FILLERS = frozenset({"size", "length", "len", "num", "number", "of", "count"})
_USUAL = {
    "sequence": "seq",
    "encoder": "enc",
    "decoder": "dec",
    "channel": "ch",
    "channels": "ch",
    "features": "feat",
    "source": "src",
    "target": "tgt",
    "context": "ctx",
}


def symbols_in(dim: str) -> list[str]:
    return [found[1] or found[2] for found in _SYMBOL.finditer(dim)]


class ShortNames:
    def __init__(self, dims: Iterable[str], others: Callable[[], Iterable[str]] | None = None) -> None:
        """Name the dims in order, so that the first ones get the best names.

        `others` lists the remaining dims. It is slow, so it is called only when one of them needs a name.
        """
        self.meanings: dict[str, str] = {}
        """What each new name stands for: a symbol, or a formula that is written in short symbols."""
        self.symbols: dict[str, str] = {}
        """The short name of every symbol. It is the symbol itself if that is short."""
        self._dims: dict[str, str] = {}
        self._taken: set[str] = set()
        self._others: Callable[[], Iterable[str]] | None = None
        self._name_all(list(dims))
        self._others = others

    def of(self, dim: str) -> str:
        if dim not in self._dims and self._others and self._needs_a_name(dim):
            others, self._others = self._others, None
            self._name_all(list(others()))
        if dim not in self._dims:
            text = self._in_short_symbols(dim)
            self._dims[dim] = text if _is_short(text) else self._new(_formula_names(text), text)
        return self._dims[dim]

    def _name_all(self, dims: list[str]) -> None:
        symbols = dict.fromkeys(symbol for dim in dims for symbol in symbols_in(dim))
        self._taken.update(symbols)
        for dim in (*symbols, *dims):
            self.of(dim)

    def _needs_a_name(self, dim: str) -> bool:
        return not (self.symbols.keys() >= set(symbols_in(dim)) and _is_short(self._in_short_symbols(dim)))

    def _in_short_symbols(self, dim: str) -> str:
        return _SYMBOL.sub(lambda found: self._symbol(found[1] or found[2]), dim)

    def _symbol(self, symbol: str) -> str:
        if symbol not in self.symbols:
            is_short = len(symbol) <= _LONGEST_SYMBOL and symbol not in self.meanings
            self.symbols[symbol] = symbol if is_short else self._new(_abbreviations(symbol), symbol)
            self._taken.add(symbol)
        return self.symbols[symbol]

    def _new(self, candidates: Iterable[str], meaning: str) -> str:
        name = next(each for each in candidates if each not in self._taken)
        self._taken.add(name)
        self.meanings[name] = meaning
        return name


def _is_short(formula: str) -> bool:
    return len(formula) <= (_LONGEST_SUM if _PLAIN_FORMULA.fullmatch(formula) else _LONGEST_SYMBOL)


def _abbreviations(symbol: str) -> Iterator[str]:
    """Yield names for a symbol, best first: `past_seq` for `past_sequence_length`, `d0` for `Any.Dim.0`."""
    stem = symbol.rstrip("0123456789")
    number = symbol[len(stem) :]
    words = _LETTERS.findall(_CAMEL.sub("_", stem).lower()) or ["n"]
    if number:
        first = int(number) if len(number) < 5 else 0
        return (f"{words[-1][0]}{each}" for each in count(first))
    words = [_USUAL.get(word, word) for word in words if word not in _FILLERS] or words
    names = ["_".join(words), words[0][:4]]
    if len(words) > 1:
        ends = (words[0], words[-1]), (words[0][:3], words[-1]), (words[0][:4], words[-1][:4])
        names[1:] = [*map("_".join, ends), "".join(word[0] for word in words[:4])]
    fitting = [name for name in names if len(name) <= _LONGEST_ABBREVIATION]
    return chain(fitting, (f"{fitting[0][:7]}{each}" for each in count(2)))


def _formula_names(formula: str) -> Iterator[str]:
    """Yield names that recall a formula's symbol: `h1` and `h2` for those of `height`."""
    symbols = set(symbols_in(formula))
    symbol = symbols.pop() if len(symbols) == 1 else "f"
    if not symbol.isidentifier() or len(symbol) > 4:
        symbol = symbol[0]
    separator = "_" * symbol[-1].isdigit()
    return (f"{symbol}{separator}{number}" for number in count(1))
