"""Errors and warnings, each at its location."""

import numpy as np
import onnx
import pytest
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper

from bench.findings import FORMATS, judge
from tests import awkward
from tests.build import BOOL, INT64, function, graph, model, node, opened, port, tensor
from tests.lint.examining import findings_in, findings_of, one, problems
from tests.models import corpus
from viewer.edit.stripped import write_stripped
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.formats.onnx.wire import sized_record

Y = [port("y")]


def relu(**fields):
    return model([node("Relu", "x", "y", "a")], outputs=Y, **fields)


def single(op_type, inputs="x", *, stored=(), opsets=None, **attributes):
    return model([node(op_type, inputs, "y", "a", **attributes)], "x", Y, stored, opsets=opsets)


def calling(*functions):
    call = node("F", "x", "y", "call", domain="local")
    return model([call], outputs=Y, opsets={"": 18, "local": 1}, functions=functions)


def branching(inner, outer=()):
    other = graph([node("Neg", "x", "e")], [], [port("e")])
    choice = node("If", "c", "y", "if", then_branch=graph(inner, [], [port("t")]), else_branch=other)
    return model([*outer, choice], ["x", port("c", (), BOOL)], Y)


def external(location):
    weight = TensorProto(name="w", data_type=1, dims=[3], data_location=TensorProto.EXTERNAL)
    weight.external_data.add(key="location", value=location)
    return single("Add", "x w", stored=[weight])


def two_keys():
    made = relu()
    for value in "ab":
        made.metadata_props.add(key="k", value=value)
    return made


