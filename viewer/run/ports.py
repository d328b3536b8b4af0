"""Pairs the inputs and the outputs of two models as a caller would, whatever the graphs hold."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.ir import Graph, Value


def pair_outputs(old: Graph, new: Graph) -> dict[Value, Value]:
    """Maps new outputs to old ones by name, and the rest by position."""
    return _pair(list(dict.fromkeys(old.outputs)), list(dict.fromkeys(new.outputs)))


def pair_inputs(old: Graph, new: Graph) -> dict[Value, Value]:
    """Maps new inputs to old ones by name.

    The rest are paired by position, if they have no default and their types are alike.
    """
    named = _by_name(old.inputs, new.inputs)
    taken = {*named, *named.values()}
    before, after = ([v for v in graph.inputs if not v.initializer or v in taken] for graph in (old, new))
    pairs = _pair(before, after).items()
    return {now: was for now, was in pairs if now in named or _are_alike(was, now)}


def _by_name(old: Sequence[Value], new: Sequence[Value]) -> dict[Value, Value]:
    names = {value.name: value for value in old}
    return {value: names[value.name] for value in new if value.name in names}


def _pair(old: Sequence[Value], new: Sequence[Value]) -> dict[Value, Value]:
    pairs = _by_name(old, new)
    taken = set(pairs.values())
    before, after = [v for v in old if v not in taken], [v for v in new if v not in pairs]
    if len(before) == len(after):
        return pairs | dict(zip(after, before, strict=True))
    level = zip(new, old, strict=False)
    return pairs | {now: was for now, was in level if now not in pairs and was not in taken}


def _are_alike(old: Value, new: Value) -> bool:
    if not (old.declared and new.declared):
        return True
    ranks = {len(each.shape) for each in (old.declared, new.declared) if each.shape is not None}
    floats = {"float" in (each.dtype or "") for each in (old.declared, new.declared)}
    return old.declared.kind == new.declared.kind and len(ranks) <= 1 and len(floats) == 1
