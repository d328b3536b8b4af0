"""Models that load, and fail on every input or on some."""

from contextlib import closing

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

from tests.build import BOOL, INT64, function, graph, model, node, opened, port, tensor
from viewer.edit.stripped import write_stripped
from viewer.formats.onnx import read
from viewer.ir.sizes import Sizes
from viewer.runtimes.loader import Loader
from viewer.shapes import refine_shapes
from viewer.targets import judge, target_named
from viewer.targets.refusals import plain

NINE = [tensor("nine", [9], np.int64)]
PICK = node("Gather", "x nine", "y", "pick")
FLAG = port("flag", (), BOOL)
LISTED = 'operators = ["Conv", "Gather", "If", "Loop", "Identity", "Relu"]'


def errors(verdict):
    blamed = {part.name for each in verdict.findings if each.severity == "error" for part in each.nodes}
    return verdict.verdict, blamed


def branch(name, is_faulty):
    made = node("Gather", "x nine", name, name) if is_faulty else node("Relu", "x", name)
    return graph([made], [], [port(name, None)])


def with_if(then, otherwise, inputs=("x", FLAG), initializers=()):
    choice = node("If", "flag", "y", then_branch=branch("a", then), else_branch=branch("b", otherwise))
    return model([choice], inputs, initializers=[*NINE, *initializers])


def with_loop(nodes, inputs, initializers):
    ends = [port("i", (), INT64), port("go", (), BOOL)], [port("on", (), BOOL), port("a", None)]
    body = graph([node("Identity", "go", "on"), *nodes], *ends)
    weights = [*NINE, tensor("true", True, bool), *initializers]
    return model([node("Loop", "trips true", "y", body=body)], inputs, initializers=weights)


def wrong_channels(batch=1):
    weights = [tensor("w", np.ones((64, 3, 3, 3)))]
    return model([node("Conv", "x w", "y", "conv")], [port("x", (batch, 5, 6, 6))], initializers=weights)


@pytest.mark.parametrize("target", ["onnxruntime", "openvino", "onnxruntime==1.20", LISTED])
@pytest.mark.parametrize("batch", [1, "N"])
def test_operands_that_do_not_fit(batch, target, judged, tmp_path):
    assert errors(judged(opened(wrong_channels(batch), tmp_path), target)) == ("no", {"conv"})


def test_operands_that_do_not_fit_in_a_copy_without_weights(judged, tmp_path):
    write_stripped(opened(wrong_channels(), tmp_path), tmp_path / "copy.onnx", weights=False, traces=False)
    assert errors(judged(read(tmp_path / "copy.onnx"))) == ("no", {"conv"})


def test_a_constant_index_out_of_range(judged, tmp_path):
    source = opened(model([PICK], initializers=NINE), tmp_path)
    assert errors(judged(source)) == errors(judged(source, LISTED)) == ("no", {"pick"})
    lenient = judged(source, "openvino")  # It gives zeros.
    assert (lenient.verdict, [each.nodes[0].name for each in lenient.findings]) == ("unknown", ["pick"])


def test_a_fault_in_a_function(judged, tmp_path):
    body = function("F", [node("Gather", "a i", "b", "pick")], "a i")
    call = node("F", "x nine", "y", domain="local")
    made = model([call], initializers=NINE, functions=[body], opsets={"": 18, "local": 1})
    assert errors(judged(opened(made, tmp_path))) == ("no", {"pick"})


@pytest.mark.parametrize("target", ["onnxruntime", LISTED])
@pytest.mark.parametrize(
    ("then", "otherwise", "expected"),
    [(True, True, ("no", {"a", "b"})), (True, False, ("unknown", set())), (False, True, ("unknown", set()))],
)
def test_a_fault_in_a_branch_that_an_input_chooses(then, otherwise, expected, target, judged, tmp_path):
    assert errors(judged(opened(with_if(then, otherwise), tmp_path), target)) == expected


@pytest.mark.parametrize(("flag", "expected"), [(True, "no"), (False, "yes")])
def test_a_fault_in_a_branch_that_a_constant_chooses(flag, expected, judged, tmp_path):
    made = with_if(True, False, "x", [tensor("flag", flag, bool)])
    assert judged(opened(made, tmp_path)).verdict == expected


