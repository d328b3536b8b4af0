import random
import struct

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from tests.awkward import WIRING
from tests.build import function, graph, model, node, tensor
from tests.export.script.rebuilding import rebuilt_file, script_of
from tests.models import corpus
from viewer.formats.onnx import read, wire
from viewer.samples import SAMPLES
from viewer.samples.build import build_sample

UNKNOWN = wire.sized_record(999, b"from a later release")
ODD_NANS = [struct.pack("<I", bits) for bits in (0x7FC00001, 0xFFC00000, 0x7F800001)]


@pytest.mark.parametrize("path", corpus("binary"))
def test_corpus(path, tmp_path):
    has_data = not any(each.storage.problem for each in read(path).tensors.protos)
    rebuilt = rebuilt_file(path, tmp_path)
    assert onnx.load(rebuilt, "protobuf", has_data) == onnx.load(path, "protobuf", has_data)


@pytest.mark.parametrize("name", [name for name in WIRING if name != "chain_of_10000"])
def test_awkward_wiring(name, tmp_path):
    script_of(WIRING[name](), tmp_path)


@pytest.mark.parametrize("name", SAMPLES)
def test_samples(name, tmp_path):
    assert "merge(" not in script_of(onnx.load_from_string(build_sample(name)), tmp_path)


def test_18000_nodes(tmp_path):
    nodes = [node("Relu", f"t{i}", f"t{i + 1}") for i in range(18_000)]
    assert script_of(model(nodes, "t0", "t18000"), tmp_path).count("helper.make_node(") == 18_000


def test_graphs_and_types_nested_100_deep(tmp_path):
    made = model([], "", "")
    inner, kind = made.graph, made.graph.input.add(name="x").type
    for _ in range(100):
        inner = inner.node.add(op_type="If").attribute.add(name="then_branch", type=AttributeProto.GRAPH).g
        inner.name = "branch"
        kind = kind.sequence_type.elem_type
    kind.tensor_type.elem_type = 1
    from google._upb._message import SetAllowOversizeProtos

    try:
        assert script_of(made, tmp_path).count("helper.make_graph(") == 101
    finally:
        SetAllowOversizeProtos(False)


@pytest.mark.parametrize("count", [0, 1, 7, 33, 20_000])
def test_every_element_type_raw_and_typed(count, tmp_path):
    draw, tensors = np.random.default_rng(count), []
    for number in helper.get_all_tensor_dtypes() - {TensorProto.STRING}:
        dtype = helper.tensor_dtype_to_np_dtype(number)
        values = draw.integers(1, 2, count).astype(dtype)
        tensors += [
            numpy_helper.from_array(values, "raw"),
            helper.make_tensor("typed", number, [count], values),
        ]
        tensors.append(numpy_helper.from_array(values, "any bits"))
        tensors[-1].raw_data = draw.bytes(len(tensors[-1].raw_data))
    tensors.append(TensorProto(data_type=TensorProto.STRING, dims=[count], string_data=[b"\xff\0"] * count))
    tensors.append(TensorProto(data_type=TensorProto.STRING, dims=[count], string_data=[b"word"] * count))
    for each in tensors[::2]:
        each.data_location = TensorProto.DEFAULT
        each.MergeFromString(UNKNOWN)
    script_of(model([], initializers=tensors), tmp_path)


@pytest.mark.parametrize("count", [1, 300])
@pytest.mark.parametrize("bits", [*ODD_NANS, *(struct.pack("<f", each) for each in (-0.0, np.nan, -np.inf))])
def test_odd_floats(bits, count, tmp_path):
    raw, typed = (TensorProto(data_type=1, dims=[count]) for _ in range(2))
    raw.raw_data = bits * count
    typed.MergeFromString(wire.sized_record(4, bits * count))
    custom = node("Custom", "x", "y", a=1.0, b=[1.0])
    custom.attribute[0].MergeFromString(b"\x15" + bits)
    custom.attribute[1].MergeFromString(wire.sized_record(7, bits * count))
    assert ("merge(" in script_of(model([custom], initializers=[raw, typed]), tmp_path)) == (bits in ODD_NANS)


def test_sparse_functions_and_training(tmp_path):
    sparse = helper.make_sparse_tensor(tensor("s", np.ones(5000)), tensor("", range(5000), np.int64), [9000])
    inner = node("LeakyRelu", "a", "b")
    inner.attribute.append(helper.make_attribute_ref("alpha", AttributeProto.FLOAT))
    called = function(
        "F", [inner], attributes=["beta"], attribute_protos=[helper.make_attribute("alpha", 0.1)]
    )
    nodes = [node("F", "x", "y", domain="local"), node("Constant", "", "c", sparse_value=sparse)]
    made = model(nodes, functions=[called], sparse_initializer=[sparse])
    step = graph([node("Neg", "w", "y")], initializers=[tensor("w", np.ones(5000))])
    made.training_info.append(helper.make_training_info(step, [("w", "y")], step, [("w", "y")]))
    script = script_of(made, tmp_path)
    assert "helper.make_sparse_tensor(" in script
    assert "helper.make_function(" in script


def test_a_text_model(tmp_path):
    made = model([node("Add", "x w", "y")], initializers=[tensor("w", np.arange(5000))])
    onnx.save(made, tmp_path / "m.textproto")
    assert onnx.load(rebuilt_file(tmp_path / "m.textproto", tmp_path)) == made


def fill(message, draw, depth):
    """Any fields with any values, whether or not that makes sense."""
    words = [b"", b"a", b"b", b"name", b"\xff\xfe", "é\"'\n".encode(), b"lambda", b"long" * 300]
    for field in message.DESCRIPTOR.fields:
        if draw.random() > (0.6 if depth < 4 else 0.35) or (field.message_type and depth > 7):
            continue
        for _ in range(draw.randrange(3) if field.is_repeated else 1):
            if field.message_type:
                inner = getattr(message, field.name)
                inner = inner.add() if field.is_repeated else inner
                inner.SetInParent()
                fill(inner, draw, depth + 1)
            elif field.type in (field.TYPE_STRING, field.TYPE_BYTES):
                message.MergeFromString(wire.sized_record(field.number, draw.choice(words)))
            elif field.type == field.TYPE_FLOAT:
                message.MergeFromString(wire.varint(field.number << 3 | 5) + draw.randbytes(4))
            elif field.type == field.TYPE_DOUBLE:
                message.MergeFromString(wire.varint(field.number << 3 | 1) + draw.randbytes(8))
            else:
                number = draw.choice([0, 1, 1, 2, draw.randrange(16), 99, 2**64 - 1])
                message.MergeFromString(wire.varint(field.number << 3) + wire.varint(number))
    if draw.random() < 0.1:
        message.MergeFromString(UNKNOWN)


@pytest.mark.parametrize("seed", range(60))
def test_random_messages(seed, tmp_path):
    made = onnx.ModelProto(ir_version=1)
    fill(made, random.Random(seed), 0)
    fill(made.graph, random.Random(-seed), 1)
    made.graph.SetInParent()
    script_of(made, tmp_path)
