"""Which inputs and outputs are a KV cache."""

from collections import Counter

import numpy as np
import pytest

from tests import build
from tests.build import node, port, tensor
from tests.decoders import SHAPE, decoder
from tests.models import real_model
from viewer.formats.onnx import read
from viewer.ir.caches import find_kv_cache


def pairs(proto, folder):
    cache = find_kv_cache(build.opened(proto, folder).model.main)
    return cache and [
        (t.past and t.past.name, t.present and t.present.name, t.attention) for t in cache.tensors
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("smollm", {(True, True, "self"): 60}),
        ("whisper_decoder", {(False, True, "self"): 8, (False, True, "cross"): 8}),
        ("whisper_with_past", {(True, True, "self"): 8, (True, False, "cross"): 8}),
        ("whisper_merged", {(True, True, "self"): 8, (True, True, "cross"): 8}),
        ("t5_merged", {(True, True, "self"): 12, (True, True, "cross"): 12}),
    ],
)
def test_real_decoders(name, expected):
    tensors = find_kv_cache(read(real_model(name)).model.main).tensors
    assert Counter((bool(t.past), bool(t.present), t.attention) for t in tensors) == expected
    for past, present, *_ in tensors:
        assert not (past and present) or present.name == past.name.replace("past_key_values", "present")


@pytest.mark.parametrize("name", ["silero_vad", "keras_rnn", "whisper_encoder"])
def test_other_real_models_have_none(name):
    assert find_kv_cache(read(real_model(name)).model.main) is None


def test_a_concat_that_attention_reads_is_found_without_names(tmp_path):
    found = pairs(decoder(1, past="a{}{:.1}", present="b{}{:.1}"), tmp_path)
    assert found == [("a0k", "b0k", "self"), ("a0v", "b0v", "self")]


def test_a_fused_operator_pairs_by_slot(tmp_path):
    attention = node("GroupQueryAttention", "x x x a b", "y c d", domain="com.microsoft")
    proto = build.model([attention], ["x", port("a", SHAPE), port("b", SHAPE)], "y d c")
    assert pairs(proto, tmp_path) == [("a", "c", "self"), ("b", "d", "self")]


def test_a_static_cache_is_written_by_a_scatter_and_a_cross_attention_cache_is_only_read(tmp_path):
    nodes = [
        node("ScatterND", "a at x", "b"),
        node("MatMul", "x b", "s"),
        node("Softmax", "s", "p"),
        node("MatMul", "p c", "y"),
    ]
    proto = build.model(nodes, ["x", "at", port("a", SHAPE), port("c", SHAPE)], "y b")
    assert pairs(proto, tmp_path) == [("a", "b", "self"), ("c", None, "cross")]


@pytest.mark.parametrize(("past", "present"), [("state", "new_state"), ("past_conv.0", "present_conv.0")])
def test_the_state_of_a_convolution_is_no_cache(past, present, tmp_path):
    nodes = [node("Concat", [past, "x"], [present], axis=2), node("Conv", [present, "w"], "y")]
    inputs = [port("x", (1, 1, 1)), port(past, (1, 1, 2))]
    assert (
        pairs(build.model(nodes, inputs, ["y", present], [tensor("w", np.ones((1, 1, 3)))]), tmp_path) is None
    )


def test_the_history_of_a_time_series_is_no_cache(tmp_path):
    proto = build.model([node("Relu", "past_values", "y")], [port("past_values", (1, 512, 7))])
    assert pairs(proto, tmp_path) is None


def test_the_state_of_an_rnn_is_no_cache_whatever_its_name(tmp_path):
    rnn = node("RNN", ["x", "w", "r", "", "", "past_0"], "y present_0")
    assert (
        pairs(build.model([rnn], ["x", "w", "r", port("past_0", (1, 1, 4))], "y present_0"), tmp_path) is None
    )
