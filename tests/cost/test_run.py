"""Control flow, calls and the peak of activations. A product of x [2, 3] and w [3, 3] takes 18 MACs."""

import numpy as np
import pytest
from onnx import AttributeProto, helper

from tests.build import BOOL, INT64, function, graph, model, node, port, tensor
from tests.cost.costing import answers
from viewer.cost import unknown

W = tensor("w", np.eye(3))
LOCAL = {"": 18, "local": 1}


def branching(inputs, stored):
    once = graph([node("MatMul", "x w", "a")], [], "a")
    twice = graph([node("MatMul", "x w", "b"), node("MatMul", "b w", "d")], [], "d")
    return model([node("If", "c", "y", "if", then_branch=once, else_branch=twice)], inputs, "y", stored)


def test_an_if_counts_the_branch_taken_or_else_the_costlier(tmp_path):
    taken = answers(branching(["x"], [W, tensor("c", True, bool)]), tmp_path).overview().macs
    assert (taken.value, taken.notes) == (18, [])
    either = answers(branching(["x", port("c", [], BOOL)], [W]), tmp_path)
    assert either.overview().macs.value == 36
    assert "costlier branch" in either.overview().macs.notes[0]
    rows = either.tables().nodes
    assert [(row.inside, row.macs) for row in rows] == [(None, 36), *[("n:if", 18)] * 3]
    assert rows[0].parameters == 9


def looping(inputs, stored, step="MatMul", going="Identity"):
    nodes = [node(going, "go", "on"), node(step, "s w" if step == "MatMul" else "s", "t")]
    body = graph(nodes, [port("i", [], INT64), port("go", [], BOOL), "s"], "on t")
    stored = [W, tensor("c", True, bool), *stored]
    return model([node("Loop", "n c x", "y", "loop", body=body)], inputs, "y", stored)


def test_a_loop_counts_only_when_its_trips_are_known(tmp_path):
    five, fed = [tensor("n", 5, np.int64)], ["x", port("n", [], INT64)]
    assert answers(looping(["x"], five), tmp_path).overview().macs.value == 90
    for proto in (looping(fed, []), looping(["x"], five, going="Not")):
        found = answers(proto, tmp_path).overview()
        assert [(gap.reason, gap.keys) for gap in found.macs.gaps] == [(unknown.OPEN_TRIPS, ["n:loop"])]
        assert next(row.macs for row in found.operators if row.op_type == "MatMul") is None
    assert answers(looping(fed, [], step="Relu"), tmp_path).overview().macs.value == 0


def test_a_scan_runs_once_for_each_slice(tmp_path):
    body = graph([node("MatMul", "s w", "t")], "s", "t")
    proto = model([node("Scan", "x", "y", body=body, num_scan_inputs=1)], [port("x", ["n", 2, 3])], "y", [W])
    assert answers(proto, tmp_path).overview().macs.set_dims == ["n"]
    assert answers(proto, tmp_path, n=4).overview().macs.value == 72


def test_each_call_has_its_own_shapes_and_attributes(tmp_path):
    inner = node("Einsum", "a a", "b")
    inner.attribute.append(helper.make_attribute_ref("equation", AttributeProto.STRING, ref_attr_name="how"))
    calls = [
        node("F", "x", "p", domain="local", how="ij,kj->ik"),
        node("F", "x", "q", domain="local", how="ij,ik->jk"),
        node("F", "q", "y", domain="local", how="ij,ik->jk"),
    ]
    found = answers(
        model(calls, opsets=LOCAL, functions=[function("F", [inner], attributes=["how"])]), tmp_path
    )
    assert [row.macs for row in found.tables().nodes] == [12, 18, 27] * 2
    assert found.overview().macs.value == 57


def test_calls_that_double_at_each_level_are_not_expanded(tmp_path, monkeypatch):
    monkeypatch.setattr("viewer.cost.tables._MOST_CALLED_ROWS", 100)
    functions = [function("F0", [node("MatMul", "a a", "b")])]
    for level in range(40):
        twice = [node(f"F{level}", "a", "c", domain="local"), node(f"F{level}", "c", "b", domain="local")]
        functions.append(function(f"F{level + 1}", twice))
    proto = model(
        [node("F40", "x", "y", domain="local")], [port("x", [2, 2])], opsets=LOCAL, functions=functions
    )
    found = answers(proto, tmp_path)
    assert found.overview().macs.value == found.tables().nodes[0].macs == 8 * 2**40
    assert "no rows" in found.tables().notes[0]


def test_recursion_is_unknown(tmp_path):
    endless = function("F", [node("F", "a", "b", domain="local")])
    proto = model([node("F", "x", "y", domain="local")], opsets=LOCAL, functions=[endless])
    assert [gap.reason for gap in answers(proto, tmp_path).overview().macs.gaps] == [unknown.NOT_FOLLOWED]


WIDEN = [
    node("Concat", "a a a", "c", "widen", axis=0),
    node("Relu", "c", "d", "relu"),
    node("ReduceMax", "d", "b"),
]


@pytest.mark.parametrize(
    ("nodes", "peak", "key"),
    [
        # `a` is 24 bytes, and is gone by the time that the two of 72 are held.
        (WIDEN, 72 + 72, "n:relu"),
        ([*WIDEN, node("Add", "a b", "e")], 24 + 72 + 72, "n:relu"),
        ([node("F", "a", "b", "call", domain="local")], 24 + 72 + 72, "n:call"),
        # What follows from weights alone is no activation.
        ([node("Transpose", "w", "t"), node("MatMul", "a t", "b", "product")], 24 + 24, "n:product"),
        ([node("Cast", "a", "b", "cast", to=10)], 24 + 12, "n:cast"),
    ],
)
def test_peak_activations(nodes, peak, key, tmp_path):
    proto = model(nodes, "a", "b", [W], opsets=LOCAL, functions=[function("F", WIDEN)])
    found = answers(proto, tmp_path).overview()
    assert (found.peak_activation_bytes.value, found.peak_key) == (peak, key)


def test_a_peak_with_a_value_of_unknown_size_is_only_a_floor(tmp_path):
    found = answers(model([node("NonZero", "x", "y")]), tmp_path)
    peak = found.overview().peak_activation_bytes
    assert (peak.value, peak.at_least, peak.gaps[0].keys) == (None, 24, ["v:y"])
    assert found.tables().nodes[0].activation_bytes is None
