"""Whatever two models are merged, all of both is there, with the types that each has alone."""

import pytest

from tests import build
from tests.build import BOOL, function, graph, node, port
from tests.compared import small_pair
from tests.diagram.random_models import random_model
from viewer.compare.diff import compare
from viewer.compare.merged.changes import changes_report, list_changes
from viewer.compare.merged.inspector import merged_details
from viewer.compare.merged.model import Merged
from viewer.compare.merged.shapes import MergedShapes
from viewer.compare.merged.sides import side_by_side
from viewer.compare.merged.structure import MergedStructure
from viewer.diagram import Diagram
from viewer.diagram.view import View
from viewer.formats.onnx import read
from viewer.grouping import Structure
from viewer.inspector.index import IndexBuilder, IndexTree
from viewer.inspector.trace import traced
from viewer.ir import Keys
from viewer.shapes import refine_shapes


def check(old, new):
    """Returns the changes as the page gets them."""
    merged = Merged(old, new, compare(old, new))
    shapes, changes = MergedShapes(merged, refine_shapes(old), refine_shapes(new)), list_changes(merged)
    structure, new_keys = MergedStructure(merged, changes), Keys(new.model)
    for part in (*new.model.nodes, *new.model.values):
        assert merged.keys.of(merged.of_new(part)) == new_keys.of(part)
    for value in new.model.values:
        assert shapes.of(merged.of_new(value)) == shapes.new.of(value)
    for before in merged.comparison.removed:
        here = merged.of_old(before)
        assert here in here.graph.sorted_nodes
        for was, drawn in zip((*before.inputs, *before.outputs), (*here.inputs, *here.outputs), strict=True):
            if was is not None:
                types = shapes.versions(drawn)
                assert types.get("old", types.get("")) == shapes.old.of(was)

    diagram = Diagram(merged.model, merged.keys, structure)
    diagram.scene(View(all="open"), shapes)
    builder = IndexBuilder(IndexTree(merged.model, merged.keys, structure), shapes)
    while builder.advance(1) is None:
        pass
    listed = changes_report(merged, changes)["changes"]
    for change, entry in list(zip(changes, listed, strict=True))[:: len(changes) // 8 + 1]:
        side_by_side(change, shapes)
        for key in entry["keys"][:1]:
            merged_details(merged, shapes, structure, new_keys, key)
            diagram.scene(View(), shapes, key)
    return [(entry["tone"], entry["title"], entry["keys"]) for entry in listed]


def pair(folder, old, new):
    return read(build.save(old, folder, "old.onnx")), read(build.save(new, folder, "new.onnx"))


def test_a_node_removed_from_a_branch_stays_in_that_branch(tmp_path):
    def model(*nodes):
        branches = {
            "then_branch": graph(nodes, "", "t"),
            "else_branch": graph([node("Neg", "x", "e", "neg")], "", "e"),
        }
        return build.model([node("If", "c", "y", "if", **branches)], ["x", port("c", (), BOOL)])

    old = model(node("Abs", "x", "a", "abs"), node("Relu", "a", "t", "relu"))
    assert check(*pair(tmp_path, old, model(node("Relu", "x", "t", "relu")))) == [
        ("removed", "Abs", ["n:abs"])
    ]
    plain = build.model([node("Tanh", "x", "y", "tanh")])
    removed = {
        key for tone, _, keys in check(*pair(tmp_path, old, plain)) if tone == "removed" for key in keys
    }
    assert removed == {"v:c", "n:if", "n:abs", "n:relu", "n:neg"}


def test_a_removed_node_keeps_bodies_that_live_on_under_another(tmp_path):
    def model(op_type):
        body = graph([node("Relu", "x", "t", "relu")], "", "t")
        return build.model(
            [node(op_type, "x", "y", "holder", body=body, domain="my")], opsets={"": 18, "my": 1}
        )

    assert ("removed", "Repeat", ["n:holder~2"]) in check(*pair(tmp_path, model("Repeat"), model("Map")))


def test_a_change_in_a_function_is_marked_in_every_call(tmp_path):
    def model(*nodes):
        calls = [
            node("Block", "x", "h", "one", domain="local"),
            node("Block", "h", "y", "two", domain="local"),
        ]
        return build.model(calls, functions=[function("Block", nodes)], opsets={"": 18, "local": 1})

    old = model(node("Abs", "a", "m", "abs"), node("Relu", "m", "b", "relu"))
    assert check(*pair(tmp_path, old, model(node("Relu", "a", "b", "relu")))) == [
        ("removed", "Abs", ["n:one>n:abs", "n:two>n:abs", "f:local.Block>n:abs"])
    ]
    plain = build.model([node("Tanh", "x", "y", "tanh")])
    assert ("removed", "function", ["f:local.Block"]) in check(*pair(tmp_path, old, plain))


@pytest.mark.parametrize("seed", range(4))
def test_random_models(seed, tmp_path):
    old, new = (random_model(n) for n in (seed, seed + 100))
    assert check(*pair(tmp_path, old, new))


def test_a_trace_passes_through_a_removed_node(tmp_path):
    old, new = map(read, small_pair(tmp_path))
    merged = Merged(old, new, compare(old, new))
    structure = Structure(merged.model, merged.keys)
    for trace, reached in ((("down", "n:cut"), "scale"), (("up", "n:project"), "cut")):
        assert reached in {each.name for each in traced(merged.model, merged.keys, structure, trace)}
