"""A stand-in for the Hugging Face Hub on loopback, with one repository."""

import numpy as np
from onnx import numpy_helper

from tests.build import model, node
from tests.file_server import FileServer
from tests.forms import WEIGHTS, external

FILES = {
    "onnx/m.onnx": external("m.onnx_data"),
    "onnx/m.onnx_data": WEIGHTS,
    "bare.onnx": external("lost.data"),
    "pom.xml": b"<project/>",
}
LISTED = [
    {"address": "hf://org/net/bare.onnx", "path": "bare.onnx", "size": len(FILES["bare.onnx"])},
    {"address": "hf://org/net/onnx/m.onnx", "path": "onnx/m.onnx", "size": len(FILES["onnx/m.onnx"]) + 12},
]


def heavy(megabytes):
    """Adds the inline weight `w`."""
    weight = numpy_helper.from_array(np.arange(megabytes * 250_000, dtype=np.float32), "w")
    return model([node("Add", "w w", "y", "add")], initializers=[weight]).SerializeToString()


def serve_hub(tmp_path, monkeypatch):
    for name, content in FILES.items():
        (file := tmp_path / "hub/org/net" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    with FileServer(tmp_path / "hub") as server:
        for name, value in {
            "HF_ENDPOINT": server.url,
            "HF_HOME": tmp_path,
            "HF_HUB_OFFLINE": "0",
            "HF_TOKEN": "hf_operator",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            "VIEWER_CACHE_DIR": tmp_path / "cache",
        }.items():
            monkeypatch.setenv(name, str(value))
        yield server
