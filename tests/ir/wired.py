"""A small model with every kind of border, whose traces can be worked out by eye."""

import numpy as np

from tests.build import BOOL, INT64, function, graph, model, node, port, tensor


def bordered():
    """
    x -> left -> twice (two separate lanes) -> again (the same function) -> choose (If) -> repeat (Loop) -> y
    z -> right -> twice's second lane -> aside
    """
    lanes = function("Lanes", [node("Neg", "a", "c", "first"), node("Abs", "b", "d", "second")], "a b", "c d")
    then = graph([node("Relu", "p2", "t", "then_relu")], [], "t")
    otherwise = graph([node("Exp", "z", "e", "else_exp")], [], "e")
    body = graph(
        [
            node("Identity", "go", "go_on", "keep"),
            node("Sin", "one", "next_two", "sin"),
            node("Cos", "two", "next_one", "cos"),
        ],
        [port("i", (), INT64), port("go", (), BOOL), "one", "two"],
        "go_on next_one next_two",
    )
    nodes = [
        node("Mul", "x scale", "l", "left"),
        node("Softmax", "z", "r", "right", axis=1),
        node("Lanes", "l r", "p q", "twice", domain="local"),
        node("Lanes", "p x", "p2 q2", "again", domain="local"),
        node("Tanh", "q", "aside", "aside"),
        node("Not", "flag", "c", "decide"),
        node("If", "c", "chosen", "choose", then_branch=then, else_branch=otherwise),
        node("Constant", [], "trips", "count", value=tensor("", 5, np.int64)),
        node("Loop", ["trips", "", "chosen", "q2"], "y y2", "repeat", body=body),
    ]
    return model(
        nodes,
        ["x", "z", port("flag", (), BOOL)],
        "y y2 aside",
        [tensor("scale", 1e-5)],
        functions=[lanes],
        opsets={"": 18, "local": 1},
    )
