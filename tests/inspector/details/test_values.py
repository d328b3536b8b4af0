import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.inspector.details.panels import Panels, model_of, parsed, ties
from viewer.errors import ViewerError

SPARSE = helper.make_sparse_tensor(
    numpy_helper.from_array(np.float32([1, 2]), "s"), numpy_helper.from_array(np.int64([0, 7])), [10, 100]
)
SCALAR = helper.make_tensor_type_proto(TensorProto.FLOAT, [])


def with_attribute(folder, value):
    node = helper.make_node("Op", ["x"], ["y"], "it", domain="my", a=value)
    panels = Panels.of(model_of([node]), folder)
    return panels, panels.rows("n:it", "attributes")["a"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (2**63 - 1, "9223372036854775807"),
        ("", '""'),
        (1e-5, "1e-05"),
        ([float("nan"), float("-inf"), 0.1], "[NaN, -Infinity, 0.1]"),
        ([-1, 2], "[-1, 2]"),
        (["a", 'b"'], '["a", "b\\""]'),
        (numpy_helper.from_array(np.uint64([2**64 - 1])), "uint64[1] = [18446744073709551615]"),
        (numpy_helper.from_array(np.array(False)), "bool[] = false"),
        ([numpy_helper.from_array(np.zeros(0, np.int8))], "[int8[0] = []]"),
        (SPARSE, "sparse<float32[10, 100]>"),
        (
            helper.make_sequence_type_proto(helper.make_map_type_proto(TensorProto.INT64, SCALAR)),
            "sequence<map<int64, float32>>",
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_attributes_are_shown_exactly(tmp_path, value, text):
    assert with_attribute(tmp_path, value)[1]["text"] == text


def test_a_long_string_comes_in_pieces(tmp_path):
    text = "0123456789é" * 100_000
    panels, fact = with_attribute(tmp_path, text)
    assert len(json.dumps(fact)) < 1000
    assert panels.whole(fact) == text


def test_a_long_list_comes_in_pieces(tmp_path):
    numbers = [index / 4 for index in range(25_000)]
    panels, fact = with_attribute(tmp_path, numbers)
    assert fact["size"] == "25,000 values"
    assert len(fact["text"]) < 200
    assert json.loads(panels.whole(fact)) == numbers


def test_bytes_that_are_not_utf8_stay_visible(tmp_path):
    assert with_attribute(tmp_path, b"a\xffb")[1]["text"] == '"a\\\\xffb"'


def test_an_initializer_has_its_size_place_and_elements(tmp_path):
    weight = numpy_helper.from_array(np.int16([[1, 2, 3], [4, 5, -6]]), "w")
    panels = Panels.of(model_of([helper.make_node("Neg", ["w"], ["y"])], [weight]), tmp_path)
    assert panels("v:w")["kind"] == "Initializer"
    assert panels.rows("v:w", "overview")["type"]["text"] == "int16[2, 3]"
    assert {label: row["text"] for label, row in panels.rows("v:w", "tensor").items()} == {
        "elements": "6",
        "size": "12 B",
        "stored in": "the model file",
        "value": "[[1, 2, 3],\n [4, 5, -6]]",
    }


def test_missing_data_is_named_with_a_way_to_add_it(tmp_path):
    weight = numpy_helper.from_array(np.ones(500, np.float32), "w")
    model = model_of([helper.make_node("Neg", ["w"], ["y"])], [weight])
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin")
    assert Panels(tmp_path / "m.onnx")("")["notices"] == []
    (tmp_path / "w.bin").unlink()
    panels = Panels(tmp_path / "m.onnx")
    for key in ("", "v:w"):
        (notice,) = panels(key)["notices"]
        assert "w.bin" in notice["text"]
        assert notice["action"] == "add_files"


def test_an_edge_says_where_its_type_came_from_and_who_uses_it(tmp_path):
    panels = Panels.of(
        parsed("g (float[n] x) => (float[n] y) { [a] t = Relu(x) [b] y = Sub(x, t) }"), tmp_path
    )
    assert panels.rows("v:x", "overview")["type"]["tag"] == "declared"
    inferred = panels.rows("v:t", "overview")["type"]
    assert (inferred["text"], inferred["tag"]) == ("float32[n]", "inferred")
    assert panels.rows("v:t", "maker")["Y"]["link"]["key"] == "n:a"
    assert panels.rows("v:t", "readers")["B"]["link"]["key"] == "n:b"
    assert ties(panels.rows("n:b", "outputs")["C"]) == [("model output", None)]


def test_500_readers_are_all_reachable_but_not_all_sent(tmp_path):
    readers = [helper.make_node("Neg", ["t"], [f"o{index}"], f"r{index}") for index in range(500)]
    panels = Panels.of(model_of([helper.make_node("Neg", ["x"], ["t"], "it"), *readers]), tmp_path)
    assert len(panels.items("n:it", "outputs")[0]["ties"]) == 4
    items = panels.items("v:t", "readers")
    assert len(items) < 20
    while items[-1]["type"] == "more":
        items += panels(items.pop()["key"])["items"]
    assert [item["link"]["name"] for item in items] == [node.name for node in readers]


@pytest.mark.parametrize("key", ["n:nope", ">>inputs/9", ">>nope/0", ">>inputs/0/0", ">>inputs/-1", ">>"])
def test_an_unknown_key_is_refused(tmp_path, key):
    with pytest.raises(ViewerError) as raised:
        Panels.of(model_of([]), tmp_path)(key)
    assert raised.value.code == "no_such_part"
