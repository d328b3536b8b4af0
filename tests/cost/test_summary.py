import csv
import io

import numpy as np
import pytest

from tests.awkward import LARGE, WIRING
from tests.build import model, node, port, tensor
from tests.cost.costing import answers
from tests.hostile import named_badly
from viewer.cost.answers import NodeRow
from viewer.export.csv_table import csv_table
from viewer.export.info_text import info_text


def test_weights_of_every_kind(tmp_path):
    nodes = [
        node("Constant", "", "c", value=tensor("", np.ones(5), np.float16)),
        node("ConstantOfShape", "dims", "made"),
        node("MatMul", "x made", "unused"),
        node("LinearRegressor", "x", "y", domain="ai.onnx.ml", coefficients=[1.0, 2.0, 3.0]),
    ]
    answered = answers(model(nodes, initializers=[tensor("dims", [4, 6], np.int64)]), tmp_path)
    found = answered.summary()
    assert (found["parameters"], found["weight_bytes"]) == (5 + 3, 10 + 16 + 12)
    assert found["generated_parameters"] == 24
    precisions = [(row.dtype, row.parameters, row.bytes) for row in found["overview"].precisions]
    assert precisions == [("int64", 0, 16), ("float32", 3, 12), ("float16", 5, 10)]
    assert [row.kind for row in answered.tables().weights] == ["initializer", "constant", "attribute"]


def test_operators_have_their_resolved_versions_and_axes_their_sizes(tmp_path):
    nodes = [node("Relu", "x", "a"), node("Relu", "a", "b"), node("Odd", "b", "y", domain="acme")]
    proto = model(nodes, [port("x", ["batch", None, 3])], opsets={"": 12, "acme": 2})
    found = answers(proto, tmp_path, batch=4).overview()
    rows = [(row.domain, row.op_type, row.count, row.opset, row.version) for row in found.operators]
    assert rows == [("", "Relu", 2, 12, 6), ("acme", "Odd", 1, 2, None)]
    axes = [(axis.name, axis.size, [use.axis for use in axis.uses]) for axis in found.dynamic_axes]
    assert axes == [("batch", 4, [0]), ("n0", None, [1])]


def test_a_weight_is_labelled_by_its_reader_and_counted_once(tmp_path):
    nodes = [
        node("DequantizeLinear", "q scale", "w"),
        node("MatMul", "x w", "a", "/encoder/query/MatMul"),
        node("Relu", "a", "b", "/encoder/query/Relu"),
        node("MatMul", "b w", "y", "/head/MatMul"),
    ]
    stored = [tensor("q", np.eye(3), np.int8), tensor("scale", 1), tensor("spare", [1, 2])]
    found = answers(model(nodes, initializers=stored), tmp_path).tables()
    labels = ["encoder.query: MatMul B", "encoder.query: MatMul B, x_scale", "spare (unused)"]
    assert [row.label for row in found.weights] == labels
    assert [(row.parameters, row.weight_bytes) for row in found.nodes] == [(0, 0), (9, 13), (0, 0), (0, 0)]
    assert [row.activation_bytes for row in found.nodes] == [0, 24, 24, 24]


def test_the_text_says_what_is_not_counted_and_what_to_do(tmp_path):
    # No size gives 6,055 elements, so none is assumed.
    nodes = [node("MatMul", "x w", "a"), node("Tile", "a twice", "b"), node("Reshape", "b all", "y")]
    stored = [tensor("w", np.eye(3)), tensor("twice", [2, 1], np.int64), tensor("all", [6055], np.int64)]
    text = info_text(answers(model(nodes, [port("x", ["my n", 3])], "y", stored), tmp_path).summary())
    assert "not counted: 1 node whose sizes are not set (MatMul)" in text
    assert "--dim 'my n=N'" in text


def test_text_cannot_steer_the_terminal_or_a_spreadsheet(tmp_path):
    nodes = [node("Add", ["\x1b[2J", "\x1b"], "y", "=1+1,\x1b")]
    found = answers(model(nodes, [port("\x1b[2J", ["n\x1b"])], "y", [tensor("\x1b", 1)]), tmp_path)
    text = info_text(found.summary())
    assert "\\x1b[2J  float32[" in text
    assert "\x1b" not in text
    [row] = csv.DictReader(io.StringIO(csv_table(NodeRow, found.tables().nodes).decode()))
    assert (row["name"], row["macs"], row["activation_bytes"]) == ("'=1+1,\\x1b", "0", "")


@pytest.mark.parametrize("make", [named_badly, *(make for name, make in WIRING.items() if name not in LARGE)])
def test_awkward_models_have_every_answer(make, tmp_path):
    found = answers(make(), tmp_path)
    summary = found.summary()
    assert "Where the bytes are" in info_text(summary)
    assert summary["bytes"].root.bytes == summary["file_bytes"]
    assert len(found.tables().nodes) == summary["nodes"]


def test_packed_weights_count_as_what_they_unpack_to(tmp_path):
    """K = 40 takes two blocks of 32, of which the second is mostly padding."""
    nodes = [node("MatMulNBits", "x b s", "y", domain="com.microsoft", K=40, N=8, bits=4, block_size=32)]
    stored = [tensor("b", np.zeros((8, 2, 16)), np.uint8), tensor("s", np.ones(16))]
    made = model(nodes, [port("x", [1, 40])], "y", stored, opsets={"": 18, "com.microsoft": 1})
    found = answers(made, tmp_path).overview()
    assert (found.parameters, found.weight_bytes) == (40 * 8, 256 + 64)


def test_an_unnamed_axis_has_the_size_that_was_set(tmp_path):
    proto = model([node("Relu", "x", "y")], [port("x", [None, None])], [port("y", [None, None])])
    axes = answers(proto, tmp_path, n0=2, n1=5).overview().dynamic_axes
    assert [(axis.name, axis.size) for axis in axes] == [("n0", 2), ("n1", 5), ("", 2), ("", 5)]
