"""Count one node's multiply-accumulates (MACs): convolutions, products, recurrent layers and attention.

Attention is queries times keys, then scores times values. A mask, causal or not, does not reduce the count,
so a fused operator costs the same as its MatMuls.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import lru_cache, partial

from viewer.cost.sizes import Operands, SizeResolver
from viewer.cost.unknown import FROM_DATA, MALFORMED, NO_RULE, UnknownError
from viewer.ir import CallStack, Node
from viewer.ops.schemas import NEWEST, find_schema

Rule = Callable[[Operands], int]

_MICROSOFT, _ML = "com.microsoft", "ai.onnx.ml"

_MULTIPLIES = re.compile(
    "Attention|Conv|Gemm|MatMul|SVM|^(AffineGrid|DFT|Det|STFT|If|Loop|Scan|SequenceMap)$"
)
"""Standard operators, present or future, whose cost is unknown rather than zero if they have no rule.

Control flow gets here when its body is an attribute reference of the enclosing function.
"""

_FREE = {
    "": """Affine Crop DynamicSlice ImageScaler MemcpyFromHost MemcpyToHost ParametricSoftplus Scale
        ScaledTanh SimplifiedLayerNormalization""",
    _MICROSOFT: """BiasAdd BiasDropout BiasGelu BiasSoftmax BiasSplitGelu ComplexMul ComplexMulConj
        CropAndResize DequantizeLinear EmbedLayerNormalization ExpandDims FastGelu GatedRMSNorm
        GatherBlockQuantized GatherND Gelu GemmaRotaryEmbedding GridSample GroupNorm MRotaryEmbedding
        MaxpoolWithMask MurmurHash3 NGramRepeatBlock NhwcMaxPool Pad QEmbedLayerNormalization QLinearAdd
        QLinearAveragePool QLinearConcat QLinearGlobalAveragePool QLinearLeakyRelu QLinearMul
        QLinearReduceMean QLinearSigmoid QLinearSoftmax QLinearWhere QuantizeLinear QuickGelu Range
        RelativePositionBias RemovePadding RestorePadding RotaryEmbedding SkipGroupNorm
        SkipLayerNormalization SkipSimplifiedLayerNormalization Tokenizer Trilu UnfoldTensor Unique""",
}
"""ONNX Runtime's own operators that contain no matrix product."""


def node_macs(measure: SizeResolver, node: Node, calls: CallStack) -> int:
    """Count the MACs of a node with no subgraph or function. Raise UnknownError instead of guessing."""
    if rule := RULES.get((node.domain, node.op_type)):
        try:
            return rule(Operands(measure, node, calls))
        except (IndexError, ValueError, TypeError, AttributeError):
            # A wrong rank, or an attribute of the wrong type.
            raise UnknownError(MALFORMED) from None
    if _is_free(node.domain, node.op_type):
        return 0
    raise UnknownError(NO_RULE)


@lru_cache(maxsize=4096)
def _is_free(domain: str, op_type: str) -> bool:
    if domain in ("", _ML) and find_schema(domain, op_type, NEWEST):
        return not _MULTIPLIES.search(op_type)
    return op_type in _FREE.get(domain, "").split()


def _conv(node: Operands, weight: int = 1) -> int:
    """Count one filter for each output element. The weight's channel axis is already per group."""
    return math.prod(node.result()) * math.prod(node.dims(weight)[1:])


def _conv_transpose(node: Operands) -> int:
    """Count, for each input element, all the filters of its group. This also fits a causal convolution."""
    return node.size(0) * math.prod(node.dims(1)[1:])


def _matmul(node: Operands) -> int:
    return math.prod(node.result()) * node.dims(0)[-1]


def _fused_matmul(node: Operands) -> int:
    dims = node.dims(0)
    if len(dims) > 2 and node.attribute("transBatchA"):
        dims = [*dims[1:-1], dims[0], dims[-1]]
    return math.prod(node.result()) * dims[-2 if node.attribute("transA") and len(dims) > 1 else -1]


