"""Import the schema's bindings from the onnxruntime wheel, without loading ONNX Runtime itself."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

from viewer.errors import ViewerError, install_command

_PACKAGE = "ort_flatbuffers_py"
"""The bindings import each other under this top-level name."""


def import_bindings(file_name: str) -> Any:
    """Return the package that has a module for each table of the schema."""
    runtime = find_spec("onnxruntime")
    folders = (runtime and runtime.submodule_search_locations) or ()
    spec = PathFinder.find_spec(_PACKAGE, [str(Path(each, "tools", "ort_format_model")) for each in folders])
    if spec is None:
        raise ViewerError(
            "missing_extra",
            f"{file_name} is in the .ort format, whose schema comes with ONNX Runtime. "
            f"Install it: {install_command('onnxruntime')}",
        )
    sys.modules.setdefault(_PACKAGE, module_from_spec(spec))
    return import_module(f"{_PACKAGE}.fbs")
