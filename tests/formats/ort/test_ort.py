"""The .ort reader, against ONNX Runtime and its own bindings."""

import importlib.util
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.build import BOOL, graph, model, node, port, save, tensor
from viewer.cost.run import run_cost
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.formats.registry import open_document
from viewer.ir.dtypes import DTYPES
from viewer.runtimes.libraries import RUNTIMES
from viewer.shapes import refine_shapes
from viewer.sources.files import DataFile
from viewer.tensors.stored import stored_elements

if not importlib.util.find_spec("onnxruntime"):
    pytest.skip("onnxruntime is not installed", allow_module_level=True)

SHARED = Path(__file__).parents[4] / "shared/converted/ort"
DRAW = np.random.default_rng(0)


def converted(proto, folder, optimise=True, name="model.ort"):
    """Return the path of ONNX Runtime's conversion, and its session."""
    path = folder / name
    session = RUNTIMES["onnxruntime"].session(
        str(save(proto, folder)), optimise=optimise, optimized_model_filepath=str(path)
    )
    return path, session


def root(data):
    from onnxruntime.tools import ort_format_model  # noqa: F401
    from ort_flatbuffers_py.fbs.InferenceSession import InferenceSession

    return InferenceSession.GetRootAs(data)


def each(table, field):
    return [getattr(table, field)(at) for at in range(getattr(table, f"{field}Length")())]


def values_of(document, held):
    elements = stored_elements(document, held)
    list(elements.prepare())
    return np.asarray(elements.read(0, held.count)).reshape(held.shape)


def weight_bytes(document):
    return {item.owner: size for item, size in document.byte_map().items() if item.kind == "weight"}


def convolutions(channels=32):
    weights = [
        tensor("a", DRAW.normal(size=(channels, 3, 3, 3))),
        tensor("b", DRAW.normal(size=(channels, channels, 3, 3))),
        tensor("c", DRAW.normal(size=(channels, 10))),
    ]
    nodes = [
        node("Conv", "x a", "p", "first"),
        node("Relu", "p", "q"),
        node("Conv", "q b", "r", "second"),
        node("GlobalAveragePool", "r", "s"),
        node("Flatten", "s", "t"),
        node("Gemm", "t c", "u"),
        node("Relu", "u", "y"),
    ]
    return model(nodes, [port("x", (1, 3, 8, 8))], "y", weights)


def branching():
    def branch(op_type):
        return graph([node(op_type, "x w", op_type.lower())], [], [port(op_type.lower())], name=op_type)

    choice = node("If", "c", "y", then_branch=branch("Add"), else_branch=branch("Mul"))
    return model([choice], ["x", port("c", (), BOOL)], [port("y")], [tensor("w", [1, 2, 3])])


def assert_same_graph(document, ours, table):
    from ort_flatbuffers_py.fbs.TensorTypeAndShape import TensorTypeAndShape

    for found, stated in zip(ours.nodes, each(table, "Nodes"), strict=True):
        assert (found.name, found.op_type) == (stated.Name().decode(), stated.OpType().decode())
        for values, field in ((found.inputs, "Inputs"), (found.outputs, "Outputs")):
            assert [value.name.encode() if value else b"" for value in values] == each(stated, field)
        for attribute, given in zip(found.attributes, each(stated, "Attributes"), strict=True):
            assert attribute.name == given.Name().decode()
            if attribute.type == "graph":
                assert_same_graph(document, attribute.value, given.G())
            elif attribute.type in ("int", "ints"):
                assert list(np.ravel(attribute.value)) == (each(given, "Ints") or [given.I()])
            elif attribute.type in ("float", "floats"):
                assert list(np.float32(np.ravel(attribute.value))) == (each(given, "Floats") or [given.F()])
    by_name = {value.name.encode(): value for value in ours.values}
    for stated in each(table, "Initializers"):
        held = by_name[stated.Name()].initializer
        assert (held.dtype, list(held.shape)) == (DTYPES[stated.DataType()], each(stated, "Dims"))
        if held.dtype != "string" and held.count:
            assert values_of(document, held).tobytes() == stated.RawDataAsNumpy().tobytes()
    for stated in each(table, "NodeArgs"):
        value = by_name.get(stated.Name())
        if value and not value.initializer and stated.Type() and stated.Type().ValueType() == 1:
            (kind := TensorTypeAndShape()).Init(stated.Type().Value().Bytes, stated.Type().Value().Pos)
            assert value.declared.dtype == DTYPES[kind.ElemType()]
            if kind.Shape():
                sizes = [max(dim.Value().DimValue(), 0) for dim in each(kind.Shape(), "Dim")]
                assert [dim if isinstance(dim, int) else 0 for dim in value.declared.shape] == sizes


def assert_same(path):
    document = open_document(path)
    assert_same_graph(document, document.model.main, root(path.read_bytes()).Model().Graph())
    assert not any(value.is_undefined for value in document.model.values)
    parts = document.byte_map()
    assert parts.total() == path.stat().st_size
    assert min(parts.values()) > 0
    return document


@pytest.mark.skipif(not SHARED.exists(), reason="../shared is absent")
def test_every_shared_file_is_what_the_bindings_report():
    titles = {assert_same(path).format_title for path in SHARED.glob("*.ort")}
    assert titles == {"ORT format 4", "ORT format 5"}


