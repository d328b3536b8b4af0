"""List the input dims that have no size yet, and tell what each one counts."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import islice
from typing import Literal, NamedTuple

from viewer.cost.decoders import Decoder
from viewer.ir import Value
from viewer.shapes.formula import Formula, Size
from viewer.shapes.inputs import Inputs

Role = Literal["batch", "past", "total", "state", "channels", "image", "sound", "signal", "length"]

PAST = re.compile(r"past|cache", re.IGNORECASE)
TOTAL = re.compile(r"total|past.*\+", re.IGNORECASE)
STATE = re.compile(r"past|cache|(?<!hidden_)state|^(h|c|hn|cn|h0|c0)$", re.IGNORECASE)
"""Matches the name of an input that carries state from earlier steps, such as a KV cache."""
_ENDS_WAVEFORM = re.compile("Conv|MatMul|Gemm|Shape|LSTM|GRU|RNN")
_MOST_FOLLOWED = 60


class OpenDim(NamedTuple):
    label: str
    """The dim's name, or `input[axis]` if the file gives it none."""
    symbol: str | None
    """The name that `--dim` takes, if there is one."""
    role: Role
    places: list[tuple[Value, int]]
    """The inputs and axes that have this size."""


def open_dims(inputs: Inputs, values: list[Value], decoder: Decoder | None) -> list[OpenDim]:
    """List the dims of these inputs that are neither numbers nor formulas of other dims."""
    places: dict[tuple[str | None, str], list[tuple[Value, int]]] = {}
    for value in values:
        for axis, size in enumerate(input_sizes(inputs, value)):
            atom = size.atom if isinstance(size, Formula) else None
            if size is None or (atom and not atom.operands):
                symbol = atom.name if atom and atom.kind == "symbol" else None
                places.setdefault((symbol, "" if symbol else f"{value.name}[{axis}]"), []).append(
                    (value, axis)
                )
    found = []
    for (symbol, _), held in places.items():
        value, axis = held[0]
        is_named = symbol is not None and symbol == declared_shape(value)[axis]
        name = symbol if symbol and is_named else ""
        found.append(OpenDim(name or f"{value.name}[{axis}]", symbol, _role(name, held, decoder), held))
    return found


def input_sizes(inputs: Inputs, value: Value) -> list[Size | None]:
    """Return the sizes of an input, or of the tensors that a sequence, map or optional holds."""
    if value.declared is None or value.declared.element is None:
        return list(inputs.fact(value).shape or ())
    return [
        dim if isinstance(dim, int) or dim is None else inputs.symbols.get(dim)
        for dim in declared_shape(value)
    ]


def declared_shape(value: Value) -> tuple[int | str | None, ...]:
    declared = value.declared and value.declared.innermost
    return (declared and declared.shape) or ()


def _role(name: str, places: list[tuple[Value, int]], decoder: Decoder | None) -> Role:
    """Decide from the cache and the operators where they tell, and else from the names and the rank."""
    (value, axis), name = places[0], name.lower()
    declared, shape = value.declared and value.declared.innermost, declared_shape(value)
    dtype, rank = (declared and declared.dtype) or "", len(shape)
    is_real = "float" in dtype or dtype == "uint8"
    if decoder and (decoder.tokens, 1) in places:
        return "length"
    if decoder and any(decoder.past_axes.get(each) == at for each, at in places):
        return "past"
    if TOTAL.search(name) or (decoder and decoder.past_axes and all(map(_is_own_mask_length, places))):
        return "total"
    if "batch" in name:
        return "batch"
    if PAST.search(name):
        return "past"
    if axis == 0 and not re.search("seq|len|height", name) and (rank > 1 or not name):
        return "batch" if rank > 1 else "state"
    if STATE.search(value.name) and "seq" not in name:
        return "state"
    if "channel" in name or (is_real and rank == 4 and axis == 1 and not name and 3 not in shape):
        return "channels"
    if re.search("height|width", name) or (is_real and rank == 4 and "seq" not in name):
        return "image"
    is_last = is_real and axis == rank - 1 and "mask" not in value.name
    if is_last and (re.search("sample|audio|wav", name + value.name.lower()) or _is_waveform(value)):
        return "sound"
    return "signal" if is_real and rank == 2 and "mask" not in value.name else "length"


def _is_own_mask_length(place: tuple[Value, int]) -> bool:
    value, axis = place
    is_last = axis > 0 and axis == len(declared_shape(value)) - 1
    return is_last and "mask" in value.name and not re.search("encoder|cross", value.name)


def _is_waveform(start: Value) -> bool:
    """Tell whether the input's first product is an STFT, or a strided 1-D convolution of one channel."""
    if math.prod(dim for dim in declared_shape(start)[1:-1] if isinstance(dim, int)) > 1:
        return False
    pending = [start]
    for value in islice(pending, _MOST_FOLLOWED):
        for node, _ in value.uses:
            strides = node.setting("strides") if node.op_type == "Conv" else None
            if node.op_type == "STFT" or (
                isinstance(strides, Sequence) and len(strides) == 1 and strides[0] != 1
            ):
                return True
            if not _ENDS_WAVEFORM.search(node.op_type):
                pending += [made for made in node.outputs if made and made not in pending]
    return False
