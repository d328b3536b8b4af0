"""The process where a runtime loads and runs models. Requests are pickled, and answers are lines of JSON."""

from __future__ import annotations

import json
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import IO, Any

from viewer.errors import ViewerError
from viewer.runtimes.libraries import import_runtime

Answer = dict[str, Any]
Run = Callable[[dict[str, Any]], object]
Request = tuple[str, Any]
"""Either "load" with a path and whether to optimise, or "run" with pickled inputs for the last model."""

_FATAL_ONLY = 4
_UNCONVERTED = ("NotSupportedONNXNode", "ONNXFrameworkNode", "ONNXSubgraphFrameworkNode")


def main(name: str, seconds: int) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    # On Windows, a DLL such as NumPy's cannot load while a thread waits on descriptor 0.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # Native code prints.
    if sys.platform != "win32":
        signal.alarm(seconds)  # Ends it even if its parent is gone and native code holds the GIL.
    waiting: SimpleQueue[Request] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()

    def reply(answer: Answer) -> None:
        print("\n" + json.dumps(answer), file=replies, flush=True)

    try:
        library = import_runtime(name)
    except ViewerError as error:
        reply({"problem": error.message})
        return
    is_ort = name == "onnxruntime"
    reply({"version": library.__version__.partition("-")[0], "kernels": _kernels(library) if is_ort else []})
    run: Run | None = None
    while True:
        action, argument = waiting.get()
        if action == "load":
            run = None  # Frees the last model first.
            run, answer = (_load_in_onnxruntime if is_ort else _load_in_openvino)(library, *argument)
        else:
            assert run
            answer = _run(run, argument)
        reply(answer)


def _listen(requests: IO[bytes], waiting: SimpleQueue[Request]) -> None:
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        os._exit(0)


def _run(run: Run, inputs: bytes) -> Answer:
    try:
        run(pickle.loads(inputs))
    except Exception as error:
        return {"refusal": _words(error)}
    return {}


def _kernels(library: Any) -> list[Any]:
    """They only put a refusal into words, so a release without this private function does no harm."""
    listed: list[Any] = getattr(library.capi._pybind_state, "get_all_opkernel_def", list)()
    return [
        (each.domain, each.op_name, *each.version_range, each.type_constraints)
        for each in listed
        if each.provider == "CPUExecutionProvider"
    ]


def _load_in_onnxruntime(library: Any, path: str, optimise: bool) -> tuple[Run | None, Answer]:
    library.set_default_logger_severity(_FATAL_ONLY)
    options = library.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.load_model_format", "ONNX")
    if not optimise:
        options.graph_optimization_level = library.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = library.InferenceSession(
            path, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:
        return None, {"refusal": _words(error)}

    def run(inputs: dict[str, Any]) -> object:
        from viewer.runtimes.exchange import outputs_of  # It imports onnx, which a load does not need.

        return outputs_of(session, inputs)

    return run, {}


def _load_in_openvino(library: Any, path: str, _optimise: bool) -> tuple[Run | None, Answer]:
    frontend = library.frontend.FrontEndManager().load_by_framework("onnx")
    try:
        converted = frontend.convert(frontend.load(path))
    except Exception as error:
        return None, {"refusal": _words(error), "unconverted": _unconverted(frontend, path)}
    try:
        compiled = library.Core().compile_model(converted, "CPU")
    except Exception as error:
        return None, {"refusal": _words(error)}

    def run(inputs: dict[str, Any]) -> object:
        # It drops unused inputs, and an input may have several names.
        return compiled({n: inputs[n] for port in compiled.inputs for n in port.get_names() if n in inputs})

    return run, {}


def _unconverted(frontend: Any, path: str) -> list[str]:
    """The outputs of the nodes that OpenVINO could not turn into operations of its own."""
    names: list[str] = []
    try:
        pending = [frontend.convert_partially(frontend.load(path))]
        while pending:
            for operation in pending.pop().get_ordered_ops():
                kind = operation.get_type_name()
                if kind in _UNCONVERTED:
                    names += [name for output in operation.outputs() for name in output.get_names()]
                elif kind == "If":
                    pending += [operation.get_then_body(), operation.get_else_body()]
                elif kind in ("Loop", "TensorIterator"):
                    pending.append(operation.get_function())
    except Exception:
        pass  # The refusal's text still names the operators.
    return names


def _words(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):  # The message quoted a name that is not UTF-8.
        return error.object.decode(errors="replace")
    return str(error) or type(error).__name__
