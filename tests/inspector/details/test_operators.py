import pytest
from onnx import helper

from tests.inspector.details.panels import Panels, model_of


def one_node(folder, op_type, opsets, inputs=("x",), **keywords):
    node = helper.make_node(op_type, inputs, ["y"], "it", **keywords)
    return Panels.of(model_of([node], opsets=opsets), folder)


@pytest.mark.parametrize("domain", ["", "ai.onnx"])
def test_add_at_opset_15_is_documented_as_add_14(tmp_path, domain):
    panels = one_node(tmp_path, "Add", {domain: 15}, ["x", "x"], domain=domain)
    operator = panels.rows("n:it", "overview")["operator"]
    assert (operator["text"], operator["note"]) == ("Add-14", "ai.onnx, opset 15")
    assert "element-wise binary addition" in str(panels.items("n:it", "documentation"))
    assert list(panels.rows("n:it", "inputs")) == ["A", "B"]


@pytest.mark.parametrize(("opset", "tag"), [(9, None), (10, "deprecated")])
def test_upsample_is_deprecated_from_opset_10(tmp_path, opset, tag):
    panels = one_node(tmp_path, "Upsample", {"": opset}, ["x", "x"])
    assert panels.rows("n:it", "overview")["operator"].get("tag") == tag
    assert bool(panels("n:it")["notices"]) == bool(tag)


def test_clip_min_is_an_attribute_then_an_input(tmp_path):
    old = one_node(tmp_path, "Clip", {"": 6}, min=0.0).rows("n:it", "attributes")
    assert (old["min"]["text"], old["min"].get("tag")) == ("0.0", None)
    assert old["max"]["tag"] == "default"
    new = one_node(tmp_path, "Clip", {"": 11}, ["x", "x"])
    assert new.rows("n:it", "attributes") == {}
    assert list(new.rows("n:it", "inputs")) == ["input", "min"]


def test_an_omitted_slot_keeps_the_names_in_place(tmp_path):
    inputs = one_node(tmp_path, "Resize", {"": 13}, ["x", "", "x"]).rows("n:it", "inputs")
    assert inputs["roi"]["note"] == "omitted"
    assert inputs["scales"]["link"]["key"] == "v:x"


def test_variadic_slots_are_numbered_and_a_required_attribute_is_missed(tmp_path):
    panels = one_node(tmp_path, "Concat", {"": 13}, ["x"] * 3)
    assert list(panels.rows("n:it", "inputs")) == ["inputs[0]", "inputs[1]", "inputs[2]"]
    assert panels.rows("n:it", "attributes")["axis"]["text"] == "required, but not set"


def test_a_custom_conv_gets_nothing_of_the_standard_one(tmp_path):
    panels = one_node(tmp_path, "Conv", {"": 17, "acme": 1}, ["x", "x"], domain="acme")
    assert panels("n:it")["summary"] == ""
    assert panels.items("n:it", "documentation") == panels.items("n:it", "attributes") == []
    assert list(panels.rows("n:it", "inputs")) == ["0", "1"]


@pytest.mark.parametrize(
    ("op_type", "opsets", "words"),
    [
        ("Relu", {"": 999}, "newer than the installed onnx"),
        ("Relu", {"": 2**40}, "newer than the installed onnx"),
        ("Relu", {"other": 1}, "imports no opset"),
        ("Gelu", {"": 17}, "does not exist yet at opset 17"),
        ("Nonesuch", {"": 17}, "No documentation"),
    ],
)
def test_a_doubtful_version_is_said(tmp_path, op_type, opsets, words):
    assert words in one_node(tmp_path, op_type, opsets)("n:it")["notices"][0]["text"]


def test_defaults_are_marked_and_exact(tmp_path):
    rows = one_node(tmp_path, "LayerNormalization", {"": 17}, axis=-1).rows("n:it", "attributes")
    assert (rows["epsilon"]["text"], rows["epsilon"]["tag"]) == ("1e-05", "default")
    assert (rows["axis"]["text"], rows["axis"]["tag"]) == ("-1", "= default")
    assert rows["stash_type"]["note"] == "float32"


def test_runtime_operators_are_documented_by_onnx_runtime(tmp_path):
    panels = one_node(tmp_path, "FastGelu", {"com.microsoft": 1}, ["x", "x"], domain="com.microsoft")
    assert list(panels.rows("n:it", "inputs")) == ["X", "bias"]
