"""Count the multiply-accumulates of attention: queries times keys, then scores times values.

A mask, causal or not, does not reduce the count, so a fused operator costs the same as its MatMuls.
"""

from __future__ import annotations

import math

from viewer.cost.operands import Operands
from viewer.cost.unknown import FROM_DATA, UnknownCause, UnknownError


def standard(node: Operands) -> int:
    """Count the standard Attention. In both its 3-D and 4-D layouts, the length is axis -2."""
    keys = node.dims(1)[-2] + (node.dims(4)[-2] if node.has(4) else 0)
    return keys * (node.size(0) + math.prod(node.result()))


def projecting(node: Operands, past: int = 4) -> int:
    """Count ONNX Runtime's Attention, which also projects one input to queries, keys and values."""
    batch, length, _ = node.dims(0)
    columns = node.dims(1)[1]
    query, _, value = node.attribute("qkv_hidden_sizes") or [columns // 3] * 3
    keys = length
    if node.has(past):
        keys += _stated(node, 6) if node.attribute("past_present_share_buffer") else node.dims(past)[3]
    return int(batch * length * (node.size(1) + keys * (query + value)))


def multi_head(node: Operands) -> int:
    query = node.dims(0)
    if len(query) == 5:  # [batch, length, heads, 3, size]
        keys, queries = query[1], math.prod(query) // 3
    else:
        key = node.dims(1)
        keys, queries = key[2 if len(key) == 4 else 1], math.prod(query)
    if node.has(6):
        keys += _stated(node, 8) if node.has(8) else node.dims(6)[2]
    return keys * (queries + math.prod(node.result()))


def group_query(node: Operands) -> int:
    """Count GroupQueryAttention. Input 6 gives the total length, since the cache buffer may be longer."""
    return 2 * math.prod(node.result()) * _stated(node, 6)


def _stated(node: Operands, slot: int) -> int:
    try:
        return node.scalar(slot)
    except UnknownError as error:
        raise (
            error if error.why.dims or error.why.inputs else UnknownError(UnknownCause(FROM_DATA))
        ) from None
