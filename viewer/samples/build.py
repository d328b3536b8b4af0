"""Build the sample models."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    NodeProto,
    TensorProto,
    helper,
    numpy_helper,
)

from viewer.errors import ViewerError
from viewer.samples import SAMPLES, networks
from viewer.samples.parts import constant, port, weight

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
    weights = [weight("head.weight", 10, 16), weight("head.bias", 10)]
    for name, channels in (("stem", 3), ("conv1", 16), ("conv2", 16)):
        weights += [weight(f"{name}.weight", 16, channels, 3, 3), weight(f"{name}.bias", 16)]
    inputs, outputs = [port("image", "batch", 3, 32, 32)], [port("probabilities", "batch", 10)]
    return helper.make_graph(nodes, "classifier", inputs, outputs, weights)


def _if() -> GraphProto:
    keep = helper.make_graph(
        [_node("keep", "Identity", "centred", "kept")], "keep", [], [port("kept", "batch", "samples")]
    )
    resample = helper.make_graph(
        [
            _node("ratio", "Div", "sample_rate target_rate", "step"),
            _node("as_list", "Unsqueeze", "step start", "steps"),
            _node("decimate", "Slice", "centred start end time_axis steps", "resampled"),
        ],
        "resample",
        [],
        [port("resampled", "batch", None)],
        [constant("start", [0]), constant("end", [2**63 - 1])],
    )
    nodes = [
        _node("mean", "ReduceMean", "audio time_axis", "offset"),
        _node("centre", "Sub", "audio offset", "centred"),
        _node("check_rate", "Equal", "sample_rate target_rate", "is_16k"),
        _node("match_rate", "If", "is_16k", "audio_16k", then_branch=keep, else_branch=resample),
        _node("limit", "Tanh", "audio_16k", "signal"),
    ]
    inputs = [port("audio", "batch", "samples"), port("sample_rate", dtype=_INT64)]
    constants = [constant("target_rate", 16000), constant("time_axis", [1])]
    return helper.make_graph(nodes, "front_end", inputs, [port("signal", "batch", None)], constants)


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
        [port("iteration", dtype=_INT64), port("going", dtype=_BOOL), port("vector", 8)],
        [port("keep_going", dtype=_BOOL), port("next_vector", 8), port("change")],
    )
    nodes = [_node("iterate", "Loop", "max_steps start guess", "eigenvector changes", body=body)]
    start = numpy_helper.from_array(np.array(True), "start")
    return helper.make_graph(
        nodes,
        "power_iteration",
        [port("matrix", 8, 8), port("guess", 8)],
        [port("eigenvector", 8), port("changes", "steps")],
        [constant("max_steps", 100), start, constant("tolerance", 1e-5)],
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
        [port("state", "batch", 16), port("frame", "batch", input_size)],
        [port("next_state", "batch", 16), port("frame_out", "batch", 16)],
        [weight("input_weight", input_size, 16), weight("state_weight", 16, 16)],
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
        [port("frames", "time", "batch", 8), port("initial_state", "batch", 16)],
        [port("scores", "time", "batch", 4), port("final_state", "batch", 16)],
        [weight("output_weight", 16, 4)],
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
        weights += [weight(f"{name}.weight", size_in, size_out), weight(f"{name}.bias", size_out)]
    inputs, outputs = [port("features", "batch", 20)], [port("probabilities", "batch", 5)]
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
        [port("pass", dtype=_INT64), port("going", dtype=_BOOL), port("draft", *sequence)],
        [port("keep_going", dtype=_BOOL), port("next_draft", *sequence)],
    )
    repeat = helper.make_node("Loop", ["passes", "", "embedded"], ["refined"], "repeat", body=one_pass)
    refine = helper.make_graph([repeat], "refine", [], [port("refined", *sequence)])
    skip = helper.make_graph(
        [_node("keep", "Identity", "embedded", "kept")], "skip", [], [port("kept", *sequence)]
    )
    nodes = [
        _node("embed", "MatMul", "frames embed_weight", "embedded"),
        _node("check_passes", "Greater", "passes zero", "has_passes"),
        _node("maybe_refine", "If", "has_passes", "encoded", then_branch=refine, else_branch=skip),
        _node("softmax", "Softmax", "encoded", "probabilities"),
    ]
    inputs = [
        port("frames", "time", "batch", 8),
        port("initial_state", "batch", 16),
        port("passes", dtype=_INT64),
    ]
    constants = [weight("embed_weight", 8, 16), constant("zero", 0)]
    return helper.make_graph(nodes, "refiner", inputs, [port("probabilities", *sequence)], constants)


_GRAPHS = {
    "resnet": networks.resnet,
    "unet": networks.unet,
    "decoder": networks.decoder,
    "conv": _conv,
    "if": _if,
    "loop": _loop,
    "scan": _scan,
    "function": _function,
    "nested": _nested,
}
