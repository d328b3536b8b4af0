"""Valid inputs for a model, at several sets of sizes."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

MOST_ELEMENTS = 200_000_000
Feed = dict[str, Any]
Pairs = tuple[tuple[str, int, int], ...]
"""Dims by name, each with its size in the first run and in the second."""


@dataclass
class Needs:
    """What a model asks of its inputs but does not declare."""

    sizes: tuple[dict[str, int], ...] = ()
    """For each run, by dim name, or by `input:axis` for a dim with none."""
    contents: dict[str, Any] = field(default_factory=dict)


_SEARCH = Needs(contents={"max_length": 20, "min_length": 1})
NEEDS = {
    "silero_vad": Needs(
        ({"input:0": 2, "input:1": 512, "state:1": 2}, {"input:0": 3, "input:1": 576, "state:1": 3}),
        {"sr": 16000},
    ),
    "silero_vad_half": Needs(({"batch": 2, "sequence": 512}, {"batch": 3, "sequence": 576})),
    "piper": Needs(
        ({"batch_size": 2, "phonemes": 7}, {"batch_size": 1, "phonemes": 3}),
        {"input_lengths": 3, "scales": [0.0, 1.0, 0.0]},
    ),
    "kokoro": Needs(({"sequence_length": 5}, {"sequence_length": 9}), {"speed": 1.0}),
    "test_affine_grid_3d_expanded": Needs(contents={"size": [2, 3, 4, 5, 6]}),
    "dummy_t5": _SEARCH,
    "tiny_gpt2_sampling": _SEARCH,
    "tiny_gpt2_greedysearch_fp16_padded_vocab": _SEARCH,
}
"""By the model's name, or its file's without the extension."""

# Tried in turn: the size of a batch, of the first other dim, and the step to each next one.
# Unequal sizes come first, since equal ones hide a formula that names the wrong dim.
_PLANS = ((2, 5, 2), (3, 12, 5), (2, 64, 32), (3, 160, 64), (2, 2, 0), (3, 3, 0), (1, 4, 0), (1, 1, 0))


def feeds(graph: onnx.GraphProto, needs: Needs, pairs: Pairs = ()) -> Iterator[Feed]:
    """Feeds of different sizes, for the caller to try. Just one when every size is fixed.

    A single bool may choose a branch, so it is true and false in turn.
    """
    stored = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in stored]
    dims = {value.name: _dims(value) for value in inputs}
    tried = []
    for turn, planned in enumerate(needs.sizes or [_planned(dims, *plan) for plan in _PLANS]):
        sizes = planned | {name: both[turn % 2] for name, *both in pairs}
        shapes = {name: [_size(dim, sizes) for dim in shape] for name, shape in dims.items()}
        if sum(map(math.prod, shapes.values())) > MOST_ELEMENTS:
            raise ValueError(f"its inputs hold over {MOST_ELEMENTS:,} elements")
        if shapes not in tried:
            tried.append(shapes)
            flags = {v.name: turn % 2 == 0 for v in inputs if _is_flag(v, shapes[v.name])}
            contents = flags | needs.contents
            yield {v.name: _filled(v.type, shapes[v.name], contents.get(v.name)) for v in inputs}


def _is_flag(value: onnx.ValueInfoProto, shape: list[int]) -> bool:
    return bool(value.type.tensor_type.elem_type == onnx.TensorProto.BOOL and math.prod(shape) == 1)


def _tensor(held: onnx.TypeProto) -> onnx.TypeProto.Tensor:
    kind = held.WhichOneof("value")
    if kind in ("sequence_type", "optional_type"):
        return _tensor(getattr(held, kind).elem_type)
    return held.tensor_type


def _dims(value: onnx.ValueInfoProto) -> list[int | str]:
    return [
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else (dim.dim_param if re.search(r"[^\W\d]", dim.dim_param) else f"{value.name}:{axis}")
        for axis, dim in enumerate(_tensor(value.type).shape.dim)
    ]


def _planned(dims: dict[str, list[int | str]], batch: int, first: int, step: int) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for shape in dims.values():
        for axis, dim in enumerate(shape):
            for name in dim.split("+") if isinstance(dim, str) else ():
                if name.strip() in sizes:
                    continue
                if axis == 0 or "batch" in name:
                    sizes[name.strip()] = batch
                else:
                    sizes[name.strip()], first = first, first + step
    return sizes


def _size(dim: int | str, sizes: dict[str, int]) -> int:
    if isinstance(dim, int) or dim in sizes:
        return dim if isinstance(dim, int) else sizes[dim]
    return sum(sizes[name.strip()] for name in dim.split("+"))


def _filled(held: onnx.TypeProto, shape: list[int], contents: Any) -> Any:
    kind = held.WhichOneof("value")
    if kind in (None, "sparse_tensor_type"):
        raise ValueError("an input is sparse or has no type, and this check cannot feed it")
    if kind == "optional_type":
        return _filled(held.optional_type.elem_type, shape, contents)
    if kind == "sequence_type":
        return [_filled(held.sequence_type.elem_type, shape, contents) for _ in range(2)]
    if kind == "map_type":
        return {"a" if held.map_type.key_type == onnx.TensorProto.STRING else 1: 1.0}
    dtype = onnx.helper.tensor_dtype_to_np_dtype(held.tensor_type.elem_type)
    if contents is None and dtype.kind == "f":
        return np.asarray(np.random.default_rng(0).random(shape, np.float32), dtype)
    if contents is None:
        contents = "some words" if dtype.kind == "O" else 1
    return np.full(shape, contents, dtype)
