"""The OpenVINO reader, against what the openvino library reports of the same files."""

from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.cost.costing import Answers
from tests.formats.openvino.conversions import (
    FLOW,
    converted,
    from_text,
    iterator,
    ones,
    op,
    ov,
    parameter,
    saved,
)
from tests.models import real_model
from viewer.formats.registry import open_document
from viewer.ir import Keys
from viewer.ir.dialect import compressed_form
from viewer.ir.wiring import body_inputs, body_outputs
from viewer.tensors.stored import stored_elements
from viewer.tensors.view import stored_view

RENAMED = {"Relu": "ReLU", "Softmax": "SoftMax"}
"""The file's names, where the library's differ."""
DTYPES = {"f16": "float16", "f32": "float32", "i32": "int32", "i64": "int64", "boolean": "bool"}


def values_of(document, tensor):
    return stored_elements(document, tensor).read(0, tensor.count)


def library_type(port):
    shape = port.get_partial_shape()
    dims = (
        tuple(dim.get_length() if dim.is_static else None for dim in shape) if shape.rank.is_static else None
    )
    return DTYPES[port.get_element_type().to_string()], dims


def types_of(values):
    return [(value.declared.dtype, value.declared.shape) for value in values]


def assert_equal(document, graph, theirs):
    kinds = ("Constant", "Parameter", "Result")
    nodes = {each.friendly_name: each for each in theirs.get_ops() if each.get_type_name() not in kinds}
    assert sorted(node.name for node in graph.nodes) == sorted(nodes)
    assert Counter(types_of(graph.inputs)) == Counter(map(library_type, theirs.inputs))
    assert set(types_of(graph.outputs)) == set(map(library_type, theirs.outputs))
    for node in graph.nodes:
        other = nodes[node.name]
        assert node.op_type == RENAMED.get(other.get_type_name(), other.get_type_name())
        assert types_of(node.outputs) == [library_type(port) for port in other.outputs()], node.name
        for value, port in zip(node.inputs, other.input_values(), strict=True):
            assert not port.get_names() or value.name in port.get_names()
            assert types_of([value]) == [library_type(port)]
            if value.producer:
                assert value.producer.name == port.get_node().friendly_name
            elif value.initializer and value.initializer.count:
                assert np.array_equal(values_of(document, value.initializer), port.get_node().data.ravel())
        for body in node.subgraphs:
            inner = other.get_function() if body.name == "body" else getattr(other, f"get_{body.name}")()
            assert_equal(document, body, inner)


def checked(path):
    document = open_document(path)
    assert_equal(document, document.model.main, ov.Core().read_model(path))
    assert document.byte_map().total() == path.stat().st_size
    return document


def macs_of(path):
    return Answers(open_document(path)).overview().macs.value


def test_real_resnet18(tmp_path):
    model, random = onnx.load(real_model("resnet18"), load_external_data=False), np.random.default_rng(0)
    for tensor in model.graph.initializer:
        if tensor.external_data:
            tensor.CopyFrom(numpy_helper.from_array(random.random(tuple(tensor.dims), "f"), tensor.name))
    onnx.save(model, tmp_path / "source.onnx")
    document = checked(converted(tmp_path / "source.onnx", tmp_path / "model.xml"))
    assert sum(node.op_type == "Convolution" for node in document.model.nodes) == 20


def test_real_minilm_with_dynamic_dims(tmp_path):
    document = checked(converted(real_model("minilm"), tmp_path / "model.xml"))
    assert types_of(document.model.main.outputs) == [("float32", (None, None, 384))]
    assert all(node.onnx_operators for node in document.model.nodes)
    assert macs_of(document.path) is None


def test_if_and_loop(tmp_path):
    document = checked(from_text(FLOW, tmp_path))
    choice, loop = document.model.main.nodes
    assert [body.name for body in choice.subgraphs] == ["then_body", "else_body"]
    for body in choice.subgraphs:
        assert [choice.inputs[slot].name for _, slot in body_inputs(body)] == ["x"]
        assert body_outputs(body) == [("result", 0)]
    assert body_inputs(loop.subgraphs[0])[0] == ("carried", 2)
    assert loop.setting("back_edges") == ["r → s"]
    assert macs_of(document.path) == 16 + 3 * 16


