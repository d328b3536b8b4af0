"""Follows the input dims that an edit changes, and finds their entries in a Reshape's target shape.

A Reshape keeps the order of the elements, so a dim belongs to the entry that spans the same strides.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, groupby
from operator import mul

from viewer.edit.changes.size_operands import DimOf, Entry, Kept
from viewer.ir import Dim
from viewer.shapes.formula import Atom, Formula, Size, maximum, minimum, product, symbol

Dims = tuple[Size, ...]

_NOT_A_BATCH = re.compile(r"(?!.*batch).*(seq|len|time|height|width)", re.IGNORECASE)


def is_batch(axis: int, dim: Dim) -> bool:
    """Tell whether an input's dim counts samples, which must not affect each other."""
    return axis == 0 and not (isinstance(dim, str) and _NOT_A_BATCH.match(dim))


class Varying:
    """Represents the input dims that an edit changes as symbols whose old sizes are known."""

    def __init__(self) -> None:
        self._former: dict[str, int] = {}
        self._batches: set[str] = set()

    @property
    def former_sizes(self) -> set[int]:
        return set(self._former.values())

    def add(self, axis: int, old: int, new: Dim) -> Formula:
        """Return the symbol for a changed dim. Dims with the same old size and the same new dim share one."""
        name = (
            new if isinstance(new, str) else f"{old} to {len(self._former) if new is None else f'size {new}'}"
        )
        if self._former.setdefault(name, old) != old:
            name = f"{name}, once {old}"
            self._former[name] = old
        if is_batch(axis, new):
            self._batches.add(name)
        return symbol(name)

    def former(self, size: Size) -> Size:
        """Return a size as it was before the edit. Symbols that the edit does not change stay."""
        if isinstance(size, int):
            return size
        return sum(factor * product(map(self._former_atom, atoms)) for atoms, factor in size.terms.items())

    def varies(self, size: object) -> bool:
        return _holds(size, self._former)

    def is_input_size(self, size: Size, dim: Size) -> bool:
        """Tell whether `size` is the old size of an input dim from which `dim` is computed."""
        return _holds(dim, {name for name, old in self._former.items() if old == size})

    def has_batch(self, size: object) -> bool:
        return _holds(size, self._batches)

    def _former_atom(self, atom: Atom) -> Size:
        if not self.varies(alone := Formula({(atom,): 1})):
            return alone
        if not atom.operands:
            return self._former[atom.name]
        a, b = map(self.former, atom.operands)
        return a // b if atom.kind == "floor" else minimum(a, b) if atom.kind == "min" else maximum(a, b)


def _holds(size: object, names: Container[str]) -> bool:
    return isinstance(size, Formula) and any(
        (atom.kind == "symbol" and atom.name in names) or any(_holds(each, names) for each in atom.operands)
        for atoms in size.terms
        for atom in atoms
    )


def divides(part: Size, whole: Size) -> bool:
    """Tell whether `part` divides `whole` for all values of their symbols."""
    return part != 0 and whole // part * part == whole


