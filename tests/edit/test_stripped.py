import json
import struct
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.build import function, graph, model, node, opened, port, save, tensor
from tests.models import real_model
from viewer.edit.stripped import write_stripped
from viewer.export.model_json import model_json
from viewer.formats.onnx import read
from viewer.ir.sizes import Sizes
from viewer.shapes import refine_shapes

SECRET = 1234.5677
PAIR = [SECRET, SECRET]
MARK = struct.pack("<f", SECRET)


def stripped(source, folder, weights=False, traces=False):
    path = folder / "copy" / "model.onnx"
    write_stripped(source, path, weights=weights, traces=traces)
    return path


def constant(name, value, dtype=np.float32):
    return node("Constant", "", name, value=tensor(name, value, dtype))


def test_weights_go_from_every_place(tmp_path):
    sparse = helper.make_sparse_tensor(tensor("s", PAIR), tensor("i", [0, 3], np.int64), [4])
    branch = graph([constant("b", PAIR)], [], "b", [tensor("inner", PAIR)])
    local = function("F", [constant("b", PAIR)])
    local.attribute_proto.append(helper.make_attribute("default", PAIR))
    nodes = [
        constant("c", PAIR),
        node("Constant", "", "d", value_floats=PAIR),
        node("Constant", "", "e", sparse_value=sparse),
        node("If", "x", "f", then_branch=branch, else_branch=branch),
        node("LinearRegressor", "x", "g", domain="ai.onnx.ml", coefficients=PAIR),
        node("Engine", "x", "y", domain="vendor", blob=MARK * 2, parts=[tensor("p", PAIR)]),
    ]
    weights = [tensor("small", PAIR), tensor("large", [SECRET] * 9000)]
    proto = model(nodes, initializers=weights, functions=[local])
    proto.graph.sparse_initializer.append(sparse)
    proto.training_info.add().algorithm.CopyFrom(branch)

    path = stripped(opened(proto, tmp_path), tmp_path)

    assert list(path.parent.iterdir()) == [path]
    assert MARK not in path.read_bytes()
    copy = read(path)
    assert copy.missing_files == []
    assert [list(each.dims) for each in copy.proto.graph.initializer] == [[2], [9000]]


def test_scalars_and_shape_operands_stay_but_not_their_lookalikes(tmp_path):
    nodes = [
        node("Resize", ["x", "", "scales"], "r"),
        node("Add", "r bias", "a"),
        node("F", "a target", "y", domain="local"),
    ]
    stored = [
        tensor("scales", [1, 2]),
        tensor("bias", [1, 2]),
        tensor("epsilon", 0.5),
        tensor("target", [3, 4], np.int64),
        tensor("table", [3, 4], np.int64),
    ]
    local = function("F", [node("Reshape", "a to", "b")], "a to")
    path = stripped(opened(model(nodes, initializers=stored, functions=[local]), tmp_path), tmp_path)
    kept = [each.name for each in read(path).proto.graph.initializer if each.raw_data]
    assert kept == ["scales", "epsilon", "target"]


@pytest.mark.parametrize(
    "path", ["/home/ada/net.py", r"C:\Users\Ada Byron\ada\net", "/nfs/ada/best.ckpt", "~/ada", "/Users/ada"]
)
def test_traces_and_paths_go_and_scopes_stay(tmp_path, path):
    relu = node("Relu", "x", "y", "/layers.0/Relu", doc_string="ada.py(12): forward")
    helper.set_metadata_props(relu, {"pkg.torch.onnx.stack_trace": "ada", "namespace": "/data/a.b: Net"})
    proto = model([relu])
    helper.set_metadata_props(
        proto, {"from": f"made from {path} today", "site": "https://example.org/a/b.html"}
    )
    source = opened(proto, tmp_path)

    copy = onnx.load(stripped(source, tmp_path))
    assert b"ada" not in copy.SerializeToString().lower()
    assert [each.value for each in copy.graph.node[0].metadata_props] == ["/data/a.b: Net"]
    assert [each.value for each in copy.metadata_props] == [
        "made from (path left out) today",
        "https://example.org/a/b.html",
    ]
    assert onnx.load(stripped(source, tmp_path, traces=True)) == proto


@pytest.mark.parametrize("form", ["inside", "external", "zip"])
@pytest.mark.parametrize("traces", [False, True])
def test_a_copy_with_weights_has_the_same_values(tmp_path, form, traces):
    values = np.arange(9000)
    stored = [
        tensor("raw", values),
        helper.make_tensor("floats", onnx.TensorProto.FLOAT, [9000], values),
        helper.make_tensor("varints", onnx.TensorProto.INT64, [9000], values),
    ]
    proto = model([node("Relu", "x", "y", doc_string="net.py(1): f")], [port("x")], initializers=stored)
    if form != "inside":
        onnx.save(proto, tmp_path / "model.onnx", save_as_external_data=True, location="w.bin")
    path = save(proto, tmp_path)
    if form == "zip":
        with zipfile.ZipFile(path := tmp_path / "model.zip", "w") as archive:
            for name in ("model.onnx", "w.bin"):
                archive.write(tmp_path / name, name)
                (tmp_path / name).unlink()

    copy = onnx.load(stripped(read(path), tmp_path, weights=True, traces=traces))

    assert [numpy_helper.to_array(each).tolist() for each in copy.graph.initializer] == [values.tolist()] * 3
    assert bool(copy.graph.node[0].doc_string) == traces


def test_a_classifier_keeps_its_number_of_classes(tmp_path):
    lists = {"coefficients": [SECRET] * 12, "intercepts": [SECRET] * 4, "classlabels_ints": [5, 6, 7, 8]}
    classifier = node("LinearClassifier", "x", "label y", domain="ai.onnx.ml", **lists)
    copy = read(stripped(opened(model([classifier], opsets={"": 18, "ai.onnx.ml": 1}), tmp_path), tmp_path))
    described = []
    json.loads(model_json(copy, refine_shapes(copy, Sizes())), object_hook=described.append)
    assert [2, 4] in [part.get("shape") for part in described]
    assert [5, 6, 7, 8] not in [each.value for each in copy.model.nodes[0].attributes]


def test_silero_vad_keeps_its_shapes_and_none_of_its_constants(tmp_path):
    def types(source):
        found = []

        def note(part):
            if "shape" in part:
                found.append((part.get("name"), part.get("dtype"), part["shape"]))
            return part

        json.loads(model_json(source, refine_shapes(source, Sizes())), object_hook=note)
        assert len(found) >= len(source.model.nodes)
        return found

    original = read(real_model("silero_vad"))
    copy = read(stripped(original, tmp_path))
    constants = [each.attributes[0].value for each in copy.model.nodes if each.op_type == "Constant"]
    readable = [each for each in constants if not each.storage.problem]
    assert max(each.count for each in readable if each.dtype.startswith("float")) == 1
    assert types(copy) == types(original)
