"""Every node is drawn or in a drawn box, every edge is drawn, stubbed or in a box, and nothing overlaps."""

import random
from collections import defaultdict

import pytest

from tests.diagram.drawing import Drawing
from tests.diagram.geometry import faults
from tests.diagram.random_models import random_model


def random_view(drawing, generator):
    opened, closed = [], []
    for _ in range(3):
        for box in drawing.scene(open=tuple(opened), closed=tuple(closed)).boxes:
            if box.toggle and generator.random() < 0.5:
                (opened if box.toggle == "open" else closed).append(box.key)
    return {"open": tuple(opened), "closed": tuple(closed)}


def ends_up_in_a_box(node, keys, drawn):
    """Whether the node is drawn, lies in a drawn node's subgraph, or feeds a row of a drawn node."""
    seen, pending = set(), [node]
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if keys.of(node) in drawn:
            return True
        pending += [use.node for value in node.outputs if value for use in value.uses]
        pending += [node.graph.parent] if node.graph.parent else []
    return False


def origins(scene, arriving, index, key):
    """The boxes from which a value reaches a box, through ports and stubs."""
    for edge in arriving[index]:
        source = scene.boxes[edge.source]
        if edge.key != key:
            continue
        if source.kind == "port":
            yield from list(origins(scene, arriving, edge.source, key)) or [edge.source]
        else:
            yield source.jump if source.kind == "stub" else edge.source


def lost_parts(drawing, scene):
    keys = drawing.keys
    drawn = {box.key: index for index, box in enumerate(scene.boxes) if box.kind in ("node", "frame")}
    arriving = defaultdict(list)
    for edge in scene.edges:
        arriving[edge.target].append(edge)
    for node in drawing.model.nodes:
        if node.graph.top.kind != "main":
            continue
        if not ends_up_in_a_box(node, keys, drawn):
            yield f"{keys.of(node)} is nowhere"
        index = drawn.get(keys.of(node))
        if index is None or scene.boxes[index].kind == "frame":
            continue
        if any(scene.boxes[edge.source].title.endswith(" more") for edge in arriving[index]):
            continue
        for value in filter(None, node.inputs):
            key = keys.of(value)
            maker = drawn.get(keys.of(value.producer)) if value.producer else None
            if any(row.key == key for row in scene.boxes[index].rows):
                if maker is not None:
                    yield f"{key} is a row, though its producer is drawn"
                continue
            found = list(origins(scene, arriving, index, key))
            if not found or -1 in found:
                yield f"{key} does not reach {keys.of(node)}"
            elif maker is not None and scene.boxes[maker].kind == "node" and maker not in found:
                yield f"{key} reaches {keys.of(node)} from the wrong box"


@pytest.mark.parametrize("seed", range(60))
def test_nothing_is_lost_or_overlaps(seed, tmp_path):
    drawing = Drawing(random_model(seed), tmp_path)
    scene = drawing.scene(**random_view(drawing, random.Random(seed)))
    assert list(lost_parts(drawing, scene))[:5] == []
    assert list(faults(scene))[:5] == []


@pytest.mark.parametrize("seed", range(12))
def test_any_node_can_be_revealed(seed, tmp_path):
    drawing = Drawing(random_model(seed), tmp_path)
    generator = random.Random(seed)
    view = random_view(drawing, generator)
    for node in generator.choices(drawing.model.nodes, k=6):
        scene = drawing.scene(reveal=drawing.keys.of(node), **view)
        assert scene.revealed >= 0
        assert ends_up_in_a_box(node, drawing.keys, {scene.boxes[scene.revealed].key})
