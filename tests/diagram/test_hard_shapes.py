"""Graphs that would keep Graphviz busy for ever still draw, whole and tidy."""

import random

import pytest

from tests.awkward import WIRING
from tests.build import model, node
from tests.diagram.drawing import Drawing
from tests.diagram.geometry import faults


def tangle():
    pick = random.Random(0).randrange
    nodes = [node("Relu", "x", f"t0_{i}") for i in range(30)]
    for depth in range(1, 30):
        for i in range(30):
            nodes.append(node("Sum", [f"t{depth - 1}_{pick(30)}" for _ in range(6)], f"t{depth}_{i}"))
    return model(nodes, "x", "t29_0")


def forward_and_backward():
    nodes = [node("Relu", f"f{i}", f"f{i + 1}") for i in range(400)]
    nodes += [
        node("Mul", [f"b{i + 1}" if i < 399 else "f400", f"f{i}"], f"b{i}") for i in reversed(range(400))
    ]
    return model(nodes, "f0", "b0")


def many_inputs():
    names = [f"x{i}" for i in range(1000)]
    return model([node("Concat", names, "y", axis=0)], names)


@pytest.mark.parametrize("make", [tangle, forward_and_backward, many_inputs])
def test_every_node_has_a_box(make, tmp_path):
    proto = make()
    scene = Drawing(proto, tmp_path).scene(grouping="flat")
    assert sum(box.kind == "node" for box in scene.boxes) == len(proto.graph.node)
    assert list(faults(scene))[:5] == []


@pytest.mark.parametrize("name", WIRING)
def test_awkward_wiring_is_tidy(name, tmp_path):
    assert list(faults(Drawing(WIRING[name](), tmp_path).scene()))[:5] == []
