"""Models made to measure. Run as `python -m bench.generated NAME PATH`."""

import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper

_FLOAT = TensorProto.FLOAT
_NODES_A_LAYER = 30
_WEIGHTS_A_LAYER = 7


class Builder:
    """Every value is [batch, length, width], so any two may be combined."""

    def __init__(self, width: int = 8) -> None:
        self.width = width
        self.graph = onnx.GraphProto(name="generated")
        self.weights: list[str] = []
        self._scope, self._count = "", 0

    def enter(self, scope: str) -> None:
        self._scope, self._count = scope, 0

    def input(self, name: str = "x") -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, _FLOAT, ["batch", "length", self.width]))
        return name

    def output(self, name: str) -> None:
        self.graph.output.append(helper.make_tensor_value_info(name, _FLOAT, None))

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        self._count += 1
        name = f"{self._scope}/{op}_{self._count}" if self._scope else f"{op}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op, inputs, [f"{name}_output"], name, **attributes))
        return f"{name}_output"

    def linear(self, x: str) -> str:
        self.weights.append(f"weight_{len(self.weights)}")
        return self.node("MatMul", x, self.weights[-1])

    def save(self, path: Path, external: bool) -> None:
        """The weights are zeros, left as holes in the file so that they take no room on the disk."""
        size = self.width * self.width * 4
        data = path.with_suffix(".data")
        model = helper.make_model(self.graph, opset_imports=[helper.make_opsetid("", 18)])
        with path.open("wb") as file:
            tensors = [
                TensorProto(name=name, data_type=_FLOAT, dims=[self.width] * 2) for name in self.weights
            ]
            if external:
                for index, tensor in enumerate(tensors):
                    tensor.data_location = TensorProto.EXTERNAL
                    for key, value in (("location", data.name), ("offset", index * size), ("length", size)):
                        tensor.external_data.add(key=key, value=str(value))
                model.graph.initializer.extend(tensors)
                file.write(model.SerializeToString())
                with data.open("wb") as holes:
                    holes.truncate(size * len(tensors))
                return
            heads = [tensor.SerializeToString() + _field(9, size) for tensor in tensors]
            heads = [_field(5, len(head) + size) + head for head in heads]
            graph = model.graph.SerializeToString()
            model.ClearField("graph")
            length = len(graph) + sum(len(head) + size for head in heads)
            file.write(model.SerializeToString() + _field(7, length) + graph)
            for head in heads:
                file.write(head)
                file.seek(size, 1)
            file.truncate()


def _field(number: int, length: int) -> bytes:
    """The start of a protobuf field of this many bytes."""
    start = [number << 3 | 2]
    while length > 127:
        start.append(length & 127 | 128)
        length >>= 7
    return bytes([*start, length])


def _norm(net: Builder, x: str) -> str:
    mean = net.node("ReduceMean", net.node("Mul", x, x))
    return net.node("Mul", x, net.node("Reciprocal", net.node("Sqrt", mean)))


def _mlp(net: Builder, x: str) -> str:
    gate = net.linear(x)
    return net.linear(net.node("Mul", net.node("Mul", gate, net.node("Sigmoid", gate)), net.linear(x)))


def _transformer(layers: int, width: int = 8) -> Builder:
    net = Builder(width)
    x, position = net.input(), net.input("position")
    for layer in range(layers):
        net.enter(f"/model/layers.{layer}/input_norm")
        normed = _norm(net, x)
        net.enter(f"/model/layers.{layer}/attention")
        query, key = (net.node("Mul", net.linear(normed), position) for _ in range(2))
        scores = net.node("MatMul", query, net.node("Transpose", key, perm=[0, 2, 1]))
        shares = net.node("Softmax", net.node("Tanh", scores), axis=-1)
        attended = net.node("Add", x, net.linear(net.node("MatMul", shares, net.linear(normed))))
        net.enter(f"/model/layers.{layer}/post_norm")
        normed = _norm(net, attended)
        net.enter(f"/model/layers.{layer}/mlp")
        x = net.node("Identity", net.node("Add", attended, _mlp(net, normed)))
    net.output(x)
    return net


