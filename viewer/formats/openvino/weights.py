"""Build the Tensors of Const layers, and read their elements from the .bin file on demand."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

from viewer.errors import FetchError, ViewerError
from viewer.formats.document import TensorBytes
from viewer.formats.openvino import fields
from viewer.formats.openvino.xml_tree import DamagedError
from viewer.ir import Element, Storage, Tensor
from viewer.ir.dtypes import DTYPE_NUMBERS, byte_size
from viewer.ir.tensor import FEW_ELEMENTS, LEFT_OUT
from viewer.sources import read_sample
from viewer.sources.files import ExternalFiles

_PACKED_SINCE = {"uint2": (2025, 4), "uint3": (2026, 5), "uint6": (2026, 5)}
"""The first release that is known to pack a type lowest bits first. Earlier ones had another bit order."""


class Weights:
    def __init__(self, location: str, files: ExternalFiles, writer: str) -> None:
        """`writer` is the version of OpenVINO that wrote the model, or empty."""
        self._release = tuple(map(int, re.findall(r"[0-9]{1,9}", writer)[:2]))
        self.location, self.files = location, files
        self.is_needed = False
        """Whether any constant has bytes. A model without them needs no .bin file."""

    def tensor(
        self,
        name: str,
        data: Mapping[str, str],
        port_shape: Sequence[object] | None,
        *,
        is_left_out: bool = False,
    ) -> Tensor:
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
        if is_left_out:
            storage = Storage("empty", problem=LEFT_OUT)
        elif size or math.prod(shape):
            problem = self._problem(offset, size, needed or 0)
            if dtype is None:
                problem = f"The element type {data.get('element_type')} is unknown. Upgrade viewer."
            elif not problem and self._release < _PACKED_SINCE.get(dtype, ()):
                problem = (
                    f"OpenVINO has changed how it packs {dtype}. Convert the model with a current release."
                )
            storage = Storage("external", self.location, offset, size, problem)
        tensor = Tensor(name, dtype, shape, size if needed is None else needed, storage, list)
        tensor.elements = partial(self._few_elements, tensor)
        if len(shape) == 2 and tensor.count > FEW_ELEMENTS and needed and not needed % tensor.count:
            tensor.sample = partial(self._sample, tensor, needed // tensor.count)
        return tensor

    def raw_bytes(self, tensor: Tensor) -> TensorBytes | None:
        return None if tensor.dtype == "string" else self.locate(tensor)

    def locate(self, tensor: Tensor) -> TensorBytes | None:
        storage = tensor.storage
        if storage.problem or not storage.location or isinstance(file := self.files.find(self.location), str):
            return None
        return TensorBytes(file, storage.offset or 0, tensor.nbytes or 0)

    def strings(self, tensor: Tensor) -> list[str] | None:
        """Decode a string tensor: the count, the offset of each string and of the end, and then the text."""
        if tensor.dtype != "string" or (place := self.locate(tensor)) is None:
            return None
        data, header = place.source.read(place.offset, place.length), 4 * (tensor.count + 2)
        if header <= len(data):
            count, *offsets = struct.unpack_from(f"<{tensor.count + 2}I", data)
            if count == tensor.count and offsets == sorted(offsets) and header + offsets[-1] <= len(data):
                return [data[header + a : header + b].decode(errors="replace") for a, b in pairwise(offsets)]
        raise ViewerError(
            "bad_tensor", f"The strings in {self.location} are damaged. Convert the model again."
        )

    def _few_elements(self, tensor: Tensor) -> list[Element] | None:
        from onnx import TensorProto

        from viewer.formats.onnx.elements import decode

        if not tensor.count:
            return []
        if tensor.count > FEW_ELEMENTS or (place := self.locate(tensor)) is None:
            return None
        try:
            if (strings := self.strings(tensor)) is not None:
                return list(strings)
            if tensor.dtype not in DTYPE_NUMBERS:
                return None
            data = bytes(place.source.read(place.offset, place.length))
        except FetchError:
            raise
        except ViewerError:
            return None
        proto = TensorProto(dims=[tensor.count], data_type=DTYPE_NUMBERS[tensor.dtype], raw_data=data)
        return decode(proto, tensor.count)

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

    def _sample(self, tensor: Tensor, width: int, indices: Sequence[int]) -> list[bytes]:
        if (raw := self.raw_bytes(tensor)) is None:
            return []
        return read_sample(raw.source, raw.offset, width, indices)
