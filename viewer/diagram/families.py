"""Assigns each operator to a family, which decides the colour of its box."""

from __future__ import annotations

from viewer.ir import Node

_MEMBERS = {
    "layer": """Conv ConvTranspose DeformConv Gemm MatMul Einsum LSTM GRU RNN ConvInteger MatMulInteger
        QLinearConv QLinearMatMul CausalConvWithState FusedConv FusedGemm FusedMatMul MatMulNBits QGemm
        DynamicQuantizeMatMul MatMulIntegerToFloat GemmFastGelu MoE QMoE""",
    "activation": """Relu LeakyRelu PRelu Elu Selu Celu Gelu Sigmoid HardSigmoid HardSwish Swish SwiGLU Mish
        Tanh Softmax LogSoftmax Hardmax Softplus Softsign ThresholdedRelu Shrink Clip FastGelu BiasGelu
        QuickGelu""",
    "normalization": """BatchNormalization InstanceNormalization LayerNormalization GroupNormalization
        RMSNormalization LpNormalization MeanVarianceNormalization LRN Dropout SkipLayerNormalization
        SimplifiedLayerNormalization SkipSimplifiedLayerNormalization EmbedLayerNormalization""",
    "pooling": """AveragePool MaxPool LpPool GlobalAveragePool GlobalMaxPool GlobalLpPool MaxRoiPool MaxUnpool
        RoiAlign Resize Upsample GridSample AffineGrid QLinearAveragePool QLinearGlobalAveragePool""",
    "reduce": """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
        ReduceSum ReduceSumSquare ArgMax ArgMin TopK CumSum CumProd NegativeLogLikelihoodLoss
        SoftmaxCrossEntropyLoss NonMaxSuppression""",
    "logic": """And Or Xor Not Equal Greater GreaterOrEqual Less LessOrEqual Where IsNaN IsInf BitShift
        BitwiseAnd BitwiseOr BitwiseXor BitwiseNot""",
    "shape": """Reshape Flatten Squeeze Unsqueeze Transpose Expand Tile Shape Size DepthToSpace SpaceToDepth
        Identity Cast CastLike Col2Im""",
    "data": """Concat Split Slice Pad Gather GatherElements GatherND Scatter ScatterElements ScatterND
        Compress NonZero Unique OneHot Trilu ReverseSequence CenterCropPad TensorScatter SequenceAt
        SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength SplitToSequence
        ConcatFromSequence Optional OptionalGetElement OptionalHasElement""",
    "quantize": "QuantizeLinear DequantizeLinear DynamicQuantizeLinear",
    "attention": """Attention MultiHeadAttention GroupQueryAttention PagedAttention LinearAttention QAttention
        RotaryEmbedding""",
    "constant": """Constant ConstantOfShape Range EyeLike RandomNormal RandomNormalLike RandomUniform
        RandomUniformLike""",
}
_FAMILIES = {op_type: family for family, members in _MEMBERS.items() for op_type in members.split()}


def family_of(node: Node) -> str:
    if node.function is not None:
        return "function"
    if node.subgraphs:
        return "control"
    if operator := node.standard_type:
        return _FAMILIES.get(operator, "math")
    if node.domain == "ai.onnx.ml":
        return "ml"
    return _FAMILIES.get(node.op_type, "custom") if node.domain.startswith("com.microsoft") else "custom"


def pattern_family(pattern: str) -> str:
    """Return the family of an operator pattern, such as RMSNorm."""
    words = {"Norm": "normalization", "LU": "activation", "otary": "attention", "MatMul": "layer"}
    return next((family for word, family in words.items() if word in pattern), "group")
