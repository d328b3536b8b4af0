"""Draws models for the tests."""

import onnx

from viewer.analysis.shapes import infer_shapes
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
        self.shapes = infer_shapes(source)
        self.diagram = Diagram(source.model, self.keys)

    def scene(self, reveal="", **view):
        return self.diagram.scene(View(**view), self.shapes, reveal)

    def opened(self, levels=6, **view):
        """The scene with every box open, to some depth."""
        keys = ()
        for _ in range(levels):
            scene = self.scene(open=keys, **view)
            closed = tuple(box.key for box in scene.boxes if box.toggle == "open")
            if not closed:
                break
            keys += closed
        return scene


def box(scene, key, *kinds):
    kinds = kinds or ("node", "frame", "input", "graph")
    (found,) = [box for box in scene.boxes if box.key == key and box.kind in kinds]
    return found


def rows(box):
    return [f"{row.name} {row.text}" for row in box.rows]
