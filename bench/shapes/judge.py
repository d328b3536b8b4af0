"""Compare claims with a run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from bench.shapes.formulas import evaluate
from bench.shapes.records import Claim, Claims, Dim, Run, Seen

Origins = Sequence[tuple[str, str, int]]
"""For each generated symbol: its name, and the key and axis of the value at which it arises."""


@dataclass
class Score:
    """A value is complete when its dtype and all its dims are stated, and right in every run."""

    values: set[str] = field(default_factory=set)
    incomplete: dict[str, str] = field(default_factory=dict)
    wrong: dict[str, str] = field(default_factory=dict)
    stated: dict[str, int] = field(default_factory=dict)
    """How many of each value's dims are stated. This tells engines apart where none is complete."""

    @property
    def true_dims(self) -> int:
        return sum(count for key, count in self.stated.items() if key not in self.wrong)

    @property
    def complete(self) -> int:
        return len(self.values - self.incomplete.keys() - self.wrong.keys())

    def add(self, claims: Claims, run: Run, values: dict[str, Seen], symbols: Origins = ()) -> None:
        """Formulas may use the names that `claims` gives the inputs' dims, and the generated `symbols`."""
        sizes = _input_sizes(claims, run) | _symbol_sizes(claims, run, symbols)
        # A name that no input has says nothing of the size, but does say it is the same everywhere.
        other_names: dict[str, int] = {}
        for key, seen in values.items():
            self.values.add(key)
            claim = claims.get(key)
            if claim and any(_is_broken(condition, sizes) for condition in claim.conditions):
                claim = Claim(claim.kind, claim.dtype)
            if claim and claim.shape and seen.shapes:
                self.stated[key] = sum(_stated(dim, sizes) is not None for dim in claim.shape)
            agrees = claim and _agrees(claim, seen, sizes, other_names)
            if agrees is not True:
                said = f"{claim.kind} {claim.dtype} {claim.shape}" if claim else "nothing"
                true = f"{seen.kind} {seen.dtype} {' '.join(map(str, seen.shapes[:3]))}"
                note = f"said {said}, is {true}" + (f" at {sizes}" if sizes else "")
                (self.wrong if agrees is False else self.incomplete).setdefault(key, note)


def _input_sizes(claims: Claims, run: Run) -> dict[str, int]:
    return {
        dim: size
        for name, shape in run.inputs.items()
        if name in claims
        for dim, size in zip(claims[name].shape or (), shape, strict=False)
        if isinstance(dim, str)
    }


def _symbol_sizes(claims: Claims, run: Run, symbols: Origins) -> dict[str, int]:
    """Each symbol gets one size for the whole run, subgraphs included, and every use is held to it.

    That is its size where it arises or, if the run does not show that value, where it is first seen.
    """
    observed = run.values | run.nested
    names = {name for name, _, _ in symbols}
    uses = [
        (dim, key, axis)
        for key, claim in (claims.items() if names else ())
        for axis, dim in enumerate(claim.shape or ())
        if isinstance(dim, str) and dim in names
    ]
    sizes: dict[str, int] = {}
    for name, key, axis in (*symbols, *uses):
        if key in observed and observed[key].shapes and axis < len(observed[key].shapes[0]):
            sizes.setdefault(name, observed[key].shapes[0][axis])
    return sizes


def _is_broken(condition: str, sizes: dict[str, int]) -> bool:
    """A shape says nothing at sizes that break its condition. Any other condition counts as met."""
    found = re.fullmatch(r"(.+) ([<>])= (-?\d+)", condition)
    if not found or (size := evaluate(found[1], sizes)) is None:
        return False
    return size < int(found[3]) if found[2] == ">" else size > int(found[3])


def _stated(dim: Dim, sizes: dict[str, int]) -> int | Fraction | None:
    return evaluate(dim, sizes) if isinstance(dim, str) else dim


def _agrees(claim: Claim, seen: Seen, sizes: dict[str, int], other_names: dict[str, int]) -> bool | None:
    """None when nothing is wrong but something is missing."""
    if claim.kind != seen.kind or (claim.dtype and seen.dtype and claim.dtype != seen.dtype):
        return False
    if not seen.shapes:
        return True
    if claim.shape is None:
        return None
    is_complete = claim.dtype is not None
    for shape in seen.shapes:
        if len(shape) != len(claim.shape):
            return False
        for dim, size in zip(claim.shape, shape, strict=True):
            stated = _stated(dim, sizes)
            is_complete &= stated is not None
            if stated is None and isinstance(dim, str):
                stated = other_names.setdefault(dim, size)
            if stated not in (None, size):
                return False
    return is_complete or None
