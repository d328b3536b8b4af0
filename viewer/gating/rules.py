"""Reads and validates the rules of the gate."""

from __future__ import annotations

import difflib
import os
import tomllib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec import Struct, json

from viewer.errors import ViewerError
from viewer.sources.text import decode_text

Item = TypeVar("Item")
Interface = Literal["compatible", "same", "any"]

MEASURES = {
    "file_bytes": "File size",
    "parameters": "Parameters",
    "macs": "MACs",
    "peak_activation_bytes": "Peak activation memory",
    "nodes": "Nodes",
    "opset": "Opset",
    "partitions": "Partitions",
}
_LARGEST_FILE = 1 << 20


class Accepted(Struct):
    rule: str
    at: str | None = None
    """The name of a node or a value. None accepts the finding everywhere."""


class Outputs(Struct):
    tolerance: float | None
    tolerances: dict[str, float]
    inputs: str | None
    """An absolute path."""


class Rules(Struct):
    dims: dict[str, int] = {}
    shapes: dict[str, list[int]] = {}
    input_values: dict[str, str] = {}
    targets: list[tuple[str, str | None]] = []
    """For each target, its name and, for a file, its text."""
    allow_estimates: bool = False
    interface: Interface | None = None
    """None means "compatible" if there is a baseline."""
    max: dict[str, float] = {}
    max_growth_percent: dict[str, float] = {}
    outputs: Outputs | None = None
    accept: list[Accepted] = []

    def encoded(self) -> bytes:
        """Return the rules in the form that the `gate` query takes."""
        return json.encode(self)


def read_rules(path: Path) -> Rules:
    try:
        table = tomllib.loads(_text_of(path))
    except (ValueError, RecursionError) as error:
        raise _refusal(f"{path.name} is not valid TOML: {error}. Correct it.") from None
    return rules_from(table, path.absolute().parent)


def rules_from(table: Mapping[str, Any], folder: Path) -> Rules:
    """Validate the keys of a rules file. Its paths are relative to `folder`."""
    _known_keys("", table, Rules.__struct_fields__)
    if (interface := table.get("interface")) not in (None, "compatible", "same", "any"):
        raise _wrong("interface", interface, '"compatible", "same" or "any"')
    if not isinstance(allow_estimates := table.get("allow_estimates", False), bool):
        raise _wrong("allow_estimates", allow_estimates, "true or false")
    growing = MEASURES.keys() - {"opset"}
    return Rules(
        dims=_table("dims", table.get("dims", {}), _size),
        shapes=_table("shapes", table.get("shapes", {}), lambda key, dims: _list(key, dims, _size)),
        input_values=_table("input_values", table.get("input_values", {}), _input_value),
        targets=_list("targets", table.get("targets", []), lambda key, name: _target(key, name, folder)),
        allow_estimates=allow_estimates,
        interface=interface,
        max=_table("max", table.get("max", {}), _number, MEASURES),
        max_growth_percent=_table(
            "max_growth_percent", table.get("max_growth_percent", {}), _number, growing
        ),
        outputs=_outputs(table["outputs"], folder) if "outputs" in table else None,
        accept=_list("accept", table.get("accept", []), _accepted),
    )


def nearest(word: str, choices: Collection[str]) -> str:
    """Suggest the choice that is most like a word."""
    related = [each for each in choices if set(each.split("_")) & set(word.split("_"))]
    found = difflib.get_close_matches(word[:200], list(choices), 1)
    found = found or difflib.get_close_matches(word[:200], related or list(choices), 1, 0)
    return f"Did you mean {found[0]}?" if found else ""


def _outputs(table: Any, folder: Path) -> Outputs:
    _known_keys("outputs", table, Outputs.__struct_fields__)
    tolerance, inputs = table.get("tolerance"), table.get("inputs")
    if isinstance(tolerance, Mapping):
        raise _refusal(
            "outputs.tolerance is one number. Put the tolerance of each output in outputs.tolerances."
        )
    if inputs is not None:
        inputs = str(_path("outputs.inputs", inputs, folder))
        if not os.access(inputs, os.F_OK):
            raise _refusal(f"outputs.inputs names {inputs}, which does not exist. Check the path.")
    return Outputs(
        None if tolerance is None else _number("outputs.tolerance", tolerance),
        _table("outputs.tolerances", table.get("tolerances", {}), _number),
        inputs,
    )


def _accepted(key: str, entry: Any) -> Accepted:
    from viewer.lint.rules import RULES

    entry = {"rule": entry} if isinstance(entry, str) else entry
    _known_keys(key, entry, Accepted.__struct_fields__)
    if (rule := _text("accept.rule", entry.get("rule"))) not in RULES:
        raise _refusal(f"accept names {rule}, which is not a rule of `viewer check`. {nearest(rule, RULES)}")
    return Accepted(rule, _text("accept.at", entry["at"]) if "at" in entry else None)


def _target(key: str, name: Any, folder: Path) -> tuple[str, str | None]:
    if not str(name).lower().endswith(".toml"):
        return _text(key, name), None
    return str(name), _text_of(_path(key, name, folder))


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise _refusal(f"{path} cannot be read: {cause}. Check the path.") from None
    if len(content) > _LARGEST_FILE:
        raise _refusal(f"{path.name} is too large. Name a TOML file.")
    return decode_text(content)


def _known_keys(key: str, table: Any, known: Collection[str] | None) -> None:
    if not isinstance(table, Mapping):
        raise _wrong(key, table, "a table, such as { NAME = VALUE }")
    for name in table:
        if known is not None and name not in known:
            where = f"{key}.{name}" if key else name
            hint = f"{nearest(str(name), known)} The keys are {', '.join(sorted(known))}."
            raise _refusal(f"The rules have an unknown key, {where}. {hint}")


def _table(
    key: str, table: Any, read: Callable[[str, Any], Item], known: Collection[str] | None = None
) -> dict[str, Item]:
    _known_keys(key, table, known)
    return {str(name): read(f"{key}.{name}", value) for name, value in table.items()}


def _list(key: str, items: Any, read: Callable[[str, Any], Item]) -> list[Item]:
    if not isinstance(items, list | tuple):
        raise _wrong(key, items, "a list in square brackets")
    return [read(key, each) for each in items]


def _number(key: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e300:
        raise _wrong(key, value, "a number from 0")
    return float(value)


def _size(key: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not 0 <= value < 2**63:
        raise _wrong(key, value, "a whole number from 0")
    return value


def _input_value(key: str, value: Any) -> str:
    """Spell a value as `--input-value` does."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(each, int | float) for each in items):
        raise _wrong(key, value, "true, false, a number or a list of numbers")
    return ",".join(map(str, items)).lower()


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise _wrong(key, value, "a name in quotes")
    return value


def _path(key: str, value: Any, folder: Path) -> Path:
    if "\0" in (text := _text(key, str(value) if isinstance(value, Path) else value)):
        raise _wrong(key, value, "a path")
    return folder / text


def _wrong(key: str, value: Any, wanted: str) -> ViewerError:
    given = "missing" if value is None else repr(value)[:80]
    if isinstance(value, Mapping) and wanted.startswith("a number"):
        wanted += ", and put a name that has a dot in quotes"
    return _refusal(f"In the rules, {key} is {given}. Give {wanted}.")


def _refusal(message: str) -> ViewerError:
    return ViewerError("bad_rules", message)
