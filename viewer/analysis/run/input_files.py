"""Reads inputs from .npy, .npz and tensor .pb files, and finds the input that each is for."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from onnx import TensorProto, numpy_helper

from viewer.analysis.tensors.elements import Array
from viewer.errors import ViewerError
from viewer.model import Value

_NUMPY_MARKS = (b"\x93NUMPY", b"PK")
_NUMBERED = re.compile(r"(?:input|arr)_(\d+)")
_MOST_LISTED = 12


class InputFile(NamedTuple):
    path: str
    name: str
    """The file's name as its owner knows it."""
    input: str = ""
    """Empty: go by the names in the file, or of the file."""


def read_inputs(files: Sequence[InputFile], inputs: Sequence[Value]) -> dict[Value, tuple[Array, str]]:
    """Each array with the name of its file."""
    found: dict[Value, tuple[Array, str]] = {}
    for file in files:
        arrays = _arrays(file)
        if file.input and len(arrays) > 1:
            raise _refusal(f"{file.name} holds {len(arrays)} arrays. Give it without an input's name.")
        for name, array in arrays.items():
            stem = [PurePath(file.name).stem] if len(arrays) == 1 else []
            value = _input_for(file, [name, *stem], inputs, is_alone=len(arrays) == 1)
            if value in found:
                raise _refusal(f"{found[value][1]} and {file.name} both give {value.name}. Leave one out.")
            found[value] = _native(array), file.name
    return found


def _input_for(file: InputFile, names: list[str], inputs: Sequence[Value], is_alone: bool) -> Value:
    by_name = {value.name: value for value in inputs}
    needed = [value for value in inputs if value.initializer is None]
    for name in [file.input] if file.input else names:
        if name in by_name:
            return by_name[name]
    if not file.input:
        for name in names:
            if (numbered := _NUMBERED.fullmatch(name)) and int(numbered[1]) < len(needed):
                return needed[int(numbered[1])]
        if is_alone and len(needed) == 1:
            return needed[0]
    listed = ", ".join(value.name for value in needed[:_MOST_LISTED]) or "none"
    raise _refusal(
        f"{file.name} is for {file.input or next(filter(None, names), 'an input with no name')}, "
        f"and the model has no such input. Its inputs are {listed}{', …' * (len(needed) > _MOST_LISTED)}. "
        "Name the file or the array after one, or say which input it is for."
    )


def _arrays(file: InputFile) -> dict[str, Array]:
    try:
        with Path(file.path).open("rb") as stream:
            is_numpy = stream.read(6).startswith(_NUMPY_MARKS)
            stream.seek(0)
            if not is_numpy:
                return _tensor(stream.read())
            loaded = np.load(stream, allow_pickle=False)
            arrays = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
            if arrays and all(
                isinstance(a, np.ndarray) and a.dtype.kind in "biufcUS" for a in arrays.values()
            ):
                return arrays
            raise ValueError("it holds no plain arrays")
    except OSError as error:
        raise _refusal(f"{file.name} cannot be read: {error.strerror or error}. Check the path.") from None
    except (ValueError, TypeError, KeyError, EOFError, DecodeError, zipfile.BadZipFile, zlib.error) as error:
        if "allow_pickle" in str(error):
            raise _refusal(
                f"{file.name} holds pickled Python objects, which are never loaded. "
                "Save plain arrays, with numpy.save or numpy.savez."
            ) from None
        raise _refusal(
            f"{file.name} is not a whole .npy, .npz or tensor .pb file. Save it again with numpy.save."
        ) from None


def _tensor(content: bytes) -> dict[str, Array]:
    tensor = TensorProto.FromString(content)
    if tensor.data_location == TensorProto.EXTERNAL:  # It could name any file.
        raise ValueError("its data is elsewhere")
    return {str(tensor.name): numpy_helper.to_array(tensor)}


def _native(array: Array) -> Array:
    if array.dtype.kind == "S":
        array = np.asarray(np.char.decode(array, errors="replace"))
    return array.astype(object if array.dtype.kind == "U" else array.dtype.newbyteorder("="), order="C")


def _refusal(message: str) -> ViewerError:
    return ViewerError("bad_input", message)