# rule, severity, the keys of its badges, words of its message, the model
CASES = [
    (
        "duplicate-value",
        "error",
        ["n:a", "n:b"],
        '"y"',
        lambda: model([node("Relu", "x", "y", "a"), node("Neg", "x", "y", "b")], outputs=Y),
    ),
    (
        "duplicate-value",
        "error",
        ["n:b"],
        "outer",
        lambda: branching([node("Abs", "x", "t", "b")], [node("Abs", "x", "t")]),
    ),
    ("undefined-input", "error", ["n:a"], '"ghost"', lambda: single("Add", "x ghost")),
    (
        "undefined-output",
        "error",
        ["v:z"],
        '"z"',
        lambda: model([node("Relu", "x", "y")], outputs=[*Y, port("z")]),
    ),
    (
        "cycle",
        "error",
        ["n:a", "n:b"],
        "2 nodes",
        lambda: model(
            [node("Add", "x q", "p", "a"), node("Neg", "p", "q", "b"), node("Neg", "q", "y")], outputs=Y
        ),
    ),
    ("cycle", "error", ["n:a"], "1 node", lambda: single("Add", "x y")),
    (
        "unsorted-nodes",
        "warning",
        ["n:a"],
        "before",
        lambda: model([node("Neg", "p", "y", "a"), node("Neg", "x", "p")], outputs=Y),
    ),
    (
        "duplicate-node-name",
        "error",
        ["n:a", "n:a~2"],
        '"a"',
        lambda: model([node("Neg", "x", "p", "a"), node("Neg", "p", "y", "a")], outputs=Y),
    ),
    (
        "recursive-function",
        "error",
        ["f:local.F>n:again"],
        '"F"',
        lambda: calling(function("F", [node("F", "a", "b", "again", domain="local")])),
    ),
    ("invalid-node", "error", ["n:a"], "takes 2 inputs, not 1", lambda: single("Add")),
    ("invalid-node", "error", ["n:a"], 'no attribute "min"', lambda: single("Clip", min=0.0)),
    ("invalid-node", "error", ["n:a"], 'needs the attribute "to"', lambda: single("Cast")),
    (
        "invalid-node",
        "error",
        ["n:b"],
        '"alpha"',
        lambda: branching([node("Relu", "x", "t", "b", alpha=1.0)]),
    ),
    (
        "invalid-tensor",
        "error",
        ["n:a"],
        "needs 12 bytes",
        lambda: single("Add", "x w", stored=[TensorProto(name="w", data_type=1, dims=[3], raw_data=b"1234")]),
    ),
    ("invalid-model", "warning", ["v:y"], "no type", lambda: model([node("Relu", "x", "y")])),
    ("invalid-model", "warning", [], "one key twice", two_keys),
    ("invalid-model", "warning", ["n:a"], "ai.onnx", lambda: single("Relu", domain="ai.onnx")),
    (
        "invalid-model",
        "error",
        [],
        "duplicate outputs",
        lambda: calling(function("F", [node("Neg", "a", "b")], outputs="b b")),
    ),
    (
        "strict-inference",
        "warning",
        ["n:@Add"],
        "Incompatible",
        lambda: branching([node("Constant", [], "k", value_floats=[1.0] * 5), node("Add", "x k", "t")]),
    ),
    (
        "shape-conflict",
        "error",
        ["n:a"],
        "A is float32[2, 3], B is float32[4, 5]",
        lambda: single("MatMul", "x w", stored=[tensor("w", np.ones((4, 5)))]),
    ),
    (
        "shape-conflict",
        "error",
        ["n:call>n:m"],
        "float32[2, 3]",
        lambda: calling(function("F", [node("MatMul", "a a", "b", "m")])),
    ),
    (
        "type-conflict",
        "error",
        ["n:a"],
        "B is float64[]",
        lambda: single("Add", "x w", stored=[tensor("w", 2, np.float64)]),
    ),
    (
        "type-conflict",
        "error",
        ["n:a"],
        "cannot be int64",
        lambda: model([node("Sqrt", "x", "y", "a")], [port("x", dtype=INT64)], [port("y", dtype=INT64)]),
    ),
    (
        "stale-shape",
        "warning",
        ["n:a"],
        "declared float32[1, 3], but is float32[2, 3]",
        lambda: model([node("Relu", "x", "y", "a")], outputs=[port("y", (1, 3))]),
    ),
    (
        "stale-shape",
        "warning",
        ["n:a"],
        "declared float32[2, 3], but is float32[n, 3]",
        lambda: model([node("Relu", "x", "y", "a")], [port("x", ("n", 3))], Y),
    ),
    (
        "stale-shape",
        "warning",
        ["n:a"],
        "declared float32[7], but is float32[2, 3]",
        lambda: model(
            [node("Neg", "x", "p", "a"), node("Neg", "p", "y")], outputs=Y, value_info=[port("p", (7,))]
        ),
    ),
    (
        "stale-type",
        "error",
        ["n:a"],
        "declared int64",
        lambda: model([node("Relu", "x", "y", "a")], outputs=[port("y", dtype=INT64)]),
    ),
    ("unknown-operator", "error", ["n:a"], "nearest is Relu", lambda: single("ReLU")),
    (
        "custom-operator",
        "warning",
        ["n:a"],
        '"Conv" of "acme"',
        lambda: single("Conv", domain="acme", opsets={"acme": 1}),
    ),
    (
        "deprecated-operator",
        "error",
        ["n:a"],
        "from opset 10",
        lambda: single("Upsample", "x s", stored=[tensor("s", [1, 1])], opsets={"": 10}),
    ),
    ("missing-opset", "error", ["n:a"], "standard domain", lambda: relu(opsets={})),
    ("missing-opset", "error", ["n:a"], '"acme"', lambda: single("Magic", domain="acme")),
    ("opset-too-old", "error", ["n:a"], "from opset 20", lambda: single("Gelu")),
    ("opset-too-new", "warning", [], "Opset 99", lambda: relu(opsets={"": 99})),
    (
        "opset-mismatch",
        "warning",
        ["f:local.F>n:r"],
        "Relu differs",
        lambda: model(
            [node("F", "x", "y", domain="local")],
            outputs=Y,
            opsets={"": 12, "local": 1},
            functions=[function("F", [node("Relu", "a", "b", "r")])],
        ),
    ),
    ("ir-version", "error", [], "IR version 99", lambda: relu(ir_version=99)),
    ("missing-data", "error", ["n:a"], "w.bin is missing", lambda: external("w.bin")),
    ("unsafe-location", "error", ["n:a"], "never read", lambda: external("../w.bin")),
    ("unsafe-location", "error", ["n:a"], "never read", lambda: external("/data/w.bin")),
]


@pytest.mark.parametrize(("rule", "severity", "keys", "words", "make"), CASES, ids=[c[0] for c in CASES])
def test_a_fault_gives_its_finding_and_no_other(rule, severity, keys, words, make, tmp_path):
    findings = findings_of(make(), tmp_path)
    assert problems(findings) == {(severity, rule)}
    assert one(findings, rule)["keys"] == keys
    assert words in one(findings, rule)["message"]


