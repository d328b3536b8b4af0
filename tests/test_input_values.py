"""`--input-value`: what it accepts, and how shapes, cost and runs follow it."""

import json
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto as T

import viewer
from tests import build
from tests.build import graph, node, port, tensor
from tests.models import real_model
from viewer.errors import ViewerError
from viewer.queries.variant import read_variant
from viewer.run.feeds import make_feeds
from viewer.shapes.deciding_inputs import deciding_inputs


def command(*words):
    return subprocess.run([sys.executable, "-m", "viewer", *map(str, words)], capture_output=True, text=True)


def fed(folder, dtype, shape, text, dims=()):
    model = build.model([node("Identity", "x", "y")], [port("x", shape, dtype)])
    return make_feeds(build.opened(model, folder), read_variant(dims, [], [text]).sizes).values["x"]


@pytest.mark.parametrize(
    ("dtype", "shape", "text", "expected"),
    [
        (T.BOOL, (1,), "x=True", np.array([True])),
        (T.BOOL, (), "x=0", np.array(False)),
        (T.INT64, (), "x=9223372036854775807", np.array(2**63 - 1)),
        (T.INT32, ("b", "n"), "x=[101, -2, 1e3]", np.int32([[101, -2, 1000]])),
        (T.UINT8, (None, 2), "x=1,2,3,255", np.uint8([[1, 2], [3, 255]])),
        (T.INT64, ("n", "n"), "x=1,2,3,4", np.array([[1, 2], [3, 4]])),
        (T.INT64, ("n",), "x=[]", np.int64([])),
        (T.INT64, None, "x=[5]", np.array([5])),
        (T.FLOAT, (3,), "x=0.667,-inf,0", np.float32([0.667, -np.inf, 0])),
        (T.FLOAT16, (), "x=0.1", np.array(0.1, np.float16)),
    ],
)
def test_a_value_gets_the_type_and_shape_of_its_input(tmp_path, dtype, shape, text, expected):
    np.testing.assert_array_equal(fed(tmp_path, dtype, shape, text), expected, strict=True)


