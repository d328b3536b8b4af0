"""Finds the KV cache of a graph: the inputs and outputs that carry keys and values from step to step."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Literal, NamedTuple

from viewer.ir.graph import CallStack, Graph, Node, Value

Attention = Literal["self", "cross"]


class CacheTensor(NamedTuple):
    past: Value | None
    """The input. It is None in a decoder for the first step, which only writes the cache."""
    present: Value | None
    """The output. It is None if the graph only reads this tensor."""
    attention: Attention
    """A self-attention tensor gains an entry for each token. A cross-attention tensor does not."""
    update: Node | None = None
    """The Concat, scatter or attention node that adds the new entries, if one was found."""


class KVCache(NamedTuple):
    tensors: tuple[CacheTensor, ...]
    inputs: tuple[Value, ...]
    """In the graph's order, as `outputs` is."""
    outputs: tuple[Value, ...]


_MOVES = frozenset((
    "Identity", "Cast", "CastLike", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten", "Expand",
    "Tile", "Gather", "GatherND", "Slice", "Split", "Pad", "QuantizeLinear", "DequantizeLinear",
))  # fmt: skip
_SCATTERS = frozenset(("ScatterND", "ScatterElements", "Scatter", "TensorScatter"))
_PRODUCTS = frozenset(("MatMul", "FusedMatMul", "Einsum", "MatMulInteger"))
_AROUND_SOFTMAX = _MOVES | {"Add", "Sub", "Mul", "Div", "Where", "Tanh", "Clip", "Dropout", "Concat"}
_SOFTMAX_DISTANCE = 8
_FUSED: dict[tuple[str, str], dict[int, int]] = {
    ("", "Attention"): {4: 1, 5: 2},
    ("com.microsoft", "Attention"): {4: 1},
    ("com.microsoft", "QAttention"): {8: 1},
    ("com.microsoft", "MultiHeadAttention"): {6: 1, 7: 2},
    ("com.microsoft", "GroupQueryAttention"): {3: 1, 4: 2},
    ("com.microsoft", "SparseAttention"): {3: 1, 4: 2},
    ("com.microsoft", "PagedAttention"): {3: 1, 4: 2},
    ("com.microsoft", "DecoderMaskedSelfAttention"): {4: 1},
    ("com.microsoft", "DecoderMaskedMultiHeadAttention"): {5: 1, 6: 2},
}
"""For each attention operator, the output slot in which each of its past inputs is returned."""
_PROJECTING = {("com.microsoft", op) for op in ("Attention", "QAttention", "DecoderMaskedSelfAttention")}
"""These take weights where the others take the key and the value."""
_DEEPEST_CALL = 8

_WORD = re.compile(r"[a-z]+|\d+")
_STEP_WORDS = frozenset(("past", "present", "presents", "cache", "caches"))
_KEY_WORDS = frozenset(("key", "keys", "k", "kv"))
_KV_WORDS = _KEY_WORDS | {"value", "values", "v"}
_DIRECTION_WORDS = _STEP_WORDS | {"in", "out", "input", "output", "new", "next", "updated"}
_OTHER_WORDS = frozenset(("conv", "recurrent", "ssm", "mask", "scale", "length", "lengths", "position"))
_CROSS_WORDS = frozenset(("encoder", "cross"))


