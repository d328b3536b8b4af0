"""Real profiles, written by the installed ONNX Runtime with no help from our code."""

import json
from pathlib import Path

import numpy as np
import onnx.parser

from viewer.queries.profiling import profile_file
from viewer.queries.session import Session
from viewer.runtimes.libraries import import_runtime

SQUARE = {"x": np.ones((4, 4), np.float32)}


def parsed(body, functions="", inputs="float[4,4] x"):
    header = '<ir_version: 10, opset_import: ["": 18, "my": 1]>'
    return onnx.parser.parse_model(f"{header} g ({inputs}) => (float[4,4] y) {{{body}}} {functions}")


def runtime_profile(path, folder, feeds, optimise=False):
    """One run for each of the feeds. Gives the file."""
    library = import_runtime("onnxruntime")
    options = library.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "profile")
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    if not optimise:
        options.graph_optimization_level = library.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = library.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    for each in feeds:
        session.run(None, each)
    return Path(session.end_profiling())


def durations(file, name):
    return [each["dur"] for each in json.loads(file.read_text()) if each["name"] == f"{name}_kernel_time"]


def answer(path, content, warm_up=None, column="", decimal=""):
    return json.loads(
        profile_file(content=content, name="f.csv", warm_up=warm_up, column=column, decimal=decimal).answer(
            Session(path, False)
        )
    )


def by_key(profile):
    return {node["key"]: node for node in profile["nodes"]}


def device_profile(*kernels):
    """A profile of kernels, each a name, an operator and a provider, that take 10 microseconds each."""
    events = [
        {"cat": "Node", "name": f"{name}_kernel_time", "ts": 20 * at, "dur": 10, "ph": "X"}
        | {"args": {"op_name": op_type, "provider": provider}}
        for at, (name, op_type, provider) in enumerate(kernels)
    ]
    return json.dumps(events).encode()
