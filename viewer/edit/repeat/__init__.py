"""Writes a list of edits as a command and as Python code. Both write the same bytes as the list itself.

An edit that a flag or a function cannot state exactly is given in its JSON form, which both accept.
"""

from __future__ import annotations

import json
import shlex
from pathlib import PureWindowsPath
from typing import Any

from viewer.edit.changes import read_edits
from viewer.edit.repeat.calls import call_for
from viewer.edit.repeat.flags import flag_for

Described = dict[str, Any]

_MERGED = ("set_dims", "set_input_values")
"""The command merges the flags of consecutive edits of these kinds, which could change the result."""


def as_command(described: list[Described], model: str, output: str) -> str:
    """Return a `viewer edit` command for a POSIX shell."""
    described = _with_file_names(described)
    words, last = ["viewer", "edit", _as_argument(model), "-o", _as_argument(output)], None
    for each, edit in zip(described, read_edits(json.dumps(described)), strict=True):
        flag = None if each["edit"] == last and last in _MERGED else flag_for(edit)
        is_safe = flag and all(map(_is_argument, flag[1:]))
        words += flag if flag and is_safe else ["--edit", json.dumps(each)]
        last = each["edit"]
    return shlex.join(words)


def as_python(described: list[Described], model: str, output: str) -> str:
    described = _with_file_names(described)
    pairs = zip(described, read_edits(json.dumps(described)), strict=True)
    arguments = [repr(model), repr(output), *(call_for(edit) or repr(each) for each, edit in pairs)]
    return "import viewer\n\nviewer.save(\n" + "".join(f"    {each},\n" for each in arguments) + ")\n"


def _with_file_names(described: list[Described]) -> list[Described]:
    """Name each .npy file in place of its contents, unless the name already stands for other contents."""
    contents: dict[str, str] = {}

    def named(edit: Described) -> Described:
        if not edit.get("npy"):
            return edit
        name = PureWindowsPath(edit.get("file") or "").name
        if not name or contents.setdefault(name, edit["npy"]) != edit["npy"]:
            return edit
        return {field: value for field, value in edit.items() if field != "npy"} | {"file": name}

    return list(map(named, described))


def _is_argument(word: str) -> bool:
    """Tell whether a word can be pasted into a terminal, and cannot be taken for a flag."""
    return word.isprintable() and (not word.startswith("-") or word[1:].isdecimal())


def _as_argument(path: str) -> str:
    return f"./{path}" if path.startswith(("-", "~")) else path
