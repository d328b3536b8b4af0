"""A Python script that rebuilds a model, with its large weights in a file beside it."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import NamedTuple

from google.protobuf.message import DecodeError
from onnx import ModelProto

from viewer.atomic import cannot_write
from viewer.edit.output import write_output
from viewer.edit.pieces import Piece
from viewer.edit.save import LARGEST_FILE, check_output, is_reserved_by
from viewer.edit.side_files import SideNames
from viewer.errors import ViewerError
from viewer.export.script.document import About, document
from viewer.export.script.functions import functions
from viewer.export.script.generator import ModelGenerator
from viewer.formats.onnx import Source
from viewer.ir.collector import collector_paused
from viewer.terminal import terminal_text

_MOST_WARNINGS = 5


class Written(NamedTuple):
    files: list[Path]
    """The script, then its weights file if it has one."""
    warnings: list[str]


def write_script(source: Source, path: Path, model_name: str = "") -> Written:
    _check_script(source, path)
    generator = ModelGenerator(source.tensors, all_outside=source.tensors.own.size > LARGEST_FILE)
    with collector_paused():
        written = functions(generator, source.proto)
    unread, weights = generator.tensor_calls.unread, generator.weights
    about = About(
        model_name or source.path.name,
        path.name,
        "",
        weights.seal() if weights.pieces else b"",
        generator.tensor_calls.has_external,
        _is_deep(source.proto),
        _warnings(list(unread.values())),
    )

    def content(weights_name: str) -> list[Piece]:
        return [document(about._replace(weights_name=weights_name), written).encode()]

    names = SideNames(path, path.stem, ".weights", is_reserved_by(source))
    try:
        return Written(write_output(path, content, weights.pieces, names, [source]), about.warnings)
    except OSError as error:
        raise cannot_write(path, error) from None


def _check_script(source: Source, path: Path) -> None:
    if path.is_dir():
        raise ViewerError("cannot_write", f"{path} is a folder. Name a file, such as build.py.")
    check_output(source, path)
    is_standard = path.stem in sys.stdlib_module_names and path.stem in sys.modules
    if is_standard or path.stem in ("onnx", "numpy", "google", "ml_dtypes", "typing_extensions"):
        message = f"Python would import {path.name} in place of the real {path.stem}. Name it build.py."
        raise ViewerError("usage", message)


def _is_deep(proto: ModelProto) -> bool:
    try:
        ModelProto.FromString(proto.SerializeToString())
    except DecodeError:
        return True
    return False


def _warnings(problems: list[str]) -> list[str]:
    if not problems:
        return []
    # A location is text from the model, and these go to a terminal.
    said = list(map(terminal_text, dict.fromkeys(problems)))
    if len(said) > _MOST_WARNINGS:
        said[_MOST_WARNINGS:] = [f"{len(said) - _MOST_WARNINGS:,} more files cannot be read."]
    return ["Some weights could not be read. The built model refers to them as the original does.", *said]
