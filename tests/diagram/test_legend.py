"""Short names for symbols and formulas, and their legend."""

import itertools
import json
import random

import pytest

from tests.build import model, node, port
from tests.diagram.drawing import Drawing
from viewer.diagram.short_names import ShortNames
from viewer.export.image import image
from viewer.shapes import refine_shapes


@pytest.mark.parametrize(
    "names",
    [
        {"batch_size": "batch", "past_sequence_length": "past_seq", "height": "height"},
        {"p2o.DynamicDimension.0": "d0", "(p2o.DynamicDimension.0) + 1": "d0 + 1"},
        {"batch_size": "batc", "batch": "batch"},
        {"past_sequence_length + sequence_length": "past_seq + seq"},
        {"(height + 1) // 2": "h1", "(width + 1) // 2": "w1", "(height + 3) // 4": "h2"},
        {"(height + 1) // 2": "h2", "h1": "h1"},
        {"max((sequence_length + 240) // 320 - 1, 0)": "seq1"},
    ],
)
def test_short_names(names):
    short = ShortNames(names)
    assert {dim: short.of(dim) for dim in names} == names


def test_different_dims_never_share_a_name():
    chooser = random.Random(0)
    words = ["batch", "size", "sequence", "seq", "length", "Dim", "d", "1", "長さ", "past"]
    symbols = [
        "x" * chooser.randint(0, 1) + "_".join(chooser.choices(words, k=chooser.randint(1, 4)))
        for _ in range(400)
    ]
    dims = list(dict.fromkeys([*symbols, *(f"({symbol} + 1) // 2" for symbol in symbols)]))
    short = ShortNames(dims[:300])
    assert len(set(map(short.of, dims))) == len(dims)


def pooled(dims):
    pool = node("MaxPool", "x", "y", kernel_shape=[3], strides=[2], pads=[1, 1])
    return model([pool], [port("x", dims)])


@pytest.fixture
def scene(tmp_path):
    drawing = Drawing(pooled(["batch_size", 3, "sequence_length"]), tmp_path)
    drawing.shapes = refine_shapes(drawing.source)
    return drawing.scene()


def test_the_legend_explains_the_labels(scene):
    assert [" ".join(label.lines) for label in scene.labels] == ["f32[batch, 3, seq]", "f32[batch, 3, seq1]"]
    meanings = {"batch": "batch_size", "seq": "sequence_length", "seq1": "(seq + 1) // 2"}
    assert {entry.name: entry.text for entry in scene.legend} == meanings


def test_there_is_no_legend_if_no_short_name_is_shown(tmp_path):
    assert Drawing(pooled(["n", 3, 8]), tmp_path).scene().legend == []
    assert Drawing(pooled(["batch_size", 3, 8]), tmp_path).scene(options=("no-shapes",)).legend == []


@pytest.mark.parametrize(
    "options", [{"format": "svg"}, {"format": "svg", "area": [0, 0, 300, 50]}, {"format": "dot"}]
)
def test_an_image_has_the_legend(scene, options):
    assert b"seq1 = (seq + 1) // 2" in image(scene, json.dumps(options).encode())


def test_names_do_not_depend_on_which_dim_is_shown_first():
    dims = ["sequence_length + 1", "(sequence_length + 1) // 2", "seq", "(sequence_length + 3) // 4"]
    named = []
    for order in itertools.permutations(dims):
        names = ShortNames(["sequence_length"], lambda: dims)
        named.append({dim: names.of(dim) for dim in ("sequence_length", *order)})
    assert all(each == named[0] for each in named)
    assert len(set(named[0].values())) == len(dims) + 1
