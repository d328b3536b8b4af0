"""Reads the stack traces that exporters leave on nodes."""

from __future__ import annotations

import re
import textwrap
from typing import NamedTuple

_PYTHON = re.compile(r'\s*File "(?P<file>.+)", line (?P<line>\d{1,9})(?:, in (?P<function>.+))?')
_TORCHSCRIPT = re.compile(r"(?P<file>.+(?:\.py|>))\((?P<line>\d{1,9})\): (?P<function>\S+)")
_UNDERLINE = re.compile(r"\s*[~^]+\s*")
_INTERNAL = re.compile(r"(^|/)torch/(nn/modules/module\.py|jit/|onnx/|_dynamo/|_?export/|fx/)")


class StackFrame(NamedTuple):
    file: str
    line: int
    function: str
    code: str

    @property
    def is_internal(self) -> bool:
        """Tell whether this is PyTorch's own dispatch or export code, which says nothing about the model."""
        return _INTERNAL.search(self.file.replace("\\", "/")) is not None


def parse_trace(text: str) -> list[StackFrame]:
    """Return the frames of a stack trace, outermost first, or [] if the text is not a stack trace."""
    lines = [line for line in text.splitlines() if line.strip() and not _UNDERLINE.fullmatch(line)]
    if not lines:
        return []
    pattern = _PYTHON if _PYTHON.fullmatch(lines[0]) else _TORCHSCRIPT
    found: list[tuple[re.Match[str], list[str]]] = []
    for line in lines:
        if match := pattern.fullmatch(line):
            found.append((match, []))
        elif found:
            found[-1][1].append(line)
        else:
            return []
    frames = [
        StackFrame(
            match["file"], int(match["line"]), match["function"] or "", textwrap.dedent("\n".join(code))
        )
        for match, code in found
    ]
    return frames if pattern is _PYTHON else frames[::-1]
