"""Small models for tests."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL


def node(op_type, inputs, outputs, name="", **attributes):
    """Inputs and outputs are lists, or names with spaces between."""
    return helper.make_node(op_type, _names(inputs), _names(outputs), name, **attributes)


def port(name, shape=(2, 3), dtype=FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def tensor(name, value, dtype=np.float32):
    return numpy_helper.from_array(np.asarray(value, dtype), name)


def graph(nodes, inputs="x", outputs="y", initializers=(), name="graph", **fields):
    """An input given by name is float32[2, 3]; an output given by name has no type."""
    inputs = [port(each) if isinstance(each, str) else each for each in _names(inputs)]
    outputs = [
        helper.make_empty_tensor_value_info(each) if isinstance(each, str) else each
        for each in _names(outputs)
    ]
    return helper.make_graph(nodes, name, inputs, outputs, list(initializers), **fields)


def model(nodes, *args, opsets=None, ir_version=10, functions=(), **fields):
    """Takes the arguments of `graph`."""
    opsets = {"": 18} if opsets is None else opsets
    made = helper.make_model(graph(nodes, *args, **fields), functions=list(functions))
    made.ir_version = ir_version
    del made.opset_import[:]
    made.opset_import.extend(helper.make_opsetid(*pair) for pair in opsets.items())
    return made


def function(name, nodes, inputs="a", outputs="b", domain="local", **fields):
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(domain, 1)]
    return helper.make_function(domain, name, _names(inputs), _names(outputs), nodes, opsets, **fields)


def save(proto, folder, name="model.onnx"):
    path = folder / name
    path.write_bytes(proto.SerializeToString())
    return path


def opened(proto, folder):
    """The Source of a model, by way of a file."""
    from viewer.formats.onnx import read

    return read(save(proto, folder))


def named(source, name):
    """The one value of that name."""
    (found,) = (value for value in source.model.values if value.name == name)
    return found


def _names(names):
    return names.split() if isinstance(names, str) else list(names)
