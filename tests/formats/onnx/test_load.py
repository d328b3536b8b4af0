import pickle

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.awkward import WIRING
from tests.build import model, named, node, opened, save, tensor
from viewer.errors import ViewerError
from viewer.formats.choose import choose_models, model_files
from viewer.formats.onnx import read
from viewer.ir.dtypes import DTYPES
from viewer.shapes import refine_shapes

WHOLE = WIRING["in_order"]().SerializeToString()
UNREADABLE = {
    "is empty": b"",
    "cut short": WHOLE[:40],
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n",
    "HTML page": b"\n<!DOCTYPE html><html></html>",
    "PyTorch file": b"PK\x03\x04" + bytes(22) + b"\x10\0\0\0archive/data.pkl",
    "pickle": pickle.dumps({}),
    "safetensors": (2).to_bytes(8, "little") + b"{}",
    "GGUF": b"GGUF\x03\0\0\0",
    "TFLite": b"\x1c\0\0\0TFL3",
    "Keras": b"\x89HDF\r\n\x1a\n",
    "TensorFlow": b"\x0a\x12\x0a\x01x\x12\x0bPlaceholder\x2a\x00",
    r"\.ort model, but is damaged": b"\x14\0\0\0ORTM",
    "TensorRT engine": b"ftrt\0\0\0\0\xef\0\0\0",
    "trtexec": b'\x0e\0\0\0{"stride": 32}ptrt\0\0\0\0',
    "Core ML": b"\x08\x04\x12\x0d\x0a\x0b\x0a\x05image\x1a\x02\x22\x00",
    "Xcode": b"\x08\x01\x12\x0f\x0a\x0d\x0a\x01x\x12\x04Text\x1a\x02\x1a\x00",
    "ExecuTorch": b"\x1c\0\0\0ET12",
    "saved-model": b"\x08\x01\x12\x0e\x0a\x0c\x0a\x02v1\x12\x06\x0a\x04\x0a\x02Op",
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_an_unreadable_file_is_named(tmp_path, cause):
    (tmp_path / "m.onnx").write_bytes(UNREADABLE[cause])
    with pytest.raises(ViewerError, match=cause):
        read(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("file", "cause"), [("m/saved_model.pb", "TensorFlow"), ("m.mlpackage/x", "Core ML")]
)
def test_a_model_that_is_a_folder_is_named(tmp_path, file, cause):
    (folder := (tmp_path / file).parent).mkdir()
    (tmp_path / file).touch()
    with pytest.raises(ViewerError, match=cause):
        read(folder)


def test_a_model_is_told_by_content(tmp_path):
    path = save(WIRING["in_order"](), tmp_path, "mö del")
    (tmp_path / "notes.txt").write_text("hello")
    assert model_files(tmp_path) == [path] == choose_models(tmp_path.iterdir())
    assert len(read(path).model.nodes) == 3


def test_names_that_are_not_utf8(tmp_path):
    (tmp_path / "m").write_bytes(
        model([node("Relu", "x", "QQ")], "x", "QQ").SerializeToString().replace(b"QQ", b"Q\xff")
    )
    source = read(tmp_path / "m")
    assert refine_shapes(source).of(named(source, "Q\\xff")).shape == (2, 3)


def reshaped_by(location):
    shape = TensorProto(name="shape", dims=[2], data_type=TensorProto.INT64, data_location="EXTERNAL")
    shape.external_data.add(key="location", value=location)
    return model([node("Reshape", "x shape", "y")], initializers=[shape])


def test_external_data_missing_short_present_and_rewritten(tmp_path):
    proto, data = reshaped_by("w.bin"), np.array([3, 2], "<i8").tobytes()
    assert opened(proto, tmp_path).missing_files == ["w.bin"]
    (tmp_path / "w.bin").write_bytes(data[:9])
    assert opened(proto, tmp_path).missing_files == ["w.bin"]
    (tmp_path / "w.bin").write_bytes(data)
    source = opened(proto, tmp_path)
    assert source.missing_files == []
    assert refine_shapes(source).of(named(source, "y")).shape == (3, 2)
    (tmp_path / "w.bin").write_bytes(bytes(24))
    assert named(source, "shape").initializer.elements() is None


def test_external_data_outside_the_folder(tmp_path):
    outside, folder = tmp_path / "w.bin", tmp_path / "model"
    outside.write_bytes(bytes(16))
    folder.mkdir()
    for location in ("../w.bin", "..\\w.bin", str(outside)):
        stored = named(opened(reshaped_by(location), folder), "shape").initializer
        assert "outside" in stored.storage.problem and stored.elements() is None
    try:
        (folder / "link.bin").symlink_to(outside)
    except OSError:
        pytest.skip("symbolic links cannot be made here")
    path = save(reshaped_by("link.bin"), folder)
    assert named(read(path), "shape").initializer.elements() == [0, 0]
    assert named(read(path, confine=True), "shape").initializer.elements() is None


@pytest.mark.parametrize("number", [number for number in DTYPES if number != TensorProto.STRING])
def test_every_element_type(tmp_path, number):
    dtype = helper.tensor_dtype_to_np_dtype(number)
    raw = numpy_helper.from_array(np.ones(3).astype(dtype), "raw")
    typed = helper.make_tensor("typed", number, [3], np.ones(3).astype(dtype))
    for value in opened(model([], "", "", [raw, typed]), tmp_path).model.values:
        stored = value.initializer
        assert (stored.dtype, stored.nbytes, stored.elements()) == (dtype.name, len(raw.raw_data), [1] * 3)


def test_a_sparse_initializer(tmp_path):
    sparse = helper.make_sparse_tensor(tensor("w", [5]), tensor("", [[1, 0]], np.int64), [2, 2])
    stored = named(opened(model([], "", "w", sparse_initializer=[sparse]), tmp_path), "w").initializer
    assert (stored.elements(), stored.stored_count, stored.nbytes) == ([0, 0, 5, 0], 1, 20)


@pytest.mark.parametrize("content", ["Entry not found", '{"error": "Entry not found"}'])
def test_a_saved_error_message_advises_a_new_download(tmp_path, content):
    (path := tmp_path / "model.onnx").write_text(content)
    with pytest.raises(ViewerError, match="download or export it again"):
        read(path)
