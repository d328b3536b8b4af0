"""Modules, runs and chains in the picture."""

import pytest

from tests.build import model, node, port
from tests.diagram.drawing import Drawing, box, rows
from tests.models import real_model

STEPS = "Sub + Softmax + SiLU + Add"


def stack(layers):
    """Each layer takes a cache and gives one."""
    nodes, stream = [], "x"
    for i in range(layers):
        at = f"/layers.{i}"
        nodes += [
            node("Sub", f"{stream} past.{i}", f"present.{i}", f"{at}/attend/Sub"),
            node("Softmax", f"present.{i}", f"a{i}", f"{at}/attend/Softmax"),
            node("Sigmoid", f"a{i}", f"s{i}", f"{at}/Sigmoid"),
            node("Mul", f"a{i} s{i}", f"m{i}", f"{at}/Mul"),
            node("Add", f"m{i} {stream}", f"y{i}", f"{at}/Add"),
        ]
        stream = f"y{i}"
    caches = [port(f"present.{i}") for i in range(layers)]
    return model(nodes, ["x", *(f"past.{i}" for i in range(layers))], [stream, *caches])


@pytest.fixture
def drawing(tmp_path):
    return Drawing(stack(8), tmp_path)


def titles(scene, *kinds):
    return [drawn.title for drawn in scene.boxes if drawn.kind in kinds]


def run_of(scene):
    return next(drawn for drawn in scene.boxes if drawn.picker)


def test_a_tiny_graph_starts_flat_with_its_chains_folded(tmp_path):
    drawing = Drawing(stack(4), tmp_path)
    scene = drawing.scene()
    assert scene.flat
    assert titles(scene, "group") == ["SiLU"] * 4
    assert titles(drawing.scene(options=("chains",)), "group") == []


def test_a_closed_repeat_group_is_one_box_and_its_caches_are_stacked(drawing):
    scene = drawing.scene(grouping="grouped", all="closed")
    (run,) = [drawn for drawn in scene.boxes if drawn.kind == "group"]
    assert (run.title, run.note, rows(run)) == (f"layers.0-7 ×8 · {STEPS}", "40 nodes", [" [2, 3] → [2, 3]"])
    assert sorted(titles(scene, "input", "output")) == ["past.* ×8", "present.* ×8", "x", "y7"]


def test_revealing_picks_the_instance_and_what_is_open_follows_the_picker(drawing):
    scene = drawing.scene(grouping="grouped", all="closed", reveal="n:/layers.5/attend/Softmax")
    picker = run_of(scene).picker
    assert picker.titles[picker.current] == "layers.5"
    assert [drawn.title for drawn in scene.boxes if drawn.members and drawn.kind == "group"] == [
        f"layers.0-4 ×5 · {STEPS}",
        f"layers.6-7 ×2 · {STEPS}",
    ]
    moved = drawing.scene(grouping="grouped", all="closed", open=scene.view.open, picks=(picker.keys[2],))
    assert box(moved, "n:/layers.2/attend/Softmax").title == "Softmax"


def test_an_unrolled_repeat_group_shows_every_instance(drawing):
    key = run_of(drawing.scene(grouping="grouped")).key
    scene = drawing.scene(grouping="grouped", unrolled=(key,))
    assert titles(scene, "group") == [f"layers.{i} · {STEPS}" for i in range(8)]
    assert run_of(scene).picker.current == -1


def test_a_group_alone_has_its_inputs_outputs_and_crumbs(drawing):
    key = run_of(drawing.scene(grouping="grouped")).picker.keys[3]
    scene = drawing.scene(grouping="grouped", root=key)
    assert titles(scene, "input") == ["y2", "past.3"]
    assert titles(scene, "output") == ["present.3", "y3"]
    assert [crumb.title for crumb in scene.crumbs] == ["graph", "layers.0-7", "layers.3"]


def test_only_a_trace_is_drawn(drawing):
    scene = drawing.scene(only=("up", "v:a0"))
    assert sorted(titles(scene, "input", "node", "output")) == ["Softmax", "Sub", "past.0", "present.0", "x"]
    assert drawing.scene(only=("up", "v:a0"), reveal="n:/layers.4/Add").view.only == ()


def test_a_horizontal_picture_flows_to_the_right(drawing):
    scene = drawing.scene(options=("horizontal",))
    first, second = box(scene, "n:/layers.0/attend/Sub"), box(scene, "n:/layers.0/attend/Softmax")
    assert first.x + first.w < second.x


@pytest.mark.parametrize("name", ["llama32_dynamo", "llama32_script", "llama80_script"])
def test_a_llama_starts_as_its_architecture(name):
    scene = Drawing(real_model(name)).scene()
    shown = [f"{drawn.title} {drawn.note}" for drawn in scene.boxes if drawn.kind in ("node", "group")]
    assert len(shown) < 16
    shown += [row.text for drawn in scene.boxes if drawn.picker for row in drawn.rows]
    for part in ("embed_tokens", "self_attn", "mlp", "norm", "lm_head"):
        assert sum(text.startswith(part) or f" {part}" in text for text in shown) == 1, (part, shown)
    assert [len(drawn.picker.keys) for drawn in scene.boxes if drawn.picker] == [int(name[5:7])]
