"""Find the count and the type of the numbers that a packed weight holds.

The tensor is followed through calls, nested graphs and rearrangements to the operator that unpacks it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from viewer.ir import CallStack, Graph, Model, Node, NodeInstance, Tensor, Value
from viewer.ir.constants import constant_tensor
from viewer.ir.wiring import body_inputs, body_outputs, returned_values

PACKED_DTYPES = ("uint8", "uint32")

_RESHAPING = frozenset({"Flatten", "Reshape", "Squeeze", "Transpose", "Unsqueeze"})
_SELECTING = frozenset({"Gather", "GatherND", "Slice", "Split"})
_MOST_STEPS = 2000
"""The search limit for one tensor. Function calls can multiply its paths without bound."""
_GGUF_BLOCKS = {
    32: {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36, "iq4_nl": 18, "mxfp4": 17},
    64: {"nvfp4": 36, "q2_0": 18},
    128: {"q1_0": 18},
    256: {
        "q2_k": 84,
        "q3_k": 110,
        "q4_k": 144,
        "q5_k": 176,
        "q6_k": 210,
        "q8_k": 292,
        "iq1_s": 50,
        "iq1_m": 56,
        "iq2_xxs": 66,
        "iq2_xs": 74,
        "iq2_s": 82,
        "iq3_xxs": 98,
        "iq3_s": 110,
        "iq4_xs": 136,
        "tq1_0": 54,
        "tq2_0": 66,
    },
}
"""For each block size in numbers, the size in bytes of one block of each GGUF format."""


class CarriedTensor(NamedTuple):
    """A value that holds a stored tensor's elements."""

    value: Value
    calls: CallStack
    is_whole: bool = True
    """Whether the value holds all of the tensor's elements and no others."""
    keeps_shape: bool = True


class Unpacked(NamedTuple):
    elements: int
    dtype: str
    """The type of the packed numbers, such as `int4`, `nf4` or `q5_0`."""
    shape: tuple[int, ...] | None
    """The shape without blocks and padding, if the consumer states it."""


class Unpacking:
    def __init__(self, model: Model) -> None:
        self._model = model

    def unpacked(self, tensor: Tensor, starts: list[CarriedTensor]) -> Unpacked | None:
        """Describe the numbers that the tensor unpacks to, or return None if no node unpacks it."""
        queue, seen = list(starts), set(starts)
        for step, flow in enumerate(queue):
            if step > _MOST_STEPS:
                break
            for node, slot in flow.value.uses:
                consumer = Consumer(node, slot, flow.calls, tensor, flow.keeps_shape)
                if node.function is None and (found := _packing(consumer)):
                    total = found.total if flow.is_whole else 0
                    count = total or tensor.count * found.numbers // found.stored
                    return Unpacked(count or tensor.count, found.dtype, found.shape if total else None)
            for following in self._after(flow):
                if following not in seen:
                    seen.add(following)
                    queue.append(following)
        return None

    def calls_to(self, graph: Graph) -> CallStack:
        """Return the first call stack that reaches the graph. A function's attributes come from its calls."""
        calls: list[Node] = []
        while (call := self._first_calls.get(graph.top)) and call not in calls:
            calls.append(call)
            graph = call.graph
        return tuple(reversed(calls))

    @cached_property
    def _first_calls(self) -> dict[Graph, Node]:
        return {node.function: node for node in reversed(self._model.nodes) if node.function}

    @cached_property
    def _exits(self) -> dict[Value, list[tuple[Graph, int]]]:
        return returned_values(self._model)

    def _after(self, flow: CarriedTensor) -> Iterator[CarriedTensor]:
        for node, slot in flow.value.uses:
            yield from _through(node, slot, flow)
        for graph, slot in self._exits.get(flow.value, ()):
            if graph.kind == "function" and flow.calls:
                yield from _result(flow.calls[-1], slot, flow._replace(calls=flow.calls[:-1]))
            elif graph.parent and (binding := body_outputs(graph)[slot]).role in ("result", "carried"):
                yield from _result(graph.parent, binding.slot, flow)


