"""The exit status of a run, and of a comparison of two."""

import numpy as np
import pytest

from tests.run.compared import run
from viewer.run.distance import judge
from viewer.run.records import Divergence

ONE = "(float[1,3] x) => (float[1,3] y) "
NEG = ONE + "{ y = Neg (x) }"
CACHE = """(float[1,4] x, float[past,4] past_key, float[past,4] past_value) => (float[?,4] k, float[?,4] v)
{{ k = Concat <axis = 0> ({}, x) v = Concat <axis = 0> ({}, x) }}"""
MASKED = "(float[1,8] x, float[1,8] mask) => (float[1,8] y) "
BATCH = "(float[batch,3] x) => (float[?,3] y) "
LIST = "(float[2,3] x) => (seq(float) y) {{ a = {} (x) y = SplitToSequence (a) }}"
MAPS = """(float[1,2] x) => (seq(map(int64, float)) y)
{{ a = {} (x) y = ai.onnx.ml.ZipMap <classlabels_int64s = [1, 2]> (a) }}"""
NOISE = ONE + "{{ {} n = RandomNormalLike (x) y = Add (x, n) }}"
CAST = "i = Cast <to = 7> (l) k = Cast <to = 7> (n) "
LOG = "(float[4] x) => ({} y) <float zero = {{0}}> {{ n = Floor (x) [log] l = Log (n) {} }}"


def outputs(report):
    return [(gap["name"], gap["verdict"], gap["note"]) for gap in report["comparison"]["outputs"]]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (NEG, ONE + "{ z = Neg (x) y = Softmax (z) }"),
        (NEG, "(float[1,3] x) => (float[1,3] renamed) { y = Neg (x) renamed = Softmax (y) }"),
        (NEG, ONE + "{ r = Relu (x) y = Neg (r) }"),
        (CACHE.format("past_key", "past_value"), CACHE.format("past_value", "past_key")),
        (MASKED + "{ y = Mul (x, mask) }", MASKED + "{ y = Identity (x) }"),
        (BATCH + "{ y = Identity (x) }", BATCH + "<int64[1] axes = {0}> { y = ReduceMax (x, axes) }"),
        (LIST.format("Neg"), LIST.format("Exp")),
        (MAPS.format("Neg"), MAPS.format("Exp")),
        *(
            tuple(f"({kind} a, {kind} b) => ({kind} y) {{ y = Identity ({name}) }}" for name in "ab")
            for kind in ("int64[3]", "bool[3]", "string[3]")
        ),
    ],
)
def test_a_changed_output_is_a_difference_both_ways(tmp_path, one, other):
    for new, old in ((one, other), (other, one)):
        status, report = run(tmp_path, new, old)
        assert (status, report["comparison"]["verdict"]) == (1, "different")


@pytest.mark.parametrize(
    ("new", "old"),
    [
        (NOISE.format(""), NOISE.format("i = Identity (x)")),
        ("(float[1,3] image) => (float[1,3] scores) { scores = Neg (image) }", NEG),
        (LIST.format("Neg"), LIST.format("Neg")),
        (MAPS.format("Neg"), MAPS.format("Neg")),
        (BATCH + "{ y = Neg (x) }", "(float[5,3] x) => (float[5,3] y) { y = Neg (x) }"),
        (ONE + "{ y = Sqrt (x) }", ONE + "<float half = {0.5}> { y = Pow (x, half) }"),
        tuple(ONE + f"<float w = {{{w}}}> {{ a = Mul (x, w) y = Div (a, w) }}" for w in (2, 4)),
        ("(seq(float[2]) a) => (seq(float[2]) y) { y = Identity (a) }",
         "(seq(float[2]) b) => (seq(float[2]) y) { y = Identity (b) }"),
    ],
)  # fmt: skip
def test_equal_outputs_pass(tmp_path, new, old):
    status, report = run(tmp_path, new, old)
    assert (status, report["comparison"]["verdict"]) == (0, "equal")


TWO = "(float[1,3] x) => (float[1,3] y, float[1,3] z) { y = Neg (x) z = Exp (x) }"
WHOLE = "(float[1,3] x) => (int32[1,3] y) { y = Cast <to = 6> (x) }"
FAILS = ONE + "{ y = MatMul (x, x) }"
EMPTY = "(float[3] x) => (int64[1,?] y) { z = Sub (x, x) y = NonZero (z) }"
NAN = ONE + "{ z = Sub (x, x) y = Div (z, z) }"


