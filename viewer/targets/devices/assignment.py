"""Places a model's nodes by asking an installed execution provider for its graph assignment."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from viewer.formats.onnx import Source
from viewer.runtimes.libraries import is_installed
from viewer.runtimes.materialise import lacks_data, lacks_weights, model_file
from viewer.runtimes.process import CallResult, RuntimeProcess
from viewer.runtimes.wording import without_paths
from viewer.scratch import scratch_folder
from viewer.shapes import Shapes
from viewer.targets.devices import assignment_child
from viewer.targets.devices.assignment_names import labelled_copy, original_placement
from viewer.targets.devices.partitions import Placement

_GRACE_SECONDS = 5
_LONGEST_MESSAGE = 400
_FAILURES = {
    "crashed": "crashed",
    "timed_out": "ran out of time. Set VIEWER_WORKER_SECONDS higher",
    "out_of_memory": "ran out of memory. Set VIEWER_WORKER_MEMORY_MB higher",
    "unavailable": "did not start",
    "refused": "refused the model",
}
_WITH_ZEROS = "Weights are missing, so the provider was given zeros, which it may treat differently."


class ProviderError(Exception):
    """The provider gave no placement. The message is a sentence."""

    def __init__(self, message: str, *, is_refusal: bool = False) -> None:
        super().__init__(message)
        self.is_refusal = is_refusal


class NotInstalledError(ProviderError):
    pass


class Provider:
    def __init__(self, process: RuntimeProcess, name: str, seconds: float) -> None:
        self._process, self._deadline, self.name = process, time.monotonic() + seconds, name
        started = self._call("start", name)
        if not started.is_ok:
            raise ProviderError(f"{name} did not start: {(started.message or started.result).rstrip('.')}.")
        if started.value is None:
            raise NotInstalledError(f"{name} is not installed.")
        self.name, self._version = started.value

    def place(self, source: Source, shapes: Shapes) -> Placement:
        """Places the model, with each input dim fixed that is a number in `shapes`."""
        proto, labels = labelled_copy(source, shapes)
        has_zeros = lacks_weights(source) or lacks_data(source)
        with model_file(source, proto) as path:
            reply = self._call("assign", str(path))
        if not reply.is_ok:
            words = " ".join(labels.restored(without_paths(reply.message, Path(path))).split())
            detail = f": {words[:_LONGEST_MESSAGE].rstrip('.')}" if words else ""
            message = f"{self.name} {_FAILURES[reply.result]}{detail}."
            # A failure to compile may depend on the chip, which is not here.
            is_refusal = reply.result == "refused" and not has_zeros and "EP_FAIL" not in words
            raise ProviderError(message, is_refusal=is_refusal)
        nodes, partitions, notes = original_placement(source, shapes, labels, reply.value)
        notes += [_WITH_ZEROS] * has_zeros
        # A provider with its own kernels, such as CUDA, takes nodes one by one and names no partitions.
        is_by_node = self.name != assignment_child.QNN and all(
            len(each) == 1 for _, each in reply.value.groups
        )
        origin = f"{self.name} ({self._version})"
        return Placement(nodes, has_zeros, origin, None if is_by_node else partitions, notes)

    def _call(self, method: str, argument: str) -> CallResult:
        if self._process.has_failed:
            return CallResult("crashed")
        return self._process.call(max(self._deadline - time.monotonic(), 0), method, argument)


@contextmanager
def started_provider(name: str, seconds: float) -> Iterator[Provider]:
    """Starts a provider, or raises ProviderError. All its placements share `seconds`."""
    if not is_installed("onnxruntime"):
        raise NotInstalledError(f"{name} is not installed.")
    with scratch_folder() as folder:
        limit = str(math.ceil(seconds) + _GRACE_SECONDS)
        process = RuntimeProcess(assignment_child.__name__, str(folder), limit)
        try:
            yield Provider(process, name, seconds)
        finally:
            process.kill()
