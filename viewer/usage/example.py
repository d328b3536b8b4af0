"""Writes a short script that runs a model in ONNX Runtime, on data like that of `viewer run`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

import numpy as np

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Value, ValueType
from viewer.ir.sizes import Sizes
from viewer.ir.text import type_text
from viewer.run.generated_inputs import generate_input
from viewer.run.input_sizes import input_shapes
from viewer.shapes.inputs import Inputs

Shape = tuple[int, ...]

_INTEGERS = {f"{sign}int{bits}": f"np.{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_DTYPES = {
    **_INTEGERS,
    **{f"float{bits}": f"np.float{bits}" for bits in (16, 32, 64)},
    "bool": "bool",
    "string": "object",
}
_MOST_GENERATED = 2**20
_FEWEST_IN_LOOP = 3
_LAYER = re.compile(r"(\D*)(0|[1-9][0-9]{0,5})(\D*)")


def example_script(source: Source, sizes: Sizes, path: str) -> str:
    """Return the script, which opens the model at `path`. Raise ViewerError if no script would run."""
    if source.encoding != "model":
        raise _refusal("ONNX Runtime opens only a whole model in the binary format")
    shapes = input_shapes(source, sizes)[0]
    given = Inputs(source, sizes).values
    feeds = {}
    for value in shapes:
        dtype = _dtype(value)
        if value.name in given:
            data = np.reshape(given[value.name].elements, given[value.name].shape).tolist()
            array = f"np.array({_literal(data)}, {dtype})"
        else:
            array = _array(value, shapes, dtype)
        feeds[value.name] = _wrapped(value.declared, array)
    lines = ["import numpy as np", "import onnxruntime as ort", ""]
    if source.member:
        lines.append("# Unpack the archive into the current folder first.")
    lines += [
        f"path = {_literal(source.member or path)}",
        'session = ort.InferenceSession(path, providers=["CPUExecutionProvider"])',
        *["rng = np.random.default_rng(0)"] * any("rng." in each for each in feeds.values()),
        "# Replace these placeholders with your data.",
        *_assignments(feeds),
        "for output, value in zip(session.get_outputs(), session.run(None, feeds)):",
        '    print(output.name, getattr(value, "shape", type(value)))',
    ]
    return "\n".join(lines) + "\n"


def _refusal(reason: str) -> ViewerError:
    return ViewerError("bad_input", f"There is no example script: {reason}.")


def _literal(content: object) -> str:
    """Write data as a Python literal in ASCII, so that no name from a model can end its string or line."""
    if isinstance(content, list):
        return f"[{', '.join(map(_literal, content))}]"
    if isinstance(content, float) and not math.isfinite(content):
        return f'float("{content}")'
    text = ascii(content)
    return f'"{text[1:-1]}"' if isinstance(content, str) and not {"'", '"'} & set(content) else text


def _dtype(value: Value) -> str:
    inner = value.declared and value.declared.innermost
    if inner is None or inner.kind != "tensor" or inner.dtype not in _DTYPES:
        raise _refusal(f"the input {value.name} is {type_text(value.declared)}, which NumPy cannot hold")
    return _DTYPES[inner.dtype]


def _array(value: Value, shapes: dict[Value, Shape], dtype: str) -> str:
    shape, is_float = shapes[value], "float" in dtype
    if not math.prod(shape):
        return f"np.zeros({shape}, {dtype})"
    # The kind of data does not depend on the size, so a large input is sampled at a smaller one.
    is_large = math.prod(shape) > _MOST_GENERATED
    small = shapes | {value: tuple(min(size, 2) for size in shape)} if is_large else shapes
    data, words = generate_input(value, small, np.random.default_rng(0))
    while not isinstance(data, np.ndarray):
        data = np.asarray(next(iter(data.values() if isinstance(data, dict) else data)))
    first = data.item(0)
    if words.startswith("positions"):
        return f"np.resize(np.arange({first}, {first + shape[-1]}, dtype={dtype}), {shape})"
    if not words.startswith("random"):
        return f"np.ones({shape}, {dtype})" if first == 1 else f"np.full({shape}, {_literal(first)}, {dtype})"
    if not shape:
        return f"np.array({0.5 if is_float else first}, {dtype})"
    if is_float:
        return f"rng.random({shape}).astype({dtype})"
    rows = re.search(r"below ([\d,]+)", words)
    low, high = (0, int(rows[1].replace(",", ""))) if rows else (int(data.min()), int(data.max()) + 1)
    return f"rng.integers({low}, {high}, {shape}, {dtype})"


def _wrapped(declared: ValueType | None, array: str) -> str:
    if declared is None or declared.element is None:
        return array
    if declared.kind == "map":
        return f"{{{_literal('a' if declared.dtype == 'string' else 1)}: {array}.item(0)}}"
    inner = _wrapped(declared.element, array)
    return f"[{inner}] * 2" if declared.kind == "sequence" else inner


def _assignments(feeds: dict[str, str]) -> Iterator[str]:
    """Write the inputs. Those that differ only in a layer's number, as a KV cache's do, share a loop."""
    numbered: dict[tuple[str, str, str], dict[int, str]] = {}
    for name, array in feeds.items():
        if match := _LAYER.fullmatch(name):
            numbered.setdefault((match[1], match[3], array), {})[int(match[2])] = name
    loops: dict[int, list[str]] = {}
    alone = dict(feeds)
    for (before, after, array), names in numbered.items():
        if len(names) >= _FEWEST_IN_LOOP and sorted(names) == list(range(len(names))):
            is_plain = re.fullmatch(r"[\w./:-]*", before + after, re.ASCII)
            key = (
                f'f"{before}{{i}}{after}"' if is_plain else f"{_literal(before)} + str(i) + {_literal(after)}"
            )
            loops.setdefault(len(names), []).append(f"    feeds[{key}] = {array}")
            for name in names.values():
                del alone[name]
    yield from ("feeds = {", *(f"    {_literal(name)}: {array}," for name, array in alone.items()), "}")
    for count, lines in loops.items():
        yield from (f"for i in range({count}):", *lines)
