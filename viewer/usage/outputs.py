"""Tells what each output last passed through: a Softmax, a Sigmoid, or neither."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from viewer.ir import Graph, Node, Value
from viewer.ir.caches import find_kv_cache
from viewer.ir.constants import constant_data, skip_copies
from viewer.ir.text import list_text
from viewer.shapes import Shapes
from viewer.usage.facts import Fact

_ACTIVATIONS = frozenset({"Softmax", "LogSoftmax", "Sigmoid", "QLinearSoftmax", "QLinearSigmoid"})
_LINEAR = frozenset({"Conv", "ConvTranspose", "Gemm", "MatMul", "QLinearConv", "QLinearMatMul"})
_KEEPS_ALL = frozenset(
    {"Identity", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten", "Cast", "ZipMap"}
    | {"QuantizeLinear", "DequantizeLinear"}
)
_SELECTS = frozenset({"Slice", "Gather", "Split"})
_CLASSIFIERS = frozenset({"LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier"})
_TRANSFORMS = {"SOFTMAX": "Softmax", "LOGISTIC": "Sigmoid"}
_LOGITS = "nothing"
_MOST_STEPS, _MOST_LISTED, _MOST_ROWS = 200, 3, 8


def output_facts(main: Graph, shapes: Shapes) -> Iterator[Fact]:
    cache = find_kv_cache(main)
    cached = {each.present for each in cache.tensors} if cache else set()
    names: dict[str, list[str]] = {}
    for value in main.outputs:
        known = shapes.of(value)
        is_real = known is not None and (known.kind != "tensor" or "float" in (known.dtype or ""))
        if is_real and value not in cached and not value.name.startswith("present"):
            names.setdefault(_described(value, shapes), []).append(value.name)
    names.pop("", None)
    for text, held in list(names.items())[:_MOST_ROWS]:
        yield Fact("output", list_text(held, _MOST_LISTED), text, "graph")


def _described(value: Value, shapes: Shapes) -> str:
    last = (tracer := _Tracer(shapes)).last(value)
    if not last or "" in last:
        return ""
    if len(last) > 1 and tracer.has_branches:
        return f"Depends on the branch that runs: {' or '.join(map(_word, last))}"
    if len(last) > 1:
        return "Mixed: " + (_ranges(value, shapes) or _parts(last))
    if last[0] == _LOGITS:
        return "No Softmax or Sigmoid after the last linear layer, so any class scores are logits"
    return f"Last passed through {last[0]}"


def _word(last: str) -> str:
    return "no activation" if last == _LOGITS else last


def _parts(last: list[str]) -> str:
    return "its parts last passed through " + list_text([_word(each) for each in last], _MOST_LISTED)


def _ranges(value: Value, shapes: Shapes) -> str:
    """Say which indices come from where, if the output is a Concat of parts with known sizes."""
    joined = skip_copies(value, _MOST_STEPS)
    node = joined.producer if joined else None
    if node is None or node.op_type != "Concat" or not isinstance(axis := node.setting("axis"), int):
        return ""
    parts, start, words = [], 0, list[str]()
    for part in filter(None, node.inputs):
        shape = (known.shape or ()) if (known := shapes.of(part)) else ()
        last = _Tracer(shapes).last(part)
        if len(last) != 1 or not -len(shape) <= axis < len(shape) or not isinstance(size := shape[axis], int):
            return ""
        parts += [(last[0], size)] if size else []
    for name, alike in groupby(parts, lambda part: part[0]):
        end = start + sum(size for _, size in alike)
        span = f"{start} to {end - 1}" if end - start > 1 else str(start)
        words.append(f"{span} {'' if words else 'last passed '}through {_word(name)}")
        start = end
    return f"on axis {axis}, {list_text(words, _MOST_LISTED)}"


class _Tracer:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes, self._steps = shapes, _MOST_STEPS
        self.has_branches = False
        """Whether it met an If whose branches end differently."""

    def last(self, value: Value | None) -> list[str]:
        """List what last changed each part of a value. An empty name stands for a part that is not known."""
        self._steps -= 1
        if value is None or (node := value.producer) is None or self._steps < 0:
            return [""]
        op_type, slot = node.op_type, node.outputs.index(value)
        if bodies := [node.function] if node.function else node.subgraphs if op_type == "If" else ():
            ends = [self.last(next(iter(body.outputs[slot:]), None)) for body in bodies]
            self.has_branches |= ends[0] != ends[-1]
            return list(dict.fromkeys(name for end in ends for name in end))
        if op_type in _CLASSIFIERS:
            transform = str(node.setting("post_transform", "NONE"))
            return [f"{op_type}, with post_transform {_TRANSFORMS.get(transform, transform)}"]
        if node.domain not in ("", "ai.onnx.ml", "com.microsoft"):
            return [f"{node.domain}.{op_type}"]
        if op_type == "Concat":
            return self._of_all(node.inputs)
        if op_type in _KEEPS_ALL and (op_type != "Cast" or self._is_float(node.input(0))):
            return self.last(node.input(0))
        if op_type in _SELECTS:
            # Which of several parts it selects is not followed.
            return last if len(last := self.last(node.input(0))) == 1 and last[0] else [op_type]
        if op_type in _ACTIVATIONS:
            return [op_type.removeprefix("QLinear")]
        if op_type in _LINEAR:
            # A weighted sum of probabilities, such as an expected value, holds no logits.
            return [f"Softmax and then {op_type}" if any(map(_is_softmax, node.inputs)) else _LOGITS]
        return [self._after(node)]

    def _of_all(self, values: list[Value | None]) -> list[str]:
        return list(dict.fromkeys(name for each in values for name in self.last(each)))

    def _is_float(self, value: Value | None) -> bool:
        known = self._shapes.of(value) if value else None
        return known is not None and "float" in (known.dtype or "")

    def _after(self, node: Node) -> str:
        """Name an operator. Look one step further back, for a bias or for scaled probabilities."""
        varying = [each for each in node.inputs if each and not _is_stored(each)]
        before = self.last(varying[0]) if len(varying) == 1 else []
        if before == [_LOGITS] and node.op_type == "Add":
            return _LOGITS
        # A subgraph may take its result from any value around it.
        is_activation = len(before) == 1 and before[0] in _ACTIVATIONS and not node.subgraphs
        return f"{before[0]} and then {node.op_type}" if is_activation else node.op_type


def _is_softmax(value: Value | None) -> bool:
    made = skip_copies(value, _MOST_STEPS, _KEEPS_ALL | _SELECTS)
    return bool(made and made.producer and made.producer.op_type in ("Softmax", "QLinearSoftmax"))


def _is_stored(value: Value) -> bool:
    stored = skip_copies(value, _MOST_LISTED, _KEEPS_ALL)
    return stored is not None and constant_data(stored, defaults="always") is not None
