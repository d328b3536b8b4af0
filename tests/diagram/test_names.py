"""Names in boxes, on edges and in stubs, and the other texts that must tell parts apart."""

import json

import numpy as np
import pytest
from onnx import TensorProto

from tests.build import graph, model, node, port, tensor
from tests.diagram.drawing import Drawing, box, rows
from tests.diagram.geometry import faults
from tests.js.test_javascript import fixture
from tests.models import real_model
from viewer.diagram.siblings import Siblings
from viewer.export.image import image


def skipping(length):
    """A chain whose first value is also read by its last node."""
    names = [f"/backbone/stage.{at}/activation/Relu" for at in range(length)]
    values = ["x", *(f"{name}_output_0" for name in names)]
    nodes = [node("Relu", [values[at]], [values[at + 1]], name) for at, name in enumerate(names)]
    return model([*nodes, node("Add", [values[1], values[-1]], "y", "/neck/Add")])


def layers(count):
    nodes, value = [], "x"
    for layer in range(count):
        for step in ("Relu", "Neg", "Abs", "Exp"):
            name = f"/layers.{layer}/{step}"
            nodes.append(node(step, [value], [value := f"{name}_output_0"], name))
    return model(nodes, "x", [value])


def test_names_are_shortened_as_on_the_page():
    given = fixture("siblings")
    siblings = Siblings(given["names"])
    assert [siblings.shorten(*case[:2]) for case in given["cases"]] == [case[2] for case in given["cases"]]


def test_no_two_convs_of_yolo_read_the_same():
    scene = Drawing(real_model("yolov8n")).scene(grouping="flat", options=("names", "tensor-names"))
    names = [each.rows[0].name for each in scene.boxes if each.title == "Conv"]
    assert len(set(names)) == len(names) == 64
    assert "/model.22/cv2.0/cv2.0.2/Conv_output_0" in {label.lines[0] for label in scene.labels}


@pytest.mark.parametrize("others", [(), ("no-shapes",), ("horizontal",), ("horizontal", "no-shapes")])
def test_each_edge_has_its_whole_name(others, tmp_path):
    halves = [f"/a/rather/long/path/Split_output_{at}" for at in range(2)]
    nodes = [node("Split", "x", halves, "split", num_outputs=2), node("Add", halves, "y", "add")]
    drawing = Drawing(model(nodes), tmp_path)
    scene = drawing.scene(options=("tensor-names", *others))
    named = {scene.edges[label.edge].key: label.lines[0] for label in scene.labels if label.kind == "type"}
    assert [named[f"v:{name}"] for name in halves] == halves
    assert list(faults(scene)) == []
    assert halves[1].encode() in image(scene, json.dumps({"format": "svg"}).encode())
    assert not any("Split_output" in str(label.lines) for label in drawing.scene(options=others).labels)


def test_a_stub_names_its_other_end_and_a_long_edge_can_be_whole(tmp_path):
    drawing = Drawing(skipping(130), tmp_path)
    scene = drawing.scene(grouping="flat")
    leaving, arriving = (each for each in scene.boxes if each.kind == "stub")
    assert (leaving.title, scene.boxes[leaving.jump].key) == ("to /neck/Add", "n:/neck/Add")
    assert arriving.title == "from …stage.0…"
    whole = drawing.scene(grouping="flat", options=("long-edges",))
    ends = {(whole.boxes[edge.source].key, whole.boxes[edge.target].key) for edge in whole.edges}
    assert ("n:/backbone/stage.0/activation/Relu", "n:/neck/Add") in ends
    assert all(each.kind != "stub" for each in whole.boxes)
    assert list(faults(whole)) == []


@pytest.mark.parametrize("picks", [(), ("m:layers.1",)])
def test_a_trace_alone_offers_only_the_layers_that_it_draws(picks, tmp_path):
    drawing = Drawing(layers(8), tmp_path)
    only = ("between", "n:/layers.3/Relu", "n:/layers.5/Exp")
    scene = drawing.scene(grouping="grouped", only=only, picks=picks)
    (picker,) = [each.picker for each in scene.boxes if each.picker]
    assert (picker.keys, picker.current) == (["m:layers.3", "m:layers.4", "m:layers.5"], 0)
    assert box(scene, "m:layers.3")


def test_a_branch_counts_its_nested_nodes(tmp_path):
    def branches(then, output, name):
        plain = graph([node("Neg", "x", f"{name}_else")], [], f"{name}_else")
        return node("If", "c", output, name, then_branch=then, else_branch=plain)

    inner = branches(graph([node("Abs", "x", "a"), node("Exp", "a", "b")], [], "b"), "z", "inner")
    proto = model([branches(graph([inner], [], "z"), "y", "outer")], ["x", port("c", (), TensorProto.BOOL)])
    closed = box(Drawing(proto, tmp_path).scene(all="closed"), "n:outer")
    assert [row.text for row in closed.rows] == ["4 nodes", "1 node"]


def test_a_computed_operand_does_not_look_stored(tmp_path):
    nodes = [
        node("Relu", "x", "r"),
        node("Shape", "r", "s"),
        node("Reshape", "x s", "a", "computed"),
        node("Reshape", "a stored", "y", "stored"),
    ]
    scene = Drawing(model(nodes, "x", "y", [tensor("stored", [2, 3], np.int64)]), tmp_path).scene()
    assert rows(box(scene, "n:computed")) == ["shape = [2, 3] computed"]
    assert rows(box(scene, "n:stored")) == ["shape = [2, 3]"]


def test_a_classifier_shows_its_classes_and_its_last_step(tmp_path):
    tables = {name: [0] * 40 for name in ("class_ids", "class_nodeids", "class_treeids", "nodes_treeids")}
    settings = {"classlabels_strings": ["cat", "dog"], "post_transform": "LOGISTIC", **tables}
    trees = node("TreeEnsembleClassifier", "x", "y p", "it", domain="ai.onnx.ml", **settings)
    scene = Drawing(model([trees], "x", "y p", opsets={"": 18, "ai.onnx.ml": 3}), tmp_path).scene()
    assert rows(box(scene, "n:it")) == ['classlabels_strings = ["cat", "dog"]', "post_transform = LOGISTIC"]
