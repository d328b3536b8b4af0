"""Models that have N of one kind of part. Run as `python -m bench.growth_models KIND N FOLDER`.

It writes new.onnx, and old.onnx, in which the stored numbers differ. `--convert` adds converted.ort.
"""

import os
import random
import struct
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper

_FLOAT, _WIDTH = TensorProto.FLOAT, 8
_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]


class _Net:
    """A chain of nodes from the input x. Every value is [1, 8, 8], and `last` is the latest."""

    def __init__(self, seed: int) -> None:
        self.model = onnx.ModelProto(ir_version=8, opset_import=_OPSETS, graph={"name": "generated"})
        self.graph, self._chance = self.model.graph, random.Random(seed)
        self.last = self.input("x")
        self.step("MatMul", self.weight(_WIDTH, _WIDTH), name="first")

    def input(self, name: str, rows: int | str = _WIDTH) -> str:
        self.graph.input.append(_typed(name, rows))
        return name

    def weight(self, *dims: int) -> str:
        count = _WIDTH ** len(dims)
        data = struct.pack(f"<{count}f", *(self._chance.uniform(-0.5, 0.5) for _ in range(count)))
        name = f"weight_{len(self.graph.initializer)}"
        self.graph.initializer.add(name=name, data_type=_FLOAT, dims=dims, raw_data=data)
        return name

    def node(self, op: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{op}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op, inputs, [f"{name}_output"], name, **attributes))
        return f"{name}_output"

    def step(self, op: str, *others: str, **attributes: Any) -> str:
        self.last = self.node(op, self.last, *others, **attributes)
        return self.last


def _typed(name: str, rows: int | str = _WIDTH) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _FLOAT, [1, rows, _WIDTH])


def _ifs(net: _Net, count: int) -> None:
    net.graph.input.append(helper.make_tensor_value_info("flag", TensorProto.BOOL, []))
    for at in range(count):
        branches = {
            side: helper.make_graph(
                [helper.make_node(op, [net.last], [f"{op}_in_{at}"])], side, [], [_typed(f"{op}_in_{at}")]
            )
            for side, op in (("then_branch", "Tanh"), ("else_branch", "Neg"))
        }
        net.last = net.node("If", "flag", **branches)


def _dim_names(net: _Net, count: int) -> None:
    for at in range(count):
        result = net.node("Relu", net.input(f"rows_{at}", f"size_{at}"))
        net.graph.output.append(_typed(result, f"size_{at}"))


def _functions(net: _Net, count: int) -> None:
    body = [helper.make_node("Tanh", ["a"], ["b"])]
    for at in range(count):
        net.model.functions.append(helper.make_function("local", f"F{at}", ["a"], ["b"], body, _OPSETS[:1]))
        net.step(f"F{at}", domain="local")


def _transposes(net: _Net, count: int) -> None:
    """The second half undoes the first, so each pair is adjacent only when the pair inside it has gone."""
    for order in ([1, 2, 0], [2, 0, 1]):
        for _ in range(count // 2):
            net.step("Transpose", perm=order)


def _weights(net: _Net, count: int) -> None:
    for _ in range(count):
        net.step("MatMul", net.weight(_WIDTH, _WIDTH))
        net.step("Add", net.weight(_WIDTH))


def _inputs(net: _Net, count: int) -> None:
    for at in range(count):
        net.step("Max", net.input(f"feature_{at}"))


def _outputs(net: _Net, count: int) -> None:
    for _ in range(count):
        net.graph.output.append(_typed(net.step("Sin")))


def _hub(net: _Net, count: int) -> None:
    hub = net.last
    for at in range(count):
        net.step(("Add", "Min")[at % 2], hub)


def _norms(net: _Net, count: int) -> None:
    """Each LayerNorm is spelled out in nine nodes, and they share their constants."""
    scale, bias = net.weight(_WIDTH), net.weight(_WIDTH)
    for name, number in (("two", 2), ("epsilon", 1e-5)):
        net.graph.initializer.append(helper.make_tensor(name, _FLOAT, [], [number]))
    for _ in range(max(count // 9, 1)):
        centred = net.step("Sub", net.node("ReduceMean", net.last, axes=[-1]))
        variance = net.node("ReduceMean", net.node("Pow", centred, "two"), axes=[-1])
        net.step("Div", net.node("Sqrt", net.node("Add", variance, "epsilon")))
        net.step("Mul", scale)
        net.step("Add", bias)


_KINDS: dict[str, Callable[[_Net, int], None]] = {
    each.__name__[1:]: each
    for each in (_ifs, _dim_names, _functions, _transposes, _weights, _inputs, _outputs, _hub, _norms)
}


def model(kind: str, count: int, seed: int = 0) -> onnx.ModelProto:
    """The kind "mixed" has `count` of every kind, and "plain" of all but Ifs and functions."""
    net = _Net(seed)
    mixes = {"mixed": list(_KINDS), "plain": [each for each in _KINDS if each not in ("ifs", "functions")]}
    for each in mixes.get(kind, [kind]):
        _KINDS[each](net, count)
    net.graph.output.append(_typed(net.step("Abs", name="last")))
    return net.model


def _convert(folder: Path) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(folder / "converted.ort")
    onnxruntime.InferenceSession(folder / "new.onnx", options)


if __name__ == "__main__":
    for seed, name in enumerate(("new.onnx", "old.onnx")):
        onnx.save(model(sys.argv[1], int(sys.argv[2]), seed), Path(sys.argv[3], name))
    if "--convert" in sys.argv:
        _convert(Path(sys.argv[3]))
