"""Differences that a norm, or the usual generated inputs, would hide."""

import numpy as np
import pytest

from tests.run.compared import run
from viewer.edit.verify.rounding import difference
from viewer.errors import ViewerError
from viewer.run.distance import judge
from viewer.run.records import Divergence


def judged(old, new, tolerance=1e-4):
    judge(gap := Divergence("", "", None, "", "", is_output=True), old, new, tolerance)
    return gap


def detections(rows):
    return (np.random.default_rng(0).uniform(0.2, 1, (1, rows, 5)) * [640, 640, 640, 640, 1]).astype("f")


@pytest.mark.parametrize("rows", [1, 3, 8400])
def test_boxes_do_not_hide_wrong_scores_in_a_run_or_an_edit(rows):
    old = detections(rows)
    new = old + np.float32([0, 0, 0, 0, 0.03])
    assert judged(old, new).relative_error < 1e-4
    assert judged(old, new).verdict == judged([old], [new]).verdict == "apart"
    assert not difference(old, new).is_within_rounding


def test_scores_that_one_quantisation_step_wipes_out_differ_at_a_loose_tolerance():
    old = detections(100)
    assert judged(old, np.round(old / 2.5) * 2.5, 0.05).verdict == "apart"
    assert judged(old, old.astype(np.float16), 1e-3).verdict == "close"


@pytest.mark.parametrize("size", [1e-6, 1, 300, 1e6])
def test_rounding_in_a_product_is_no_difference(size):
    random = np.random.default_rng(0)
    a, b = random.normal(0, size, (64, 256)).astype("f"), random.normal(size=(256, 64)).astype("f")
    assert judged(a @ b, (a.astype("d") @ b).astype("f")).verdict == "close"


def test_a_run_says_why_an_output_with_a_small_relative_error_differs(tmp_path):
    text = """(float[1,4] x) => (float[1,8] y) <float k = {{20000}}>
        {{ b = Add (x, k) s = {} (x) y = Concat <axis = 1> (b, s) }}"""
    status, words = run(tmp_path, text.format("Tanh"), text.format("Sigmoid"), "text")
    assert status == 1
    assert "differs: some elements are far off for their size" in words


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        (np.inf, -np.inf, "1 infinite with opposite signs"),
        (np.inf, np.nan, "1 NaN in one and infinite in the other"),
        (2, np.inf, "1 NaN or infinite in only one"),
    ],
)
def test_numbers_that_are_not_finite_are_described(old, new, note):
    assert judged(np.float32([old, np.nan, 1]), np.float32([new, np.nan, 1])).note == note


@pytest.mark.parametrize("shape", ["", "[1,8]", "[1100000]"])
@pytest.mark.parametrize("bound", ["Min (x, high)", "Max (x, low)"])
def test_inputs_reach_a_bound(tmp_path, shape, bound):
    ports = f"(float{shape} x) => (float{shape} y) <float low = {{-6}}, float high = {{6}}> "
    assert run(tmp_path, ports + f"{{ y = {bound} }}", ports + "{ y = Identity (x) }")[0] == 1


def test_a_quantised_model_is_not_failed_for_clipping_large_inputs(tmp_path):
    ports = "(float[64] x) => (float[64] y) <float s = {0.0002}, int16 z = {0}> "
    quantised = (
        ports + "{ q = com.microsoft.QuantizeLinear (x, s, z) y = com.microsoft.DequantizeLinear (q, s, z) }"
    )
    status, report = run(tmp_path, quantised, ports + "{ y = Identity (x) }", tolerance=1e-3)
    assert status == 0
    assert "Large input values were not compared" in report["comparison"]["limits"][0]


@pytest.mark.parametrize(
    ("port", "usual"),
    [
        ("int64[4] position_ids", "0, 1, 2, 3"),
        ("int64[1] position_ids", "0"),
        ("int64[1] lengths", "4"),
        ("int64[1] max_length", "8"),
        ("int64[1] min_length", "1"),
        ("int64[1] sr", "16000"),
        ("int64[1] cache_offset", "0"),
        ("bool[1] use_cache", "1"),
    ],
)
@pytest.mark.parametrize("rows", [1, 300_000])
def test_an_ignored_input_is_a_difference(tmp_path, port, usual, rows):
    name, end = port.split()[1], f") => (float[{rows},4] y) "
    ports = f"(float[{rows},4] x, {port}" + end
    old = ports + f"{{ p = Cast <to = 1> ({name}) y = Add (x, p) }}"
    rest = f"<float[{usual.count(',') + 1}] p = {{{usual}}}> {{ y = Add (x, p) }}"
    for new in (ports + rest, f"(float[{rows},4] x" + end + rest)[: 2 if rows == 1 else 1]:
        status, report = run(tmp_path, new, old)
        assert (status, report["comparison"]["input_set"]) == (1, 4)


def test_an_input_that_could_not_be_varied_is_named(tmp_path):
    text = "(float[1,4] x, int64[1] length) => (float[4] y) { y = Reshape (x, length) }"
    status, report = run(tmp_path, text, text)
    assert status == 0
    assert report["comparison"]["limits"][0].startswith("Only one value of length was compared")


def batched(dim):
    return f"(float[{dim},4] x) => (float[{dim},4] y) {{ y = Relu (x) }}"


def test_a_dim_that_one_model_fixes_is_named_and_does_not_fail(tmp_path):
    status, words = run(tmp_path, batched(1), batched("N"), "text")
    assert status == 0
    assert words.splitlines()[3] == (
        "The new model fixes x[0] at 1, where the old one has a dynamic dim (N). Only size 1 was compared."
    )
    assert "The old model fixes x[0] at 3" in run(tmp_path, batched("N"), batched(3), "text")[1]
    assert run(tmp_path, batched("N"), batched("M"))[1]["comparison"]["limits"] == []


@pytest.mark.parametrize("dim", [3, "batch", "?"])
def test_a_dim_can_be_set_by_the_old_models_name(tmp_path, dim):
    status, report = run(tmp_path, batched(dim), batched("N"), dims=(("N", 3),))
    assert (status, report["outputs"][0]["shape"]) == (0, [3, 4])


def test_a_size_that_the_new_model_rules_out_is_refused_with_the_cause(tmp_path):
    with pytest.raises(
        ViewerError, match=r"Only the old model has the dim N\. The new one fixes x\[0\] at 1"
    ):
        run(tmp_path, batched(1), batched("N"), dims=(("N", 2),))


@pytest.mark.parametrize("shape", ["1, -1", "-1, 32"])
def test_sizes_are_not_chosen_to_suit_a_new_model_that_takes_fewer(tmp_path, shape):
    start = "(float[batch, length, 1] x) => (float[?, ?] y) "
    old = start + "<int64[2] s = {0, -1}> { y = Reshape (x, s) }"
    new = start + f"<int64[2] s = {{{shape}}}> {{ y = Reshape (x, s) }}"
    assert run(tmp_path, new, old)[0] == 1
