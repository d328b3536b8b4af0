"""Reads and writes the values of a target file. A ValueError completes the sentence "The file ..."."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterable, Sequence

from viewer.lint.finding import quoted

_OPERATOR = re.compile(r"[^\s,;]+")
_HIGHEST = 1_000_000


def check_known(names: Iterable[str], known: Sequence[str], noun: str = "key", place: str = "") -> None:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name, known, 1, 0.5)
            advice = f"Write {near[0]} if that was meant. " if near else ""
            choices = f"The {noun}s are {', '.join(known)}" if known else f"It has no {noun}s"
            raise ValueError(f"has the unknown {noun} {quoted(name)}{place}. {advice}{choices}")


def whole_number(key: str, value: object, lowest: int = 1) -> int | None:
    if isinstance(value, str) and value.strip().isdecimal():
        value = int(value)
    if value is None or (type(value) is int and lowest <= value < _HIGHEST):
        return value
    least = "above zero" if lowest else "that is not negative"
    raise ValueError(f"gives {quoted(str(value))} as {key}. Write a whole number {least}")


def flag(key: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"gives {quoted(str(value))} as {key}. Write true or false, without quotes")
    return value


def line(key: str, value: object, longest: int) -> str:
    if not isinstance(value, str):
        raise ValueError(f"has a {key} that is not text. Put it in quotes")
    return " ".join("".join(c if c.isprintable() else " " for c in value).split())[:longest]


def operator_names(listed: object) -> frozenset[str] | None:
    if listed is None:
        return None
    if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
        raise ValueError('has operators that are not a list of names. Write operators = ["Conv", "Relu"]')
    names = [each.strip().replace("::", ".") for each in listed]
    for name in names:
        if not _OPERATOR.fullmatch(name) or not name.isprintable():
            raise ValueError(f"lists {quoted(name)} as one operator. Put each name in its own quotes")
    return frozenset(re.sub(r"^(ai\.onnx)?\.(?=[^.]+$)", "", name) for name in names)


def toml_value(value: object) -> str:
    """Writes a value on one line. A table leaves out its entries that are None."""
    if isinstance(value, dict):
        pairs = (f"{toml_value(key)}={toml_value(each)}" for key, each in value.items() if each is not None)
        return f"{{{','.join(pairs)}}}"
    if isinstance(value, list | tuple | frozenset):
        return f"[{','.join(map(toml_value, sorted(value) if isinstance(value, frozenset) else value))}]"
    return json.dumps(value, ensure_ascii=False)
