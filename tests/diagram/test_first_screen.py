"""Which graph the first screen shows, and how it is fitted to the window."""

import json
import random
import subprocess
from pathlib import Path

import msgspec
import playwright
import pytest

from tests import build
from tests.diagram.drawing import Drawing, box
from tests.diagram.geometry import faults
from tests.models import EXPORTS, corpus, real_model
from viewer.diagram import View
from viewer.diagram.scene import TITLE_SIZE
from viewer.errors import ViewerError
from viewer.queries.session import Session

OPERATORS = ("Relu", "Neg", "Abs", "Exp", "Tanh", "Floor", "Ceil", "Sign", "Sin", "Cos", "Erf")


def chain(name, length, first, last):
    values = [first, *(f"{name}_{at}" for at in range(length - 1)), last]
    operators = random.Random(name).choices(OPERATORS, k=length)
    return [build.node(op, values[at], values[at + 1], f"{name}{at}") for at, op in enumerate(operators)]


def branching(then, other, around=0):
    branches = {
        f"{name}_branch": build.graph(chain(name, length, "x", f"{name}_out"), [], f"{name}_out")
        for name, length in (("then", then), ("else", other))
    }
    rest = chain("rest", around, "z", "y") if around else []
    nodes = [build.node("If", "c", "z" if around else "y", "if", **branches), *rest]
    return build.model(nodes, [build.port("c", (), build.BOOL), "x"])


def test_the_larger_branch_is_shown_with_the_models_input_and_output(tmp_path):
    scene = Drawing(branching(30, 40), tmp_path).scene()
    assert scene.view.root == "g:if@else_branch"
    assert [branch.root for branch in scene.branches] == ["g:if@then_branch", "g:if@else_branch"]
    ends = [(b.title, b.note, b.rows) for b in scene.boxes if b.kind in ("input", "output")]
    assert ends == [("x", "", ()), ("y", "", ())]


def test_the_main_graph_has_a_root_and_older_views_still_mean_it(tmp_path):
    drawing = Drawing(branching(30, 40), tmp_path)
    main = drawing.scene().crumbs[0].root
    assert box(drawing.scene(root=main), "n:if").kind == "node"
    assert drawing.scene(root=main).view.root == drawing.scene(root="g:gone").view.root == main
    assert box(drawing.scene(open=("n:if",)), "n:if").kind == "frame"


@pytest.mark.parametrize(
    ("key", "root"), [("n:then7", "g:if@then_branch"), ("n:else7", "g:if@else_branch"), ("n:if", "g:")]
)
@pytest.mark.parametrize("start", ["", "g:", "g:if@then_branch"])
def test_a_part_is_revealed_in_its_own_branch(tmp_path, start, key, root):
    scene = Drawing(branching(30, 40), tmp_path).scene(key, root=start)
    assert (scene.view.root, scene.boxes[scene.revealed].key) == (root, key)


@pytest.mark.parametrize(
    ("sizes", "kind"), [((3, 4, 0), "frame"), ((30, 30, 20), "frame"), ((30, 30, 70), "node")]
)
def test_a_small_if_or_one_among_many_nodes_stays_in_the_main_graph(tmp_path, sizes, kind):
    scene = Drawing(branching(*sizes), tmp_path).scene(grouping="flat")
    assert (scene.view.root, scene.branches, box(scene, "n:if").kind) == ("", [], kind)


def test_calls_that_only_wrap_are_entered_and_recursion_ends(tmp_path):
    again = build.node("Outer", "c", "b", "again", domain="local")
    functions = [
        build.function("Outer", [build.node("Inner", "a", "b", "inner", domain="local")]),
        build.function("Inner", [*chain("step", 30, "a", "c"), again]),
    ]
    call = build.node("Outer", "x", "y", "outer", domain="local")
    scene = Drawing(build.model([call], functions=functions, opsets={"": 18, "local": 1}), tmp_path).scene()
    assert scene.view.root == "n:outer>n:inner"


def modules_with_skips(seed):
    chance, nodes, values = random.Random(seed), [], ["x"]
    scope = "/net" * (seed % 2)
    for at in range(chance.randint(11, 16)):
        name = f"{scope}/part{chr(97 + at)}/"
        nodes += chain(name, 2 + at % 5, values[-1], name + "out")
        other = chance.choice([*values[-3:], "mask"])
        nodes.append(build.node("Add", [name + "out", other], name + "sum", name + "Add"))
        values.append(name + "sum")
    nodes.append(build.node("Add", [values[-1], values[seed % 3 + 2]], "y", "/Add"))
    return build.model(nodes, "x mask")


def test_a_picture_in_columns_keeps_its_edges_clear_of_boxes(tmp_path):
    scenes = [Drawing(modules_with_skips(seed), tmp_path).scene(grouping="grouped") for seed in range(20)]
    assert sum(any(edge.points[1] > edge.points[-1] for edge in scene.edges) for scene in scenes) > 10
    assert [fault for scene in scenes for fault in faults(scene)] == []


def test_a_layer_that_would_run_off_the_screen_is_listed_and_opens_when_named():
    drawing = Drawing(real_model("llama32_dynamo"))
    (stack,) = [each for each in drawing.scene().boxes if each.picker]
    names = ["input_layernorm", "self_attn", "Add", "post_attention_layernorm", "mlp", "Add"]
    assert [row.text.split(" · ")[0] for row in stack.rows[-6:]] == names
    first = stack.picker.keys[0]
    for view in ({"picks": (first,)}, {"open": (f"{first}.mlp",)}, {"unrolled": (stack.key,)}):
        drawn = drawing.scene(**view).view
        assert box(drawing.diagram.scene(drawn, drawing.shapes), first)


def test_every_corpus_file_and_every_body_in_one_opens_with_a_node_in_view():
    paths = [case.values[0] for case in corpus()]
    if paths == [None]:
        pytest.skip("../shared/corpus is absent")
    scenes = {}
    for path in [*paths, EXPORTS["keras_rnn"], EXPORTS["whisper_merged"]]:
        session = Session(path, confine=False)
        try:
            model = session.document.model
        except ViewerError:
            continue
        roots = [("", model.main), ("g:", model.main)][: 1 + (len(model.graphs) > 1)]
        for root, graph in [*roots, *((session.keys.of(graph), graph) for graph in model.graphs[1:])]:
            if graph.nodes:
                scenes[path.name, root] = session.diagram.scene(View(root=root), session.shapes)
    assert len(scenes) > 400
    [node] = (Path(playwright.__file__).parent / "driver").glob("node*")
    printed = subprocess.run(
        [node, "--import", "./setup.js", "opening.js"],
        input=b"\n".join(map(msgspec.json.encode, scenes.values())),
        cwd=Path(__file__).parents[1] / "js",
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    screens = dict(zip(scenes, map(json.loads, printed.splitlines()), strict=True))
    assert [name for name, (zoom, nodes) in screens.items() if not nodes or zoom * TITLE_SIZE < 11] == []
