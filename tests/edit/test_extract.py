import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import AttributeProto, TensorProto, helper

import viewer
from tests import build
from tests.awkward import LARGE, WIRING
from tests.build import BOOL, INT64, function, graph, model, node, port, tensor
from tests.models import real_model
from tests.serving import run_viewer
from viewer.edit.changes import apply_edits
from viewer.edit.changes.change import EditReport
from viewer.edit.changes.extract import Extract
from viewer.edit.save import save
from viewer.errors import ViewerError
from viewer.ir import Keys

X = np.array([[1, -2, 3], [-4, 5, -6]], np.float32)


def run(model, **feeds):
    given = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    session = onnxruntime.InferenceSession(given)
    return dict(zip((each.name for each in session.get_outputs()), session.run(None, feeds), strict=True))


def names(ports):
    return [each.name for each in ports]


def dims(info):
    return [each.dim_param or each.dim_value for each in info.type.tensor_type.shape.dim]


@pytest.fixture
def cut(tmp_path):
    """Gives the cut, which has passed onnx's full check unless it came with a warning."""

    def made(proto, warning=None, **part):
        report = EditReport()
        draft = apply_edits(build.opened(proto, tmp_path), [Extract(**part)], report)
        (path,) = save(draft, tmp_path / "cut.onnx")
        if warning:
            assert warning in " ".join(report.warnings)
        else:
            assert report.warnings == []
            onnx.checker.check_model(path, full_check=True)
        return onnx.load(path)

    return made


def residual(**fields):
    nodes = [
        node("Neg", "x", "a", "neg"),
        node("Mul", "a two", "b", "double"),
        node("Relu", "b", "c", "relu"),
        node("Add", "c a", "d", "add"),
        node("Mul", "d ten", "y", "scale"),
    ]
    return model(nodes, [port("x", ("n", 3))], initializers=[tensor("two", 2), tensor("ten", 10)], **fields)


