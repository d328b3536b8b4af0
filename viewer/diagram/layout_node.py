"""The description of a box before layout: its text, the values that it reads and writes, and its contents."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from viewer.diagram.layout import Layout
from viewer.diagram.rows import RowPlan
from viewer.diagram.scene import BoxKind, Picker
from viewer.grouping.qdq import FoldedPairs
from viewer.ir import CallStack, Keys, Node, Value

LONGEST_TITLE = 40


@dataclass(eq=False, slots=True)
class Wire:
    """A value with its call stack. There is exactly one Wire object for each key."""

    key: str
    value: Value
    calls: CallStack
    bundle: int | None = None
    """Wires with the same number share a port, an outlet or an edge wherever they have the same ends."""
    producer: LayoutNode | None = None
    """The innermost box that writes it. `mark_bundles` sets both fields."""
    quantiser: Node | None = None
    """The QuantizeLinear of the QDQ pair that is shown on this wire."""


class Wires:
    def __init__(self, keys: Keys, pairs: FoldedPairs) -> None:
        self._keys, self._pairs = keys, pairs
        self._wires: dict[tuple[Value, CallStack], Wire] = {}

    def of(self, value: Value, calls: CallStack) -> Wire:
        value = self._pairs.edge_value(value)
        wire = self._wires.get((value, calls))
        if wire is None:
            wire = self._wires[value, calls] = Wire(self._keys.of(value, calls), value, calls)
            if pairs := self._pairs.on_edge.get(self._pairs.source(value)):
                wire.quantiser = pairs[0].quantise
        return wire


class InputEdge(NamedTuple):
    wire: Wire
    operand: str = ""
    """The operand's name. It is set only if the order of the operands matters."""
    slot: int = 0
    dashed: bool = False
    members: tuple[Wire, ...] = ()
    """For a bundle, all its wires. `wire` is the first of them, and `operand` is their count."""

    @property
    def wires(self) -> tuple[Wire, ...]:
        return self.members or (self.wire,)


@dataclass(eq=False, slots=True)
class LayoutNode:
    kind: BoxKind
    key: str
    title: str
    family: str = ""
    note: str = ""
    rows: Sequence[RowPlan] = ()
    calls: CallStack = ()
    reads: Sequence[InputEdge] = ()
    writes: Sequence[Wire] = ()
    inside: Callable[[], list[LayoutNode]] | None = None
    enter: str = ""
    closed_rows: Sequence[RowPlan] = ()
    """The rows that summarise the contents while the box is closed."""
    is_open: bool | None = None
    """For a graph node, this is None until the size of the whole picture is known."""
    stacked: bool = False
    picker: Picker | None = None
    members: tuple[str, ...] = ()
    children: list[LayoutNode] | None = None
    """The result of `inside`, if the box is drawn open."""
    wrapped: Layout | None = None
    """The layout of the children, if they are wrapped into columns."""
    name: str = ""
    """What a stub that leads here calls the box, if not by its title."""

    def shown_rows(self) -> Sequence[RowPlan]:
        return (*self.rows, *self.closed_rows) if self.children is None else self.rows


def member_keys(wires: tuple[Wire, ...]) -> tuple[str, ...]:
    """Return the keys of a bundle's wires. A single wire is not a bundle."""
    return tuple([wire.key for wire in wires]) if len(wires) > 1 else ()


def walk(layout_nodes: list[LayoutNode]) -> Iterator[LayoutNode]:
    for layout_node in layout_nodes:
        yield layout_node
        yield from walk(layout_node.children or [])
