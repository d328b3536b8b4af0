import pytest

from tests.awkward import WIRING
from tests.build import BOOL, graph, model, named, node, opened, port
from tests.redefined import redefined_constants, run_redefined
from viewer.errors import ViewerError
from viewer.ir import Keys


@pytest.fixture
def wired(tmp_path):
    return lambda name: opened(WIRING[name](), tmp_path)


def names(parts):
    return [part and part.name for part in parts]


@pytest.mark.parametrize("case", WIRING)
def test_links_run_both_ways_and_every_part_has_a_key(wired, case):
    built = wired(case).model
    slots = {(v, n, slot) for n in built.nodes for slot, v in enumerate(n.inputs) if v}
    assert slots == {(value, *use) for value in built.values for use in value.uses}
    assert all(set(each.sorted_nodes) == set(each.nodes) for each in built.graphs)
    keys = Keys(built)
    assert all(keys.find(keys.of(part)).part is part for part in (*built.nodes, *built.graphs))


def test_slots_keep_their_places(wired):
    assert [use.slot for use in named(wired("same_input_twice"), "x").uses] == [0, 1]
    assert names(wired("operand_order").model.nodes[1].inputs) == list("edcba")
    resize, norm = wired("omitted_slots").model.nodes
    assert names(resize.inputs) == ["x", None, "scales"]
    assert names(norm.outputs) == ["y", None, "spread"]


def test_inputs_and_initializers(wired):
    _, x, w = wired("input_and_initializer_as_outputs").model.main.outputs
    assert x.is_input and w.initializer.elements() == [1, 2]
    assert names(wired("input_with_default").model.main.inputs) == ["x", "w"]
    assert names(wired("ir3_weight_listed_as_input").model.main.inputs) == ["x"]


def test_a_branch_reads_outer_values(wired):
    source = wired("branch_reads_outer")
    assert names(source.model.main.sorted_nodes) == ["relu", "choice"]
    assert set(names(source.model.main.nodes[0].captures)) == {"r", "x", "w"}
    assert [use.node.name for use in named(source, "w").uses] == ["add"]
    assert names(wired("branch_with_no_nodes").model.main.nodes[0].captures) == ["x"]


def test_one_name_can_mean_several_values(wired):
    main, body = wired("body_input_named_like_outer").model.graphs
    assert body.nodes[0].inputs[0] is body.inputs[2] is not main.inputs[0]
    _, one, other = wired("one_name_in_both_branches").model.graphs
    assert (one.outputs[0].graph, other.outputs[0].graph) == (one, other)
    first, reads_first, second, reads_second = wired("two_nodes_make_one_name").model.nodes
    assert (reads_first.inputs[0].producer, reads_second.inputs[0].producer) == (first, second)


@pytest.mark.parametrize("case", ["input_nobody_makes", "output_nobody_makes"])
def test_a_value_nobody_makes(wired, case):
    assert named(wired(case), "ghost").is_undefined


def test_order(wired, tmp_path):
    assert names(wired("out_of_order").model.main.sorted_nodes) == ["relu", "transpose", "matmul"]
    backwards = model(list(reversed(WIRING["chain_of_10000"]().graph.node)), "t0", "t10000")
    main = opened(backwards, tmp_path).model.main
    assert main.sorted_nodes == main.nodes[::-1]


def test_training_reads_the_main_graph(tmp_path):
    proto = WIRING["input_with_default"]()
    proto.training_info.add().algorithm.CopyFrom(graph([node("Neg", "w", "next")], "", "next"))
    main, training = opened(proto, tmp_path).model.graphs
    assert (training.kind, training.nodes[0].inputs[0]) == ("training", main.inputs[1])


def nested(depth):
    proto = model([], ["x", port("c", (), BOOL)])
    inner = proto.graph
    for _ in range(depth):
        branch = inner.node.add(op_type="If", input=["c"], output=["y"])
        inner = branch.attribute.add(name="then_branch", type="GRAPH").g
        inner.output.add(name="y")
    inner.node.add(op_type="Relu", input=["x"], output=["y"])
    return proto


def test_nesting_beyond_what_protobuf_parses_by_default(tmp_path):
    built = opened(nested(60), tmp_path).model
    assert len(built.graphs) == 61
    assert set(names(built.main.nodes[0].captures)) == {"c", "x"}
    with pytest.raises(ViewerError, match="100 deep"):
        opened(nested(120), tmp_path)


def test_every_reader_gets_the_last_constant_of_a_name_as_in_onnx_runtime(tmp_path):
    proto = redefined_constants()
    assert [each.tolist() for each in run_redefined(proto)] == [[3], [3], [3]]
    built = opened(proto, tmp_path).model
    *earlier, last = (value for value in built.values if value.name == "c")
    assert [use.node.name for use in last.uses] == ["early", "late", "inner", "inner"]
    assert not any(value.uses for value in earlier)
    assert last in built.main.nodes[-2].captures and not set(earlier) & set(built.main.nodes[-2].captures)
    assert names(built.main.sorted_nodes)[:2] == ["third", "early"]
