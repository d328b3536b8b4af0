"""The types in a merged model. Removed parts use the old model's types, and other parts the new model's."""

from __future__ import annotations

from functools import cached_property

from viewer.compare.merged.model import Merged
from viewer.ir import CallStack, Dim, Node, Value, ValueType
from viewer.shapes import Failure, Origin, Shapes, Symbol, UnknownSince


class MergedShapes(Shapes):
    def __init__(self, merged: Merged, old: Shapes, new: Shapes, *, all_old: bool = False) -> None:
        self._merged, self.old, self.new, self._all_old = merged, old, new, all_old
        self.is_refined = old.is_refined and new.is_refined
        # Each model numbers its own symbols, so only those of the new model are shown.
        self._plain_old = old.without_symbols()

    def as_old(self) -> MergedShapes:
        """Return the shapes as a removed node sees them: values that both models have get their old type."""
        return MergedShapes(self._merged, self.old, self.new, all_old=True)

    @property
    def conflicts(self) -> list[Value]:
        return [] if self._all_old else list(map(self._merged.of_new, self.new.conflicts))

    @property
    def failures(self) -> list[Failure]:
        side = self.old if self._all_old else self.new
        paths = ((self._here(side, (*calls, node)), message) for node, calls, message in side.failures)
        return [Failure(path[-1], path[:-1], message) for path, message in paths if path]

    @cached_property
    def _symbols(self) -> dict[str, Symbol]:
        return {
            name: each._replace(value=self._merged.of_new(each.value), calls=self._here(self.new, each.calls))
            for name, each in self.new.symbols.items()
        }

    @property
    def symbols(self) -> dict[str, Symbol]:
        return self._symbols

    def without_symbols(self) -> Shapes:
        return MergedShapes(self._merged, self._plain_old, self.new.without_symbols(), all_old=self._all_old)

    def of(self, value: Value, calls: CallStack = ()) -> ValueType | None:
        found = self._side(value, calls)
        return found and found[0].of(*found[1:])

    def origin(self, value: Value, calls: CallStack = ()) -> Origin | None:
        found = self._side(value, calls)
        return found and found[0].origin(*found[1:])

    def tensor_key(self, value: Value, calls: CallStack = ()) -> str:
        found = self._side(value, calls)
        return found[0].tensor_key(*found[1:]) if found else ""

    def contents(self, value: Value, calls: CallStack = ()) -> tuple[Dim, ...] | None:
        found = self._side(value, calls)
        return found and found[0].contents(*found[1:])

    def unknown_since(self, value: Value, calls: CallStack = ()) -> UnknownSince | None:
        found = self._side(value, calls)
        since = found and found[0].unknown_since(*found[1:])
        if found is None or since is None or since.node is None:
            return since
        path = self._here(found[0], (*since.calls, since.node))
        return UnknownSince(path[-1], path[:-1], since.reason) if path else None

    def conditions(self, value: Value, calls: CallStack = ()) -> list[str]:
        found = self._side(value, calls)
        return found[0].conditions(*found[1:]) if found else []

    def of_flow(self, ends: list[Value], calls: CallStack = ()) -> list[ValueType | None]:
        is_old = self._merged.is_old
        if is_old(ends[-1], calls):
            return [self.as_old().of(end, calls) for end in ends]
        return [None if is_old(end) else self.of(end, calls) for end in ends]

    def versions(self, value: Value, calls: CallStack = ()) -> dict[str, ValueType | None]:
        merged, known = self._merged, self.of(value, calls)
        if merged.is_old(value, calls) or not any(use.node in merged.grafted for use in value.uses):
            return {"": known}
        former = self.as_old().of(value, calls)
        return (
            {"": known}
            if former == self.without_symbols().of(value, calls)
            else {"old": former, "new": known}
        )

    def _side(self, value: Value, calls: CallStack) -> tuple[Shapes, Value, CallStack] | None:
        merged = self._merged
        if self._all_old or merged.is_old(value, calls):
            place = merged.in_old(value, calls)
            return place and (self._plain_old, *place)
        return self.new, merged.in_new(value), tuple(map(merged.in_new, calls))

    def _here(self, side: Shapes, path: tuple[Node, ...]) -> tuple[Node, ...]:
        """Map a path of nodes to the merged model. Return () unless all of them are in it."""
        merged_part = self._merged.of_old if side in (self.old, self._plain_old) else self._merged.of_new
        found = tuple(filter(None, map(merged_part, path)))
        return found if len(found) == len(path) else ()
