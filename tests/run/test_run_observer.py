"""What a run sees, against NumPy and against ONNX Runtime running the whole model."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

from bench.running import differing_outputs
from tests.build import function, graph, model, node, opened, port, tensor
from tests.models import real_model
from tests.redefined import ZERO, redefined_constants
from viewer.compare.diff import compare
from viewer.ir import Keys
from viewer.run import divergence as gaps
from viewer.run.distance import judge
from viewer.run.feeds import Feeds, make_feeds
from viewer.run.observer import Observer
from viewer.run.records import Divergence

X = np.array([[1, 2, 3], [4, 5, 6]], np.float32)
LOWEST = np.finfo(np.float32).min


def observer(source, **values):
    feeds = Feeds(values, dict.fromkeys(values, "given")) if values else make_feeds(source)
    return Observer(source, Keys(source.model), feeds, 0)


def ran(proto, folder, **values):
    watching = observer(opened(proto, folder), **values)
    results = {value.name: result for value, result in watching.values()}
    return watching.report(), results


def test_a_planted_log_of_a_negative_number_is_the_first_nan(tmp_path):
    nodes = [
        node("Sqrt", "logs", "y", "later"),
        node("Sub", "x w", "shifted", "shift"),
        node("Log", "shifted", "logs", "planted"),
    ]
    report, _ = ran(model(nodes, initializers=[tensor("w", 2.5)]), tmp_path, x=X)
    assert (report.first_nan.node.name, report.first_nan.node.op_type) == ("planted", "Log")
    assert report.first_nan.message == "2 of 6 elements are NaN, from finite inputs."
    assert report.first_nan.inputs[0].holds == "[-1.5, -0.5, 0.5, 1.5, 2.5, 3.5]"
    logs = next(seen for seen in report.values if seen.name == "logs")
    expected = np.log([0.5, 1.5, 2.5, 3.5])
    assert (logs.min, logs.max, logs.mean) == pytest.approx((expected[0], expected[-1], expected.mean()))


def test_a_nan_in_a_weight_or_an_input_is_told_as_such(tmp_path):
    proto = model([node("Add", "x w", "y", "add")], initializers=[tensor("w", [1, np.nan, 1])])
    assert "from the stored w" in ran(proto, tmp_path, x=X)[0].first_nan.message
    given = ran(proto, tmp_path, x=X * np.nan)[0].first_nan
    assert (given.node, given.value.name) == (None, "x")


@pytest.mark.parametrize(
    ("culprit", "is_mask"),
    [
        ([node("Greater", "x two", "far"), node("Where", "far minus x", "t", "it")], True),
        ([node("Min", "x floor", "low"), node("Add", "low floor", "t", "it")], True),
        ([node("Sub", "x two", "d"), node("Div", "x d", "t", "it")], False),
        ([node("Floor", "x", "f"), node("Sub", "f f", "zero"), node("Log", "zero", "t", "it")], False),
    ],
)
def test_a_mask_is_told_from_an_accident(tmp_path, culprit, is_mask):
    stored = [tensor("two", 2), tensor("minus", -np.inf), tensor("floor", LOWEST)]
    report, _ = ran(model([*culprit, node("Add", "t x", "y")], initializers=stored), tmp_path, x=X)
    assert [event.node.name for event in report.masks] == ["it"] * is_mask
    assert (report.first_infinity and report.first_infinity.node.name) == (None if is_mask else "it")


def test_an_overflow_after_a_mask_is_still_found(tmp_path):
    nodes = [node("Add", "x mask", "a", "masked"), node("Mul", "a big", "b"), node("Exp", "b", "y", "exp")]
    stored = [tensor("mask", [0, 0, -np.inf]), tensor("big", 100)]
    report, _ = ran(model(nodes, initializers=stored), tmp_path, x=X)
    assert (report.masks[0].node.name, report.first_infinity.node.name) == ("masked", "exp")


def test_a_failure_names_the_node_and_keeps_what_came_before(tmp_path):
    nodes = [node("Relu", "x", "a"), node("Reshape", "a to", "b", "misfit"), node("Neg", "b", "y")]
    report, _ = ran(model(nodes, initializers=[tensor("to", [4, 2], np.int64)]), tmp_path, x=X)
    assert report.failure.node.name == "misfit"
    assert [(each.name, each.type) for each in report.failure.inputs] == [
        ("a", "float32[2, 3]"),
        ("to", "int64[2]"),
    ]
    assert "cannot be reshaped" in report.failure.message
    assert ".h:" not in report.failure.message
    assert ([seen.name for seen in report.values], report.nodes_run) == (["x", "a"], 1)


def test_a_failure_in_a_branch_names_the_node_inside(tmp_path):
    branch = graph([node("Reshape", "x to", "b", "deep")], [], "b")
    choice = node(
        "If", "yes", "y", "choice", then_branch=branch, else_branch=graph([node("Neg", "x", "c")], [], "c")
    )
    stored = [tensor("to", [4, 2], np.int64), tensor("yes", True, bool)]
    failure = ran(model([choice], initializers=stored), tmp_path, x=X)[0].failure
    assert (failure.path[0].name, failure.node.name) == ("choice", "deep")


def test_no_node_is_blamed_for_an_opset_that_the_runtime_lacks(tmp_path):
    failure = ran(model([node("Relu", "x", "y")], opsets={"": 999}), tmp_path)[0].failure
    assert failure.node is None
    assert "999" in failure.message


def test_every_kind_of_value_passes_between_stretches(tmp_path, monkeypatch):
    monkeypatch.setattr("viewer.run.stepper._STEP_NODES", 1)
    nodes = [
        node("Cast", "x", "half", to=TensorProto.BFLOAT16),
        node("Cast", "half", "back", to=TensorProto.FLOAT),
        node("Cast", "back", "text", to=TensorProto.STRING),
        node("Cast", "text", "read", to=TensorProto.FLOAT),
        node("SplitToSequence", "read", "rows"),
        node("Constant", [], "one", value_int=1),
        node("SequenceAt", "rows one", "row"),
        node("twice", "row", "y", domain="local"),
    ]
    functions = [function("twice", [node("Add", "a a", "b")])]
    proto = model(nodes, outputs="y one", functions=functions, opsets={"": 18, "local": 1})
    report, results = ran(proto, tmp_path, x=X)
    assert report.failure is None
    np.testing.assert_array_equal(results["half"], X.astype(ml_dtypes.bfloat16), strict=True)
    assert (results["y"].tolist(), results["one"].tolist()) == ([[8, 10, 12]], 1)


def test_optional_and_sequence_inputs_are_generated(tmp_path):
    floats = helper.make_tensor_type_proto(TensorProto.FLOAT, ["n"])
    inputs = [
        helper.make_value_info("maybe", helper.make_optional_type_proto(floats)),
        helper.make_value_info("list", helper.make_sequence_type_proto(floats)),
    ]
    nodes = [node("OptionalGetElement", "maybe", "a"), node("SequenceInsert", "list a", "y")]
    assert ran(model(nodes, inputs), tmp_path)[0].outputs[0].type == "sequence of 3: float32[16]"


def test_values_are_let_go(tmp_path):
    nodes = [node("Neg", f"v{step}", f"v{step + 1}") for step in range(60)]
    watching = observer(opened(model(nodes, [port("v0", [1 << 20])], "v60"), tmp_path))
    most = max(sum(held.nbytes for held in watching.stepper.live.values()) for _ in watching.values())
    assert 8 << 20 <= most <= 40 << 20  # All 61 take 244 MiB.


@pytest.mark.parametrize("name", ["silero_vad", "llama32_dynamo"])
def test_the_outputs_are_those_of_a_whole_run(name):
    assert differing_outputs(real_model(name)) == []


def test_errors_are_those_worked_out_by_hand():
    def judged(old, new, dtype=np.float32):
        judge(gap := Divergence("", "", None, "", ""), np.array(old, np.float32), np.array(new, dtype), 1e-4)
        return gap

    gap = judged([3, 4, -np.inf], [4, 3, -np.inf])
    assert (gap.max_error, gap.relative_error, gap.cosine) == pytest.approx((1, 2**0.5 / 5, 24 / 25))
    assert judged([1, np.nan], [1, np.nan], np.float16).verdict == "close"
    assert judged([1, 2], [1, np.nan]).verdict == judged([1, 2], [[1, 2]]).verdict == "apart"
    assert judged([1, 2], [1, 2], np.uint8).verdict == "not_comparable"


@pytest.mark.parametrize("room", [0, 1 << 20])
def test_models_in_another_order_part_at_the_changed_node(tmp_path, monkeypatch, room):
    monkeypatch.setattr(gaps, "_WAITING_BYTES", room)

    def version(factor, order):
        first = [node("Neg", "x", "a", "neg"), node("Abs", "x", "b", "abs"), node("Mul", "x w", "c", "mul")]
        nodes = [*first[::order], node("Sum", "a b c", "y", "sum")]
        (folder := tmp_path / str(factor)).mkdir()
        return opened(model(nodes, initializers=[tensor("w", factor)]), folder)

    old, new = version(2, 1), version(3, -1)
    both = gaps.Lockstep(observer(old, x=X), observer(new, x=X), compare(old, new).values, 1e-4, tmp_path)
    list(both.values())
    assert {gap.name: gap.relative_error for gap in both.report().values} == pytest.approx(
        {"x": 0, "a": 0, "b": 0, "c": 0.5, "y": 0.5}
    )
    assert both.report().first_apart.node.name == "mul"


def test_the_last_constant_of_a_name_is_read(tmp_path):
    _, results = ran(redefined_constants(), tmp_path, x=ZERO)
    assert [results[name].tolist() for name in "pqr"] == [[3], [3], [3]]


def test_a_sparse_output_has_the_runtimes_numbers(tmp_path):
    sparse = helper.make_sparse_tensor(tensor("y", [5, 7]), tensor("", [1, 4], np.int64), [2, 3])
    output = helper.make_sparse_tensor_value_info("y", TensorProto.FLOAT, [2, 3])
    source = opened(model([], [], [output], sparse_initializer=[sparse]), tmp_path)
    assert differing_outputs(source.path) == []