def find_kv_cache(graph: Graph) -> KVCache | None:
    """Return a graph's KV cache, or None if it has none.

    An input belongs to it if attention reads it as keys or values and it reaches an output with new entries
    added, or if it has one of the usual names. The state of an RNN or of a convolution does neither.
    """
    free = dict.fromkeys(value for value in graph.outputs if _may_be_cache(value) and not value.is_input)
    named = _named([*graph.inputs, *graph.outputs])
    by_stem = {_stem(value): value for value in free if value in named}
    outputs = set(graph.outputs)
    paths = {v: _Path(v, outputs) for v in graph.inputs if v.initializer is None and _may_be_cache(v)}
    tensors = []
    for past, path in paths.items():
        reached = [value for value in path.outputs if value in free] if path.update else []
        if not (past in named or (reached and (path.is_attended or _is_numbered(past)))):
            continue
        present = by_stem.get(_stem(past))
        if present not in free or (reached and present not in reached):
            present = next(iter(reached), None)
        if present is not None:
            del free[present]
        is_only_read = path.is_attended and (present is None or present in path.outputs)
        is_cross = path.update is None and (is_only_read or _is_cross(past))
        tensors.append(CacheTensor(past, present, "cross" if is_cross else "self", path.update))
    if any(tensor.update for tensor in tensors):
        found = {tensor.past for tensor in tensors}
        for past, path in paths.items():
            if past not in found and path.is_attended and path.update is None:
                present = next((value for value in path.outputs if value in free), None)
                if present is not None:
                    del free[present]
                tensors.append(CacheTensor(past, present, "cross"))
    tensors += [
        CacheTensor(None, value, "cross" if _is_cross(value) else "self")
        for value in free
        if value in named or (_is_numbered(value) and _rank(value) == 5)
    ]
    if not tensors:
        return None
    pasts, presents = {tensor.past for tensor in tensors}, {tensor.present for tensor in tensors}
    return KVCache(
        tuple(tensors),
        tuple(value for value in paths if value in pasts),
        tuple(value for value in dict.fromkeys(graph.outputs) if value in presents),
    )


def main_inputs_first(graph: Graph) -> list[Value]:
    """List a graph's inputs with those of its KV cache after the others, and those with a default last."""
    cache = find_kv_cache(graph)
    cached = set(cache.inputs if cache else ())
    return sorted(graph.inputs, key=lambda value: (value.initializer is not None, value in cached))


def returned_through(outputs: Iterable[Value]) -> set[Value]:
    """Return the outputs, and the outputs of the If branches that supply them."""
    found: set[Value] = set()
    pending = list(outputs)
    while pending:
        value = pending.pop()
        node = None if value in found else value.producer
        found.add(value)
        if node is not None and node.op_type == "If":
            slot = node.outputs.index(value)
            pending += [inner for branch in node.subgraphs for inner in branch.outputs[slot : slot + 1]]
        elif node is not None and node.op_type == "Identity":
            pending += [v for v in node.inputs if v and v.producer and v.producer.op_type == "If"]
    return found


def name_pattern(names: Sequence[str], fallback: str) -> str:
    """Write one name for several values, such as `present.*`."""
    if len(names) == 1:
        return names[0]
    start = re.sub(r"\d.*", "", commonprefix(names))  # noqa: RUF071 (names, not paths)
    return start + "*" if start else fallback


