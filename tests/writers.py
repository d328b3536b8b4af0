"""The three writers of an output with a side file, behind one interface. Each output holds one number."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from tests.build import model, node, port, tensor
from tests.export.script.rebuilding import run_script
from viewer.edit.draft import Draft
from viewer.edit.save import save
from viewer.export.script import write_script
from viewer.formats.onnx import read

COUNT = 4000


def filled_model(path, number, location="w.bin"):
    """With no location, the weight is inside."""
    ports = [port("x", [COUNT])], [port("y", [COUNT])]
    proto = model([node("Add", "x w", "y")], *ports, [tensor("w", np.full(COUNT, number))])
    proto.doc_string = str(number)
    onnx.save(proto, path, save_as_external_data=bool(location), location=location)
    return path


def number_in(path):
    """Fails unless the model or the script works, and has its own weights."""
    with tempfile.TemporaryDirectory() as folder:
        proto = onnx.load(run_script(path, Path(folder, "m.onnx")) if path.suffix == ".py" else path)
    assert set(numpy_helper.to_array(proto.graph.initializer[0])) == {int(proto.doc_string)}
    return int(proto.doc_string)


class Writer:
    """`edit` saves a model, `export` writes a script, and `script` runs one."""

    KINDS = ("edit", "export", "script")

    def __init__(self, kind, folder):
        self.kind, self.folder = kind, folder / "out"
        self.folder.mkdir()
        self.suffix = ".py" if kind == "export" else ".onnx"
        self.output = self.folder / f"out{self.suffix}"
        self.side, self.second_side = (
            self.folder / (f"out{each}.weights" if kind == "export" else f"out.onnx{each}.data")
            for each in ("", ".2")
        )

    def prepare(self, number):
        """A function that writes to a path."""
        folder = Path(tempfile.mkdtemp(dir=self.folder.parent))
        source = read(filled_model(folder / "model.onnx", number))
        if self.kind == "edit":
            return lambda path: save(Draft(source), path)
        if self.kind == "export":
            return lambda path: write_script(source, path)
        write_script(source, folder / "build.py")
        return lambda path: run_script(folder / "build.py", path)

    def write(self, number):
        self.prepare(number)(self.output)

    def files(self):
        return set(self.folder.iterdir())
