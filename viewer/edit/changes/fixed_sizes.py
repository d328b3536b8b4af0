"""Finds the operands that hard-code the old size of an input dim, and computes their replacements.

Shapes are inferred with a symbol for each changed dim. Each operand is corrected when inference reaches it,
so that the nodes downstream are checked with their true shapes.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import cast

from viewer.edit.changes.downstream import downstream_values
from viewer.edit.changes.reshapes import Dims, Reshapes, Varying, is_absorbed, resolved, target_entries
from viewer.edit.changes.size_operands import DimOf, Entry, Kept, NewShape, Repeat, Rewrite
from viewer.edit.draft import Draft
from viewer.errors import ViewerError
from viewer.ir import Dim, Node, Value
from viewer.ir.sizes import Sizes
from viewer.shapes.facts import Fact
from viewer.shapes.formula import Size, highest, newest, product
from viewer.shapes.inputs import Inputs
from viewer.shapes.operators import Bound, InferenceResult, Operators
from viewer.shapes.step import shape_text
from viewer.shapes.walk import Walk

Operands = list[Fact | None]

_STATE_SLOTS = {"RNN": (5,), "GRU": (5,), "LSTM": (5, 6)}
_ALONG_AN_AXIS = frozenset(("Softmax", "LogSoftmax", "Hardmax", "LpNormalization", "LayerNormalization"))
_FIRST_WITH_EXPAND = 8
_ELEMENTWISE = (
    "Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum Where Xor"
)
_BROADCASTING = frozenset(_ELEMENTWISE.split())
_KEEPING_AXES = frozenset(("Cast", "Expand", "Tile", "Identity", "Neg", "Not"))
_MOST_READ = 1 << 26


class FixedSizes(Operators):
    def __init__(self, draft: Draft, shapes: Mapping[Value, tuple[Dim, ...]]) -> None:
        """Run the analysis.

        `shapes` has the new dims of some inputs, and the draft still has the old dims.
        """
        super().__init__(draft.source)
        self.rewrites: dict[Node, list[Rewrite]] = {}
        self.unproved: dict[Node, str] = {}
        """The nodes that hold an old size which cannot be rewritten, each with the reason."""
        self.doubtful: dict[Node, str] = {}
        """The nodes that may hold an old size, each with the reason."""
        self._varying = Varying()
        walk = Walk(draft.source, Sizes())
        walk.inputs, walk.operators = _ChangedInputs(draft, shapes, self._varying), self
        walk.trial_steps_left = 0  # `apply` would record the operands of a trial.
        walk.is_repeated = True  # A size that depends on the data must stay unknown, and get no symbol.
        if self._varying.former_sizes:
            self._reshapes, self._repeated = Reshapes(self._varying), _Repeated(draft)
            self._downstream = downstream_values(draft.source.model, shapes)
            walk.main_frame()
        self.rewrites = {
            node: each for node, each in self.rewrites.items() if each and node not in self.unproved
        }

    def apply(self, node: Node, inputs: tuple[Fact | None, ...], outer: Bound) -> InferenceResult:
        operands, op_type = list(inputs), "" if node.domain else node.op_type
        settings = {name: attribute.value for name, (attribute, _) in self.bound(node, outer).items()}
        self._repeated.see(node, inputs)
        try:
            found = self._rewrites(node, op_type, operands, settings)
        except (ArithmeticError, LookupError, TypeError):  # Inference reports this malformed node.
            operands, found = list(inputs), []
        if self.rewrites.setdefault(node, found) != found:
            self.unproved[node] = "It runs on several shapes, and no one operand suits them all."
        outcome = super().apply(node, tuple(operands), outer)
        data, result = _dims(operands[0] if operands else None), _dims(next(iter(outcome.facts), None))
        if op_type in ("Reshape", "Flatten") and data and result:
            self._reshapes.note(data, result)
        elif op_type in ("Concat", "Tile"):
            for dim in set(result or ()) - set(data or ()):
                self._reshapes.note_dim(dim)
        elif op_type in ("Slice", "Gather") and data and result is not None:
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
        if op_type == "Resize":
            return self._resize(operands, cast("list[int]", settings.get("axes") or [0]))
        shapes = {slot: dims for slot, fact in enumerate(operands) if (dims := _dims(fact))}
        rank = max(map(len, shapes.values()), default=0)
        if op_type in _STATE_SLOTS:
            axis = -3 if settings.get("layout") else -2
            slots = [slot for slot in (0, *_STATE_SLOTS[op_type]) if slot in shapes]
            return self._repeats(node, operands, slots, axis, must_match=True)
        if op_type == "Concat":
            axes = [axis - rank for axis in range(rank) if axis != cast("int", settings["axis"]) % rank]
        else:
            axes = list(range(-rank, -2 if op_type == "MatMul" else 0 if op_type in _BROADCASTING else -rank))
        return [
            rewrite
            for axis in axes
            for rewrite in self._repeats(node, operands, list(shapes), axis, must_match=op_type == "Concat")
        ]

    def _reshape(self, node: Node, operands: Operands, settings: Mapping[str, object]) -> list[Rewrite]:
        varies, data = self._varying.varies, _dims(operands[0])
        given = _elements(operands[1]) if len(operands) > 1 else tuple(cast("Dims", settings["shape"]))
        if not given:
            return []
        if not data or not any(map(varies, data)):
            is_hidden = (data is None or (data and newest(data[0]))) and node.inputs[0] in self._downstream
            if is_hidden and given[0] in self._varying.former_sizes:
                self.doubtful[node] = (
                    f"Its target is {shape_text(given)}, and its input's shape is not known."
                )
            return []
        copies = not settings.get("allowzero")
        target = tuple(data[at] if size == 0 and copies else size for at, size in enumerate(given))
        wanted, current = self._reshapes.wanted(data, target), resolved(data, target)
        if wanted == current or (wanted is None and is_absorbed(self._varying, data, target)):
            return []
        entries = wanted and target_entries(data, given, target, wanted, copies=copies)
        if not wanted or not entries or (len(operands) == 1 and not all(isinstance(e, int) for e in entries)):
            self.unproved[node] = (
                f"The shapes do not show which entry of its target {shape_text(given)} "
                f"should follow its input {shape_text(data)}."
            )
            return []
        operands[1:] = [Fact("int64", (len(wanted),), wanted)]
        return [NewShape(1, entries)]

    def _expand(self, operands: Operands) -> list[Rewrite]:
        """Replace old sizes in an Expand's shape by 1, which keeps the data's dim at any size."""
        data, given = _dims(operands[0]) or (), _elements(operands[1]) or ()
        held = {
            len(given) - back
            for back, (dim, size) in enumerate(zip(data[::-1], given[::-1], strict=False), 1)
            if self._varying.varies(dim) and size == self._varying.former(dim) != 1
        }
        if not held:
            return []
        shape = tuple(1 if at in held else size for at, size in enumerate(given))
        operands[1] = Fact("int64", (len(shape),), shape)
        return [NewShape(1, tuple(_kept(shape, at) for at in range(len(shape))))]

    def _resize(self, operands: Operands, axes: list[int]) -> list[Rewrite]:
        """Rewrite only the batch size of a Resize. A fixed height or width may be intended."""
        data, given = _dims(operands[0]) or (), _elements(operands[3]) if len(operands) > 3 else None
        if len(data) < 3 or not given or not self._varying.varies(data[0]):
            return []
        at = next((at for at, axis in enumerate(axes) if axis % len(data) == 0), None)
        if at is None or given[at] != self._varying.former(data[0]):
            return []
        operands[3] = Fact("int64", (len(given),), (*given[:at], data[0], *given[at + 1 :]))
        return [NewShape(3, tuple(DimOf(0, 0) if n == at else _kept(given, n) for n in range(len(given))))]

    def _repeats(
        self, node: Node, operands: Operands, slots: list[int], axis: int, *, must_match: bool
    ) -> list[Rewrite]:
        """Rewrite the constants that were repeated to the old size, such as a class token or an initial
        state.
        """
        shapes = {slot: dims for slot in slots if len(dims := _dims(operands[slot]) or ()) >= -axis}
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
        return found

    def _check_mixing(self, node: Node, data: Dims, result: Dims, axis: object) -> None:
        """Flag a node that works along an axis into which samples were merged, because it would mix them."""
        for dim in self._reshapes.joined.intersection(data):
            is_along = isinstance(axis, int) and -len(data) <= axis < len(data) and data[axis] == dim
            if is_along or result.count(dim) != data.count(dim):
                self.unproved[node] = f"It would mix the samples in its input {shape_text(data)}."

    def _check_selection(self, node: Node, data: Dims, result: Dims) -> None:
        former, varies = self._varying.former, self._varying.varies
        free = [sum(varies(dim) and highest(dim) == math.inf for dim in dims) for dims in (data, result)]
        if free[1] < free[0] and former(product(data)) == former(product(result)):
            self.doubtful[node] = (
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
                    varying.add(old, new) if isinstance(old, int) and old > 0 and old != new else old
                    for old, new in zip(fact.shape, shape, strict=True)
                ]
                self._changed[value] = fact._replace(shape=tuple(dims))

    def fact(self, value: Value) -> Fact:
        return self._changed.get(value) or super().fact(value)


def _kept(shape: Dims, at: int) -> Entry:
    return size if isinstance(size := shape[at], int) else Kept(at)


def _dims(fact: Fact | None) -> Dims | None:
    return _whole(fact.shape) if fact else None


def _elements(fact: Fact | None) -> Dims | None:
    return _whole(fact.elements) if fact and fact.dtype == "int64" else None


def _whole(sizes: tuple[Size | None, ...] | None) -> Dims | None:
    return None if sizes is None or None in sizes else cast("Dims", sizes)


class _Repeated:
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
            elif not self._is_stored_so(each, shape, at):
                return False
        return True

    def _shape(self, value: Value | None) -> Dims | None:
        return _dims(self._facts.get(value)) if value else None

    def _sources(self, node: Node, shape: Dims, axis: int) -> list[tuple[Value | None, int]] | None:
        """List the operands and axes that must repeat for the output to repeat, or None if that is not
        enough.
        """
        op_type = "" if node.domain or node.function else node.op_type
        if op_type == "ConstantOfShape":
            return []
        if op_type in _BROADCASTING:
            return [(operand, axis) for operand in node.inputs]
        if not node.inputs or (data := self._shape(node.inputs[0])) is None:
            return None
        if op_type in _KEEPING_AXES:
            return [(node.inputs[0], axis)]
        if op_type in ("Reshape", "Squeeze", "Unsqueeze"):
            place = product(shape[:axis]), shape[axis]
            found = [at for at in range(-len(data), 0) if (product(data[:at]), data[at]) == place]
            return [(node.inputs[0], found[0])] if found else None
        is_lookup = op_type == "Gather" and not any(each.value != 0 for each in node.attributes)
        return [(node.inputs[1], axis + len(data) - 1)] if is_lookup and axis + len(data) <= 0 else None

    def _is_stored_so(self, value: Value, shape: Dims, axis: int) -> bool:
        tensor = value.initializer or self._draft.constant_proto(value)
        if tensor is None or highest(product(shape)) > _MOST_READ:
            return False
        try:
            array = self._draft.array(tensor)
        except ViewerError:
            return False
        return bool((array == array.take([0], axis)).all())
