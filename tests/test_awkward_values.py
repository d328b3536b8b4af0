"""Awkward values and files, followed from the file to the export, the picture and the panels."""

import json
import os

import pytest
from onnx import TensorProto, ValueInfoProto, helper

from tests.build import FLOAT, INT64, function, graph, model, named, node, port, save, tensor
from tests.forms import WEIGHTS, external
from tests.hostile import NAMES, named_badly
from viewer.errors import ViewerError
from viewer.formats.choose import choose_models, model_files
from viewer.formats.onnx import read
from viewer.queries import cost, exports, viewing
from viewer.queries.session import Session


class Shown:
    def __init__(self, proto, folder):
        self.session = Session(save(proto, folder), False)
        self.exported = self.ask(exports.model_json())
        self.main = self.exported["graphs"][0]
        self.values = {value["name"]: value for value in self.main["values"]}
        self.scene = self.ask(viewing.scene())
        assert self.ask(cost.summary(as_json=True))["file"] == "model.onnx"

    def ask(self, request):
        return json.loads(request.answer(self.session), parse_constant=pytest.fail)

    @property
    def inner_graph_key(self):
        return self.session.keys.of(self.session.source.model.graphs[1])

    def panel(self, key):
        return json.dumps(self.ask(viewing.details(key=key)), ensure_ascii=False)

    def type_text(self, name):
        """As the model's panel gives it for an input."""
        (inputs,) = (each for each in self.ask(viewing.details(key=""))["sections"] if each["id"] == "inputs")
        return inputs["items"][list(self.values).index(name)]["detail"]


def test_unknown_types(tmp_path):
    odd = node("Odd", "a b w", "y", "odd")
    odd.attribute.add(name="untyped", s=b"kept")
    odd.attribute.add(name="hollow")
    stored = TensorProto(name="w", dims=[2], data_type=99, raw_data=b"ab")
    shown = Shown(model([odd], [port("a", [2], 99), ValueInfoProto(name="b")], "y", [stored]), tmp_path)
    assert [(shown.values[name]["dtype"], shown.values[name]["shape"]) for name in "abw"] == [
        (None, [2]),
        (None, None),
        (None, [2]),
    ]
    assert [each["value"] for each in shown.main["nodes"][0]["attributes"]] == ["kept", None]
    assert "kept" in shown.panel("n:odd")
    assert all("unknown" in shown.panel(f"v:{name}") for name in "abw")


def test_containers_are_typed_in_full(tmp_path):
    number = helper.make_tensor_type_proto(FLOAT, None)
    maps = helper.make_sequence_type_proto(helper.make_map_type_proto(INT64, number))
    types = {
        "sequence<map<int64, float32>>": maps,
        "optional<sequence<float32>>": helper.make_optional_type_proto(
            helper.make_sequence_type_proto(number)
        ),
        "sparse<float32[4]>": helper.make_sparse_tensor_type_proto(FLOAT, [4]),
    }
    inputs = [helper.make_value_info(name, each) for name, each in zip("abc", types.values(), strict=True)]
    sparse = helper.make_sparse_tensor(tensor("", [5]), tensor("", [2], "int64"), [4])
    shown = Shown(model([node("Constant", "", "y", sparse_value=sparse)], inputs), tmp_path)
    assert [shown.type_text(name) for name in "abc"] == list(types)
    held = shown.values["a"]["element"]
    assert (held["kind"], held["key"], held["element"]["dtype"]) == ("map", "int64", "float32")
    assert shown.main["nodes"][0]["attributes"][0]["value"]["elements"] == [0, 0, 5, 0]


def test_huge_attributes_are_previews_everywhere(tmp_path):
    trees = node("TreeEnsembleRegressor", "x", "y", "trees", domain="ai.onnx.ml", note="s" * 2**20)
    trees.attribute.append(helper.make_attribute("nodes_values", [0.25] * 500_000))
    shown = Shown(model([trees], opsets={"": 18, "ai.onnx.ml": 3}), tmp_path)
    assert [each["length"] for each in shown.main["nodes"][0]["attributes"]] == [2**20, 500_000]
    assert len(json.dumps(shown.scene)) < 5000
    assert len(panel := shown.panel("n:trees")) < 50_000 and '"rest"' in panel


def test_dims_are_told_apart(tmp_path):
    shapes = [[], None, [0], [None], ["1"], [1], ["batch size"], ["?"]]
    names = "abcdefgh"
    shown = Shown(model([], [port(*pair) for pair in zip(names, shapes, strict=True)], ""), tmp_path)
    named = [[], None, [0], ["n0"], ["n1"], [1], ["batch size"], ["n2"]]
    assert [shown.values[name]["shape"] for name in names] == named
    assert len({shown.type_text(name) for name in names}) == len(shapes)