def test_a_fault_in_a_loop_that_need_not_run(judged, tmp_path):
    pick = [node("Gather", "x nine", "a", "pick")]
    always = with_loop(pick, "x", [tensor("trips", 2, np.int64)])
    assert errors(judged(opened(always, tmp_path))) == ("no", {"pick"})
    assert judged(opened(with_loop(pick, ["x", port("trips", (), INT64)], []), tmp_path)).verdict == "unknown"


def test_a_default_that_a_caller_can_replace_proves_nothing(judged, tmp_path):
    made = model([PICK], ["x", port("nine", (1,), INT64)], initializers=NINE)
    inputs = {"x": np.ones((2, 3), np.float32), "nine": np.array([0])}
    assert onnxruntime.InferenceSession(made.SerializeToString()).run(None, inputs)
    assert judged(opened(made, tmp_path)).verdict == "unknown"


def test_a_failure_on_generated_inputs_alone_is_no_proof(judged, tmp_path):
    made = model([node("Reshape", "x target", "y", "reshape")], ["x", port("target", (2,), INT64)])
    verdict = judged(opened(made, tmp_path))
    (finding,) = verdict.findings
    assert (verdict.verdict, finding.severity, finding.nodes[0].name) == ("unknown", "warning", "reshape")


@pytest.mark.parametrize("name", ["norm", ""])
@pytest.mark.parametrize(("size", "expected"), [(3, "no"), ("N", "unknown")])
def test_a_failure_that_only_a_run_shows(size, expected, name, judged, tmp_path):
    # The scale is constant, and fits only a last size of 2.
    weights = [tensor("scale", [1, 1])]
    nodes = [node("Relu", "x", "t"), node("LayerNormalization", "t scale", "y", name)]
    verdict = judged(opened(model(nodes, [port("x", (2, size))], initializers=weights), tmp_path))
    assert verdict.verdict == expected
    assert [part.op_type for each in verdict.findings for part in each.nodes] == ["LayerNormalization"]


def test_a_run_that_does_not_end(tmp_path):
    made = with_loop([node("Relu", "x", "a")], "x", [tensor("trips", 2**62, np.int64)])
    source = opened(made, tmp_path)
    with closing(Loader("onnxruntime", 300)) as loader:
        loader.seconds = 0.3
        verdict = judge(source, refine_shapes(source, Sizes()), target_named("onnxruntime"), loader=loader)
    assert (verdict.verdict, "did not end in time" in verdict.summary) == ("unknown", True)


def test_a_fault_of_the_optimiser_names_its_node(judged, tmp_path):
    nodes = [
        node("Clip", "x lo hi", "a", "harmless"),
        node("Abs", "a", "b"),
        node("Relu", "b", "c"),
        node("Clip", "c lo hi", "d", "limit"),
        node("Neg", "d", "y"),
    ]
    bounds = [tensor("lo", -2, np.float64), tensor("hi", 3, np.float64)]
    made = model(nodes, [port("x", dtype=TensorProto.DOUBLE)], initializers=bounds)
    verdict = judged(opened(made, tmp_path))
    assert errors(verdict) == ("no", {"limit"})
    assert "loads with optimisation off" in verdict.summary


@pytest.mark.parametrize("is_sparse", [True, False])
def test_no_cast_is_advised_for_a_sparse_operand(is_sparse, judged, tmp_path):
    product = node("SparseToDenseMatMul", "w x", "y", "product", domain="com.microsoft")
    made = model([product], opsets={"": 18, "com.microsoft": 1})
    if is_sparse:
        weight = helper.make_sparse_tensor(tensor("w", [1]), tensor("", [0], np.int64), [2, 2])
        made.graph.sparse_initializer.append(weight)
    else:
        made.graph.initializer.append(onnx.numpy_helper.from_array(np.eye(2, dtype=np.float32), "w"))
    (finding,) = judged(opened(made, tmp_path)).findings
    assert ("reads a sparse initializer as dense" in finding.message) == is_sparse
    assert "sparse input" in finding.fix


def test_inputs_too_large_for_a_trial_run(judged, tmp_path):
    verdict = judged(opened(model([node("Relu", "x", "y")], [port("x", (20_000, 20_000))]), tmp_path))
    assert (verdict.verdict, "was not run" in verdict.summary) == ("unknown", True)


@pytest.mark.parametrize("function", ["Compute", "virtual ort::Status ort::Grid<T>::Compute(Context*) const"])
def test_a_message_loses_its_function_and_keeps_its_brackets(function):
    assert plain(f"grid.cc:12 {function} the batch (1) must be 2") == "the batch (1) must be 2"
