import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.build import graph, model, named, node, port, tensor
from tests.forms import TEXT_FORMS
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.shapes import refine_shapes


@pytest.fixture(params=["binary", "prototext", "json"])
def lone(request, tmp_path):
    def opened(proto):
        write = TEXT_FORMS.get(request.param)
        (tmp_path / "part").write_bytes(write(proto).encode() if write else proto.SerializeToString())
        return read(tmp_path / "part")

    return opened


@pytest.mark.parametrize(
    "proto",
    [
        tensor("t", [[1, 2], [3, 4]]),
        tensor("", True, bool),
        tensor("", np.zeros((2, 0))),
        # These two also parse as a model with a graph, and as a sequence.
        helper.make_tensor("", TensorProto.INT64, [2], [18, 0]),
        helper.make_tensor("", TensorProto.INT8, [], [5]),
        helper.make_tensor("words", TensorProto.STRING, [2], [b"a", b"b"]),
    ],
    ids=range(6),
)
def test_a_tensor(lone, proto):
    (shown,) = lone(proto).model.main.outputs
    expected = numpy_helper.to_array(proto)
    assert (shown.initializer.shape, shown.name) == (expected.shape, proto.name or "tensor")
    assert shown.initializer.elements() == expected.ravel().tolist()


def test_a_large_tensor_stays_in_its_file(tmp_path):
    proto = tensor("t", np.arange(10_000))
    (tmp_path / "t").write_bytes(proto.SerializeToString())
    source = read(tmp_path / "t")
    stored = named(source, "t").initializer
    assert source.proto.ByteSize() < 1000
    assert source.tensors.filled(source.tensor_proto(stored), stored.storage).raw_data == proto.raw_data


def test_a_sequence(lone):
    source = lone(numpy_helper.from_list([np.array([1, 2]), np.array([3])], "s"))
    assert [value.initializer.elements() for value in source.model.nodes[0].inputs] == [[1, 2], [3]]
    held = refine_shapes(source).of(named(source, "s"))
    assert (held.kind, held.element.dtype) == ("sequence", "int64")


def test_a_graph_even_one_that_starts_like_tensorflow(lone):
    source = lone(graph([node("Relu", "x", "Out")], "x", "Out"))
    assert [each.op_type for each in source.model.nodes] == ["Relu"]
    assert "lone graph" in source.model.doc


def test_parts_in_onnx_syntax(tmp_path):
    (tmp_path / "g").write_text(
        TEXT_FORMS["syntax"](graph([node("Relu", "x", "y")], "x", [port("y")], name="g"))
    )
    assert [each.op_type for each in read(tmp_path / "g").model.nodes] == ["Relu"]
    (tmp_path / "t").write_text("float[2] w = {1.5, 2}")
    assert named(read(tmp_path / "t"), "w").initializer.elements() == [1.5, 2]


def test_no_start_of_a_model_passes_for_a_lone_part(tmp_path):
    whole = model([node("Add", "x w", "y")], initializers=[tensor("w", [1])]).SerializeToString()
    for length in range(1, whole.index(b"Add") + 20):
        (tmp_path / "m").write_bytes(whole[:length])
        with pytest.raises(ViewerError, match="cut short"):
            read(tmp_path / "m")
