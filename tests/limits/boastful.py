"""Files of a few kilobytes that describe more than any computer holds."""

import numpy as np
from onnx import TensorProto, helper

from tests.build import BOOL, FLOAT, INT64, function, graph, model, node, port, tensor

LOCAL = {"": 18, "local": 1}
CALL_LEVELS = 40


def _ints(name, value):
    return tensor(name, value, np.int64)


def _call(name, read, made):
    return node(name, read, made, made, domain="local")


def _branch(*nodes):
    return graph(nodes, [], [nodes[-1].output[0]])


def huge_input(side):
    nodes = [node("Relu", "x", "r", "relu"), node("MatMul", "r r", "y", "product")]
    return model(nodes, [port("x", (side, side))], [port("y", (side, side))])


def _weighted(side, weights=(), **fields):
    nodes = [node("Transpose", "w", "t", "turn"), node("MatMul", "x t", "y", "product")]
    return model(nodes, [port("x", (1, side))], [port("y", (1, side))], weights, **fields)


def hollow_weight(side):
    return _weighted(side, [TensorProto(name="w", data_type=FLOAT, dims=(side, side), raw_data=bytes(4))])


def absent_weight(side):
    weight = TensorProto(name="w", data_type=FLOAT, dims=(side, side), data_location=TensorProto.EXTERNAL)
    weight.external_data.add(key="location", value="absent.bin")
    return _weighted(side, [weight])


def sparse_weight(side):
    sparse = helper.make_sparse_tensor(tensor("w", [1, 2]), _ints("", [0, 5]), (side, side))
    return _weighted(side, sparse_initializer=[sparse])


def _summed(nodes, constants):
    """`nodes` make `big`, of which only the sum is used."""
    rest = [node("ReduceSum", "big", "sum", "total", keepdims=0), node("Add", "x sum", "y", "add")]
    return model([*nodes, *rest], "x", [port("y")], constants)


def sparse_constant(side):
    sparse = helper.make_sparse_tensor(tensor("v", [1, 2]), _ints("", [0, 5]), (side, side))
    return _summed([node("Constant", [], "big", "make", sparse_value=sparse)], [])


def filled(side):
    return _summed([node("ConstantOfShape", "dims", "big", "make")], [_ints("dims", [side, side])])


def counted(side):
    nodes = [node("Range", "zero end one", "all", "make"), node("Cast", "all", "big", "cast", to=FLOAT)]
    return _summed(nodes, [_ints("zero", 0), _ints("end", side * side), _ints("one", 1)])


def _grown(op_type, side):
    constants = [tensor("w", [[1]]), _ints("dims", [side, side])]
    return _summed([node(op_type, "w dims", "big", "make")], constants)


def expanded(side):
    return _grown("Expand", side)


def tiled(side):
    return _grown("Tile", side)


def padded(side):
    constants = [tensor("w", [[1]]), _ints("pads", [0, 0, side, side])]
    return _summed([node("Pad", "w pads", "big", "make")], constants)


def doubled(_):
    nodes = [node("Concat", [f"c{at}"] * 2, f"c{at + 1}", axis=0) for at in range(CALL_LEVELS)]
    return _summed([*nodes, node("Cast", f"c{CALL_LEVELS}", "big", "make", to=FLOAT)], [_ints("c0", [1])])


def many_axes(side):
    """A shape is a list as long as the rank, and here the rank is what is huge."""
    nodes = [node("Reshape", "x dims", "r", "reshape"), node("ConstantOfShape", "dims", "y", "fill")]
    return model(nodes, [port("x"), port("dims", [side * side], INT64)], "r y")


def split_up(side):
    nodes = [node("SplitToSequence", "x", "parts", "split"), node("ConcatFromSequence", "parts", "y", axis=0)]
    return model(nodes, [port("x", [side * side])], [port("y", [side * side])])


def long_loop(side):
    ports = [port("i", (), INT64), port("go", (), BOOL), port("v", ())]
    steps = [node("Identity", "go", "on"), node("Neg", "v", "next")]
    body = graph(steps, ports, [port("on", (), BOOL), port("next", ())])
    constants = [_ints("trips", side * side), tensor("yes", True, bool), tensor("start", 1)]
    return _summed([node("Loop", "trips yes start", "big", "make", body=body)], constants)


def _calling(functions, *, on_constant=False):
    nodes = [_call("f0", "w" if on_constant else "x", "called"), node("Add", "x called", "y", "add")]
    return model(nodes, "x", [port("y")], [tensor("w", 1)] * on_constant, opsets=LOCAL, functions=functions)


def _doubling_functions():
    twice = [
        function(f"f{at}", [_call(f"f{at + 1}", "a", "half"), _call(f"f{at + 1}", "half", "b")])
        for at in range(CALL_LEVELS)
    ]
    return [*twice, function(f"f{CALL_LEVELS}", [node("Neg", "a", "b", "neg")])]


def exponential_calls(_):
    return _calling(_doubling_functions())


def exponential_constant(_):
    return _calling(_doubling_functions(), on_constant=True)


def exponential_shapes(_):
    """No two calls have the same shapes, so nothing can be remembered."""
    made = _doubling_functions()
    grow = [node("Constant", [], "p", value_ints=[0, 0, 0, 1]), node("Pad", "a p", "b", "grow")]
    proto = model([_call("f0", "x", "y")], opsets=LOCAL)
    proto.functions.extend([*made[:-1], function(made[-1].name, grow)])
    return proto


def exponential_branches(_):
    def either(at):
        then, other = (_branch(_call(f"f{at + 1}", "a", name)) for name in ("t", "e"))
        test = [node("ReduceMax", "a", "m", keepdims=0), node("Cast", "m", "c", to=BOOL)]
        return function(f"f{at}", [*test, node("If", "c", "b", "if", then_branch=then, else_branch=other)])

    return _calling([*map(either, range(CALL_LEVELS)), _doubling_functions()[-1]])


def chained_calls(_):
    chain = [function(f"f{at}", [_call(f"f{at + 1}", "a", "b")]) for at in range(600)]
    return _calling([*chain, function("f600", [node("Neg", "a", "b")])])


def doubled_by_calls(_):
    nodes = [_call("f0", f"c{at}", f"c{at + 1}") for at in range(CALL_LEVELS)]
    twice = function("f0", [node("Concat", "a a", "b", axis=0)])
    cast = node("Cast", f"c{CALL_LEVELS}", "y", to=FLOAT)
    return model([*nodes, cast], "x", "y", [_ints("c0", [1])], opsets=LOCAL, functions=[twice])


def recursive_calls(_):
    there = function("f0", [_call("f1", "a", "half"), _call("f0", "half", "b")])
    return _calling([there, function("f1", [_call("f0", "a", "half"), _call("f1", "half", "b")])])


HUGE = [
    *(huge_input, hollow_weight, absent_weight, sparse_weight, sparse_constant, filled, counted),
    *(expanded, tiled, padded, doubled, many_axes, split_up, long_loop),
]
CALLING = [
    *(exponential_calls, exponential_constant, exponential_shapes, exponential_branches),
    *(doubled_by_calls, recursive_calls),
]
