"""Whether ONNX Runtime loads and runs a model, found with its default settings and none of our analysis."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import multiprocessing
import os
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import onnx

Inputs = dict[str, Any]

_SECONDS = 120
_OPEN_SIZES = (1, 2, 3, 16, 64, 224)
_CONTENTS = (1, 0, 2, 16_000)
_MOST_ELEMENTS = 100_000_000


class PlainRuns:
    """Works in a process of its own, which is started again after a crash or a hang."""

    def __init__(self) -> None:
        self._start()

    def outcome(self, path: Path, inputs: Inputs | None = None) -> str:
        """One of "refused", "runs" and "never runs", on `inputs` and on a range of sizes and contents."""
        self._pipe.send((str(path), inputs))
        outcome = "refused"
        with contextlib.suppress(EOFError):
            while self._pipe.poll(_SECONDS):
                if (reached := self._pipe.recv()) is None:
                    return outcome
                outcome = reached
        self.close()
        self._start()
        return outcome

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()


def _serve(pipe: Connection) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    while True:
        path, own = pipe.recv()
        with contextlib.suppress(Exception):
            session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
            pipe.send("never runs")
            tried = itertools.chain([] if own is None else [own], _generated(path, session))
            if any(_runs(onnxruntime, session, inputs) for inputs in tried):
                pipe.send("runs")
        pipe.send(None)


def _runs(runtime: Any, session: Any, inputs: Inputs) -> bool:
    with contextlib.suppress(Exception):
        session.run(None, inputs)
        return True
    with contextlib.suppress(Exception):  # For the element types that NumPy lacks.
        session.run_with_ort_values(None, {name: _value(runtime, held) for name, held in inputs.items()})
        return True
    return False


def _value(runtime: Any, array: Any) -> Any:
    tensor = onnx.numpy_helper.from_array(array)
    value = runtime.OrtValue.ortvalue_from_shape_and_type(array.shape, tensor.data_type)
    if content := tensor.raw_data:
        ctypes.memmove(value.data_ptr(), content, len(content))
    return value


def _generated(path: str, session: Any) -> Iterator[Inputs]:
    types = {value.name: value.type for value in onnx.load(path, load_external_data=False).graph.input}
    for content, size, first in itertools.product(_CONTENTS, _OPEN_SIZES, (1, None)):
        with contextlib.suppress(ValueError):
            yield {
                each.name: _filled(types[each.name], content, size, first) for each in session.get_inputs()
            }


def _filled(kind: onnx.TypeProto, content: int, size: int, first: int | None) -> Any:
    """`size` is for each open dim, and `first` for an open first dim if given."""
    if kind.HasField("optional_type"):
        return _filled(kind.optional_type.elem_type, content, size, first)
    if kind.HasField("sequence_type"):
        return [_filled(kind.sequence_type.elem_type, content, size, first)] * 2
    if kind.HasField("map_type"):
        return {"a" if kind.map_type.key_type == onnx.TensorProto.STRING else 1: float(content)}
    shape = [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else (not axis and first) or size
        for axis, dim in enumerate(kind.tensor_type.shape.dim)
    ]
    if not kind.tensor_type.elem_type or np.prod(shape, dtype=float) > _MOST_ELEMENTS:
        raise ValueError("This input cannot be generated.")
    if kind.tensor_type.elem_type == onnx.TensorProto.STRING:
        return np.full(shape, str(content), object)
    return np.full(shape, content).astype(onnx.helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type))
