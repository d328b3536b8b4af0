"""The rows of `viewer info` for a model's inputs and outputs. A KV cache takes one row on each side."""

from __future__ import annotations

from collections import Counter
from typing import Any

from viewer.ir.caches import name_pattern
from viewer.ir.text import list_text

_MOST_DEFAULTS = 3

Port = dict[str, Any]


def input_rows(inputs: list[Port], outputs: list[Port]) -> list[tuple[str, str]]:
    rows = _plain([port for port in inputs if not port.get("has_default")])
    rows += _cache(inputs, "past", _name(outputs, "present"), "returned as")
    defaults = [port for port in inputs if port.get("has_default")]
    if len(defaults) <= _MOST_DEFAULTS:
        return rows + [(port["name"], f"{port['type']}, has a default") for port in defaults]
    return [*rows, (f"{len(defaults):,} with defaults", list_text([port["name"] for port in defaults], 2))]


def output_rows(inputs: list[Port], outputs: list[Port]) -> list[tuple[str, str]]:
    return _plain(outputs) + _cache(outputs, "present", _name(inputs, "past"), "fed back as")


def _plain(ports: list[Port]) -> list[tuple[str, str]]:
    return [(p["name"], p["type"]) for p in ports if "kv_cache" not in p]


def _name(ports: list[Port], fallback: str) -> str:
    names = [port["name"] for port in ports if "kv_cache" in port]
    return name_pattern(names, fallback) if names else ""


def _cache(ports: list[Port], fallback: str, partner: str, relation: str) -> list[tuple[str, str]]:
    kinds = Counter((port["kv_cache"], port["type"]) for port in ports if "kv_cache" in port)
    if not kinds:
        return []
    summary = f"KV cache of {kinds.total():,} tensor{'s' * (kinds.total() > 1)}"
    rows = [(_name(ports, fallback), summary + (f", {relation} {partner}" if partner else ""))]
    return rows + [(f"  {count:,} {kind}-attention", text) for (kind, text), count in kinds.items()]
