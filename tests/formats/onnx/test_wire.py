import struct
from collections import Counter
from random import Random

import numpy as np
import onnx
import pytest
from onnx import ModelProto, TensorProto, helper, numpy_helper

from bench.fuzz.encodings import changed_message
from bench.fuzz.scan import SMALL, check_scan, leaving_out_above, models, restore
from tests.build import graph, model, node, opened, tensor
from tests.models import corpus
from viewer.errors import ViewerError
from viewer.formats.onnx import read, wire
from viewer.tensors.stored import stored_elements


def restored(source):
    """The model with each left-out payload read back from its recorded place."""
    restore(source.proto, source.tensors.payloads, source.tensors.own.read)
    return source.proto, onnx.load(source.path, "protobuf", load_external_data=False)


@pytest.mark.parametrize("path", corpus("binary"))
def test_the_scan_loses_nothing(path):
    ours, theirs = restored(read(path))
    assert ours.SerializeToString() == theirs.SerializeToString()


def test_payloads_are_left_out_wherever_they_lie(tmp_path):
    big = tensor("big", np.arange(9000))
    words = helper.make_tensor("words", TensorProto.STRING, [5000], [b"word"] * 5000)
    sparse = helper.make_sparse_tensor(big, tensor("", np.arange(9000), np.int64), [10_000])
    odd = node("Odd", "x", "y", t=big, ts=[big], g=graph([], "", "", [big]), s=sparse)
    source = opened(model([odd], initializers=[words]), tmp_path)
    assert source.proto.ByteSize() < 1000
    assert source.model.main.values[1].initializer.nbytes == 20_000
    ours, theirs = restored(source)
    assert ours == theirs


@pytest.mark.parametrize(
    ("dtype", "encode"),
    [
        (TensorProto.FLOAT, lambda n: b"\x25" + struct.pack("<f", n)),
        (TensorProto.DOUBLE, lambda n: b"\x51" + struct.pack("<d", n)),
        (TensorProto.INT64, lambda n: b"\x38" + wire.varint(n)),
    ],
)
def test_unpacked_elements(tmp_path, dtype, encode):
    stored = TensorProto(name="w", dims=[9000], data_type=dtype).SerializeToString()
    stored += b"".join(map(encode, range(9000)))
    path = tmp_path / "unpacked.onnx"
    path.write_bytes(b"\x08\x08" + wire.sized_record(7, wire.sized_record(5, stored)))
    source = read(path)
    assert source.proto.ByteSize() < 100
    assert numpy_helper.to_array(restored(source)[0].graph.initializer[0]).tolist() == list(range(9000))


def test_a_file_over_2_gb(tmp_path):
    size = 2**31 + 1024
    head = TensorProto(name="w", dims=[size], data_type=TensorProto.UINT8).SerializeToString()
    head += b"\x4a" + wire.varint(size)
    for tag in (b"\x2a", b"\x3a"):
        head = tag + wire.varint(len(head) + size) + head
    path = tmp_path / "huge.onnx"
    with path.open("wb") as file:
        file.write(b"\x08\x08" + head)
        file.truncate(2 + len(head) + size)
    storage = read(path).model.values[0].initializer.storage
    path.unlink()
    assert (storage.offset, storage.length) == (2 + len(head), size)


@pytest.mark.parametrize("seed", range(3))
def test_the_scan_agrees_with_onnx_on_any_encoding(seed):
    draw, seen = Random(seed), Counter()
    originals = [each.SerializeToString() for each in models()]
    with leaving_out_above(SMALL):
        for _ in range(2000):
            data = draw.choice(originals)
            for _ in range(draw.randint(1, 3)):
                data = changed_message(data, ModelProto.DESCRIPTOR, draw)
            seen[check_scan(data)] += 1
    assert seen["valid, with weights skipped"] > 1000
    assert seen["invalid"] > 100


sized = wire.sized_record
HEAD = TensorProto(name="w", dims=[4000], data_type=TensorProto.FLOAT).SerializeToString()
FLOATS = np.arange(4000, dtype="<f4").tobytes()
RAW, PACKED = sized(9, FLOATS), sized(4, FLOATS)
GROUP = b"\x9b\x06" + b"\x0b" + sized(9, b"inside") + b"\x0c" + b"\x9c\x06"


