"""QDQ pairs are folded into their edges, so that a quantised model is drawn like its float form."""

import numpy as np
import pytest

from tests.build import BOOL, graph, model, node, port, save, tensor
from tests.diagram.drawing import Drawing, box, rows
from viewer.diagram import View
from viewer.queries.comparison import ComparisonSession
from viewer.queries.session import Session

PARAMETERS = [
    tensor("s", 0.5),
    tensor("s_again", 0.5),
    tensor("s_other", 0.25),
    tensor("z", -3, np.int8),
    tensor("z_other", 4, np.int8),
    tensor("s_list", [0.5, 0.25, 1]),
]
BEFORE, AFTER = node("Relu", "x", "a", "before"), node("Neg", "b", "y", "after")


def quantise(inputs="a s z", output="q", **attributes):
    return node("QuantizeLinear", inputs, output, f"make_{output}", **attributes)


def dequantise(inputs="q s z", output="b", **attributes):
    return node("DequantizeLinear", inputs, output, f"make_{output}", **attributes)


def drawing_of(folder, *nodes, inputs="x", outputs="y"):
    return Drawing(model(nodes, inputs, outputs, PARAMETERS, opsets={"": 21, "com.microsoft": 1}), folder)


def titles(scene):
    return [each.title for each in scene.boxes if each.kind == "node"]


def connections(scene):
    return {(scene.boxes[edge.source].title, scene.boxes[edge.target].title) for edge in scene.edges}


def label(scene, key):
    return next(
        each.lines for each in scene.labels if each.kind == "type" and scene.edges[each.edge].key == key
    )


@pytest.mark.parametrize(
    ("pair", "text"),
    [
        ((quantise(), dequantise()), "i8 scale 0.5 zp -3"),
        ((quantise(axis=0), dequantise("q s_again z")), "i8 scale 0.5 zp -3"),
        ((quantise(domain="com.microsoft"), dequantise(domain="com.microsoft")), "i8 scale 0.5 zp -3"),
        ((quantise("a s"), dequantise("q s")), "u8 scale 0.5 zp 0"),
        ((quantise("a s_list"), dequantise("q s_list", axis=1)), "u8 per channel, axis 1"),
    ],
)
def test_a_pair_is_a_label_on_its_edge(tmp_path, pair, text):
    drawing = drawing_of(tmp_path, BEFORE, *pair, AFTER)
    scene = drawing.scene()
    assert connections(scene) == {("x", "Relu"), ("Relu", "Neg"), ("Neg", "y")}
    assert label(scene, "v:a") == ("f32[2, 3]", text)
    assert scene.folded == dict.fromkeys(["n:make_q", "n:make_b", "v:q", "v:b"], "v:a")
    assert titles(drawing.scene(options=("qdq",))) == ["Relu", "QuantizeLinear", "DequantizeLinear", "Neg"]


@pytest.mark.parametrize(
    ("nodes", "outputs"),
    [
        ((quantise(), dequantise("q s_other z")), "y"),
        ((quantise(), dequantise("q s z_other")), "y"),
        ((quantise(), dequantise("q s")), "y"),
        ((quantise("a s_list", axis=0), dequantise("q s_list", axis=1)), "y"),
        ((quantise("a x z"), dequantise("q x z")), "y"),
        ((quantise(), dequantise(), node("Abs", "q", "c")), "y c"),
        ((quantise(), dequantise()), "y q"),
        ((quantise(), dequantise()), "y a b"),
    ],
)
def test_what_is_not_a_pair_stays_nodes(tmp_path, nodes, outputs):
    scene = drawing_of(tmp_path, BEFORE, *nodes, AFTER, outputs=outputs).scene()
    assert {"QuantizeLinear", "DequantizeLinear"} <= set(titles(scene))


def test_one_quantiser_may_feed_several_consumers(tmp_path):
    nodes = BEFORE, quantise(), dequantise(), dequantise(output="c"), AFTER, node("Abs", "c", "w")
    scene = drawing_of(tmp_path, *nodes, outputs="y w").scene()
    assert connections(scene) == {("x", "Relu"), ("Relu", "Neg"), ("Relu", "Abs"), ("Neg", "y"), ("Abs", "w")}


def test_a_pair_for_one_of_two_consumers_is_a_row(tmp_path):
    nodes = BEFORE, quantise(), dequantise(), AFTER, node("Abs", "a", "w", "plain")
    scene = drawing_of(tmp_path, *nodes, outputs="y w").scene()
    assert label(scene, "v:a") == ("f32[2, 3]",)
    assert rows(box(scene, "n:after")) == ["X i8 scale 0.5 zp -3"]
    assert rows(box(scene, "n:plain")) == []