def test_all_faults_come_at_once_and_equal_ones_merge(tmp_path):
    nodes = [node("Relu", "x", f"r{n}", alpha=1.0) for n in range(50)]
    nodes += [node("Add", "x ghost", "g"), node("Nope", "g", "y")]
    findings = findings_of(model(nodes, outputs=Y), tmp_path)
    assert {rule for _, rule in problems(findings)} == {"invalid-node", "undefined-input", "unknown-operator"}
    assert len(one(findings, "invalid-node")["nodes"]) == 50


def test_a_short_data_file_is_named(tmp_path):
    (tmp_path / "w.bin").write_bytes(bytes(8))
    assert "w.bin is too short" in one(findings_of(external("w.bin"), tmp_path), "missing-data")["message"]


@pytest.mark.parametrize("name", awkward.WIRING)
def test_an_awkward_model_has_an_error_only_if_it_is_broken(name, tmp_path):
    broken = {"two_nodes_make_one_name", "input_nobody_makes", "output_nobody_makes", "cycle", "same_names"}
    broken.add("branch_with_no_nodes")  # Its output names an outer value, which the checker refuses.
    findings = findings_of(awkward.WIRING[name](), tmp_path)
    assert any(each["severity"] == "error" for each in findings) == (name in broken)


def test_left_out_weights_are_no_fault(tmp_path):
    words = helper.make_tensor("words", TensorProto.STRING, [3000], [b"word"] * 3000)
    stored = [tensor(name, np.full((3, 3), fill)) for name, fill in (("v", 1), ("w", 2))]
    nodes = [node("MatMul", "x v", "p"), node("MatMul", "p w", "y")]
    source = opened(
        model(nodes, "x", [*Y, port("words", (3000,), TensorProto.STRING)], [*stored, words]), tmp_path
    )
    write_stripped(source, tmp_path / "copy.onnx", weights=False, traces=False)
    assert findings_in(source) == []
    (note,) = findings_in(read(tmp_path / "copy.onnx"))
    assert (note["severity"], note["rule"]) == ("note", "weights-left-out")


def test_a_lone_tensor_is_not_blamed_for_the_model_around_it(tmp_path):
    onnx.save_tensor(tensor("t", [1, 2]), tmp_path / "t.pb")
    assert findings_in(read(tmp_path / "t.pb")) == []


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize(
    ("form", "path"),
    [
        pytest.param(form, *each.values, id=each.id, marks=each.marks)
        for form in FORMATS
        for each in corpus(form)
    ],
)
def test_the_corpus_agrees_with_the_checker_and_the_runtime(form, path):
    assert judge(path, form).fault == ""


def test_a_shape_given_as_floats_is_a_type_conflict(tmp_path):
    nodes = [node("Reshape", "x s", "p", "a"), node("Sqrt", "p", "y")]
    findings = findings_of(model(nodes, "x", [port("y", (6,))], [tensor("s", [3, 2])]), tmp_path)
    assert "shape cannot be float32" in one(findings, "type-conflict")["message"]


def with_typed_tensor(data_type, field, data, folder):
    held = TensorProto(name="w", data_type=data_type, dims=[300_000]).SerializeToString()
    more = sized_record(7, sized_record(5, held + sized_record(field, data)))
    path = folder / "model.onnx"
    path.write_bytes(model([node("Identity", "w", "y")], [], "y").SerializeToString() + more)
    return path


@pytest.mark.parametrize(
    "damaged",
    [
        (TensorProto.FLOAT, 4, bytes(1_199_996)),
        (TensorProto.INT64, 7, b"\x81\x01" * 299_999 + b"\x80" * 12 + b"\x01"),
    ],
    ids=["an entry too few", "an overlong integer"],
)
def test_damage_in_a_large_typed_tensor(damaged, tmp_path):
    assert ("error", "invalid-tensor") in problems(findings_in(read(with_typed_tensor(*damaged, tmp_path))))


@pytest.mark.parametrize(
    "damaged",
    [(TensorProto.FLOAT, 4, bytes(1_200_001)), (TensorProto.INT64, 7, b"\x81\x01" * 300_000 + b"\x80")],
    ids=["a byte too many", "an unfinished integer"],
)
def test_a_tensor_that_ends_inside_an_element_is_refused_as_onnx_does(damaged, tmp_path):
    path = with_typed_tensor(*damaged, tmp_path)
    with pytest.raises(DecodeError):
        onnx.load(path)
    with pytest.raises(ViewerError, match="is damaged"):
        read(path)
