"""Reads the arrays of .npy, .npz, tensor .pb and CSV files, and finds the input that each is for."""

from __future__ import annotations

import io
import pickle
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from onnx import TensorProto, numpy_helper

from viewer.errors import ViewerError
from viewer.ir import Value
from viewer.ir.text import list_text
from viewer.run.input_rows import TABLE_NAME, read_rows
from viewer.run.media.reader import MEDIA_NAME, MediaReader
from viewer.tensors.elements import Array

_NUMBERED = re.compile(r"(?:input|arr)_([0-9]{1,9})")
_MOST_LISTED = 12
_NPY, _ZIP = b"\x93NUMPY", b"PK"
_HEAD = 128
_DAMAGE = (ValueError, TypeError, KeyError, EOFError, DecodeError, zipfile.BadZipFile, zlib.error)
_ARRAY_PARTS = frozenset(("_reconstruct", "ndarray", "dtype"))


class InputFile(NamedTuple):
    path: str
    name: str
    """The file's name as the user knows it."""
    input: str = ""
    """The input that the file is for. If empty, the names of the arrays or of the file decide."""
    preprocess: tuple[str, ...] = ()
    """The `KEY=VALUE` options for an image or a WAV file."""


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
    files: Sequence[InputFile], inputs: Sequence[Value], media: MediaReader | None = None
) -> tuple[dict[Value, tuple[Array, str]], list[str]]:
    """Returns each input's array with its origin, and notes on the arrays that match no input."""
    by_name = {value.name: value for value in inputs}
    needed = [value for value in inputs if value.initializer is None]
    tables = [file for file in files if TABLE_NAME.search(file.name)]
    files = [file for file in files if file not in tables]
    offers = [_offers(file) for file in files]
    is_set = _is_numbered_set([each for offer in offers for each in offer if not each.file.input], by_name)
    found: dict[Value, tuple[Array, str]] = {}
    notes = []
    for file in tables:
        with _opened(file) as (stream, _):
            content = stream.read()
        columns, remarks = read_rows(content, file.name, file.input, inputs)
        for twice in found.keys() & columns.keys():
            raise refusal(f"{found[twice][1]} and {columns[twice][1]} both give {twice.name}. Leave one out.")
        found |= columns
        notes += remarks
    for file, offer in zip(files, offers, strict=True):
        unused = []
        for each in offer:
            value, how = _input_for(each, by_name, needed, is_set)
            reader = media if MEDIA_NAME.search(file.name) else None
            if reader and not file.input and (how or not value):
                value, how = reader.input_for(file, needed) or value, ""
            origin = file.name + ("" if each.is_alone else f", array {each.name}") + how
            if value is None:
                unused.append(each.name)
            elif value in found:
                raise refusal(f"{found[value][1]} and {origin} both give {value.name}. Leave one out.")
            elif reader:
                array, steps = reader.read(file, value)
                found[value] = array, origin + steps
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
    return found, notes + (media.notes if media else [])


def _offers(file: InputFile) -> list[_Offered]:
    names = [""] if MEDIA_NAME.search(file.name) else array_names(file)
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


def array_names(file: InputFile) -> list[str]:
    """Lists the names of the arrays in a file. A .npy file has one array, whose name is empty."""
    with _opened(file) as (stream, head):
        if head.startswith(_NPY):
            return [""]
        if not head.startswith(_ZIP):
            return [str(_tensor(stream).name)]
        with zipfile.ZipFile(stream) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        if not names:
            raise ValueError("it holds no arrays")
        return names


def read_array(file: InputFile, name: str) -> Array:
    """Reads one array.

    Strings have the dtype object. A type that NumPy saves without its name, such as bfloat16, has the dtype
    void.
    """
    with _opened(file) as (stream, head):
        if head.startswith(_NPY):
            array = _npy(stream, file)
        elif head.startswith(_ZIP):
            with zipfile.ZipFile(stream) as archive, archive.open(f"{name}.npy") as member:
                array = _npy(member, file)
        else:
            array = numpy_helper.to_array(_tensor(stream))
    if array.dtype.kind == "S":
        array = np.asarray(np.char.decode(array, errors="replace"))
    return array.astype(object if array.dtype.kind == "U" else array.dtype.newbyteorder("="), order="C")


