"""Count the MACs of attention operators: queries times keys, then scores times values.

A mask, causal or not, does not reduce the count, so a fused operator costs the same as its MatMuls.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from viewer.cost.sizes import Operands
from viewer.cost.unknown import FROM_DATA, UnknownError

_MICROSOFT = "com.microsoft"


def _standard_attention(node: Operands) -> int:
    """Count the standard Attention. In both its 3-D and 4-D layouts, the length is axis -2."""
    keys = node.dims(1)[-2] + (node.dims(4)[-2] if node.has(4) else 0)
    return keys * (node.size(0) + math.prod(node.result()))


def _projecting_attention(node: Operands, past: int = 4) -> int:
    """Count ONNX Runtime's Attention, which also projects one input to queries, keys and values."""
    batch, length, _ = node.dims(0)
    columns = node.dims(1)[1]
    query, _, value = node.attribute("qkv_hidden_sizes") or [columns // 3] * 3
    keys = length
    if node.has(past):
        keys += _stated(node, 6) if node.attribute("past_present_share_buffer") else node.dims(past)[3]
    return int(batch * length * (node.size(1) + keys * (query + value)))


def _multi_head_attention(node: Operands) -> int:
    query = node.dims(0)
    if len(query) == 5:  # [batch, length, heads, 3, size]
        keys, queries = query[1], math.prod(query) // 3
    else:
        key = node.dims(1)
        keys, queries = key[2 if len(key) == 4 else 1], math.prod(query)
    if node.has(6):
        keys += _stated(node, 8) if node.has(8) else node.dims(6)[2]
    return keys * (queries + math.prod(node.result()))


def _group_query_attention(node: Operands) -> int:
    """Count GroupQueryAttention. Input 6 gives the total length, since the cache buffer may be longer."""
    return 2 * math.prod(node.result()) * _stated(node, 6)


def _packed_attention(node: Operands) -> int:
    """Count PackedAttention. Each token attends to the padded length, as it does with a padding mask."""
    columns = node.dims(1)[1]
    query, _, value = node.attribute("qkv_hidden_sizes") or [columns // 3] * 3
    return int(node.dims(0)[0] * (node.size(1) + node.dims(3)[1] * (query + value)))


def _packed_multi_head_attention(node: Operands) -> int:
    queries = node.size(0) if node.has(1) else node.size(0) // 3
    return node.dims(4)[1] * (queries + math.prod(node.result()))


def _decoder_masked_attention(node: Operands) -> int:
    if node.has(1) and len(key := node.dims(1)) == 4:  # Cross-attention, with keys that are split by head.
        keys = key[2]
    else:
        keys = node.dims(1 if node.has(1) else 0)[1]
        if node.has(5):
            keys += _stated(node, 7) if node.has(7) else node.dims(5)[2]
    values = math.prod(node.result())
    return keys * ((node.size(0) if node.has(1) else values) + values)


def _decoder_attention(node: Operands) -> int:
    """Count DecoderAttention, whose boolean inputs choose cross-attention and the use of the cache."""
    length, batch, _ = node.dims(0)
    cached = node.dims(6)[2] if node.has(6) and node.flag(9) and node.flag(10) else None
    projected = length
    if node.flag(8):
        projected = node.dims(1)[0] if cached is None else 0
    projections = batch * (length * node.size(2) + projected * node.size(3))
    return projections + 2 * node.size(0) * (projected + (cached or 0))


def _self_attention(node: Operands, weights: tuple[int, ...]) -> int:
    """Count projections by the given weights, and attention of each token to every other."""
    batch, length, _ = node.dims(0)
    return batch * length * sum(map(node.size, weights)) + 2 * length * math.prod(node.result())


def _sparse_attention(node: Operands) -> int:
    return 2 * math.prod(node.result()) * _stated(node, 7)


def _paged_attention(node: Operands) -> int:
    """Count all the keys that a row of the block table has room for."""
    return node.dims(7)[1] * node.dims(3)[1] * _per_key(node)


def _selected_attention(node: Operands, indices: int) -> int:
    """Count the keys that the indices have room for, and those of the local window."""
    keys = node.dims(indices)[-1]
    if node.attribute("attention_mode") == "local_plus_selected":
        if (window := node.attribute("local_window_size", -1)) <= 0:
            raise UnknownError(FROM_DATA)
        keys += window
    return keys * _per_key(node)


def _per_key(node: Operands) -> int:
    """Count the MACs for one key: the elements of the queries, which may be packed, and of the result."""
    heads = node.count("num_heads")
    packed = heads if node.has(1) else heads + 2 * node.count("kv_num_heads")
    return node.size(0) // packed * heads + math.prod(node.result())


def _linear_attention(node: Operands) -> int:
    """Count products with a state of key size x value size: its updates, and one for each output head."""
    key_size = node.dims(0)[-1] // node.count("q_num_heads")
    return key_size * (_updates(node) * node.size(2) + math.prod(node.result()))


def _gated_delta_net(node: Operands) -> int:
    if node.has(2):
        state = node.dims(0)[-1] * node.size(2)
    else:
        state = math.prod(node.dims(0)[:-1]) * math.prod(node.dims(6)[1:])
    return state * (_updates(node) + 1)


def _updates(node: Operands) -> int:
    """Count the products of one update. The delta rule first reads the state with the key."""
    return 2 if "delta" in node.attribute("update_rule", "gated_delta") else 1


def _gated_position_bias(node: Operands) -> int:
    return node.size(0) * node.dims(3)[1]


def _stated(node: Operands, slot: int) -> int:
    try:
        return node.scalar(slot)
    except UnknownError as error:
        if error.dims or error.inputs:
            raise
        raise UnknownError(FROM_DATA) from None


TABLE: list[tuple[str, str, Callable[[Operands], int]]] = [
    ("", "Attention", _standard_attention),
    ("", "LinearAttention", _linear_attention),
    ("ai.onnx.preview", "FlexAttention", _standard_attention),
    (_MICROSOFT, "Attention DecoderMaskedSelfAttention", _projecting_attention),
    (_MICROSOFT, "QAttention", partial(_projecting_attention, past=8)),
    (_MICROSOFT, "MultiHeadAttention", _multi_head_attention),
    (_MICROSOFT, "GroupQueryAttention", _group_query_attention),
    (_MICROSOFT, "PackedAttention", _packed_attention),
    (_MICROSOFT, "PackedMultiHeadAttention", _packed_multi_head_attention),
    (_MICROSOFT, "DecoderMaskedMultiHeadAttention", _decoder_masked_attention),
    (_MICROSOFT, "DecoderAttention", _decoder_attention),
    (_MICROSOFT, "QOrderedAttention", partial(_self_attention, weights=(5, 6, 7))),
    (_MICROSOFT, "LongformerAttention", partial(_self_attention, weights=(1, 4))),
    (_MICROSOFT, "QOrderedLongformerAttention", partial(_self_attention, weights=(2, 8))),
    (_MICROSOFT, "SparseAttention", _sparse_attention),
    (_MICROSOFT, "PagedAttention", _paged_attention),
    (_MICROSOFT, "DynamicSparseAttention", partial(_selected_attention, indices=7)),
    (_MICROSOFT, "SparsePagedAttention", partial(_selected_attention, indices=9)),
    (_MICROSOFT, "LinearAttention", _linear_attention),
    (_MICROSOFT, "GatedDeltaNet", _gated_delta_net),
    (_MICROSOFT, "GatedRelativePositionBias", _gated_position_bias),
]
UPPER_BOUNDS = frozenset(
    """DynamicSparseAttention LongformerAttention PagedAttention QOrderedLongformerAttention SparseAttention
    SparsePagedAttention""".split()  # noqa: SIM905
)
"""The data decides how many keys these operators read, so they are counted with the most that they can."""