def _wide() -> Builder:
    """2,000 branches side by side."""
    net = Builder()
    x = net.input()
    net.output(net.node("Sum", *(net.node("Relu", net.linear(x)) for _ in range(2000))))
    return net


def _hub() -> Builder:
    """One computed value that every step of a chain of 5,000 reads."""
    net, chance = Builder(), random.Random(0)
    x = hub = net.node("Relu", net.input())
    for _ in range(5000):
        x = net.node(chance.choice(["Add", "Mul", "Sub", "Max"]), x, hub)
    net.output(x)
    return net


def _tangle() -> Builder:
    """3,000 nodes that each read two of the 300 before them, so that no cut is narrow."""
    net, chance = Builder(), random.Random(0)
    values = [net.input()]
    for _ in range(3000):
        values.append(net.node(chance.choice(["Add", "Mul", "Sub"]), *chance.choices(values[-300:], k=2)))
    read = {name for node in net.graph.node for name in node.input}
    net.output(net.node("Sum", *(value for value in values if value not in read)))
    return net


def _training() -> Builder:
    """A backward pass over 500 layers, which reads every activation in reverse and gives each gradient."""
    net = Builder()
    activations = [net.input()]
    for _ in range(500):
        activations.append(net.node("Tanh", net.linear(activations[-1])))
    gradient = net.node("Sub", activations[-1], net.input("target"))
    for layer in reversed(range(500)):
        gradient = net.node("Mul", gradient, activations[layer + 1])
        net.output(net.node("MatMul", net.node("Transpose", activations[layer], perm=[0, 2, 1]), gradient))
        gradient = net.node("MatMul", gradient, net.node("Transpose", net.weights[layer]))
    return net


def _experts() -> Builder:
    """Eight layers of 64 experts side by side."""
    net = Builder()
    x = net.input()
    for layer in range(8):
        net.enter(f"/layers.{layer}/router")
        shares, results = net.node("Softmax", net.linear(x)), []
        for expert in range(64):
            net.enter(f"/layers.{layer}/experts.{expert}")
            results.append(net.node("Mul", _mlp(net, x), shares))
        net.enter(f"/layers.{layer}")
        x = net.node("Sum", x, *results)
    net.output(x)
    return net


def _inputs() -> Builder:
    net = Builder()
    features = [net.node("Relu", net.linear(net.input(f"feature_{index}"))) for index in range(1000)]
    net.output(net.node("Concat", *features, axis=-1))
    return net


def _weighing(gigabytes: float) -> Builder:
    layers = 32
    return _transformer(layers, int((gigabytes * 1e9 / (layers * _WEIGHTS_A_LAYER * 4)) ** 0.5))


BUILDERS: dict[str, Callable[[], Builder]] = {
    "inside_tiny": partial(_weighing, 0.001),
    "inside_2GB": partial(_weighing, 2),
    "external_tiny": partial(_weighing, 0.001),
    "external_20GB": partial(_weighing, 20),
    "layers": partial(_transformer, 4),
    "nodes_18k": partial(_transformer, 18_000 // _NODES_A_LAYER),
    "nodes_20k": partial(_transformer, 20_000 // _NODES_A_LAYER),
    "nodes_25k": partial(_transformer, 25_000 // _NODES_A_LAYER),
    "nodes_100k": partial(_transformer, 100_000 // _NODES_A_LAYER),
    "nodes_180k": partial(_transformer, 180_000 // _NODES_A_LAYER),
    "nodes_1m": partial(_transformer, 1_000_000 // _NODES_A_LAYER),
    "wide": _wide,
    "hub": _hub,
    "tangle": _tangle,
    "training": _training,
    "experts": _experts,
    "inputs": _inputs,
}

if __name__ == "__main__":
    BUILDERS[sys.argv[1]]().save(Path(sys.argv[2]), external=sys.argv[1].startswith("external"))