def _through(node: Node, slot: int, flow: CarriedTensor) -> Iterator[CarriedTensor]:
    part = flow._replace(is_whole=False, keeps_shape=False)
    if node.function is not None:
        if slot < len(node.function.inputs) and node not in flow.calls:
            yield flow._replace(value=node.function.inputs[slot], calls=(*flow.calls, node))
    elif node.subgraphs:
        for body in node.subgraphs:
            for value, binding in zip(body.inputs, body_inputs(body), strict=True):
                if binding.slot == slot:
                    yield (part if binding.role == "scanned" else flow)._replace(value=value)
    elif not node.domain and (slot == 0 or node.op_type == "Concat"):
        if node.op_type == "Identity":
            yield from _result(node, 0, flow)
        elif node.op_type in _RESHAPING:
            yield from _result(node, 0, flow._replace(keeps_shape=False))
        elif node.op_type in _SELECTING or node.op_type == "Concat":
            yield from (part._replace(value=value) for value in node.outputs if value)


def _result(node: Node, slot: int | None, flow: CarriedTensor) -> Iterator[CarriedTensor]:
    if slot is not None and slot < len(node.outputs) and (value := node.outputs[slot]):
        yield flow._replace(value=value)


class Packing(NamedTuple):
    """A packing ratio: `stored` elements, padding included, hold `numbers` numbers."""

    dtype: str
    numbers: int
    stored: int
    total: int = 0
    """The count of numbers in the whole operand if the node states it, or else 0."""
    shape: tuple[int, ...] | None = None


class Consumer(NamedTuple):
    """A node whose input `slot` is a stored tensor, or a rearrangement of one."""

    node: Node
    slot: int
    calls: CallStack
    tensor: Tensor
    keeps_shape: bool
    """Whether the operand still has the stored tensor's shape."""

    def setting(self, name: str, default: Any = None) -> Any:
        return NodeInstance(self.node, self.calls).setting(name, default)

    def number(self, name: str, default: int = 0) -> int:
        found = self.setting(name)
        return found if isinstance(found, int) and found > 0 else default

    def stored(self, slot: int) -> Tensor | None:
        value = NodeInstance(self.node, self.calls).argument(slot)
        return constant_tensor(value, defaults="fixed_shape") if value else None

    def product(self, slot: int) -> int:
        """Return the product of a stored operand's elements, or 0 if they are not known."""
        tensor = self.stored(slot)
        return _product(tensor and tensor.elements())


def _packing(consumer: Consumer) -> Packing | None:
    """Return how the consumer's operand is packed, or None if it is not packed."""
    slots, rule = _RULES.get((consumer.node.domain, consumer.node.op_type), ((), None))
    return rule(consumer) if rule and consumer.slot in slots else None


def _product(sizes: Any) -> int:
    is_shape = isinstance(sizes, list | tuple) and 0 < len(sizes) <= 64
    return math.prod(sizes) if is_shape and all(isinstance(n, int) and n >= 0 for n in sizes) else 0