def _gemm(node: Operands) -> int:
    """Count M x K x N. The first input has M x K elements, whether it is transposed or not."""
    return node.size(0) * node.result()[-1]


def _packed_matmul(node: Operands) -> int:
    """Count a product whose packed weight unpacks to K x N."""
    return math.prod(node.dims(0)[:-1]) * node.count("K") * node.count("N")


def _recurrent(node: Operands) -> int:
    """Count all of W and R (every gate and direction) for each time step and each row of the batch."""
    return math.prod(node.dims(0)[:2]) * (node.size(1) + node.size(2))


def _linear_model(node: Operands) -> int:
    return math.prod(node.dims(0)[:-1]) * len(node.attribute("coefficients"))


def _einsum(node: Operands) -> int:
    """Count contractions of the operands in pairs, from the left. A single operand needs no products."""
    left, arrow, right = "".join(node.attribute("equation").split()).partition("->")
    terms = left.split(",")
    if len(terms) == 1:
        return 0
    sizes: dict[str, int] = {}
    operands = []
    for slot, term in enumerate(terms):
        dims = node.dims(slot)
        labels = _labels(term, len(dims))
        for label, size in zip(labels, dims, strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = size
        operands.append(set(labels))
    kept = {
        label for label in sizes if len(label) > 1 or (label in right if arrow else left.count(label) == 1)
    }
    total, held = 0, operands[0]
    for place, operand in enumerate(operands[1:], 2):
        later = kept.union(*operands[place:])
        # An axis that only one of the two has, and nothing needs later, is summed away first.
        total += math.prod(sizes[label] for label in (held & operand) | ((held | operand) & later))
        held = (held | operand) & later
    return total


def _labels(term: str, rank: int) -> list[str]:
    """Label each axis of an Einsum term.

    Axes in an ellipsis are numbered from the right, as in broadcasting.
    """
    before, ellipsis, after = term.partition("...")
    hidden = rank - len(before) - len(after) if ellipsis else 0
    return [*before, *(f".{axis}" for axis in range(hidden, 0, -1)), *after]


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


def _stated(node: Operands, slot: int) -> int:
    try:
        return node.scalar(slot)
    except UnknownError as error:
        if error.dims or error.inputs:
            raise
        raise UnknownError(FROM_DATA) from None


_TABLE: list[tuple[str, str, Rule]] = [
    ("", "Conv ConvInteger DeformConv", _conv),
    ("", "QLinearConv", partial(_conv, weight=3)),
    ("", "ConvTranspose CausalConvWithState", _conv_transpose),
    ("", "MatMul MatMulInteger QLinearMatMul", _matmul),
    ("", "Gemm", _gemm),
    ("", "Einsum", _einsum),
    ("", "LSTM GRU RNN", _recurrent),
    ("", "Attention", _standard_attention),
    (_ML, "LinearClassifier LinearRegressor", _linear_model),
    (_MICROSOFT, "FusedConv NhwcConv NhwcFusedConv", _conv),
    (_MICROSOFT, "QLinearConv", partial(_conv, weight=3)),
    (_MICROSOFT, "ConvTransposeWithDynamicPads", _conv_transpose),
    (_MICROSOFT, "DynamicQuantizeMatMul MatMulIntegerToFloat MatMulInteger16 GemmFastGelu", _matmul),
    (_MICROSOFT, "FusedMatMul FusedMatMulActivation TransposeMatMul", _fused_matmul),
    (_MICROSOFT, "FusedGemm GemmFloat8 QGemm", _gemm),
    (_MICROSOFT, "MatMulNBits MatMulBnb4", _packed_matmul),
    (_MICROSOFT, "DynamicQuantizeLSTM", _recurrent),
    (_MICROSOFT, "Attention DecoderMaskedSelfAttention", _projecting_attention),
    (_MICROSOFT, "QAttention", partial(_projecting_attention, past=8)),
    (_MICROSOFT, "MultiHeadAttention", _multi_head_attention),
    (_MICROSOFT, "GroupQueryAttention", _group_query_attention),
]
RULES = {(domain, name): rule for domain, names, rule in _TABLE for name in names.split()}
