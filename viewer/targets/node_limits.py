"""The limits that a target file sets on nodes, and how they are read from its `[[limits]]` tables."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import Any, TypeGuard

from viewer.ir.dtypes import DTYPE_NUMBERS
from viewer.lint.finding import quoted
from viewer.ops.schemas import NEWEST, find_schema
from viewer.targets.file_values import check_known, flag, operator_names, whole_number

Allowed = list[str | float] | dict[str, float]
"""The values that an attribute may have: a list of them, or a range with `min`, `max` or both."""

GENERAL_KEYS = ("types", "max_rank", "static_shapes")
"""The limits that may also stand at the top of the file, where they apply to every node."""


@dataclass(frozen=True)
class Limit:
    """The fields are the keys of the file. None sets no limit."""

    operators: frozenset[str] | None = None
    """The operators to which it applies, or None for all."""
    min_opset: int | None = None
    max_opset: int | None = None
    types: frozenset[str] | None = None
    min_rank: int | None = None
    max_rank: int | None = None
    max_inputs: int | None = None
    max_outputs: int | None = None
    static_shapes: bool | None = None
    constant_inputs: frozenset[int] | None = None
    attributes: dict[str, Allowed] | None = None


_KEYS = [each.name for each in fields(Limit)]


def limits_of_file(table: dict[str, Any], listed: frozenset[str] | None) -> tuple[Limit, ...]:
    tables = table.get("limits", [])
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise ValueError("has limits that are not a list of tables. Start each with the line [[limits]]")
    general = {key: table[key] for key in GENERAL_KEYS if key in table}
    return tuple(_limit(each, listed) for each in ([general, *tables] if general else tables))


def _limit(table: dict[str, Any], listed: frozenset[str] | None) -> Limit:
    check_known(table, _KEYS, place=" in [[limits]]")
    operators = operator_names(table.get("operators"))
    for name in sorted(operators or ()):
        if listed is not None and name not in listed:
            raise ValueError(f"has limits for {quoted(name)}, but does not list it. Add it to operators")
        if listed is None and "." not in name and not find_schema("", name, NEWEST):
            raise ValueError(f"has limits for {quoted(name)}, which is no ONNX operator. Check its spelling")
    numbers: dict[str, Any] = {
        key: whole_number(key, value, 0 if key.endswith("rank") else 1)
        for key, value in table.items()
        if key.startswith(("min_", "max_"))
    }
    for noun in ("opset", "rank"):
        if (lowest := numbers.get(f"min_{noun}", 0)) > (highest := numbers.get(f"max_{noun}", math.inf)):
            raise ValueError(f"has {noun}s from {lowest} to {highest}. Put the lower first")
    types = _items(table, "types", str, '["float32", "int8"]')
    check_known(sorted(types or ()), list(DTYPE_NUMBERS), "element type")
    slots = _items(table, "constant_inputs", int, "[1, 2], where the first input is 0")
    for slot in slots or ():
        whole_number("a constant input", slot, 0)
    return Limit(
        operators,
        types=types,
        static_shapes=flag("static_shapes", table.get("static_shapes", False)) or None,
        constant_inputs=slots,
        attributes=_attributes(table.get("attributes", {}), operators) or None,
        **numbers,
    )


def _items(table: dict[str, Any], key: str, kind: type, example: str) -> frozenset[Any] | None:
    if key not in table:
        return None
    if not isinstance(table[key], list) or any(type(each) is not kind for each in table[key]):
        raise ValueError(f"gives {quoted(str(table[key]))} as {key}. Write {key} = {example}")
    return frozenset(table[key])


def _attributes(table: object, operators: frozenset[str] | None) -> dict[str, Allowed]:
    example = 'Write attributes = { mode = ["nearest"], strides = { min = 1, max = 2 } }'
    if not isinstance(table, dict):
        raise ValueError(f"has attributes that are not a table. {example}")
    for name, allowed in table.items():
        if not name.isprintable() or not _is_allowed(allowed):
            raise ValueError(f"gives {quoted(str(allowed))} for the attribute {quoted(name)}. {example}")
    if table and operators and all(find_schema("", each, NEWEST) for each in operators):
        last = {each: schema.since_version for each in operators if (schema := find_schema("", each, NEWEST))}
        schemas = (find_schema("", each, opset + 1) for each in operators for opset in range(last[each]))
        known = {name for schema in schemas if schema for name in schema.attributes}
        check_known(table, sorted(known), "attribute", f" for {', '.join(sorted(operators))}")
    return table


def _is_allowed(allowed: object) -> bool:
    if isinstance(allowed, dict):
        check_known(allowed, ("min", "max"), place=" in the range of an attribute")
        is_range = bool(allowed) and all(map(_is_number, allowed.values()))
        return is_range and allowed.get("min", -math.inf) <= allowed.get("max", math.inf)
    return isinstance(allowed, list) and all(
        each.isprintable() if isinstance(each, str) else _is_number(each) for each in allowed
    )


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e38
