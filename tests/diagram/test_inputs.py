"""KV caches, bundles, inputs with defaults and the weights that a loop passes through."""

import numpy as np
import pytest

from tests import build
from tests.build import BOOL, INT64, node, port, tensor
from tests.decoders import decoder
from tests.diagram.drawing import Drawing, box, rows
from tests.diagram.geometry import faults
from tests.diagram.test_invariant import lost_parts
from tests.models import real_model
from viewer.export.dot import dot
from viewer.export.look import Look


def titles(scene, kind):
    return [box.title for box in scene.boxes if box.kind == kind]


@pytest.mark.parametrize("options", [(), ("horizontal",)])
@pytest.mark.parametrize(
    "view", [{"grouping": "flat"}, {"grouping": "grouped"}, {"grouping": "grouped", "all": "open"}]
)
def test_a_cache_is_one_input_and_one_output_that_link_to_each_other(view, options, tmp_path):
    drawing = Drawing(decoder(), tmp_path)
    scene = drawing.scene(**view, options=options)
    assert titles(scene, "input") == ["x", "mask", "past_key_values.* ×16"]
    assert titles(scene, "output") == ["y", "present.* ×16"]
    past, present = box(scene, "v:past_key_values.0.key"), box(scene, "v:present.0.key", "output")
    assert (past.rows[0].key, present.rows[0].key) == (present.key, past.key)
    assert [*lost_parts(drawing, scene), *faults(scene)] == []
    revealed = drawing.scene("v:past_key_values.5.value", **view)
    assert revealed.boxes[revealed.revealed].key == past.key


def test_values_with_the_same_ends_share_an_edge(tmp_path):
    scene = Drawing(decoder(), tmp_path).scene(grouping="grouped", open=("m:layers.0-7",))
    (stack,) = [index for index, box in enumerate(scene.boxes) if box.kind == "group" and box.members]
    arriving = {len(edge.keys): edge for edge in scene.edges if edge.target == stack}
    assert sorted(arriving) == [1, 3, 14]
    assert arriving[3].members == ("v:m0", "v:m1", "v:m2")
    assert {"×3", "×14"} <= {label.lines[0] for label in scene.labels}
    assert "14 values" in dot(scene, Look())


def test_a_branch_of_a_merged_decoder_has_the_cache_of_the_main_graph():
    drawing = Drawing(real_model("whisper_merged"))
    (branch,) = [graph for graph in drawing.model.graphs if graph.parent_attribute == "then_branch"]
    scene = drawing.scene(root=drawing.keys.of(branch))
    assert sorted(titles(scene, "input")) == ["input_ids", "past_key_values.* ×16"]
    assert titles(scene, "output") == ["logits", "present.* ×16"]
    assert "Constant" not in titles(scene, "node")


def test_inputs_with_defaults_are_rows_even_if_unused(tmp_path):
    names = ["w", *(f"unused{number}" for number in range(5))]
    weights = [tensor(name, np.ones((2, 3))) for name in names]
    drawing = Drawing(build.model([node("Add", "x w", "y", "add")], [*names, "x"], "y", weights), tmp_path)
    scene = drawing.scene("v:unused4")
    assert titles(scene, "input") == ["x"]
    assert rows(scene.boxes[scene.revealed]) == ["unused0 [2, 3]", "unused1 [2, 3]", "and 3 more"]


@pytest.mark.parametrize("returned", ["same", "copy", "changed", "read later"])
def test_a_weight_that_a_loop_passes_through_is_a_row(returned, tmp_path):
    nodes = [node("Mul", "h w_in", "h2", "mul")]
    if returned in ("copy", "changed"):
        nodes.append(node("Identity" if returned == "copy" else "Neg", "w_in", "w_out"))
    inputs = [port("i", (), INT64), port("go", (), BOOL), "h", "w_in"]
    body = build.graph(nodes, inputs, ["go", "h2", "w_out" if nodes[1:] else "w_in"])
    loop = node("Loop", ["n", "", "x", "w"], "y last", "loop", body=body)
    outputs = "y last" if returned == "read later" else "y"
    drawing = Drawing(
        build.model([loop], ["x", port("n", (), INT64)], outputs, [tensor("w", np.ones((2, 3)))]), tmp_path
    )
    scene = drawing.scene("v:w_in", root="g:loop@body")
    is_row = returned in ("same", "copy")
    assert titles(scene, "input") == ["i", "go", "h"] + ["w_in"] * (not is_row)
    assert len(titles(scene, "output")) == 3 - is_row
    assert rows(box(scene, "n:mul")) == ["B [2, 3]"] * is_row
    assert scene.boxes[scene.revealed].key == ("n:mul" if is_row else "v:w_in")
    assert list(faults(drawing.scene(all="open"))) == []
