"""Draws models for the tests."""

import onnx

from viewer.analysis.shapes import infer_shapes
from viewer.analysis.structure import Structure
from viewer.diagram import Diagram, View
from viewer.model import Keys
from viewer.reader import read


class Drawing:
    def __init__(self, model, folder=None):
        if isinstance(model, onnx.ModelProto):
            (folder / "model.onnx").write_bytes(model.SerializeToString())
            model = folder / "model.onnx"
        source = read(model)
        self.model = source.model
        self.keys = Keys(source.model)
        self.structure = Structure(source.model, self.keys)
        self.shapes = infer_shapes(source)
        self.diagram = Diagram(source.model, self.keys, self.structure)

    def scene(self, reveal="", **view):
        return self.diagram.scene(View(**view), self.shapes, reveal)


def box(scene, key, *kinds):
    kinds = kinds or ("node", "frame", "group", "input", "graph")
    (found,) = [box for box in scene.boxes if box.key == key and box.kind in kinds]
    return found


def rows(box):
    return [f"{row.name} {row.text}" for row in box.rows]
