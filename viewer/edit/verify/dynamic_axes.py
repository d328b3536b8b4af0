"""Checks that a copy runs at another size of the axes that were made dynamic."""

from __future__ import annotations

from collections.abc import Callable

from viewer.edit.changes.stored_types import declared_shape
from viewer.edit.verify.results import NotComparable
from viewer.edit.verify.steps import EditStep
from viewer.edit.verify.versions import Version
from viewer.formats.onnx import Source
from viewer.ir import Dim
from viewer.ir.sizes import Sizes
from viewer.run.feeds import complete
from viewer.runtimes.process import CallResult

OldSizes = dict[tuple[str, int], int]
"""The size that an axis had before the edits, by the input's name in the copy and the axis."""

_OTHER_SIZES: tuple[Callable[[int], int], ...] = (
    lambda old: 2 * old,
    lambda old: old // 2 if old > 3 else 2 * old,  # A table may limit the size, and 1 would broadcast.
    lambda old: old + 1,  # A mask may be longer than its tokens by a fixed number.
)


def dynamic_axes(steps: list[EditStep]) -> OldSizes:
    """Finds the axes of the copy's inputs that the edits made dynamic."""
    sizes: OldSizes = {}
    for step in steps:
        if step.kind == "dims":
            dims = _dims(step.before)
            sizes = {at: dim for at, dim in dims.items() if isinstance(dim, int) and dim > 0} | sizes
        sizes = {(step.inputs.get(name, name), axis): size for (name, axis), size in sizes.items()}
    dims = _dims(steps[-1].after)
    return {at: size for at, size in sizes.items() if not isinstance(dims.get(at, 0), int)}


def _dims(source: Source) -> dict[tuple[str, int], Dim]:
    inputs = (value for value in source.model.main.inputs if not value.initializer)
    return {
        (value.name, axis): dim for value in inputs for axis, dim in enumerate(declared_shape(value) or ())
    }


def size_fault(copy: Version, axes: OldSizes, held: OldSizes) -> str:
    """Returns a sentence if the copy runs only at the old size of `axes`, or else "".

    The axes in `held` keep their old size. Raises NotComparable if that cannot be decided.
    """

    def run(sizes: OldSizes) -> CallResult:
        fixed = {f"{name}[{axis}]": size for (name, axis), size in (held | sizes).items()}
        return copy.run(complete(copy.source, {}, Sizes(), 0, fixed=fixed).values)

    messages = []
    for other in _OTHER_SIZES:
        if (outcome := run({at: other(old) for at, old in axes.items()})).is_ok:
            return ""
        if outcome.result != "refused":
            raise NotComparable(outcome.message)
        messages.append(outcome.message)
    if not (outcome := run(axes)).is_ok:
        raise NotComparable(f"The copy could not be run at its old size. {outcome.message}")
    return f"The copy runs only at the old size. At twice that size, it fails: {messages[0]}"
