"""Build the sample models. Their weights are random, with a fixed seed."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)

from viewer.errors import ViewerError
from viewer.samples import SAMPLES

_DOMAIN = "samples"
_OPSET = helper.make_opsetid("", 18)
_BOOL, _INT64 = TensorProto.BOOL, TensorProto.INT64


def build_sample(name: str) -> bytes:
    if name not in SAMPLES:
        message = f"There is no sample called {name!r}. Choose one of: {', '.join(SAMPLES)}."
        raise ViewerError("no_such_sample", message)
    functions = [_dense()] if name == "function" else []
    model = helper.make_model(
        _GRAPHS[name](),
        ir_version=9,
        opset_imports=[_OPSET, helper.make_opsetid(_DOMAIN, 1)] if functions else [_OPSET],
        functions=functions,
        producer_name="viewer",
        doc_string=f"{SAMPLES[name].description} The weights are not trained.",
    )
    data: bytes = model.SerializeToString()
    return data


def _node(name: str, op_type: str, inputs: str, outputs: str, **attributes: Any) -> NodeProto:
    return helper.make_node(op_type, inputs.split(), outputs.split(), name, **attributes)


def _layer(op_type: str, name: str, source: str, result: str, **attributes: Any) -> NodeProto:
    return _node(name, op_type, f"{source} {name}.weight {name}.bias", result, **attributes)


def _port(name: str, *shape: int | str | None, dtype: int = TensorProto.FLOAT) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, dtype, shape)


def _weight(name: str, *shape: int) -> TensorProto:
    random = np.random.default_rng(zlib.crc32(name.encode()))
    array = random.normal(scale=1 / math.sqrt(math.prod(shape[1:]) or 1), size=shape)
    return numpy_helper.from_array(array.astype(np.float32), name)


def _constant(name: str, value: float | Sequence[int]) -> TensorProto:
    dtype = np.float32 if isinstance(value, float) else np.int64
    return numpy_helper.from_array(np.array(value, dtype), name)


def _conv() -> GraphProto:
    conv = partial(_layer, "Conv", kernel_shape=[3, 3], pads=[1, 1, 1, 1])
    nodes = [
        conv("stem", "image", "stem_out"),
        _node("stem_relu", "Relu", "stem_out", "features"),
        _node("pool", "MaxPool", "features", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        conv("conv1", "pooled", "conv1_out"),
        _node("relu1", "Relu", "conv1_out", "hidden"),
        conv("conv2", "hidden", "residual"),
        _node("skip", "Add", "residual pooled", "sum"),
        _node("relu2", "Relu", "sum", "block_out"),
        _node("average", "GlobalAveragePool", "block_out", "averaged"),
        _node("flatten", "Flatten", "averaged", "embedding"),
        _node("head", "Gemm", "embedding head.weight head.bias", "logits", transB=1),
        _node("softmax", "Softmax", "logits", "probabilities", axis=1),
    ]
    weights = [_weight("head.weight", 10, 16), _weight("head.bias", 10)]
    for name, channels in (("stem", 3), ("conv1", 16), ("conv2", 16)):
        weights += [_weight(f"{name}.weight", 16, channels, 3, 3), _weight(f"{name}.bias", 16)]
    inputs, outputs = [_port("image", "batch", 3, 32, 32)], [_port("probabilities", "batch", 10)]
    return helper.make_graph(nodes, "classifier", inputs, outputs, weights)


def _if() -> GraphProto:
    keep = helper.make_graph(
        [_node("keep", "Identity", "centred", "kept")], "keep", [], [_port("kept", "batch", "samples")]
    )
    resample = helper.make_graph(
        [
            _node("ratio", "Div", "sample_rate target_rate", "step"),
            _node("as_list", "Unsqueeze", "step start", "steps"),
            _node("decimate", "Slice", "centred start end time_axis steps", "resampled"),
        ],
        "resample",
        [],
        [_port("resampled", "batch", None)],
        [_constant("start", [0]), _constant("end", [2**63 - 1])],
    )
    nodes = [
        _node("mean", "ReduceMean", "audio time_axis", "offset"),
        _node("centre", "Sub", "audio offset", "centred"),
        _node("check_rate", "Equal", "sample_rate target_rate", "is_16k"),
        _node("match_rate", "If", "is_16k", "audio_16k", then_branch=keep, else_branch=resample),
        _node("limit", "Tanh", "audio_16k", "signal"),
    ]
    inputs = [_port("audio", "batch", "samples"), _port("sample_rate", dtype=_INT64)]
    constants = [_constant("target_rate", 16000), _constant("time_axis", [1])]
    return helper.make_graph(nodes, "front_end", inputs, [_port("signal", "batch", None)], constants)


def _loop() -> GraphProto:
    body = helper.make_graph(
        [
            _node("apply", "MatMul", "matrix vector", "product"),
            _node("length", "ReduceL2", "product", "norm", keepdims=0),
            _node("normalise", "Div", "product norm", "next_vector"),
            _node("difference", "Sub", "next_vector vector", "delta"),
            _node("distance", "ReduceL2", "delta", "change", keepdims=0),
            _node("check", "Greater", "change tolerance", "keep_going"),
        ],
        "step",
        [_port("iteration", dtype=_INT64), _port("going", dtype=_BOOL), _port("vector", 8)],
        [_port("keep_going", dtype=_BOOL), _port("next_vector", 8), _port("change")],
    )
    nodes = [_node("iterate", "Loop", "max_steps start guess", "eigenvector changes", body=body)]
    start = numpy_helper.from_array(np.array(True), "start")
    return helper.make_graph(
        nodes,
        "power_iteration",
        [_port("matrix", 8, 8), _port("guess", 8)],
        [_port("eigenvector", 8), _port("changes", "steps")],
        [_constant("max_steps", 100), start, _constant("tolerance", 1e-5)],
    )


def _cell(input_size: int) -> GraphProto:
    return helper.make_graph(
        [
            _node("project", "MatMul", "frame input_weight", "from_input"),
            _node("recur", "MatMul", "state state_weight", "from_state"),
            _node("combine", "Add", "from_input from_state", "combined"),
            _node("activate", "Tanh", "combined", "next_state"),
            _node("emit", "Identity", "next_state", "frame_out"),
        ],
        "cell",
        [_port("state", "batch", 16), _port("frame", "batch", input_size)],
        [_port("next_state", "batch", 16), _port("frame_out", "batch", 16)],
        [_weight("input_weight", input_size, 16), _weight("state_weight", 16, 16)],
    )


def _scan_node(inputs: str, outputs: str, input_size: int) -> NodeProto:
    return _node("over_time", "Scan", inputs, outputs, body=_cell(input_size), num_scan_inputs=1)


def _scan() -> GraphProto:
    nodes = [
        _scan_node("initial_state frames", "final_state states", 8),
        _node("read_out", "MatMul", "states output_weight", "scores"),
    ]
    return helper.make_graph(
        nodes,
        "recurrent",
        [_port("frames", "time", "batch", 8), _port("initial_state", "batch", 16)],
        [_port("scores", "time", "batch", 4), _port("final_state", "batch", 16)],
        [_weight("output_weight", 16, 4)],
    )


def _dense() -> FunctionProto:
    activate = _node("activate", "LeakyRelu", "shifted", "y")
    activate.attribute.add(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT)
    nodes = [
        _node("project", "MatMul", "x weight", "projected"),
        _node("shift", "Add", "projected bias", "shifted"),
        activate,
    ]
    return helper.make_function(
        _DOMAIN,
        "Dense",
        ["x", "weight", "bias"],
        ["y"],
        nodes,
        [_OPSET],
        attribute_protos=[helper.make_attribute("slope", 0.01)],
        doc_string="A linear layer followed by a leaky ReLU.",
    )


def _function() -> GraphProto:
    dense = partial(_layer, "Dense", domain=_DOMAIN)
    nodes = [
        dense("expand", "features", "wide"),
        dense("narrow", "wide", "code", slope=0.2),
        dense("head", "code", "logits", slope=1.0),
        _node("softmax", "Softmax", "logits", "probabilities", axis=1),
    ]
    weights = []
    for name, size_in, size_out in (("expand", 20, 64), ("narrow", 64, 32), ("head", 32, 5)):
        weights += [_weight(f"{name}.weight", size_in, size_out), _weight(f"{name}.bias", size_out)]
    inputs, outputs = [_port("features", "batch", 20)], [_port("probabilities", "batch", 5)]
    return helper.make_graph(nodes, "perceptron", inputs, outputs, weights)


def _nested() -> GraphProto:
    sequence = ("time", "batch", 16)
    one_pass = helper.make_graph(
        [
            _scan_node("initial_state draft", "last_state update", 16),
            _node("add_update", "Add", "draft update", "next_draft"),
            _node("go_on", "Identity", "going", "keep_going"),
        ],
        "one_pass",
        [_port("pass", dtype=_INT64), _port("going", dtype=_BOOL), _port("draft", *sequence)],
        [_port("keep_going", dtype=_BOOL), _port("next_draft", *sequence)],
    )
    repeat = helper.make_node("Loop", ["passes", "", "embedded"], ["refined"], "repeat", body=one_pass)
    refine = helper.make_graph([repeat], "refine", [], [_port("refined", *sequence)])
    skip = helper.make_graph(
        [_node("keep", "Identity", "embedded", "kept")], "skip", [], [_port("kept", *sequence)]
    )
    nodes = [
        _node("embed", "MatMul", "frames embed_weight", "embedded"),
        _node("check_passes", "Greater", "passes zero", "has_passes"),
        _node("maybe_refine", "If", "has_passes", "encoded", then_branch=refine, else_branch=skip),
        _node("softmax", "Softmax", "encoded", "probabilities"),
    ]
    inputs = [
        _port("frames", "time", "batch", 8),
        _port("initial_state", "batch", 16),
        _port("passes", dtype=_INT64),
    ]
    constants = [_weight("embed_weight", 8, 16), _constant("zero", 0)]
    return helper.make_graph(nodes, "refiner", inputs, [_port("probabilities", *sequence)], constants)


_GRAPHS = {
    "conv": _conv,
    "if": _if,
    "loop": _loop,
    "scan": _scan,
    "function": _function,
    "nested": _nested,
}
