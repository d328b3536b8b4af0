"""Build TFLite files with LiteRT's own schema classes, which the reader does not use."""

from pathlib import Path

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from onnx import helper, numpy_helper

NHWC = (0, 2, 3, 1)


def interpreter(path):
    """Open a file in LiteRT. Without delegates, it lists only the file's own operators."""
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return Interpreter(str(path), num_threads=1, experimental_op_resolver_type=resolver)


class File:
    def __init__(self):
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        self.main = self.subgraph("main")

    def subgraph(self, name):
        return Subgraph(self.model, name)

    def pack(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def save(self, path):
        Path(path).write_bytes(self.pack())
        return Path(path)


class Subgraph:
    """Tensors are named by their numbers. Keyword arguments are fields of the schema's classes."""

    def __init__(self, model, name):
        self.model, self.number = model, len(model.subgraphs)
        self.table = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[], name=name)
        model.subgraphs.append(self.table)

    def tensor(self, name, shape, dtype="float32", data=None, **fields):
        kind = getattr(schema.TensorType, dtype.upper())
        tensor = schema.TensorT(shape=[int(size) for size in shape], type=kind, name=name, **fields)
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(data=np.frombuffer(data, np.uint8)))
        self.table.tensors.append(tensor)
        return len(self.table.tensors) - 1

    def constant(self, name, array, **fields):
        return self.tensor(name, array.shape, array.dtype.name, array.tobytes(), **fields)

    def input(self, name, shape, dtype="float32", **fields):
        self.table.inputs.append(self.tensor(name, shape, dtype, **fields))
        return self.table.inputs[-1]

    def output(self, *tensors):
        self.table.outputs += tensors

    def shape(self, tensor):
        return self.table.tensors[tensor].shape

    def operator(self, kind, inputs, output, options=None, **fields):
        """Add an operator, and return `output`: a tensor or a list. An unknown name is a custom operator."""
        number = kind if isinstance(kind, int) else getattr(schema.BuiltinOperator, kind, None)
        code = schema.OperatorCodeT(builtinCode=schema.BuiltinOperator.CUSTOM if number is None else number)
        code.deprecatedBuiltinCode, code.customCode = (
            min(code.builtinCode, 127),
            kind if number is None else None,
        )
        self.model.operatorCodes.append(code)
        outputs = output if isinstance(output, list) else [output]
        operator = schema.OperatorT(len(self.model.operatorCodes) - 1, list(inputs), outputs, **fields)
        if options is not None:
            name = type(options).__name__.removesuffix("T")
            if hasattr(schema.BuiltinOptions, name):
                operator.builtinOptionsType, operator.builtinOptions = (
                    getattr(schema.BuiltinOptions, name),
                    options,
                )
            else:
                operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, name)
                operator.builtinOptions2 = options
        self.table.operators.append(operator)
        return output


def from_onnx(source, path):
    """Convert a plain CNN with fixed sizes as onnx2tf does: NHWC, explicit PAD, fused RELU and new names.

    `source` is a ModelProto or a path. The operators are those of ResNet, and depthwise convolutions.
    """
    model = source if isinstance(source, onnx.ModelProto) else onnx.load(source)
    return _Converter(model.graph).convert().save(path)