def test_a_loop_that_may_stop_early_has_unknown_macs(tmp_path):
    stop = "t = ReduceSum <keepdims = 0> (s) z = Constant <value = float {0}> () d = Greater (t, z)"
    assert macs_of(from_text(FLOW.replace("d = Identity (c)", stop), tmp_path)) is None


def test_tensor_iterator(tmp_path):
    document = checked(iterator(tmp_path))
    (node,) = document.model.main.nodes
    (body,) = node.subgraphs
    bound = zip(body.inputs, body_inputs(body), strict=True)
    assert [(value.name, role, node.inputs[slot].name) for value, (role, slot) in bound] == [
        ("state", "carried", "h"),
        ("part", "scanned", "x"),
        ("w", "", "weight"),
    ]
    assert [(role, node.outputs[slot].name) for role, slot in body_outputs(body)] == [
        ("carried", "last"),
        ("stacked", "every"),
    ]
    assert "x → part (axis 1, start 0, end -1, stride 1, part_size 1)" in node.setting("port_map")
    assert macs_of(document.path) == 5 * 16
    assert Answers(document).overview().parameters == 16


def test_unknown_ranks_are_not_scalars(tmp_path):
    x, any_rank = parameter("[?,1]"), parameter("[...]", "any")
    sizes = op.parameter([-1], np.int64, name="sizes")
    outputs = [
        op.relu(any_rank),
        op.reshape(x, sizes, False),
        op.broadcast(op.constant(np.float32(1)), sizes),
        op.reduce_sum(x, sizes),
        op.reduce_sum(x, [0, 1]),
        op.gather(op.shape_of(any_rank), 0, 0),
    ]
    document = checked(saved(outputs, [x, any_rank, sizes], tmp_path))
    assert [value.declared.shape for value in document.model.main.outputs] == [None] * 4 + [()] * 2


def test_bounds_names_attributes_metadata_and_state(tmp_path):
    x = parameter("[1..8,?,3..]")
    x.set_layout(ov.Layout("NC?"))
    pool = op.avg_pool(x, [2], [0], [1], [3], True, name="pool")
    pool.output(0).set_names({"a,b", "pool"})
    clamp, state = op.clamp(pool, 0, 6), op.read_value(ones(2), "7")
    model = open_document(saved([clamp, state], [x], tmp_path, [op.assign(op.relu(state), "7")])).model
    nodes = {node.op_type: node for node in model.nodes}
    assert model.main.inputs[0].declared.shape == ("1..8", None, "3..")
    assert model.main.inputs[0].metadata == {"layout": "[N,C,?]"}
    (pooled,) = nodes["AvgPool"].outputs
    assert (pooled.name, pooled.metadata) == ("pool", {"other names": "a,b"})
    assert [nodes["AvgPool"].setting(name) for name in ("kernel", "exclude-pad")] == [[3], True]
    assert (nodes["Clamp"].attribute("max").type, nodes["Clamp"].setting("max")) == ("float", 6)
    assert nodes["ReadValue"].setting("variable_id") == nodes["Assign"].setting("variable_id") == "7"


@pytest.mark.parametrize(
    "name",
    "u1 u2 u3 u4 u6 i4 nf4 f4e2m1 f8e4m3 f8e5m2 f8e8m0 bf16 f16 f64 u8 i8 u16 i16 u32 u64".split(),  # noqa: SIM905
)
def test_element_types(tmp_path, name):
    if not hasattr(ov.Type, name):
        pytest.skip(f"this openvino has no {name} in Python")
    stored = ov.Tensor(getattr(ov.Type, name), [3, 7])
    data = stored.data.reshape(-1).view(np.uint8)
    data[:] = np.random.default_rng(0).integers(0, 256, data.size)
    constant = ov.op.Constant(stored)
    expected = constant.get_data(dtype=np.float32 if "f" in name and name != "f64" else np.float64, copy=True)
    document = open_document(saved([constant], [], tmp_path))
    tensor = document.model.main.outputs[0].initializer
    assert tensor.nbytes == constant.get_byte_size()
    np.testing.assert_array_equal(stored_elements(document, tensor).read(5, 21), expected.ravel()[5:])


