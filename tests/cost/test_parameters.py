"""Packed weights, and weights that calls pass on, counted alike wherever parameters are shown."""

import re

import numpy as np
import onnx
import pytest

from tests.build import model, named, node, tensor
from tests.cost.costing import answers
from tests.inspector.details.panels import Panels

OPSETS = 'opset_import: ["": 21, "com.microsoft": 1, "ai.onnx.ml": 3, "my": 1]'
N_BITS = "com.microsoft.MatMulNBits<K = 24, N = 4, bits = 4, block_size = 16>"
"""Its weight is uint8[4, 2, 8]: 64 bytes, with room for 128 numbers, hold 96."""


def parsed(body, *functions, shape=(4, 2, 8), dtype=np.uint8):
    """A model with the initializer `w`, unless `shape` is None."""
    bodies = "".join(f'<domain: "my", {OPSETS}> {function}' for function in functions)
    inputs = "float[1, 24] x, float[?] s, int64 i, bool c"
    proto = onnx.parser.parse_model(f"<ir_version: 10, {OPSETS}> g ({inputs}) => (y) {{ {body} }} {bodies}")
    if shape is not None:
        proto.graph.initializer.append(tensor("w", np.ones(shape), dtype))
    return proto


def counted(proto, folder):
    """The parameters, once the overview, both tables and the model's panel are seen to agree."""
    answered = answers(proto, folder)
    found, tables = answered.overview(), answered.tables()
    assert sum(row.parameters for row in found.precisions) == found.parameters
    assert sum(row.parameters for row in tables.weights) == found.parameters
    assert sum(row.parameters for row in tables.nodes if row.inside is None) == found.parameters
    facts = [item for section in Panels.of(proto, folder)("")["sections"] for item in section["items"]]
    (shown,) = (item for item in facts if item.get("label") == "parameters")
    assert (shown.get("note") or shown["text"]) == f"{found.parameters:,}"
    return found.parameters


@pytest.mark.parametrize(
    ("call", "shape", "expected"),
    [
        ("QMoE(x, s, w)", (2, 8, 12), 2 * 8 * 24),
        ("QMoE<expert_weight_bits = 8>(x, s, w)", (2, 8, 24), 2 * 8 * 24),
        ("QMoE<expert_weight_bits = 3>(x, s, s, s, s, s, s, s, w)", (2, 8, 9), 2 * 8 * 24),
        (
            "QMoE<expert_weight_bits = 8, fc2_expert_weight_bits = 2>(x, s, s, s, s, w)",
            (2, 24, 2),
            2 * 24 * 8,
        ),
        ('QMoE<quant_type = "nvfp4">(x, s, w)', (2, 8, 12), 2 * 8 * 24),
        ("QMoE(x, s, s, s, s, s, s, s, s, s, s, w)", (2, 8), 0),
        ("MatMulNBitsMlp<K = 24, N = 4, block_size = 16>(x, s, s, s, s, s, w)", (4, 2, 8), 96),
        ("MatMulNBitsQkv<K = 24, Nq = 8, Nkv = 4, block_size = 16>(x, s, s, w)", (8, 2, 8), 192),
        ("MatMulNBitsQkv<K = 24, Nq = 8, Nkv = 4, block_size = 16>(x, s, s, s, s, s, w)", (4, 2, 8), 96),
        ("MatMulNBitsQLoRA<K = 24, N = 4, lora_block_size = 16>(x, s, s, w)", (3, 2, 8), 3 * 24),
        ("MatMulBlockQuantizedFp4Weight(x, w)", (4, 12), 96),
        ("MatMulPacked<K = 32, N = 4>(x, w)", (4, 18), 128),
        ("GatherPacked<K = 32>(w, i)", (4, 18), 128),
    ],
)
def test_each_packed_operand(tmp_path, call, shape, expected):
    assert counted(parsed(f"y = com.microsoft.{call}", shape=shape), tmp_path) == expected


