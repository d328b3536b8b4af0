"""Finds the input that each array of the given files is for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from viewer.ir import Value
from viewer.ir.text import list_text
from viewer.run.array_files import InputFile, array_names, read_array, refusal
from viewer.tensors.elements import Array

__all__ = ["InputFile", "read_inputs"]

_NUMBERED = re.compile(r"(?:input|arr)_([0-9]{1,9})")
_MOST_LISTED = 12


class _Offered(NamedTuple):
    file: InputFile
    name: str
    is_alone: bool

    @property
    def names(self) -> list[str]:
        """Returns the array's own name, and then the name of its file."""
        return [name for name in (self.name, PurePath(self.file.name).stem * self.is_alone) if name]

    @property
    def numbered(self) -> re.Match[str] | None:
        return next(filter(None, map(_NUMBERED.fullmatch, reversed(self.names))), None)


def read_inputs(
    files: Sequence[InputFile], inputs: Sequence[Value]
) -> tuple[dict[Value, tuple[Array, str]], list[str]]:
    """Returns each input's array with its origin, and notes on the arrays that match no input."""
    by_name = {value.name: value for value in inputs}
    needed = [value for value in inputs if value.initializer is None]
    offers = [_offers(file) for file in files]
    is_set = _is_numbered_set([each for offer in offers for each in offer if not each.file.input], by_name)
    found: dict[Value, tuple[Array, str]] = {}
    notes = []
    for file, offer in zip(files, offers, strict=True):
        unused = []
        for each in offer:
            value, how = _input_for(each, by_name, needed, is_set)
            origin = file.name + ("" if each.is_alone else f", array {each.name}") + how
            if value is None:
                unused.append(each.name)
            elif value in found:
                raise refusal(f"{found[value][1]} and {origin} both give {value.name}. Leave one out.")
            else:
                found[value] = read_array(file, each.name), origin
        if len(unused) == len(offer):
            meant = file.input or list_text([name for each in offer for name in each.names[:1]], _MOST_LISTED)
            raise refusal(
                f"{file.name} is for {meant}, and the model has no such input. "
                f"Its inputs are {list_text([value.name for value in needed], _MOST_LISTED) or 'none'}. "
                "Name the file or the array after one, or say which input it is for."
            )
        if unused:
            notes.append(
                f"Not used from {file.name}, as no input matches: {list_text(unused, _MOST_LISTED)}."
            )
    return found, notes


def _offers(file: InputFile) -> list[_Offered]:
    names = array_names(file)
    if file.input and len(names) > 1:
        if file.input not in names:
            raise refusal(
                f"{file.name} holds {list_text(names, _MOST_LISTED)}, and none is named {file.input}. "
                "Save the one that you mean under that name, or in a file of its own."
            )
        names = [file.input]
    return [_Offered(file, name, len(names) == 1) for name in names]


def _is_numbered_set(offered: list[_Offered], by_name: dict[str, Value]) -> bool:
    """Tells whether the arrays are numbered from 0 and must be matched by position, not by name."""
    numbered = [(int(found[1]), each) for each in offered if (found := each.numbered)]
    is_whole = sorted(number for number, _ in numbered) == list(range(len(numbered)))
    return is_whole and any(by_name.keys().isdisjoint(each.names) for _, each in numbered)


def _input_for(
    offered: _Offered, by_name: dict[str, Value], needed: list[Value], is_set: bool
) -> tuple[Value | None, str]:
    if offered.file.input:
        return by_name.get(offered.file.input), ""
    numbered = offered.numbered
    for name in offered.names:
        if name in by_name and not (is_set and numbered and name == numbered[0]):
            return by_name[name], ""
    if numbered and int(numbered[1]) < len(needed):
        return needed[int(numbered[1])], ", by position"
    return needed[0] if offered.is_alone and len(needed) == 1 else None, ""
