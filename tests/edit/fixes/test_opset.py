"""convert_opset: ONNX Runtime gives the same outputs, or the node is named."""

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from bench.edits import outputs_of
from tests.build import BOOL, function, graph, model, node, port, tensor
from viewer.errors import ViewerError

UNKNOWN_FIELD = b"\xf8\x3f\x07"
IMAGE = (1, 2, 3, 4)


def test_clip_gets_its_bounds_as_inputs_and_all_else_survives(fix):
    clip = node("Clip", "x", "y", "clip", min=0.5, max=1.5, doc_string="bounded")
    clip.metadata_props.add(key="scope", value="head")
    clip.MergeFromString(UNKNOWN_FIELD)
    old = model([clip], "x", [port("y")], opsets={"": 6}, ir_version=3, doc_string="a graph")
    old.metadata_props.add(key="licence", value="MIT")
    made = fix(old, "convert_opset", opset=11)
    onnx.checker.check_model(made, full_check=True)
    *bounds, new = made.graph.node
    values = {each.output[0]: numpy_helper.to_array(each.attribute[0].t) for each in bounds}
    assert [values[name] for name in new.input[1:]] == [0.5, 1.5]
    del new.input[1:], clip.attribute[:]
    assert new == clip
    assert (made.metadata_props, made.graph.doc_string) == (old.metadata_props, "a graph")
    assert (made.opset_import[0].version, made.ir_version) == (11, 6)


def alone(op_type, opset, *operands, shape=IMAGE, **attributes):
    weights = [numpy_helper.from_array(np.asarray(each), f"w{at}") for at, each in enumerate(operands)]
    nodes = [node(op_type, ["x", *(each.name for each in weights)], "y", "it", **attributes)]
    return model(nodes, [port("x", shape)], "y", weights, opsets={"": opset})


SCALES = np.float32([1, 1, 2.5, 1.5])
SHRINKING = np.float32([1, 1, 0.7, 0.6])
CONVERTIBLE = {
    "softmax up": (alone("Softmax", 11), 13),
    "log softmax up": (alone("LogSoftmax", 11, axis=2), 13),
    "hardmax up": (alone("Hardmax", 11), 13),
    "hardmax on the last axis up": (alone("Hardmax", 11, shape=(3, 4)), 13),
    "softmax down": (alone("Softmax", 13), 12),
    "softmax far down": (alone("Softmax", 13), 9),
    "hardmax down": (alone("Hardmax", 13), 12),
    "shape down": (alone("Shape", 21, start=0), 13),
    "grid sample down": (alone("GridSample", 20, np.float32([[[[0.1, 0.3]]]]), mode="cubic"), 17),
    "nearest upsample": (alone("Upsample", 9, SCALES), 13),
    "linear upsample": (alone("Upsample", 7, mode="linear", scales=SCALES.tolist()), 13),
    "linear resize": (alone("Resize", 10, SCALES, mode="linear"), 11),
    "nearest resize": (alone("Resize", 10, SCALES), 18),
    "shrinking resize": (alone("Resize", 10, SHRINKING), 18),
    "pad": (alone("Pad", 10, pads=[0, 0, 1, 1] * 2, value=3.0), 18),
    "reduce down": (alone("ReduceMean", 18, [1]), 17),
}


@pytest.mark.parametrize("case", CONVERTIBLE)
def test_the_meaning_is_kept(fix, case):
    old, opset = CONVERTIBLE[case]
    made = fix(old, "convert_opset", opset=opset)
    read = {name for each in made.graph.node for name in each.input}
    assert read >= {each.name for each in made.graph.initializer}


@pytest.mark.parametrize(
    ("old", "opset", "reason"),
    [
        (alone("Mish", 18), 17, "no such operator"),
        (alone("Softmax", 13, axis=1), 12, "its axis is not the last"),
        (alone("Shape", 15, start=1), 14, "start"),
    ],
)
def test_a_failure_names_its_node(fix, old, opset, reason):
    with pytest.raises(ViewerError, match=f'node "it" cannot be converted to opset {opset}: .*{reason}'):
        fix(old, "convert_opset", opset=opset)
    assert not fix.path.exists()


def with_function(*axes):
    squeeze = node("Unsqueeze", "a", "b", "inner")
    squeeze.attribute.append(helper.make_attribute_ref("axes", AttributeProto.INTS))
    body = function("F", [squeeze], attributes=["axes"])
    body.opset_import[0].version = 12
    branch = graph([node("ReduceSum", "x", "r", axes=[0])], [], [port("r", (1, 3))])
    nodes = [node("F", "x", f"f{at}", domain="local", axes=[axis]) for at, axis in enumerate(axes)]
    nodes.append(node("If", "c", "y", then_branch=branch, else_branch=branch))
    inputs = ["x", port("c", (), BOOL)]
    return model(nodes, inputs, "y f0 f1", opsets={"": 12, "local": 1}, functions=[body])


def test_functions_and_subgraphs_are_converted(fix):
    made = fix(with_function(1, 1), "convert_opset", opset=18)
    assert made.functions[0].opset_import[0].version == 18
    assert outputs_of(fix.path)[1].shape == (2, 1, 3)
    with pytest.raises(ViewerError, match=r'"inner" in the function "F".*differ between the calls'):
        fix(with_function(0, 1), "convert_opset", opset=18)


def test_going_down_lowers_the_ir_version_for_older_runtimes(fix):
    assert fix(alone("Relu", 21), "convert_opset", opset=17).ir_version == 8


def test_no_weight_is_read(tmp_path, monkeypatch):
    from tests.build import opened
    from viewer.edit.changes import EditReport, apply_edits, read_edits
    from viewer.sources.files import DataFile

    weight = TensorProto(name="w", dims=[30_000, 30_000], data_type=1, data_location=TensorProto.EXTERNAL)
    weight.external_data.add(key="location", value="w.data")
    with (tmp_path / "w.data").open("wb") as sparse:
        sparse.truncate(30_000 * 30_000 * 4)
    nodes = [node("Gemm", "x w b", "g"), node("Clip", "g", "y", min=0.0)]
    made = model(nodes, [port("x", (1, 30_000))], "y", [weight, tensor("b", [1])], opsets={"": 9})
    source = opened(made, tmp_path)
    monkeypatch.delattr(DataFile, "read")
    draft = apply_edits(source, read_edits('[{"edit": "convert_opset", "opset": 17}]'), EditReport())
    assert draft.proto.graph.initializer[0] == weight
    assert draft.proto.graph.node[-1].input[1]


def test_group_normalization_gets_a_scale_for_each_channel(fix):
    norm = node("GroupNormalization", "x scale bias", "y", "norm", num_groups=2)
    weights = [tensor("scale", [1, 2]), tensor("bias", [3, 5])]
    made = fix(model([norm], [port("x", (1, 6, 2, 2))], initializers=weights), "convert_opset", opset=21)
    assert made.graph.node[-1].name == "norm"
