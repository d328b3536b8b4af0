"""A box before it has a place: what it says, what it reads and makes, and what is inside it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from viewer.diagram.rows import RowPlan
from viewer.diagram.scene import BoxKind, Picker
from viewer.diagram.wires import Wire
from viewer.ir import Calls

LONGEST_TITLE = 40


class Intake(NamedTuple):
    wire: Wire
    operand: str = ""
    """The parameter's name, where the order of the operands matters."""
    slot: int = 0
    dashed: bool = False


@dataclass(eq=False, slots=True)
class LayoutNode:
    kind: BoxKind
    key: str
    title: str
    family: str = ""
    note: str = ""
    rows: Sequence[RowPlan] = ()
    calls: Calls = ()
    reads: Sequence[Intake] = ()
    makes: Sequence[Wire] = ()
    inside: Callable[[], list[LayoutNode]] | None = None
    enter: str = ""
    closed_rows: Sequence[RowPlan] = ()
    """What stands for the inside while it is closed."""
    is_open: bool | None = None
    """None for a node, until the whole picture's size is known."""
    stacked: bool = False
    picker: Picker | None = None
    members: tuple[str, ...] = ()

    def shown_rows(self, is_open: bool) -> Sequence[RowPlan]:
        return self.rows if is_open or not self.closed_rows else (*self.rows, *self.closed_rows)
