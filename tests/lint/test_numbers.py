import numpy as np
from onnx import helper

from tests.build import model, node, port, tensor
from tests.lint.examining import findings_of, one, problems


def holding(weight):
    outputs = [port("y", weight.dims, weight.data_type)]
    return model([node("Neg", "w", "y", "reader")], [], outputs, [weight])


def test_every_slice_is_searched_and_only_on_request(tmp_path):
    data = np.zeros(200_000, np.float32)
    data[[0, 199_999]], data[70_000], data[[5, 140_000, 140_001]] = np.nan, -np.inf, [1e5, -3e9, 65520]
    made = holding(tensor("w", data))
    assert problems(findings_of(made, tmp_path)) == set()
    findings = findings_of(made, tmp_path, weights=True)
    assert one(findings, "nan-weight")["message"] == '"w": 2 of 200,000 values are NaN.'
    assert "1 of 200,000" in one(findings, "infinite-weight")["message"]
    assert "3 of 200,000" in one(findings, "float16-overflow")["message"]
    assert "3e+09" in one(findings, "float16-overflow")["message"]
    assert {(each["severity"], *each["keys"]) for each in findings[:3]} == {("warning", "n:reader")}


def test_what_rounds_to_the_largest_float16_does_not_overflow(tmp_path):
    assert np.isfinite(np.float16(65519.0))
    for weight in (
        tensor("w", [65519.0]),
        tensor("w", [65504.0], np.float16),
        tensor("w", [10**9], np.int64),
    ):
        assert problems(findings_of(holding(weight), tmp_path, weights=True)) == set()


def test_constants_and_sparse_tensors_are_searched(tmp_path):
    sparse = helper.make_sparse_tensor(tensor("w", [np.nan]), tensor("at", [7], np.int64), [10**6, 10**6])
    nodes = [node("Constant", [], "y", "listed", value_floats=[1.0, np.nan])]
    made = model(nodes, [], "y w", sparse_initializer=[sparse])
    findings = findings_of(made, tmp_path, weights=True)
    assert {key for each in findings if each["rule"] == "nan-weight" for key in each["keys"]} == {
        "v:w",
        "n:listed",
    }
