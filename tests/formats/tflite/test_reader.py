"""What TFLite files can hold, on built files."""

import random
import struct

import numpy as np
import pytest
from flatbuffers import flexbuffers

from tests.cost.costing import Answers
from tests.formats.tflite.build import File, interpreter, schema
from tests.tensors.asking import Asker
from viewer.errors import ViewerError
from viewer.formats.registry import open_document


@pytest.fixture
def read(tmp_path):
    return lambda file: open_document(file.save(tmp_path / "m.tflite"))


def one_node(kind, options=None, **fields):
    file = File()
    main = file.main
    main.output(main.operator(kind, [main.input("x", [2])], main.tensor("y", [2]), options, **fields))
    return file


def with_weight(*args, **fields):
    file = File()
    file.main.output(file.main.tensor("w", *args, **fields))
    return file


def settings(document):
    return {each.name: (each.type, each.value) for each in document.model.nodes[0].attributes}


def test_builtin_options_are_typed_and_enums_are_named(read):
    options = schema.Conv2DOptionsT(padding=1, strideW=2, strideH=3, fusedActivationFunction=3)
    document = read(one_node("CONV_2D", options))
    assert settings(document) == {
        "padding": ("string", "VALID"),
        "stride_w": ("int", 2),
        "stride_h": ("int", 3),
        "fused_activation_function": ("string", "RELU6"),
        "dilation_w_factor": ("int", 1),
        "dilation_h_factor": ("int", 1),
    }
    assert document.model.nodes[0].onnx_operators == ("Conv", "Clip")
    assert settings(read(one_node("LEAKY_RELU", schema.LeakyReluOptionsT(0.1)))) == {"alpha": ("float", 0.1)}
    turned = one_node("STABLEHLO_TRANSPOSE", schema.StablehloTransposeOptionsT([1, 0]))
    assert settings(read(turned)) == {"permutation": ("ints", [1, 0])}


def test_every_kind_of_builtin_options_is_read(read):
    file = File()
    names = [name for union in (schema.BuiltinOptions, schema.BuiltinOptions2) for name in vars(union)]
    names = [name for name in names if name.endswith("Options")]
    for name in names:
        file.main.operator("ABS", [], [], getattr(schema, name + "T")())
    attributes = [each for node in read(file).model.nodes for each in node.attributes]
    assert len(names) > 140
    assert {each.type for each in attributes} == {"int", "float", "string"}


def test_custom_options(read):
    given = {"n": 3, "on": True, "rate": 0.5, "name": "é", "sizes": [1, 2], "more": {"a": [1, "b"]}}
    document = read(one_node("Mine", customOptions=list(flexbuffers.Dumps(given))))
    assert settings(document) == {
        "n": ("int", 3),
        "on": ("int", 1),
        "rate": ("float", 0.5),
        "name": ("string", "é"),
        "sizes": ("ints", [1, 2]),
        "more": ("string", '{"a": [1, "b"]}'),
    }
    opaque = read(one_node("Mine", customOptions=[255] * 9))
    assert settings(opaque) == {"custom_options": ("string", "9 bytes in the operator's own encoding")}


@pytest.mark.parametrize(("kind", "shown"), [(999, "BUILTIN_999"), ("Mine", "Mine")])
def test_an_unknown_operator_has_unknown_macs(read, kind, shown):
    document = read(one_node(kind))
    assert document.model.nodes[0].op_type == shown
    assert Answers(document).overview().macs.value is None


def test_a_custom_operator_is_not_taken_for_a_builtin_one(read):
    file = one_node("Mine")
    file.model.operatorCodes[0].customCode = "RELU"
    assert Answers(read(file)).overview().macs.value is None


def test_either_field_gives_the_operator_code(read):
    for field in ("builtinCode", "deprecatedBuiltinCode"):
        file = one_node("TANH")
        setattr(file.model.operatorCodes[0], field, 0)
        assert read(file).model.nodes[0].op_type == "TANH"


def test_dynamic_dims_unknown_ranks_and_resources(read):
    file = File()
    file.main.input("a", [1, 3], shapeSignature=[-1, 3], hasRank=True)
    file.main.input("b", [], hasRank=True)
    file.main.input("c", [])
    file.main.input("d", [], "resource")
    types = [value.declared for value in read(file).model.main.inputs]
    assert [each.shape for each in types[:3]] == [(None, 3), (), None]
    assert types[3].opaque_name == "resource"


