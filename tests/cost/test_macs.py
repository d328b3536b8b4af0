"""Each figure is worked out by hand from the operator's definition."""

import numpy as np
import pytest
from onnx import TensorProto

from tests.build import graph, model, node, port, tensor
from tests.cost.costing import Answers, answers
from tests.models import real_model
from viewer.cost import unknown
from viewer.formats.onnx import read

_TYPES = {"f": TensorProto.FLOAT, "u": TensorProto.UINT8, "i": TensorProto.INT32}
_MORE = {"com.microsoft.nchwc": 1, "ai.onnx.preview": 1}
_GROUPED = {"num_heads": 4, "kv_num_heads": 2}
_STORED = {"s": 1.0, "z": np.uint8(0)}


def one_node(op_type, operands, **attributes):
    """Operands are like `f2x3` (float32), `u4` (uint8), `s` (a scale), `z` (a zero point) or `-`.

    `=7` is a stored int32, `#7` an int64, and `yes` and `no` are booleans.
    """
    domain, _, op_type = op_type.rpartition(".")
    names, inputs, stored = [], [], []
    for slot, word in enumerate(operands.split()):
        names.append(name := "" if word == "-" else f"in{slot}")
        if word in _STORED:
            stored.append(tensor(name, _STORED[word], np.uint8 if word == "z" else np.float32))
        elif word in ("yes", "no"):
            stored.append(tensor(name, [word == "yes"], np.bool_))
        elif word[0] == "#":
            stored.append(tensor(name, int(word[1:]), np.int64))
        elif word[0] == "=":
            stored.append(tensor(name, int(word[1:]), np.int32))
        elif name:
            dims = [int(dim) if dim.isdigit() else None if dim == "?" else dim for dim in word[1:].split("x")]
            inputs.append(port(name, dims, _TYPES[word[0]]))
    domain = {"ms": "com.microsoft", "ml": "ai.onnx.ml", "nchwc": "com.microsoft.nchwc"}.get(domain, domain)
    made = node(op_type, names, "y", "it", domain=domain, **attributes)
    return model([made], inputs, "y", stored, opsets={"": 23, "com.microsoft": 1, "ai.onnx.ml": 3} | _MORE)


