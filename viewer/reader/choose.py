"""Find the models among files, by name and first bytes alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from viewer.errors import ViewerError
from viewer.reader.sniff import HEAD, explain, sniff

_SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__", "site-packages", "__MACOSX"})
_DATA_SUFFIXES = frozenset({".data", ".onnx_data", ".weight", ".weights", ".bias"})
# An IR version, then a producer, domain, version, doc string, graph or opset. A lone tensor
# starts with the same byte, but goes on with a dim or its element type.
_MODEL_START = re.compile(rb"\x08[\x01-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]")


def model_files(folder: Path) -> list[Path]:
    """The models in a folder and below it, hidden files and folders aside."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name not in _SKIPPED_FOLDERS]
        paths = (Path(parent, name) for name in names if name[0] != ".")
        found += (path for path in paths if _has_model_name(path) or _starts_as_model(path))
    return sorted(found, key=_shallow_first)


def choose_model(paths: Iterable[Path]) -> Path:
    """The likeliest model. It may yet be unreadable: reading it then says why."""
    files = sorted(paths, key=_shallow_first)
    if len(files) == 1:
        return files[0]
    named = [path for path in files if _has_model_name(path)]
    likely = [path for path in named if _kind(path) == "onnx"]
    likely = likely or [path for path in files if _starts_as_model(path)] or named
    if likely:
        return next((path for path in likely if path.name == "model.onnx"), likely[0])
    message = "There is no ONNX model among these files. Choose a .onnx file, with its data files."
    for path in files:
        if (kind := _kind(path)) not in ("onnx", "unknown", "text", "json", "empty", "html"):
            message = f"There is no ONNX model among these files. {explain(path.name, kind)}"
            break
    raise ViewerError("unreadable", message)


def _shallow_first(path: Path) -> tuple[int, str]:
    return len(path.parts), str(path).casefold()


def _has_model_name(path: Path) -> bool:
    return path.suffix.lower() == ".onnx" and not path.name.startswith("._")


def _starts_as_model(path: Path) -> bool:
    if path.suffix.lower() in _DATA_SUFFIXES:
        return False
    head = _head(path)
    return bool(_MODEL_START.match(head)) and sniff(head) == "onnx"


def _kind(path: Path) -> str:
    return sniff(_head(path))


def _head(path: Path) -> bytes:
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(HEAD)
    except OSError:
        return b""
