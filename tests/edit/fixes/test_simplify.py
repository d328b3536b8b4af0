"""simplify."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from tests.build import INT64, model, node, port, save, tensor
from viewer.edit.changes import simplify
from viewer.errors import ViewerError


def convolution():
    random = np.random.default_rng(0)
    weights = [tensor(name, random.uniform(1, 2, 64)) for name in "sbmv"]
    weights += [tensor("w", random.normal(size=(64, 64, 3, 3))), tensor("gain", [2])]
    nodes = [
        node("Conv", "x w", "c"),
        node("BatchNormalization", "c s b m v", "n"),
        node("Mul", "n gain", "y", "scale", doc_string="a note"),
    ]
    inputs = [port("x", ("batch", 64, 3, 3)), port("gain", (1,))]
    made = model(nodes, inputs, [port("y", ("batch", 64, 1, 1))], weights)
    made.metadata_props.add(key="licence", value="MIT")
    made.doc_string, made.model_version = "about", 3
    return made


def test_it_fuses_and_keeps_the_interface_and_the_notes(fix):
    made, old = fix(convolution(), "simplify"), convolution()
    assert [(each.op_type, each.doc_string) for each in made.graph.node] == [("Conv", ""), ("Mul", "a note")]
    assert "gain" in {each.name for each in made.graph.initializer}
    for each in (made, old):
        del each.graph.node[:], each.graph.initializer[:], each.graph.value_info[:]
    assert made == old


def test_a_large_models_weights_stay_in_their_file(fix, monkeypatch):
    monkeypatch.setattr(simplify, "_MOST_LOADED", 100_000)
    monkeypatch.setattr(simplify, "_LARGEST_FOLDED", 10_000)
    made = fix(convolution(), "simplify")
    assert made.graph.input == convolution().graph.input
    assert convolution().graph.initializer[4] in made.graph.initializer
    assert fix.report.warnings


def test_a_missing_extra_says_how_to_install_it(fix, monkeypatch):
    monkeypatch.setattr(simplify, "find_spec", lambda _: None)
    with pytest.raises(ViewerError, match="pip install onnxslim"):
        fix(convolution(), "simplify")


WATCHED = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
heard = []
def hear(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        heard.append(event)
        raise OSError(event)
    if event == "import" and arguments[0].startswith("onnxruntime."):
        heard.append("telemetry " + os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(hear)
from pathlib import Path
from viewer.edit.changes import EditReport, apply_edits, read_edits
from viewer.formats.onnx import read
apply_edits(read(Path(sys.argv[1])), read_edits('[{"edit": "simplify"}]'), EditReport())
print(set(heard))
"""


def test_it_opens_no_connection_and_telemetry_is_off_first(tmp_path):
    said = subprocess.check_output([sys.executable, "-c", WATCHED, save(convolution(), tmp_path)], text=True)
    assert said == "{'telemetry 1'}\n"


def test_a_stale_stored_shape_is_not_built_in(fix):
    nodes = [node("Relu", "x", "r"), node("Shape", "r", "s"), node("Cast", "s", "y", to=1)]
    fix(model(nodes, [port("x", ["n", 3])], [port("y", [2])], value_info=[port("r", [7, 3])]), "simplify")


@pytest.mark.parametrize("unknown", ["?", -1, None])
def test_unknown_dims_are_neither_equal_nor_sizes(fix, unknown):
    nodes = [
        node("Shape", "w", "s"),
        node("Reshape", "x s", "a"),
        node("Neg", "a", "y"),
        node("Neg", "s", "z"),
    ]
    inputs, outputs = [port(name, [unknown] * 2) for name in "xw"], [port("y", None), port("z", [2], INT64)]
    made = fix(model(nodes, inputs, outputs), "simplify", runs=False)
    feeds = {"x": np.ones((2, 3), np.float32), "w": np.ones((3, 2), np.float32)}
    y, z = onnxruntime.InferenceSession(fix.path).run(None, feeds)
    assert (y.shape, z.tolist()) == ((3, 2), [-3, -2])
    assert list(made.graph.input) == inputs and "unnamed" not in str(made)