class Reshapes:
    def __init__(self, varying: Varying) -> None:
        self._varying = varying
        self._factors: dict[Size, Dims | None] = {}
        """The factors of each merged dim such as `12 * N`, outermost first, or None if they are not known."""
        self.joined: set[Size] = set()
        """The dims that absorb a dim of old size 1. The model may instead have dropped that dim."""
        self.either_way = 0
        """How often a batch of 1 could have joined the entry on either side of it."""

    def wanted(self, data: Dims, target: Dims) -> Dims | None:
        """Return the output dims for any size, or None if unproved.

        Zeros in `target` are already resolved.
        """
        former, varies = self._varying.former, self._varying.varies
        current = resolved(data, target)
        if product(current) == product(data) and not (-1 in target and varies(current[target.index(-1)])):
            return current
        old = resolved(tuple(map(former, data)), tuple(map(former, target)))
        wanted = [was if size == -1 else size for size, was in zip(target, old, strict=True)]
        spare, start = product(filter(varies, target)), product(())
        joined = []
        for axis, dim in enumerate(data):
            inner = start
            for factor in self._factors.get(dim) or (dim,):
                if varies(factor) and divides(factor, spare):
                    spare //= factor  # The target is computed from this dim already.
                elif varies(factor):
                    entry = self._entry(factor, inner, (start, start * former(dim)), axis, data, target, old)
                    if entry is None or not divides(former(factor), wanted[entry]):
                        return None
                    wanted[entry] = wanted[entry] // former(factor) * factor
                    if former(factor) == 1 != old[entry] and target[entry] != -1:
                        joined.append(entry)
                inner *= former(factor)
            start *= former(dim)
        self.joined.update(wanted[entry] for entry in joined)
        return tuple(wanted)

    def note(self, data: Dims, result: Dims) -> None:
        """Record the factors of the output's merged dims, for a later Reshape that splits them again."""
        pending = list(self._merged(data))[::-1]
        for dim in result:
            taken, left = [], dim
            while pending and left != 1:
                factor = pending.pop()
                if not divides(factor, left):
                    if not divides(left, factor):
                        pending.clear()
                        break
                    pending.append(factor // left)
                    factor = left
                taken.append(factor)
                left //= factor
            self.note_dim(dim, tuple(taken) if left == 1 else None)

    def note_dim(self, dim: Size, factors: Dims | None = None) -> None:
        if self._varying.varies(dim) and self._factors.setdefault(dim, factors) != factors:
            self._factors[dim] = None

    def _merged(self, dims: Dims) -> Iterator[Size]:
        factors = (factor for dim in dims for factor in self._factors.get(dim) or (dim,) if factor != 1)
        for varies, run in groupby(factors, self._varying.varies):
            sizes = list(run)
            yield from sizes if varies else [product(sizes)]

    def _entry(
        self, factor: Size, start: Size, axis_span: Dims, axis: int, data: Dims, target: Dims, old: Dims
    ) -> int | None:
        """Find a factor's target entry.

        `start` is the old product of the dims before it; `old` is the old output.
        """
        end = start * self._varying.former(factor)
        spans = _spans(old)
        exact = [at for at, span in enumerate(spans) if span == (start, end)]
        if _is_multiple(factor) and {(start, start), (end, end)}.intersection(spans):
            return None  # The 1 beside it may be the symbol, as when [2 * N] becomes [2, N].
        if len(exact) > 1:
            # Among dims of size 1, the first axis stays first. Other axes match only if the number of 1s is
            # unchanged.
            formers = _spans(tuple(map(self._varying.former, data)))
            ones = [at for at, span in enumerate(formers) if span == (start, end)]
            if axis == 0:
                return exact[0]
            if len(ones) == len(exact) and axis in ones:
                return exact[ones.index(axis)]
        whole = [at for at, span in enumerate(spans) if span == axis_span]
        around = [at for at, (a, b) in enumerate(spans) if divides(a, start) and divides(end, b)]
        found = exact or whole or around
        if len(found) > 1:
            inferred = [at for at in found if target[at] == -1]
            if not inferred and not exact and start == end and self._varying.has_batch(factor):
                # Both give each sample its old result, if no node works along the joined axis and it is split
                # again. The caller checks that. Nodes tend to work along the last axis, so that is avoided.
                self.either_way += 1
                return found[0] if found[-1] == len(old) - 1 else found[-1]
            found = inferred
        if not found:
            return None
        # Optimisers turn a Transpose that only moves a 1 into a Reshape, as from [1, 5] to [5, 1].
        may_have_moved = not exact and start == end and old.count(1) > data.count(1)
        return None if may_have_moved and target[found[0]] != -1 else found[0]


def resolved(data: Dims, target: Dims) -> Dims:
    """Return the target shape with its -1 replaced by the size that it stands for."""
    rest = product(size for size in target if size != -1)
    return tuple(product(data) // rest if size == -1 else size for size in target)


def target_entries(data: Dims, given: Dims, target: Dims, wanted: Dims, *, copies: bool) -> tuple[Entry, ...]:
    """Build the new target, preferring constants (0 copies a dim, -1 takes the rest).

    Return () on failure.
    """
    entries: dict[int, Entry] = {}
    for at, size in enumerate(wanted):
        if isinstance(size, int) and given[at] != -1:
            entries[at] = size
        elif copies and data[at : at + 1] == (size,) and given[at] != -1:
            entries[at] = 0
    rest = [at for at in range(len(wanted)) if at not in entries]
    for at in rest if len(rest) > 1 else ():
        size = wanted[at]
        if isinstance(size, int):
            entries[at] = size
        elif target[at] == size and given[at] != 0:
            entries[at] = Kept(at)
    rest = [at for at in rest if at not in entries]
    for at in rest if len(rest) > 1 else ():
        for axis, dim in enumerate(data):
            if (
                not isinstance(dim, int)
                and divides(dim, wanted[at])
                and isinstance(k := wanted[at] // dim, int)
            ):
                entries[at] = DimOf(0, axis, k)
    if len(wanted) - len(entries) > 1:
        return ()
    return tuple(entries.get(at, -1) for at in range(len(wanted)))


def is_absorbed(varying: Varying, data: Dims, target: Dims) -> bool:
    """Tell whether a leading -1 absorbs the first dim and no other dim varies, as in [N, 3] to [-1, 2]."""
    return target[0] == -1 and not any(map(varying.varies, data[1:]))


def _spans(dims: Sequence[Size]) -> list[Dims]:
    ends = list(accumulate(dims, mul))
    return list(zip([1, *ends], ends, strict=False))


def _is_multiple(size: Size) -> bool:
    return isinstance(size, Formula) and all(factor > 1 for factor in size.terms.values())
