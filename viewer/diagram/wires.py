"""Values as the diagram passes them around."""

from __future__ import annotations

from dataclasses import dataclass

from viewer.ir import Calls, Keys, Value


@dataclass(eq=False, slots=True)
class Wire:
    """A value, as seen from some calls. There is one object for each key."""

    key: str
    value: Value
    calls: Calls


class Wires:
    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self._wires: dict[tuple[Value, Calls], Wire] = {}

    def of(self, value: Value, calls: Calls) -> Wire:
        wire = self._wires.get((value, calls))
        if wire is None:
            wire = self._wires[value, calls] = Wire(self.keys.of(value, calls), value, calls)
        return wire
