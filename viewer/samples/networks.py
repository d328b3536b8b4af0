"""Narrow versions of well-known networks, with node names as PyTorch's exporter writes them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper

from viewer.samples.parts import constant, port, weight

_WIDTH, _HEADS, _LAYERS, _VOCABULARY, _POSITIONS = 64, 4, 4, 256, 512


class _Network:
    """Collects the nodes and weights of a graph. Each method returns the name of the value that it adds."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._tensors: list[TensorProto] = []
        self._scope: list[str] = []
        self._used: Counter[str] = Counter()

    @contextmanager
    def module(self, name: str) -> Iterator[None]:
        self._scope.append(name)
        yield
        self._scope.pop()

    def op(self, op_type: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        name = self._unique(op_type)
        output = output or f"{name}_output_0"
        self._nodes.append(helper.make_node(op_type, inputs, [output], name, **attributes))
        return output

    def weight(self, name: str, *shape: int) -> str:
        self._tensors.append(weight(".".join([*self._scope, name]), *shape))
        return self._tensors[-1].name

    def constant(self, value: float | Sequence[int]) -> str:
        self._tensors.append(constant(self._unique("Constant"), value))
        return self._tensors[-1].name

    def conv(self, name: str, x: str, channels: int, filters: int, kernel: int = 3, stride: int = 1) -> str:
        with self.module(name):
            weights = self.weight("weight", filters, channels, kernel, kernel), self.weight("bias", filters)
            pads = [kernel // 2] * 4
            return self.op("Conv", x, *weights, kernel_shape=[kernel] * 2, pads=pads, strides=[stride] * 2)

    def linear(self, name: str, x: str, features: int, outputs: int, output: str = "") -> str:
        with self.module(name):
            return self.op("MatMul", x, self.weight("weight", features, outputs), output=output)

    def norm(self, name: str, x: str) -> str:
        with self.module(name):
            return self.op(
                "LayerNormalization", x, self.weight("weight", _WIDTH), self.weight("bias", _WIDTH)
            )

    def graph(self, name: str, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]) -> GraphProto:
        return helper.make_graph(self._nodes, name, inputs, outputs, self._tensors)

    def _unique(self, word: str) -> str:
        name = "/".join(["", *self._scope, word])
        self._used[name] += 1
        return name if self._used[name] == 1 else f"{name}_{self._used[name] - 1}"


def resnet() -> GraphProto:
    """Build ResNet-18 with an eighth of its channels."""
    net, channels = _Network(), 8
    x = net.op("Relu", net.conv("conv1", "image", 3, channels, kernel=7, stride=2))
    x = net.op("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    for stage, filters in enumerate((8, 16, 32, 64), 1):
        for block in range(2):
            with net.module(f"layer{stage}"), net.module(f"layer{stage}.{block}"):
                stride = filters // channels
                y = net.op("Relu", net.conv("conv1", x, channels, filters, stride=stride))
                y = net.conv("conv2", y, filters, filters)
                if stride > 1:
                    x = net.conv("downsample", x, channels, filters, kernel=1, stride=stride)
                x, channels = net.op("Relu", net.op("Add", y, x)), filters
    x = net.op("Flatten", net.op("GlobalAveragePool", x))
    with net.module("fc"):
        net.op(
            "Gemm", x, net.weight("weight", 10, channels), net.weight("bias", 10), output="logits", transB=1
        )
    return net.graph("resnet", [port("image", "batch", 3, 224, 224)], [port("logits", "batch", 10)])


def unet() -> GraphProto:
    net = _Network()

    def double_conv(x: str, channels: int, filters: int) -> str:
        x = net.op("Relu", net.conv("conv1", x, channels, filters))
        return net.op("Relu", net.conv("conv2", x, filters, filters))

    with net.module("stem"):
        skips = [double_conv("image", 3, 8)]
    for level, channels in enumerate((8, 16, 32), 1):
        with net.module(f"down{level}"):
            pooled = net.op("MaxPool", skips[-1], kernel_shape=[2, 2], strides=[2, 2])
            skips.append(double_conv(pooled, channels, 2 * channels))
    x = skips.pop()
    for level, filters in enumerate((32, 16, 8), 1):
        with net.module(f"up{level}"):
            kernel = net.weight("weight", 2 * filters, filters, 2, 2)
            x = net.op("ConvTranspose", x, kernel, kernel_shape=[2, 2], strides=[2, 2])
            x = double_conv(net.op("Concat", skips.pop(), x, axis=1), 2 * filters, filters)
    net.op("Sigmoid", net.conv("head", x, 8, 1, kernel=1), output="mask")
    size = "height", "width"
    return net.graph("unet", [port("image", "batch", 3, *size)], [port("mask", "batch", 1, *size)])


def decoder() -> GraphProto:
    """Build a GPT-style decoder with learned positions and a KV cache."""
    net = _Network()
    caches = [f"{layer}.{part}" for layer in range(_LAYERS) for part in ("key", "value")]
    past = net.op("Squeeze", net.op("Shape", "past_key_values.0.key", start=2, end=3))
    total = net.op("Add", past, net.op("Squeeze", net.op("Shape", "input_ids", start=1)))
    with net.module("embeddings"):
        tokens = net.op("Gather", net.weight("tokens", _VOCABULARY, _WIDTH), "input_ids")
        positions = net.op("Range", past, total, net.constant(1))
        x = net.op("Add", tokens, net.op("Gather", net.weight("positions", _POSITIONS, _WIDTH), positions))
    with net.module("mask"):
        queries, keys = (net.op("Range", start, total, net.constant(1)) for start in (past, net.constant(0)))
        is_visible = net.op("LessOrEqual", keys, net.op("Unsqueeze", queries, net.constant([1])))
        mask = net.op("Where", is_visible, net.constant(0.0), net.constant(-1e9))
    for layer in range(_LAYERS):
        with net.module(f"layers.{layer}"):
            x = net.op("Add", x, _attention(net, net.norm("attention_norm", x), mask, layer))
            normed = net.norm("mlp_norm", x)
            with net.module("mlp"):
                hidden = net.op("Relu", net.linear("up_proj", normed, _WIDTH, 4 * _WIDTH))
                y = net.linear("down_proj", hidden, 4 * _WIDTH, _WIDTH)
            x = net.op("Add", x, y)
    net.linear("lm_head", net.norm("norm", x), _WIDTH, _VOCABULARY, output="logits")
    size = _WIDTH // _HEADS
    inputs = [port("input_ids", "batch", "sequence", dtype=TensorProto.INT64)]
    inputs += [port(f"past_key_values.{each}", "batch", _HEADS, "past", size) for each in caches]
    outputs = [port("logits", "batch", "sequence", _VOCABULARY)]
    outputs += [port(f"present.{each}", "batch", _HEADS, "past + sequence", size) for each in caches]
    return net.graph("decoder", inputs, outputs)


def _attention(net: _Network, x: str, mask: str, layer: int) -> str:
    size = _WIDTH // _HEADS

    def heads(name: str) -> str:
        split = net.op("Reshape", net.linear(name, x, _WIDTH, _WIDTH), net.constant([0, 0, _HEADS, size]))
        return net.op("Transpose", split, perm=[0, 2, 1, 3])

    def cached(part: str) -> str:
        past, new = f"past_key_values.{layer}.{part}", heads(f"{part[0]}_proj")
        return net.op("Concat", past, new, axis=2, output=f"present.{layer}.{part}")

    with net.module("self_attn"):
        query, key, value = heads("q_proj"), cached("key"), cached("value")
        scores = net.op("MatMul", query, net.op("Transpose", key, perm=[0, 1, 3, 2]))
        scores = net.op("Add", net.op("Div", scores, net.constant(math.sqrt(size))), mask)
        mixed = net.op("MatMul", net.op("Softmax", scores, axis=-1), value)
        joined = net.op(
            "Reshape", net.op("Transpose", mixed, perm=[0, 2, 1, 3]), net.constant([0, 0, _WIDTH])
        )
        return net.linear("o_proj", joined, _WIDTH, _WIDTH)
