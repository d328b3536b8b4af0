import pytest

from tests.grouping.trees import groups, names, structure_of
from tests.models import corpus, real_model
from viewer.grouping import Group


def runs(model, structure):
    return [len(group.children) for group in groups(structure, model.main) if group.kind == "run"]


@pytest.mark.parametrize("without_names", [False, True])
@pytest.mark.parametrize(
    ("name", "layers"), [("llama32_dynamo", 32), ("llama32_script", 32), ("minilm", 6), ("minilm_q8", 6)]
)
def test_all_layers_are_one_repeat_group(name, layers, without_names):
    assert runs(*structure_of(real_model(name), without_names=without_names)) == [layers]


def test_a_llama_reads_as_its_architecture():
    _, structure = structure_of(real_model("llama80_script"))
    top = [c.name for c in structure.find("m:llm.model")[0].children if c not in structure.folding.hidden]
    assert top == ["embed_tokens", "mask", "rotary_emb", "layers.0-79", "norm"]


def test_a_layer_without_names_still_shows_its_attention():
    _, structure = structure_of(real_model("llama32_dynamo"), without_names=True)
    attention, feed_forward = structure.find("m:block.17")[0].children
    products = [sum(n.op_type == "MatMul" for n in part.nodes()) for part in (attention, feed_forward)]
    assert (attention.name, feed_forward.name, products) == ("attention", "feed-forward", [6, 3])


def test_resnet50_has_stages_of_3_4_6_and_3_bottlenecks():
    assert runs(*structure_of(real_model("resnet50"))) == [2, 3, 5, 2]  # The first of each projects.


def test_densenet121_has_dense_blocks_of_6_12_24_and_16_layers():
    _, structure = structure_of(real_model("densenet"))
    assert [len(names(structure.find(f"m:stage.{i}")[0].children)) for i in range(4)] == [6, 12, 24, 16]


@pytest.mark.parametrize("path", corpus("binary"))
def test_every_node_is_in_the_tree_once(path):
    model, structure = structure_of(path)
    for graph in model.graphs:
        placed = [(item, None) for item in structure.children(graph) if not isinstance(item, Group)]
        for group in groups(structure, graph):
            placed += [(child, group) for child in group.children if not isinstance(child, Group)]
            assert structure.find(structure.key(group)) == (group, ())
            assert group.node_count == len(group.nodes()) > 0
            assert all(child.parent is group for child in group.children if isinstance(child, Group))
            assert len(names(group.children)) == len(names(group.twins[0].children))
        assert sorted(node.index for node, _ in placed) == sorted(node.index for node in graph.nodes)
        assert all(structure.parent(node) is group for node, group in placed)
