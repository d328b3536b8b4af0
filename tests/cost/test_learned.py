"""Which stored tensors are parameters. Real models are held to the count of their framework."""

import numpy as np
import onnx
import pytest

from tests.build import opened, tensor
from tests.cost.costing import Answers, answers
from tests.models import real_model
from viewer.edit.stripped import stripped_source
from viewer.formats.onnx import read
from viewer.grouping import Structure
from viewer.ir import Keys
from viewer.tensors.weights import weights

_T5_EMBEDDING = 32128 * 512


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("smollm", 134_515_008),
        ("whisper_encoder", 8_208_384),
        ("whisper_decoder", 29_552_256),
        ("whisper_merged", 29_552_256),
        ("t5_encoder", 18_881_280 + _T5_EMBEDDING),
        ("t5_merged", 25_175_808 + _T5_EMBEDDING),
        ("wav2vec2", 94_396_320 - 768),  # The embedding of masked frames is only used in training.
        (
            "resnet18",
            11_689_512 - 4_800,
        ),  # Each BatchNorm channel's weight and bias are folded into one bias.
        ("minilm", 22_713_216 - 384 * 385),  # The pooler is not exported.
        ("minilm_q8", 22_713_216 - 384 * 385),
    ],
)
def test_the_count_of_the_framework(name, expected):
    assert sum(weight.parameters for weight in weights(read(real_model(name)).model)) == expected


@pytest.mark.parametrize("name", ["rfb", "keras_rnn", "llama32_dynamo"])
def test_a_copy_without_weights_has_the_same_count(name):
    source = read(real_model(name))
    original, copy = (
        [w.parameters for w in weights(each.model)] for each in (source, stripped_source(source))
    )
    assert sum(original) == sum(copy) > 0


def test_generated_weights_complete_resnet50():
    found = Answers(read(real_model("resnet50"))).overview()
    assert found.parameters + found.generated_parameters == 25_557_032


def parsed(body, **stored):
    """A stored tensor is given by its shape, or by its shape and type."""
    header = '<ir_version: 10, opset_import: ["": 23, "com.microsoft": 1]>'
    proto = onnx.parser.parse_model(f"{header} g (float[1, 4, 8] x, int64[4] i, bool c) => (y) {{ {body} }}")
    for name, given in stored.items():
        shape, dtype = given if isinstance(given, tuple) else (given, np.float32)
        proto.graph.initializer.append(tensor(name, np.ones(shape), dtype))
    return proto


ROTATE = "a, b = Split<axis = -1, num_outputs = 2>(x) n = Neg(b) r = Concat<axis = -1>(n, a)"
LOOP = """y, z = Loop(i, c, h, w) <body = b (int64 n, bool go, float[] s, float[] v) => (on, t, u) {
    on = Identity(go) t = MatMul(s, v) u = Identity(v) }>"""
BRANCH = "b () => (float[] r) { r = MatMul(x, w) }"
BROADCAST = "k = Constant<value = int64[{}}}>() u = {}(m, k) a = Add(x, u) y = Softmax(a)"
CASES = {
    "float16": ("v = Cast<to = 1>(w) y = Mul(x, v)", {"w": ([8], np.float16)}, "w"),
    "literals": ("a = Add(x, e) y = Pow(a, p)", {"e": [], "p": [1]}, ""),
    "a literal before a product": ("a = Where(c, z, x) y = MatMul(x, a)", {"z": [1]}, ""),
    "one channel": ("y = Conv(x, w, b)", {"w": [1, 4, 3], "b": [1]}, "w b"),
    "one column": ("a = MatMul(x, w) d = Add(b, a) y = Add(d, e)", {"w": [8, 1], "b": [1], "e": [1]}, "w b"),
    "slope": ("y = PRelu(x, w)", {"w": [1]}, "w"),
    "batch norm": ("y = BatchNormalization(x, w, b, m, v)", {key: [4] for key in "wbmv"}, "w b"),
    "standardising": ("a = Sub(x, m) y = Div(a, s)", {"m": [8], "s": [8]}, ""),
    "resize": ('y = Resize(x, "", s)', {"s": [3]}, ""),
    "int32 positions": ("a = Slice(p, i, i) y = Gather(w, a)", {"p": ([9], np.int32), "w": [9, 8]}, "w"),
    "qdq": (
        "v = DequantizeLinear(w, s, z) d = DequantizeLinear(b, s) y = Gemm(x, v, d)",
        {"w": ([8, 3], np.int8), "s": [3], "z": ([3], np.int8), "b": ([3], np.int32)},
        "w b",
    ),
    "dequantised by arithmetic": (
        "a = Cast<to = 1>(w) b = Sub(a, z) v = Mul(b, s) y = MatMul(x, v)",
        {"w": ([8, 3], np.uint8), "s": [3], "z": [3]},
        "w",
    ),
    "mask": ("a = Slice(m, i, i) b = Add(x, a) y = Softmax(b)", {"m": [1, 1, 8, 8]}, ""),
    "mask as a condition": ("a = Cast<to = 9>(m) y = Where(a, x, x)", {"m": ([4, 8], np.uint8)}, ""),
    "mask operand": ("y = Attention(x, x, x, m)", {"m": [4, 4]}, ""),
    "bias of each head": ("a = Add(x, b) y = Softmax(a)", {"b": [1, 2, 8, 8]}, "b"),
    "mask of each window": (BROADCAST.format("2] {0, 2", "Unsqueeze"), {"m": [4, 8, 8]}, ""),
    "reshaped mask": (BROADCAST.format("4] {-1, 1, 8, 8", "Reshape"), {"m": [4, 64]}, ""),
    "unsqueezed bias of each head": (BROADCAST.format("1] {0", "Unsqueeze"), {"m": [4, 8, 8]}, "m"),
    "square table of biases": (BROADCAST.format("3] {4, 4, 4", "Reshape"), {"m": [8, 8]}, "m"),
    "looked-up biases": (
        "g = Gather(m, i) " + BROADCAST.format("3] {-1, 8, 8", "Reshape").replace("(m,", "(g,"),
        {"m": [15, 6]},
        "m",
    ),
    "bias table": ("a = Gather(b, i) y = Attention(x, x, x, a)", {"b": [9, 4]}, "b"),
    "bias of classes": ("a = Add(x, b) y = Softmax(a)", {"b": [8]}, "b"),
    "rotary operator": ("y = RotaryEmbedding(x, k, s, i)", {"k": [9, 4], "s": [9, 4]}, ""),
    "rotary tables": (
        f"{ROTATE} u = Gather(k, i) v = Gather(s, i) p = Mul(x, u) q = Mul(r, v) y = Add(p, q)",
        {"k": [9, 8], "s": [9, 8]},
        "",
    ),
    "learned mixing": (
        "r = Slice(x, i, i) p = Mul(x, k) q = Mul(r, s) y = Add(p, q)",
        {"k": [8], "s": [8]},
        "k s",
    ),
    "frequencies": ("a = Mul(x, f) s = Sin(a) k = Cos(a) y = Add(s, k)", {"f": [8]}, ""),
    "snake activation": ("a = Mul(x, w) y = Sin(a)", {"w": [8]}, "w"),
    "tied": ("a = Gather(w, i) t = Transpose(w) y = MatMul(a, t)", {"w": [9, 8]}, "w"),
    "both branches": (f"y = If(c) <then_branch = {BRANCH}, else_branch = {BRANCH}>", {"w": [8, 3]}, "w"),
    "loop state": (LOOP, {"h": [1, 8], "w": [8, 8]}, "w"),
}