def holding(*tensor_records, around=b""):
    """A Constant whose value is given in so many records."""
    value = sized(1, b"value") + b"\xa0\x01\x04" + b"".join(sized(5, each) for each in tensor_records)
    constant = sized(2, b"w") + sized(4, b"Constant") + sized(5, value + around)
    return b"\x08\x08" + sized(7, sized(1, constant + around) + around) + around


UNUSUAL = {
    "groups": holding(HEAD + GROUP + RAW, around=GROUP),
    "raw data twice": holding(HEAD + sized(9, bytes(20_000)) + RAW),
    "raw and typed data": holding(HEAD + sized(4, bytes(16_000)) + RAW),
    "a list in two": holding(HEAD + sized(4, FLOATS[:400]) + sized(4, FLOATS[400:])),
    "a tensor in two": holding(HEAD + sized(4, FLOATS[:400]), sized(4, FLOATS[400:])),
    "a tensor replaced": holding(HEAD + sized(9, bytes(16_000)), RAW),
    "overlong tags": holding(HEAD + b"".join(b"\xa5\0" + struct.pack("<f", n) for n in range(4000))),
    "an overlong location": holding(HEAD + RAW + b"\x70\x80\0"),
    "a data field's number with another wire type": holding(HEAD + b"\x20\x07" + PACKED + b"\x48\x01"),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_encoding_gives_the_same_numbers(tmp_path, name):
    check_scan(UNUSUAL[name])
    (path := tmp_path / "model.onnx").write_bytes(UNUSUAL[name])
    source = read(path)
    value = source.model.nodes[0].attributes[0].value
    elements = stored_elements(source, value)
    list(elements.prepare())
    assert elements.read(0, 4000).tobytes() == FLOATS


INVALID = {
    "part of a float": holding(HEAD + sized(4, FLOATS + b"\0")),
    "part of a varint": holding(HEAD + sized(7, b"\1" * 20_000 + b"\x80")),
    "a tag of six bytes": holding(HEAD + b"\xca\x80\x80\x80\x80\0" + RAW[1:]),
    "a length of six bytes": holding(HEAD + b"\x4a\x80\xfd\x80\x80\x80\0" + FLOATS),
    "a group that another ends": holding(HEAD + RAW + b"\x9b\x06\xa4\x06"),
}


@pytest.mark.parametrize("name", INVALID)
def test_what_onnx_refuses_is_refused(tmp_path, name):
    assert check_scan(INVALID[name]) == "invalid"
    (path := tmp_path / "model.onnx").write_bytes(INVALID[name])
    with pytest.raises(ViewerError, match="damaged"):
        read(path)


def test_damage_inside_a_payload_shows_no_numbers(tmp_path):
    head = TensorProto(dims=[2], data_type=TensorProto.INT64).SerializeToString()
    (path := tmp_path / "model.onnx").write_bytes(holding(head + sized(7, b"\x80" * 20_000 + b"\1\1")))
    assert read(path).model.nodes[0].attributes[0].value.elements() is None


def test_a_file_cannot_name_the_payload_of_another_tensor(tmp_path):
    other = TensorProto(name="other", dims=[4000], data_type=TensorProto.FLOAT, data_location="EXTERNAL")
    other.external_data.add(key="location", value="#left-out/0")
    source = opened(model([], "", "", [tensor("w", np.arange(4000)), other]), tmp_path)
    assert source.missing_files == ["#left-out/0"]


def test_a_segment_that_is_the_whole_tensor(tmp_path):
    stored = tensor("w", [1, 2], np.uint64)
    stored.segment.end = 2
    assert opened(model([], "", "", [stored]), tmp_path).model.values[0].initializer.elements() == [1, 2]


def test_raw_data_is_not_counted_as_strings(tmp_path):
    stored = TensorProto(name="w", dims=[1], data_type=TensorProto.STRING, raw_data=FLOATS)
    assert opened(model([], "", "", [stored]), tmp_path).model.values[0].initializer.nbytes == 0