def test_a_block_of_minilm_gives_the_whole_models_values(tmp_path):
    path, out = real_model("minilm"), tmp_path / "block.onnx"
    done = run_viewer("extract", path, "-o", out, "--group", "layer.2")
    assert (done.returncode, done.stderr) == (0, "")
    onnx.checker.check_model(out, full_check=True)
    block, whole = onnx.load(out).graph, onnx.load(path)
    assert names(block.output) == ["/encoder/layer.2/output/LayerNorm/Add_1_output_0"]
    assert dims(block.output[0]) == ["batch_size", "sequence_length", 384]
    assert out.stat().st_size < path.stat().st_size / 10
    whole.graph.output.extend([*block.input, *block.output])
    ids = np.random.default_rng(0).integers(1000, 9000, (2, 7))
    values = run(whole, input_ids=ids, attention_mask=ids % 5 // 4 ^ 1, token_type_ids=ids * 0)
    ((name, found),) = run(out, **{name: values[name] for name in names(block.input)}).items()
    np.testing.assert_allclose(found, values[name], atol=1e-5)


@pytest.mark.parametrize(
    ("part", "taken", "inputs", "outputs"),
    [
        ({"inputs": ("a",), "outputs": ("d",)}, "double relu add", "a", "d"),
        ({"inputs": ("b",), "outputs": ("d",)}, "relu add", "b a", "d"),
        ({"outputs": ("b",)}, "neg double", "x", "b"),
        ({"inputs": ("d",)}, "scale", "d", "y"),
        ({"inputs": ("two",), "outputs": ("b",)}, "double", "two a", "b"),
        ({"nodes": ("neg", "double")}, "neg double", "x", "a b"),
        ({"nodes": ("double", "n:add")}, "double add", "a c", "b d"),
        ({"trace": ("up", "n:relu")}, "neg double relu", "x", "c"),
        ({"trace": ("down", "v:c")}, "add scale", "a c", "y"),
        ({"trace": ("between", "n:add", "n:double")}, "double relu add", "a", "d"),
    ],
)
def test_each_way_to_name_a_part(cut, part, taken, inputs, outputs):
    found = cut(residual(), **part)
    assert [" ".join(names(each)) for each in (found.graph.node, found.graph.input, found.graph.output)] == [
        taken,
        inputs,
        outputs,
    ]
    values = {"x": X, "two": np.array(2, np.float32), "a": -X, "b": -2 * X, "c": np.maximum(-2 * X, 0)}
    values["d"] = values["c"] - X
    values["y"] = values["d"] * 10
    for name, value in run(found, **{name: values[name] for name in inputs.split()}).items():
        assert value.tolist() == values[name].tolist()


def test_only_its_own_weights_come_along_and_sizes_can_be_fixed(cut):
    found = cut(residual(), nodes=("double",), dims={"n": 2}).graph
    assert names(found.initializer) == ["two"]
    assert dims(found.input[0]) == dims(found.output[0]) == [2, 3]
    found = cut(residual(), nodes=("double",), shapes={"a": (7,)}).graph
    assert dims(found.input[0]) == dims(found.output[0]) == [7]


def test_the_shape_arithmetic_that_a_node_needs_comes_along(cut):
    nodes = [
        node("Relu", "x", "a"),
        node("Shape", "a", "rows", end=1),
        node("Constant", "", "rest", value=tensor("", [1, 3], np.int64)),
        node("Concat", "rows rest", "shape", axis=0),
        node("Reshape", "a shape", "y", "reshape"),
    ]
    found = cut(model(nodes, [port("x", ("n", 3))]), nodes=("reshape",))
    assert dims(found.graph.output[0]) == ["n", 1, 3]
    assert run(found, a=X)["y"].shape == (2, 1, 3)


def test_one_result_of_a_node_can_be_fed_while_another_is_computed(cut):
    nodes = [node("Split", "x", "a b", num_outputs=2), node("Sub", "a b", "y", "sub")]
    found = cut(model(nodes), nodes=("n:@Split", "sub"), inputs=("a",))
    assert run(found, a=X[:1] * 0, x=X)["y"].tolist() == [[4, -5, 6]]


def branching():
    then = graph([node("Add", "a w", "t", "inner")], "", [port("t")])
    otherwise = graph([], "", [port("a")], name="")
    nodes = [node("Neg", "x", "a"), node("If", "flag", "y", "if", then_branch=then, else_branch=otherwise)]
    return model(nodes, ["x", port("flag", (), BOOL)], initializers=[tensor("w", 10), tensor("unused", 1)])


def test_what_subgraphs_read_outside_comes_along(cut):
    found = cut(branching(), nodes=("if",))
    assert names(found.graph.initializer) == ["w"]
    assert run(found, a=X, flag=np.array(True))["y"].tolist() == (X + 10).tolist()
    assert run(found, a=X, flag=np.array(False))["y"].tolist() == X.tolist()


@pytest.mark.parametrize(
    "part", [{"nodes": ("inner",)}, {"groups": ("g:if@then_branch",)}, {"outputs": ("t",)}]
)
def test_a_cut_from_inside_a_subgraph(cut, part):
    assert run(cut(branching(), **part), a=X)["t"].tolist() == (X + 10).tolist()


def calling():
    leaky = node("LeakyRelu", "m", "r", "leaky")
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT)
    body = [node("Mul", "a w", "m", "mul"), leaky, node("Inner", "r", "b", "inner", domain="local")]
    functions = [
        function("Inner", [node("Neg", "a", "b")]),
        function("Outer", body, "a w", attributes=["slope"]),
        function("Other", [node("Abs", "a", "b")]),
    ]
    nodes = [
        node("Outer", "x two", "p", "first", domain="local", slope=0.5),
        node("Outer", "p ten", "q", "second", domain="local", slope=0.25),
        node("Other", "q", "y", domain="local"),
    ]
    weights = [tensor("two", 2), tensor("ten", 10)]
    return model(nodes, initializers=weights, functions=functions, opsets={"": 18, "local": 1})


def test_the_functions_that_it_calls_come_along(cut):
    found = cut(calling(), nodes=("first",))
    assert names(found.functions) == ["Inner", "Outer"]
    assert run(found, x=X)["p"].tolist() == [[-2, 2, -6], [4, -10, 6]]


def test_a_cut_from_inside_a_call_has_that_calls_weights_and_attributes(cut):
    found = cut(calling(), nodes=("n:second>n:mul", "n:second>n:leaky"))
    assert not found.functions
    assert run(found, a=X)["r"].tolist() == [[10, -5, 30], [-10, 50, -15]]
    with pytest.raises(ViewerError, match="inside one call"):
        cut(calling(), nodes=("mul",))


def test_the_original_need_not_pass_the_checker(cut):
    proto = residual(ir_version=3, opsets={"ai.onnx": 9}, name="", value_info=[port("b", (9,), INT64)])
    nodes = proto.graph.node
    nodes[1].domain = "ai.onnx"
    nodes[2].CopyFrom(node("LeakyRelu", "b", "c", "add", alpha=0.5))
    nodes[2].attribute[0].ClearField("type")
    nodes[4].op_type = "NoSuchOperator"
    nodes.reverse()
    with pytest.raises(onnx.checker.ValidationError):
        onnx.checker.check_model(proto)
    assert run(cut(proto, outputs=("d",)), x=X)["d"].tolist() == [[-2, 6, -6], [12, -10, 18]]
    cut(proto, nodes=("scale",), types={"y": "float32"}, shapes={"y": (1,)}, warning="NoSuchOperator")


