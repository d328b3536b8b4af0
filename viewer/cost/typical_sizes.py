"""Choose the input sizes that the user did not give, for the assumed cost and for generated inputs.

Each dim starts at the usual size for what it counts. If shape inference then finds operands that do not fit,
or the sizes break the model's size rules, other sizes are tried.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from viewer.cost.decoders import find_decoder
from viewer.cost.input_dims import OpenDim, Role, input_sizes, open_dims
from viewer.cost.run import GraphCost, run_cost
from viewer.formats.onnx import Source
from viewer.heartbeat import send_heartbeat
from viewer.ir import Value
from viewer.ir.sizes import Sizes
from viewer.shapes import Shapes, refine_shapes
from viewer.shapes.formula import Formula, symbol
from viewer.shapes.inputs import Inputs
from viewer.size_rules.rules import size_rules
from viewer.tensors.lookups import table_rows

Shape = tuple[int, ...]
Choice = dict[str, int]
"""A size for each open dim, by its label."""

_USUAL: dict[Role, int] = {"state": 1, "channels": 3, "image": 224, "sound": 16_000, "signal": 512}
_LARGE_IMAGES, _LINE_HEIGHTS, _SMALL_IMAGES = (256, 384, 512, 640, 1024), (48, 32), (128, 96, 64, 32, 28)
_OTHERS: dict[Role, tuple[int, ...]] = {
    "batch": (1,),
    "channels": (1, 4),
    "sound": (512, 256, 1024),
    "signal": (256, 1024, 16_000),
    "length": (64, 32, 1, 256, 512, 8),
    "past": (63, 31, 15, 7, 1),
}
_POSITIONS = re.compile("position|pos_ids", re.IGNORECASE)
_ONE_STEP = re.compile(r"past\w*\s*\+\s*1")
_MOST_TRIES = 60
_NODES_FOR_TRIES = 150_000
"""Limits the search in a large model: the tries together infer about this many nodes."""


class Lengths(NamedTuple):
    """The sizes that depend on the purpose. A run wants short inputs, and a cost wants realistic ones."""

    batch: int
    sequence: int
    past: int


@dataclass
class Typical:
    source: Source
    sizes: Sizes
    """The given sizes together with the chosen ones."""
    chosen: Choice
    inputs: dict[Value, Shape]
    """The shape of each input that must be fed or was given a shape."""
    same: Typical | None = None
    """An earlier result with the same sizes, whose shapes and cost are used."""

    def has_sizes(self, sizes: Sizes) -> bool:
        return all(dict(a) == dict(b) for a, b in zip(_fields(self.sizes), _fields(sizes), strict=True))

    @cached_property
    def shapes(self) -> Shapes:
        send_heartbeat()
        return self.same.shapes if self.same else refine_shapes(self.source, self.sizes)

    @cached_property
    def cost(self) -> GraphCost:
        return self.same.cost if self.same else run_cost(self.source, self.shapes)

    @cached_property
    def misfit(self) -> tuple[float, int] | None:
        """Return None if all operands fit. Otherwise, a lower result means that the failure comes later."""
        failures = self.shapes.failures
        behind = self.cost.behind_failure
        if not failures and not behind:
            return None
        return -min(((*each.calls, each.node)[0].index for each in failures), default=math.inf), behind


def _fields(sizes: Sizes) -> tuple[tuple[tuple[str, object], ...], ...]:
    return sizes.dims, sizes.shapes, sizes.values


class SizeChooser:
    def __init__(
        self, source: Source, given: Sizes, shapes: Shapes | None = None, earlier: list[Typical] | None = None
    ) -> None:
        """`shapes` are those of the given sizes. Choosers that share `earlier` infer each result once."""
        self._source, self._given, self._shapes = source, given, shapes
        self._earlier = [] if earlier is None else earlier
        main, inputs = source.model.main, Inputs(source, given)
        self._forced = {name for name, _ in (*given.shapes, *given.values)}
        self._fed = [value for value in main.inputs if value.name in self._forced or not value.initializer]
        self.decoder = find_decoder(main)
        self._read(inputs)
        # Exporters write `past + 1` for a mask that covers the past and all the new tokens.
        masks = [name for name in self._known if _ONE_STEP.fullmatch(name) and name not in dict(given.dims)]
        if masks and self.new_tokens({}) != 1:
            inputs.symbols.update((name, symbol(name)) for name in masks)
            self._read(inputs)

    def _read(self, inputs: Inputs) -> None:
        self.dims = open_dims(inputs, self._fed, self.decoder)
        self._known = {name: size for name, size in inputs.symbols.items() if isinstance(size, int)}
        self._sizes = {value: input_sizes(inputs, value) for value in self._fed}

    def choose(
        self, lengths: Lengths, fixed: Mapping[str, int] | None = None, *, search: bool = True
    ) -> Typical:
        """Return sizes that fit, or the usual ones if none were found. `fixed` has sizes by `input[axis]`."""
        choice = {
            dim.label: fixed[place]
            for dim in self.dims
            for value, axis in dim.places
            if fixed and (place := f"{value.name}[{axis}]") in fixed
        }
        lengths = self._within_position_table(lengths, choice)
        usual = _USUAL | {"batch": lengths.batch, "length": lengths.sequence, "past": lengths.past}
        free = [dim for dim in self.dims if dim.label not in choice and dim.role != "total"]
        choice |= {dim.label: usual[dim.role] for dim in free}
        first = self.at(choice)
        is_final = not (search and free) or (first.misfit is not None and self._fails_at_any_size)
        found = first if is_final else self._fitting(first, choice, free)
        if not any(each.has_sizes(found.sizes) for each in self._earlier):
            self._earlier.append(found)
        return found

    def _fitting(self, first: Typical, choice: Choice, free: list[OpenDim]) -> Typical:
        found = first if first.misfit is None else self._search(first, choice, free)
        if found is None or self._breaks_rules(found.chosen):
            found = self._by_rules(first, choice, free) or found
        return found or first

    def _point(self, choice: Choice) -> dict[str, int]:
        return self._known | {d.symbol: choice[d.label] for d in self.dims if d.symbol and d.label in choice}

    def _breaks_rules(self, choice: Choice) -> bool:
        return bool(size_rules(self._source, self._given).broken(self._point(choice)))

    def _by_rules(self, first: Typical, choice: Choice, free: list[OpenDim]) -> Typical | None:
        """Take the first common size that the size rules allow, or else the nearest that they do."""
        nearest = size_rules(self._source, self._given).nearest(self._point(first.chosen))
        snapped = {dim.label: nearest[dim.symbol][-1] for dim in free if dim.symbol in nearest}
        changes = (*islice(_changes(first, free), _MOST_TRIES), snapped)
        allowed = (choice | change for change in changes if not self._breaks_rules(choice | change))
        tried = map(self.at, (*islice(allowed, 2), choice | snapped))
        return next((each for each in tried if not (each.misfit or self._breaks_rules(each.chosen))), None)

    def at(self, choice: Choice) -> Typical:
        """Complete a choice. A mask that has no size in it covers the past and the new tokens."""
        if totals := [dim.label for dim in self.dims if dim.label not in choice]:
            choice = choice | dict.fromkeys(totals, (self.past(choice) or 0) + (self.new_tokens(choice) or 1))
        named = [(dim.symbol, choice[dim.label]) for dim in self.dims if dim.symbol]
        sizes = replace(self._given, dims=(*self._given.dims, *named))
        inputs = Inputs(self._source, sizes)
        chosen = {place: choice[dim.label] for dim in self.dims for place in dim.places}
        shapes = {
            value: tuple(
                size if isinstance(size, int) else chosen.get((value, axis), 1)
                for axis, size in enumerate(input_sizes(inputs, value))
            )
            for value in self._fed
        }
        unnamed = {value: None for dim in self.dims if not dim.symbol for value, _ in dim.places}
        whole = [(v.name, shapes[v]) for v in unnamed if v.declared and v.declared.kind == "tensor"]
        sizes = replace(sizes, shapes=(*sizes.shapes, *whole))
        same = next((each for each in self._earlier if each.has_sizes(sizes)), None)
        return Typical(self._source, sizes, choice, shapes, same)

    def past(self, choice: Choice) -> int | None:
        """Return the number of tokens in the cache, if the model, the user or the choice gives it."""
        if self.decoder and self.decoder.past_axes:
            return self._size(*next(iter(self.decoder.past_axes.items())), choice)
        sizes = (
            size for name, size in (self._known | choice).items() if re.search("past|cache", name.lower())
        )
        return next(sizes, None)

    def new_tokens(self, choice: Choice) -> int | None:
        if self.decoder and self.decoder.tokens:
            return self._size(self.decoder.tokens, 1, choice)
        names = (self._known | choice).items()
        return next((n for name, n in names if re.match("(?!.*(past|cache|total)).*seq", name.lower())), None)

    def has_derived_dim(self, value: Value) -> bool:
        """Tell whether a dim of an input is a formula of other dims, such as `past + sequence`."""
        return any(isinstance(size, Formula) and size.atom is None for size in self._sizes.get(value, ()))

    def _size(self, value: Value, axis: int, choice: Choice) -> int | None:
        if isinstance(size := next(iter(self._sizes[value][axis:]), None), int):
            return size
        return next((choice.get(dim.label) for dim in self.dims if (value, axis) in dim.places), None)

    def _within_position_table(self, lengths: Lengths, choice: Choice) -> Lengths:
        """Shorten the lengths to a table that an input of positions indexes, which inference cannot see."""
        tables = (table_rows(value) for value in self._fed if _POSITIONS.search(value.name))
        if not (rows := min(filter(None, tables), default=0)):
            return lengths
        past = self.past(choice)
        if past is None:
            past = min(lengths.past, max(rows - (self.new_tokens(choice) or 1), 0))
        return lengths._replace(past=past, sequence=max(min(lengths.sequence, rows - past), 1))

    @cached_property
    def _fails_at_any_size(self) -> bool:
        return bool((self._shapes or refine_shapes(self._source, self._given)).failures)

    def _search(self, best: Typical, choice: Choice, free: list[OpenDim]) -> Typical | None:
        """Keep each change that moves the first failure further on, until nothing fails."""
        tries = min(_MOST_TRIES, _NODES_FOR_TRIES // max(len(self._source.model.nodes), 1))
        tried = [choice]
        while best.misfit is not None:
            others = (other for change in _changes(best, free) if (other := choice | change) not in tried)
            for other in islice(others, max(tries - len(tried), 0)):
                tried.append(other)
                found = self.at(other)
                if found.misfit is None or found.misfit < best.misfit:
                    best, choice = found, other
                    break
            else:
                return None
        return best


def _changes(failed: Typical, free: list[OpenDim]) -> Iterator[Choice]:
    """Yield changes to try, the likeliest first."""
    roles: dict[Role, list[str]] = {}
    for dim in free:
        roles.setdefault(dim.role, []).append(dim.label)
    sides = roles.pop("image", [])
    pairs = _disagreements(failed)

    def to_agree(groups: list[list[str]]) -> Iterator[Choice]:
        for size, wanted in pairs:
            yield from (dict.fromkeys(each, wanted) for each in groups if failed.chosen[each[0]] == size)

    if (past := roles.get("past")) and (size := failed.chosen[past[0]]):
        # A full position table has no row left for the new token.
        limits = (*(wanted - 1 for held, wanted in pairs if held == size), size - 1)
        yield from (dict.fromkeys(past, shorter) for shorter in limits)
    # A cache has many dims, which must stay equal.
    alone = [[label] for role, labels in roles.items() if role != "past" for label in labels]
    yield from to_agree([*alone, *roles.values()])
    if sides:
        yield from (dict.fromkeys(sides, size) for size in _LARGE_IMAGES)
        yield from ({sides[0]: size} for size in _LINE_HEIGHTS)
        yield from (dict.fromkeys(sides, size) for size in _SMALL_IMAGES)
        yield from to_agree([sides, *([side] for side in sides)])
    for role, labels in roles.items():
        yield from (dict.fromkeys(labels, size) for size in _OTHERS.get(role, ()))


def _disagreements(failed: Typical) -> list[tuple[int, int]]:
    """Pair each size of the first failing node's operands with those that only its other operands have."""
    operands = []
    for failure in failed.shapes.failures[:1]:
        for value in filter(None, failure.node.inputs):
            known = failed.shapes.of(value, failure.calls)
            dims = [
                *((known and known.shape) or ()),
                *(failed.shapes.contents(value, failure.calls) or ())[:8],
            ]
            operands.append([dim for dim in dims if isinstance(dim, int) and dim > 0][:8])
    pairs = (
        (size, wanted)
        for one in operands
        for other in operands
        for size in one
        for wanted in other
        if size not in other and wanted not in one and size > 1
    )
    return list(dict.fromkeys(pairs))
