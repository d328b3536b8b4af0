"""ONNX Runtime's operators on quantised tensors."""

from __future__ import annotations

from viewer.shapes.facts import Fact
from viewer.shapes.rules.common import MICROSOFT, as_standard, ranked, required, windowed, with_last
from viewer.shapes.step import Outputs, Step, axis_in, rule


@rule(MICROSOFT, "QuantizeLinear")
def _quantize(step: Step) -> Outputs:
    return Fact(step.dtype(2) if step.has(2) else "uint8", step.input(0).shape)


@rule(MICROSOFT, "DequantizeLinear")
def _dequantize(step: Step) -> Outputs:
    return Fact(step.dtype(1), step.input(0).shape)


@rule(MICROSOFT, "QLinearAdd", "QLinearMul")
def _arithmetic(step: Step) -> Outputs:
    return Fact(step.dtype(0), step.broadcast(step.shape(0), step.shape(3)))


@rule(MICROSOFT, "QLinearWhere")
def _where(step: Step) -> Outputs:
    return Fact(step.dtype(1), step.broadcast(step.shape(0), step.shape(1), step.shape(4)))


@rule(MICROSOFT, "QLinearConcat")
def _concat(step: Step) -> Outputs:
    return Fact(step.dtype(1), as_standard(step, "Concat", *step.inputs[2::3]))


@rule(MICROSOFT, "QLinearAveragePool")
def _pool(step: Step) -> Outputs:
    return Fact(step.dtype(0), windowed(step, "AveragePool", channels_last=step.attribute("channels_last")))


@rule(MICROSOFT, "QLinearGlobalAveragePool")
def _global_pool(step: Step) -> Outputs:
    shape = step.shape(0)
    kept = (0, len(shape) - 1 if step.attribute("channels_last") else 1)
    return Fact(step.dtype(0), tuple(dim if axis in kept else 1 for axis, dim in enumerate(shape)))


@rule(MICROSOFT, "QLinearConv")
def _conv(step: Step) -> Outputs:
    shape = windowed(step, "Conv", step.input(3), channels_last=step.attribute("channels_last"))
    return Fact(step.dtype(7), shape)


@rule(MICROSOFT, "QGemm")
def _gemm(step: Step) -> Outputs:
    dtype = step.dtype(8) if step.has(8) else "float32"
    return Fact(dtype, as_standard(step, "Gemm", step.input(0), step.input(3)))


@rule(MICROSOFT, "DynamicQuantizeMatMul", "MatMulIntegerToFloat")
def _matmul_to_float(step: Step) -> Outputs:
    return Fact(step.dtype(2), as_standard(step, "MatMul", step.input(0), step.input(1)))


@rule(MICROSOFT, "MatMulInteger16")
def _matmul_16(step: Step) -> Outputs:
    dtypes = {step.dtype(0), step.dtype(1)}
    dtype = "int32" if "int16" in dtypes else "uint32" if dtypes == {"uint16"} else None
    return Fact(dtype, as_standard(step, "MatMul", step.input(0), step.input(1)))


@rule(MICROSOFT, "MatMulNBits", "MatMulBnb4", "MatMulPacked")
def _packed_matmul(step: Step) -> Outputs:
    """Take the weight's shape from the attributes K and N, because the stored weight is packed."""
    rows, columns = required(step, "K"), required(step, "N")
    if not step.attribute("transB", 1):
        rows, columns = columns, rows
    shape = as_standard(step, "MatMul", step.input(0), Fact(step.dtype(0), (rows, columns)))
    return Fact(step.dtype(0), shape) if shape else with_last(step, columns)


@rule(MICROSOFT, "GatherBlockQuantized")
def _gather(step: Step) -> Outputs:
    table = list(step.shape(0))
    axis = axis_in(step.attribute("gather_axis", 0), len(table))
    if step.dtype(0) is None:
        return None
    if step.dtype(0) == "uint8":
        table[-1] *= 8 // (step.attribute("bits") or 4)
    return Fact(step.dtype(2), (*table[:axis], *step.shape(1), *table[axis + 1 :]))


@rule(MICROSOFT, "DynamicQuantizeLSTM")
def _lstm(step: Step) -> Outputs:
    length, batch, _ = ranked(step, 0, 3)
    state = (2 if step.attribute("direction") == "bidirectional" else 1, batch, required(step, "hidden_size"))
    return [Fact(step.dtype(0), shape) for shape in ((length, *state), state, state)]
