"""Count one node's multiply-accumulates (MACs): convolutions, products, recurrent layers and FFTs."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import lru_cache, partial

from viewer.cost import attention_macs
from viewer.cost.sizes import Operands, SizeResolver
from viewer.cost.unknown import MALFORMED, NO_RULE, UnknownError
from viewer.ir import CallStack, Node
from viewer.ir.products import einsum_macs, fft_macs
from viewer.ops.schemas import NEWEST, find_schema

Rule = Callable[[Operands], int]

_MICROSOFT, _NCHWC, _ML = "com.microsoft", "com.microsoft.nchwc", "ai.onnx.ml"

_MULTIPLIES = re.compile("Attention|Conv|Gemm|MatMul|SVM|^(AffineGrid|Det|If|Loop|Scan|SequenceMap)$")
"""Standard operators, present or future, whose cost is unknown rather than zero if they have no rule.

Control flow gets here when its body is an attribute reference of the enclosing function.
"""

_FREE = {
    "": """Affine Crop DisentangledAttention_TRT DynamicSlice ImageScaler MemcpyFromHost MemcpyToHost
        ParametricSoftplus Scale ScaledTanh SimplifiedLayerNormalization""",
    _MICROSOFT: """BiasAdd BiasDropout BiasGelu BiasSoftmax BiasSplitGelu ComplexMul ComplexMulConj
        CropAndResize DequantizeLinear EmbedLayerNormalization ExpandDims FastGelu GatedRMSNorm
        GatherBlockQuantized GatherND Gelu GemmaRotaryEmbedding GridSample GroupNorm MRotaryEmbedding
        MaxpoolWithMask MurmurHash3 NGramRepeatBlock NhwcMaxPool Pad QEmbedLayerNormalization QLinearAdd
        QLinearAveragePool QLinearConcat QLinearGlobalAveragePool QLinearLeakyRelu QLinearMul
        QLinearReduceMean QLinearSigmoid QLinearSoftmax QLinearWhere QuantizeLinear QuickGelu Range
        RelativePositionBias RemovePadding RestorePadding RotaryEmbedding SkipGroupNorm
        SkipLayerNormalization SkipSimplifiedLayerNormalization Tokenizer Trilu UnfoldTensor Unique
        GatedAdd GatherPacked LinearAttentionGate ScaledSiLU SwiGLU""",
    _NCHWC: "AveragePool GlobalAveragePool GlobalMaxPool MaxPool ReorderInput ReorderOutput Upsample",
}
"""ONNX Runtime's own operators that contain no matrix product."""


def node_macs(measure: SizeResolver, node: Node, calls: CallStack) -> int:
    """Count the MACs of a node with no subgraph or function. Raise UnknownError instead of guessing."""
    try:
        if dialect := node.graph.dialect:
            macs = dialect.macs(node, measure.dims_in(calls))
        elif rule := RULES.get((node.domain, node.op_type)):
            macs = rule(Operands(measure, node, calls))
        else:
            macs = 0 if _is_free(node.domain, node.op_type) else None
    except (IndexError, ValueError, TypeError, AttributeError, ZeroDivisionError):
        # A wrong rank, or an attribute of the wrong type.
        raise UnknownError(MALFORMED) from None
    if macs is None:
        raise UnknownError(NO_RULE)
    return macs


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
    return einsum_macs(node.attribute("equation"), node.dims)


def _dft(node: Operands) -> int:
    *dims, parts = node.dims(0)
    axis = node.integer(2) if node.has(2) else node.attribute("axis", 1 if node.opset < 20 else -2)
    length = dims.pop(axis + 1 if axis < 0 else axis)
    is_to_real = bool(node.attribute("inverse") and node.attribute("onesided"))
    if node.has(1):
        length = node.scalar(1)
    elif is_to_real:
        length = 2 * (length - 1)
    return math.prod(dims) * fft_macs(length, parts == 1 or is_to_real)


def _stft(node: Operands) -> int:
    signal = node.dims(0)
    length = node.scalar(3) if node.has(3) else node.dims(2)[0]
    frames = max((signal[1] - length) // node.scalar(1) + 1, 0)
    return signal[0] * frames * fft_macs(length, signal[2:] != [2])


def _experts(node: Operands, weights: int) -> int:
    """Count, for each token, all the weights of the `k` experts that it is sent to."""
    chosen = node.count("k") if node.attribute("k") is not None else 1
    return math.prod(node.dims(0)[:-1]) * chosen * weights


def _moe(node: Operands) -> int:
    return _experts(
        node, sum(math.prod(node.dims(slot)[1:]) for slot in (2, 4, 6) if slot < 6 or node.has(6))
    )


def _quantised_moe(node: Operands) -> int:
    kind, weights = node.attribute("quant_type", "int"), 0
    for layer, slot in enumerate((2, 5, 8) if node.has(8) else (2, 5), 1):
        bits = node.attribute(f"fc{layer}_expert_weight_bits") or node.attribute("expert_weight_bits", 4)
        weights += (
            math.prod(node.dims(slot)[1:]) * 8 // (4 if "fp4" in kind else 8 if kind == "fp8" else bits)
        )
    return _experts(node, weights)


def _packed_moe(node: Operands) -> int:
    return _experts(node, node.dims(0)[-1] * node.dims(2)[1] * (3 if node.has(3) else 2))


_TABLE: list[tuple[str, str, Rule]] = [
    ("", "Conv ConvInteger DeformConv", _conv),
    ("", "QLinearConv", partial(_conv, weight=3)),
    ("", "ConvTranspose CausalConvWithState", _conv_transpose),
    ("", "MatMul MatMulInteger QLinearMatMul", _matmul),
    ("", "Gemm", _gemm),
    ("", "Einsum", _einsum),
    ("", "LSTM GRU RNN", _recurrent),
    ("", "DFT", _dft),
    ("", "STFT", _stft),
    (_ML, "LinearClassifier LinearRegressor", _linear_model),
    (_MICROSOFT, "FusedConv NhwcConv NhwcFusedConv", _conv),
    (_MICROSOFT, "QLinearConv", partial(_conv, weight=3)),
    (_MICROSOFT, "ConvTransposeWithDynamicPads CausalConvWithState", _conv_transpose),
    (_MICROSOFT, "DynamicQuantizeMatMul MatMulIntegerToFloat MatMulInteger16 GemmFastGelu", _matmul),
    (_MICROSOFT, "FusedMatMul FusedMatMulActivation TransposeMatMul", _fused_matmul),
    (_MICROSOFT, "FusedGemm GemmFloat8 QGemm", _gemm),
    (_MICROSOFT, "MatMulNBits MatMulBnb4 MatMulPacked", _packed_matmul),
    (_MICROSOFT, "DynamicQuantizeLSTM", _recurrent),
    (_MICROSOFT, "MoE", _moe),
    (_MICROSOFT, "QMoE", _quantised_moe),
    (_MICROSOFT, "MoEPacked", _packed_moe),
    (_NCHWC, "Conv", _conv),
    *attention_macs.TABLE,
]
RULES = {(domain, name): rule for domain, names, rule in _TABLE for name in names.split()}
