"""A model in each of the forms that it can be saved in."""

import io
import tarfile
import zipfile

import numpy as np
from google.protobuf import json_format, text_format
from onnx import TensorProto, printer

from tests.build import model, node

TEXT_FORMS = {
    "prototext": lambda proto: text_format.MessageToString(proto, as_utf8=True),
    "json": lambda proto: json_format.MessageToJson(proto, ensure_ascii=False),
    "syntax": printer.to_text,
}
WEIGHTS = np.array([0.5, 1.5, 2.5], "<f4").tobytes()


def external(location):
    """Adds the three floats `w`, which lie in that file."""
    stored = TensorProto(name="w", dims=[3], data_type=TensorProto.FLOAT, data_location="EXTERNAL")
    stored.external_data.add(key="location", value=location)
    return model([node("Add", "x w", "y", "add")], initializers=[stored]).SerializeToString()


def with_data():
    return {
        "export/test_data_set_0/input_0.pb": b"\x10\x09J\x01\x01",
        "export/net.onnx": external("weights/w.bin"),
        "export/weights/w.bin": WEIGHTS,
        "__MACOSX/export/._net.onnx": b"\0\5\x16\7",
    }


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(members, mode="w:gz"):
    """A member whose content is text is a link to that path."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


ARCHIVES = {"zip": zipped, "tgz": tarred, "tar": lambda members: tarred(members, "w")}