@pytest.mark.parametrize(
    ("new", "old", "name", "why"),
    [
        (TWO, NEG, "z", "only in the new model"),
        (NEG, TWO, "z", "only in the old model"),
        (WHOLE, NEG, "y", "float32 became int32"),
        (FAILS, NEG, "y", "a run stopped before it"),
        (NEG, FAILS, "y", "a run stopped before it"),
        (EMPTY, EMPTY, "y", "empty in both"),
        (NAN, NAN, "y", "all NaN in both"),
    ],
)
def test_an_output_that_was_not_compared_is_named_and_fails(tmp_path, new, old, name, why):
    status, report = run(tmp_path, new, old)
    assert (status, report["comparison"]["verdict"]) == (1, "incomplete")
    assert outputs(report)[0] == (name, "not_comparable", why)
    text = run(tmp_path, new, old, "text")[1]
    assert text.splitlines()[2].startswith("Not established")
    assert f"not compared: {why}" in text


def test_models_without_outputs_are_not_equal(tmp_path):
    assert run(tmp_path, *["(float[3] x) => () { y = Neg (x) }"] * 2)[0] == 1


def test_outputs_pair_by_name_before_position(tmp_path):
    assert run(tmp_path, TWO.replace("y, float[1,3] z", "z, float[1,3] y"), TWO)[0] == 0


def test_outputs_come_first_and_the_worst_of_them_first(tmp_path):
    def version(factor):
        names = [f"present{number}" for number in range(20)]
        nodes = " ".join(f"{name} = Neg (x)" for name in names)
        ports = ", ".join(f"float[3] {name}" for name in (*names, "near", "logits"))
        stored = f"<float a = {{{1 + factor / 100}}}, float b = {{{1 + factor}}}>"
        return f"(float[3] x) => ({ports}) {stored} {{ {nodes} near = Mul (x, a) logits = Mul (x, b) }}"

    lines = run(tmp_path, version(1), version(0), "text")[1].splitlines()
    assert lines[2] == "Different: 2 of 22 outputs (tolerance 0.0001)."
    assert [line.split()[:2] for line in lines[5:8]] == [["logits", "1"], ["near", "0.01"], ["present0", "0"]]


def test_the_saved_outputs_are_those_of_the_inputs_that_are_reported(tmp_path):
    relu, plain = (f"(float[64] x) => (float[64] y) {{ y = {op} (x) }}" for op in ("Relu", "Identity"))
    report = run(tmp_path, plain, relu, npz=tmp_path / "out.npz")[1]
    assert report["inputs"][0]["origin"] == "random, normal"
    with np.load(tmp_path / "out.npz") as saved:
        assert saved["y"].min() == report["outputs"][0]["min"] < 0


def test_given_inputs_are_never_varied(tmp_path):
    np.save(given := tmp_path / "x.npy", np.ones((1, 3), np.float32))
    status, report = run(tmp_path, ONE + "{ r = Relu (x) y = Neg (r) }", NEG, files=[given])
    assert (status, report["comparison"]["input_sets"]) == (0, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (np.float32([-3e38, 1]), np.float32([-3e38, 2])),
        (np.float32([-1e9, 1]), np.float32([-1e9, 2])),
        (np.float64([1e160, 0]), np.float64([1e160, 1e157])),
        (np.float64([1e-200]), np.float64([2e-200])),
        (np.int64([2**60]), np.int64([2**60 + 1])),
    ],
)
def test_very_large_and_small_numbers_hide_no_difference(old, new):
    judge(gap := Divergence("", "", None, "", ""), old, new, 1e-4)
    assert gap.verdict == "apart"


