"""The process in which onnx checks a file and ONNX Runtime runs it. Requests and replies are pickles."""

from __future__ import annotations

import os
import pickle
import re
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

import onnx

from viewer.errors import ViewerError
from viewer.runtimes.exchange import outputs_of
from viewer.runtimes.libraries import import_runtime

_FATAL_ONLY = 4
_NO_RANK = re.compile(r"Field '(shape|type)' of '(type|value_info)' is required")


def main() -> None:
    # On Windows, a thread that waits on descriptor 0 blocks the loading of DLLs. Native code prints to 1.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    actions = _Actions()
    replies.write(b"\nready\n")
    replies.flush()
    while True:
        action, *arguments = waiting.get()
        try:
            reply = pickle.dumps(("ok", "", getattr(actions, action)(*arguments)))
        except ViewerError as error:
            reply = pickle.dumps(("unavailable", error.message, None))
        except UnicodeDecodeError as error:  # The message quoted a name that is not UTF-8.
            reply = pickle.dumps(("refused", error.object.decode(errors="replace"), None))
        except Exception as error:  # Neither library has one class for its errors.
            words = "MemoryError" if isinstance(error, MemoryError) else str(error) or type(error).__name__
            reply = pickle.dumps(("refused", words, None))
        replies.write(reply)
        replies.flush()


def _listen(requests: IO[bytes], waiting: SimpleQueue[Any]) -> None:
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        os._exit(0)


class _Actions:
    def __init__(self) -> None:
        self._opened: tuple[str, bool] | None = None
        self._session: Any = None

    def check(self, path: str) -> bool:
        """Raises what the full check finds. Returns whether every input and output declares its rank."""
        try:
            onnx.checker.check_model(path, full_check=True)
        except onnx.checker.ValidationError as error:
            if not _NO_RANK.match(str(error)):
                raise
        else:
            return True
        _check_but_for_ranks(Path(path))
        return False

    def load(self, path: str, optimised: bool) -> None:
        if self._opened == (path, optimised):
            return
        self._opened = self._session = None  # One model in memory at a time.
        runtime = import_runtime("onnxruntime")
        runtime.set_default_logger_severity(_FATAL_ONLY)
        options = runtime.SessionOptions()
        if not optimised:
            options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = _FATAL_ONLY
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = runtime.InferenceSession(
            path, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        self._opened = path, optimised

    def run(self, path: str, optimised: bool, feed: dict[str, Any], is_random: bool) -> dict[str, Any]:
        """A model with random nodes is loaded for each run, so that it always draws the same numbers."""
        self.load(path, optimised)
        if is_random:
            self._opened = None
        names = [each.name for each in self._session.get_outputs()]
        return dict(zip(names, outputs_of(self._session, feed), strict=True))


def _check_but_for_ranks(path: Path) -> None:
    """The checker stops at an unknown rank, which must not hide a worse fault."""
    model = onnx.load_model_from_string(path.read_bytes())
    onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    for port in (*model.graph.input, *model.graph.output):
        port.type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, []))
    os.chdir(path.parent)  # For a model in memory, the checker looks for data files here.
    try:
        onnx.checker.check_model(model)
    finally:
        os.chdir(sys.prefix)  # Windows cannot delete a process's folder.
