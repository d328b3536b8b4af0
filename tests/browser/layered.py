"""A small model with repeated layers, for tests of what floats over the canvas."""

import numpy as np

from tests.build import model, node, port, save, tensor

_STEPS = ("Relu", "Neg", "Abs", "Exp", "Tanh", "Sin", "Cos", "Erf", "Sqrt", "Log")


def layered_model(folder, name="model.onnx"):
    """Four layers of eight modules, then a MatMul by the weight `w`."""
    nodes, value = [], "x"
    for layer in range(4):
        for shift, part in enumerate(("norm", "query", "key", "mix", "gate", "up", "down", "out")):
            for op_type in _STEPS[shift:] + _STEPS[:shift][::-1]:
                path = f"/layers.{layer}/{part}/{op_type}"
                nodes.append(node(op_type, [value], [path + "_output_0"], path))
                value = path + "_output_0"
    nodes.append(node("MatMul", [value, "w"], "y", "/head/MatMul"))
    weights = [tensor("w", np.ones((3, 40)))]
    return save(model(nodes, [port("x", ("batch", 3))], [port("y", ("batch", 40))], weights), folder, name)
