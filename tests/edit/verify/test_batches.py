"""A batch size that is made dynamic is verified by running two samples together and alone."""

import pytest
from onnx import parser

from viewer.errors import ViewerError

BATCH = {"edit": "set_dims", "dynamic": [{"axis": 0, "name": "N"}]}
APART = "same result in a batch as alone"
ACROSS = "(float[1,4] x) => (float[1,4] y) { y = Softmax<axis=0>(x) }"


def parsed(text):
    return parser.parse_model(f'<ir_version: 9, opset_import: ["" : 17]> g {text}')


def refused(edit, proto, *edits):
    with pytest.raises(ViewerError) as raised:
        edit(proto, *edits)
    assert not edit.out.exists()
    return raised.value.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ACROSS, "the output y differs"),
        ("(float[3,4] x) => (float[3,4] y) { y = Softmax<axis=0>(x) }", "the output y differs"),
        ("(float[1,4] x) => (float[1,4] y) { y = ReduceMax<axes=[0]>(x) }", "the output y differs"),
        (
            "(float[1,1,4] x) => (float[4] y) { s = Squeeze(x) y = Softmax<axis=0>(s) }",
            "y is declared [?], but is [2, 4]",
        ),
        ("(float[1,1,4] x) => (float[4] y) { y = Squeeze(x) }", "y is declared [?], but is [2, 4]"),
        (
            "(float[1,2,4] x) => (float[1,8] y) { t = Transpose<perm=[1,0,2]>(x) y = Flatten<axis=0>(t) }",
            "the output y differs",
        ),
        (
            "(int64[1,9] x) => (int64[1,9] y) <int64 a = {0}> { y = CumSum(x, a) }",
            "the output y differs",
        ),
        (
            "(float[1,4] x) => (seq(float[1,4]) y) { s = Softmax<axis=0>(x) y = SequenceConstruct(x, s) }",
            "the output y differs",
        ),
    ],
)
def test_samples_that_mix_are_refused(edit, text, words):
    assert words in refused(edit, parsed(text), BATCH)


def test_the_node_that_mixes_samples_is_named(edit):
    text = """(float[1,4] x, float[1,4] z) => (float[1,4] y) {
        a = Neg(x) t = Transpose(a) s = Shape(x) [mixer] m = Softmax<axis=1>(t) u = Transpose(m)
        r = Reshape(u, s) e = Exp(z) y = Add(r, e) }"""
    assert "arises at the Softmax node mixer" in refused(edit, parsed(text), BATCH)


def test_another_axis_must_run_at_another_size(edit):
    length = {"edit": "set_dims", "dynamic": [{"axis": 1, "name": "T"}]}
    report = edit(parsed("(float[1,4] x) => (float[1,4] y) { y = Softmax(x) }"), length)
    assert report["verdict"] == "verified" and "runs at another size" in report["verification"][0]
    edit.out.unlink()
    text = "(float[1,4] x, float[1,4] z) => (float[1,4] y) { [sum] y = Add(x, z) }"
    length["dynamic"][0]["input"] = "x"
    message = refused(edit, parsed(text), length)
    assert "runs only at the old size" in message and "sum" in message


@pytest.mark.parametrize(
    "text",
    [
        "(float[1,4] x) => (float[1,4] y) { y = Softmax<axis=1>(x) }",
        "(float[3,4] x, float[3,4] z) => (float[3,4] y) { y = Add(x, z) }",
        "(float[1,4] x) => (float[4,1] y) { y = Transpose(x) }",
        "(float[1,4] x) => (float[1,4] y, float c) { y = Relu(x) c = Constant<value_float=2.0>() }",
        "(float[1,4] x) => (seq(float[1,4]) y) { y = SequenceConstruct(x, x) }",
        "(float[1,4] x) => (seq(float[1,4]) y) { y = SplitToSequence(x) }",
        "(float[1,T] x) => (float[1,T] y) { y = Softmax<axis=1>(x) }",
    ],
)
def test_samples_that_stay_apart_are_verified(edit, text):
    report = edit(parsed(text), BATCH)
    assert (report["verdict"], report["warnings"]) == ("verified", []) and APART in report["verification"][0]


def test_a_state_with_the_batch_on_another_axis(edit):
    text = "(float[1,4] x, float[2,1,4] h) => (float[2,1,4] y) { y = Add(x, h) }"
    axes = [{"axis": 0, "name": "N", "input": "x"}, {"axis": 1, "name": "N", "input": "h"}]
    report = edit(parsed(text), {"edit": "set_dims", "dynamic": axes})
    assert report["verdict"] == "verified" and APART in report["verification"][0]


@pytest.mark.parametrize("size", ["N", None])
def test_a_whole_shape_and_a_later_name_are_followed(edit, size):
    edits = {"edit": "set_dims", "shapes": {"x": [size, 4]}}, {"edit": "rename", "old": "x", "new": "z"}
    assert "do not give what each gives alone" in refused(edit, parsed(ACROSS), *edits)


def test_an_axis_that_is_named_as_a_sequence_is_no_batch(edit):
    report = edit(parsed(ACROSS), {"edit": "set_dims", "dynamic": [{"axis": 0, "name": "seq_len"}]})
    assert report["verdict"] == "verified" and APART not in report["verification"][0]


def test_a_rank_that_changes_with_another_axis(edit):
    proto = parsed("(float[3,1] x) => (float[3] y) { y = Squeeze(x) }")
    assert "y is declared" in refused(
        edit, proto, {"edit": "set_dims", "dynamic": [{"axis": 1, "name": "T"}]}
    )


def test_random_numbers_leave_it_open(edit):
    report = edit(parsed("(float[1,4] x) => (float[1,4] y) { r = RandomNormalLike(x) y = Add(x, r) }"), BATCH)
    assert report["verdict"] == "incomplete" and "random numbers" in report["verification"][-1]


def test_an_opset_beyond_the_runtime_is_told_in_one_sentence(edit):
    proto = parsed("(float[2] x) => (float[2] y) { y = Relu(x) }")
    proto.opset_import[0].version = 99
    words = " ".join(edit(proto, {"edit": "store_shapes"})["verification"])
    assert "the model has opset 99." in words and "guarantees" not in words