def test_an_optimised_model_has_the_operators_of_its_onnx_twin_and_the_macs_of_its_source(tmp_path):
    proto = convolutions()
    path, session = converted(proto, tmp_path)
    document = assert_same(path)
    twin = onnx.load(converted(proto, tmp_path, name="twin.onnx")[0])
    operators = Counter((each.domain, each.op_type) for each in document.model.nodes)
    assert operators == Counter((each.domain, each.op_type) for each in twin.graph.node)
    assert operators["com.microsoft", "FusedGemm"] == 1
    shapes = refine_shapes(document)
    assert list(shapes.of(document.model.main.outputs[0]).shape) == session.get_outputs()[0].shape
    assert run_cost(document, shapes).macs.value == 32 * 6 * 6 * 27 + 32 * 4 * 4 * 32 * 9 + 32 * 10
    weights = {value.initializer.nbytes: size for value, size in weight_bytes(document).items()}
    assert weights == {size: size for size in (32 * 27 * 4, 32 * 32 * 9 * 4, 32 * 10 * 4)}


def test_nested_graphs_read_outer_values(tmp_path):
    (choice,) = assert_same(converted(branching(), tmp_path)[0]).model.main.nodes
    assert {body.parent_attribute: body.nodes[0].op_type for body in choice.subgraphs} == {
        "then_branch": "Add",
        "else_branch": "Mul",
    }
    assert {value.name for value in choice.captures} == {"x", "w"}


def test_sparse_and_string_weights(tmp_path):
    sparse = helper.make_sparse_tensor(tensor("w", [5, 7]), tensor("at", [1, 5], np.int64), [2, 3])
    words = numpy_helper.from_array(np.array(["cat", "dög"], object), "words")
    nodes = [node("Add", "x w", "y"), node("Gather", "words i", "word")]
    inputs = ["x", port("i", (1,), TensorProto.INT64)]
    proto = model(nodes, inputs, "y word", [words], sparse_initializer=[sparse])
    document = assert_same(converted(proto, tmp_path, optimise=False)[0])
    held = {value.name: value.initializer for value in document.model.values}
    assert held["w"].stored_count == 2
    assert values_of(document, held["w"]).tolist() == [[0, 5, 0], [0, 0, 7]]
    assert held["words"].elements() == ["cat", "dög"]
    assert len(values_of(document, held["words"])) == 2
    assert {value.name: size for value, size in weight_bytes(document).items()}["words"] == 7


def test_large_weights_stay_in_the_file(tmp_path):
    path = converted(convolutions(), tmp_path)[0]
    document = open_document(path)
    largest = max((v.initializer for v in document.model.values if v.initializer), key=lambda t: t.count)
    assert isinstance(document.tensor_bytes(largest).source, DataFile)
    assert document.as_onnx.proto.ByteSize() < largest.nbytes / 3


def test_what_needs_onnx_refuses_it(tmp_path):
    with pytest.raises(ViewerError, match="ONNX"):
        read(converted(branching(), tmp_path)[0])


def test_onnx_runtime_is_not_loaded_and_its_absence_is_explained(tmp_path, monkeypatch):
    path = converted(branching(), tmp_path)[0]
    code = (
        "import sys, pathlib; from viewer.formats.registry import open_document\n"
        "open_document(pathlib.Path(sys.argv[1])); assert 'onnxruntime' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, path], check=True)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ViewerError, match="pip install onnxruntime"):
        open_document(path)


def test_damage_and_limits(tmp_path, monkeypatch):
    path = converted(convolutions(), tmp_path)[0]
    whole = path.read_bytes()
    main = root(whole).Model().Graph()

    def with_count(table, slot, count):
        at = table._tab.Vector(table._tab.Offset(slot)) - 4
        return whole[:at] + struct.pack("<I", count) + whole[at + 4 :]

    too_many_nodes, too_much_data = (
        with_count(main, 8, 1 << 31),
        with_count(main.Initializers(0), 12, 1 << 20),
    )
    for data in (whole[:8], whole[: len(whole) // 2], too_many_nodes, too_much_data):
        path.write_bytes(data)
        with pytest.raises(ViewerError, match="damaged or cut short"):
            open_document(path)
    path.write_bytes(whole)
    monkeypatch.setenv("VIEWER_NODES", "2")
    with pytest.raises(ViewerError, match="VIEWER_NODES"):
        open_document(path)


@pytest.mark.parametrize(("copies", "depth", "cause"), [(2, 40, "damaged"), (1, 70, "VIEWER_NESTING")])
def test_graphs_that_share_their_bodies_or_nest_too_deep(tmp_path, monkeypatch, copies, depth, cause):
    import flatbuffers

    root(bytes(8))
    from ort_flatbuffers_py import fbs

    builder = flatbuffers.Builder()

    def table(name, **fields):
        module = getattr(fbs, name)
        getattr(module, f"{name}Start")(builder)
        for field, value in fields.items():
            getattr(module, f"{name}Add{field}")(builder, value)
        return builder.EndObject()

    def vector(*offsets):
        builder.StartVector(4, len(offsets), 4)
        for offset in offsets:
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    body = table("Graph")
    for _ in range(depth):
        parent = table("Node", Attributes=vector(table("Attribute", Type=5, G=body)))
        body = table("Graph", Nodes=vector(*[parent] * copies))
    builder.Finish(table("InferenceSession", Model=table("Model", Graph=body)), b"ORTM")
    (tmp_path / "m.ort").write_bytes(builder.Output())
    monkeypatch.setenv("VIEWER_NESTING", "64")
    with pytest.raises(ViewerError, match=cause):
        open_document(tmp_path / "m.ort")
