"""Reads the values of a constant from text or from a .npy file, and converts them to an element type."""

from __future__ import annotations

import io
import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from onnx import helper

from viewer.edit.changes.change import refusal
from viewer.ir.dtypes import DTYPE_NUMBERS
from viewer.tensors.elements import Array

_WORDS = {"inf": "Infinity", "nan": "NaN", "true": "true", "false": "false"}
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[^\s,\[\]]+')


class Literal(NamedTuple):
    values: Array
    dtype: str | None = None
    """The element type, if the user stated it."""
    has_shape: bool = True
    """False for values without brackets."""
    is_text: bool = False

    @property
    def natural_dtype(self) -> str:
        if not self.is_text:
            return "string" if self.values.dtype == object else self.values.dtype.name
        kinds = set(map(type, self.values.flat))
        if str in kinds:
            return "string"
        return "float32" if float in kinds else "bool" if kinds == {bool} else "int64"

    def shaped_like(self, shape: Sequence[int], dtype: str) -> Literal:
        """Give values without brackets an old constant's shape. One number fills a constant of floats."""
        values = self.values
        if self.has_shape or min(shape, default=0) < 0:
            return self
        if values.size == math.prod(shape):
            return self._replace(values=values.reshape(shape))
        if not values.shape and "float" in dtype and 0 not in shape:
            return self._replace(values=np.broadcast_to(self.array(dtype), shape), is_text=False)
        return self._replace(values=values.reshape(-1)) if shape else self

    def array(self, dtype: str) -> Array:
        """Convert the values. Floats are rounded, and any other change of a value is refused."""
        given, target = self.values, helper.tensor_dtype_to_np_dtype(DTYPE_NUMBERS[dtype])
        if given.size and (dtype == "string") != (self.natural_dtype == "string"):
            wanted = "texts in double quotes" if dtype == "string" else "numbers"
            raise refusal(f"The constant is {dtype}, so its values must be {wanted}.")
        if given.dtype == target or not given.size:
            return given.astype(target)
        if given.dtype.kind == "c" and target.kind != "c":
            raise refusal(f"The values are complex, but the constant is {dtype}.")
        try:
            with np.errstate(all="ignore"):
                if "int" in dtype or dtype == "bool":
                    made = given.astype(np.uint64 if dtype == "uint64" else np.int64).astype(target)
                    lost = (made.astype(object) != given) if self.is_text else (made != given)
                else:
                    wide = given.astype(np.float64) if self.is_text else given
                    made = wide.astype(target)
                    lost = np.isfinite(wide) != np.isfinite(made)
                    # A small weight in a file may round to zero, but a typed epsilon must not.
                    lost |= (made == 0) & (wide != 0) & self.is_text
        except (OverflowError, ValueError):
            raise refusal(f"A value does not fit {dtype}. Change the value or the type.") from None
        if np.any(lost):
            raise refusal(f"The value {given[lost].flat[0]} does not fit {dtype}. Change it or the type.")
        return made


def parse_literal(words: str) -> Literal | None:
    """Parse `0.5`, `1,2`, `[[1],[2]]`, `"a"` or any of them after `TYPE:`. Return None for other text."""
    dtype, _, rest = words.strip().partition(":")
    stated, body = (dtype, rest.strip()) if dtype in DTYPE_NUMBERS else (None, words.strip())
    try:
        items = json.loads(f"[{_TOKEN.sub(lambda word: _as_json(word[0]), body)}]")
        values = np.array(items[0] if len(items) == 1 else items, object)
    except (ValueError, RecursionError):
        return None
    kinds = set(map(type, values.reshape(-1)))
    if not items or not (kinds <= {bool, int, float} or kinds == {str}):
        return None
    return Literal(values, stated, body.startswith("["), is_text=True)


def _as_json(word: str) -> str:
    if known := _WORDS.get(word.lower().removeprefix("-")):
        return "-" * word.startswith("-") + known
    with suppress(ValueError):
        return str(int(word))
    with suppress(ValueError):
        if math.isinf(number := float(word)) and "inf" not in word.lower():
            raise refusal(f"The value {word} does not fit any type.")
        return json.dumps(number)
    return word


def read_npy(name: str, contents: bytes | None) -> Literal:
    """Read the file at the path `name`, unless its contents are given."""
    try:
        with Path(name).open("rb") if contents is None else io.BytesIO(contents) as stream:
            values: Any = np.lib.format.read_array(stream, allow_pickle=False)
    except OSError as error:
        raise refusal(f"{name} cannot be read: {error.strerror or error}. Check the path.") from None
    except (ValueError, EOFError, TypeError, SyntaxError, MemoryError):
        raise refusal(f"{name} is not a whole .npy file of numbers or texts. Use numpy.save.") from None
    if values.dtype.kind == "U":
        return Literal(values.astype(object))
    if values.dtype.kind not in "biufc" or values.dtype.name not in DTYPE_NUMBERS:
        raise refusal(f"{name} holds {values.dtype}. Save it as float32, or as another plain NumPy type.")
    return Literal(values.astype(values.dtype.newbyteorder("="), copy=False))
