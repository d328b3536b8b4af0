"""Quantised weights against their source. ONNX Runtime's quantisers and kernels give the expected values."""

import json

import numpy as np
import pytest
from onnx import helper

from tests.compared import save_weighted
from tests.serving import run_viewer
from viewer.compare.quantised import quantised_weights
from viewer.formats.registry import open_document
from viewer.ir import Keys
from viewer.runtimes.onnxruntime import ONNX_RUNTIME
from viewer.tensors.elements import finish
from viewer.tensors.view import stored_view

RANDOM = np.random.default_rng(0)
K, N = 40, 6


def weight_in_runtime(path):
    return ONNX_RUNTIME.session(str(path), optimise=False).run(None, {"x": np.eye(K, dtype="f")})[0]


def n_bits_model(path, bits, zero_points):
    blocks = -(-K // 16)
    weights = {
        "w_Q": RANDOM.integers(0, 256, (N, blocks, 2 * bits), np.uint8),
        "scales": RANDOM.random(N * blocks, "f"),
    }
    if zero_points == "packed":
        weights["zero"] = RANDOM.integers(0, 256, N * -(-blocks * bits // 8), np.uint8)
    elif zero_points == "float":
        weights["zero"] = RANDOM.random((N, blocks), "f") * 8
    settings = {"K": K, "N": N, "bits": bits, "block_size": 16}
    return save_weighted(
        path,
        [helper.make_node("MatMulNBits", ["x", *weights], ["y"], domain="com.microsoft", **settings)],
        **weights,
    )


def rows(old, new):
    old, new = open_document(old), open_document(new)
    return quantised_weights(old, Keys(old.model), new, Keys(new.model))


@pytest.mark.parametrize(
    ("bits", "zero_points"), [(4, None), (4, "packed"), (4, "float"), (8, "packed"), (2, None)]
)
def test_the_real_values_of_matmulnbits_are_those_that_the_runtime_uses(bits, zero_points, tmp_path):
    document = open_document(path := n_bits_model(tmp_path / "q.onnx", bits, zero_points))
    finish((view := stored_view(document, Keys(document.model), "v:w_Q")).prepare())
    assert view.real.shape == (N, K)
    np.testing.assert_allclose(view.real.read(0, N * K).reshape(N, K).T, weight_in_runtime(path), atol=1e-4)


def test_a_transposed_weight_is_measured_against_the_source_of_its_name(tmp_path):
    real = weight_in_runtime(new := n_bits_model(tmp_path / "q.onnx", 4, "packed"))
    source = real + RANDOM.normal(0, 3, real.shape).astype("f")
    (row,) = rows(
        save_weighted(tmp_path / "f.onnx", [helper.make_node("MatMul", ["x", "w"], ["y"])], w=source), new
    )
    assert row.relative_error == pytest.approx(np.linalg.norm(real - source) / np.linalg.norm(source), 1e-4)
    assert row.max_difference == pytest.approx(np.abs(real - source).max(), 1e-4)


def test_the_command_ranks_renamed_weights_and_does_not_invent_a_source(tmp_path):
    a, b, stranger = RANDOM.normal(size=(3, K, K)).astype("f")
    products = [
        helper.make_node("MatMul", *ends)
        for ends in ((["x", "a"], ["h"]), (["h", "b"], ["i"]), (["i", "c"], ["y"]))
    ]
    old = save_weighted(tmp_path / "f.onnx", products, a=a, b=b, c=np.ones((K, K), "f"))
    weights, nodes, expected = {}, [], {}
    for at, (name, array, scale) in enumerate((("a", a, 0.05), ("b", b, 0.5), ("c", stranger, 0.05))):
        weights |= {f"t{at}": (codes := np.round(array / scale).astype(np.int8)), f"s{at}": np.float32(scale)}
        nodes.append(helper.make_node("DequantizeLinear", [f"t{at}", f"s{at}"], [name]))
        expected[name] = pytest.approx(np.linalg.norm(codes * scale - array) / np.linalg.norm(array), 1e-4)
    new = save_weighted(tmp_path / "q.onnx", nodes + products, **weights)
    found = json.loads(run_viewer("diff", old, new, "--json").stdout)["weights_quantised"]
    assert [(row["name"], row["source"], row["relative_error"]) for row in found] == [
        ("t1", "b", expected["b"]),
        ("t0", "a", expected["a"]),
        ("t2", None, None),
    ]
    assert rows(new, new) == []
