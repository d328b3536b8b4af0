"""Tiny models on disk, for the tests of commands, routes and workers."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def chain(path, *operators):
    """x -> each operator in turn, its node named after it in lower case -> y."""
    names = ["x", *(f"t{index}" for index in range(len(operators) - 1)), "y"]
    nodes = [
        helper.make_node(operator, [names[index]], [names[index + 1]], name=operator.lower())
        for index, operator in enumerate(operators)
    ]
    return _save(path, nodes, [])


def with_external_weight(path, location):
    """y = x @ w, with the 64 by 64 float32 weight in a file of its own."""
    weight = numpy_helper.from_array(np.ones((64, 64), np.float32), "w")
    data = path.parent / location
    data.parent.mkdir(parents=True, exist_ok=True)
    data.write_bytes(weight.raw_data)
    onnx.external_data_helper.set_external_data(weight, location, 0, len(weight.raw_data))
    weight.ClearField("raw_data")
    return _save(path, [helper.make_node("MatMul", ["x", "w"], ["y"], name="matmul")], [weight])


def operators_in(model_json):
    return [node["op_type"] for node in model_json["graphs"][0]["nodes"]]


def _save(path, nodes, weights):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 64]) for name in "xy")
    graph = helper.make_graph(nodes, "small", [x], [y], weights)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString()
    )
    return path
