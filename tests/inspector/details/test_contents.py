"""What the inspector says of declared shapes, computed operands, constants in calls and classifiers."""

import msgspec
from onnx import helper

from tests.build import node
from tests.inspector.details.panels import Panels, model_of, parsed, ties
from viewer.edit.stripped import stripped_source
from viewer.grouping import Structure
from viewer.inspector.index import IndexBuilder, IndexTree
from viewer.ir import Keys
from viewer.shapes import refine_shapes

CALLED = """
g (float[2] x) => (y, z) { [given] y = my.F <a = 2.5> (x) [unset] z = my.F (x) }
<domain: "my", opset_import: ["": 17]>
F <a: float = 1.5> (p) => (q) { [stored] c = Constant <value_float: float = @a> () [add] q = Add (p, c) }
"""
RESHAPED = """
g (float[1, 4, 6] x) => (y, z) <int64[2] fixed = {1, 24}, int64[1] rest = {-1}> {
  first = Shape <end = 1> (x)
  target = Concat <axis = 0> (first, rest)
  [computed] y = Reshape (x, target)
  [stored] z = Reshape (x, fixed)
}
"""
LABELS = [f"breed {number}" for number in range(300)] + ["Siamese"]


def classifier():
    settings = {"coefficients": [0.5] * 602, "classlabels_strings": LABELS, "post_transform": "SOFTMAX"}
    nodes = [
        node("LinearClassifier", "x", "label scores", "linear", domain="ai.onnx.ml", **settings),
        node("ZipMap", "scores", "y", "zip", domain="ai.onnx.ml", classlabels_int64s=range(7000, 7301)),
    ]
    return model_of(nodes, opsets={"": 17, "ai.onnx.ml": 1})


def test_a_declared_shape_is_shown_only_where_nothing_contradicts_it(tmp_path):
    text = "g (float[2] x) => (float[n, 6625] y, float[3] z) { [op] y = my.Op (x) z = Relu (x) }"
    panels = Panels.of(parsed(text), tmp_path)
    fact = panels.rows("v:y", "overview")["type"]
    assert fact["text"].endswith(", 6625]")
    assert panels.rows("v:z", "overview")["type"]["text"] == "float32[2]"


def test_a_map_of_scalars_has_no_unknown_size(tmp_path):
    proto = classifier()
    scores = helper.make_map_type_proto(7, helper.make_tensor_type_proto(1, None))
    proto.graph.output[0].type.CopyFrom(helper.make_sequence_type_proto(scores))
    panels = Panels.of(proto, tmp_path)
    panels.shapes = refine_shapes(panels.source)
    assert list(panels.rows("v:y", "overview")) == ["type"]
    assert [word for word, _ in ties(panels.items("n:zip", "outputs")[0])] == ["model output"]


def test_a_computed_operand_does_not_look_stored(tmp_path):
    panels = Panels.of(parsed(RESHAPED), tmp_path)
    panels.shapes = refine_shapes(panels.source)
    computed, stored = (panels.rows(key, "inputs")["shape"] for key in ("n:computed", "n:stored"))
    assert (computed["contents"], computed["tag"]) == ("[1, -1]", "computed")
    assert computed["note"] == "from the shape of x"
    assert (stored["contents"], stored["tag"]) == ("[1, 24]", "initializer")
    assert panels.rows("v:target", "overview")["value"]["tag"] == "computed"


def test_a_constant_has_the_value_of_each_call(tmp_path):
    panels = Panels.of(parsed(CALLED), tmp_path)
    for call, value in (("given", "2.5"), ("unset", "1.5")):
        operand = panels.rows(f"n:{call}>n:add", "inputs")["B"]
        assert (operand["contents"], operand.get("tag")) == (value, None)
        assert panels.rows(f"n:{call}>v:c", "overview")["value"]["text"] == value


def test_a_constant_that_a_copy_leaves_out_shows_no_placeholders(tmp_path):
    text = """g (float[2] x) => (y) { [call] y = my.F <a = [1.5, 2.5]> (x) }
    <domain: "my", opset_import: ["": 17]>
    F <a> (p) => (q) { c = Constant <value_floats: floats = @a> () [add] q = Add (p, c) }"""
    panels = Panels.of(parsed(text), tmp_path)
    assert panels.rows("n:call>n:add", "inputs")["B"]["contents"] == "[1.5, 2.5]"
    shared = Panels.of(stripped_source(panels.source).proto, tmp_path)
    shared.shapes = refine_shapes(shared.source)
    assert "contents" not in shared.rows("n:call>n:add", "inputs")["B"]
    assert "value" not in shared.rows("n:call>v:c", "overview")


def test_a_classifier_starts_with_its_classes(tmp_path):
    rows = Panels.of(classifier(), tmp_path).rows("n:linear", "attributes")
    assert list(rows)[:3] == ["classlabels_strings", "post_transform", "coefficients"]


def test_labels_are_indexed_unless_the_copy_leaves_them_out(tmp_path):
    def index_of(source):
        keys = Keys(source.model)
        return IndexBuilder(
            IndexTree(source.model, keys, Structure(source.model, keys)), refine_shapes(source)
        ).advance(60)

    source = Panels.of(classifier(), tmp_path).source
    found = [list(facts.classes) for facts in index_of(source).facts if facts.classes]
    assert found == [LABELS, [str(number) for number in range(7000, 7301)]]
    shared = msgspec.json.encode(index_of(stripped_source(source)))
    assert not any(word in shared for word in (b"classes", b"Siamese", b"7000"))
