"""Build the Tensors of Const layers, and read their elements from the .bin file on demand."""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping, Sequence
from functools import partial

from viewer.errors import ViewerError
from viewer.formats.document import TensorBytes
from viewer.formats.openvino import fields
from viewer.formats.openvino.xml_tree import DamagedError
from viewer.ir import Element, Storage, Tensor
from viewer.ir.dtypes import byte_size
from viewer.ir.tensor import FEW_ELEMENTS
from viewer.sources.files import ExternalFiles


class Weights:
    def __init__(self, location: str, files: ExternalFiles) -> None:
        self.location, self.files = location, files
        self.is_needed = False
        """Whether any constant has bytes. A model without them needs no .bin file."""

    def tensor(self, name: str, data: Mapping[str, str], port_shape: Sequence[object] | None) -> Tensor:
        dims = fields.shape(data["shape"]) if "shape" in data else port_shape
        shape = tuple(dim for dim in dims or () if isinstance(dim, int))
        if dims is None or len(shape) != len(dims) or len(shape) > 64:
            raise DamagedError(f"the constant {name} has no fixed shape")
        dtype = fields.element_type(data.get("element_type"))
        offset = fields.integer(data.get("offset"), f"the offset of the constant {name}")
        size = fields.integer(data.get("size"), f"the size of the constant {name}")
        needed = byte_size(dtype, math.prod(shape))
        if min(offset, size) < 0:
            raise DamagedError(f"the constant {name} has a negative offset or size")
        storage = Storage()
        if size or math.prod(shape):
            problem = self._problem(offset, size, needed or 0)
            if dtype is None:
                problem = f"The element type {data.get('element_type')} is unknown. Upgrade viewer."
            storage = Storage("external", self.location, offset, size, problem)
        tensor = Tensor(name, dtype, shape, size if needed is None else needed, storage, list)
        tensor.elements = partial(self._few_elements, tensor)
        if len(shape) == 2 and tensor.count > FEW_ELEMENTS and needed and not needed % tensor.count:
            tensor.sample = partial(self._sample, tensor, needed // tensor.count)
        return tensor

    def raw_bytes(self, tensor: Tensor) -> TensorBytes | None:
        if tensor.storage.problem or tensor.storage.kind != "external":
            return None
        file = self.files.find(self.location)
        return (
            None
            if isinstance(file, str)
            else TensorBytes(file, tensor.storage.offset or 0, tensor.nbytes or 0)
        )

    def elements(self, tensor: Tensor) -> list[Element] | None:
        """Read all of a tensor's elements, or return None if they cannot be read."""
        if not tensor.count:
            return []
        if (raw := self.raw_bytes(tensor)) is None:
            return None
        try:
            return decode(tensor.dtype or "", raw.source.read(raw.offset, raw.length), tensor.count)
        except ViewerError:
            return None

    def _problem(self, offset: int, size: int, needed: int) -> str:
        self.is_needed = True
        if isinstance(file := self.files.find(self.location), str):
            return file
        if offset + size > file.size:
            self.files.missing[self.location] = None
            return (
                f"{self.location} is too short: it has {file.size:,} bytes and this tensor ends at "
                f"{offset + size:,}. Download or convert it again."
            )
        return (
            f"The model gives this tensor {size:,} bytes, but it needs {needed:,}." if size < needed else ""
        )

    def _few_elements(self, tensor: Tensor) -> list[Element] | None:
        return self.elements(tensor) if tensor.count <= FEW_ELEMENTS else None

    def _sample(self, tensor: Tensor, width: int, indices: Sequence[int]) -> list[bytes]:
        if (raw := self.raw_bytes(tensor)) is None:
            return []
        try:
            return [bytes(raw.source.read(raw.offset + index * width, width)) for index in indices]
        except ViewerError:
            return []


def decode(dtype: str, data: bytes, count: int) -> list[Element] | None:
    codes = {
        "float32": "f",
        "float16": "e",
        "int64": "q",
        "int32": "i",
        "int8": "b",
        "uint8": "B",
        "bool": "?",
    }
    return list(struct.unpack(f"<{count}{codes[dtype]}", data)) if dtype in codes else None
