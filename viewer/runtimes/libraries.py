"""The list of runtimes, and access to each by its name. The command line reads it, so it must stay light."""

from typing import Any

from viewer.runtimes.onnxruntime import ONNX_RUNTIME
from viewer.runtimes.openvino import OPENVINO

RUNTIMES = {runtime.name: runtime for runtime in (ONNX_RUNTIME, OPENVINO)}


def is_installed(name: str) -> bool:
    return RUNTIMES[name].is_installed()


def import_runtime(name: str) -> Any:
    """Imports a runtime's library, with its telemetry off for the whole process."""
    return RUNTIMES[name].import_library()