@dataclass
class _Path:
    """Where an input's elements go while nodes only move, convert or scale them."""

    start: Value
    graph_outputs: set[Value]
    outputs: list[Value] = field(default_factory=list)
    """The outputs of the input's graph that hold its elements."""
    update: Node | None = None
    is_attended: bool = False
    """Whether attention reads them as keys or values."""

    def __post_init__(self) -> None:
        self._pending: list[tuple[Value, CallStack, bool]] = [(self.start, (), False)]
        seen = set(self._pending)
        position = 0
        while position < len(self._pending):
            value, calls, is_scaled = self._pending[position]
            position += 1
            if value in self.graph_outputs and not is_scaled:
                self.outputs.append(value)
            steps = [(outer, stack, is_scaled) for outer, stack in _returned_as(value, calls)]
            for node, slot in value.uses:
                steps += self._through(node, slot, calls, is_scaled)
            for made, stack, scaled in steps:
                if made is not None and (made, stack, scaled) not in seen:
                    seen.add((made, stack, scaled))
                    self._pending.append((made, stack, scaled))

    def _through(
        self, node: Node, slot: int, calls: CallStack, is_scaled: bool
    ) -> list[tuple[Value | None, CallStack, bool]]:
        operator = node.domain, node.op_type
        made: list[Value | None] = []
        updates = False
        if node.function is not None:
            if len(calls) >= _DEEPEST_CALL or any(call.function is node.function for call in calls):
                return []
            return [(formal, (*calls, node), is_scaled) for formal in node.function.inputs[slot : slot + 1]]
        if operator in _FUSED:
            returned = _FUSED[operator].get(slot)
            self.is_attended |= returned is not None or (slot in (1, 2) and operator not in _PROJECTING)
            if returned is not None:
                made, updates = node.outputs[returned : returned + 1], True
        elif node.op_type in _PRODUCTS:
            self.is_attended |= slot == 1 and _is_beside_softmax(node)
        elif node.op_type == "Concat":
            made, updates = node.outputs, len(set(node.inputs)) > 1
        elif slot == 0 and node.op_type in _MOVES | _SCATTERS:
            made, updates = node.outputs, node.op_type in _SCATTERS
        elif node.op_type in ("Mul", "Div") and not is_scaled:
            made, is_scaled = node.outputs, True
        if updates and not is_scaled and self.update is None:
            self.update = node
        return [(value, calls, is_scaled) for value in made]


def _returned_as(value: Value, calls: CallStack) -> list[tuple[Value | None, CallStack]]:
    """List the outputs of the If or the call that returns this value."""
    graph = value.graph
    if graph.parent is not None and graph.parent.op_type == "If":
        owner = graph.parent
    elif graph.kind == "function" and calls:
        owner, calls = calls[-1], calls[:-1]
    else:
        return []
    return [
        (outer, calls) for inner, outer in zip(graph.outputs, owner.outputs, strict=False) if inner is value
    ]


def _is_beside_softmax(product: Node) -> bool:
    """Tell whether a product makes the scores of a Softmax, or is weighted by its result."""
    after, before = {product}, {product}
    for _ in range(_SOFTMAX_DISTANCE):
        after = {use.node for node in after for value in node.outputs if value for use in value.uses}
        before = {
            value.producer
            for node in before
            for value in (node.inputs[:1] if node is product else node.inputs)
            if value and value.producer
        }
        if any(node.op_type == "Softmax" for node in after | before):
            return True
        after, before = ({n for n in nodes if n.op_type in _AROUND_SOFTMAX} for nodes in (after, before))
    return False


def _rank(value: Value) -> int | None:
    return None if value.declared is None or value.declared.shape is None else len(value.declared.shape)


def _may_be_cache(value: Value) -> bool:
    rank = _rank(value)
    return rank is None or rank >= 3


def _words(value: Value) -> list[str]:
    return _WORD.findall(value.name.lower())


def _named(ports: list[Value]) -> set[Value]:
    """Recognise names such as `past_key_values.0.key`, `present_value_self_3` and `k_cache`.

    Values alone are not enough: a time-series model has the input `past_values`.
    """
    found = {
        value: words
        for value in ports
        if (words := set(_words(value))) & _STEP_WORDS and words & _KV_WORDS and not words & _OTHER_WORDS
    }
    return set(found) if any(words & _KEY_WORDS for words in found.values()) else set()


def _is_numbered(value: Value) -> bool:
    """Recognise `past_0` and `present.0`, which may hold a layer's keys and values in one tensor."""
    words = [word for word in _words(value) if not word.isdigit()]
    return words in (["past"], ["present"], ["presents"])


def _is_cross(value: Value) -> bool:
    return not _CROSS_WORDS.isdisjoint(_words(value))


def _stem(value: Value) -> tuple[str, ...]:
    """Return what the names of an input and its output have in common."""
    name = re.sub(r"key_values?(?=[._]\d|_key|_value)", "", value.name.lower())
    return tuple(word for word in _WORD.findall(name) if word not in _DIRECTION_WORDS)
