"""What the picture says, on models small enough to work out by hand."""

import pytest
from onnx import TensorProto, helper, parser

from tests.diagram.drawing import Drawing, box, rows
from tests.diagram.geometry import faults
from viewer.diagram.layout import dot


@pytest.fixture
def draw(tmp_path):
    return lambda text: Drawing(
        parser.parse_model('<ir_version: 10, opset_import: ["": 18]>' + text), tmp_path
    )


def labels(scene, kind):
    return {
        scene.edges[label.edge].key: " ".join(label.lines) for label in scene.labels if label.kind == kind
    }


def test_one_value_in_two_slots_makes_two_edges(draw):
    scene = draw("g (float[2] x) => (float[2] y) { y = Mul(x, x) }").scene()
    landings = [edge.points[-2] for edge in scene.edges if edge.key == "v:x"]
    assert len(set(landings)) == 2


def test_operand_order_can_be_read(draw):
    scene = draw("g (float[2] a, float[2] b) => (float[2] y) { y = Sub(b, a) }").scene()
    assert labels(scene, "operand") == {"v:b": "A", "v:a": "B"}
    inputs = ", ".join(f"float[2] {name}" for name in "abcde")
    scene = draw(f"g ({inputs}) => (float[10] y) {{ y = Concat<axis=0>(c, a, e, b, d) }}").scene()
    assert labels(scene, "operand") == {f"v:{name}": str(slot) for slot, name in enumerate("caebd")}


def test_constants_are_rows_under_their_parameter_names(draw):
    scene = draw("""g (float[1, 1, 2, 2] x) => (float[1, 1, 4, 4] y) <float[4] s = {1, 1, 2, 2}> {
        k = Constant<value = float {0.00001}>()
        [add] z = Add(x, k)
        [resize] y = Resize<mode = "linear">(z, , s) }""").scene()
    assert rows(box(scene, "n:add")) == ["B = 1e-05"]
    assert rows(box(scene, "n:resize")) == ["scales = [1.0, 1.0, 2.0, 2.0]", "mode = linear"]
    assert labels(scene, "type")["v:y"] == "f32[1, 1, 4, 4]"
    assert len(scene.boxes) == 4


def test_an_initializer_or_input_that_is_an_output_has_its_edge(draw):
    scene = draw("g (float[2] x) => (float[2] x, float[2] w) <float[2] w = {1, 2}> {}").scene()
    ends = {(edge.key, scene.boxes[edge.source].kind, scene.boxes[edge.target].kind) for edge in scene.edges}
    assert ends == {("v:x", "input", "output"), ("v:w", "node", "output")}


BRANCHES = """g (float[2] x, int64 sr) => (float[2] y) <int64 rate = {16000}> {
    [test] c = Equal(sr, rate)
    [if] y = If(c) <
        then_branch = t () => (float[2] a) { [relu] a = Relu(outer) },
        else_branch = e () => (float[2] b) { [neg] b = Neg(x) }>
    [late] outer = Abs(x) }"""


def test_a_closed_node_shows_the_outer_values_it_reads(draw):
    scene = draw(BRANCHES).scene(closed=("n:if",))
    node = box(scene, "n:if")
    assert {edge.key for edge in scene.edges if scene.boxes[edge.target] is node and edge.dashed} == {
        "v:x",
        "v:outer",
    }
    assert rows(node) == ["then: sr == 16000 · 1 node", "else: sr != 16000 · 1 node"]
    assert box(scene, "n:late").y < node.y


def test_branches_open_in_place_with_their_conditions(draw):
    scene = draw(BRANCHES).scene(open=("n:if",))
    assert scene.boxes[box(scene, "n:relu").parent].title == "then: sr == 16000"
    assert scene.boxes[box(scene, "n:neg").parent].title == "else: sr != 16000"


def test_a_branch_alone_has_crumbs_and_its_outer_values(draw):
    scene = draw(BRANCHES).scene(root="g:if@then_branch")
    assert [crumb.root for crumb in scene.crumbs] == ["", "g:if@then_branch"]
    assert box(scene, "v:outer").note == "outer value"


def test_revealing_leaves_a_root_that_does_not_hold_the_part(draw):
    scene = draw(BRANCHES).scene(root="g:if@then_branch", closed=("n:if",), reveal="n:neg")
    assert (scene.view.root, scene.view.closed, scene.boxes[scene.revealed].key) == ("", (), "n:neg")