@pytest.mark.parametrize(
    ("dtype", "shape", "text", "message"),
    [
        (T.BOOL, (), "z=true", "no input named z. Its inputs are x."),
        (T.BOOL, (), "x", "is not an input value"),
        (T.BOOL, (), "x=yes", "is not an input value"),
        (T.BOOL, (), "x=2", "give true or false"),
        (T.INT64, (), "x=true", "give a number"),
        (T.INT64, (), "x=1.5", "give a whole number"),
        (T.INT64, (), "x=nan", "give a whole number"),
        (T.UINT8, (), "x=256", "from 0 to 255"),
        (T.FLOAT, (), "x=16777217", "Give 16777216"),
        (T.FLOAT, (), "x=1e-60", "cannot hold 1e-60"),
        (T.DOUBLE, (), "x=9007199254740993", "Give 9007199254740992"),
        (T.DOUBLE, (), "x=1e-400", "cannot hold"),
        (T.FLOAT16, (), "x=70000", "beyond its range"),
        (T.STRING, (), "x=1", "only to a tensor of bool"),
        (T.INT64, (), "x=1,2", "a scalar: give 1 value, not 2"),
        (T.INT64, ("n", 2), "x=1,2,3", "a multiple of 2 values, not 3"),
        (T.INT64, ("n",), "x=" + "1," * 64 + "1", "the limit is 64"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(tmp_path, dtype, shape, text, message):
    with pytest.raises(ViewerError, match=message):
        fed(tmp_path, dtype, shape, text)


def test_dims_say_how_a_list_fills_its_input(tmp_path):
    assert fed(tmp_path, T.INT64, ("b", "n"), "x=1,2,3,4", ["b=2"]).shape == (2, 2)
    with pytest.raises(ViewerError, match=r"\[b=1, n=5\]: give 5 values, not 2"):
        fed(tmp_path, T.INT64, ("b", "n"), "x=1,2", ["b=1", "n=5"])


@pytest.fixture
def switched(tmp_path):
    """Doubles its rows if `flag` is set. `k` sets a shape, and `gain` and `shift` only change numbers."""
    then = graph([node("Concat", "scaled scaled", "t", axis=0)], [], [port("t", None)])
    otherwise = graph([node("Neg", "scaled", "t")], [], [port("t", None)])
    nodes = [
        node("Mul", "x gain", "scaled"),
        node("If", "flag", "y", then_branch=then, else_branch=otherwise),
        node("Add", "k one", "more"),
        node("ConstantOfShape", "more", "zeros"),
        node("Add", "zeros shift", "z"),
    ]
    inputs = [
        port("x"),
        port("gain", ()),
        port("shift", ()),
        port("flag", (), T.BOOL),
        port("k", (1,), T.INT64),
    ]
    return build.model(nodes, inputs, "y z", [tensor("one", [1], np.int64)])


def test_only_inputs_that_decide_a_branch_or_a_shape_are_offered(tmp_path, switched):
    found = deciding_inputs(build.opened(switched, tmp_path).model)
    assert {value.name: decides for value, decides in found.items()} == {"flag": "branch", "k": "shape"}


def test_shapes_follow_the_values(switched):
    model = viewer.load(
        switched, input_values={"flag": np.True_, "k": np.array([4]), "gain": np.float32(0.1)}
    )
    assert [value.type.shape for value in model.graphs[0].outputs] == [(4, 3), (5,)]


def test_a_run_is_fed_the_value_and_refuses_a_file_that_differs(tmp_path, switched):
    path, saved = build.save(switched, tmp_path), tmp_path / "out.npz"
    np.save(tmp_path / "k.npy", [6])
    run = ("run", path, "-i", f"k={tmp_path / 'k.npy'}", "--input-value", "flag=false", "--input-value")
    assert command(*run, "k=6", "-o", saved).returncode == 0
    with np.load(saved) as results:
        assert (results["y"].shape, results["z"].shape) == ((2, 3), (7,))
    assert "k is given the value 2, but k.npy holds another" in command(*run, "k=2").stderr


@pytest.mark.parametrize(("flag", "separate"), [("false", "whisper_decoder"), ("true", "whisper_with_past")])
def test_a_merged_decoder_has_the_macs_of_the_separate_file(flag, separate):
    sizes = ["batch_size=1", "decoder_sequence_length=1", "encoder_sequence_length=1500"]
    sizes += ["past_decoder_sequence_length=20"] * (flag == "true")
    flags = ["--json", *(f"--dim={size}" for size in sizes)]
    merged = command("info", real_model("whisper_merged"), *flags, f"--input-value=use_cache_branch={flag}")
    expected = json.loads(command("info", real_model(separate), *flags).stdout)["macs"]
    assert expected
    assert json.loads(merged.stdout)["macs"] == expected


def test_what_only_the_dead_branch_reads_is_not_held_in_memory(tmp_path):
    then = graph([node("Tile", "x times", "t")], [], [port("t", None)])
    otherwise = graph([node("Neg", "z", "t")], [], [port("t", None)])
    nodes = [node("If", "flag", "y", then_branch=then, else_branch=otherwise)]
    inputs = [port("x"), port("z"), port("flag", (), T.BOOL)]
    path = build.save(build.model(nodes, inputs, "y", [tensor("times", [10, 1], np.int64)]), tmp_path)
    found = json.loads(command("info", path, "--json", "--input-value", "flag=true").stdout)
    assert found["peak_activation_bytes"] == 24 + 1 + 240  # x, flag and y


def test_findings_and_standalone_html_follow_the_value(tmp_path, switched):
    switched.graph.node.append(node("Add", "y x", "fits_only_else"))
    switched.graph.output.add(name="fits_only_else")
    path = build.save(switched, tmp_path)
    assert "shape-conflict" in command("check", path, "--json", "--input-value", "flag=true").stdout
    assert "shape-conflict" not in command("check", path, "--json", "--input-value", "flag=false").stdout
    command("export", path, "-o", tmp_path / "page.html", "--input-value", "flag=false")
    assert "flag=false" in (tmp_path / "page.html").read_text()