@pytest.mark.parametrize(
    ("dtype", "data", "expected"),
    [
        ("int4", b"\x8f\x07", [-1, -8, 7]),
        ("uint4", b"\x8f\x07", [15, 8, 7]),
        ("int2", b"\x1b", [-1, -2, 1]),
        ("bfloat16", b"\x80\x3f\x00\xc0", [1, -2]),
        ("bool", b"\x01\x00", [True, False]),
        ("complex64", struct.pack("<2f", 1, 2), [1 + 2j]),
        ("string", struct.pack("<4i", 2, 16, 18, 19) + b"abc", ["ab", "c"]),
    ],
)
def test_element_types(read, dtype, data, expected):
    document = read(with_weight([len(expected)], dtype, data))
    assert document.model.values[0].initializer.elements() == expected
    assert Asker(document).array().tolist() == expected


def test_per_channel_scales_give_real_values(read):
    scales = schema.QuantizationParametersT(scale=[0.5, 2], zeroPoint=[1, -1], quantizedDimension=1)
    document = read(with_weight([2, 2], "int8", bytes([1, 2, 3, 4]), quantization=scales))
    assert Asker(document).array(real="1").tolist() == [[0, 6], [1, 10]]
    scales.quantizedDimension = 2
    model = read(with_weight([2, 2], "int8", bytes(4), quantization=scales)).model
    assert model.dialect.quantisation(model.values[0]) is None
    assert "do not fit" in model.values[0].metadata["quantisation"]


def test_a_sparse_tensor_equals_what_densify_gives(read):
    def dense(size):
        return schema.DimensionMetadataT(denseSize=size)

    segments, indices = schema.Int32VectorT([0, 2, 3]), schema.Uint8VectorT([0, 1, 1])
    compressed = schema.DimensionMetadataT(1, 0, 1, segments, 3, indices)
    sparsity = schema.SparsityParametersT([0, 1, 2, 3], [0, 1], [dense(2), compressed, dense(2), dense(2)])
    file = File()
    weight = file.main.tensor("w", [4, 4], data=np.arange(1, 13, dtype="f").tobytes(), sparsity=sparsity)
    file.main.output(result := file.main.operator("DENSIFY", [weight], file.main.tensor("y", [4, 4])))
    document = read(file)
    runtime = interpreter(document.path)
    runtime.allocate_tensors()
    runtime.invoke()
    assert document.model.values[0].initializer.stored_count == 12
    assert Asker(document).array().tolist() == runtime.get_tensor(result).tolist()
    indices.values = [0, 1, 7]
    with pytest.raises(ViewerError, match="indices do not fit"):
        Asker(read(file)).array()


def test_data_after_the_flatbuffer(tmp_path):
    file, path = with_weight([2], data=b""), tmp_path / "m.tflite"
    file.model.buffers[1] = schema.BufferT(offset=1024, size=8)
    path.write_bytes(file.pack().ljust(1024, b"\0") + struct.pack("<2f", 3, 4))
    assert Asker(open_document(path)).array().tolist() == [3, 4]
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ViewerError, match="1,031 bytes, and refers to data up to 1,032"):
        open_document(path)


def test_data_that_is_absent_or_short_is_not_read(read):
    for fields, problem in (
        ({"isVariable": True}, "variable"),
        ({}, "no data"),
        ({"data": b"1234"}, "needs 8"),
    ):
        document = read(with_weight([2], **fields))
        assert document.model.values[0].initializer.elements() is None
        with pytest.raises(ViewerError, match=problem):
            Asker(document).array()


def test_bytes_that_two_tensors_share_count_once(read):
    file = with_weight([100], data=bytes(400))
    file.main.output(file.main.tensor("again", [100], buffer=1))
    document = read(file)
    sizes = document.byte_map()
    assert sum(size for item, size in sizes.items() if item.kind == "weight") == 400
    assert sizes.total() == document.file_size


def test_the_limit_on_nodes(read, monkeypatch):
    file = one_node("ABS")
    file.main.operator("ABS", [1], file.main.tensor("z", [2]))
    monkeypatch.setenv("VIEWER_NODES", "1")
    with pytest.raises(ViewerError, match="VIEWER_NODES"):
        read(file)


def test_a_damaged_file_opens_or_gets_a_clear_error(tmp_path):
    whole = one_node(
        "Mine", schema.ReshapeOptionsT([2]), customOptions=list(flexbuffers.Dumps({"a": [1]}))
    ).pack()
    chance, path, refused = random.Random(0), tmp_path / "m.tflite", []
    for _ in range(400):
        data = bytearray(whole)
        data[chance.randrange(8, len(data))] = chance.choice([0, 1, 127, 255, chance.randrange(256)])
        path.write_bytes(data[: chance.choice([None, None, chance.randrange(8, len(data))])])
        try:
            open_document(path)
        except ViewerError as error:
            refused.append(str(error))
    assert len(refused) > 100
    assert all("damaged" in message for message in refused)


def test_an_element_type_that_is_too_new_is_named(read):
    file = with_weight([2], data=bytes(8))
    file.main.table.tensors[0].type = 99
    with pytest.raises(ViewerError, match="number 99"):
        Asker(read(file)).array()
