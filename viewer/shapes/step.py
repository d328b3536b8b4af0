"""The interface of shape rules: the Step that a rule receives, and the decorator that registers it.

    @rule("com.microsoft", "FusedThing", "OtherThing")
    def _thing(step: Step) -> Outputs:
        batch, length, width = step.shape(0)
        return Fact(step.dtype(0), (batch, length + 1, width // step.attribute("heads", 1)))

Sizes are ints or formulas, and take + - * // % alike. A rule returns one Fact, or a list in the order of
the outputs (the list may be too long or too short). A rule must depend only on its step: results are
cached. If it returns None, or asks for something that is not known, onnx's own inference is tried.
A rule whose formula is wrong at some sizes, such as 0, says so with `step.assume`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

from viewer.ir import Attribute
from viewer.shapes.conditions import Condition, Harmless, Substitute, exact_in_float32, lower_bounds
from viewer.shapes.facts import NOTHING, Fact
from viewer.shapes.formula import Formula, Size, lowest, maximum, newest
from viewer.shapes.notation import written

Shape = tuple[Size, ...]


class NotKnownError(Exception):
    """The rule needs something that is not known."""


class ShapeMismatchError(Exception):
    """The operands are incompatible at all sizes. The message is shown to the user."""


@dataclass(slots=True)
class Step:
    op_type: str
    opset: int
    """The version of the node's domain."""
    inputs: Sequence[Fact | None]
    """None for an input that is left out."""
    attributes: Mapping[str, Attribute]
    output_count: int
    needs_data: bool = False
    """Whether an unknown size in the result depends on data. `elements` sets it when one is unknown."""
    unread: set[int] = field(default_factory=set)
    """The inputs whose elements the rule asked for, and did not get in full."""
    conditions: list[Condition] = field(default_factory=list)
    """The conditions that the result's formulas assume."""

    def has(self, slot: int) -> bool:
        return slot < len(self.inputs) and self.inputs[slot] is not None

    def input(self, slot: int) -> Fact:
        """Return an input's fact. This never raises: `dtype` and `shape` are None if they are unknown."""
        return (self.inputs[slot] if slot < len(self.inputs) else None) or NOTHING

    def dtype(self, slot: int) -> str | None:
        return self.input(slot).dtype

    def shape(self, slot: int) -> Shape:
        if (shape := self.input(slot).shape) is None:
            raise NotKnownError
        return cast(Shape, shape)

    def like(self, slot: int, dtype: str | None = None) -> Fact:
        """Make a fact with an input's shape, and with its element type unless `dtype` is given."""
        return Fact(dtype or self.dtype(slot), self.input(slot).shape)

    def attribute(self, name: str, default: Any = None) -> Any:
        found = self.attributes.get(name)
        return default if found is None or found.value is None else found.value

    def elements(self, slot: int) -> tuple[Any, ...]:
        """Return a small input's flat elements, with None for each unknown element."""
        fact = self.input(slot)
        found = fact.elements
        if found is None or None in found:
            self.needs_data = True
            self.unread.add(slot)
        if found is not None:
            return found
        match fact.shape:
            case ():
                return (None,)
            case (int(length),) if length <= 64:
                return (None,) * length
        raise NotKnownError

    def numbers(self, slot: int, attribute: str = "") -> tuple[int, ...] | None:
        """Return the integers of an input or, in older opsets, of an attribute.

        Return None if both are absent.
        """
        found = self.elements(slot) if self.has(slot) else self.attribute(attribute)
        if found is not None and not all(isinstance(each, int) for each in found):
            raise NotKnownError
        return None if found is None else tuple(found)

    def assume(self, size: Size, least: int = 1, *, unless: Harmless | None = None) -> None:
        """Record that the result needs `size >= least`. `unless` tells when a size of 0 is harmless."""
        self.conditions += lower_bounds(size, least, unless)

    def assume_exact_in_float32(self, size: object) -> None:
        self.conditions += exact_in_float32(size)

    def broadcast(self, *shapes: Shape) -> Shape:
        """Broadcast shapes.

        Two formulas give their maximum, with a condition, because 0 against 1 gives 0.
        """
        result = broadcast(*shapes)
        for axis, found in enumerate(result, -len(result)):
            if isinstance(found, Formula) and not found.newest:
                sizes = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
                for size in sizes - {found}:
                    self.assume(size, unless=partial(_none_is_one, sizes))
        return result


def _none_is_one(sizes: set[Size], substitute: Substitute) -> bool:
    return all(size == 0 or lowest(size) > 1 for size in map(substitute, sizes))


Outputs = Fact | Sequence[Fact | None] | None
Rule = Callable[[Step], Outputs]

RULES: dict[tuple[str, str], Rule] = {}


def rule(domain: str, *op_types: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update({(domain, op_type): function for op_type in op_types})
        return function

    return register


def axis_in(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ShapeMismatchError(f"Axis {axis} does not exist in a tensor of rank {rank}.")
    return axis % rank


def shape_text(shape: Sequence[Size | None]) -> str:
    return f"[{', '.join('?' if (dim := written(size)) is None else str(dim) for size in shape)}]"


def same(a: Size, b: Size, what: str = "Two sizes") -> Size:
    """Check two sizes that the operator needs to be equal, and return the better-known one."""
    if isinstance(a, int) and isinstance(b, int) and a != b:
        raise ShapeMismatchError(f"{what} must be equal, but are {a} and {b}.")
    return b if isinstance(b, int) or (newest(a) and not newest(b)) else a


def broadcast(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    result: list[Size] = [1] * rank
    for shape in shapes:
        for axis, size in enumerate(shape, rank - len(shape)):
            held = result[axis]
            if size in (1, held):
                continue
            if held != 1 and isinstance(held, int):
                if isinstance(size, int):
                    raise ShapeMismatchError(f"{' and '.join(map(shape_text, shapes))} do not broadcast.")
            else:
                # Either of two formulas may be 1, so the result is their maximum.
                result[axis] = size if held == 1 or isinstance(size, int) else maximum(held, size)
    return tuple(result)
