"""Reads the arrays of .npy, .npz and tensor .pb files."""

from __future__ import annotations

import io
import pickle
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from onnx import TensorProto, numpy_helper

from viewer.errors import ViewerError
from viewer.tensors.elements import Array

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
