"""Parses a target from a runtime's name or from the text of a TOML file."""

from __future__ import annotations

import difflib
import json
import re
import tomllib
from dataclasses import dataclass
from typing import Any

from viewer.errors import ViewerError
from viewer.lint.finding import quoted
from viewer.runtimes.libraries import RUNTIMES

_NAME = re.compile(r"([\w-]+)(?:\s*==\s*v?(\d{1,4}\.\d{1,4}(?:\.\d{1,4})?)(?:\.\*)?)?")
_OPERATOR = re.compile(r"[^\s,;]+")
_KEYS = ("name", "opset", "min_opset", "max_opset", "max_ir", "operators")
_HIGHEST_VERSION = 1_000_000


@dataclass(frozen=True)
class Target:
    title: str
    runtime: str = ""
    """The runtime's name. It is empty for a target that a file describes."""
    release: str = ""
    """The release, or empty for the installed one."""
    min_opset: int | None = None
    max_opset: int | None = None
    max_ir: int | None = None
    operators: frozenset[str] | None = None
    """The supported operators, such as `Conv` or `com.microsoft.Gelu`, or None if they are not listed."""

    def as_toml(self) -> str:
        """Writes the target as compact TOML for a link, without the comments of the original file."""
        fields = {"name": self.title, "min_opset": self.min_opset, "max_opset": self.max_opset}
        fields["max_ir"] = self.max_ir
        listed = {**fields, "operators": None if self.operators is None else sorted(self.operators)}
        return "\n".join(
            f"{key}={json.dumps(value, ensure_ascii=False, separators=(',', ':'))}"
            for key, value in listed.items()
            if value is not None
        )


def target_named(name: str) -> Target:
    parts = _NAME.fullmatch(name.strip().lower())
    if not parts or parts[1] not in RUNTIMES or (parts[2] and parts[1] != "onnxruntime"):
        others = ", ".join(each for each in RUNTIMES if each != "onnxruntime")
        raise ViewerError(
            "bad_request",
            f"{quoted(name)} is not a target. Name onnxruntime, one of its releases such as "
            f"onnxruntime==1.16, {others}, or a TOML file.",
        )
    runtime, release = parts[1], parts[2] or ""
    return Target(f"{RUNTIMES[runtime].title} {release}".strip(), runtime, release)


def target_from_toml(text: str, file_name: str = "") -> Target:
    try:
        table = tomllib.loads(re.sub(r"\r\n?", "\n", text.lstrip("\ufeff")))
        return _described(table, file_name.removesuffix(".toml") or "the target")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        problem = f"is not valid TOML: {error}. Write lines such as max_opset = 13"
    except ValueError as error:
        problem = str(error)
    raise ViewerError("bad_request", f"{file_name or 'The target file'} {problem}.")


def _described(table: dict[str, Any], usual_title: str) -> Target:
    if list(table) == ["target"] and isinstance(table["target"], dict):
        table = table["target"]
    for key in table:
        if key not in _KEYS:
            near = difflib.get_close_matches(key, _KEYS, 1, 0.5)
            advice = f"Write {near[0]} if that was meant. " if near else ""
            raise ValueError(f"has the unknown key {quoted(key)}. {advice}The keys are {', '.join(_KEYS)}")
    if not table.keys() - {"name"}:
        raise ValueError('describes nothing. Give it max_opset = 13 and operators = ["Conv", "Relu"], say')
    lowest, highest = _opset_range(table)
    title = table.get("name", "")
    if not isinstance(title, str):
        raise ValueError("has a name that is not text. Put it in quotes")
    return Target(
        " ".join("".join(c if c.isprintable() else " " for c in title or usual_title).split())[:80],
        min_opset=lowest,
        max_opset=highest,
        max_ir=_version("max_ir", table.get("max_ir")),
        operators=_operators(table.get("operators")),
    )


def _opset_range(table: dict[str, Any]) -> tuple[int | None, int | None]:
    ends, both = (table.get("min_opset"), table.get("max_opset")), table.get("opset")
    if both is not None:
        if ends != (None, None):
            raise ValueError("gives the opset range twice. Keep either opset, or min_opset and max_opset")
        if isinstance(both, dict) and both.keys() <= {"min", "max"}:
            ends = both.get("min"), both.get("max")
        elif isinstance(both, list) and len(both) == 2:
            ends = both[0], both[1]
        else:
            raise ValueError("has an opset that is not a range. Write opset = [7, 13], or max_opset = 13")
    lowest, highest = _version("min_opset", ends[0]), _version("max_opset", ends[1])
    if lowest and highest and lowest > highest:
        raise ValueError(f"has opsets from {lowest} to {highest}. Put the lower first")
    return lowest, highest


def _version(key: str, value: object) -> int | None:
    if isinstance(value, str) and value.strip().isdecimal():
        value = int(value)
    if value is None or (type(value) is int and 0 < value < _HIGHEST_VERSION):
        return value
    raise ValueError(f"gives {quoted(str(value))} as {key}. Write a whole number above zero")


def _operators(listed: object) -> frozenset[str] | None:
    if listed is None:
        return None
    if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
        raise ValueError('has operators that are not a list of names. Write operators = ["Conv", "Relu"]')
    names = [each.strip().replace("::", ".") for each in listed]
    for name in names:
        if not _OPERATOR.fullmatch(name) or not name.isprintable():
            raise ValueError(f"lists {quoted(name)} as one operator. Put each name in its own quotes")
    return frozenset(re.sub(r"^(ai\.onnx)?\.(?=[^.]+$)", "", name) for name in names)
