"""A model that was patched by appending a Constant with a name that is taken."""

import numpy as np

from tests.build import graph, model, node, port, tensor
from viewer.runtimes.libraries import import_runtime

ZERO = np.zeros(1, np.float32)


def redefined_constants():
    branch = graph([node("Add", "x c", "t", "inner")], [], [port("t", [1])])
    nodes = [
        node("Add", "x c", "p", "early"),
        node("Constant", [], "c", "second", value=tensor("", [2])),
        node("Add", "x c", "q", "late"),
        node("If", "yes", "r", then_branch=branch, else_branch=branch),
        node("Constant", [], "c", "third", value=tensor("", [3])),
    ]
    weights = [tensor("c", [1]), tensor("yes", True, bool)]
    return model(nodes, [port("x", [1])], [port(name, [1]) for name in "pqr"], weights)


def run_redefined(proto):
    return import_runtime("onnxruntime").InferenceSession(proto.SerializeToString()).run(None, {"x": ZERO})
