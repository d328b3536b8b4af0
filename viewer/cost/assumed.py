"""The cost at typical sizes, and a decoder's prefill beside one decode step."""

from __future__ import annotations

from functools import cached_property
from typing import Literal
from weakref import WeakKeyDictionary

from viewer.cost.answers import Assumed, KVCacheSize, Phase
from viewer.cost.decoders import Branch, bytes_per_token, find_branch
from viewer.cost.formula import MacsFormula
from viewer.cost.typical_sizes import Lengths, SizeChooser, Typical
from viewer.formats.onnx import Source
from viewer.ir import Keys
from viewer.ir.sizes import Sizes
from viewer.shapes import Shapes
from viewer.shapes.inputs import Inputs

_TOKENS = 128
_MOST_NODES_FOR_FORMULA = 30_000
"""Checking a formula infers the shapes several times."""
_CHOSEN: WeakKeyDictionary[Shapes, list[Typical]] = WeakKeyDictionary()
"""The overview, the tables and a comparison assume the same sizes. These live as long as the given shapes."""


class Assumptions:
    """What can be said of a model's cost beyond the given sizes. `shapes` are those of the given sizes."""

    def __init__(self, source: Source, given: Sizes, shapes: Shapes) -> None:
        self._source, self._given, self._shapes = source, given, shapes
        self._earlier = _CHOSEN.setdefault(shapes, [])
        self._chooser = SizeChooser(source, given, shapes, self._earlier)
        self._decoder = self._chooser.decoder

    @cached_property
    def typical(self) -> Typical | None:
        """The sizes to assume. None if none is open, or if no sizes were found at which the operands fit."""
        chooser = self._chooser
        if not chooser.dims or not all(dim.symbol for dim in chooser.dims):
            return None
        is_step = self._decoder and self._wants_step()
        found = chooser.choose(
            Lengths(1, _TOKENS, _TOKENS if is_step else 0), self._one_token() if is_step else {}
        )
        return found if found.misfit is None or self._shapes.failures else None

    def assumed(self, keys: Keys) -> Assumed | None:
        if (found := self.typical) is None:
            return None
        cost = found.cost
        return Assumed(
            dims=self._dims(found),
            chosen=[dim.symbol for dim in self._chooser.dims if dim.symbol],
            macs=cost.macs.total(keys),
            peak_activation_bytes=cost.peak.total(keys),
            peak_key=keys.of(cost.peak_node) if cost.peak_node and cost.peak.value is not None else None,
            formula=self._formula(found),
        )

    def kv_cache(self) -> KVCacheSize | None:
        return self._decoder and KVCacheSize(bytes_per_token(self._source, self._decoder))

    def phases(self, keys: Keys) -> list[Phase]:
        """Count prefill and one decode step, or the one of them that the file can run."""
        decoder = self._decoder
        if (
            not decoder
            or not decoder.tokens
            or len(decoder.past_axes) < sum(bool(t.past) for t in decoder.own)
        ):
            return []
        new, past = self._chooser.new_tokens({}), self._chooser.past({})
        prompt = new if new and new > 1 else past or None
        phases = []
        if not self._is_step_only and (found := self._phase(prompt, 0, "prefill")):
            phases.append(self._row("prefill", *found, keys))
        context = past or prompt
        usual = phases[0].new_tokens if phases else _TOKENS
        if decoder.past_axes and (found := self._phase(1, context, "step", usual)):
            phases.append(self._row("decode", *found, keys))
        return phases

    @cached_property
    def _branch(self) -> Branch | None:
        return find_branch(self._source, self._decoder) if self._decoder else None

    @cached_property
    def _is_step_only(self) -> bool:
        """Tell whether the file takes one token only, or needs a cache that another file's prefill wrote."""
        decoder = self._decoder
        if not decoder or not decoder.past_axes:
            return False
        takes_one = self._all_dims.new_tokens({}) == 1
        return takes_one or (decoder.reads_cross_cache and not self._branch)

    def _wants_step(self) -> bool:
        if self._branch and (flag := Inputs(self._source, self._given).values.get(self._branch.flag)):
            return all(flag.elements) == (self._branch.step == "true")
        return self._is_step_only or self._chooser.new_tokens({}) == 1 or bool(self._chooser.past({}))

    def _one_token(self) -> dict[str, int]:
        return {f"{self._decoder.tokens.name}[1]": 1} if self._decoder and self._decoder.tokens else {}

    def _phase(
        self, new: int | None, past: int | None, side: str, usual: int = _TOKENS
    ) -> tuple[SizeChooser, Typical] | None:
        """Choose sizes for this many new and past tokens. None lets the chooser decide."""
        assert self._decoder and self._decoder.tokens
        chooser = SizeChooser(self._source, self._given_without_lengths(side), earlier=self._earlier)
        wanted = {(self._decoder.tokens, 1): new, **dict.fromkeys(self._decoder.past_axes.items(), past)}
        fixed = {f"{value.name}[{axis}]": size for (value, axis), size in wanted.items() if size is not None}
        found = chooser.choose(Lengths(1, usual, usual), fixed)
        counts = chooser.new_tokens(found.chosen), chooser.past(found.chosen) or 0
        # A fixed length in the file can rule a phase out.
        is_phase = counts[1] == 0 if side == "prefill" else counts[0] == 1
        return (chooser, found) if is_phase and counts[0] and found.misfit is None else None

    def _given_without_lengths(self, side: str) -> Sizes:
        """Keep the given sizes, except the numbers of tokens and the branch, which each phase sets."""
        dims = self._all_dims.dims
        tokens = self._decoder and self._decoder.tokens
        lengths = [dim for dim in dims if dim.role in ("past", "total") or (tokens, 1) in dim.places]
        known = Inputs(self._source, self._given).symbols
        kept = [
            (d.symbol, n)
            for d in dims
            if d.symbol and d not in lengths and isinstance(n := known[d.symbol], int)
        ]
        resized = {value.name for dim in lengths for value, _ in dim.places} | {
            value.name for value in self._source.model.main.inputs if self._all_dims.has_derived_dim(value)
        }
        values = {name: text for name, text in self._given.values if name not in resized}
        if self._branch:
            values[self._branch.flag] = getattr(self._branch, side)
        shapes = tuple(each for each in self._given.shapes if each[0] not in resized)
        return Sizes(tuple(kept), shapes, tuple(values.items()))

    @cached_property
    def _all_dims(self) -> SizeChooser:
        return SizeChooser(self._source, Sizes())

    def _row(
        self, name: Literal["prefill", "decode"], chooser: SizeChooser, found: Typical, keys: Keys
    ) -> Phase:
        return Phase(
            name=name,
            new_tokens=chooser.new_tokens(found.chosen) or 0,
            past_tokens=chooser.past(found.chosen) or 0,
            dims=self._dims(found),
            input_values=dict(found.sizes.values),
            macs=found.cost.macs.total(keys),
            peak_activation_bytes=found.cost.peak.total(keys),
        )

    def _dims(self, found: Typical) -> dict[str, int]:
        """List the size of every dim that `--dim` sets, including those that a whole shape implies."""
        known = Inputs(self._source, found.sizes).symbols
        names = [*(dim.symbol for dim in self._all_dims.dims if dim.symbol), *dict(found.sizes.dims)]
        return {name: size for name in names if isinstance(size := known.get(name), int)}

    def _formula(self, found: Typical) -> str | None:
        """Return the formula if it is short, and gives the counted MACs here and at two other sizes."""
        if not found.cost.macs.value or len(self._source.model.nodes) > _MOST_NODES_FOR_FORMULA:
            return None
        dims = self._chooser.dims
        formula = MacsFormula(self._source, self._shapes, [dim.symbol for dim in dims if dim.symbol])
        if formula.text is None:
            return None
        checked, trial = 0, found
        free = [dim for dim in dims if dim.role != "total"]
        for factor in (None, 2, 0.5, 0.25, 1):
            if factor is not None:
                # Each dim gets its own size, so that two dims cannot be mistaken for each other.
                sizes = {d.label: int(found.chosen[d.label] * factor) + at + 1 for at, d in enumerate(free)}
                trial = self._chooser.at(sizes)
            if trial.misfit is None and (macs := trial.cost.macs.value) is not None:
                if not formula.gives(dict(trial.sizes.dims), macs):
                    return None
                if (checked := checked + 1) == 3:
                    return formula.text
        return None
