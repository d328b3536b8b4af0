"""The true shape of every value, from runs in ONNX Runtime with its optimisations off."""

import json
import math
import os
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from bench.shapes.feeds import MOST_ELEMENTS, NEEDS, Feed, Needs, Pairs, feeds
from bench.shapes.records import Run, Seen, Truth, nested_key
from viewer.runtimes.exchange import BEYOND_NUMPY, runtime_value

_SPELLINGS = {"float": "float32", "double": "float64", "object": "string", "MLFloat16": "float16"}


def load(path: Path) -> onnx.ModelProto:
    """With onnx's own parsers, so that our reader plays no part."""
    warnings.filterwarnings("ignore", "The onnxtxt format is experimental")
    problem: Exception | None = None
    for form in ("protobuf", "json", "textproto", "onnxtxt"):
        try:
            model = onnx.load(path, form, load_external_data=False)
        except Exception as error:
            problem = problem or error
        else:
            if model.HasField("graph"):
                return model
    raise ValueError(f"onnx cannot read it: {problem or 'no graph'}")


def observe(path: Path, name: str, sizes: Pairs = ()) -> Truth:
    model = load(path)
    _supply_absent_weights(model.graph, path.parent)
    with tempfile.TemporaryDirectory() as scratch:
        slots = _expose(model.graph)
        session = start(model, path.parent, Path(scratch) if slots else None)
        truth = Truth()
        for feed in feeds(model.graph, NEEDS.get(Path(name).stem, Needs()), sizes):
            try:
                values = run(session, feed)
            except Exception as error:
                truth.problem = truth.problem or str(error)
            else:
                inputs = {key: list(fed.shape) for key, fed in feed.items() if isinstance(fed, np.ndarray)}
                nested = _profiled(Path(session.end_profiling()), slots) if slots else {}
                truth = Truth([*truth.runs, Run(inputs, values, nested)])
            if len(truth.runs) == 2:
                break
            if slots:
                session.end_profiling()
                session = start(model, path.parent, Path(scratch))
        return truth


def seen(result: Any) -> Seen | None:
    if isinstance(result, np.ndarray | np.generic):
        dtype = "string" if result.dtype.kind in "OUS" else result.dtype.name
        return Seen("tensor", dtype, [list(result.shape)])
    if isinstance(result, list):
        elements = [found for element in result if (found := seen(element)) and found.kind == "tensor"]
        dtype_held = elements[0].dtype if elements else None
        return Seen("sequence", dtype_held, [element.shapes[0] for element in elements])
    return Seen("map") if isinstance(result, dict) else None


def _supply_absent_weights(graph: onnx.GraphProto, folder: Path) -> None:
    """Some files are published without their weights. Zeros give the same shapes."""

    def is_absent(tensor: onnx.TensorProto) -> bool:
        if tensor.data_location == tensor.EXTERNAL:
            return not (folder / onnx.external_data_helper.ExternalDataInfo(tensor).location).exists()
        return not any(field.name.endswith("_data") and held for field, held in tensor.ListFields())

    absent = [tensor for tensor in graph.initializer if is_absent(tensor)]
    if sum(math.prod(tensor.dims) for tensor in absent) > MOST_ELEMENTS:
        raise ValueError(f"its weights are absent, and hold over {MOST_ELEMENTS:,} elements")
    for tensor in absent:
        zeros = np.zeros(tensor.dims, onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
        if zeros.dtype.kind == "f":
            tensor.CopyFrom(onnx.numpy_helper.from_array(zeros, tensor.name))


def _expose(graph: onnx.GraphProto) -> dict[str, list[str]]:
    """Make every value an output, and name nested nodes so that the profile tells them apart."""
    # A stale shape would be refused, or worse, believed.
    for value in (*graph.value_info, *graph.output):
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
    declared = {value.name: value for value in graph.value_info}
    outputs = {value.name for value in graph.output}
    for node in graph.node:
        for name in node.output:
            if name and name not in outputs and node.op_type != "Constant":
                graph.output.append(declared.get(name) or onnx.ValueInfoProto(name=name))
    slots = {}
    for key, position, node in _nested_nodes(graph, ""):
        node.name = f"{key}/{position}"
        slots[node.name] = [nested_key(key, position, slot) for slot, name in enumerate(node.output) if name]
    return slots


def _nested_nodes(graph: onnx.GraphProto, key: str) -> Iterator[tuple[str, int, onnx.NodeProto]]:
    for position, node in enumerate(graph.node):
        if key:
            yield key, position, node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _nested_nodes(attribute.g, nested_key(key, position, attribute.name))


def start(model: onnx.ModelProto, data_folder: Path, profile_folder: Path | None = None) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(data_folder))
    if profile_folder:
        options.enable_profiling = True
        options.profile_file_prefix = str(profile_folder / "profile")
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
    )


def run(session: Any, feed: Feed) -> dict[str, Seen]:
    names = [output.name for output in session.get_outputs()]
    if any(BEYOND_NUMPY.search(value.type) for value in (*session.get_inputs(), *session.get_outputs())):
        results = session.run_with_ort_values(
            names, {name: runtime_value(array) for name, array in feed.items()}
        )
        return {
            name: Seen("tensor", dtype_name(result.element_type()), [result.shape()])
            for name, result in zip(names, results, strict=True)
        }
    arrays = zip(names, session.run(names, feed), strict=True)
    return {name: value for name, array in arrays if (value := seen(array))}


def dtype_name(number: int) -> str | None:
    name = onnx.helper.tensor_dtype_to_np_dtype(number).name if number else None
    return _SPELLINGS.get(name or "", name)


def _profiled(profile: Path, slots: dict[str, list[str]]) -> dict[str, Seen]:
    """A value inside a subgraph cannot be made an output, but the profile records its shape."""
    found: dict[str, Seen] = {}
    text = profile.read_text(encoding="utf-8")
    # With no float16 kernel the runtime casts around a node, and the profile shows its float32.
    spellings = {**_SPELLINGS, "float": None} if "InsertedPrecisionFreeCast" in text else _SPELLINGS
    for event in json.loads(text):
        keys = slots.get(event["name"].removesuffix("_kernel_time"), [])
        outputs = event.get("args", {}).get("output_type_shape", [])
        if len(keys) != len(outputs):
            continue
        for key, output in zip(keys, outputs, strict=True):
            ((dtype, shape),) = output.items()
            value = found.setdefault(key, Seen("tensor", spellings.get(dtype, dtype)))
            if shape not in value.shapes:
                value.shapes.append(shape)
    return found
