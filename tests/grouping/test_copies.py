"""A long series of equal layers is grouped once. The expected trees come from grouping every layer."""

import random

import msgspec
import numpy as np
import pytest

from tests import build
from tests.grouping.trees import groups
from viewer.diagram import Diagram
from viewer.diagram.view import View
from viewer.grouping import Group, Structure
from viewer.ir import Keys
from viewer.shapes import refine_shapes

LAYERS, LATE = 18, 14


class InFull(Structure):
    _makes_copies = False


def stack(planted="", at=LATE):
    """Layers with a pattern, folded nodes, inner repeats, a shared mask and weight, and a cache each."""
    nodes, weights = [build.node("Relu", "m", "mask", "/mask/Relu")], [build.tensor("tied", np.ones((3, 3)))]
    inputs, outputs, x = ["x", "m"], [], "x"
    for layer in range(LAYERS):
        change = planted if layer == at else ""

        def add(scope, op_type, *reads, layer=layer, **attributes):
            name = f"/net/layers.{layer}/{scope}{op_type}_{len(nodes)}"
            nodes.append(build.node(op_type, list(reads), [name], name, **attributes))
            return name

        def weight(*shape):
            weights.append(build.tensor(f"w{len(weights)}", np.full(shape, len(weights))))
            return weights[-1].name

        def constant(scope, value, dtype=np.float32):
            return add(scope, "Constant", value=build.tensor("", value, dtype))

        power = add("norm/", "Pow", x, constant("norm/", 3 if change == "constant" else 2))
        mean = add("norm/", "ReduceMean", power, constant("norm/", [-1], np.int64))
        root = add("norm/", "Sqrt", add("norm/", "Add", mean, constant("norm/", 1e-6)))
        y = normed = add("norm/", "Mul", add("norm/", "Div", x, root), weight(3))
        inputs.append(f"past.{layer}")
        y = add("attn/", "Add", add("attn/", "MatMul", y, "tied"), inputs[-1])
        outputs += [y] if change != "output" else []
        y = add("attn/", "Add", y, normed if change == "edge" else "mask")
        y = add("attn/", "Softmax", y, axis=0 if change == "attribute" else 1)
        y = add("attn/", "Reshape", y, add("attn/", "Shape", x))
        for step in range(3):
            scope = f"{'other' if change == 'scope' else 'mlp'}/fc.{step}/"
            is_shared = change == "shared weight" and step == 1
            y = add(scope, "MatMul", y, "tied" if is_shared else weight(3, 3))
            y = add(scope, "Add", y, weight(1, 3) if change == "weight shape" else weight(3))
            y = add(scope, "Tanh" if change == "operator" else "Relu", y)
        if change == "reader":
            nodes.append(build.node("Neg", [normed], "probe", "/probe/Neg"))
            outputs.append("probe")
        x = add("", "Add", x, add("", "Neg", y) if change == "node" else y)
    return build.model(nodes, inputs, [x, *outputs], weights)


def described(structure, model):
    def key(part):
        return structure.key(part) if isinstance(part, Group) else part and part.name

    return [
        (
            (key(group), group.kind, group.name, group.path, group.class_name, group.pattern),
            (group.node_count, group.parameters, structure.captions.kind(group), structure.border(group)),
            [key(part) for part in (group.parent, *group.children, *structure.twins(group))],
        )
        for group in groups(structure, model.main)
    ] + [key(structure.parent(node)) for node in model.nodes]


def compare(source, *, has_copies=True, has_scenes=False):
    model, keys, shapes = source.model, Keys(source.model), refine_shapes(source)
    lazy, full = Structure(model, keys), InFull(model, keys)
    assert bool(lazy.copies(model.main)) == has_copies
    inner = "m:net.layers.8.mlp.fc.1"
    for view in (View(), View(picks=("m:net.layers.8", inner), all="open"))[: 2 * has_scenes]:
        scenes = [Diagram(model, keys, each).scene(view, shapes) for each in (lazy, full)]
        assert msgspec.to_builtins(scenes[0]) == msgspec.to_builtins(scenes[1])
    assert described(lazy, model) == described(full, model)
    return lazy


def test_copies_are_grouped_only_when_asked_for(tmp_path):
    source = build.opened(stack(), tmp_path)
    model, keys = source.model, Keys(source.model)
    structure = Structure(model, keys)
    Diagram(model, keys, structure).scene(View(), refine_shapes(source))
    copies = structure.copies(model.main)

    def made():
        return [copy.name for copy in copies if "_groups" in vars(copy)]

    assert len(copies) > LAYERS - 7
    assert made() == []
    norm, _ = structure.find("m:net.layers.9.norm")
    assert (norm.pattern, norm.parameters, made()) == ("RMSNorm", 3, ["layers.9"])
    assert norm.parent.parameters == 3 + 9 + 3 * 12
    assert norm.parent.parent.parameters == 9 + LAYERS * (3 + 3 * 12)
    node = next(node for node in model.nodes if node.name.startswith("/net/layers.11/attn/Softmax"))
    assert structure.key(structure.parent(node)) == "m:net.layers.11.attn"
    assert made() == ["layers.9", "layers.11"]
    compare(source, has_scenes=True)


DRAWN = ["operator", "attribute", "constant", "weight shape", "edge", "node"]


@pytest.mark.parametrize("planted", [*DRAWN, "scope", "shared weight", "output", "reader"])
def test_a_late_layer_that_differs_is_no_copy(tmp_path, planted):
    source = build.opened(stack(planted), tmp_path)
    structure = compare(source, has_scenes=planted == "edge")
    late, _ = structure.find(f"m:net.layers.{LATE}")
    assert late not in structure.copies(source.model.main)
    if planted in DRAWN:
        assert structure.twins(late) == [late]
        assert late.parent is None or late.parent.kind != "run"
    if planted == "edge":  # Links to the one repeat group that the first pass makes still lead somewhere.
        assert structure.find(f"m:net.layers.0-{LAYERS - 1}")[0].name == f"layers.0-{LATE - 1}"


@pytest.mark.parametrize("seed", range(6))
def test_a_random_change_gives_the_tree_of_full_grouping(tmp_path, seed):
    chance, proto = random.Random(seed), stack()
    nodes = proto.graph.node
    at = chance.choice([at for at in range(len(nodes) * 4 // 5, len(nodes)) if nodes[at].input])
    if seed % 3:
        nodes[at].input[0] = nodes[at - chance.randint(1, 70)].output[0]
    else:
        nodes[at].name = chance.choice(["plain", nodes[at - 40].name + "_moved"])
    compare(build.opened(proto, tmp_path))


@pytest.mark.parametrize("scope", ["/net/layers.{}/only/", "/" + "long" * 38 + "/layers.{}/"])
def test_layers_whose_keys_cannot_be_copied_are_grouped_in_full(tmp_path, scope):
    proto = stack()
    for node in proto.graph.node[1:]:
        layer, rest = node.name.removeprefix("/net/layers.").split("/", 1)
        node.name = scope.format(layer) + rest
    compare(build.opened(proto, tmp_path), has_copies=False)