@pytest.mark.parametrize(("body", "stored", "learned"), CASES.values(), ids=CASES)
def test_use_decides(tmp_path, body, stored, learned):
    found = list(weights(opened(parsed(body, **stored), tmp_path).model))
    assert [weight.name for weight in found if weight.parameters] == learned.split()
    assert len(found) == len(stored) + body.count("Constant")


TABLE = np.arange(600.0).reshape(50, 12)
SQUARE = TABLE[:12]


@pytest.mark.parametrize(
    ("table", "head", "copies"),
    [
        (TABLE, TABLE.T, 1),
        (TABLE, TABLE, 1),
        (SQUARE, SQUARE.T, 1),
        (SQUARE, SQUARE, 1),
        (TABLE, TABLE.reshape(12, 50), 2),
        (TABLE, np.vstack([TABLE[:-1], -TABLE[-1:]]).T, 2),
        (0 * TABLE, 0 * TABLE.T, 2),
    ],
)
def test_a_tied_embedding_that_is_stored_twice_counts_once(tmp_path, table, head, copies):
    proto = parsed("a = Gather(w, i) y = MatMul(a, h)")
    proto.graph.initializer.extend([tensor("w", table, np.float32), tensor("h", head, np.float32)])
    found = answers(proto, tmp_path).overview()
    assert (found.parameters, found.weight_bytes) == (copies * table.size, 8 * table.size)


@pytest.mark.parametrize("use", ["Add", "LayerNormalization"])
@pytest.mark.parametrize(("producer", "expected"), [("pytorch", 24), ("paddle", 27)])
def test_a_constant_node_is_a_weight_unless_the_exporter_stores_those_apart(
    tmp_path, use, producer, expected
):
    proto = parsed(f"a = MatMul(x, w) k = Constant<value = float[3] {{1, 2, 3}}>() y = {use}(a, k)", w=[8, 3])
    proto.producer_name = producer
    assert answers(proto, tmp_path).overview().parameters == expected


@pytest.mark.parametrize(
    ("use", "expected"),
    [("MatMul(x, m)", 32), ("Add(x, m)", 0), ("Concat<axis = 0>(x, m)", 0), ("MatMul(m, x)", 0)],
)
def test_only_generated_weights_are_told(tmp_path, use, expected):
    proto = parsed(f"s = Constant<value = int64[2] {{8, 4}}>() m = ConstantOfShape(s) y = {use}")
    assert answers(proto, tmp_path).overview().generated_parameters == expected


@pytest.mark.parametrize("name", ["llama32_dynamo", "llama32_script"])
def test_an_rms_norm_has_only_its_weights(name):
    model = read(real_model(name)).model
    structure = Structure(model, Keys(model))
    structure.children(model.main)
    (weight,) = (value for value in model.values if value.name.endswith("model.norm.weight"))
    assert structure.parent(weight.uses[0].node).parameters == 32