def test_pairs_at_the_input_and_the_output(tmp_path):
    nodes = (
        quantise("x s z"),
        dequantise(),
        node("Neg", "b", "c"),
        quantise("c s", "r"),
        dequantise("r s", "y"),
    )
    scene = drawing_of(tmp_path, *nodes).scene()
    assert connections(scene) == {("x", "Neg"), ("Neg", "y")}
    assert (label(scene, "v:x")[1], label(scene, "v:y")[1]) == ("i8 scale 0.5 zp -3", "u8 scale 0.5 zp 0")


def test_a_model_that_is_only_a_pair_keeps_its_nodes(tmp_path):
    scene = drawing_of(tmp_path, quantise("x s z"), dequantise(output="y")).scene()
    assert titles(scene) == ["QuantizeLinear", "DequantizeLinear"]


def test_a_branch_reads_through_a_pair(tmp_path):
    branches = {
        f"{name}_branch": graph([node(operator, "b", name)], [], name, name=name)
        for name, operator in (("then", "Neg"), ("else", "Abs"))
    }
    nodes = BEFORE, quantise(), dequantise(), node("If", "c", "y", "if", **branches)
    scene = drawing_of(tmp_path, *nodes, inputs=["x", port("c", (), BOOL)]).scene(all="open")
    assert {edge.key for edge in scene.edges} & {"v:a", "v:q", "v:b"} == {"v:a"}
    assert not [each for each in scene.boxes if each.kind == "stub"]


@pytest.mark.parametrize(("zero_point", "expected"), [(-128, True), (-3, False)])
def test_a_pair_without_negative_levels_acts_as_a_relu(tmp_path, zero_point, expected):
    stored = [tensor("s", 0.5), tensor("z", zero_point, np.int8)]
    drawing = Drawing(model([BEFORE, quantise(), dequantise(), AFTER], "x", "y", stored), tmp_path)
    assert drawing.structure.folding.pairs.rectifies(drawing.model.nodes[0]) is expected


def test_a_comparison_keeps_the_edges_connected(tmp_path):
    plain = [BEFORE, node("Neg", "a", "y", "after")]
    paired = [BEFORE, quantise(), dequantise(), AFTER]
    longer = [BEFORE, node("Abs", "a", "c", "extra"), quantise("c s z"), dequantise(), AFTER]
    for old, new, expected in (
        (plain, paired, {("Relu", "Neg")}),
        (paired, plain, {("Relu", "QuantizeLinear"), ("DequantizeLinear", "Neg"), ("Relu", "Neg")}),
        (longer, paired, {("Relu", "Abs"), ("Abs", "QuantizeLinear"), ("DequantizeLinear", "Neg")}),
    ):
        protos = {"old.onnx": model(old, "x", "y", PARAMETERS), "new.onnx": model(new, "x", "y", PARAMETERS)}
        session = ComparisonSession(*(Session(save(p, tmp_path, name), False) for name, p in protos.items()))
        session.load()
        assert expected <= connections(session.diagram.scene(View(), session.cached_shapes()))


def layers(is_quantised):
    """Six residual layers with a SiLU each. If quantised, a pair follows every node."""
    nodes, weights, value = [], [], "x"
    for layer in range(6):
        steps = [("MatMul", "{i} w{n}"), ("Sigmoid", "{n}.0"), ("Mul", "{n}.0 {n}.1"), ("Add", "{n}.2 {i}")]
        weights.append(tensor(f"w{layer}", np.ones((3, 3))))
        for step, (operator, inputs) in enumerate(steps):
            name = f"{layer}.{step}"
            made = f"{name}.float" if is_quantised else name
            nodes.append(node(operator, inputs.format(i=value, n=layer), made, f"/layers.{layer}/{operator}"))
            if is_quantised:
                nodes += [quantise(f"{made} s z", f"{name}.q"), dequantise(f"{name}.q s z", name)]
        value = f"{layer}.3"
    return model(nodes, "x", [value], [*weights, *PARAMETERS])


@pytest.mark.parametrize("view", [{}, {"grouping": "grouped"}, {"grouping": "grouped", "all": "open"}])
def test_groups_patterns_and_repeats_are_those_of_the_float_form(tmp_path, view):
    plain, quantised = (Drawing(layers(flag), tmp_path).scene(**view) for flag in (False, True))
    assert [(b.kind, b.title) for b in quantised.boxes] == [(b.kind, b.title) for b in plain.boxes]
    assert [(e.source, e.target) for e in quantised.edges] == [(e.source, e.target) for e in plain.edges]
    if view.get("all"):
        assert any("×6" in b.title for b in plain.boxes)
        assert any("SiLU" in b.title for b in plain.boxes)
