import json
import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.build import BOOL, graph, model, node, port, save, tensor
from tests.edit.test_local_paths import named_by_paths
from viewer.queries import viewing
from viewer.queries.comparison import ComparisonSession
from viewer.queries.exports import image_of_scene, image_of_view
from viewer.queries.session import Session

PATH = "/nfs/lovelace/run"


def private(first=731):
    text = helper.make_tensor("text", TensorProto.STRING, [], [PATH.encode()])
    branches = {f"{side}_branch": graph([node("Neg", "x", side)], "", side) for side in ("then", "else")}
    nodes = [
        node("LinearRegressor", "x", "a", domain="ai.onnx.ml", coefficients=[first + 0.5, 2.0, 3.0]),
        node("Add", "x bias", "b"),
        node("Neg", "table", "negated"),
        node("Gather", "x negated", "c"),
        node("Equal", "mode text", "same"),
        node("If", "same", "d", **branches),
        node("Load", "x", "e", domain="vendor", file=PATH),
        node("Mul", "b half", "f"),
        node("Reshape", "f target", "g"),
        node("Transpose", "g", "y", perm=[1, 0]),
    ]
    stored = [tensor("bias", [first, 2, 3]), tensor("table", [first, 1], np.int64), text]
    stored += [tensor("half", 0.5), tensor("target", [3, 2], np.int64)]
    inputs = ["x", port("mode", (), TensorProto.STRING), port("flag", (), BOOL)]
    return model(nodes, inputs, "a c d e y", stored, name=PATH, opsets={"": 19, "ai.onnx.ml": 1, "vendor": 1})


def drawn(proto, folder, kind, view=b'{"all": "open", "options": ["names", "tensor-names"]}'):
    session = Session(save(proto, folder), False)
    return image_of_view(view=view, options=json.dumps({"format": kind}).encode()).answer(session)


def words(svg):
    return "\n".join(ET.fromstring(svg).itertext())


@pytest.mark.parametrize("kind", ["svg", "dot"])
def test_an_image_shows_only_what_a_link_holds(tmp_path, kind):
    image = drawn(private(), tmp_path, kind)
    shown = words(image) if kind == "svg" else image.decode()
    assert not re.search("731|nfs|lovelace", shown)
    for kept in ("= 0.5", "= [3, 2]", "= [1, 0]", "[3]", "left out"):
        assert kept in shown


def test_a_png_does_not_depend_on_the_weights(tmp_path):
    assert drawn(private(731), tmp_path, "png") == drawn(private(842), tmp_path, "png")


@pytest.mark.parametrize(
    "view", [b'{"all": "open", "options": ["names", "tensor-names"]}', b'{"grouping": "grouped"}']
)
def test_a_name_that_is_a_path_is_not_drawn(tmp_path, view):
    shown = words(drawn(named_by_paths(), tmp_path, "svg", view))
    assert not re.search("love|lace|net.py", shown)
    assert "Relu" in shown


def test_a_comparison_hides_the_values_of_removed_nodes_too(tmp_path):
    new = model([node("Relu", "x", "y")])
    paths = save(private(), tmp_path, "old.onnx"), save(new, tmp_path, "new.onnx")
    session = ComparisonSession(*(Session(path, False) for path in paths))
    scene = viewing.scene(body=b'{"all": "open"}').answer(session)
    assert b"731.5" in scene
    boxes = [[0, ""]] * len(json.loads(scene)["boxes"])
    tint = {"fill": "#ffffff", "line": "#000000", "ink": "#000000", "wash": "#ffffff", "band": "#ffffff"}
    look = {"format": "svg", "colouring": {"title": "Changes", "tints": [tint], "boxes": boxes}}
    shown = words(image_of_scene(scene=scene, options=json.dumps(look).encode()).answer(session))
    assert not re.search("731|lovelace", shown)
    assert "= [1, 0]" in shown


@pytest.mark.parametrize("make", [private, named_by_paths])
def test_a_figure_hides_the_same(tmp_path, make):
    asked = image_of_view(view=b'{"options": ["names"]}', options=b'{"format": "svg", "aspect": "16:9"}')
    shown = words(asked.answer(Session(save(make(), tmp_path), False)))
    assert "Relu" in shown or "left out" in shown
    assert not re.search("731|nfs|love|lace|net.py", shown)
