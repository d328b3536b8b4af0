"""Finds the operands that hard-code the old size of an input dim, and computes their replacements.

Shapes are inferred with a symbol for each changed dim. Each operand is corrected when inference reaches it,
so that the nodes downstream are checked with their true shapes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import cast

import numpy as np

from viewer.edit.changes.downstream import downstream_values
from viewer.edit.changes.repeated import BROADCASTING, Repeated, known_dims, known_entries
from viewer.edit.changes.reshapes import Dims, Reshapes, Varying, is_absorbed, resolved, target_entries
from viewer.edit.changes.size_operands import (
    AsReshape,
    DimOf,
    DimOfValue,
    Entry,
    Kept,
    NewShape,
    Repeat,
    Rewrite,
)
from viewer.edit.draft import Draft
from viewer.ir import Dim, Node, Value
from viewer.ir.sizes import Sizes
from viewer.shapes.facts import Fact
from viewer.shapes.formula import Size, highest, newest, product
from viewer.shapes.inputs import Inputs
from viewer.shapes.operators import Bound, InferenceResult, Operators
from viewer.shapes.step import shape_text
from viewer.shapes.walk import Walk

Operands = list[Fact | None]
Needed = dict[tuple[Node, int], Size]
"""The size that a Resize must give to a (negative) axis, so that its result fits another value."""

_STATE_SLOTS = {"RNN": (5,), "GRU": (5,), "LSTM": (5, 6)}
_ALONG_AN_AXIS = frozenset(("Softmax", "LogSoftmax", "Hardmax", "LpNormalization", "LayerNormalization"))
_FIRST_WITH_EXPAND = 8
_SELECTING = frozenset(("Slice", "Gather", "GatherND", "GatherElements"))
_TO_THE_END = 2**63 - 1


def fixed_sizes(draft: Draft, shapes: Mapping[Value, tuple[Dim, ...]]) -> FixedSizes:
    """Run the analysis again whenever a later node shows what size a Resize must give."""
    needed: Needed = {}
    while True:
        count, found = len(needed), FixedSizes(draft, shapes, needed)
        if len(needed) == count:
            return found


class FixedSizes(Operators):
    def __init__(self, draft: Draft, shapes: Mapping[Value, tuple[Dim, ...]], needed: Needed) -> None:
        """Run the analysis.

        `shapes` has the new dims of some inputs, and the draft still has the old dims. The analysis adds to
        `needed`.
        """
        super().__init__(draft.source)
        self.rewrites: dict[Node, list[Rewrite]] = {}
        self.unproved: dict[Node, str] = {}
        """The nodes that may hold an old size and cannot be rewritten, each with the reason."""
        self._varying, self._needed = Varying(), needed
        self._results: dict[Value, Fact] = {}
        self._provisional: dict[Node, tuple[set[Size], str]] = {}
        """The Reshapes whose merged dims must not reach an output, with those dims and the reason."""
        walk = Walk(draft.source, Sizes())
        walk.inputs, walk.operators = _ChangedInputs(draft, shapes, self._varying), self
        walk.visits = {}  # Otherwise a node that repeats an earlier one would not reach `apply`.
        walk.trial_steps_left = 0  # `apply` would record the operands of a trial.
        walk.is_repeated = True  # A size that depends on the data must stay unknown, and get no symbol.
        if self._varying.former_sizes:
            self._reshapes, self._repeated = Reshapes(self._varying), Repeated(draft)
            self._downstream = downstream_values(draft.source.model, shapes)
            walk.main_frame()
            self._check_outputs(draft.source.model.main.outputs)
        self.rewrites = {
            node: each for node, each in self.rewrites.items() if each and node not in self.unproved
        }

    def apply(self, node: Node, inputs: tuple[Fact | None, ...], outer: Bound) -> InferenceResult:
        operands, op_type = list(inputs), "" if node.domain else node.op_type
        settings = {name: attribute.value for name, (attribute, _) in self.bound(node, outer).items()}
        self._repeated.see(node, inputs)
        self._results.update((v, fact) for v, fact in zip(node.inputs, inputs, strict=False) if v and fact)
        try:
            found = self._rewrites(node, op_type, operands, settings)
        except (ArithmeticError, LookupError, TypeError):  # Inference reports this malformed node.
            operands, found = list(inputs), []
        if self.rewrites.setdefault(node, found) != found:
            self.unproved[node] = "It runs on several shapes, and no one operand suits them all."
        if found and isinstance(found[0], AsReshape):
            dtype = cast("Fact", operands[0]).dtype
            op_type, outcome = "Reshape", InferenceResult([Fact(dtype, known_entries(operands[1]))])
        else:
            outcome = super().apply(node, tuple(operands), outer)
        self._results.update((v, fact) for v, fact in zip(node.outputs, outcome.facts, strict=False) if v)
        data, result = (
            known_dims(operands[0] if operands else None),
            known_dims(next(iter(outcome.facts), None)),
        )
        if op_type in ("Reshape", "Flatten") and data and result:
            self._reshapes.note(data, result)
        elif op_type in ("Concat", "Tile"):
            for dim in set(result or ()) - set(data or ()):
                self._reshapes.note_dim(dim)
        elif op_type in _SELECTING and data and result is not None:
            self._check_selection(node, data, result)
        if data and result is not None and op_type not in ("Reshape", "Flatten", "Shape", "Size"):
            axis = settings.get("axis", -1) if op_type in _ALONG_AN_AXIS else None
            self._check_mixing(node, data, result, axis)
        return outcome

    def _rewrites(
        self, node: Node, op_type: str, operands: Operands, settings: Mapping[str, object]
    ) -> list[Rewrite]:
        """Return the rewrites that a node needs, and correct `operands` to match them."""
        if op_type == "Reshape":
            return self._reshape(node, operands, settings)
        if op_type == "Expand":
            return self._expand(operands)
        if op_type in ("Gather", "GatherND") and not any(settings.values()):
            return self._lookup(node, operands)
        if op_type == "Slice":
            return self._slice(operands, settings)
        if op_type == "Resize":
            return self._resize(node, operands, cast("list[int] | None", settings.get("axes")))
        shapes = {slot: dims for slot, fact in enumerate(operands) if (dims := known_dims(fact))}
        rank = max(map(len, shapes.values()), default=0)
        if op_type in _STATE_SLOTS:
            axis = -3 if settings.get("layout") else -2
            slots = [slot for slot in (0, *_STATE_SLOTS[op_type]) if slot in shapes]
            return self._repeats(node, operands, slots, axis, must_match=True)
        if op_type == "Concat":
            axes = [axis - rank for axis in range(rank) if axis != cast("int", settings["axis"]) % rank]
        else:
            axes = list(range(-rank, -2 if op_type == "MatMul" else 0 if op_type in BROADCASTING else -rank))
        return [
            rewrite
            for axis in axes
            for rewrite in self._repeats(node, operands, list(shapes), axis, must_match=op_type == "Concat")
        ]

    def _reshape(self, node: Node, operands: Operands, settings: Mapping[str, object]) -> list[Rewrite]:
        varies, data = self._varying.varies, known_dims(operands[0])
        given = known_entries(operands[1]) if len(operands) > 1 else tuple(cast("Dims", settings["shape"]))
        if not given:
            return []
        if not data or not any(map(varies, data)):
            is_hidden = (data is None or (data and newest(data[0]))) and node.inputs[0] in self._downstream
            if is_hidden and given[0] in self._varying.former_sizes:
                self.unproved[node] = (
                    f"Its target is {shape_text(given)}, and its input's shape is not known."
                )
            return []
        copies = not settings.get("allowzero")
        target = tuple(data[at] if size == 0 and copies else size for at, size in enumerate(given))
        either_way = self._reshapes.either_way
        wanted, current = self._reshapes.wanted(data, target), resolved(data, target)
        if wanted == current or (wanted is None and is_absorbed(self._varying, data, target)):
            return []
        entries = wanted and target_entries(data, given, target, wanted, copies=copies)
        reason = (
            f"The shapes do not show which entry of its target {shape_text(given)} "
            f"should follow its input {shape_text(data)}."
        )
        if not wanted or not entries or (len(operands) == 1 and not all(isinstance(e, int) for e in entries)):
            self.unproved[node] = reason
            return []
        if self._reshapes.either_way > either_way:
            self._provisional[node] = self._reshapes.joined.intersection(wanted), reason
        operands[1:] = [_vector(wanted)]
        return [NewShape(1, entries)]

    def _expand(self, operands: Operands) -> list[Rewrite]:
        """Replace old sizes in an Expand's shape by 1, which keeps the data's dim at any size."""
        data, given = known_dims(operands[0]) or (), known_entries(operands[1]) or ()
        held = {
            len(given) - back
            for back, (dim, size) in enumerate(zip(data[::-1], given[::-1], strict=False), 1)
            if self._varying.varies(dim) and size == self._varying.former(dim) != 1
        }
        if not held:
            return []
        shape = tuple(1 if at in held else size for at, size in enumerate(given))
        operands[1] = _vector(shape)
        return [NewShape(1, tuple(_kept(shape, at) for at in range(len(shape))))]

    def _lookup(self, node: Node, operands: Operands) -> list[Rewrite]:
        """Rewrite a lookup whose constant indices list the whole batch in order, like a view."""
        data = known_dims(operands[0])
        if not data or not self._varying.has_batch(data[0]) or self.opset(node) < _FIRST_WITH_EXPAND:
            return []
        old, indices = tuple(map(self._varying.former, data)), self._repeated.constant(node.inputs[1])
        if indices is None or not all(isinstance(dim, int) for dim in old):
            return []
        indices = indices[..., None] if node.op_type == "Gather" else indices
        depth = indices.shape[-1]
        indexed = cast("tuple[int, ...]", old[:depth])
        if indices.ndim < 2 or indices.size != depth * math.prod(indexed):
            return []
        if not np.array_equal(indices.reshape(-1, depth).T, np.indices(indexed).reshape(len(indexed), -1)):
            return []
        reshape = [operands[0], _vector((*indices.shape[:-1], *old[depth:]))]
        found = self._reshape(node, reshape, {})
        operands[1] = reshape[1] if found else operands[1]
        return [AsReshape(cast("NewShape", each).entries) for each in found]

    def _slice(self, operands: Operands, settings: Mapping[str, object]) -> list[Rewrite]:
        """Let a Slice that took the whole batch go on doing so. On another axis, a limit may be intended."""
        data, has_attributes = known_dims(operands[0]), len(operands) == 1
        if has_attributes:
            given = [cast("Dims | None", settings.get(name)) for name in ("starts", "ends", "axes", "steps")]
        else:
            facts = [*operands[1:], None, None][:4]
            given = [known_entries(fact) for fact in facts]
            if any(fact and each is None for fact, each in zip(facts, given, strict=True)):
                return []
        starts, ends, axes, steps = given
        if not data or not starts or not ends:
            return []
        new = list(ends)
        for at, (start, end) in enumerate(zip(starts, ends, strict=False)):
            dim = data[cast("int", axes[at]) if axes else at]
            is_whole = start == 0 and end == self._varying.former(dim) and (not steps or steps[at] == 1)
            if is_whole and self._varying.has_batch(dim):
                new[at] = _TO_THE_END
        if new == list(ends):
            return []
        if has_attributes:  # Inference reads the node's own attributes unless it has these operands.
            operands += [_vector(starts), None, _vector(axes or tuple(range(len(starts))))]
        operands[2] = _vector(tuple(new))
        return [NewShape(2, tuple(_kept(tuple(new), at) for at in range(len(new))))]

    def _resize(self, node: Node, operands: Operands, axes: list[int] | None) -> list[Rewrite]:
        """Rewrite the batch size, and the sizes that later nodes need. Any other size may be intended."""
        data, given = known_dims(operands[0]) or (), known_entries(operands[3]) if len(operands) > 3 else None
        if len(data) < 3 or not given:
            return []
        sizes, entries = list(given), [_kept(given, at) for at in range(len(given))]
        for at, axis in enumerate(axis % len(data) for axis in axes or range(len(given))):
            needed = self._needed.get((node, axis - len(data)))
            if axis == 0 and self._varying.varies(data[0]) and given[at] == self._varying.former(data[0]):
                sizes[at], entries[at] = data[0], DimOf(0, 0)
            elif needed is not None and (source := self._earlier_dim(node, needed)):
                sizes[at], entries[at] = needed, source
            elif self._varying.is_input_size(given[at], data[axis]):
                self.unproved[node] = (
                    f"The shapes do not show whether the {given[at]} in its sizes {shape_text(given)} "
                    "should follow the input."
                )
        if sizes == list(given):
            return []
        operands[3] = _vector(tuple(sizes))
        return [NewShape(3, tuple(entries))]

    def _earlier_dim(self, node: Node, size: Size) -> DimOfValue | None:
        for value, fact in self._results.items():
            is_earlier = value.graph is node.graph and (
                not value.producer or value.producer.index < node.index
            )
            if is_earlier and size in (dims := known_dims(fact) or ()):
                return DimOfValue(value.name, dims.index(size))
        return None

    def _note_needed(self, value: Value | None, axis: int, size: Size) -> None:
        """Find the Resize that gave a value the old size, through the nodes that keep that size."""
        seen = set[Value]()
        while value and value not in seen and (node := value.producer) and node.inputs:
            seen.add(value)
            if (known_dims(self._results.get(value)) or ())[axis:][:1] != (self._varying.former(size),):
                return
            if node.op_type == "Resize" and node.input(3):
                self._needed.setdefault((node, axis), size)
                return
            value = node.inputs[0]

    def _repeats(
        self, node: Node, operands: Operands, slots: list[int], axis: int, *, must_match: bool
    ) -> list[Rewrite]:
        """Rewrite the constants that were repeated to the old size, such as a class token or an initial
        state.
        """
        shapes = {slot: dims for slot in slots if len(dims := known_dims(operands[slot]) or ()) >= -axis}
        leader = next((slot for slot, dims in shapes.items() if self._varying.varies(dims[axis])), None)
        if leader is None or self.opset(node) < _FIRST_WITH_EXPAND:
            return []
        size, found = shapes[leader][axis], list[Rewrite]()
        for slot, dims in shapes.items():
            is_held = dims[axis] == self._varying.former(size) and (must_match or dims[axis] != 1)
            if is_held and self._repeated.along(node.inputs[slot], axis):
                at, count = (
                    len(dims) + axis,
                    DimOf(leader, len(shapes[leader]) + axis) if must_match else None,
                )
                shape = (*dims[:at], size if must_match else 1, *dims[at + 1 :])
                operands[slot] = Fact(cast("Fact", operands[slot]).dtype, shape)
                found.append(Repeat(slot, at, len(dims), dims[axis] != 1, count))
            elif is_held:
                self._note_needed(node.inputs[slot], axis, size)
        return found

    def _check_outputs(self, outputs: list[Value]) -> None:
        shapes = [known_dims(self._results.get(value)) for value in outputs if value in self._downstream]
        for node, (merged, reason) in self._provisional.items():
            if any(dims is None or merged.intersection(dims) for dims in shapes):
                self.unproved.setdefault(node, reason)

    def _check_mixing(self, node: Node, data: Dims, result: Dims, axis: object) -> None:
        """Flag a node that works along an axis into which samples were merged, because it would mix them."""
        for dim in self._reshapes.joined.intersection(data):
            is_along = isinstance(axis, int) and -len(data) <= axis < len(data) and data[axis] == dim
            if is_along or result.count(dim) != data.count(dim):
                self.unproved[node] = f"It would mix the samples in its input {shape_text(data)}."

    def _check_selection(self, node: Node, data: Dims, result: Dims) -> None:
        former, varies = self._varying.former, self._varying.varies

        def loses(test: Callable[[Size], bool]) -> bool:
            had, has = (sum(test(d) and highest(d) == math.inf for d in dims) for dims in (data, result))
            return has < had

        if node.op_type == "Slice":  # A limit above the old size is the model's own.
            pairs = zip(data, result, strict=False)
            is_whole = any(varies(dim) and highest(taken) == former(dim) for dim, taken in pairs)
        else:  # One index, such as that of the last token, is no size.
            is_whole = len(result) >= len(data) and former(product(data)) == former(product(result))
        if loses(self._varying.has_batch):
            self.unproved[node] = f"It would leave out samples of its input {shape_text(data)}."
        elif is_whole and loses(varies):
            self.unproved[node] = (
                f"It took all of its input {shape_text(data)}, but will not take more at a larger size."
            )


class _ChangedInputs(Inputs):
    def __init__(self, draft: Draft, shapes: Mapping[Value, tuple[Dim, ...]], varying: Varying) -> None:
        super().__init__(draft.source, Sizes())
        self._changed: dict[Value, Fact] = {}
        for value, shape in shapes.items():
            fact = super().fact(value)
            if fact.shape is not None and value.initializer is None:
                dims = [
                    varying.add(axis, old, new) if isinstance(old, int) and old > 0 and old != new else old
                    for axis, (old, new) in enumerate(zip(fact.shape, shape, strict=True))
                ]
                self._changed[value] = fact._replace(shape=tuple(dims))

    def fact(self, value: Value) -> Fact:
        return self._changed.get(value) or super().fact(value)


def _vector(entries: Dims) -> Fact:
    return Fact("int64", (len(entries),), tuple(entries))


def _kept(shape: Dims, at: int) -> Entry:
    return size if isinstance(size := shape[at], int) else Kept(at)
