"""Paths that lead into an archive, such as `export.zip/onnx/encoder.onnx`."""

import os
from pathlib import Path


def split_member(path: Path) -> tuple[Path, str]:
    """Return the file on disk and the member's path in it. The member is empty for an ordinary path."""
    # Unlike the methods of Path, these functions raise no error for a folder that may not be read.
    if not os.path.lexists(path):
        for parent in path.parents:
            if os.path.isfile(parent):  # noqa: PTH113
                return parent, path.relative_to(parent).as_posix()
    return path, ""


def file_of(path: Path | str) -> Path:
    """Return the file on disk that holds the model at this path."""
    return split_member(Path(path))[0]
