"""The copy of a model that may leave this computer."""

from __future__ import annotations

from pathlib import Path

from onnx import ModelProto, TensorProto

from viewer.edit.pieces import Encoder, Piece, Stretch, restore_payload, write
from viewer.edit.stack_traces import remove_traces
from viewer.edit.walk import tensors_in
from viewer.edit.weights import remove_weights
from viewer.errors import ViewerError
from viewer.reader import Source
from viewer.reader.fields import pairs
from viewer.reader.files import DataFile, relative_location


def write_stripped(source: Source, path: Path, *, weights: bool, traces: bool) -> None:
    """`weights` and `traces` say what to keep. With weights, data files are written beside `path`."""
    proto = ModelProto()
    proto.CopyFrom(source.proto)
    had_traces = not traces and remove_traces(proto)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not weights:
            remove_weights(proto, source.tensors)
            path.write_bytes(proto.SerializeToString())
            return
        tensors = list(tensors_in(proto))
        _copy_data_files(source, tensors, path)
        if had_traces:
            encoder = Encoder()
            for tensor in tensors:
                restore_payload(encoder, source.tensors, tensor)
            _write(encoder.pieces(proto), path)
        else:
            _copy(source.tensors.own, path)
    except OSError as error:
        message = f"The copy of {source.path.name} cannot be written: {error.strerror}. Check the disk."
        raise ViewerError("cannot_write", message) from None


def _copy_data_files(source: Source, tensors: list[TensorProto], model: Path) -> None:
    places = set()
    for tensor in tensors:
        if tensor.data_location != TensorProto.EXTERNAL or source.tensors.payload(tensor):
            continue
        location = pairs(tensor.external_data).get("location", "")
        relative = relative_location(location)
        if relative and (place := model.parent / relative) not in places:
            places.add(place)
            if isinstance(file := source.tensors.files.find(location), DataFile):
                place.parent.mkdir(parents=True, exist_ok=True)
                _copy(file, place)


def _write(pieces: list[Piece], place: Path) -> None:
    with place.open("wb") as output:
        write(pieces, output)


def _copy(file: DataFile, place: Path) -> None:
    _write([Stretch(file, 0, file.size)], place)