@pytest.mark.parametrize(
    ("kind", "rest", "status"),
    [
        ("float[4]", "c = LessOrEqual (n, zero) y = Where (c, n, l)", 0),
        ("float[4]", "c = LessOrEqual (n, zero) y = Where (c, l, n)", 1),
        ("float[4]", "nan = Sub (l, l) c = IsNaN (nan) y = Where (c, n, nan)", 0),
        ("float[4]", "y = Sub (l, l)", 1),
        ("float[4]", "y = Exp (l)", 0),
        ("int64[4]", CAST + "m = Min (i, k) c = Equal (n, zero) y = Where (c, k, m)", 0),
        ("int64[4]", CAST + "y = Min (i, k)", 1),
        ("int64[1]", "nan = Sub (l, l) y = ArgMax (nan)", 1),
        ("int64[1]", "y = ArgMax (l)", 0),
    ],
)  # fmt: skip
def test_an_infinity_fails_a_run_only_if_it_reaches_an_output(tmp_path, kind, rest, status):
    found, report = run(tmp_path, LOG.format(kind, rest))
    assert found == status
    assert (report["first_infinity"] or report["discarded"][0])["node"]["name"] == "log"
    assert bool(report["first_infinity"]) == bool(status)


def test_the_first_nan_is_the_one_that_reaches_an_output(tmp_path):
    report = run(tmp_path, ONE + "{ n = Neg (x) [unused] u = Log (n) [root] r = Sqrt (n) y = Abs (r) }")[1]
    assert [event["node"]["name"] for event in (report["first_nan"], *report["discarded"])] == [
        "root",
        "unused",
    ]


def test_a_stored_nan_that_is_an_output_fails(tmp_path):
    assert run(tmp_path, "() => (float y) <float y = {nan}> {}")[0] == 1


def test_an_item_of_a_sequence_does_not_take_another_outputs_name(tmp_path):
    text = '(float[2] x) => (seq(float) y, float[2] "y.0") { y = SplitToSequence (x) "y.0" = Neg (x) }'
    np.save(given := tmp_path / "x.npy", np.float32([1, 2]))
    report = run(tmp_path, text, files=[given], npz=tmp_path / "out.npz")[1]
    with np.load(tmp_path / "out.npz") as saved:
        assert {name: saved[name].tolist() for name in saved} == {"y.0_": [1], "y.1": [2], "y.0": [-1, -2]}
    assert "saved as y.0_" in report["notes"][0]


def test_inputs_on_which_a_loop_never_ends_are_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr("viewer.queries.onnx_runs._LOOP_SECONDS", 0.5)
    monkeypatch.setattr("viewer.queries.onnx_runs._LOOP_FACTOR", 0)
    monkeypatch.setattr("viewer.run.input_sets._MANY_SETS", 2)
    while_negative = """(float[64] x) => (float[64] y) <float zero = {0}> {
        low = ReduceMin <keepdims = 0> (x)  go = Less (low, zero)
        y = Loop ("", go, x) <body = b (int64 i, bool c, float[64] v) => (bool d, float[64] w) {
            d = Identity (c)  w = Neg (v) }> }"""
    status, report = run(tmp_path, while_negative, while_negative)
    assert (status, report["comparison"]["input_sets"]) == (0, 1)


def test_a_rearrangement_is_blamed_only_if_later_values_show_it(tmp_path):
    def text(first, second, last):
        return (
            f"(float[3, 3, 3] x) => (float[3, 3, 3] y) {{ a = Transpose<perm = {first}>(x)  "
            f"b = Transpose<perm = {second}>(a)  c = Exp(b)  y = {last}(c) }}"
        )

    old = text([1, 0, 2], [1, 0, 2], "Sin")
    found = run(tmp_path, text([0, 2, 1], [0, 2, 1], "Cos"), old)[1]["comparison"]
    assert found["first_apart"]["name"] == found["layers"][0]["name"] == "y"
    found = run(tmp_path, text([0, 2, 1], [1, 0, 2], "Sin"), old)[1]["comparison"]
    assert found["first_apart"]["name"] == found["layers"][0]["name"] == "a"


def test_another_shape_just_before_a_fault_is_not_blamed(tmp_path):
    def text(axis, letters, factor):
        return (
            f"(float[2, 3] x) => (float[2, 3] y) <int64[1] at = {{{axis}}}, float[1] k = {{{factor}}}> "
            f'{{ a = Unsqueeze(x, at)  y = Einsum<equation = "{letters},k->ij">(a, k) }}'
        )

    found = run(tmp_path, text(0, "kij", 1.1), text(1, "ikj", 1.0))[1]["comparison"]
    assert found["first_apart"]["name"] == "y"
    assert [each["name"] for each in found["values"] if each["verdict"] == "not_comparable"] == ["a"]