def copy_array(file: InputFile, name: str, path: Path) -> None:
    """Copies one array of an .npz file to a .npy file."""
    with (
        _opened(file) as (stream, _),
        zipfile.ZipFile(stream) as archive,
        archive.open(f"{name}.npy") as member,
        path.open("wb") as copy,
    ):
        shutil.copyfileobj(member, copy)


@contextmanager
def _opened(file: InputFile) -> Iterator[tuple[IO[bytes], bytes]]:
    try:
        with Path(file.path).open("rb") as stream:
            head = stream.read(len(_NPY))
            stream.seek(0)
            yield stream, head
    except OSError as error:
        raise refusal(f"{file.name} cannot be read: {error.strerror or error}. Check the path.") from None
    except _DAMAGE:
        raise refusal(
            f"{file.name} is not a whole .npy, .npz or tensor .pb file. Check that it was copied in full."
        ) from None


def _tensor(stream: IO[bytes]) -> TensorProto:
    tensor: TensorProto = TensorProto.FromString(stream.read())
    # External data could be any file.
    if tensor.data_location == TensorProto.EXTERNAL or not tensor.data_type:
        raise ValueError("it holds no data")
    return tensor


def _npy(stream: IO[bytes], file: InputFile) -> Array:
    head = stream.read(_HEAD)
    stream.seek(0)
    if b"{'descr': '|O'" in head:
        return _objects(stream, file)
    if b"{'descr': '<f1'" in head:  # NumPy writes this for float8_e5m2, and cannot read it.
        stream = io.BytesIO(stream.read().replace(b"'<f1'", b"'|V1'", 1))
    array = np.lib.format.read_array(stream, allow_pickle=False)
    if array.dtype.names:
        raise refusal(f"{file.name} holds records. Save each field as an array, named after its input.")
    if array.dtype.kind not in "biufcUSV":
        raise refusal(f"{file.name} holds {array.dtype}, which no input takes. Convert it to numbers.")
    return array


class _Pickled:
    """Takes the place of each NumPy object in a pickle, and only keeps its state."""

    state: Any = None

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state


class _DataOnly(pickle.Unpickler):
    """An unpickler that never imports or calls anything that the file names."""

    def find_class(self, module: str, name: str) -> type:
        if module.partition(".")[0] != "numpy" or name not in _ARRAY_PARTS:
            raise pickle.UnpicklingError(name)
        return type(name, (_Pickled,), {})


def _objects(stream: IO[bytes], file: InputFile) -> Array:
    """Reads a pickled array of Python strings or numbers, such as pandas gives for a column."""
    formats = np.lib.format
    is_first = formats.read_magic(stream) == (1, 0)
    shape = (formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0)(stream)[0]
    try:
        items = list(_DataOnly(stream).load().state[-1])
    except (pickle.UnpicklingError, AttributeError, IndexError, TypeError):
        items = [object()]
    kinds = set(map(type, items))
    if kinds <= {str, bytes}:
        texts = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in items]
        return np.array(texts, object).reshape(shape)
    if kinds <= {bool, int, float} and (numbers := np.array(items)).dtype.kind != "O":
        return numbers.reshape(shape)
    if kinds <= {str, int, float, type(None)}:
        raise refusal(
            f"{file.name} has missing values, or both text and numbers. "
            "Fill the missing values, as with fillna, and save each column as an array of its own."
        )
    raise refusal(
        f"{file.name} holds pickled Python objects, which are never loaded. "
        "Convert it before you save it: numpy.array(x.tolist(), dtype=str), or dtype='float32'."
    )


def refusal(message: str) -> ViewerError:
    return ViewerError("bad_input", message)