@pytest.mark.parametrize(
    "name", sorted({*WIRING} - {*LARGE, "cycle", "no_nodes", "input_nobody_makes", "output_nobody_makes"})
)
def test_awkward_wiring_gives_a_valid_model(cut, tmp_path, name):
    source = build.opened(WIRING[name](), tmp_path).model
    cut(WIRING[name](), nodes=tuple(map(Keys(source).of, source.main.nodes)))


def after_an_unknown_operator(reader):
    nodes = [node("Mystery", "x", "a", domain="custom"), reader]
    return model(nodes, initializers=[tensor("w", 2)], opsets={"": 18, "custom": 1})


def test_a_type_that_cannot_be_inferred_is_asked_for(cut):
    proto = after_an_unknown_operator(node("Neg", "a", "y"))
    with pytest.raises(ViewerError, match="--type a=float32"):
        cut(proto, inputs=("a",))
    found = cut(proto, inputs=("a",), types={"a": "int32"}, shapes={"a": (4,)})
    assert found.graph.output[0] == helper.make_tensor_value_info("y", TensorProto.INT32, [4])


def test_a_type_follows_from_its_reader_and_no_rank_is_made_up(cut):
    found = cut(after_an_unknown_operator(node("Mul", "a w", "y")), inputs=("a",), warning="rank of a")
    assert found.graph.input[0] == helper.make_tensor_value_info("a", TensorProto.FLOAT, None)
    assert run(found, a=X)["y"].tolist() == (X * 2).tolist()


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ({}, "Say what to cut"),
        ({"outputs": ("relu",)}, "no value 'relu'. Did you mean 'c'"),
        ({"nodes": ("duoble",)}, "Did you mean 'double'"),
        ({"groups": ("nothing",)}, "no graph or group"),
        ({"inputs": ("d",), "outputs": ("b",)}, "starts before it ends"),
        ({"trace": ("up", "v:x")}, "holds no nodes"),
        ({"nodes": ("relu",), "types": {"b": "floaty"}}, "not an element type"),
        ({"nodes": ("relu",), "shapes": {"y": (1,)}}, "not an input or output of the cut"),
    ],
)
def test_a_cut_that_cannot_be_made_is_explained(cut, tmp_path, part, words):
    with pytest.raises(ViewerError, match=words):
        cut(residual(), **part)
    assert not (tmp_path / "cut.onnx").exists()


def test_the_python_api_cuts_from_external_data_into_one_file(tmp_path):
    proto = model([node("Neg", "x", "a"), node("Add", "a w", "y")], initializers=[tensor("w", X)])
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    saved = viewer.extract(tmp_path / "m.onnx", tmp_path / "cut.onnx", inputs="a")
    assert saved.done == ("Cut out 1 node, from a to y.",)
    assert saved.files == (tmp_path / "cut.onnx",)
    assert run(saved.files[0].read_bytes(), a=X)["y"].tolist() == (X * 2).tolist()


@pytest.mark.parametrize("inputs", ["x", "x w"])
def test_a_sparse_weight_passes_the_full_check(cut, inputs):
    sparse = helper.make_sparse_tensor(tensor("w", [5, 7]), tensor("", [1, 4], np.int64), [2, 3])
    made = cut(model([node("Add", "x w", "y")], inputs, sparse_initializer=[sparse]), outputs=("y",))
    assert run(made, x=X)["y"].tolist() == [[1, 3, 3], [-4, 12, -6]]


def test_a_size_that_onnx_infers_wrongly_is_left_open(cut):
    """Before opset 22 it counts a last window that starts in the padding."""
    pool = node("MaxPool", "x", "p", ceil_mode=1, kernel_shape=[2], pads=[1, 1], strides=[2])
    original = model([pool, node("Neg", "p", "n"), node("Abs", "n", "y")], [port("x", (1, 2, 7))])
    made = cut(original, outputs=("n",))
    assert dims(made.graph.output[0]) == [1, 2, 0]
    assert run(made, x=np.ones((1, 2, 7), np.float32))["n"].shape == (1, 2, 4)


def test_a_subgraph_of_a_runtimes_operator_keeps_the_names_of_its_ports(cut):
    body = graph([node("Neg", "ids", "logits")], [port("ids")], [port("logits")])
    search = node("BeamSearch", "ids", "logits", domain="com.microsoft", decoder=body)
    original = model([search], "ids", [port("logits")], opsets={"": 18, "com.microsoft": 1})
    assert list(cut(original, outputs=("logits",)).graph.node) == [search]


def test_an_output_whose_rank_cannot_be_inferred_keeps_the_declared_one(cut):
    branches = {
        "then_branch": graph([node("Neg", "x", "a")], [], "a"),
        "else_branch": graph([node("ReduceSum", "x", "b", keepdims=0)], [], "b"),
    }
    original = model(
        [node("If", "c", "y", **branches)], ["x", port("c", (), BOOL)], [port("y", (None, None))]
    )
    assert dims(cut(original, outputs=("y",)).graph.output[0]) == [0, 0]