def test_a_packed_weight_is_shown_as_its_numbers(tmp_path):
    proto = parsed(f"y = {N_BITS}(x, w, s)")
    answered = answers(proto, tmp_path)
    assert [(row.dtype, row.bytes) for row in answered.overview().precisions] == [("int4", 64)]
    assert [(row.dtype, row.shape) for row in answered.tables().weights] == [("int4", "[4, 24]")]
    panels = Panels.of(proto, tmp_path)
    weight = named(panels.source, "w")
    assert panels.rows(panels.keys.of(weight), "tensor")["unpacks to"]["text"] == "int4[4, 24]"
    operand = panels.rows(panels.keys.of(weight.uses[0].node), "inputs")["B"]
    assert (operand["detail"], operand["note"]) == ("int4[4, 24]", "packed in uint8[4, 2, 8]")


def test_dequantize_packed(tmp_path):
    body = 'v = DequantizePacked<format = "gguf:q5_0", shape = [3, 64]>(w) y = MatMul(x, v)'
    proto = parsed(body, shape=(6 * 22,))
    assert counted(proto, tmp_path) == 192
    panels = Panels.of(proto, tmp_path)
    rows = panels.rows(panels.keys.of(named(panels.source, "w")), "tensor")
    assert (rows["elements"]["text"], rows["parameters"]["text"]) == ("132", "192")


def test_stacked_blocks_of_every_format_in_the_specification(tmp_path):
    if not onnx.defs.has("DequantizePacked"):
        pytest.skip("this onnx has no DequantizePacked")
    formats = re.findall(
        r"\| (gguf:\w+) \| \w+ \| (\d+) \| (\d+) \|", onnx.defs.get_schema("DequantizePacked").doc
    )
    assert formats
    for name, numbers, size in formats:
        body = f'v = Gather(w, i) y = DequantizePacked<format = "{name}", shape = [{numbers}]>(v)'
        assert answers(parsed(body, shape=(3, int(size))), tmp_path).overview().parameters == 3 * int(numbers)


@pytest.mark.parametrize(
    ("settings", "dtype", "words"),
    [("bits = 3", np.uint8, 4), ("bits = 4", np.uint32, 2), ("radix = 3, group_size = 5", np.uint8, 2)],
)
def test_unpack_leaves_out_padding(tmp_path, settings, dtype, words):
    body = f"n = Constant<value = int64 {{9}}>() y = Unpack<{settings}>(w, n)"
    assert counted(parsed(body, shape=(5, words), dtype=dtype), tmp_path) == 5 * 9


LINEAR = f"Linear (a, b, t) => (o) {{ o = {N_BITS}(a, b, t) }}"
SIZED = """Sized <k, n, width: int = 4> (a, b, t) => (o) {
    o = com.microsoft.MatMulNBits<K: int = @k, N: int = @n, bits: int = @width, block_size = 16>(a, b, t) }"""
BRANCH = f"b () => (float[] r) {{ r = {N_BITS}(x, w, s) }}"


@pytest.mark.parametrize(
    ("body", "functions"),
    [
        ("y = my.Linear(x, w, s)", [LINEAR]),
        ("h = my.Linear(x, w, s) y = my.Linear(h, w, s)", [LINEAR]),
        ("y = my.Outer(w, x, s)", ["Outer (b, a, t) => (o) { o = my.Linear(a, b, t) }", LINEAR]),
        ("y = my.Sized<k = 24, n = 4>(x, w, s)", [SIZED]),
        (f"v = my.Pass(w) y = {N_BITS}(x, v, s)", ["Pass (a) => (o) { o = Identity(a) }"]),
        (f"v = Identity(w) u = Reshape(v, s) y = {N_BITS}(x, u, s)", []),
        (f"y = If(c) <then_branch = {BRANCH}, else_branch = {BRANCH}>", []),
        (
            f"""k, y = Loop(i, c, w) <body = b (int64 n, bool go, uint8[] v) => (on, u, r) {{
                on = Identity(go) u = Identity(v) r = {N_BITS}(x, v, s) }}>""",
            [],
        ),
    ],
)
def test_a_packed_weight_is_followed_to_its_reader(tmp_path, body, functions):
    assert counted(parsed(body, *functions), tmp_path) == 96


