"""The operators that read packed weights, and how many numbers each finds in them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from viewer.ir import Calls, Node, Tensor
from viewer.ir.wiring import attribute_seen_from
from viewer.shapes.calls import constant_tensor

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
"""The bytes of each format's block, by the numbers in it."""


class Packing(NamedTuple):
    """So many `numbers` lie in so many `stored` elements, padding included."""

    numbers: int
    stored: int
    total: int = 0
    """The numbers in the whole operand, when the node states them."""


class Reader(NamedTuple):
    """A node that reads a stored tensor, or what is made of it, at that slot."""

    node: Node
    slot: int
    calls: Calls
    tensor: Tensor
    keeps_shape: bool
    """Whether the operand still has the stored tensor's shape."""

    def setting(self, name: str, default: Any = None) -> Any:
        found = self.node.attribute(name)
        found = found and attribute_seen_from(found, self.node, self.calls)
        return default if found is None or found.value is None else found.value

    def number(self, name: str, default: int = 0) -> int:
        found = self.setting(name)
        return found if isinstance(found, int) and found > 0 else default

    def stored(self, slot: int) -> Tensor | None:
        value = self.node.input(slot)
        for call in reversed(self.calls):
            if value and call.function and value in call.function.inputs:
                value = call.input(call.function.inputs.index(value))
        return constant_tensor(value) if value else None

    def product(self, slot: int) -> int:
        """That of a stored operand's elements, or 0 when they are not known."""
        tensor = self.stored(slot)
        return _product(tensor and tensor.elements())


def packing(reader: Reader) -> Packing | None:
    """None when the operand is not packed."""
    slots, rule = _RULES.get((reader.node.domain, reader.node.op_type), ((), None))
    return rule(reader) if rule and reader.slot in slots else None


def _product(sizes: Any) -> int:
    is_shape = isinstance(sizes, list | tuple) and 0 < len(sizes) <= 64
    return math.prod(sizes) if is_shape and all(isinstance(n, int) and n >= 0 for n in sizes) else 0


def _rows(reader: Reader, rows: int, length: int, prefix: str = "") -> Packing:
    """Each row is padded to whole blocks, so the bits alone do not give its length."""
    bits, block = reader.number(f"{prefix}bits", 4), reader.number(f"{prefix}block_size")
    if not length or not block:
        return Packing(8, bits, rows * length)
    return Packing(8 * length, -(-length // block) * block * bits, rows * length)


def _n_bits(reader: Reader) -> Packing:
    return _rows(reader, reader.number("N"), reader.number("K"))


def _n_bits_qkv(reader: Reader) -> Packing:
    return _rows(reader, reader.number("Nq" if reader.slot == 3 else "Nkv"), reader.number("K"))


def _n_bits_lora(reader: Reader) -> Packing:
    if reader.slot == 1:
        return _n_bits(reader)
    down = reader.stored(3)
    rank = max(down.shape[0], 0) if down and down.shape else 0
    rows, length = (rank, reader.number("K")) if reader.slot == 3 else (reader.number("N"), rank)
    return _rows(reader, rows, length, "lora_")


def _experts(reader: Reader) -> Packing:
    if "fp4" in str(reader.setting("quant_type")):
        return Packing(2, 1)
    layer = (reader.slot + 1) // 3
    return Packing(8, reader.number(f"fc{layer}_expert_weight_bits", reader.number("expert_weight_bits", 4)))


def _gguf(reader: Reader) -> Packing:
    name, total = str(reader.setting("format")).removeprefix("gguf:"), _product(reader.setting("shape"))
    blocks = ((numbers, sizes[name]) for numbers, sizes in _GGUF_BLOCKS.items() if name in sizes)
    return Packing(*next(blocks, (1, 1)), total)


def _unpack(reader: Reader) -> Packing:
    shape, axis, total = reader.tensor.shape, reader.setting("axis", -1), 0
    if reader.keeps_shape and isinstance(axis, int) and -len(shape) <= axis < len(shape) and shape[axis]:
        total = reader.tensor.count // shape[axis] * reader.product(1)
    group, radix = min(reader.number("group_size", 1), 64), reader.number("radix")
    bits = (radix**group - 1).bit_length() if radix else reader.number("bits")
    word = 32 if reader.tensor.dtype == "uint32" else 8
    return Packing(word * group, bits or word * group, total)


_MICROSOFT = "com.microsoft"
_RULES: dict[tuple[str, str], tuple[tuple[int, ...], Callable[[Reader], Packing]]] = {
    ("", "DequantizePacked"): ((0,), _gguf),
    ("", "Unpack"): ((0,), _unpack),
    (_MICROSOFT, "MatMulNBits"): ((1,), _n_bits),
    (_MICROSOFT, "MatMulNBitsMlp"): ((3, 6), _n_bits),
    (_MICROSOFT, "MatMulNBitsQkv"): ((3, 6, 9), _n_bits_qkv),
    (_MICROSOFT, "MatMulNBitsQLoRA"): ((1, 3, 5), _n_bits_lora),
    (_MICROSOFT, "MatMulBnb4"): ((1,), lambda reader: Packing(2, 1, reader.number("K") * reader.number("N"))),
    (_MICROSOFT, "MatMulFpQ4"): ((1,), lambda reader: Packing(1, 1, reader.product(2))),
    (_MICROSOFT, "MatMulBlockQuantizedFp4Weight"): ((1,), lambda _: Packing(2, 1)),
    (_MICROSOFT, "GatherBlockQuantized"): ((0,), lambda reader: Packing(8, reader.number("bits", 4))),
    (_MICROSOFT, "QMoE"): ((2, 5, 8), _experts),
}
"""The slots that are packed, and the rule for them."""
