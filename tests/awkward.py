"""Models with awkward wiring. WIRING maps a name to a function that makes the ModelProto."""

import numpy as np

from tests.build import BOOL, INT64, graph, model, node, port, tensor

WIRING = {}
LARGE = ("one_constant_500_readers", "chain_of_10000", "side_by_side_5000")
"""Those that take more than a moment to draw."""


def _case(make):
    WIRING[make.__name__] = make
    return make


def _branching(then_branch, else_branch, before=(), initializers=()):
    choice = node("If", "c", "y", "choice", then_branch=then_branch, else_branch=else_branch)
    return model([*before, choice], ["x", port("c", (), BOOL)], "y", initializers)


@_case
def same_input_twice():
    return model([node("Mul", "x x", "y", "square")])


@_case
def operand_order():
    nodes = [node("Sub", "b a", "d", "sub"), node("Concat", "e d c b a", "y", "concat", axis=0)]
    return model(nodes, "a b c e")


@_case
def omitted_slots():
    nodes = [
        node("Resize", ["x", "", "scales"], "big", "resize"),
        node("LayerNormalization", "big gain", ["y", "", "spread"], "norm"),
    ]
    return model(nodes, "x", "y spread", [tensor("scales", [1, 2]), tensor("gain", np.ones(6))])


@_case
def input_and_initializer_as_outputs():
    return model([node("Relu", "x", "y", "relu")], "x", "y x w", [tensor("w", [1, 2])])


@_case
def input_with_default():
    return model([node("Add", "x w", "y", "add")], "x w", "y", [tensor("w", np.ones((2, 3)))])


@_case
def ir3_weight_listed_as_input():
    made = input_with_default()
    made.ir_version, made.opset_import[0].version = 3, 8
    return made


@_case
def branch_reads_outer():
    made = _branching(
        graph([node("Neg", "r", "negated", "neg")], "", "negated"),
        graph([node("Add", "x w", "shifted", "add")], "", "shifted"),
        initializers=[tensor("w", [1, 2, 3])],
    )
    made.graph.node.append(node("Relu", "x", "r", "relu"))
    return made


@_case
def body_input_named_like_outer():
    body = graph(
        [node("Neg", "x", "negated", "neg"), node("Identity", "go", "again")],
        [port("i", (), INT64), port("go", (), BOOL), "x"],
        "again negated",
    )
    loop = node("Loop", ["count", "", "x"], "y", "loop", body=body)
    return model([loop], "x", "y", [tensor("count", 3, np.int64)])


@_case
def one_name_in_both_branches():
    return _branching(
        graph([node("Relu", "x", "t", "relu")], "", "t"),
        graph([node("Transpose", "x", "t", "transpose")], "", "t"),
    )


@_case
def branch_with_no_nodes():
    return _branching(graph([], "", "x"), graph([], "", "w", [tensor("w", np.ones((2, 3)))]))


@_case
def no_names():
    return _branching(
        graph([node("Relu", "b", "t")], "", "t", name=""),
        graph([node("Relu", "b", "e")], "", "e", name=""),
        [node("Relu", "x", "a"), node("Relu", "a", "b")],
    )


@_case
def same_names():
    return _branching(
        graph([node("Relu", "b", "t", "same")], "", "t", name="same"),
        graph([node("Relu", "b", "e", "same")], "", "e", name="same"),
        [node("Relu", "x", "a", "same"), node("Relu", "a", "b", "same")],
    )


@_case
def two_nodes_make_one_name():
    nodes = [
        node("Relu", "x", "t", "first"),
        node("Neg", "t", "z", "reads_first"),
        node("Transpose", "x", "t", "second"),
        node("Neg", "t", "y", "reads_second"),
    ]
    return model(nodes, "x", "y z")


@_case
def input_nobody_makes():
    return model([node("Add", "x ghost", "a", "add"), node("Mul", "a ghost", "y", "mul")])


@_case
def output_nobody_makes():
    return model([node("Relu", "x", "y", "relu")], "x", "y ghost")


@_case
def cycle():
    nodes = [node("Add", "x b", "a", "add"), node("Relu", "a", "b", "relu")]
    return model([*nodes, node("Add", "b y", "y", "reads_itself")])


@_case
def in_order():
    nodes = [node("Relu", "x", "a", "relu"), node("Transpose", "a", "b", "transpose")]
    return model([*nodes, node("MatMul", "a b", "y", "matmul")])


@_case
def out_of_order():
    return model(list(reversed(in_order().graph.node)))


@_case
def one_constant_500_readers():
    nodes = [node("Constant", "", "one", "one", value=tensor("", 1))]
    nodes += [node("Add", f"t{i} one", f"t{i + 1}", f"add{i}") for i in range(500)]
    return model(nodes, "t0", "t500")


@_case
def chain_of_10000():
    nodes = [node("Relu", f"t{i}", f"t{i + 1}", f"relu{i}") for i in range(10_000)]
    return model(nodes, "t0", "t10000")


@_case
def side_by_side_5000():
    nodes = [node("Relu", "x", f"t{i}", f"relu{i}") for i in range(5000)]
    return model([*nodes, node("Sum", [f"t{i}" for i in range(5000)], "y", "sum")])


@_case
def no_nodes():
    return model([], "", "")