def test_strings_and_constants_that_share_bytes(tmp_path):
    words = [f"ç{number}" * (number % 3) for number in range(70)]
    document = open_document(
        saved([ov.op.Constant(ov.Tensor(np.array(words))), ones(9), ones(9)], [], tmp_path)
    )
    strings, first, second = (value.initializer for value in document.model.main.outputs)
    assert values_of(document, strings).tolist() == words
    assert first.storage.offset == second.storage.offset
    assert first.elements() == second.elements() == [1] * 9


def test_compressed_weights_and_fake_quantize(tmp_path):
    x, packed = parameter([1, 8]), ov.op.Constant(ov.Type.u4, ov.Shape([3, 2, 4]), [*range(12)] * 2)
    scales = np.arange(1, 7, dtype=np.float16).reshape(3, 2, 1)
    zero = op.convert(ov.op.Constant(ov.Type.u4, ov.Shape([3, 2, 1]), [8] * 6), np.float16)
    real = op.multiply(op.subtract(op.convert(packed, np.float16), zero), scales)
    weight = op.convert(op.reshape(real, [3, 8], False), np.float32)
    low, high = np.float32(-5), np.float32(122.5)
    product = op.matmul(op.fake_quantize(x, low, high, low, high, 256), weight, False, True)
    document = open_document(saved([product], [x], tmp_path))
    rounded, decompressed = document.model.main.outputs[0].producer.inputs
    assert document.model.dialect.quantisation(rounded) == ([0.5], [10], None)
    stored, keys = compressed_form(decompressed), Keys(document.model)
    assert stored.initializer.dtype == "uint4"
    expected = (np.array([*range(12)] * 2).reshape(3, 2, 4) - 8) * scales
    assert stored_view(document, keys, keys.of(stored)).real.read(0, 24).tolist() == expected.ravel().tolist()
    assert Answers(document).overview().parameters == 24


WINDOW = [1, 1], [0, 0], [0, 0], [1, 1]
LENGTHS = np.array([5, 5])
BY_HAND = {
    "grouped": ([1, 4, 5, 5], lambda x: op.group_convolution(x, ones(2, 3, 2, 3, 3), *WINDOW), 6 * 9 * 18),
    "transposed": (
        [1, 4, 5, 5],
        lambda x: op.convolution_backprop_data(x, ones(4, 3, 2, 2), [1, 1]),
        100 * 12,
    ),
    "grouped and transposed": (
        [1, 4, 5, 5],
        lambda x: op.group_convolution_backprop_data(x, ones(2, 2, 3, 2, 2), [1, 1]),
        100 * 12,
    ),
    "transposed product": ([2, 7, 3], lambda x: op.matmul(x, ones(7, 5), True, False), 2 * 3 * 5 * 7),
    "einsum": ([2, 3], lambda x: op.einsum([x, ones(3, 5)], "ab,bc->ac"), 30),
    "attention": (
        [2, 4, 1, 8],
        lambda x: op.scaled_dot_product_attention(x, ones(2, 4, 10, 8), ones(2, 4, 10, 8)),
        1280,
    ),
    "lstm": (
        [2, 5, 3],
        lambda x: op.lstm_sequence(
            x,
            ones(2, 1, 4),
            ones(2, 1, 4),
            LENGTHS,
            ones(1, 16, 3),
            ones(1, 16, 4),
            ones(1, 16),
            4,
            "forward",
        ).output(0),
        5 * 2 * 4 * 4 * (3 + 4),
    ),
    "real fft": ([3, 512], lambda x: op.rdft(x, np.array([1])), 3 * 4608),
    "complex fft": ([3, 512, 2], lambda x: op.dft(x, np.array([-1])), 2 * 3 * 4608),
}


@pytest.mark.parametrize("name", BY_HAND)
def test_macs(tmp_path, name):
    shape, operator, expected = BY_HAND[name]
    x = parameter(shape)
    assert macs_of(saved([operator(x)], [x], tmp_path)) == expected