CASES = [
    # Output elements, times the channels of a group, times the kernel.
    ("Conv", "f1x3x8x8 f4x3x3x3 f4", {}, 4 * 6 * 6 * 3 * 9),
    ("Conv", "f2x4x8x8 f6x2x3x3", {"group": 2, "strides": [2, 2], "pads": [1] * 4}, 2 * 6 * 4 * 4 * 2 * 9),
    ("Conv", "f1x8x10 f8x1x3", {"group": 8, "dilations": [2]}, 8 * 6 * 3),
    ("ConvInteger", "u1x3x8x8 u4x3x3x3", {}, 3888),
    ("QLinearConv", "u1x3x8x8 s z u4x3x3x3 s z s z", {}, 3888),
    ("ms.QLinearConv", "u1x8x8x3 s z u4x3x3x3 s z s z", {"channels_last": 1}, 3888),
    ("ms.FusedConv", "f1x3x8x8 f4x3x3x3", {"activation": "Relu"}, 3888),
    ("ms.NhwcConv", "f1x8x8x2 f4x3x3x2", {}, 4 * 6 * 6 * 2 * 9),
    # Input elements, times the filters of a group, times the kernel. The stride adds nothing.
    ("ConvTranspose", "f1x4x5x5 f4x3x2x2", {"strides": [2, 2]}, 100 * 3 * 4),
    ("ConvTranspose", "f1x4x5x5 f4x3x2x2", {"group": 2}, 100 * 3 * 4),
    ("MatMul", "f2x3 f3x5", {}, 30),
    ("MatMul", "f7x1x2x3 f4x3x5", {}, 7 * 4 * 30),
    ("MatMul", "f3 f3", {}, 3),
    ("MatMul", "f3 f4x3x5", {}, 60),
    ("MatMul", "f4x2x3 f3", {}, 24),
    ("MatMulInteger", "u2x3 u3x5", {}, 30),
    ("QLinearMatMul", "u2x3 s z u3x5 s z s z", {}, 30),
    ("ms.DynamicQuantizeMatMul", "f2x3 u3x5 s", {}, 30),
    ("ms.MatMulIntegerToFloat", "u2x3 u3x5 s s", {}, 30),
    ("ms.FusedMatMul", "f4x3x2 f4x5x3", {"transA": 1, "transB": 1}, 120),
    ("ms.FusedMatMul", "f3x4x2 f4x3x5", {"transA": 1, "transBatchA": 1}, 120),
    ("ms.MatMulNBits", "f2x7x64 u10x2x16 f20", {"K": 64, "N": 10, "bits": 4, "block_size": 32}, 14 * 640),
    ("Gemm", "f3x2 f5x3 f5", {"transA": 1, "transB": 1}, 30),
    ("ms.QGemm", "u2x3 s z u3x5 s z", {}, 30),
    ("ml.LinearRegressor", "f2x3", {"coefficients": [1.0] * 6, "targets": 2}, 12),
    ("Einsum", "f2x4x5x8 f2x4x7x8", {"equation": "bhid, bhjd -> bhij"}, 2 * 4 * 5 * 7 * 8),
    ("Einsum", "f2x3 f3x5", {"equation": "ij,jk"}, 30),
    ("Einsum", "f6x1x2x3 f4x3x5", {"equation": "...ij,...jk->...ik"}, 24 * 30),
    ("Einsum", "f2x3 f3x5 f5x7", {"equation": "ij,jk,kl->il"}, 2 * 3 * 5 + 2 * 5 * 7),
    ("Einsum", "f4 f5", {"equation": "i,j->ij"}, 20),
    ("Einsum", "f2x3", {"equation": "ij->ji"}, 0),
    # Steps, batch, directions, gates, hidden size, then input plus hidden size.
    ("LSTM", "f5x2x3 f1x16x3 f1x16x4", {"hidden_size": 4}, 5 * 2 * 4 * 4 * (3 + 4)),
    ("LSTM", "f5x2x3 f2x16x3 f2x16x4", {"hidden_size": 4, "direction": "bidirectional"}, 2 * 1120),
    ("ms.DynamicQuantizeLSTM", "f5x2x3 u1x3x16 u1x4x16", {"hidden_size": 4}, 1120),
    ("GRU", "f5x2x3 f1x12x3 f1x12x4", {"hidden_size": 4}, 5 * 2 * 3 * 4 * 7),
    ("RNN", "f5x2x3 f1x4x3 f1x4x4", {"hidden_size": 4}, 5 * 2 * 4 * 7),
    # Batch, query heads, queries, keys, then a key's size plus a value's.
    ("Attention", "f2x4x5x8 f2x2x7x8 f2x2x7x6", {}, 2 * 4 * 5 * 7 * (8 + 6)),
    ("Attention", "f2x5x32 f2x7x16 f2x7x12", {"q_num_heads": 4, "kv_num_heads": 2}, 3920),
    ("Attention", "f2x4x1x8 f2x4x1x8 f2x4x1x8 - f2x4x9x8 f2x4x9x8", {}, 2 * 4 * 1 * 10 * 16),
    ("ms.MultiHeadAttention", "f2x5x32 f2x7x32 f2x7x24", {"num_heads": 4}, 3920),
    ("ms.MultiHeadAttention", "f2x5x4x3x8", {"num_heads": 4}, 2 * 4 * 5 * 5 * 16),
    ("ms.MultiHeadAttention", "f2x1x32 f2x1x32 f2x1x32 - - - f2x4x9x8 f2x4x9x8", {"num_heads": 4}, 1280),
    (
        "ms.GroupQueryAttention",
        "f2x1x32 f2x1x16 f2x1x16 f2x2x99x8 f2x2x99x8 i2 =10",
        {"num_heads": 4, "kv_num_heads": 2},
        1280,
    ),
    # The projection to queries, keys and values comes first.
    ("ms.Attention", "f2x5x16 f16x96 f96", {"num_heads": 4}, 10 * 16 * 96 + 2 * 4 * 5 * 5 * 16),
    ("ms.Attention", "f2x1x16 f16x96 f96 - f2x2x4x9x8", {"num_heads": 4}, 2 * 16 * 96 + 1280),
    ("ms.QAttention", "u2x5x16 u16x96 f96 s s", {"num_heads": 4}, 15360 + 3200),
    ("ai.onnx.preview.FlexAttention", "f2x4x5x8 f2x2x7x8 f2x2x7x6", {}, 3920),
    # 7 tokens, of sequences that are padded to 5.
    ("ms.PackedAttention", "f7x16 f16x96 f96 i2x5 i3", {"num_heads": 4}, 7 * 16 * 96 + 4 * 7 * 5 * 16),
    ("ms.PackedMultiHeadAttention", "f7x32 f7x32 f7x24 - i2x5 i3", {"num_heads": 4}, 4 * 7 * 5 * (8 + 6)),
    ("ms.PackedMultiHeadAttention", "f7x4x3x8 - - - i2x5 i3", {"num_heads": 4}, 4 * 7 * 5 * 16),
    # One query and 10 keys: 9 in a buffer of 99 and a new one, or those of an encoder.
    ("ms.DecoderMaskedMultiHeadAttention", "f2x1x96 - - - - f2x4x99x8 f2x4x99x8 =9", {"num_heads": 4}, 1280),
    ("ms.DecoderMaskedMultiHeadAttention", "f2x1x32 f2x4x10x8 f2x4x10x8", {"num_heads": 4}, 1280),
    ("ms.SparseAttention", "f2x1x32 f2x1x16 f2x1x16 f2x2x99x8 f2x2x99x8 i1x3 i1x3 =10 i2", _GROUPED, 1280),
    ("ms.PagedAttention", "f2x64 - - f9x5x2x8 f9x5x2x8 i3 i2 i2x2", _GROUPED, 1280),
    ("ms.DynamicSparseAttention", "f2x1x32 f2x1x16 f2x1x16 - - - - i2x10 i2", _GROUPED, 1280),
    (
        "ms.SparsePagedAttention",
        "f2x32 f2x16 f2x16 f9x5x2x8 f9x5x2x8 i3 i2 i2x2 - i2x6 i2",
        _GROUPED | {"attention_mode": "local_plus_selected", "local_window_size": 4},
        1280,
    ),
    # Self-attention projects the new token three times. Cached cross-attention projects only the query.
    *[
        ("ms.DecoderAttention", f"f1x2x32 f7x2x32 f32x32 f32x64 f96 - f2x4x9x8 f2x4x9x8 {flags} no", {}, macs)
        for flags, macs in [
            ("no yes yes", 2 * 3 * 1024 + 1280),
            ("yes yes yes", 2 * 1024 + 2 * 4 * 9 * 16),
            ("yes no yes", 2 * 1024 + 14 * 2048 + 2 * 4 * 7 * 16),
        ]
    ],
    ("ms.QOrderedAttention", "u2x5x16 s s s s u16x32 u16x32 u16x32", {"num_heads": 4}, 15360 + 3200),
    ("ms.LongformerAttention", "f2x8x16 f16x48 f48 f2x8 f16x48 f48 i2x8", {}, 16 * 2 * 768 + 2 * 64 * 32),
    ("ms.QOrderedLongformerAttention", "u2x8x16 s u16x48 s f48 s s f2x8 u16x48", {}, 28672),
    # 10 tokens and states of 8 x 6. Two state heads are updated, and four query heads read them.
    (
        "ms.LinearAttention",
        "f2x5x32 f2x5x16 f2x5x12",
        {"q_num_heads": 4, "kv_num_heads": 2, "update_rule": "linear"},
        10 * 48 * (2 + 4),
    ),
    (
        "ms.LinearAttention",
        "f2x5x32 f2x5x16 f2x5x12 - f2x5x2 f2x5x2",
        {"q_num_heads": 4, "kv_num_heads": 2},
        10 * 48 * (2 + 2 + 4),
    ),
    ("ms.GatedDeltaNet", "f10x2x8 f10x2x8 f10x4x6", {}, 10 * 48 * 4 * 3),
    ("ms.GatedDeltaNet", "f10x56 - - - - - f1x4x6x8", {}, 10 * 48 * 4 * 3),
    ("ms.GatedRelativePositionBias", "f2x5x32 f32 f1x4x5x5 f8x6", {"num_heads": 4}, 10 * 4 * 8 * 6),
    # 10 tokens, each sent to k of 4 experts with a hidden size of 8 and an inner size of 16.
    ("ms.MoE", "f2x5x8 f10x4 f4x16x8 - f4x8x16", {"k": 2}, 10 * 2 * 2 * 128),
    ("ms.MoE", "f10x8 f10x4 f4x16x8 - f4x8x16 - f4x16x8", {}, 10 * 3 * 128),
    ("ms.QMoE", "f10x8 f10x4 u4x32x4 f4x32 - u4x8x8 f4x8", {"k": 2, "swiglu_fusion": 1}, 10 * 2 * 3 * 128),
    ("ms.QMoE", "f10x8 f10x4 u4x16x8 f4x16 - u4x8x16 f4x8", {"expert_weight_bits": 8}, 10 * 2 * 128),
    ("ms.MoEPacked", "f10x8 f10x4 u4x16x5 u4x16x5 u4x8x9", {"k": 2}, 10 * 2 * 3 * 128),
    # An FFT of 16 points has 4 stages of 8 complex products, each of 4 MACs. A real signal needs half.
    ("DFT", "f3x5x16x2", {}, 15 * 4 * 8 * 4),
    ("DFT", "f3x16x5x1 - #-3", {"onesided": 1}, 15 * 64),
    ("DFT", "f3x10x1 #16", {}, 3 * 64),
    ("DFT", "f3x9x2", {"inverse": 1, "onesided": 1}, 3 * 64),
    ("STFT", "f2x64x1 #8 f16", {}, 2 * 7 * 64),
    ("STFT", "f2x64x2 #8 - #16", {"onesided": 0}, 2 * 7 * 128),
    ("nchwc.Conv", "f1x3x8x8 f16x3x3x3", {}, 16 * 6 * 6 * 27),
    ("nchwc.ReorderInput", "f1x16x8x8", {}, 0),
    ("Softmax", "f2x3", {}, 0),
    ("ms.FastGelu", "f2x3", {}, 0),
]


