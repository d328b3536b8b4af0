"""The process in which onnx checks a file and ONNX Runtime runs it."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Any

import onnx

from viewer.runtimes.exchange import outputs_of
from viewer.runtimes.onnxruntime import ONNX_RUNTIME
from viewer.runtimes.process import serve_calls
from viewer.supervisor.child import Channel

_NO_RANK = re.compile(r"Field '(shape|type)' of '(type|value_info)' is required")


def serve(channel: Channel) -> None:
    serve_calls(channel, _Actions())


class _Actions:
    def __init__(self) -> None:
        self._opened: tuple[str, bool] | None = None
        self._session: Any = None

    def ping(self) -> None:
        """Does nothing. The reply tells the parent that the imports are done."""

    def check(self, path: str) -> bool:
        """Runs onnx's full check, which raises on a fault.

        Returns whether all inputs and outputs have a rank.
        """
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
        self._session = ONNX_RUNTIME.session(path, optimise=optimised)
        self._opened = path, optimised

    def run(self, path: str, optimised: bool, feed: dict[str, Any], is_random: bool) -> dict[str, Any]:
        """Runs a model.

        A model with random nodes is loaded again for each run, so that it always draws the same numbers.
        """
        self.load(path, optimised)
        if is_random:
            self._opened = None
        names = [each.name for each in self._session.get_outputs()]
        return dict(zip(names, outputs_of(self._session, feed), strict=True))


def _check_but_for_ranks(path: Path) -> None:
    """Runs the check without requiring ranks.

    The checker stops at an unknown rank, which could hide a worse fault.
    """
    model = onnx.load_model_from_string(path.read_bytes())
    onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    for port in (*model.graph.input, *model.graph.output):
        port.type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, []))
    os.chdir(path.parent)  # For a model in memory, the checker looks for data files here.
    try:
        onnx.checker.check_model(model)
    finally:
        os.chdir(sys.prefix)  # Windows cannot delete a process's folder.
