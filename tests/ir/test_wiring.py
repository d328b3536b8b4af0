import pytest
from onnx import helper

from tests.inspector.details.panels import FUNCTIONS, Panels, model_of, parsed
from viewer.ir.instances import resolve_attribute
from viewer.ir.wiring import body_inputs, body_outputs, branch_condition
from viewer.ops import input_names, output_names


def body_of(folder, op_type, opset, counts, **keywords):
    node_inputs, inputs, outputs, node_outputs = (
        [f"{letter}{index}" for index in range(count)] for letter, count in zip("abcd", counts, strict=True)
    )
    ports = ([helper.make_empty_tensor_value_info(name) for name in names] for names in (inputs, outputs))
    node = helper.make_node(
        op_type, node_inputs, node_outputs, body=helper.make_graph([], "b", *ports), **keywords
    )
    return Panels.of(model_of([node], opsets={"": opset}, inputs=node_inputs), folder).source.model.graphs[1]


@pytest.mark.parametrize(
    ("op_type", "opset", "counts", "inputs", "outputs"),
    [
        (
            "Loop",
            17,
            (3, 3, 3, 2),
            [("iteration", 0), ("condition", 1), ("carried", 2)],
            [("condition", None), ("carried", 0), ("stacked", 1)],
        ),
        ("Scan", 9, (2, 2, 2, 2), [("carried", 0), ("scanned", 1)], [("carried", 0), ("stacked", 1)]),
        ("Scan", 8, (3, 2, 2, 2), [("carried", 1), ("scanned", 2)], [("carried", 0), ("stacked", 1)]),
        ("SequenceMap", 17, (1, 1, 1, 1), [("element", 0)], [("element", 0)]),
        ("If", 17, (1, 0, 2, 1), [], [("result", 0), ("result", None)]),
        ("BeamSearch", 17, (1, 1, 1, 1), [("", None)], [("", None)]),
    ],
)
def test_bodies_match_their_node_by_position(tmp_path, op_type, opset, counts, inputs, outputs):
    body = body_of(tmp_path, op_type, opset, counts, num_scan_inputs=1)
    assert (body_inputs(body), body_outputs(body)) == (inputs, outputs)


@pytest.mark.parametrize(
    ("nodes", "then", "otherwise"),
    [
        ("c = Identity(flag)", "flag", "not flag"),
        ("e = Less(n, two) c = Not(e)", "n >= 2", "n < 2"),
        ("c = Greater(f, f)", "f > f", "not (f > f)"),
        ("s = Shape(x) d = Gather(s, two) c = Equal(d, two)", "x.shape[2] == 2", "x.shape[2] != 2"),
        ("s = Shape(x) r = Size(s) e = Equal(r, two) c = Cast<to=9>(e)", "x.ndim == 2", "x.ndim != 2"),
        ("s = Shape<start=1>(x) d = Gather(s, two) c = Equal(d, two)", "d == 2", "d != 2"),
        ("e = Equal(n, two) c = And(e, flag)", "n == 2 and flag", "n != 2 or not flag"),
        ("c = my.Equal(n, two)", "", ""),
        ("c = Not(c)", "", ""),
    ],
)
def test_branch_conditions(tmp_path, nodes, then, otherwise):
    text = f"""g (bool flag, int64 n, float f, float[a, b, c, d] x) => (y) <int64 two = {{2}}> {{ {nodes}
        y = If(c) <then_branch = t () => (p) {{ p = Neg(f) }},
                   else_branch = e () => (q) {{ q = Abs(f) }}> }}"""
    graphs = Panels.of(parsed(text), tmp_path).source.model.graphs
    assert [branch_condition(graph) for graph in graphs] == ["", then, otherwise]


def test_a_call_names_its_slots_and_supplies_attributes(tmp_path):
    keys = Panels.of(parsed(FUNCTIONS), tmp_path).keys
    call = keys.find("n:given").part
    assert (input_names(call), output_names(call)) == (["a"], ["b"])
    relu, calls = keys.find("n:outer>n:inner>n:relu")
    seen = resolve_attribute(relu.attributes[0], relu, calls)
    assert (seen.name, seen.value) == ("alpha", 0.75)
    elu, calls = keys.find("n:given>n:elu")
    assert resolve_attribute(elu.attributes[0], elu, calls) is None
