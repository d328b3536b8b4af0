"""Imports ONNX Runtime and OpenVINO, both of which report their use to their makers unless stopped."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from viewer.errors import ViewerError, install_command

TITLES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
"""By the name of the module, which is also that of the package and of our extra."""

# `import openvino` imports its converter, which at once writes an id to the home folder and sends an
# event. No variable turns that off, but the import goes on without a converter.
_OPENVINO_REPORTERS = ("openvino.tools.ovc", "openvino_telemetry")


def is_installed(name: str) -> bool:
    return find_spec(name) is not None


def require(name: str) -> None:
    if not is_installed(name):
        raise ViewerError("missing_extra", f"This needs {TITLES[name]}. Install it: {install_command(name)}")


def import_runtime(name: str) -> Any:
    """With its telemetry off, for the whole process."""
    require(name)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if name == "openvino":
        sys.modules.update(dict.fromkeys(_OPENVINO_REPORTERS))  # type: ignore[arg-type]
    try:
        library = import_module(name)
    except (ImportError, OSError) as error:
        raise ViewerError(
            "missing_extra",
            f"{TITLES[name]} is installed, but cannot be imported ({error}). "
            f"Install it again: {install_command('--force-reinstall ' + name)}",
        ) from None
    if name == "onnxruntime":
        library.disable_telemetry_events()  # Older releases know only this switch.
    return library
