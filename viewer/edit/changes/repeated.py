"""Finds the values that an export repeated along an axis, such as a class token for each sample."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from viewer.edit.changes.downstream import downstream_values
from viewer.edit.changes.reshapes import Dims
from viewer.edit.draft import Draft
from viewer.errors import ViewerError
from viewer.ir import Node, Value
from viewer.shapes.facts import Fact
from viewer.shapes.formula import Size, highest, product

_ELEMENTWISE = (
    "Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum Where Xor"
)
BROADCASTING = frozenset(_ELEMENTWISE.split())
_KEEPING_AXES = frozenset(
    ("Abs", "Cast", "Cos", "Exp", "Expand", "Identity", "Neg", "Not", "Sin", "Slice", "Sqrt", "Tile")
)
_MOST_READ = 1 << 26


def known_dims(fact: Fact | None) -> Dims | None:
    return _whole(fact.shape) if fact else None


def known_entries(fact: Fact | None) -> Dims | None:
    return _whole(fact.elements) if fact and fact.dtype == "int64" else None


def _whole(sizes: tuple[Size | None, ...] | None) -> Dims | None:
    return None if sizes is None or None in sizes else cast("Dims", sizes)


class Repeated:
    """Checks whether a value is the same at every index of an axis, so that the axis can have any length."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._facts = draft, dict[Value, Fact]()
        model = draft.source.model
        self._fed = downstream_values(
            model, [value for value in model.main.inputs if value.initializer is None]
        )

    def see(self, node: Node, inputs: tuple[Fact | None, ...]) -> None:
        self._facts.update((v, fact) for v, fact in zip(node.inputs, inputs, strict=False) if v and fact)

    def along(self, value: Value | None, axis: int) -> bool:
        """Tell whether a value repeats along `axis` (negative).

        The user sizes values that come from inputs.
        """
        pending, seen = [(value, axis, False)], set()
        for each, at, is_broadcast in pending:
            if each is None or (shape := self._shape(each)) is None:
                return False
            is_single = len(shape) < -at or shape[at] == 1
            if (each, at) in seen or (is_single and (is_broadcast or each not in self._fed)):
                continue
            seen.add((each, at))
            if each.producer and (sources := self._sources(each.producer, shape, at)) is not None:
                is_broadcast |= not is_single or each.producer.op_type in ("Expand", "Tile")
                pending += [(source, there, is_broadcast) for source, there in sources]
            elif not self._is_stored_so(each, at):
                return False
        return True

    def _shape(self, value: Value | None) -> Dims | None:
        return known_dims(self._facts.get(value)) if value else None

    def _sources(self, node: Node, shape: Dims, axis: int) -> list[tuple[Value | None, int]] | None:
        """List the operands and axes that must repeat for the output to repeat, or None if that is not
        enough.
        """
        op_type = "" if node.domain or node.function else node.op_type
        if op_type == "ConstantOfShape":
            return []
        if op_type in BROADCASTING:
            return [(operand, axis) for operand in node.inputs]
        if not node.inputs or (data := self._shape(node.inputs[0])) is None:
            return None
        if op_type in _KEEPING_AXES:
            return [(node.inputs[0], axis)]
        if (
            op_type == "Transpose"
            and (perm := node.attribute("perm"))
            and isinstance(perm.value, list | tuple)
        ):
            return [(node.inputs[0], cast("int", perm.value[axis]) - len(data))]
        if op_type in ("Reshape", "Squeeze", "Unsqueeze"):
            place = product(shape[:axis]), shape[axis]
            found = [at for at in range(-len(data), 0) if (product(data[:at]), data[at]) == place]
            return [(node.inputs[0], found[0])] if found else None
        is_lookup = op_type == "Gather" and not any(each.value != 0 for each in node.attributes)
        return [(node.inputs[1], axis + len(data) - 1)] if is_lookup and axis + len(data) <= 0 else None

    def _is_stored_so(self, value: Value, axis: int) -> bool:
        array = self.constant(value)
        return array is not None and bool((array == array.take([0], axis)).all())

    def constant(self, value: Value | None) -> NDArray[Any] | None:
        """Return a value's elements, if it is stored or small and they do not depend on the inputs."""
        if value is None or (shape := self._shape(value)) is None or highest(product(shape)) > _MOST_READ:
            return None
        if (tensor := value.initializer or self._draft.constant_proto(value)) is not None:
            try:
                return self._draft.array(tensor)
            except ViewerError:
                return None
        elements = self._facts[value].elements
        if elements and all(isinstance(each, int | float) for each in elements):
            return np.reshape(elements, cast("tuple[int, ...]", shape))
        return None
