"""Models with values inside branches, calls and loops."""

import numpy as np
from onnx import TensorProto

from tests.build import function, graph, model, node, port, tensor

COUNTER = [port("i", [], TensorProto.INT64), port("go", [], TensorProto.BOOL)]


def constant(name, value, dtype=np.float32):
    return node("Constant", [], name, value=tensor("", value, dtype))


def loop(nodes, trips, start="x", result="y", ends="next"):
    """The nodes of a Loop called `repeat`, whose body reads `state` and gives `next`."""
    inputs = [*COUNTER, port("state", None)]
    body = graph([node("Identity", "go", "on"), *nodes], inputs, f"on {ends}")
    return [
        constant("trips", trips, np.int64),
        node("Loop", ["trips", "", start], result, "repeat", body=body),
    ]


def planted(start=3.5, trips=6):
    """A Loop in an If in a function. Iteration `i` adds log(start - i), which is NaN from iteration 4 on."""
    steps = [
        node("Cast", "i", "count", to=TensorProto.FLOAT),
        node("Sub", "from count", "left", "countdown"),
        node("Log", "left", "logged", "planted"),
        node("Add", "state logged", "next", "add"),
    ]
    branches = {
        "then_branch": graph(loop(steps, trips, "a", "looped"), [], "looped"),
        "else_branch": graph([node("Neg", "a", "negated", "unused")], [], "negated"),
    }
    block = function(
        "Block", [constant("yes", True, bool), node("If", "yes", "b", "choose", **branches)], "a from"
    )
    nodes = [node("Block", "x start", "t", "block", domain="local"), node("Relu", "t", "y", "relu")]
    stored = [tensor("start", start)]
    return model(
        nodes, [port("x", ["n"])], initializers=stored, functions=[block], opsets={"": 18, "local": 1}
    )
