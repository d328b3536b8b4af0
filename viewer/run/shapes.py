"""Provides the shapes that a run observed, through the same interface as inferred shapes."""

from __future__ import annotations

from viewer.ir import CallStack, Dim, Keys, Value, ValueType
from viewer.run.records import Run
from viewer.shapes import Origin, Shapes, Symbol, UnknownSince


class RunShapes(Shapes):
    """Uses the inferred shapes for values that the run did not observe, as in a branch not taken."""

    is_refined = True

    def __init__(self, run: Run, keys: Keys, inferred: Shapes, prefix: str) -> None:
        """Collects the observed types. In the tensor view, a value's key is `prefix` plus its usual key."""
        self._inferred, self._keys, self._prefix = inferred, keys, prefix
        self._types: dict[tuple[Value, CallStack], ValueType] = {}
        for seen in run.values:
            place = keys.find(seen.key)
            tensor = ValueType("tensor", seen.dtype, None if seen.shape is None else tuple(seen.shape))
            if place and isinstance(place.part, Value) and seen.dtype:
                is_tensor = seen.kind == "tensor"
                self._types[place.part, place.calls] = (
                    tensor if is_tensor else ValueType("sequence", element=tensor)
                )

    @property
    def conflicts(self) -> list[Value]:
        return []

    @property
    def symbols(self) -> dict[str, Symbol]:
        return self._inferred.symbols

    def of(self, value: Value, calls: CallStack = ()) -> ValueType | None:
        return self._types.get((value, calls)) or self._inferred.of(value, calls)

    def origin(self, value: Value, calls: CallStack = ()) -> Origin | None:
        return "from the run" if (value, calls) in self._types else self._inferred.origin(value, calls)

    def contents(self, value: Value, calls: CallStack = ()) -> tuple[Dim, ...] | None:
        return self._inferred.contents(value, calls)

    def unknown_since(self, value: Value, calls: CallStack = ()) -> UnknownSince | None:
        return None if (value, calls) in self._types else self._inferred.unknown_since(value, calls)

    def conditions(self, value: Value, calls: CallStack = ()) -> list[str]:
        return [] if (value, calls) in self._types else self._inferred.conditions(value, calls)

    def tensor_key(self, value: Value, calls: CallStack = ()) -> str:
        is_tensor = (value, calls) in self._types and self._types[value, calls].kind == "tensor"
        return self._prefix + self._keys.of(value, calls) if is_tensor else ""
