"""Find the models among files, using only their names and first bytes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from viewer.errors import ViewerError
from viewer.formats import formats
from viewer.sources.sniff import ARCHIVES, HEAD, READABLE, TEXT_FORMS, explain, head_text, message_kind, sniff

_SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__", "site-packages", "__MACOSX"})
_DATA_SUFFIXES = frozenset({".data", ".onnx_data", ".weight", ".weights", ".bias"})
# An IR version, then a producer, domain, version, doc string, graph or opset. A lone tensor
# starts with the same byte, but goes on with a dim or its element type.
_MODEL_START = re.compile(rb"\x08[\x01-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]")
_ONNX_WORD = re.compile(r"ir_?version|opset_?import|op_?type", re.IGNORECASE)
_KINDS_WITHOUT_ADVICE = READABLE | ARCHIVES | {"text", "empty", "html"}


def model_files(folder: Path) -> list[Path]:
    """List the models in a folder and its subfolders. Hidden files and tensor files are skipped."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name not in _SKIPPED_FOLDERS]
        paths = (Path(parent, name) for name in names if name[0] != ".")
        found += filter(is_model, paths)
    return sorted(found, key=_shallow_first)


def is_model(path: Path) -> bool:
    return _has_model_name(path) or _is_offered(path, _head(path))


def models_beside(path: Path) -> list[Path]:
    """List the models in a file's folder, by their names alone where those are enough."""
    try:
        return [
            each
            for each in path.parent.iterdir()
            if (_has_model_name(each) or (_has_common_suffix(each) and is_model(each)))
            and each.name[0] != "."
            and each.is_file()
        ]
    except OSError:
        return []


def choose_models(files: Iterable[Path]) -> list[Path]:
    """List the models among these files, with the preferred one first. Opening one may still fail."""
    paths = list(files)
    first = _choose(paths, _head, "among these files", ARCHIVES)
    return [first, *sorted((path for path in paths if path != first and is_model(path)), key=_shallow_first)]


def model_members(paths: Iterable[Path], head_of: Callable[[Path], bytes], archive_name: str) -> list[Path]:
    """List the models among the members of an archive, with the preferred one first."""
    visible = [path for path in paths if not path.name.startswith("._") and path.name != ".DS_Store"]
    first = _choose(visible, head_of, f"in {archive_name}", frozenset())
    others = (path for path in visible if _has_model_name(path) or _starts_as_model(path, head_of(path)))
    return [first, *sorted(set(others) - {first}, key=_shallow_first)]


def _choose(
    paths: Iterable[Path], head_of: Callable[[Path], bytes], where: str, archives: frozenset[str]
) -> Path:
    files = sorted(paths, key=_shallow_first)
    if len(files) == 1:
        return files[0]
    tests: tuple[Callable[[Path], bool], ...] = (
        lambda path: _has_model_name(path) and sniff(head_of(path)) == "onnx",
        lambda path: _starts_as_model(path, head_of(path)),
        lambda path: sniff(head := head_of(path)) in archives and _is_offered(path, head),
        _has_model_name,
        lambda path: sniff(head_of(path)) in archives,
    )
    for is_likely in tests:
        if likely := list(filter(is_likely, files)):
            return next((path for path in likely if path.name == "model.onnx"), likely[0])
    advice = f"Choose a {_suffixes_text()} file, with its data files."
    for path in files:
        if (kind := sniff(head_of(path))) not in _KINDS_WITHOUT_ADVICE:
            advice = explain(path.name, kind)
            break
    raise ViewerError("unreadable", f"There is no model {where}. {advice}")


def _suffixes_text() -> str:
    *others, last = (each.suffix for each in reversed(formats()))
    return f"{', '.join(others)} or {last}"


def _shallow_first(path: Path) -> tuple[int, str]:
    return len(path.parts), str(path).casefold()


def _has_model_name(path: Path) -> bool:
    is_known = any(path.suffix.lower() == each.suffix for each in formats())
    return is_known and not _has_common_suffix(path) and not path.name.startswith("._")


def _has_common_suffix(path: Path) -> bool:
    return any(each.has_common_suffix and path.suffix.lower() == each.suffix for each in formats())


def _is_offered(path: Path, head: bytes) -> bool:
    if (kind := sniff(head)) not in ARCHIVES:
        return _starts_as_model(path, head)
    if path.suffix.lower() in (".whl", ".jar", ".apk"):
        return False
    from viewer.sources.archives import peek

    members = peek(path, kind, tuple(each.suffix for each in formats()))
    return any(_starts_as_model(Path(name), start) for name, start in members)


def _starts_as_model(path: Path, head: bytes) -> bool:
    if path.suffix.lower() in _DATA_SUFFIXES:
        return False
    kind = sniff(head)
    # ONNX accepts almost any protobuf, so its files must pass the stricter tests below.
    if any(each.accepts(kind, head) for each in formats() if each.suffix != ".onnx"):
        return True
    if kind in TEXT_FORMS:
        text = head_text(head) or ""
        return message_kind(text) == "model" and bool(_ONNX_WORD.search(text))
    return kind == "onnx" and bool(_MODEL_START.match(head))


def _head(path: Path) -> bytes:
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(HEAD)
    except OSError:
        return b""
