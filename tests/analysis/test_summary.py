import numpy as np

from tests.build import model, node, opened, port, tensor
from viewer.analysis.shapes import infer_shapes
from viewer.analysis.summary import summarize, summary_text


def summary(proto, folder):
    source = opened(proto, folder)
    return summarize(source, infer_shapes(source))


def test_weights_of_every_kind(tmp_path):
    nodes = [
        node("Constant", "", "c", value=tensor("", np.ones(5), np.float16)),
        node("ConstantOfShape", "dims", "made"),
        node("LinearRegressor", "x", "y", domain="ai.onnx.ml", coefficients=[1.0, 2.0, 3.0]),
    ]
    found = summary(model(nodes, initializers=[tensor("dims", [4, 6], np.int64)]), tmp_path)
    assert (found["parameters"], found["weight_bytes"]) == (5 + 2 + 3, 10 + 16 + 12)
    assert (found["generated_parameters"], found["macs"]) == (24, None)


def test_macs(tmp_path):
    nodes = [
        node("Conv", "x k", "a", group=2),
        node("ConvTranspose", "a k", "b", group=2),
        node("MatMul", "b b", "c"),
        node("Flatten", "c", "d"),
        node("Gemm", "d w", "y", transB=1),
    ]
    stored = [tensor("k", np.ones((6, 2, 3, 3))), tensor("w", np.ones((7, 100)))]
    found = summary(model(nodes, [port("x", [1, 4, 5, 5])], "y", stored), tmp_path)
    assert found["macs"] == 54 * 18 + 54 * 18 + 100 * 5 + 700
    assert summary(model(nodes, [port("x", ["n", 4, 5, 5])], "y", stored), tmp_path)["macs"] is None


def test_text_cannot_steer_the_terminal(tmp_path):
    assert "\\x1b[2J  float32[2, 3]" in summary_text(summary(model([], ["\x1b[2J"]), tmp_path))
