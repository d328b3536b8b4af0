"""Draws models for the tests."""

import onnx

from viewer.diagram import Diagram, View
from viewer.formats.onnx import read
from viewer.grouping import Structure
from viewer.ir import Keys
from viewer.shapes import refine_shapes


class Drawing:
    def __init__(self, model, folder=None):
        if isinstance(model, onnx.ModelProto):
            (folder / "model.onnx").write_bytes(model.SerializeToString())
            model = folder / "model.onnx"
        source = self.source = read(model)
        self.model = source.model
        self.keys = Keys(source.model)
        self.structure = Structure(source.model, self.keys)
        self.shapes = refine_shapes(source)
        self.diagram = Diagram(source.model, self.keys, self.structure)

    def scene(self, reveal="", **view):
        return self.diagram.scene(View(**view), self.shapes, reveal)


def box(scene, key, *kinds):
    kinds = kinds or ("node", "frame", "group", "input", "graph")
    (found,) = [box for box in scene.boxes if box.key == key and box.kind in kinds]
    return found


def rows(box):
    return [f"{row.name} {row.text}" for row in box.rows]
