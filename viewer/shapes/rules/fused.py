"""ONNX Runtime's activations, normalisations and fused layers."""

from __future__ import annotations

from viewer.ir.dtypes import DTYPES
from viewer.shapes.facts import Fact
from viewer.shapes.formula import Size
from viewer.shapes.rules.common import (
    MICROSOFT,
    as_standard,
    channels_first,
    ranked,
    required,
    scalar,
    windowed,
    with_last,
)
from viewer.shapes.step import NotKnownError, Outputs, Step, axis_in, rule


@rule("", "Affine", "ImageScaler", "MemcpyFromHost", "MemcpyToHost", "ParametricSoftplus")
@rule("", "Scale", "ScaledTanh")
@rule(MICROSOFT, "Gelu", "FastGelu", "BiasGelu", "QuickGelu", "BiasAdd", "BiasSoftmax", "GroupNorm")
@rule(MICROSOFT, "RotaryEmbedding", "MRotaryEmbedding", "MoE", "QMoE", "MoEPacked", "LongformerAttention")
@rule(MICROSOFT, "Inverse", "Trilu", "GatedRMSNorm")
@rule(MICROSOFT, "QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax")
def _same_as_input(step: Step) -> Outputs:
    return step.like(0)


@rule(MICROSOFT, "BiasDropout")
def _bias_dropout(step: Step) -> Outputs:
    return [step.like(0), step.like(0, "bool")]


@rule(MICROSOFT, "SkipGroupNorm")
def _skip_group_norm(step: Step) -> Outputs:
    return [step.like(0), step.like(0)]


