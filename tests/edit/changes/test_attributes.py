import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import AttributeProto, TensorProto, helper

from tests.build import function, model, node, port, tensor
from tests.edit.changes.editing import X, dims, edited, refusal, run
from viewer.api.edits import delete_attribute, set_attribute
from viewer.cli import edit_words


def leaky(**attributes):
    return model([node("LeakyRelu", "x", "y", "act", **attributes)], outputs=[port("y")])


def test_change_add_and_delete(tmp_path):
    changed = edited(tmp_path, leaky(alpha=0.5), set_attribute("act", "alpha", 2)).proto
    assert changed == leaky(alpha=2.0) == edited(tmp_path, leaky(), set_attribute("y", "alpha", 2)).proto
    assert_array_equal(run(changed, x=X)["y"], np.where(X < 0, 2 * X, X))
    deleted = edited(tmp_path, changed, delete_attribute("act", "alpha")).proto
    assert deleted == leaky()
    assert_allclose(run(deleted, x=X)["y"], np.where(X < 0, 0.01 * X, X))


def test_its_doc_and_unknown_fields_stay(tmp_path):
    def noted(alpha):
        made = leaky(alpha=alpha)
        made.graph.node[0].attribute[0].doc_string = "slope"
        made.graph.node[0].attribute[0].MergeFromString(b"\xf8\x07\x01")
        return made

    assert edited(tmp_path, noted(0.5), set_attribute("act", "alpha", -np.inf)).proto == noted(-np.inf)


def test_stored_shapes_and_types_behind_it_follow(tmp_path):
    nodes = [node("Transpose", "x", "a", perm=[0, 1]), node("Cast", "a", "b", to=1), node("Abs", "b", "y")]
    made = model(nodes, outputs=[port("y")], value_info=[port("a"), port("b")])
    result = edited(tmp_path, made, set_attribute("a", "perm", (1, 0)), set_attribute("b", "to", "int32"))
    onnx.checker.check_model(result.proto, full_check=True)
    assert result.proto.graph.output[0] == port("y", (3, 2), TensorProto.INT32)
    assert result.done[-1] == "The output is now y int32[3, 2]."
    assert_array_equal(run(result.proto, x=X)["y"], abs(X.T))


def test_a_tensor_keeps_its_element_type(tmp_path):
    nodes = [node("Constant", "", "s", value=tensor("", [6, 1], np.int64)), node("Reshape", "x s", "y")]
    made = model(nodes, outputs=[port("y", (6, 1))])
    result = edited(tmp_path, made, set_attribute("s", "value", np.array([3.0, 2.0]))).proto
    assert dims(result.graph.output[0]) == [3, 2]
    assert_array_equal(run(result, x=X)["y"], X.reshape(3, 2))
    assert "its element type" in refusal(tmp_path, made, set_attribute("s", "value", [1.5, 4]))


def test_a_call_is_typed_by_its_function(tmp_path):
    inner = node("LeakyRelu", "a", "b")
    inner.attribute.add(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT)
    body = function("F", [inner], attributes=["slope"])
    made = model([node("F", "x", "y", domain="local")], opsets={"": 18, "local": 1}, functions=[body])
    assert "The choices are slope" in refusal(tmp_path, made, set_attribute("y", "alpha", 3))
    for edit in (set_attribute("y", "slope", 3), set_attribute("b", "alpha", 3)):
        assert_array_equal(run(edited(tmp_path, made, edit).proto, x=X)["y"], np.where(X < 0, 3 * X, X))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("new=3", 3),
        ("new=1e-3", 1e-3),
        ("new=1,2", [1, 2]),
        ("new=(1,)", [1]),
        ("new=[1, 2.5]", [1.0, 2.5]),
        ("new=ij,jk->ik", "ij,jk->ik"),
        ("new=true", 1),
        ('new="3"', "3"),
        ("new:float=3", 3.0),
        ("new:ints=3", [3]),
        ("new:strings=a,1", ["a", "1"]),
        ("text=3", "3"),
        ("text=", ""),
        ("scales=2", [2.0]),
    ],
)
def test_without_a_schema_the_old_attribute_or_the_value_tells_the_type(tmp_path, words, expected):
    made = model([node("Mine", "x", "y", domain="my", text="a", scales=[0.5])], opsets={"": 18, "my": 1})
    edit = edit_words.set_attribute("y", words)
    assert (
        helper.make_attribute(edit["name"], expected)
        in edited(tmp_path, made, edit).proto.graph.node[0].attribute
    )


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (set_attribute("join", "axes", 1), 'no attribute "axes". The choices are axis.'),
        (set_attribute("join", "axis", 1.5), "takes a whole number, not 1.5"),
        (set_attribute("join", "axis", 2**63), "takes a whole number"),
        (set_attribute("join", "axis", [1, 2]), "takes a whole number"),
        (set_attribute("join", "axis", 1, type="float"), "must be int"),
        (set_attribute("jion", "axis", 1), "The choices are join."),
        (delete_attribute("join", "axis"), "requires"),
        (delete_attribute("join", "axes"), "The choices are axis."),
    ],
)
def test_refusals(tmp_path, edit, words):
    assert words in refusal(tmp_path, model([node("Concat", "x x", "y", "join", axis=0)]), edit)


def test_a_node_that_no_longer_fits_is_named(tmp_path):
    made = model([node("Transpose", "x", "a", perm=[0, 1]), node("Add", "a x", "y", "sum")])
    (warning,) = edited(tmp_path, made, set_attribute("a", "perm", [1, 0])).warnings
    assert "the Add node sum" in warning


def test_no_stale_element_type_stays_in_a_function(tmp_path):
    body = function("F", [node("Cast", "a", "m", to=1), node("Neg", "m", "b")], value_info=[port("m")])
    call = node("F", "x", "y", domain="local")
    made = model([call], outputs=[port("y")], opsets={"": 18, "local": 1}, functions=[body])
    result = edited(tmp_path, made, set_attribute("m", "to", "int32")).proto
    assert not result.functions[0].value_info
    assert run(result, x=X)["y"].dtype == np.int32