class _Converter:
    def __init__(self, graph):
        self.graph, self.file = graph, File()
        self.main = self.file.main
        self.weights = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        self.tensors = {}

    def convert(self):
        for value in self.graph.input:
            if value.name not in self.weights:
                shape = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
                shape = [shape[axis] for axis in NHWC] if len(shape) == 4 else shape
                self.tensors[value.name] = self.main.input(value.name, shape)
        for node in self.graph.node:
            if node.op_type == "Identity" and node.input[0] in self.weights:
                self.weights[node.output[0]] = self.weights[node.input[0]]
            elif node.output[0] not in self.tensors:
                settings = {each.name: helper.get_attribute_value(each) for each in node.attribute}
                made = getattr(self, f"_{node.op_type.lower()}")(node, self.tensors[node.input[0]], settings)
                self.tensors[node.output[0]] = made
        self.main.output(*(self.tensors[value.name] for value in self.graph.output))
        for number, tensor in enumerate(self.main.table.outputs):
            self.main.table.tensors[tensor].name = f"PartitionedCall:{number}"
        return self.file

    def constant(self, array, dtype=np.float32):
        return self.main.constant(f"arith.constant{len(self.main.table.tensors)}", np.asarray(array, dtype))

    def add(self, kind, inputs, shape, options=None, fuse=None):
        """Add an operator. If a Relu is the only consumer of the node `fuse`, it becomes part of it."""
        number = len(self.main.table.operators)
        output = self.main.tensor(f"model/tf.{kind.lower()}_{number}/{kind.title()}", shape)
        users = [node for node in self.graph.node if fuse and fuse.output[0] in node.input]
        if [node.op_type for node in users] == ["Relu"]:
            options.fusedActivationFunction = schema.ActivationFunctionType.RELU
            self.tensors[users[0].output[0]] = output
            tensor = self.main.table.tensors[output]
            tensor.name = f"model/tf.nn.relu_{number}/Relu;{tensor.name}"
        return self.main.operator(kind, inputs, output, options)

    def window(self, x, kernel, settings, filler=None):
        """Pad the input unless SAME does so. Return it, the output's shape without channels, and options."""
        top, left, bottom, right = settings.get("pads", [0] * 4)
        stride_h, stride_w = settings.get("strides", [1, 1])
        batch, height, width, channels = self.main.shape(x)
        height, width = height + top + bottom, width + left + right
        is_same = (stride_h, stride_w, top, left) == (1, 1, bottom, right) and [
            2 * top + 1,
            2 * left + 1,
        ] == kernel
        if not is_same and top + left + bottom + right:
            inputs = [x, self.constant([[0, 0], [top, bottom], [left, right], [0, 0]], np.int32)]
            inputs += [] if filler is None else [self.constant(filler)]
            x = self.add("PAD" if filler is None else "PADV2", inputs, [batch, height, width, channels])
        padding = schema.Padding.SAME if is_same else schema.Padding.VALID
        shape = [batch, (height - kernel[0]) // stride_h + 1, (width - kernel[1]) // stride_w + 1]
        return x, shape, {"padding": padding, "strideH": stride_h, "strideW": stride_w}

    def _conv(self, node, x, settings):
        weight = self.weights[node.input[1]]
        bias = self.constant(self.weights[node.input[2]] if node.input[2:] else np.zeros(len(weight)))
        x, shape, fields = self.window(x, list(weight.shape[2:]), settings)
        kind, axes, options = "CONV_2D", NHWC, schema.Conv2DOptionsT(**fields)
        if (groups := settings.get("group", 1)) > 1 and weight.shape[1] == 1:
            options = schema.DepthwiseConv2DOptionsT(depthMultiplier=len(weight) // groups, **fields)
            kind, axes = "DEPTHWISE_CONV_2D", (1, 2, 3, 0)
        return self.add(
            kind, [x, self.constant(weight.transpose(axes)), bias], [*shape, len(weight)], options, node
        )

    def _maxpool(self, node, x, settings):
        height, width = kernel = settings["kernel_shape"]
        x, shape, fields = self.window(x, kernel, settings, np.finfo(np.float32).min)
        options = schema.Pool2DOptionsT(filterHeight=height, filterWidth=width, **fields)
        return self.add("MAX_POOL_2D", [x], [*shape, self.main.shape(x)[3]], options)

    def _add(self, node, x, settings):
        return self.add(
            "ADD", [x, self.tensors[node.input[1]]], self.main.shape(x), schema.AddOptionsT(), node
        )

    def _relu(self, node, x, settings):
        return self.add("RELU", [x], self.main.shape(x))

    def _globalaveragepool(self, node, x, settings):
        batch, *_, channels = self.main.shape(x)
        axes = self.constant([1, 2], np.int32)
        return self.add("MEAN", [x, axes], [batch, 1, 1, channels], schema.ReducerOptionsT(keepDims=True))

    def _flatten(self, node, x, settings):
        batch, height, width, channels = self.main.shape(x)
        if height * width > 1:
            x = self.add(
                "TRANSPOSE", [x, self.constant([0, 3, 1, 2], np.int32)], [batch, channels, height, width]
            )
        shape = [batch, channels * height * width]
        return self.add("RESHAPE", [x, self.constant(shape, np.int32)], shape)

    def _gemm(self, node, x, settings):
        weight = self.weights[node.input[1]] if settings.get("transB") else self.weights[node.input[1]].T
        bias = self.constant(self.weights[node.input[2]]) if node.input[2:] else -1
        shape, options = [self.main.shape(x)[0], len(weight)], schema.FullyConnectedOptionsT()
        return self.add("FULLY_CONNECTED", [x, self.constant(weight), bias], shape, options, node)
