"""Damage is planted in place of an edit, and verification must refuse it. Rounding must pass."""

import numpy as np
import pytest
from onnx import TensorProto

from tests.build import BOOL, INT64, graph, model, node, port, tensor
from viewer.edit.changes.dims import SetDims
from viewer.edit.changes.extract import Extract
from viewer.edit.changes.opset import ConvertOpset
from viewer.edit.verify.rounding import difference

HALF = TensorProto.FLOAT16


def simple(*nodes, shape=(4, 8), stored=(), dtype=TensorProto.FLOAT, more=()):
    return model(nodes, [port("x", shape, dtype), *more], [port("y", shape, dtype)], stored)


def unary(op_type, **options):
    return simple(node(op_type, "x", "y"), **options)


def scaled(factor):
    return simple(node("Mul", "x w", "y"), stored=[tensor("w", factor)])


def clipped(top):
    return simple(node("Clip", ["x", "", "top"], "y"), stored=[tensor("top", top)])


def branching(otherwise):
    yes, no = (graph([node(op, "x", op)], "", [port(op, (4, 8))]) for op in ("Sin", otherwise))
    return simple(node("If", "c", "y", then_branch=yes, else_branch=no), more=[port("c", (), BOOL)])


def noisy(second):
    draws = [node("RandomNormalLike", "x", name) for name in sorted({"a", second})]
    return simple(*draws, node("Add", ["a", second], "y"))


def reshaped(**attributes):
    nodes = [node("Shape", "x", "s"), node("Transpose", "x", "t"), node("Transpose", "t", "u")]
    flat = [node("Flatten", "u", "f", axis=0), node("Reshape", "f s", "y", **attributes)]
    return simple(*nodes, *flat, shape=("M", 3))


