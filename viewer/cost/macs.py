"""Count one node's multiply-accumulates (MACs). This lists the rules, and the operators with no MACs."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache, partial

from viewer.cost import attention, products
from viewer.cost.operands import Operands
from viewer.cost.sizes import SizeResolver
from viewer.cost.unknown import MALFORMED, NO_RULE, UnknownCause, UnknownError
from viewer.ir import CallStack, Node
from viewer.ops.schemas import NEWEST, find_schema

Rule = Callable[[Operands], int]

_MICROSOFT, _ML = "com.microsoft", "ai.onnx.ml"

_TABLE: list[tuple[str, str, Rule]] = [
    ("", "Conv ConvInteger DeformConv", products.conv),
    ("", "QLinearConv", partial(products.conv, weight=3)),
    ("", "ConvTranspose", products.conv_transpose),
    ("", "CausalConvWithState", products.causal_conv),
    ("", "MatMul MatMulInteger QLinearMatMul", products.matmul),
    ("", "Gemm", products.gemm),
    ("", "Einsum", products.einsum),
    ("", "LSTM GRU RNN", products.recurrent),
    ("", "Attention", attention.standard),
    (_ML, "LinearClassifier LinearRegressor", products.linear_model),
    (_MICROSOFT, "FusedConv NhwcConv NhwcFusedConv", products.conv),
    (_MICROSOFT, "QLinearConv", partial(products.conv, weight=3)),
    (_MICROSOFT, "ConvTransposeWithDynamicPads", products.conv_transpose),
    (_MICROSOFT, "DynamicQuantizeMatMul MatMulIntegerToFloat MatMulInteger16 GemmFastGelu", products.matmul),
    (_MICROSOFT, "FusedMatMul FusedMatMulActivation TransposeMatMul", products.fused_matmul),
    (_MICROSOFT, "FusedGemm GemmFloat8 QGemm", products.gemm),
    (_MICROSOFT, "MatMulNBits MatMulBnb4", products.packed_matmul),
    (_MICROSOFT, "DynamicQuantizeLSTM", products.recurrent),
    (_MICROSOFT, "Attention DecoderMaskedSelfAttention", attention.projecting),
    (_MICROSOFT, "QAttention", partial(attention.projecting, past=8)),
    (_MICROSOFT, "MultiHeadAttention", attention.multi_head),
    (_MICROSOFT, "GroupQueryAttention", attention.group_query),
]
RULES = {(domain, name): rule for domain, names, rule in _TABLE for name in names.split()}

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
            raise UnknownError(UnknownCause(MALFORMED)) from None
    if _is_free(node.domain, node.op_type):
        return 0
    raise UnknownError(UnknownCause(NO_RULE))


@lru_cache(maxsize=4096)
def _is_free(domain: str, op_type: str) -> bool:
    if domain in ("", _ML) and find_schema(domain, op_type, NEWEST):
        return not _MULTIPLIES.search(op_type)
    return op_type in _FREE.get(domain, "").split()
