"""Find how a decoder is driven: its input of new tokens, the token axis of its cache, and its branch flag."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from viewer.formats.onnx import Source
from viewer.ir import Dim, Graph, Value
from viewer.ir.caches import CacheTensor, find_kv_cache
from viewer.ir.dtypes import byte_size
from viewer.ir.graph import ancestors
from viewer.ir.sizes import Sizes
from viewer.shapes import refine_shapes

_NOT_TOKENS = re.compile("mask|position|pos_ids|type|encoder|cross|indir", re.IGNORECASE)
_LENGTH_IS_SECOND_LAST = re.compile("Attention")


class Decoder(NamedTuple):
    own: tuple[CacheTensor, ...]
    """The cache tensors of self-attention."""
    tokens: Value | None
    """The input that holds the new tokens, or their embeddings, along axis 1."""
    past_axes: dict[Value, int]
    """For each input of the self-attention cache, the axis that counts tokens, if it was found."""
    reads_cross_cache: bool


class Branch(NamedTuple):
    """The input that chooses the branch of a merged decoder, and its value for each phase."""

    flag: str
    prefill: str
    step: str


def find_decoder(graph: Graph) -> Decoder | None:
    """Return None unless the graph has a self-attention cache."""
    cache = find_kv_cache(graph)
    own = tuple(each for each in cache.tensors if each.attention == "self") if cache else ()
    if not cache or not own:
        return None
    fed = (value for value in graph.inputs if value.initializer is None and value not in cache.inputs)
    tokens = min(
        (value for value in fed if len(_declared(value)) > 1 and not _NOT_TOKENS.search(value.name)),
        key=lambda value: ("decoder" not in value.name, len(_declared(value))),
        default=None,
    )
    axes = {each.past: _token_axis(each, _declared(each.past), tokens) for each in own if each.past}
    return Decoder(
        own,
        tokens,
        {value: axis for value, axis in axes.items() if axis is not None},
        any(each.attention == "cross" and each.past for each in cache.tensors),
    )


def find_branch(source: Source, decoder: Decoder) -> Branch | None:
    """Find the Boolean input that decides an If of which only one branch reads the cache."""
    main = source.model.main
    pasts = {each.past for each in decoder.own}
    for node in (node for node in main.nodes if node.op_type == "If" and not node.domain):
        reading = [body for body in node.subgraphs if not pasts.isdisjoint(body.captures)]
        deciding = ancestors(node.inputs) if len(reading) == 1 else ()
        for flag in (value for value in main.inputs if value in deciding and _is_flag(value)):
            runs = refine_shapes(source, Sizes(values=((flag.name, "true"),))).runs(reading[0])
            if runs in (0, 1):
                return Branch(flag.name, "false", "true") if runs else Branch(flag.name, "true", "false")
    return None


def bytes_per_token(source: Source, decoder: Decoder) -> int | None:
    """Count what one token of one sequence adds to the self-attention cache, or None if shapes do not say."""
    inferred = None if all(each.past for each in decoder.own) else refine_shapes(source)
    batch = _declared(decoder.tokens)[0] if decoder.tokens else None
    total = 0
    for each in decoder.own:
        known = each.past.declared if each.past else inferred and each.present and inferred.of(each.present)
        if not known or not known.shape or (axis := _token_axis(each, known.shape, decoder.tokens)) is None:
            return None
        others = [dim for at, dim in enumerate(known.shape) if at != axis]
        numbers = [dim for dim in others if _is_fixed(dim) and isinstance(dim, int)]
        dynamic = [dim for dim in others if not _is_fixed(dim)]
        if not dynamic and isinstance(batch, int) and batch > 0:
            elements, rest = divmod(math.prod(numbers), batch)
        elif len(dynamic) == 1 and (dynamic[0] in (batch, None, "?") or "batch" in str(dynamic[0]).lower()):
            elements, rest = math.prod(numbers), 0
        else:
            return None
        if rest or (size := byte_size(known.dtype, elements)) is None:
            return None
        total += size
    return total


def _token_axis(tensor: CacheTensor, shape: Sequence[Dim], tokens: Value | None) -> int | None:
    update = tensor.update
    if update is not None and shape and tensor.past in update.inputs:
        if _LENGTH_IS_SECOND_LAST.search(update.op_type):
            return len(shape) - 2
        axis = update.setting("axis", -2 if update.op_type == "TensorScatter" else None)
        if isinstance(axis, int):
            return axis % len(shape)
    batch = _declared(tokens)[0] if tokens else None
    dynamic = [
        at
        for at, dim in enumerate(shape)
        if not _is_fixed(dim) and (dim != batch if isinstance(batch, str) else at or _is_fixed(batch))
    ]
    return dynamic[0] if len(dynamic) == 1 else None


def _is_fixed(dim: Dim) -> bool:
    return isinstance(dim, int) and dim >= 0


def _declared(value: Value) -> tuple[Dim, ...]:
    return (value.declared and value.declared.shape) or ()


def _is_flag(value: Value) -> bool:
    return bool(value.declared and value.declared.dtype == "bool" and value.declared.shape in ((), (1,)))
