"""Compares what callers see of a model: its inputs, outputs, opsets and metadata."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from viewer.compare.diff.comparison import Difference, Kind
from viewer.compare.diff.excerpts import text_excerpts
from viewer.ir import Graph, Model, Value, ValueType
from viewer.ir.text import type_text
from viewer.shapes.merge import contradicts


def pair_ports(old: list[Value], new: list[Value]) -> dict[int, int]:
    """Pair inputs or outputs by name, as callers do.

    Pair the rest by position if types and producers agree.
    """
    places: dict[str, list[int]] = {}
    for place, value in reversed(list(enumerate(new))):
        places.setdefault(value.name, []).append(place)
    pairs = {place: places[value.name].pop() for place, value in enumerate(old) if places.get(value.name)}
    old_rest = [place for place in range(len(old)) if place not in pairs]
    new_rest = sorted(place for left in places.values() for place in left)
    if [_unnamed(old[place].declared) for place in old_rest] == [_unnamed(new[p].declared) for p in new_rest]:
        rest = zip(old_rest, new_rest, strict=True)
        pairs.update((place, now) for place, now in rest if may_be_renamed(old[place], new[now]))
    return pairs


def may_be_renamed(old: Value, new: Value) -> bool:
    """Tell whether `new` may be `old` under a new name.

    It is not if different operators produce them, or if each of the two also exists in the other model.
    """
    if _operator(old) != _operator(new):
        return False
    return not (old.producer and _has_twin(new.graph, old) and _has_twin(old.graph, new))


def _operator(value: Value) -> str:
    """Return the operator that produces a value, skipping Identity nodes, which are often added to rename."""
    node, seen = value.producer, set()
    while node and node not in seen and node.op_type == "Identity" and (copied := node.input(0)):
        seen.add(node)
        node = copied.producer
    return "" if node is None or node.op_type == "Constant" else "call" if node.function else node.op_type


def _has_twin(graph: Graph, value: Value) -> bool:
    def names(made: Value) -> list[str]:
        return [each.name for each in (made, *(made.producer.inputs if made.producer else ())) if each]

    return any(each.name == value.name and names(each) == names(value) for each in graph.values)


def port_differences(
    kind: Kind, old: list[Value], new: list[Value], pairs: dict[int, int], ir_version: int
) -> Iterator[Difference]:
    """Yield the differences between the inputs, or the outputs, of two models.

    `ir_version` is the old model's. Before version 4, every weight is listed as an input that cannot be fed.
    """

    def is_optional(value: Value) -> bool:
        return kind == "input" and value.initializer is not None

    def is_used(value: Value) -> bool:
        return ir_version >= 4 or not is_optional(value)

    for place, before in enumerate(old):
        if place not in pairs:
            # Callers may feed an input that has a default, and runtimes refuse a name that they do not know.
            yield Difference(
                kind, before.name, _port_text(before), None, before, None, "type", is_used(before)
            )
            continue
        after = new[pairs[place]]
        if before.name != after.name and is_used(before):
            names = f"named {before.name}", f"named {after.name}"
            yield Difference(kind, after.name, *names, before, after, "name", True)
        if _port_text(before) != _port_text(after):
            texts = text_excerpts(_port_text(before), _port_text(after))
            breaks = is_used(before) and _is_incompatible(kind, before.declared, after.declared)
            breaks |= is_optional(before) and not is_optional(after)
            yield Difference(kind, after.name, *texts, before, after, "type", breaks)
        if before.doc != after.doc:
            texts = text_excerpts(before.doc or None, after.doc or None)
            yield Difference(kind, after.name, *texts, before, after, "description")
    taken = set(pairs.values())
    for place, after in enumerate(new):
        if place not in taken:
            breaks = kind == "input" and not is_optional(after)
            yield Difference(kind, after.name, None, _port_text(after), None, after, "type", breaks)
    order = [pairs[place] for place in sorted(pairs) if not is_optional(old[place])]
    if order != sorted(order):
        lists = (", ".join(new[place].name for place in places) for places in (order, sorted(order)))
        yield Difference(kind, "order", *text_excerpts(*lists), aspect="order", breaks_callers=True)


def _is_incompatible(kind: str, old: ValueType | None, new: ValueType | None) -> bool:
    """Tell whether two types contradict each other, or an input no longer accepts a size that it did."""
    if kind == "input" and old and new and old.shape and new.shape:
        pairs = zip(old.shape, new.shape, strict=False)
        if any(isinstance(now, int) and now >= 0 and now != was for was, now in pairs):
            return True
    return contradicts(old, new)


def header_differences(old: Model, new: Model) -> Iterator[Difference]:
    yield from table_differences("opset", opset_table(old.opsets), opset_table(new.opsets))
    yield from table_differences("metadata", _header(old), _header(new))
    yield from table_differences("metadata", old.metadata, new.metadata)
    yield from table_differences("metadata", old.main.metadata, new.main.metadata, "graph: ")


def opset_table(opsets: Mapping[str, int]) -> dict[str, str]:
    return {domain or "ai.onnx": str(version) for domain, version in opsets.items()}


def table_differences(
    kind: Kind, old: Mapping[str, str], new: Mapping[str, str], prefix: str = ""
) -> Iterator[Difference]:
    for name in {**old, **new}:
        before, after = old.get(name), new.get(name)
        if before != after:
            yield Difference(kind, prefix + name, *text_excerpts(before, after))


def _header(model: Model) -> dict[str, str]:
    fields = {
        "IR version": str(model.ir_version),
        "producer": f"{model.producer_name} {model.producer_version}".strip(),
        "domain": model.domain,
        "model version": str(model.version or ""),
        "description": model.doc,
        "graph description": model.main.doc,
    }
    return {name: text for name, text in fields.items() if text}


def _port_text(value: Value) -> str:
    has_default = value.is_input and value.initializer is not None
    return type_text(value.declared) + (", with a default" if has_default else "")


def _unnamed(declared: ValueType | None) -> ValueType | None:
    if declared is None or declared.shape is None:
        return declared
    return replace(declared, shape=tuple(dim if isinstance(dim, int) else None for dim in declared.shape))
