"""Every node is drawn or in a drawn box, every edge is drawn, stubbed or in a box, and nothing overlaps."""

import random
from collections import defaultdict

import pytest

from tests.diagram.drawing import Drawing
from tests.diagram.geometry import faults
from tests.diagram.random_models import random_model
from viewer.diagram.view import OPTIONS


def random_view(drawing, generator):
    view = {
        "all": generator.choice(["", "", "open", "closed"]),
        "grouping": generator.choice(["", "flat", "grouped", "grouped"]),
        "options": tuple(option for option in OPTIONS if generator.random() < 0.3),
        **dict.fromkeys(("open", "closed", "picks", "unrolled"), ()),
    }
    for _ in range(3):
        for box in drawing.scene(**view).boxes:
            if box.toggle and generator.random() < (0.6 if box.toggle == "open" else 0.15):
                view["open" if box.toggle == "open" else "closed"] += (box.key,)
            if box.picker:
                view["picks"] += (generator.choice(box.picker.keys),)
                view["unrolled"] += (box.key,) * (generator.random() < 0.2)
    return view


def boxes_by_node(drawing, scene):
    """The box that is, or holds, each node. Folded nodes in closed groups are among them."""
    found = {}
    for index, box in enumerate(scene.boxes):
        if box.kind == "group":
            for key in box.members or (box.key,):
                group, calls = drawing.structure.find(key)
                found |= {} if calls else dict.fromkeys(group.nodes(), index)
        elif box.kind in ("node", "frame") and box.key.startswith("n:") and ">" not in box.key:
            found[drawing.keys.find(box.key).part] = index
    return found


def ends_up_in(node, boxed):
    """Whether the node has a box, lies in the subgraph of one that has, or feeds a row of one."""
    seen, pending = set(), [node]
    while pending:
        node = pending.pop()
        if node in boxed:
            return True
        if node not in seen:
            seen.add(node)
            pending += [use.node for value in node.outputs if value for use in value.uses]
            pending += [node.graph.parent] if node.graph.parent else []
    return False


def origins(scene, arriving, index, key):
    """The boxes from which a value reaches a box, through ports and stubs."""
    for edge in arriving[index]:
        source = scene.boxes[edge.source]
        if key not in edge.keys:
            continue
        if source.kind == "port":
            yield from list(origins(scene, arriving, edge.source, key)) or [edge.source]
        else:
            yield source.jump if source.kind == "stub" else edge.source


def lost_parts(drawing, scene):
    keys, boxed = drawing.keys, boxes_by_node(drawing, scene)
    # What is drawn when all is open must also cross the borders of closed groups.
    options = (*scene.view.options, "chains")
    whole = {box.key for box in drawing.scene(all="open", grouping="flat", options=options).boxes}
    arriving = defaultdict(list)
    for edge in scene.edges:
        arriving[edge.target].append(edge)
    for node in drawing.model.nodes:
        if node.graph.top.kind != "main":
            continue
        if not ends_up_in(node, boxed):
            yield f"{keys.of(node)} is nowhere"
        index = boxed.get(node)
        if index is None or scene.boxes[index].kind == "frame" or keys.of(node) not in whole:
            continue
        if any(scene.boxes[edge.source].title.endswith(" more") for edge in arriving[index]):
            continue
        for value in filter(None, node.inputs):
            key = keys.of(value)
            is_folded = keys.of(value.producer) not in whole if value.producer else bool(value.initializer)
            if is_folded or ("weights" not in options and value in drawing.structure.folding.passed_through):
                box = scene.boxes[index]
                if box.kind == "node" and all(row.key != key for row in box.rows):
                    yield f"{key} has no row in {box.key}"
                continue
            producer = boxed.get(value.producer)
            if producer == index and scene.boxes[index].kind == "group":
                continue
            found = list(origins(scene, arriving, index, key))
            if not found or -1 in found:
                yield f"{key} does not reach {keys.of(node)}"
            elif producer is not None and scene.boxes[producer].kind != "frame" and producer not in found:
                yield f"{key} reaches {keys.of(node)} from the wrong box"


@pytest.mark.parametrize("seed", range(50))
def test_nothing_is_lost_or_overlaps(seed, tmp_path):
    drawing = Drawing(random_model(seed), tmp_path)
    scene = drawing.scene(**random_view(drawing, random.Random(seed)))
    assert list(lost_parts(drawing, scene))[:5] == []
    assert list(faults(scene))[:5] == []


@pytest.mark.parametrize("seed", range(16))
def test_any_node_can_be_revealed(seed, tmp_path):
    drawing = Drawing(random_model(seed), tmp_path)
    generator = random.Random(seed)
    view = random_view(drawing, generator)
    for node in generator.choices(drawing.model.nodes, k=6):
        scene = drawing.scene(reveal=drawing.keys.of(node), **view)
        assert scene.revealed >= 0
        assert ends_up_in(node, {drawing.keys.find(scene.boxes[scene.revealed].key).part})