@rule(MICROSOFT, "BiasSplitGelu")
def _bias_split_gelu(step: Step) -> Outputs:
    return with_last(step, ranked(step, 0, 3)[2] // 2)


@rule(MICROSOFT, "ComplexMul", "ComplexMulConj")
def _complex_product(step: Step) -> Outputs:
    return Fact(step.dtype(0), step.broadcast(step.shape(0), step.shape(1)))


@rule("", "SimplifiedLayerNormalization")
def _simplified_layer_norm(step: Step) -> Outputs:
    return _normalised(step)


def _normalised(step: Step) -> list[Fact]:
    statistic = Fact(DTYPES.get(step.attribute("stash_type", 1)))
    if (shape := step.input(0).shape) is not None:
        axis = axis_in(step.attribute("axis", -1), len(shape))
        statistic = Fact(statistic.dtype, (*shape[:axis], *[1] * (len(shape) - axis)))
    return [Fact(step.dtype(1), shape), statistic]


@rule("", "LayerNormalization")
def _early_layer_norm(step: Step) -> Outputs:
    """ONNX Runtime's optimiser writes this operator even at opsets that do not have it yet."""
    if step.opset >= 17:
        return None
    output, statistic = _normalised(step)
    return [output, statistic, statistic]


@rule(MICROSOFT, "SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
def _skip_layer_norm(step: Step) -> Outputs:
    statistic = Fact("float32", with_last(step, 1).shape)
    return [step.like(0), statistic, statistic, step.like(0)]


@rule(MICROSOFT, "EmbedLayerNormalization", "QEmbedLayerNormalization")
def _embed_layer_norm(step: Step) -> Outputs:
    batch, length = ranked(step, 0, 2)
    dtype = step.dtype(8 if step.op_type == "QEmbedLayerNormalization" else 2)
    embedded = Fact(dtype, (batch, length, ranked(step, 2, 2)[1]))
    return [embedded, Fact("int32", (batch,)), embedded]


@rule(MICROSOFT, "FusedMatMul", "FusedMatMulActivation", "TransposeMatMul", "GemmFastGelu")
def _fused_matmul(step: Step) -> Outputs:
    return Fact(
        step.dtype(0), as_standard(step, "MatMul", _transposed(step, 0, "A"), _transposed(step, 1, "B"))
    )


def _transposed(step: Step, slot: int, letter: str) -> Fact:
    shape = step.input(slot).shape
    if shape and len(shape) > 2 and step.attribute(f"transBatch{letter}"):
        shape = (*shape[1:-1], shape[0], shape[-1])
    if shape and len(shape) > 1 and step.attribute(f"trans{letter}"):
        shape = (*shape[:-2], shape[-1], shape[-2])
    return Fact(step.dtype(slot), shape)


@rule(MICROSOFT, "FusedGemm", "GemmFloat8")
def _fused_gemm(step: Step) -> Outputs:
    dtype = DTYPES.get(step.attribute("dtype", 1)) if step.op_type == "GemmFloat8" else step.dtype(0)
    return Fact(dtype, as_standard(step, "Gemm", step.input(0), step.input(1)))


@rule(MICROSOFT, "FusedConv", "NhwcFusedConv")
def _fused_conv(step: Step) -> Outputs:
    is_last = step.op_type == "NhwcFusedConv"
    return Fact(step.dtype(0), windowed(step, "Conv", step.input(1), channels_last=is_last))


@rule(MICROSOFT, "NhwcConv")
def _nhwc_conv(step: Step) -> Outputs:
    return Fact(step.dtype(0), windowed(step, "Conv", channels_first(step.input(1)), channels_last=True))


@rule(MICROSOFT, "NhwcMaxPool", "MaxpoolWithMask")
def _max_pool(step: Step) -> Outputs:
    return Fact(step.dtype(0), windowed(step, "MaxPool", channels_last=step.op_type == "NhwcMaxPool"))


@rule(MICROSOFT, "GridSample", "GatherND", "Range")
def _later_made_standard(step: Step) -> Outputs:
    if step.op_type == "Range" and not step.has(2):
        step = Step("Range", 1, [*step.inputs[:2], Fact(step.dtype(0), (), (1,))], {}, 1)
    return Fact(step.dtype(0), as_standard(step, step.op_type, *step.inputs))


@rule(MICROSOFT, "ExpandDims")
def _expand_dims(step: Step) -> Outputs:
    shape, axis = step.shape(0), scalar(step, 1)
    if not isinstance(axis, int):
        return Fact(step.dtype(0), (None,) * (len(shape) + 1))
    axis = axis_in(axis, len(shape) + 1)
    return Fact(step.dtype(0), (*shape[:axis], 1, *shape[axis:]))


@rule(MICROSOFT, "CDist")
def _distances(step: Step) -> Outputs:
    return Fact(step.dtype(0), (ranked(step, 0, 2)[0], ranked(step, 1, 2)[0]))


@rule(MICROSOFT, "CropAndResize")
def _crop_and_resize(step: Step) -> Outputs:
    return Fact(step.dtype(0), (ranked(step, 1, 2)[0], ranked(step, 0, 4)[1], *step.elements(3)))


@rule(MICROSOFT, "UnfoldTensor")
def _unfold(step: Step) -> Outputs:
    shape, size = list(step.shape(0)), required(step, "size")
    axis = axis_in(step.attribute("dim", -1), len(shape))
    shape[axis] = (shape[axis] - size) // (step.attribute("step") or 1) + 1
    return Fact(step.dtype(0), (*shape, size))


@rule(MICROSOFT, "Unique")
def _unique(step: Step) -> Outputs:
    step.needs_data = True
    return [Fact(step.dtype(0), (None,)), step.like(0, "int64"), Fact("int64", (None,))]


@rule(MICROSOFT, "MurmurHash3")
def _murmur_hash(step: Step) -> Outputs:
    return step.like(0, "uint32" if step.attribute("positive", 1) else "int32")


@rule("", "Crop")
def _crop(step: Step) -> Outputs:
    batch, channels, height, width = ranked(step, 0, 4)
    if len(border := required(step, "border")) != 4:
        raise NotKnownError
    left, top, right, bottom = border
    kept: tuple[Size, ...] = step.attribute("scale") or (height - top - bottom, width - left - right)
    return Fact(step.dtype(0), (batch, channels, *kept))
