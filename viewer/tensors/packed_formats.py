"""The operators that consume packed weights, and how many numbers each one unpacks from them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from viewer.ir import CallStack, Node, Tensor
from viewer.ir.constants import constant_tensor
from viewer.ir.instances import resolve_attribute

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


class Packing(NamedTuple):
    """A packing ratio: `stored` elements, padding included, hold `numbers` numbers."""

    numbers: int
    stored: int
    total: int = 0
    """The count of numbers in the whole operand if the node states it, or else 0."""


class Consumer(NamedTuple):
    """A node whose input `slot` is a stored tensor, or a rearrangement of one."""

    node: Node
    slot: int
    calls: CallStack
    tensor: Tensor
    keeps_shape: bool
    """Whether the operand still has the stored tensor's shape."""

    def setting(self, name: str, default: Any = None) -> Any:
        found = self.node.attribute(name)
        found = found and resolve_attribute(found, self.node, self.calls)
        return default if found is None or found.value is None else found.value

    def number(self, name: str, default: int = 0) -> int:
        found = self.setting(name)
        return found if isinstance(found, int) and found > 0 else default

    def stored(self, slot: int) -> Tensor | None:
        value = self.node.input(slot)
        for call in reversed(self.calls):
            if value and call.function and value in call.function.inputs:
                value = call.input(call.function.inputs.index(value))
        return constant_tensor(value, defaults="fixed_shape") if value else None

    def product(self, slot: int) -> int:
        """Return the product of a stored operand's elements, or 0 if they are not known."""
        tensor = self.stored(slot)
        return _product(tensor and tensor.elements())


def packing(consumer: Consumer) -> Packing | None:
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
        return Packing(8, bits, rows * length)
    return Packing(8 * length, -(-length // block) * block * bits, rows * length)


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
        return Packing(2, 1)
    layer = (consumer.slot + 1) // 3
    return Packing(
        8, consumer.number(f"fc{layer}_expert_weight_bits", consumer.number("expert_weight_bits", 4))
    )


def _gguf(consumer: Consumer) -> Packing:
    name, total = str(consumer.setting("format")).removeprefix("gguf:"), _product(consumer.setting("shape"))
    blocks = ((numbers, sizes[name]) for numbers, sizes in _GGUF_BLOCKS.items() if name in sizes)
    return Packing(*next(blocks, (1, 1)), total)


def _unpack(consumer: Consumer) -> Packing:
    shape, axis, total = consumer.tensor.shape, consumer.setting("axis", -1), 0
    if consumer.keeps_shape and isinstance(axis, int) and -len(shape) <= axis < len(shape) and shape[axis]:
        total = consumer.tensor.count // shape[axis] * consumer.product(1)
    group, radix = min(consumer.number("group_size", 1), 64), consumer.number("radix")
    bits = (radix**group - 1).bit_length() if radix else consumer.number("bits")
    word = 32 if consumer.tensor.dtype == "uint32" else 8
    return Packing(word * group, bits or word * group, total)


_MICROSOFT = "com.microsoft"
_RULES: dict[tuple[str, str], tuple[tuple[int, ...], Callable[[Consumer], Packing]]] = {
    ("", "DequantizePacked"): ((0,), _gguf),
    ("", "Unpack"): ((0,), _unpack),
    (_MICROSOFT, "MatMulNBits"): ((1,), _n_bits),
    (_MICROSOFT, "MatMulNBitsMlp"): ((3, 6), _n_bits),
    (_MICROSOFT, "MatMulNBitsQkv"): ((3, 6, 9), _n_bits_qkv),
    (_MICROSOFT, "MatMulNBitsQLoRA"): ((1, 3, 5), _n_bits_lora),
    (_MICROSOFT, "MatMulBnb4"): (
        (1,),
        lambda consumer: Packing(2, 1, consumer.number("K") * consumer.number("N")),
    ),
    (_MICROSOFT, "MatMulFpQ4"): ((1,), lambda consumer: Packing(1, 1, consumer.product(2))),
    (_MICROSOFT, "MatMulBlockQuantizedFp4Weight"): ((1,), lambda _: Packing(2, 1)),
    (_MICROSOFT, "GatherBlockQuantized"): ((0,), lambda consumer: Packing(8, consumer.number("bits", 4))),
    (_MICROSOFT, "QMoE"): ((2, 5, 8), _experts),
}
"""For each operator, the input slots that are packed and the function that gives their packing."""
