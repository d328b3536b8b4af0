import struct

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.build import graph, model, node, opened, tensor
from tests.models import corpus
from viewer.reader import read, wire


def restored(source):
    """The model with each left-out payload read back from its recorded place."""

    def restore(message):
        if isinstance(message, TensorProto) and (payload := source.tensors.payload(message)):
            del message.external_data[-1]
            message.ClearField("data_location")
            for span in payload:
                data = source.tensors.own.read(span.offset, span.length)
                message.MergeFromString(wire.sized_record(span.field, data) if span.packed else data)
        if isinstance(message, TensorProto) and not message.data_location:
            message.ClearField("data_location")
        for field, held in message.ListFields():
            if field.message_type:
                for inner in [held] if hasattr(held, "ListFields") else held:
                    restore(inner)
        return message

    return restore(source.proto), restore(onnx.load(source.path, "protobuf", load_external_data=False))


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
