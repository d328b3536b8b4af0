"""The finding foldable-batch-norm and its fix. ONNX Runtime, with its own fusions off, is the judge."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

from tests.build import BOOL, function, graph, model, node, port, save, tensor
from tests.edit.changes.editing import edited, refusal
from tests.lint.examining import findings_in, findings_of, one
from tests.models import real_model
from viewer.formats.onnx import read
from viewer.queries.editing import edit
from viewer.queries.session import Session

RULE, FOLD = "foldable-batch-norm", {"edit": "fold_batch_norm"}
IMAGE = (2, 4, 5, 5)


def random(shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 2, shape).astype(dtype)


def norm(source="t", result="y", **attributes):
    return node("BatchNormalization", f"{source} scale shift mean var", result, **attributes)


def normed(op="Conv", x=IMAGE, w=(6, 4, 3, 3), b=None, dtype=np.float32, fields=None, **attributes):
    shapes = {"w": w, "scale": 6, "shift": 6, "mean": 6, "var": 6} | ({} if b is None else {"b": b})
    weights = [tensor(name, random(shape, seed=at), dtype) for at, (name, shape) in enumerate(shapes.items())]
    nodes = [node(op, "x w" if b is None else "x w b", "t", **attributes), norm(epsilon=0.25)]
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    ports = [port("x", x, element)], [port("y", [None] * len(x), element)]
    return model(nodes, *ports, weights, **fields or {})


def stored(proto, name, value, dtype=np.float32):
    next(each for each in proto.graph.initializer if each.name == name).CopyFrom(tensor(name, value, dtype))


def as_inputs(proto):
    proto.graph.input.extend(port(each.name, each.dims, each.data_type) for each in proto.graph.initializer)
    return proto


def outputs(proto):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    types = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(bool)": bool}
    return session.run(
        None, {each.name: random(each.shape, types[each.type]) for each in session.get_inputs()}
    )


def norms_in(path):
    return sum(each.op_type == "BatchNormalization" for each in read(path).model.nodes)


def verified(path, folder, *edits):
    request = edit(described=json.dumps(edits), output=str(folder / "out.onnx"), verify=True)
    return json.loads(request.answer(Session(path, False)))


def folds(proto, folder, tolerance=1e-5):
    one(findings_of(proto, folder), RULE)
    result = edited(folder, proto, FOLD)
    assert norms_in(folder / "out.onnx") == 0
    onnx.checker.check_model(result.proto, full_check=True)
    for old, new in zip(outputs(proto), outputs(result.proto), strict=True):
        np.testing.assert_allclose(new, old, rtol=tolerance, atol=tolerance)
    return result


def stays(proto, folder):
    assert RULE not in {each["rule"] for each in findings_of(proto, folder)}
    assert edited(folder, proto, FOLD).proto.graph == proto.graph


@pytest.mark.parametrize(
    "layer",
    [
        {},
        {"b": 6, "w": (6, 2, 3, 3), "group": 2},
        {"x": (2, 4, 5), "w": (6, 4, 3)},
        {"op": "ConvTranspose", "w": (4, 6, 3, 3), "b": 6},
        {"op": "ConvTranspose", "w": (4, 3, 2, 2), "group": 2, "strides": [2, 2]},
        {"op": "ConvTranspose", "x": (1, 6, 3, 3), "w": (6, 1, 2, 2), "group": 6},
        {"op": "Gemm", "x": (2, 6), "w": (6, 6), "alpha": 2.0, "beta": 3.0},
        {"op": "Gemm", "x": (2, 6), "w": (6, 6), "b": 6, "transB": 1, "beta": 0.5},
        {"op": "Gemm", "x": (4, 2), "w": (4, 6), "b": (2, 1), "transA": 1},
        {"op": "Gemm", "x": (2, 4), "w": (4, 6), "b": (), "beta": 0.0},
    ],
    ids=str,
)
def test_each_layer_folds(tmp_path, layer):
    result = folds(normed(**layer), tmp_path)
    assert len(result.proto.graph.initializer) == 2
    assert not result.warnings


def test_a_chain_with_shared_and_copied_vectors_folds(tmp_path):
    proto = normed(b=6)
    proto.graph.node[1].output[0] = "u"
    proto.graph.node.extend([norm("u"), node("Neg", "b", "z")])
    proto.graph.node.insert(0, node("Identity", "var", "copy"))
    proto.graph.node[2].input[1] = "copy"
    proto.graph.output.append(port("z", [6]))
    assert [each.op_type for each in folds(proto, tmp_path).proto.graph.node] == ["Conv", "Neg"]


def test_inputs_are_removed_only_with_a_warning_and_only_if_folded(tmp_path):
    proto = normed()
    proto.graph.initializer.append(tensor("other", [1]))
    assert "5 initializers" in one(findings_of(as_inputs(proto), tmp_path), RULE)["message"]
    result = folds(proto, tmp_path)
    assert [each.name for each in result.proto.graph.input] == ["x", "other"]
    assert "Removed 5 initializers from the inputs" in result.warnings[0]


def test_ir_3_lists_the_new_weights_as_inputs(tmp_path):
    assert not folds(as_inputs(normed(fields={"ir_version": 3, "opsets": {"": 8}})), tmp_path).warnings


def branched(proto, first):
    """Moves the nodes from `first` on into a branch."""
    inner = list(proto.graph.node[first:])
    inner[-1].output[0] = "r"
    other = graph([node("Identity", "x", "e")], "", [port("e", None)])
    choice = node("If", "c", "y", then_branch=graph(inner, "", [port("r", None)]), else_branch=other)
    del proto.graph.node[first:]
    proto.graph.node.append(choice)
    proto.graph.input.append(port("c", (), BOOL))
    return proto


def test_a_pair_folds_inside_a_branch_but_not_across_its_border(tmp_path):
    folds(branched(normed(b=6), 0), tmp_path)
    stays(branched(normed(), 1), tmp_path)


def test_a_pair_folds_in_a_function_unless_a_call_sets_epsilon(tmp_path):
    plain = normed()
    body = [
        *(node("Constant", [], each.name, value=each) for each in plain.graph.initializer),
        *plain.graph.node,
    ]
    proto = model(
        [node("F", "x", "y", domain="local", e=0.5)],
        plain.graph.input,
        plain.graph.output,
        opsets={"": 18, "local": 1},
        functions=[function("F", body, "x", "y", attributes=["e"])],
    )
    folds(proto, tmp_path)
    epsilon = proto.functions[0].node[-1].attribute[0]
    epsilon.ClearField("f")
    epsilon.ref_attr_name = "e"
    stays(proto, tmp_path)


_BLOCKS = {
    "read twice": lambda g: g.node.append(node("Relu", "t", "z")),
    "read in a branch": lambda g: g.node.append(
        node("If", "x", "z", then_branch=graph([node("Relu", "t", "r")], "", "r"))
    ),
    "an output": lambda g: g.output.append(port("t", None)),
    "shared weight": lambda g: g.node.append(node("Conv", "x w", "z")),
    "training mode": lambda g: g.node[1].attribute.append(helper.make_attribute("training_mode", 1)),
    "training outputs": lambda g: g.node[1].output.extend(["m", "v"]),
    "fed mean": lambda g: (g.initializer.pop(3), g.input.append(port("mean", [6]))),
    "wrong length": lambda g: g.initializer[3].CopyFrom(tensor("mean", [1])),
    "custom layer": lambda g: setattr(g.node[0], "domain", "local"),
}


@pytest.mark.parametrize("reason", _BLOCKS)
def test_what_cannot_be_folded_is_not_reported_or_changed(tmp_path, reason):
    proto = normed()
    _BLOCKS[reason](proto.graph)
    stays(proto, tmp_path)


def test_float16_folds_and_is_verified(tmp_path):
    proto = normed(dtype=np.float16)
    folds(proto, tmp_path, 4e-3)
    assert verified(save(proto, tmp_path), tmp_path, FOLD)["verdict"] == "verified"


@pytest.mark.parametrize(("name", "value"), [("scale", 60000), ("scale", 1e-7), ("var", -1)])
def test_weights_that_the_type_cannot_hold_are_left_with_their_inputs(tmp_path, name, value):
    proto = as_inputs(normed(dtype=np.float16))
    stored(proto, name, [value] * 6, np.float16)
    result = edited(tmp_path, proto, FOLD)
    assert result.proto.graph == proto.graph
    assert result.warnings[0].startswith("Left 1 BatchNormalization node")


def test_external_weights_are_read_and_missing_ones_are_named(tmp_path):
    path, layer = tmp_path / "m.onnx", {"x": (1, 64, 5, 5), "w": (6, 64, 3, 3)}
    onnx.save(normed(**layer), path, save_as_external_data=True, location="m.data", size_threshold=0)
    result = edited(tmp_path, path, FOLD)
    assert len(result.proto.graph.node) == 1
    np.testing.assert_allclose(outputs(result.proto), outputs(normed(**layer)), rtol=1e-5)
    (tmp_path / "m.data").unlink()
    assert "m.data" in refusal(tmp_path, path, FOLD)


def test_simplify_says_what_to_add(tmp_path):
    (warning,) = edited(tmp_path, as_inputs(normed()), {"edit": "simplify"}).warnings
    assert "also inputs" in warning
    assert "Add --fold-batch-norm" in warning
    (warning,) = edited(tmp_path, as_inputs(normed()), {"edit": "simplify"}, FOLD).warnings
    assert warning.startswith("Removed 5 initializers")
    assert not edited(tmp_path, normed(), {"edit": "simplify"}).warnings


def test_a_real_detector_loses_all_35(tmp_path):
    path = real_model("rfb")
    assert len(one(findings_in(read(path)), RULE)["nodes"]) == norms_in(path) == 35
    assert verified(path, tmp_path, FOLD)["verdict"] == "verified"
    assert norms_in(tmp_path / "out.onnx") == 0
    for old, new in zip(outputs(onnx.load(path)), outputs(onnx.load(tmp_path / "out.onnx")), strict=True):
        np.testing.assert_allclose(new, old, atol=1e-4)