@pytest.mark.parametrize(("op_type", "operands", "attributes", "expected"), CASES)
def test_one_operator(op_type, operands, attributes, expected, tmp_path):
    macs = answers(one_node(op_type, operands, **attributes), tmp_path).overview().macs
    assert (macs.value, macs.gaps) == (expected, [])


@pytest.mark.parametrize(
    ("op_type", "operands", "reason"),
    [
        ("acme.Fused", "f2x3", unknown.NO_RULE),
        ("ms.MoE", "f2x3", unknown.MALFORMED),
        ("ms.AttnLSTM", "f2x3", unknown.NO_RULE),
        ("Det", "f3x3", unknown.NO_RULE),
        ("Scan", "f3x3", unknown.NO_RULE),
        ("MatMul", "f2x3 f4x5", unknown.AFTER_FAILURE),
        ("Einsum", "f2x3 f3x5", unknown.MALFORMED),
        ("LSTM", "f5x2x3", unknown.MALFORMED),
    ],
)
def test_an_unknown_is_never_zero(op_type, operands, reason, tmp_path):
    found = answers(one_node(op_type, operands), tmp_path).overview()
    assert (found.macs.value, found.operators[0].macs) == (None, None)
    assert [(gap.reason, gap.count, gap.keys) for gap in found.macs.gaps] == [(reason, 1, ["n:it"])]