def test_a_loop_shows_how_carried_values_map(draw):
    scene = draw("""g (int64 n, float[2] x) => (float[2] y, float[?, 2] all) {
        [loop] y, all = Loop(n, , x) <body = b (int64 i, bool go, float[2] s) =>
            (bool on, float[2] t, float[2] u) { on = Identity(go)  t = Neg(s)  u = Abs(s) }> }""").scene(
        open=("n:loop",)
    )
    assert rows(box(scene, "v:s")) == ["first x"]
    assert rows(box(scene, "v:t", "output")) == ["next s", "last to y"]
    assert rows(box(scene, "v:u", "output")) == ["to all"]


def test_unsorted_nodes_give_the_same_picture(draw):
    nodes = ["[a] a = Relu(x)", "[b] b = Neg(a)", "[c] c = Abs(a)", "[d] y = Sub(b, c)"]
    first, second = (
        draw(f"g (float[2] x) => (float[2] y) {{ {' '.join(order)} }}").scene()
        for order in (nodes, nodes[::-1])
    )
    assert {(b.key, b.x, b.y) for b in first.boxes} == {(b.key, b.x, b.y) for b in second.boxes}


def test_a_cycle_is_closed_by_stubs_that_lead_to_each_other(draw):
    scene = draw("g (float[2] x) => (float[2] b) { [p] a = Add(x, b)  [q] b = Neg(a) }").scene()
    assert sorted(scene.boxes[stub.jump].key for stub in scene.boxes if stub.kind == "stub") == ["n:p", "n:q"]


def model_of(nodes, result):
    values = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("x", result)]
    return helper.make_model(helper.make_graph(nodes, "g", values[:1], values[1:]))


def chain(length, op_type, *others):
    names = ["x", *(f"t{i}" for i in range(length))]
    return [helper.make_node(op_type, [names[i], *others], [names[i + 1]]) for i in range(length)]


def test_a_constant_with_500_readers_draws_no_edge(tmp_path):
    nodes = [helper.make_node("Constant", [], ["k"], value_float=2.0), *chain(500, "Mul", "k")]
    scene = Drawing(model_of(nodes, "t499"), tmp_path).scene(grouping="flat")
    assert sum(rows(node) == ["B = 2.0"] for node in scene.boxes) == 500
    assert len(scene.edges) == 501


def test_a_chain_of_10000_is_one_straight_line(tmp_path):
    scene = Drawing(model_of(chain(10_000, "Relu"), "t9999"), tmp_path).scene(grouping="flat")
    assert len(scene.boxes) == 10_002
    assert len({x for edge in scene.edges for x in edge.points[::2]}) == 1


def test_5000_side_by_side_wrap(tmp_path):
    nodes = [helper.make_node("Relu", ["x"], [f"t{i}"]) for i in range(5000)]
    nodes.append(helper.make_node("Concat", [f"t{i}" for i in range(5000)], ["y"], axis=0))
    scene = Drawing(model_of(nodes, "y"), tmp_path).scene(grouping="flat")
    assert sum(node.kind == "node" for node in scene.boxes) == 5001
    assert scene.width < 20_000  # One row of them would be over 400,000 wide.
    assert list(faults(scene))[:5] == []


def test_without_graphviz_the_simple_placement_is_tidy(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(dot, "_centres", asked.append)
    nodes = [*chain(37, "Add", "x"), helper.make_node("Sub", ["t3", "t36"], ["y"])]
    scene = Drawing(model_of(nodes, "y"), tmp_path).scene(grouping="flat")
    assert asked
    assert list(faults(scene))[:5] == []


def test_shape_arithmetic_folds_but_a_table_cut_to_a_shape_does_not(draw):
    table = ", ".join(["0"] * 100)
    scene = draw(f"""g (float[7] x) => (float[7] y) <float[100] table = {{{table}}}, int64[1] zero = {{0}}> {{
        [measure] n = Shape(x)
        [cut] part = Slice(table, zero, n)
        [add] y = Add(x, part) }}""").scene()
    assert rows(box(scene, "n:cut")) == ["data [100]", "starts = [0]", "ends = [7] computed"]
    assert "n:measure" not in {drawn.key for drawn in scene.boxes}
