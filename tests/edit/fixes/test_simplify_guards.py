"""What onnxslim alone would break or lose."""

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.build import BOOL, function, graph, model, node, port, tensor

UNKNOWN_FIELD = b"\xf8\x3e\x07"  # Field 1007 holds 7.
LOCAL = {"": 18, "local": 1}


def operators(made):
    return sorted(each.op_type for each in made.node)


def parsed(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> {text}')


@pytest.fixture
def simplify(fix):
    """Also requires a copy that passes onnx's full check."""

    def simplified(original, **options):
        made = fix(original, "simplify", **options)
        onnx.checker.check_model(fix.path, full_check=True)
        return made

    return simplified


def test_random_nodes_are_neither_folded_nor_merged(simplify):
    original = parsed("""g (float[5] x) => (float[5] y) <float[5] p = {0.5, 0.5, 0.5, 0.5, 0.5}> {
        a = RandomNormal <shape = [5]> ()
        b = RandomNormal <shape = [5]> ()
        c = RandomUniformLike (x)
        d = RandomUniformLike (x)
        e = Bernoulli (p)
        y = Sum (a, b, c, d, e)
    }""")
    made = simplify(original, runs=False)
    assert sorted(map(str, made.graph.node)) == sorted(map(str, original.graph.node))
    assert made.graph.input == original.graph.input


def test_randomness_in_a_function_or_a_branch_stays(simplify, fix):
    noise = function("Noise", [node("RandomUniformLike", "a", "b")])
    branch = graph([node("RandomUniform", [], "r", shape=[2, 3])], [], [port("r")])
    nodes = [
        node("Noise", "w", "n", domain="local"),
        node("If", "yes", "i", then_branch=branch, else_branch=branch),
        node("Neg", "n", "y"),
        node("Neg", "i", "z"),
    ]
    weights = [tensor("w", np.ones((2, 3))), tensor("yes", True, bool)]
    simplify(model(nodes, [], [port("y"), port("z")], weights, opsets=LOCAL, functions=[noise]), runs=False)
    session = onnxruntime.InferenceSession(fix.path)
    assert all((a != b).any() for a, b in zip(session.run(None, {}), session.run(None, {}), strict=True))


def test_a_dropout_in_training_mode_stays(simplify):
    weights = [tensor("ratio", 0.5), tensor("training", True, bool)]
    nodes = [node("Dropout", "x ratio training", "d"), node("Neg", "d", "y")]
    assert operators(simplify(model(nodes, "x", [port("y")], weights), runs=False).graph) == [
        "Dropout",
        "Neg",
    ]


def test_calls_keep_their_overloads_and_a_standard_name_does_not_mislead(simplify):
    bodies = [
        function("F", [node("Neg", "a", "b")]),
        function("F", [node("Exp", "a", "b")], overload="1"),
        function("Identity", [node("Sin", "a", "b")]),
    ]
    nodes = [
        node("F", "x", "p", domain="local"),
        node("F", "x", "q", domain="local", overload="1"),
        node("Identity", "q", "r", domain="local"),
        node("Sub", "p r", "y"),
    ]
    made = simplify(model(nodes, "x", [port("y")], opsets=LOCAL, functions=bodies))
    assert list(made.functions) == bodies and len(made.opset_import) == 2


CHANGED_RESULTS = {
    "a Dropout's mask": """g (float[4] x) => (float[4] y) {
        d, mask = Dropout (x)
        m = Cast <to = 1> (mask)
        y = Add (d, m) }""",
    "a scale along the width": """g (float[1,2,2,2] x) => (float[1,2,2,2] y)
        <float[2,2,1,1] w = {1, 2, 3, 4}, float[2] s = {1, 10}> {
        c = Conv (x, w)
        y = Mul (c, s) }""",
    "a Pad's axes": """g (float[1,1,2,2] x) => (float[1,1,3,2] y)
        <float[1,1,1,1] w = {2}, int64[8] pads = {0, 0, 0, 1, 0, 0, 0, 0}, int64[4] axes = {0, 1, 3, 2}> {
        p = Pad (x, pads, "", axes)
        y = Conv (p, w) }""",
    "float16 that overflows": """g (float16[2] x) => (float16[2] y) <float[2] a = {300, 400}> {
        h = Cast <to = 10> (a)
        s = Mul (h, h)
        t = Add (s, x)
        y = Sqrt (t) }""",
    "a division that traps": """g (int64[1] x) => (int64[1] y) <int64[1] never = {99}> {
        c = Equal (x, never)
        y = If (c) <then_branch = t () => (int64[1] p)
            <int64[1] a = {-9223372036854775808}, int64[1] b = {-1}> { k = Div (a, b) p = Add (x, k) },
            else_branch = e () => (int64[1] q) { q = Neg (x) }> }""",
    "an inlined branch that reads its output": """g (float[2] x) => (float[2] y) <bool c = {1}> {
        a, b = If (c) <then_branch = t () => (float[2] p, float[2] q) { p = Neg (x) q = Exp (p) },
            else_branch = e () => (float[2] r, float[2] s) { r = Abs (x) s = Sin (x) }>
        y = Add (a, b) }""",
    "weights of one name in two branches": """g (float[1] x) => (float[1] y) <float[1] never = {99}> {
        c = Less (x, never)
        y = If (c) <else_branch = e () => (float[1] p) <float[1] u = {2}, float[1] v = {3}>
            { a = Mul (x, u) p = Add (a, v) },
            then_branch = t () => (float[1] q) <float[1] u = {3}, float[1] v = {5}>
            { b = Mul (x, u) q = Add (b, v) }> }""",
    "a branch's output named like the model's": """g (float[2] x, bool c) => (float[2] y) {
        y = If (c) <then_branch = t () => (float[2] y) { y = Neg (x) },
            else_branch = e () => (float[2] y) { y = Abs (x) }> }""",
    "a Constant's value_float": """g (float[2] x) => (float[2] y) {
        half = Constant <value_float = 0.5> ()
        y = Mul (x, half) }""",
    "empty axes": """g (float[2,3] x) => (int64[2] y) <int64[0] axes = {}> {
        m = ReduceMax (x, axes)
        s = Shape (m)
        y = Neg (s) }""",
    "a Resize's axes": """g (float[1,1,2,2] x) => (float[1,1,4,6] y) <float[2] scales = {2, 3}> {
        y = Resize <axes = [2, 3]> (x, "", scales) }""",
    "an optional output": """g (float[2] x) => (optional(float[2]) y) { y = Optional (x) }""",
    "a fraction of a size": """g (float[n,5] x) => (float[n,5] y) <int64 one = {1}, float two = {2}> {
        r = Relu (x)
        s = Shape (r)
        k = Gather (s, one)
        f = Cast <to = 1> (k)
        h = Div (f, two)
        y = Mul (r, h) }""",
    "integer MatMul and Add": """g (int32[2,2] x) => (int32[2,2] y)
        <int32[2,2] w = {1, 2, 3, 4}, int32[2] b = {5, 6}> {
        m = MatMul (x, w)
        y = Add (m, b) }""",
    "a size of 1 that broadcasts": """g (float[n] x) => (float[3] y, int64[1] z) <float[3] w = {1, 2, 3}> {
        r = Relu (x)
        y = Add (r, w)
        s = Shape (r)
        z = Neg (s) }""",
}


@pytest.mark.parametrize("case", CHANGED_RESULTS)
def test_results_stay(simplify, case):
    simplify(parsed(CHANGED_RESULTS[case]))


def test_splits_into_different_numbers_of_parts_are_not_merged(simplify):
    text = """g (float[4] x) => (float[3] y) {
        a, b = Split (x)
        c, d, e, f = Split (x)
        y = Concat <axis = 0> (b, c) }"""
    simplify(parsed(text, opset=13))


def test_a_reshape_with_its_shape_as_an_attribute(simplify):
    text = "g (float[2,2] x) => (float[4] y) { r = Reshape <shape = [4]> (x) y = Relu (r) }"
    assert operators(simplify(parsed(text, opset=4), runs=False).graph) == ["Relu", "Reshape"]


def test_a_scale_of_the_channels_is_still_fused(simplify):
    text = CHANGED_RESULTS["a scale along the width"].replace("float[2] s", "float[2,1,1] s")
    assert operators(simplify(parsed(text)).graph) == ["Conv"]


@pytest.mark.parametrize("reader", ["Transpose", "Cast"])
def test_no_weight_is_stored_twice_or_widened(simplify, reader):
    table = np.arange(64 * 64).reshape(64, 64) % 100
    if reader == "Transpose":
        nodes = [node("Transpose", "w", "t"), node("MatMul", "x w", "m"), node("MatMul", "m t", "y")]
    else:
        nodes = [node("Cast", "w", "t", to=1), node("MatMul", "x t", "y")]
    weight = tensor("w", table, np.float32 if reader == "Transpose" else np.int8)
    made = simplify(model(nodes, [port("x", (1, 64))], [port("y", (1, 64))], [weight]))
    assert list(made.graph.initializer) == [weight]


def test_a_slice_by_a_fixed_shape_is_folded(simplify):
    nodes = [node("Shape", "x", "end"), node("Slice", "w start end", "s"), node("Add", "x s", "y")]
    weights = [tensor("w", np.arange(1000)), tensor("start", [0], np.int64)]
    made = simplify(model(nodes, [port("x", [500])], [port("y", [500])], weights))
    assert operators(made.graph) == ["Add"]


def test_an_outer_weight_is_not_copied_into_subgraphs(simplify):
    def choice(result, operator):
        reads = graph([node(operator, "x w", f"{result}1")], [], [port(f"{result}1")])
        other = graph([node("Neg", "x", f"{result}2")], [], [port(f"{result}2")])
        return node("If", "c", result, then_branch=reads, else_branch=other)

    nodes, weight = [choice("y", "Add"), choice("z", "Mul")], tensor("w", [1, 2, 3])
    made = simplify(model(nodes, ["x", port("c", (), BOOL)], [port("y"), port("z")], [weight]))
    assert list(made.graph.initializer) == [weight]
    assert sorted(map(str, made.graph.node)) == sorted(map(str, nodes))


def noted(message):
    message.doc_string = "about"
    message.metadata_props.add(key="kind", value=type(message).__name__)
    message.MergeFromString(UNKNOWN_FIELD)
    return message


def test_what_is_left_keeps_all_its_fields(simplify):
    weight, info = noted(tensor("w", [1, 2, 3])), noted(port("a"))
    then = noted(graph([noted(node("Neg", "a", "p"))], [], [noted(port("p"))]))
    choice = noted(node("If", "c", "y", then_branch=then, else_branch=then))
    choice.attribute[0].doc_string = "a branch"

    def add(operand):
        made = noted(node("Add", [operand, "w"], "a"))
        made.device_configurations.add(configuration_id="two").sharding_spec.add(tensor_name=operand)
        return made

    nodes, inputs = [node("Identity", "x", "i"), add("i"), choice], ["x", port("c", (), BOOL)]
    original = model(nodes, inputs, [port("y")], [weight], value_info=[info], ir_version=11)
    original.configuration.add(name="two", num_devices=2)
    made = simplify(original)
    assert list(made.graph.node) == [add("x"), choice]
    assert (list(made.graph.initializer), list(made.graph.value_info)) == ([weight], [info])


def test_each_value_is_described_once(simplify):
    made = simplify(parsed("g (float[2] x) => (float[2] y) { a = Neg (x) b = Exp (a) y = Sin (b) }"))
    assert list(made.graph.value_info) == [port("a", [2]), port("b", [2])]


@pytest.mark.parametrize("edit", ["simplify", "remove_waste"])
def test_what_a_quantization_annotation_names_stays(fix, edit):
    nodes = [
        node("Constant", [], "zero", value=tensor("", 0, np.int8)),
        node("Identity", "x", "i"),
        node("Neg", "w", "n"),
        node("Sum", "i n twin", "y"),
    ]
    weights = [tensor("twin", [1, 2, 3]), tensor("w", [1, 2, 3]), tensor("scale", 0.5)]
    original = model(nodes, "x", [port("y")], weights)
    for name in "iw":
        names = original.graph.quantization_annotation.add(tensor_name=name).quant_parameter_tensor_names
        names.add(key="SCALE_TENSOR", value="scale")
        names.add(key="ZERO_POINT_TENSOR", value="zero")
    made = fix(original, edit).graph
    defined = {each.name for each in made.initializer} | {name for each in made.node for name in each.output}
    assert defined >= {"i", "w", "scale", "zero"}
    assert (made.quantization_annotation, made.output) == (
        original.graph.quantization_annotation,
        original.graph.output,
    )


def test_a_scan_reads_an_outer_value_that_was_renamed(simplify):
    original = parsed("""g (float[3,2] x, float[2] k) => (float[3,2] y) {
        i = Identity (k)
        y = Scan <num_scan_inputs = 1, body = b (float[2] row) => (float[2] out) { out = Add (row, i) }> (x)
    }""")
    assert operators(simplify(original).graph) == ["Scan"]


def test_external_weights_stay_external(simplify, tmp_path):
    weight = tensor("w", np.arange(6000).reshape(1000, 2, 3))
    original = model([node("Add", "x w", "y")], "x", [port("y", (1000, 2, 3))], [weight])
    onnx.save(original, tmp_path / "split.onnx", save_as_external_data=True, size_threshold=0)
    assert simplify(tmp_path / "split.onnx").graph.initializer[0].data_location == onnx.TensorProto.EXTERNAL
