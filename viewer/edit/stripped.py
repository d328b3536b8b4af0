"""Makes the copy of a model that is shared: by default it has no weights, stack traces or local paths."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from onnx import ModelProto, TensorProto

from viewer.edit.pieces import ByteRange, Encoder, Piece, restore_payload, write
from viewer.edit.stack_traces import clean_graph_names, remove_traces, rename_paths
from viewer.edit.walk import tensors_in
from viewer.edit.weights import remove_weights
from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.formats.onnx.fields import pairs
from viewer.formats.onnx.graphs import build_model
from viewer.sources.files import DataFile, relative_location


def write_stripped(source: Source, path: Path, *, weights: bool, traces: bool) -> None:
    """Write the copy. `weights` and `traces` say what to keep. Data files are written beside `path`."""
    proto, had_traces = stripped_proto(source, weights=weights, traces=traces)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not weights:
            path.write_bytes(proto.SerializeToString())
            return
        tensors = list(tensors_in(proto))
        _copy_data_files(source, tensors, path)
        # A text file may have paths in its comments.
        if had_traces or (source.encoding == "text" and not traces):
            encoder = Encoder()
            for tensor in tensors:
                restore_payload(encoder, source.tensors, tensor)
            _write(encoder.pieces(proto), path)
        else:
            _copy(source.tensors.own, path)
    except OSError as error:
        message = f"The copy of {source.path.name} cannot be written: {error.strerror}. Check the disk."
        raise ViewerError("cannot_write", message) from None


def stripped_proto(source: Source, *, weights: bool, traces: bool) -> tuple[ModelProto, bool]:
    """Return the stripped protobuf, and whether traces or paths were removed.

    Large tensors are not loaded.
    """
    proto = ModelProto()
    proto.CopyFrom(source.proto)
    if not weights:
        remove_weights(proto, source.tensors)
    return proto, not traces and remove_traces(proto, source.tensors)


def stripped_source(source: Source) -> Source:
    """Build in memory the copy that a shared link holds by default."""
    return _with_proto(source, stripped_proto(source, weights=False, traces=False)[0])


def with_copy_names(source: Source, *, traces: bool) -> Source:
    """Return the complete model with the names of its stripped copy, for reports that go with the copy."""
    if traces:
        return source
    proto = ModelProto()
    proto.CopyFrom(source.proto)
    changed = bool(rename_paths(proto)) | clean_graph_names(proto)
    return _with_proto(source, proto) if changed else source


def _with_proto(source: Source, proto: ModelProto) -> Source:
    tensors = source.tensors.for_copy()
    model, protos = build_model(proto, tensors)
    return replace(source, proto=proto, model=model, tensors=tensors, protos=protos)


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
    _write([ByteRange(file, 0, file.size)], place)