DAMAGE = {
    "a weight off by a thousandth": (scaled(2), scaled(2.002), "The output y differs"),
    "a lost Relu": (unary("Relu"), unary("Identity"), "The output y differs"),
    "a lost upper bound": (clipped(6), clipped(600), "The output y differs"),
    "the other branch": (branching("Cos"), branching("Tanh"), "The output y differs"),
    "merged random nodes": (noisy("b"), noisy("a"), "The output y differs"),
    "an overflow": (scaled(2), scaled(np.inf), "NaN or infinite in 32 of 32"),
    "a larger batch only": (
        unary("Identity", shape=("batch", 3)),
        simple(node("CumSum", "x axis", "y"), shape=("batch", 3), stored=[tensor("axis", 0, np.int64)]),
        "batch=2",
    ),
    "an invalid node": (unary("Relu"), simple(node("Relu", "x", "y", alpha=1.0)), "fails onnx's full check"),
    "no load": (
        unary("Relu"),
        simple(node("Relu", "x", "a", "twice"), node("Relu", "a", "y", "twice")),
        "does not load in ONNX Runtime",
    ),
    "a lost rank": (unary("Relu"), model([node("Relu", "x", "y")], [port("x", (4, 8))]), "no known rank"),
    "a renamed output": (
        unary("Relu"),
        model([node("Relu", "x", "z")], [port("x", (4, 8))], [port("z", (4, 8))]),
        "lost the output y",
    ),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_refused(refusal, replacing, name):
    original, damaged, words = DAMAGE[name]
    assert words in refusal(original, replacing(damaged))


def test_a_conversion_must_still_run_on_an_empty_input(refusal, replacing):
    assert "(M=0)" in refusal(reshaped(allowzero=1), replacing(reshaped(), ConvertOpset, opset=18))


def test_new_dims_must_not_change_results_at_the_old_ones(refusal, replacing):
    assert "differs" in refusal(unary("Sin"), replacing(unary("Cos", shape=("N", 8)), SetDims))


def test_a_cut_is_compared_with_the_values_inside_the_original(edit, refusal, replacing):
    whole = simple(node("Sin", "x", "a"), node("Abs", "a", "b"), node("Exp", "b", "y"))
    report = edit(whole, {"edit": "extract", "inputs": ["a"], "outputs": ["b"]})
    assert report["verdict"] == "verified" and "matches the original exactly" in report["verification"][0]
    edit.out.unlink()
    wrong = model([node("Relu", "a", "b")], [port("a", (4, 8))], [port("b", (4, 8))])
    assert "The output b differs" in refusal(whole, replacing(wrong, Extract))


def test_an_edit_that_was_asked_for_does_not_excuse_the_next(refusal, replacing):
    original = simple(node("LeakyRelu", "x", "y", "act"), shape=("N", 8))
    dims = {"edit": "set_dims", "dims": {"N": 4}}
    slope = {"edit": "set_attribute", "node": "act", "name": "alpha", "value": "0.5"}
    assert "differs" in refusal(original, slope, dims, replacing(unary("LeakyRelu")))
    assert "full check" in refusal(original, dims, replacing(simple(node("Relu", "x", "y", alpha=1.0))))


def test_an_unknown_rank_hides_no_other_fault(refusal, replacing):
    unsorted = model([node("Relu", "a", "y"), node("Relu", "x", "a")], [port("x", (4, 8))])
    assert "full check" in refusal(unary("Relu"), replacing(unsorted, Extract))


def test_an_earlier_file_stays_and_no_verify_writes(edit, replacing):
    edit.out.write_bytes(b"earlier")
    with pytest.raises(Exception, match="--no-verify"):
        edit(unary("Sin"), replacing(unary("Cos")))
    assert edit.out.read_bytes() == b"earlier"
    assert edit(unary("Sin"), replacing(unary("Cos")), verify=False)["verdict"] == "skipped"
    assert edit.out.read_bytes() == unary("Cos").SerializeToString()


@pytest.mark.parametrize(("dtype", "number"), [(np.float32, TensorProto.FLOAT), (np.float16, HALF)])
def test_a_fusion_is_within_rounding(edit, replacing, dtype, number):
    a, b = np.random.default_rng(0).normal(size=(2, 8, 8)).astype(dtype)
    stored = [tensor("a", a, dtype), tensor("b", b, dtype)]
    apart = simple(node("MatMul", "x a", "t"), node("MatMul", "t b", "y"), stored=stored, dtype=number)
    fused = simple(node("MatMul", "x w", "y"), stored=[tensor("w", a @ b, dtype)], dtype=number)
    report = edit(apart, replacing(fused))
    assert report["verdict"] == "verified" and "within rounding" in report["verification"][0]


def test_float16_inside_sets_the_tolerance_of_a_float32_output(edit, refusal, replacing):
    def halved(*factors):
        nodes = [node("Mul", f"t{at} w{at}", f"t{at + 1}") for at in range(len(factors))]
        casts = node("Cast", "x", "t0", to=HALF), node("Cast", f"t{len(factors)}", "y", to=TensorProto.FLOAT)
        stored = [tensor(f"w{at}", factor, np.float16) for at, factor in enumerate(factors)]
        return simple(casts[0], *nodes, casts[1], stored=stored)

    assert "differs" in refusal(halved(0.7, 1.3), replacing(halved(0.93)))
    assert edit(halved(0.7, 1.3), replacing(halved(0.9105)))["verdict"] == "verified"


def quantised(factors):
    nodes = [node("Mul", f"t{at} w{at}", f"t{at + 1}") for at in range(len(factors))]
    nodes += [node("QuantizeLinear", f"t{len(factors)} s z", "q"), node("DequantizeLinear", "q s z", "y")]
    stored = [tensor(f"w{at}", factor) for at, factor in enumerate(factors)]
    stored += [tensor("s", 0.01), tensor("z", 128, np.uint8)]
    return simple(node("Identity", "x", "t0"), *nodes, shape=(100, 300), stored=stored)


def test_rounding_that_quantisation_magnifies_passes_and_damage_there_does_not(edit, refusal, replacing):
    assert "differs" in refusal(quantised([0.7, 1.3]), replacing(quantised([0.912])))
    report = edit(quantised([0.7, 1.3]), replacing(quantised([0.9100004])))
    assert report["verdict"] == "verified" and "within rounding" in report["verification"][0]


def test_magnified_rounding_passes_in_a_model_that_takes_only_ids(edit, replacing):
    def embedding(factor):
        nodes = [
            node("Gather", "table x", "a"),
            node("Mul", "a w", "b"),
            node("QuantizeLinear", "b s z", "q"),
        ]
        table = np.random.default_rng(0).normal(size=(64, 2000))
        stored = [tensor("table", table), tensor("w", np.full(2000, factor)), tensor("s", 0.01)]
        ports = [port("x", (64,), INT64)], [port("y", (64, 2000))]
        return model(
            [*nodes, node("DequantizeLinear", "q s z", "y")], *ports, [*stored, tensor("z", 128, np.uint8)]
        )

    report = edit(embedding(0.91), replacing(embedding(0.9100008)))
    assert report["verdict"] == "verified" and "within rounding" in report["verification"][0]


def test_random_nodes_draw_alike(edit):
    original = simple(node("Identity", "x", "a"), node("RandomNormalLike", "a", "n"), node("Add", "a n", "y"))
    assert edit(original, {"edit": "remove_waste"})["verdict"] == "verified"


def test_one_wrong_element_among_a_million_is_no_rounding():
    old = np.ones(1_000_000, np.float32)
    new = old.copy()
    new[7] = 1.05
    assert not difference(old, new).is_within_rounding
    assert not difference([old, old], [old, new]).is_within_rounding


def test_whole_numbers_must_be_equal(refusal, replacing):
    def halved(op_type):
        return simple(node(op_type, "x two", "y"), stored=[tensor("two", 2, np.int64)], dtype=INT64)

    assert "of 32 elements" in refusal(halved("Mul"), replacing(halved("Add")))
