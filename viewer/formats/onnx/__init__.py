"""Bytes to a Source and its Model. Importing this package does not import onnx."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from viewer.formats.onnx.source import Source

__all__ = ["Source", "read"]


def read(path: str | PathLike[str], *, confine: bool = False) -> Source:
    """Open a model without reading its weights.

    External data is looked for beside `path`. With `confine`, no link is followed out of that
    folder. A file that cannot be read raises ViewerError("unreadable").
    """
    from viewer.formats.onnx.load import load

    return load(Path(path).absolute(), confine=confine)
