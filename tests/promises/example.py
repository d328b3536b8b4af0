"""The model that an edition's store holds. Tests read the kept file, never this."""

import numpy as np
import onnx

from tests.build import BOOL, function, graph, model, node, port, tensor

WIDTH = 20
STORED = (np.arange(WIDTH * WIDTH).reshape(WIDTH, WIDTH) % 100).astype(np.int8)


def write_example(path, *, is_new):
    """Three like layers, a quantised weight, an If, a function and a dead node. Weights lie beside it."""
    nodes, weights, last = [], [tensor("q", STORED, np.int8), tensor("scale", 0.5 if is_new else 0.25)], "x"
    for layer in range(3):
        at = f"/layers.{layer}/"
        weights += [tensor(f"w{layer}", (STORED + layer) / 1024), tensor(f"b{layer}", np.full(WIDTH, layer))]
        nodes += [
            node("MatMul", [last, f"w{layer}"], at + "product", at + "MatMul"),
            node("Add", [at + "product", f"b{layer}"], at + "sum", at + "Add"),
            node("Relu", at + "sum", at + "positive", at + "Relu"),
            node("Mul", [at + "positive", last], at + "out", at + "Mul"),
        ]
        last = at + "out"
    branches = {
        f"{name}_branch": graph([node(operator, "called", name, name)], [], [port(name, None)], name=name)
        for name, operator in (("then", "Abs"), ("else", "Neg"))
    }
    nodes += [
        node("DequantizeLinear", "q scale", "real", "dequantize"),
        node("MatMul", [last, "real"], "head", "head, größe & 100%"),
        node("Tanh" if is_new else "Sigmoid", "head", "active"),
        node("Twice", "active", "called", "call", domain="local"),
        node("If", "flag", "chosen", "choose", **branches),
        node("Softmax", "chosen", "y", "softmax", axis=1 if is_new else 0),
        node("Exp", "x", "unread", "dead"),
    ]
    twice = function("Twice", [node("Add", "a a", "doubled", "add"), node("Sin", "doubled", "b", "sin")])
    inputs, outputs = [port("x", ["batch", WIDTH]), port("flag", [], BOOL)], [port("y", ["batch", WIDTH])]
    proto = model(nodes, inputs, outputs, weights, opsets={"": 18, "local": 1}, functions=[twice])
    proto.metadata_props.add(key="purpose", value="a kept example")
    onnx.save(proto, path, save_as_external_data=True, location=f"{path.stem}.data", size_threshold=300)
