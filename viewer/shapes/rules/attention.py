"""ONNX Runtime's operators for language models: attention, its caches, and text generation."""

from __future__ import annotations

from viewer.shapes.facts import Fact
from viewer.shapes.formula import Size, maximum
from viewer.shapes.rules.common import MICROSOFT, ranked, required, scalar, with_last
from viewer.shapes.step import Outputs, Step, rule


@rule(MICROSOFT, "Attention", "QAttention", "DecoderMaskedSelfAttention")
def _attention(step: Step) -> Outputs:
    is_quantised = step.op_type == "QAttention"
    dtype, past = (step.dtype(2), 8) if is_quantised else (step.dtype(0), 4)
    batch, length, _ = ranked(step, 0, 3)
    width, heads = _value_width(step), required(step, "num_heads")
    present = Fact(dtype, (2, batch, heads, length, width // heads))
    if step.has(past):
        cached = ranked(step, past, 5)[3]
        total = cached if step.attribute("past_present_share_buffer") else cached + length
        present = Fact(dtype, (2, batch, heads, total, width // heads))
    return [Fact(dtype, (batch, length, width)), present]


@rule(MICROSOFT, "PackedAttention")
def _packed_attention(step: Step) -> Outputs:
    return with_last(step, _value_width(step))


def _value_width(step: Step) -> Size:
    widths: list[int] = step.attribute("qkv_hidden_sizes", [])
    return widths[2] if len(widths) == 3 else ranked(step, 1, 2)[1] // 3


@rule(MICROSOFT, "MultiHeadAttention")
def _multi_head_attention(step: Step) -> Outputs:
    dtype, heads = step.dtype(0), required(step, "num_heads")
    query = ranked(step, 0, 3, 5)
    batch, length = query[:2]
    # Query, key and value may come packed in one input, key and value in one, or split by head.
    if len(query) == 5:
        keys, key_size, value_size = length, query[4], query[4]
    elif len(key := ranked(step, 1, 3, 4, 5)) == 5:
        keys, key_size, value_size = key[1], key[4], key[4]
    elif len(key) == 4:
        keys, key_size, value_size = key[2], key[3], ranked(step, 2, 4)[3]
    else:
        keys, key_size, value_size = key[1], key[2] // heads, ranked(step, 2, 3)[2] // heads
    kept = keys
    attended: Size | None = keys
    if step.has(6) and step.has(8):
        kept, attended = ranked(step, 6, 4)[2], None
        step.needs_data = True
    elif step.has(6):
        kept = attended = ranked(step, 6, 4)[2] + keys
    return [
        Fact(dtype, (batch, length, heads * value_size)),
        Fact(dtype, (batch, heads, kept, key_size)),
        Fact(dtype, (batch, heads, kept, value_size)),
        Fact(None, (batch, heads, length, attended)),
    ]


@rule(MICROSOFT, "DecoderMaskedMultiHeadAttention")
def _decoder_masked_attention(step: Step) -> Outputs:
    output = step.like(0) if step.has(1) else with_last(step, ranked(step, 0, 3)[2] // 3)
    return [output, step.like(5), step.like(6)] if step.attribute("past_present_share_buffer") else output


@rule(MICROSOFT, "PackedMultiHeadAttention")
def _packed_multi_head_attention(step: Step) -> Outputs:
    query = ranked(step, 0, 2, 4)
    width = query[1] * query[3] if len(query) == 4 else ranked(step, 2, 2)[1]
    return Fact(step.dtype(0), (query[0], width))


@rule(MICROSOFT, "GroupQueryAttention")
def _group_query_attention(step: Step) -> Outputs:
    dtype, heads = step.dtype(0), required(step, "num_heads")
    batch, length, _ = ranked(step, 0, 3)
    head_size = _grouped_head_size(step)
    total = scalar(step, 6)

    def present(past: int) -> Fact:
        if not step.has(past):
            return Fact(dtype, (batch, required(step, "kv_num_heads"), total, head_size))
        if step.input(past).shape is None:
            return Fact(step.dtype(past), (batch, required(step, "kv_num_heads"), None, None))
        _, cache_heads, cached, size = ranked(step, past, 4)
        # The cache is either a buffer that is long enough already, or grows to the total length.
        kept = None if total is None or step.attribute("sliding_window_cache") else maximum(cached, total)
        return Fact(step.dtype(past), (batch, cache_heads, kept, size))

    scores = Fact(dtype, (batch, heads, length, total))
    return [with_last(step, heads * head_size), present(3), present(4), scores]


@rule(MICROSOFT, "SparseAttention", "PagedAttention", "SparsePagedAttention")
def _attention_in_place(step: Step) -> Outputs:
    head_size = step.attribute("v_head_size") or _grouped_head_size(step)
    return [with_last(step, required(step, "num_heads") * head_size), step.like(3), step.like(4)]


@rule(MICROSOFT, "DynamicSparseAttention")
def _dynamic_sparse_attention(step: Step) -> Outputs:
    output = with_last(step, required(step, "num_heads") * _grouped_head_size(step))
    return Fact("bfloat16", output.shape) if step.attribute("output_bf16") else output


@rule(MICROSOFT, "DecoderAttention", "QOrderedLongformerAttention")
def _same_as_query(step: Step) -> Outputs:
    return step.like(0)


@rule(MICROSOFT, "QOrderedAttention")
def _ordered_attention(step: Step) -> Outputs:
    return with_last(step, ranked(step, 7, 2)[1])


@rule(MICROSOFT, "LinearAttention")
def _linear_attention(step: Step) -> Outputs:
    heads, state_heads = required(step, "q_num_heads"), required(step, "kv_num_heads")
    batch, _, width = ranked(step, 0, 3)
    value_size = ranked(step, 2, 3)[2] // state_heads
    output = with_last(step, max(heads, state_heads) * value_size)
    if step.attribute("state_window"):
        return output
    return [
        output,
        Fact(step.dtype(3 if step.has(3) else 0), (batch, state_heads, width // heads, value_size)),
    ]


def _grouped_head_size(step: Step) -> Size:
    heads: int = required(step, "num_heads")
    if not step.has(1):
        heads += 2 * required(step, "kv_num_heads")
    return ranked(step, 0, 2, 3)[-1] // heads


@rule(MICROSOFT, "RelativePositionBias")
def _relative_position_bias(step: Step) -> Outputs:
    return Fact(step.dtype(0), (1, ranked(step, 0, 2)[1], scalar(step, 1), scalar(step, 2)))


@rule(MICROSOFT, "RemovePadding")
def _remove_padding(step: Step) -> Outputs:
    batch, length, width = ranked(step, 0, 3)
    step.needs_data = True
    counts = [Fact("int32", shape) for shape in ((batch, length), (batch + 1,), (1,))]
    return [Fact(step.dtype(0), (None, width)), *counts]


@rule(MICROSOFT, "RestorePadding")
def _restore_padding(step: Step) -> Outputs:
    return Fact(step.dtype(0), (*ranked(step, 1, 2), ranked(step, 0, 2)[1]))


@rule(MICROSOFT, "GreedySearch", "Sampling")
def _search(step: Step) -> Outputs:
    return Fact("int32", (ranked(step, 0, 2)[0], scalar(step, 1)))


@rule(MICROSOFT, "BeamSearch", "WhisperBeamSearch")
def _beam_search(step: Step) -> Outputs:
    batch, returned = ranked(step, 0, 2, 3)[0], scalar(step, 4)
    return [Fact("int32", (batch, returned, scalar(step, 1))), Fact(step.dtype(5), (batch, returned))]


@rule(MICROSOFT, "NGramRepeatBlock")
def _repeat_block(step: Step) -> Outputs:
    return step.like(1)


@rule(MICROSOFT, "Tokenizer")
def _tokenizer(step: Step) -> Outputs:
    """Add an axis of tokens. An empty input gets no such axis, and its last dim becomes 0."""
    shape = step.shape(0)
    if 0 in shape:
        return Fact("string", (*shape[:-1], 0))
    for size in shape:
        step.assume(size)
    step.needs_data = True
    return Fact("string", (*shape, None))
