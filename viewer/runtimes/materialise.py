"""Provides a model as a binary ONNX file that a runtime can open, whatever form it was read from."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from onnx import ModelProto, TensorProto

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.formats.onnx.fields import pairs
from viewer.formats.onnx.walk import tensors_in
from viewer.formats.onnx.wire import LARGE
from viewer.ir import Tensor
from viewer.ir.dtypes import DTYPES, byte_size
from viewer.ir.tensor import LEFT_OUT, LEFT_OUT_LOCATION
from viewer.scratch import scratch_folder
from viewer.sources.files import DataFile
from viewer.sources.sniff import HEAD, TEXT_FORMS, sniff

_CHUNK = 4 << 20
_ALIGNMENT = 4096
_DATA_FILE = "weights"
_PLAIN_BYTES = (4, 9, 10)  # float_data, raw_data and double_data
_MOST_BLANK_STRINGS = 1 << 22


def is_text(source: Source) -> bool:
    return sniff(source.tensors.own.read(0, HEAD)) in (*TEXT_FORMS, "text")


def lacks_weights(source: Source) -> bool:
    """Tells whether the model is a copy that was saved without its weights."""
    model = source.model
    defaults = [each for graph in model.graphs for each in graph.parameters.values() if each]
    attributes = [*defaults, *(each for node in model.nodes for each in node.attributes)]
    return any(tensor.storage.problem == LEFT_OUT for tensor in source.tensors.protos) or any(
        each.doc == LEFT_OUT for each in attributes
    )


def lacks_data(source: Source) -> bool:
    """Tells whether external data that the model needs is unreadable. Runtimes drop unused initializers."""
    return bool(needed(source, _unreadable(source)))


def needed(source: Source, tensors: set[Tensor]) -> set[Tensor]:
    """Returns the given tensors, without the initializers that no node or output uses."""
    left = set(tensors)
    for graph in source.model.graphs if left else ():
        outputs = {value for inner in graph.with_nested() for value in inner.outputs}
        unused = (value for value in graph.values if not (value.uses or value.is_input or value in outputs))
        left.difference_update(value.initializer for value in unused)
    return left


def _unreadable(source: Source) -> set[Tensor]:
    return {
        each for each in source.tensors.protos if each.storage.kind == "external" and each.storage.problem
    }


@contextmanager
def model_file(source: Source, proto: ModelProto | None = None) -> Iterator[Path]:
    """Yields the model's own file if a runtime can read it, or else a temporary copy.

    `proto` is a changed copy of `source.proto` to write instead, and this function modifies it. Missing data
    is replaced by zeros, so check `lacks_weights` and `lacks_data` before you trust a result.
    """
    if proto is None:
        if _is_plain(source):
            yield source.path
            return
        proto = ModelProto()
        proto.CopyFrom(source.proto)
    with scratch_folder() as folder:
        path = folder / "model.onnx"
        write_model(source, proto, path)
        yield path


def write_model(source: Source, proto: ModelProto, path: Path) -> None:
    """Writes a model that is built from parts of `source.proto`.

    Large tensors are streamed to a data file beside `path`.
    """
    try:
        with path.with_name(_DATA_FILE).open("wb") as data:
            for tensor in tensors_in(proto):
                if tensor.data_location == TensorProto.EXTERNAL:
                    _supply(source, tensor, data)
        path.write_bytes(proto.SerializeToString())
    except (OSError, OverflowError) as error:
        raise ViewerError(
            "cannot_write",
            f"The runtime needs a temporary copy of {source.path.name}, which cannot be written "
            f"({getattr(error, 'strerror', None) or error}). Free some space, or set TMPDIR.",
        ) from None


def _is_plain(source: Source) -> bool:
    """Tells whether a runtime can open the model's own file.

    Runtimes refuse data files that are links. We also do not rely on them to stay inside the model's folder.
    """
    if source.is_edited or not source.tensors.own.on_disk or is_text(source):
        return False
    folder = source.path.resolve().parent
    for location in external_locations(source):
        file = "" if location == LEFT_OUT_LOCATION else source.tensors.files.find(location)
        if not isinstance(file, DataFile) or file.path.resolve() != folder / location:
            return False
    return not _unreadable(source)


def external_locations(source: Source) -> set[str]:
    """Returns the locations of the model's data files, exactly as the model spells them."""
    return {
        pairs(tensor.external_data).get("location", "")
        for tensor in tensors_in(source.proto)
        if tensor.data_location == TensorProto.EXTERNAL and not source.tensors.payload(tensor)
    }


def _supply(source: Source, tensor: TensorProto, data: BinaryIO) -> None:
    count = max(math.prod(tensor.dims), 0)
    size = byte_size(DTYPES.get(tensor.data_type), count) or 0
    whole = None
    byte_range = _byte_range(source, tensor, size) if size > LARGE else None
    if byte_range is None:
        whole = source.tensors.whole(tensor)
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")
    if whole is not None:
        # Small tensors go inside, since shape inference does not read external data.
        whole.ClearField("dims")
        tensor.MergeFrom(whole)
    elif tensor.data_type == TensorProto.STRING:
        tensor.string_data.extend([b""] * min(count, _MOST_BLANK_STRINGS))
    elif size <= LARGE:
        tensor.raw_data = bytes(size)
    else:
        offset = data.seek(data.tell() + -data.tell() % _ALIGNMENT)
        if byte_range is None:
            # A sparse file stores these zeros without using disk space.
            data.truncate(data.seek(offset + size))
        else:
            file, start, size = byte_range
            for done in range(0, size, _CHUNK):
                data.write(file.read(start + done, min(_CHUNK, size - done)))
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {"location": _DATA_FILE, "offset": offset, "length": size}.items():
            tensor.external_data.add(key=key, value=str(value))


def _byte_range(source: Source, tensor: TensorProto, size: int) -> tuple[DataFile, int, int] | None:
    """Returns the file, offset and length of a tensor's bytes, if they have the layout of raw_data."""
    if payload := source.tensors.payload(tensor):
        first, *others = payload
        is_raw = not others and first.packed and first.field in _PLAIN_BYTES
        return (source.tensors.own, first.offset, first.length) if is_raw else None
    entries = pairs(tensor.external_data)
    location, offset = entries.get("location", ""), entries.get("offset") or "0"
    file = "" if location == LEFT_OUT_LOCATION else source.tensors.files.find(location)
    if isinstance(file, DataFile) and offset.isdecimal() and int(offset) + size <= file.size:
        return file, int(offset), size
    return None
