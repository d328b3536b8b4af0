import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.build import node, tensor
from tests.tensors.asking import Asker, asker
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.formats.onnx.wire import sized_record, varint
from viewer.ir.dtypes import BITS, DTYPES


def random_tensor(number, count, is_raw):
    random, name = np.random.default_rng(number), DTYPES[number]
    if name == "string":
        return helper.make_tensor("w", number, [count], [b"\xc3\xa9" * (at % 70) for at in range(count)])
    data = random.integers(0, 2 if name == "bool" else 256, (count * BITS[name] + 7) // 8, np.uint8)
    proto = TensorProto(name="w", data_type=number, dims=[count], raw_data=data.tobytes())
    if not is_raw:
        field = helper.tensor_dtype_to_field(number)
        entries = numpy_helper.to_array(proto)
        if BITS[name] in (2, 4):
            entries = data
        elif "complex" in name:
            entries = entries.view(entries.real.dtype)
        elif field == "int32_data" and ("float" in name or name == "bool"):
            entries = entries.view(f"u{entries.itemsize}")
        proto.ClearField("raw_data")
        getattr(proto, field).extend(entries.tolist())
    return proto


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("count", [7, 70_001])
@pytest.mark.parametrize("is_raw", [True, False])
@pytest.mark.parametrize("number", DTYPES, ids=DTYPES.get)
def test_every_type_reads_as_onnx_reads_it(tmp_path, number, is_raw, count):
    proto = random_tensor(number, count, is_raw)
    ask, expected = asker(tmp_path, proto), numpy_helper.to_array(proto)
    for text, part in (("", expected), ("3::97", expected[3::97])):
        found = ask.array(slice=text)
        assert np.array_equal(found, part.astype(found.dtype), equal_nan=found.dtype.kind in "fc")
    assert ask("statistics")["count"] == str(count)
    assert len(ask("grid")["stored"]) == min(count, 200)


@pytest.mark.parametrize(
    ("number", "tag", "encode"),
    [(1, 4 << 3 | 5, lambda n: np.float32(n).tobytes()), (7, 7 << 3, lambda n: varint(n % 2**64))],
)
def test_unpacked_fields(tmp_path, number, tag, encode):
    numbers = range(-20_000, 20_000)
    head = TensorProto(name="w", data_type=number, dims=[len(numbers)]).SerializeToString()
    body = head + b"".join(bytes([tag]) + encode(each) for each in numbers)
    (tmp_path / "m.onnx").write_bytes(b"\x08\x0a" + sized_record(7, sized_record(5, body)))
    assert Asker(read(tmp_path / "m.onnx")).array().tolist() == list(numbers)


def test_constants_and_lists(tmp_path):
    forms = {"value_float": 0.5, "value_ints": [1, 2**63 - 1], "value_strings": ["a", ""], "value_int": 3}
    nodes = [node("Constant", [], name, **{name: value}) for name, value in forms.items()]
    nodes.append(node("Some", "x", "y", "n", many=[0.25] * 2000, list=[tensor("", 1), tensor("", [2])]))
    ask = asker(tmp_path, nodes=nodes)
    assert {name: ask.array(f"v:{name}").tolist() for name in forms} == forms
    assert ask.array("n:n>>many").tolist() == [0.25] * 2000
    assert ask.array("n:n>>list>>1").tolist() == [2]


@pytest.mark.parametrize("indices", [[10**12 - 1, 5], [[10**6 - 1] * 2, [0, 5]]])
def test_a_huge_sparse_tensor_costs_what_it_stores(tmp_path, indices):
    sparse = helper.make_sparse_tensor(tensor("w", [-3, 2]), tensor("i", indices, np.int64), [10**6] * 2)
    ask = asker(tmp_path, sparse_initializer=[sparse])
    found = ask("statistics")
    assert (found["min"], found["zeros"], found["mean"]) == ("-3", str(10**12 - 2), "-1e-12")
    assert ask.array(slice="0, 4:7").tolist() == [0, 2, 0]
    assert ask("statistics", slice="0")["min"] == "0"
    assert ask("heat")["cells"][-1] == -3
    with pytest.raises(ViewerError, match="Download a slice"):
        ask("download")


@pytest.mark.parametrize("data", [{"raw_data": b"1234"}, {"float_data": [1]}])
def test_dims_that_the_data_does_not_fill(tmp_path, data):
    with pytest.raises(ViewerError, match="its shape needs"):
        asker(tmp_path, TensorProto(name="w", data_type=1, dims=[10**6] * 2, **data))("statistics")


def test_external_data(tmp_path):
    proto = TensorProto(name="w", data_type=3, dims=[2], data_location=TensorProto.EXTERNAL)
    proto.external_data.add(key="location", value="w.bin")
    proto.external_data.add(key="offset", value="1")
    with pytest.raises(ViewerError, match=r"w\.bin is missing"):
        asker(tmp_path, proto)()
    (tmp_path / "w.bin").write_bytes(b"\x00\xff\x02")
    assert asker(tmp_path, proto).array().tolist() == [-1, 2]