def test_an_upper_bound_says_so(tmp_path):
    proto = one_node("ms.PagedAttention", "f2x64 - - f9x5x2x8 f9x5x2x8 i3 i2 i2x2", **_GROUPED)
    (note,) = answers(proto, tmp_path).overview().macs.notes
    assert "the most keys" in note


def test_flex_attention_with_a_score_function(tmp_path):
    scores = graph([node("Tanh", "s", "t")], [port("s", [2, 4, 5, 7])], [port("t", [2, 4, 5, 7])])
    proto = one_node("ai.onnx.preview.FlexAttention", "f2x4x5x8 f2x2x7x8 f2x2x7x6", score_mod=scores)
    assert answers(proto, tmp_path).overview().macs.value == 2 * 4 * 5 * 7 * (8 + 6)


def test_a_total_names_the_sizes_that_would_settle_it(tmp_path):
    proto = one_node("MatMul", "fbatchxnx3 f3x5")
    assert answers(proto, tmp_path).overview().macs.set_dims == ["batch", "n"]
    assert answers(proto, tmp_path, n=2).overview().macs.set_dims == ["batch"]
    assert answers(proto, tmp_path, n=2, batch=7).overview().macs.value == 210
    unnamed = answers(one_node("MatMul", "f?x3 f3x5"), tmp_path).overview().macs
    assert (unnamed.value, unnamed.set_dims, unnamed.set_shapes) == (None, [], ["in0"])


def test_no_size_settles_what_depends_on_the_data(tmp_path):
    nodes = [node("MatMul", "x w", "a"), node("Compress", "a c", "b", axis=0), node("MatMul", "b w", "y")]
    inputs = [port("x", [2, 3]), port("c", [2], TensorProto.BOOL)]
    macs = answers(model(nodes, inputs, "y", [tensor("w", np.eye(3))]), tmp_path).overview().macs
    assert (macs.value, macs.at_least, macs.set_dims) == (None, 18, [])
    assert [gap.reason for gap in macs.gaps] == [unknown.FROM_DATA]


def test_resnet50_has_its_published_cost():
    assert Answers(read(real_model("resnet50"))).overview().macs.value == pytest.approx(4.1e9, rel=0.02)


@pytest.mark.parametrize("name", ["minilm", "minilm_q8"])
def test_minilm_costs_the_same_quantised(name):
    layer = 128 * (4 * 384 * 384 + 2 * 384 * 1536) + 2 * 128 * 128 * 384
    found = Answers(read(real_model(name)), batch_size=1, sequence_length=128).overview()
    assert found.macs.value == 6 * layer == sum(row.macs for row in found.operators)
