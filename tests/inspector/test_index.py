from tests.build import function, model, node, opened, port
from tests.ir.wired import bordered
from viewer.grouping import Structure
from viewer.inspector.index import IndexBuilder, IndexTree
from viewer.ir import Keys
from viewer.queries.variant import read_variant
from viewer.shapes import refine_shapes


def builder(proto, folder):
    source = opened(proto, folder)
    keys = Keys(source.model)
    return IndexBuilder(IndexTree(source.model, keys, Structure(source.model, keys)), refine_shapes(source))


def facts_in(index, kinds):
    return [index.facts[about] for kind, about in zip(index.kinds, index.about, strict=True) if kind in kinds]


def test_building_in_slices_gives_the_same_index(tmp_path):
    sliced, slices = builder(bordered(), tmp_path), 1
    while (index := sliced.advance(0)) is None:
        slices += 1
    assert slices > 10
    assert index == builder(bordered(), tmp_path).advance(60)


def test_indexes_for_different_shapes_share_a_tree_even_when_built_in_turns(tmp_path):
    source = opened(model([node("Relu", "x", "y")], [port("x", ("n", 3))]), tmp_path)
    keys = Keys(source.model)
    tree = IndexTree(source.model, keys, Structure(source.model, keys))
    own, sized = (
        IndexBuilder(tree, refine_shapes(source, read_variant(dims, []).sizes)) for dims in ([], ["n=5"])
    )
    assert own.advance(0) is None
    assert [facts.dims for facts in facts_in(sized.advance(60), "i")] == [("5", "3")]
    assert [facts.dims for facts in facts_in(own.advance(60), "i")] == [("n", "3")]


def test_nodes_are_in_execution_order(tmp_path):
    nodes = [node("Neg", "b", "y"), node("Abs", "a", "b"), node("Relu", "x", "a")]
    index = builder(model(nodes), tmp_path).advance(60)
    assert [facts.note for facts in facts_in(index, "n")] == ["Relu", "Abs", "Neg"]


def test_a_body_has_the_types_and_attributes_of_each_call(tmp_path):
    inner = node("Softmax", "a", "b")
    inner.attribute.add(name="axis", type=2, ref_attr_name="along")
    nodes = [node("F", "x", "y", domain="local", along=0), node("F", "z", "w", domain="local", along=1)]
    proto = model(
        nodes,
        ["x", port("z", (5, 7))],
        "y w",
        functions=[function("F", [inner], attributes=["along"])],
        opsets={"": 18, "local": 1},
    )
    index = builder(proto, tmp_path).advance(60)
    assert [f.attributes for f in facts_in(index, "n")[:2]] == [(("axis", ("0",)),), (("axis", ("1",)),)]
    assert [f.dims for f in facts_in(index, "o")[:4]] == [("2", "3"), ("2", "3"), ("5", "7"), ("5", "7")]
