"""A second format needs one module and one line, and then archives and tensor reading work for it."""

import io
import struct
import sys
import zipfile
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from viewer.errors import ViewerError
from viewer.formats import registry
from viewer.formats.document import Document, Format, TensorBytes
from viewer.formats.onnx import read
from viewer.ir import Model, Storage, Tensor
from viewer.sources.files import DataFile
from viewer.tensors.stored import stored_elements

TOY = b"\x01TOY" + struct.pack("<3f", 1.5, -2, 4)


@dataclass(eq=False)
class ToyDocument(Document):
    content: DataFile

    def tensor_bytes(self, tensor):
        return TensorBytes(self.content, 4, self.content.size - 4)

    def byte_map(self):
        return Counter()


def parse_toy(file):
    return ToyDocument(file.path, file.size, file.member, Model(0, {}, [], [], []), file.content)


@pytest.fixture(autouse=True)
def toy_format(monkeypatch):
    module = SimpleNamespace(FORMAT=Format(lambda _, head: head.startswith(b"\x01TOY"), parse_toy))
    monkeypatch.setitem(sys.modules, "toy_format", module)
    monkeypatch.setattr(registry, "FORMATS", [*registry.FORMATS, "toy_format"])


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("in/net.toy", data)
    return buffer.getvalue()


@pytest.mark.parametrize(("data", "member"), [(TOY, ""), (zipped(TOY), "in/net.toy")], ids=["file", "zip"])
def test_tensors_of_another_format_are_read(tmp_path, data, member):
    (path := tmp_path / "net").write_bytes(data)
    document = registry.open_document(path)
    tensor = Tensor("w", "float32", (3,), 12, Storage(), lambda: None)
    assert (document.member, document.file_size) == (member, len(data))
    assert stored_elements(document, tensor).read(0, 3).tolist() == [1.5, -2, 4]


def test_a_feature_that_needs_onnx_refuses_another_format(tmp_path):
    (path := tmp_path / "net.toy").write_bytes(TOY)
    with pytest.raises(ViewerError, match=r"net\.toy is not an ONNX model, and this needs one"):
        read(path)


def test_the_contents_of_a_changed_file_are_refused(tmp_path):
    (path := tmp_path / "net.toy").write_bytes(TOY)
    file = registry.open_document(path).content
    path.write_bytes(TOY * 2)
    assert DataFile.of(path, path.stat()).revision != file.revision
    with pytest.raises(ViewerError, match="has changed"), file.contents():
        pass
