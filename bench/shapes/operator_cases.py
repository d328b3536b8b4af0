"""onnx's own operator test cases, with their declared output shapes removed.

Each comes in three forms, since most give an operand such as a Reshape's shape as an input, where
no engine can read it: as it is; `stored`, with the inputs after the first as initializers; and
`named`, which also has a name in place of each of the first input's sizes over 1. The check also
runs the last form in ONNX Runtime at other sizes, as `resized`.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from bench.shapes.records import Run
from bench.shapes.runtime import seen

FORMS = ("plain", "stored", "named")


def write_cases(folder: Path) -> dict[str, Run]:
    """Each case's expected outputs, by the name of its file: FORM/CASE.onnx."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    runs = {}
    for case in cases:
        assert case.model and case.data_sets
        graph = case.model.graph
        inputs, outputs = ([_plain(held) for held in part] for part in case.data_sets[0])
        fed = {value.name: held for value, held in zip(graph.input, inputs, strict=False)}
        run = Run(
            {name: list(held.shape) for name, held in fed.items() if isinstance(held, np.ndarray)},
            {v.name: found for v, held in zip(graph.output, outputs, strict=False) if (found := seen(held))},
        )
        for form, model in zip(FORMS, _forms(case.model, fed), strict=True):
            (folder / form).mkdir(parents=True, exist_ok=True)
            onnx.save(model, folder / form / f"{case.name}.onnx")
            runs[f"{form}/{case.name}.onnx"] = run
    return runs


def _plain(held: Any) -> Any:
    if isinstance(held, onnx.TensorProto):
        return onnx.numpy_helper.to_array(held)
    return np.asarray(held) if isinstance(held, np.generic) else held


def _forms(original: onnx.ModelProto, fed: dict[str, Any]) -> Iterator[onnx.ModelProto]:
    model = onnx.ModelProto()
    model.CopyFrom(original)
    graph = model.graph
    graph.ClearField("value_info")
    for output in graph.output:
        _remove_shape(output.type)
    yield model
    for value in list(graph.input[1:]):
        if value.type.HasField("tensor_type") and isinstance(fed.get(value.name), np.ndarray):
            graph.initializer.append(onnx.numpy_helper.from_array(fed[value.name], value.name))
            graph.input.remove(value)
    model.ir_version = max(model.ir_version, 4)
    yield model
    for value in graph.input[:1]:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if dim.dim_value > 1:
                dim.dim_param = f"d{axis}"
    yield model


def _remove_shape(held: onnx.TypeProto) -> None:
    kind = held.WhichOneof("value")
    if kind == "tensor_type":
        held.tensor_type.ClearField("shape")
    elif kind in ("sequence_type", "optional_type"):
        _remove_shape(getattr(held, kind).elem_type)