def _rows(consumer: Consumer, rows: int, length: int, prefix: str = "") -> Packing:
    """Return the packing of a matrix whose rows are each padded to whole blocks."""
    bits, block = consumer.number(f"{prefix}bits", 4), consumer.number(f"{prefix}block_size")
    if not length or not block:
        return Packing(f"int{bits}", 8, bits, rows * length, (rows, length))
    return Packing(
        f"int{bits}", 8 * length, -(-length // block) * block * bits, rows * length, (rows, length)
    )


def _integers(bits: int) -> Packing:
    return Packing(f"int{bits}", 8, bits)


def _row_blobs(consumer: Consumer) -> Packing:
    """Return the packing of a matrix whose rows each hold K numbers, in a format that is only numbered."""
    shape = consumer.tensor.shape
    return Packing("", consumer.number("K"), max(shape[-1], 1) if shape else 1)


def _bnb4(consumer: Consumer) -> Packing:
    shape = consumer.number("N"), consumer.number("K")
    return Packing("nf4" if consumer.number("quant_type") else "fp4", 2, 1, math.prod(shape), shape)


def _n_bits(consumer: Consumer) -> Packing:
    return _rows(consumer, consumer.number("N"), consumer.number("K"))


def _n_bits_qkv(consumer: Consumer) -> Packing:
    return _rows(consumer, consumer.number("Nq" if consumer.slot == 3 else "Nkv"), consumer.number("K"))


def _n_bits_lora(consumer: Consumer) -> Packing:
    if consumer.slot == 1:
        return _n_bits(consumer)
    down = consumer.stored(3)
    rank = max(down.shape[0], 0) if down and down.shape else 0
    rows, length = (rank, consumer.number("K")) if consumer.slot == 3 else (consumer.number("N"), rank)
    return _rows(consumer, rows, length, "lora_")


def _experts(consumer: Consumer) -> Packing:
    if "fp4" in str(consumer.setting("quant_type")):
        return Packing("fp4", 2, 1)
    layer = (consumer.slot + 1) // 3
    return _integers(
        consumer.number(f"fc{layer}_expert_weight_bits", consumer.number("expert_weight_bits", 4))
    )


def _gguf(consumer: Consumer) -> Packing:
    name, total = str(consumer.setting("format")).removeprefix("gguf:"), _product(consumer.setting("shape"))
    blocks = ((numbers, sizes[name]) for numbers, sizes in _GGUF_BLOCKS.items() if name in sizes)
    return Packing(name if isinstance(consumer.setting("format"), str) else "", *next(blocks, (1, 1)), total)


def _unpack(consumer: Consumer) -> Packing:
    shape, axis, total = consumer.tensor.shape, consumer.setting("axis", -1), 0
    if consumer.keeps_shape and isinstance(axis, int) and -len(shape) <= axis < len(shape) and shape[axis]:
        total = consumer.tensor.count // shape[axis] * consumer.product(1)
    group, radix = min(consumer.number("group_size", 1), 64), consumer.number("radix")
    bits = (radix**group - 1).bit_length() if radix else consumer.number("bits")
    word = 32 if consumer.tensor.dtype == "uint32" else 8
    dtype = f"base{radix}" if radix else f"int{bits}" if bits else ""
    return Packing(dtype, word * group, bits or word * group, total)


_MICROSOFT = "com.microsoft"
_RULES: dict[tuple[str, str], tuple[tuple[int, ...], Callable[[Consumer], Packing]]] = {
    ("", "DequantizePacked"): ((0,), _gguf),
    ("", "Unpack"): ((0,), _unpack),
    (_MICROSOFT, "MatMulNBits"): ((1,), _n_bits),
    (_MICROSOFT, "MatMulNBitsMlp"): ((3, 6), _n_bits),
    (_MICROSOFT, "MatMulNBitsQkv"): ((3, 6, 9), _n_bits_qkv),
    (_MICROSOFT, "MatMulNBitsQLoRA"): ((1, 3, 5), _n_bits_lora),
    (_MICROSOFT, "MatMulBnb4"): ((1,), _bnb4),
    (_MICROSOFT, "MatMulFpQ4"): ((1,), lambda consumer: Packing("int4", 1, 1, consumer.product(2))),
    (_MICROSOFT, "MatMulBlockQuantizedFp4Weight"): ((1,), lambda _: Packing("fp4", 2, 1)),
    (_MICROSOFT, "GatherBlockQuantized"): ((0,), lambda consumer: _integers(consumer.number("bits", 4))),
    (_MICROSOFT, "MatMulPacked"): ((1,), _row_blobs),
    (_MICROSOFT, "GatherPacked"): ((0,), _row_blobs),
    (_MICROSOFT, "QMoE"): ((2, 5, 8), _experts),
}
"""For each operator, the input slots that are packed and the function that gives their packing."""
