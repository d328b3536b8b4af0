"""Pairs the values of two models, and checks whether paired nodes read paired values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from viewer.compare.diff.comparison import Difference, Kind
from viewer.compare.diff.contents import NOT_READ, Content
from viewer.compare.diff.network import Network
from viewer.ir import Value

Slots = Sequence[Value | None]

_MOST_TRACED = 256
_NUMBERED = re.compile(r"\d$")


class WiringComparison:
    def __init__(self, old: Network, new: Network, trusts_names: bool) -> None:
        self._producers = old.producers | new.producers
        self.values: dict[Value, Value] = {}
        self._olds: dict[Value, Value] = {}
        self._origins: dict[Value, set[Value]] = {}
        self.unverified: dict[tuple[Value, Value], tuple[Content, Content]] = {}
        """Unpaired weights that were assumed to be equal without being read in full."""
        pairs = [(vertex, vertex.partner) for vertex in old.vertices if vertex.partner]
        for before, after in pairs:
            for old_value, new_value in zip(before.values, after.values, strict=False):
                self._pair(old_value, new_value)
        for before, after in pairs:
            for old_value, new_value in zip(before.reads, after.reads, strict=False):
                self._pair_results(old_value, new_value)
        if trusts_names:
            self._pair_by_name(old, new)

    def differences(self, kind: Kind, names: Sequence[str], old: Slots, new: Slots) -> Iterator[Difference]:
        for name, (before, after) in zip(names, zip_longest(old, new), strict=False):
            if not self.agree(before, after):
                yield rewired(kind, name, before, after)

    def agree(self, old: Value | None, new: Value | None) -> bool:
        """Tell whether two inputs correspond.

        A node removed or added before a consumer does not change it.
        """
        if old is None or new is None:
            return old is new
        if self.values.get(old) is new:
            return True
        before, after = self._producers[old][0], self._producers[new][0]
        if before.content and after.content and not (old.is_input or new.is_input):
            contents = before.content, after.content
            problems = {each.problem for each in contents if each.digest is None}
            if NOT_READ in problems:
                return False
            agrees = before.form == after.form if problems else before.label == after.label
            if agrees and (problems or before.content.is_sampled):
                self.unverified[old, new] = contents
            return agrees
        reached = self._traced(new)
        return any(self.values.get(origin) in reached for origin in self._traced(old))

    def _pair(self, old: Value | None, new: Value | None) -> None:
        if old and new and old not in self.values and new not in self._olds:
            self.values[old], self._olds[new] = new, old

    def _pair_results(self, old: Value | None, new: Value | None) -> None:
        """Pair the values that paired nodes read from a rewritten region: they are that region's outputs."""
        if old is None or new is None or self.values.get(old) is new:
            return
        # If a node now produces integers, the DequantizeLinear after it counts as part of that node.
        if new not in self._olds and (integers := _dequantised(new)) and self._olds.get(integers) is old:
            del self.values[old], self._olds[integers]
        elif old not in self.values and (integers := _dequantised(old)) and self.values.get(integers) is new:
            del self.values[integers], self._olds[new]
        elif (
            self._producers[old][0].partner or self._producers[new][0].partner or old.is_input or new.is_input
        ):
            return
        self._pair(old, new)

    def _pair_by_name(self, old: Network, new: Network) -> None:
        """Pair by name the values between two rewritten regions.

        A name that is only a counter is not enough.
        """
        named = {
            (producer.home, value.name): value
            for value, (producer, _) in new.producers.items()
            if not producer.partner
        }
        for value, (producer, _) in old.producers.items():
            is_counter = _NUMBERED.search(value.name) and "/" not in value.name
            if value.producer and producer.home and not producer.partner and not is_counter:
                self._pair(value, named.get((producer.home.partner, value.name)))

    def _traced(self, value: Value) -> set[Value]:
        """Return a value and the values that it is computed from by nodes without a partner."""
        if value not in self._origins:
            found, queue = {value}, [value]
            for reached in queue:
                node, is_paired = reached.producer, reached in self.values or reached in self._olds
                if node and not is_paired and not self._producers[reached][0].partner:
                    for each in (*node.inputs[:_MOST_TRACED], *node.captures[:_MOST_TRACED]):
                        if each and each not in found and len(found) < _MOST_TRACED:
                            found.add(each)
                            queue.append(each)
            self._origins[value] = found
        return self._origins[value]


def rewired(kind: Kind, name: str, old: Value | None, new: Value | None) -> Difference:
    if old and new and old.name == new.name:
        return Difference(
            kind, name, f"{old.name} ({_origin(old)})", f"{new.name} ({_origin(new)})", old, new
        )
    return Difference(kind, name, old.name if old else None, new.name if new else None, old, new)


def _origin(value: Value) -> str:
    if node := value.producer:
        return f"from {node.op_type} {node.name}".strip()
    return "an input" if value.is_input else "a weight" if value.initializer else "undefined"


def _dequantised(value: Value) -> Value | None:
    node = value.producer
    integers = node.input(0) if node and node.op_type == "DequantizeLinear" else None
    return integers if integers and len(integers.uses) == 1 else None
