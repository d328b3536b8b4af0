"""The cost at typical sizes. The sizes are checked by real runs, and the figures by hand."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto

from tests.build import graph, model, node, opened, port, tensor
from tests.cost.costing import Answers, answers
from tests.models import real_model
from viewer.export.info_text import info_text
from viewer.formats.onnx import read
from viewer.ir.sizes import Sizes
from viewer.run.feeds import make_feeds

INT64 = TensorProto.INT64


def ones(name, *shape):
    return tensor(name, np.ones(shape))


def integers(name, *numbers):
    return tensor(name, numbers, np.int64)


def attention():
    nodes = [
        node("MatMul", "x w", "q"),
        node("Transpose", "q", "k", perm=[0, 2, 1]),
        node("MatMul", "q k", "y"),
    ]
    return model(nodes, [port("x", ["batch", "the length", 4])], "y", [ones("w", 4, 6)])


def test_macs_stay_null_and_the_assumed_dims_give_the_assumed_macs(tmp_path):
    found = answers(attention(), tmp_path).summary()
    assert found["macs"] is None and found["peak_activation_bytes"] is None and found["kv_cache"] is None
    assert found["assumed"]["dims"] == {"batch": 1, "the length": 128}
    assert found["assumed"]["macs"] == 128 * 4 * 6 + 128 * 128 * 6
    given = answers(attention(), tmp_path, **found["assumed"]["dims"]).summary()
    assert given["assumed"] is None
    assert [given[key] for key in ("macs", "peak_activation_bytes")] == list(found["assumed"].values())[1:]
    assert "at assumed sizes" in info_text(found) and "--dim 'the length=128'" in info_text(found)
    assert "assumed" not in info_text(given)


def test_given_sizes_are_kept(tmp_path):
    assumed = answers(attention(), tmp_path, batch=3).overview().assumed
    assert (assumed.dims, assumed.chosen) == ({"batch": 3, "the length": 128}, ["the length"])
    assert assumed.formula == "(the length) * (18 * (the length) + 72)"


def test_dims_without_names_are_assumed_under_names_that_can_be_set(tmp_path):
    proto = model([node("MatMul", "x w", "y")], [port("x", [None, "?", 4])], "y", [ones("w", 4, 6)])
    assumed = answers(proto, tmp_path).summary()["assumed"]
    assert answers(proto, tmp_path, **assumed["dims"]).summary()["macs"] == assumed["macs"] == 128 * 24


def test_a_total_that_depends_on_the_data_is_only_a_lower_bound(tmp_path):
    nodes = [node("MatMul", "x w", "a"), node("Compress", "a c", "b", axis=0), node("MatMul", "b w", "y")]
    inputs = [port("x", ["length", 3]), port("c", ["length"], TensorProto.BOOL)]
    found = answers(model(nodes, inputs, "y", [ones("w", 3, 3)]), tmp_path).summary()
    assert found["assumed"]["macs"] is None and found["overview"].assumed.formula is None
    assert f"at least {9 * found['assumed']['dims']['length']:,}" in info_text(found)
    assert "not counted: 1 node whose sizes depend on the data (MatMul)" in info_text(found)


def test_a_branch_that_cannot_run_at_these_sizes_is_left_out(tmp_path):
    branches = {
        f"{side}_branch": graph([node("MatMul", ["x", side], f"{side}.y")], [], f"{side}.y")
        for side in ("then", "else")
    }
    inputs = [port("x", [1, "n"]), port("c", [], TensorProto.BOOL)]
    proto = model([node("If", "c", "y", **branches)], inputs, "y", [ones("then", 4, 2), ones("else", 8, 9)])
    found = answers(proto, tmp_path, n=4).overview()
    macs = found.macs
    assert found.peak_activation_bytes.value == 4 * 4 + 1 + 2 * 4
    assert macs.value == 8 and "only one branch" in macs.notes[0]


def image(height, width):
    return [port("x", ["n", 3, height, width])]


DEMANDING = {
    "features": (
        [node("MatMul", "x w", "y")],
        [port("x", ["n", "time", "mels"])],
        [ones("w", 80, 2)],
        (1, 128, 80),
    ),
    "grey": (
        [node("Conv", "x w", "y")],
        [port("x", ["n", "channels", 8, 8])],
        [ones("w", 2, 1, 3, 3)],
        (1, 1, 8, 8),
    ),
    "a line of text": (
        [node("MaxPool", "x", "a", kernel_shape=[48, 1], strides=[48, 1]), node("Squeeze", "a two", "y")],
        image("h", "w"),
        [integers("two", 2)],
        (1, 3, 48, 224),
    ),
    "patches": (
        [
            node("MaxPool", "x", "a", kernel_shape=[16, 16], strides=[16, 16]),
            node("Flatten", "a", "b"),
            node("Add", "b p", "y"),
        ],
        image("h", "w"),
        [ones("p", 3 * 24 * 24)],
        (1, 3, 384, 384),
    ),
    "a multiple of 64": (
        [
            node("MaxPool", "x", "a", kernel_shape=[64, 64], strides=[64, 64]),
            node("Resize", ["a", "", "scales"], "b"),
            node("Add", "b x", "y"),
        ],
        image("h", "w"),
        [tensor("scales", [1, 1, 64, 64])],
        (1, 3, 256, 256),
    ),
    "a sliced position table": (
        [node("Shape", "x", "n", start=1, end=2), node("Slice", "p zero n", "a"), node("Add", "x a", "y")],
        [port("x", ["batch", "sequence", 4])],
        [ones("p", 77, 4), integers("zero", 0)],
        (1, 77, 4),
    ),
    "an input of positions": (
        [node("Gather", "p position_ids", "y")],
        [port("position_ids", ["batch", "sequence"], INT64)],
        [ones("p", 12, 4)],
        (1, 12),
    ),
    "a waveform": (
        [node("Unsqueeze", "x one", "a"), node("Conv", "a w", "y", strides=[320])],
        [port("x", ["batch", "sequence"])],
        [integers("one", 1), ones("w", 2, 1, 1000)],
        (1, 16_000),
    ),
}


@pytest.mark.parametrize("name", DEMANDING)
def test_the_model_runs_at_the_assumed_sizes_and_at_those_of_a_run(tmp_path, name):
    nodes, inputs, stored, shape = DEMANDING[name]
    proto = model(nodes, inputs, "y", stored)
    source = opened(proto, tmp_path)
    feeds = make_feeds(source, Sizes(tuple(Answers(source).overview().assumed.dims.items()))).values
    assert next(iter(feeds.values())).shape == shape
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    assert session.run(None, feeds)[0].size and session.run(None, make_feeds(source).values)[0].size


@pytest.mark.parametrize("name", ["whisper_decoder", "llama32_dynamo"])
def test_a_formula_gives_the_count_at_other_sizes(name):
    source = read(real_model(name))
    assumed = Answers(source).overview().assumed
    dims = dict(zip(assumed.chosen, (3, 17, 5), strict=False))
    assert eval(assumed.formula, {}, dims) == Answers(source, **dims).overview().macs.value


def decoder(mask="past + 1", positions=512):
    """One layer with two heads of size 4. Its cache has the tokens on axis 1, and is float16."""
    half = TensorProto.FLOAT16
    nodes = [
        node("Gather", "table input_ids", "a"),
        node("Gather", "places position_ids", "b"),
        node("Add", "a b", "new"),
        node("Concat", "past_key new", "present_key", axis=1),
        node("Einsum", "new present_key", "scores", equation="bqhd,bkhd->hqbk"),
        node("Add", "scores attention_mask", "y"),
    ]
    inputs = [
        port("input_ids", ["batch", "new"], INT64),
        port("position_ids", ["batch", "new"], INT64),
        port("attention_mask", ["batch", mask], half),
        port("past_key", ["batch", "past", 2, 4], half),
    ]
    rows = {"table": 10, "places": positions}
    stored = [tensor(name, np.ones((count, 2, 4)), np.float16) for name, count in rows.items()]
    return model(nodes, inputs, "y present_key", stored)


def phases(found):
    return [(each.name, each.new_tokens, each.past_tokens, each.macs.value) for each in found.phases]


@pytest.mark.parametrize("mask", ["past + 1", "past + new", "total", "n", None])
def test_a_decoder_has_prefill_beside_a_step(tmp_path, mask):
    proto = decoder(mask)
    found = answers(proto, tmp_path).overview()
    assert found.kv_cache.bytes_per_token == 2 * 4 * 2
    assert phases(found) == [("prefill", 128, 0, 8 * 128 * 128), ("decode", 1, 128, 8 * 129)]
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    for phase in found.phases:
        feeds = make_feeds(opened(proto, tmp_path), Sizes(tuple(phase.dims.items()))).values
        assert session.run(None, feeds)[1].shape[1] == phase.new_tokens + phase.past_tokens


@pytest.mark.parametrize("dims", [{"new": 50}, {"past": 50}, {"past": 50, "new": 1}, {"past": 0, "new": 50}])
def test_the_phases_follow_the_given_sizes(tmp_path, dims):
    found = answers(decoder(), tmp_path, batch=3, **dims).overview()
    assert phases(found) == [("prefill", 50, 0, 3 * 8 * 50 * 50), ("decode", 1, 50, 3 * 8 * 51)]
    assert found.kv_cache.bytes_per_token == 16


def test_a_step_stays_within_the_position_table(tmp_path):
    found = answers(decoder(positions=64), tmp_path).overview()
    assert [each[1:3] for each in phases(found)] == [(64, 0), (1, 63)]


def test_a_step_whose_position_follows_from_the_cache_stays_within_the_table(tmp_path):
    nodes = [
        node("Shape", "past_key", "position", start=1, end=2),
        node("Gather", "places position", "place"),
        node("Add", "embeds place", "new"),
        node("Concat", "past_key new", "present_key", axis=1),
    ]
    inputs = [port("embeds", [1, 1, 4]), port("past_key", [1, "n", 4])]
    found = answers(model(nodes, inputs, "present_key", [ones("places", 10, 4)]), tmp_path).overview()
    assert found.assumed.dims == {"n": 9}
    assert phases(found) == [("decode", 1, 9, 0)]


# Keys and values x layers x heads x head size x 4 bytes, from each model's config.json.
@pytest.mark.parametrize(
    ("name", "size", "names"),
    [
        ("smollm", 2 * 30 * 3 * 64 * 4, ["prefill", "decode"]),
        ("t5_merged", 2 * 6 * 8 * 64 * 4, ["prefill", "decode"]),
        ("whisper_decoder", 2 * 4 * 6 * 64 * 4, ["prefill"]),
        ("whisper_with_past", 2 * 4 * 6 * 64 * 4, ["decode"]),
    ],
)
def test_real_caches(name, size, names):
    found = Answers(read(real_model(name))).overview()
    assert found.kv_cache.bytes_per_token == size
    assert [each.name for each in found.phases] == names


def test_each_phase_of_a_merged_decoder_costs_what_its_separate_file_costs():
    merged, first, later = (
        Answers(read(real_model(f"whisper_{name}")), encoder_sequence_length=1500).overview()
        for name in ("merged", "decoder", "with_past")
    )
    assert phases(merged) == phases(first) + phases(later)
    assert [each.input_values["use_cache_branch"] for each in merged.phases] == ["false", "true"]
    # Four layers of six projections, a feed-forward block and two attentions, and then the vocabulary.
    assert phases(merged)[1][3] == 4 * (14 * 384 * 384 + 2 * 384 * (129 + 1500)) + 384 * 51_865
