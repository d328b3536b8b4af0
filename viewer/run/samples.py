"""Divides the input files and folders of a run into samples."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from viewer.ir import Value
from viewer.ir.text import list_text
from viewer.run.input_files import InputFile, read_inputs, refusal
from viewer.run.input_rows import TABLE_NAME
from viewer.run.media.reader import MEDIA_NAME

_ARRAYS = re.compile(r"\.(npy|npz|pb)$", re.IGNORECASE)
_EXPECTED = re.compile(r"output_[0-9]+\.(pb|npy)")
_NUMBERED = re.compile(r"(input|arr)_[0-9]+(?=\.(pb|npy)$)")
_MOST_LISTED = 4


class Sample(NamedTuple):
    name: str
    """The name of its file or folder. It is empty if the files were given one by one and form one sample."""
    files: tuple[InputFile, ...]
    gives: frozenset[str] = frozenset()
    """The names of the inputs that its own files give, as far as these can be told without decoding media."""


def samples_of(files: Sequence[InputFile], inputs: Sequence[Value]) -> tuple[list[Sample], list[str]]:
    """Returns at least one sample, and notes on the files that were left out.

    Pass each sample's `files` to `make_feeds`. A file belongs to a folder if its name has a slash, and a path
    may be a folder itself. docs/run-reference.md has the rules.
    """
    folders: dict[tuple[str, str], list[InputFile]] = defaultdict(list)
    loose: list[InputFile] = []
    notes: list[str] = []
    for file in files:
        if Path(file.path).is_dir():
            found = list(_files_under(file))
            if not found:
                raise refusal(f"The folder {file.name} is empty. Put a file in it for each sample.")
        else:
            found = [file]
        for each in found:
            if "/" in each.name:
                folders[each.input, each.name.rpartition("/")[0]].append(each)
            else:
                loose.append(each)
    if not folders and len(loose) < 2:
        return [Sample("", tuple(loose))], []
    series: dict[str, list[Sample]] = defaultdict(list)
    usable = _usable([file for held in folders.values() for file in held], notes)
    for (given, name), held in sorted(folders.items(), key=lambda item: _natural(item[0][1])):
        if kept := sorted((file for file in held if file in usable), key=lambda file: _natural(file.name)):
            series[given] += _divided(name, kept, inputs)
    divided = _divided("", loose, inputs)
    if not series:
        return _alike(divided), notes
    if divided[1:]:
        raise refusal("Samples come from both a folder and single files. Put them all in the folder.")
    shared = divided[0].files
    return [each._replace(files=each.files + shared) for each in _alike(_joined([*series.values()]))], notes


def _files_under(folder: InputFile) -> Iterator[InputFile]:
    def refuse(error: OSError) -> None:
        raise refusal(f"{error.filename} cannot be read: {error.strerror}. Check its permissions.")

    for parent, children, names in os.walk(folder.path, onerror=refuse):
        children[:] = [name for name in children if not name.startswith(".")]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            if path.is_file() or not path.exists():  # A broken link is reported when it is read.
                name = f"{folder.name}/{path.relative_to(folder.path).as_posix()}"
                yield folder._replace(path=str(path), name=name)


def _usable(files: list[InputFile], notes: list[str]) -> set[InputFile]:
    """Selects the files of folders that are inputs. A table beside arrays or media usually holds labels."""
    usable = {
        file
        for file in files
        if (_ARRAYS.search(file.name) or MEDIA_NAME.search(file.name))
        and not _EXPECTED.fullmatch(PurePosixPath(file.name).name)
    } or {file for file in files if TABLE_NAME.search(file.name)}
    left_out = list_text(sorted(file.name for file in files if file not in usable), _MOST_LISTED)
    if files and not usable:
        raise refusal(f"None of {left_out} is an input. Use .npy, .npz, .pb, CSV, image or WAV files.")
    if left_out:
        notes.append(f"Not used as inputs: {left_out}.")
    return usable


def _divided(name: str, files: list[InputFile], inputs: Sequence[Value]) -> list[Sample]:
    """Makes a sample of each file that gives the same input as another. All samples share the other files."""
    gives = {file: inputs_given(file, inputs) for file in files}
    counts = Counter(each for names in gives.values() for each in names)
    shared = tuple(file for file in files if all(counts[each] == 1 for each in gives[file]))
    common = frozenset().union(*(gives[file] for file in shared))
    varying = [
        Sample(file.name, (file, *shared), gives[file] | common) for file in files if file not in shared
    ]
    return varying or [Sample(name, shared, common)]


def inputs_given(file: InputFile, inputs: Sequence[Value]) -> frozenset[str]:
    if file.input:
        return frozenset([file.input])
    needed = [value.name for value in inputs if value.initializer is None]
    # Numbered files are matched as a set, so one alone does not tell its input.
    if needed[1:] and (numbered := _NUMBERED.match(PurePosixPath(file.name).name)):
        return frozenset([numbered[0]])
    if not MEDIA_NAME.search(file.name):
        return frozenset(value.name for value in read_inputs([file], inputs)[0])
    stem = PurePosixPath(file.name).stem
    kind = "a sound" if file.name.lower().endswith(".wav") else "an image"
    return frozenset([stem if stem in needed else needed[0] if len(needed) == 1 else kind])


def _joined(series: list[list[Sample]]) -> list[Sample]:
    """Joins the samples of folders that are each for one input, by their names within the folders."""
    if len(series) == 1:
        return series[0]
    keyed = [{_inner_name(each): each for each in one} for one in series]
    for one, by_key in zip(series, keyed, strict=True):
        for each in one:
            if by_key[key := _inner_name(each)] is not each or not all(key in other for other in keyed):
                raise refusal(
                    f"{each.name} has no single match in the other folders. "
                    "Give the files of one sample the same name in each folder."
                )
    return [
        Sample(first.name, tuple(file for other in keyed for file in other[key].files), first.gives)
        for key, first in keyed[0].items()
    ]


def _inner_name(sample: Sample) -> str:
    return re.sub(r"\.\w+$", "", sample.name.partition("/")[2])


def _alike(samples: list[Sample]) -> list[Sample]:
    """Refuses samples that give different inputs, since the missing ones would be generated unnoticed."""
    first = samples[0]
    for other in samples:
        if other.gives != first.gives:
            one, two = (f"{s.name} gives {list_text(sorted(s.gives), _MOST_LISTED)}" for s in (first, other))
            raise refusal(f"{one}, but {two}. Every sample must give the same inputs.")
    return samples


def _natural(name: str) -> list[str]:
    """Returns a sort key that puts 2 before 10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"([0-9]+)", name)]