@pytest.mark.parametrize(
    "body",
    [
        f"v = Gather(w, i) y = {N_BITS}(x, v, s)",
        f"y = Scan(w) <num_scan_inputs = 1, body = b (uint8[] v) => (float[] r) {{ r = {N_BITS}(x, v, s) }}>",
    ],
)
def test_stacked_layers_all_count(tmp_path, body):
    assert counted(parsed(body, shape=(3, 4, 2, 8)), tmp_path) == 3 * 96


def test_bytes_that_nothing_unpacks_count_as_stored(tmp_path):
    assert counted(parsed("y = my.Linear(w, x, s)", LINEAR), tmp_path) == 64
    assert counted(parsed("y = my.Linear(x, s, w)", LINEAR), tmp_path) == 0  # These are scales.
    assert counted(parsed("y = my.Again(w)", "Again (a) => (o) { o = my.Again(a) }"), tmp_path) == 64


SIX = "float[2, 3] {1, 2, 3, 4, 5, 6}"
BODY = "(a) => (o) { k = Constant<value: tensor = @w>() o = MatMul(a, k) }"
DENSE = f"Dense <w> {BODY}"
BLOB = "uint8[4, 2, 8] {" + ", ".join("1" * 64) + "}"
PACKED = """Packed <w, k> (a, t) => (o) { b = Constant<value: tensor = @w>()
    o = com.microsoft.MatMulNBits<K: int = @k, N = 4, bits = 4, block_size = 16>(a, b, t) }"""


@pytest.mark.parametrize(
    ("body", "functions", "parameters", "size"),
    [
        (f"y = my.Dense<w = {SIX}>(x)", [DENSE], 6, 24),
        (f"h = my.Dense<w = {SIX}>(x) y = my.Dense<w = {SIX}>(h)", [DENSE], 12, 48),
        ("h = my.Dense(x) y = my.Dense(h)", [f"Dense <w: tensor = {SIX}> {BODY}"], 6, 24),
        (
            f"y = my.Twice<v = {SIX}>(x)",
            [
                "Twice <v> (a) => (o) { h = my.Dense<w: tensor = @v>(a) o = my.Dense<w: tensor = @v>(h) }",
                DENSE,
            ],
            6,
            24,
        ),
        (
            "y = my.Fit<w = [1.0, 2.0], slope = 0.5>(x)",
            [
                """Fit <w, slope> (a) => (o) { h = LeakyRelu<alpha: float = @slope>(a)
                    o = ai.onnx.ml.LinearRegressor<coefficients: floats = @w>(h) }"""
            ],
            2,
            8,
        ),
        (f"y = my.Packed<w = {BLOB}, k = 24>(x, s)", [PACKED], 96, 64),
    ],
)
def test_a_weight_in_an_attribute_of_a_call(tmp_path, body, functions, parameters, size):
    proto = parsed(body, *functions, shape=None)
    assert counted(proto, tmp_path) == parameters
    assert answers(proto, tmp_path).overview().weight_bytes == size


def test_a_group_counts_as_the_model_does(tmp_path):
    nodes = [
        node("Dense", "x", "a", "/block/dense/Dense", domain="my", w=tensor("", np.ones((2, 3)))),
        node("Linear", "a w x", "b", "/block/linear/Linear", domain="my"),
        node("Relu", "b", "c", "/block/Relu"),
        node("Relu", "c", "d", "/head/Relu"),
        node("Neg", "d", "y", "/head/Neg"),
    ]
    made = parsed("y = Relu(x)", DENSE, LINEAR)
    proto = model(
        nodes, initializers=made.graph.initializer, functions=made.functions, opsets={"": 21, "my": 1}
    )
    group, _ = answers(proto, tmp_path).structure.find("m:block")
    assert group.parameters == counted(proto, tmp_path) == 6 + 96