def test_falsy_values_are_shown(tmp_path):
    odd = node("Odd", "x", "y", "odd", a=0, b="", c=0.0, d=tensor("", False, bool))
    shown = Shown(model([odd]), tmp_path)
    *plain, held = (each["value"] for each in shown.main["nodes"][0]["attributes"])
    assert json.dumps([*plain, held["elements"]]) == '[0, "", 0.0, [false]]'
    assert "false" in shown.panel("n:odd")


def test_hostile_names_are_kept_and_do_not_stretch_the_picture(tmp_path):
    shown = Shown(named_badly(), tmp_path)
    assert [each["name"] for each in shown.main["nodes"]] == NAMES
    assert set(NAMES) <= set(shown.values)
    boxes = [box for box in shown.scene["boxes"] if box["kind"] == "node"]
    assert len({box["key"] for box in boxes}) == len(NAMES)
    assert max(box["w"] for box in shown.scene["boxes"]) < 600
    assert all("Neg" in shown.panel(box["key"]) for box in boxes)


def test_docs_and_metadata_at_every_level(tmp_path):
    call = node("F", "x w", "y", "call", domain="local", alpha=1)
    body = function("F", [node("Add", "a c", "b")], "a c", attributes=["alpha"])
    proto = model([call], initializers=[tensor("w", [1])], functions=[body], opsets={"": 18, "local": 1})
    main = proto.graph
    parts = {
        "model": (proto, ""),
        "graph": (main, ""),
        "node": (main.node[0], "n:call"),
        "value": (main.input[0], "v:x"),
        "tensor": (main.initializer[0], "v:w"),
        "function": (proto.functions[0], None),
    }
    for level, (part, _) in parts.items():
        part.doc_string = f"about the {level}"
        part.metadata_props.add(key="note", value=f"noted on the {level}")
    main.node[0].attribute[0].doc_string = "about the attribute"
    shown = Shown(proto, tmp_path)
    for level, (_, key) in parts.items():
        panel = shown.panel(shown.inner_graph_key if key is None else key)
        for place in (panel, json.dumps(shown.exported)):
            assert f"about the {level}" in place and f"noted on the {level}" in place, level
    assert "about the attribute" in shown.panel("n:call")


@pytest.mark.parametrize(
    ("op_type", "domain", "attribute"),
    [("BeamSearch", "com.microsoft", "decoder"), ("SequenceMap", "", "body")],
)
def test_any_graph_attribute_is_a_subgraph(tmp_path, op_type, domain, attribute):
    inner = graph([node("Add", "a x", "b", "inner")], "a", "b")
    holder = node(op_type, "s", "y", "holder", domain=domain, **{attribute: inner})
    inputs = [helper.make_tensor_sequence_value_info("s", FLOAT, [2, 3]), "x"]
    shown = Shown(model([holder], inputs, opsets={"": 18, "com.microsoft": 1}), tmp_path)
    body = shown.exported["graphs"][1]
    assert body["parent"] == {"node": shown.main["nodes"][0]["id"], "attribute": attribute}
    assert body["nodes"][0]["inputs"][1] == shown.values["x"]["id"]
    key = shown.session.keys.of(shown.session.source.model.graphs[1].nodes[0])
    scene = shown.ask(viewing.scene(body=json.dumps({"reveal": key}).encode()))
    assert key in [box["key"] for box in scene["boxes"]]
    assert shown.inner_graph_key in shown.panel("n:holder")


@pytest.mark.parametrize("name", ["M.ONNX", "m.json", "m.zip", "m", "模型 é.pb"])
def test_any_file_name(tmp_path, name):
    path = save(model([node("Relu", "x", "y")]), tmp_path, name)
    assert model_files(tmp_path) == [path]
    assert read(path).model.nodes[0].op_type == "Relu"


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_cache_of_links(tmp_path, link):
    (tmp_path / "snapshot").mkdir()
    for blob, name, content in (("1", "m.onnx", external("m.data")), ("2", "m.data", WEIGHTS)):
        (tmp_path / blob).write_bytes(content)
        try:
            link(tmp_path / blob, tmp_path / "snapshot" / name)
        except OSError:
            pytest.skip("such links cannot be made here")
    assert named(read(tmp_path / "snapshot/m.onnx"), "w").initializer.elements() == [0.5, 1.5, 2.5]


def test_a_folder_with_no_model(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "weights").write_bytes((2).to_bytes(8, "little") + b"{}")
    assert model_files(tmp_path) == []
    with pytest.raises(ViewerError, match=r"no model.*safetensors.*optimum-cli"):
        choose_models(tmp_path.iterdir())
