"""Python expressions and their layout. Text from a model enters a script only through `literal`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

WIDTH = 110
_STEP = "    "


class Bracketed:
    """Items between brackets, on one line if they fit."""

    __slots__ = ("closing", "flat", "is_filled", "items", "opening")

    def __init__(self, opening: str, items: Iterable[Code], closing: str, is_filled: bool = False) -> None:
        """If `is_filled` is true, each line holds as many items as fit."""
        self.opening, self.items, self.closing, self.is_filled = opening, list(items), closing, is_filled
        self.flat: str = opening + ", ".join(map(flat, self.items)) + closing


Code = str | Bracketed


def flat(code: Code) -> str:
    return code if isinstance(code, str) else code.flat


def literal(value: str | bytes | int) -> str:
    """Write a Python literal. `repr` escapes line breaks and every invisible character."""
    text = repr(value)
    if text.endswith("'") and '"' not in text:
        start = text.index("'")
        return f'{text[:start]}"{text[start + 1 : -1]}"'
    return text


def prefixed(prefix: str, code: Code) -> Code:
    if isinstance(code, str):
        return prefix + code
    return Bracketed(prefix + code.opening, code.items, code.closing, code.is_filled)


def call(function: str, /, *arguments: Code, **keywords: Code) -> Bracketed:
    named = (prefixed(f"{name}=", value) for name, value in keywords.items())
    return Bracketed(f"{function}(", [*arguments, *named], ")")


def listed(items: Iterable[Code]) -> Bracketed:
    return Bracketed("[", items, "]")


def filled(items: Iterable[str]) -> Bracketed:
    return Bracketed("[", items, "]", is_filled=True)


def literals(values: Iterable[str | bytes | int]) -> Bracketed:
    return filled(map(literal, values))


def lines(code: Code, indent: str = _STEP, end: str = "", *, spread: bool = False) -> Iterator[str]:
    """Lay out an expression as lines. If `spread` is true, each item gets its own line."""
    if isinstance(code, str) or not code.items or (not spread and _fits(indent, code.flat, end)):
        yield indent + flat(code) + end
        return
    inner = indent + _STEP
    yield indent + code.opening
    together = code.flat[len(code.opening) : -len(code.closing)]
    if code.is_filled:
        yield from _fill(map(flat, code.items), inner)
    elif not spread and code.opening.endswith("(") and _fits(inner, together, ""):
        yield inner + together
    else:
        for item in code.items:
            yield from lines(item, inner, ",")
    yield indent + code.closing + end


def _fits(indent: str, text: str, end: str) -> bool:
    return len(indent) + len(text) + len(end) <= WIDTH


def _fill(items: Iterable[str], indent: str) -> Iterator[str]:
    line = ""
    for item in items:
        if line and not _fits(indent, line, item + ","):
            yield indent + line.rstrip()
            line = ""
        line += item + ", "
    yield indent + line.rstrip()
