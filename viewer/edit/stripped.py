"""The copy of a model that may leave this computer."""

from __future__ import annotations

from pathlib import Path

from onnx import ModelProto, TensorProto

from viewer.edit.traces import remove_traces
from viewer.edit.walk import messages
from viewer.edit.weights import remove_weights
from viewer.errors import ViewerError
from viewer.reader import Source
from viewer.reader.fields import pairs
from viewer.reader.files import DataFile, relative_location

_CHUNK = 4 << 20
_ALIGNMENT = 64
_PLAIN_BYTES = {4: "float_data", 9: "raw_data", 10: "double_data"}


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
        tensors = [each for each in messages(proto) if isinstance(each, TensorProto)]
        taken = _copy_data_files(source, tensors, path)
        if had_traces:
            _move_payloads(source, tensors, _free_name(path, taken))
            path.write_bytes(proto.SerializeToString())
        else:
            _copy(source.tensors.own, path)
    except OSError as error:
        message = f"The copy of {source.path.name} cannot be written: {error.strerror}. Check the disk."
        raise ViewerError("cannot_write", message) from None


def _copy_data_files(source: Source, tensors: list[TensorProto], model: Path) -> set[Path]:
    """Returns the places that the model names, whether or not there is a file for them."""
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
    return places


def _free_name(model: Path, taken: set[Path]) -> Path:
    place = model.with_name("shared.weights")
    while place in taken or place == model:
        place = place.with_name("_" + place.name)
    return place


def _move_payloads(source: Source, tensors: list[TensorProto], place: Path) -> None:
    """Large tensors go from the model's own file to a data file, without being held in memory."""
    for tensor in tensors:
        if not (payload := source.tensors.payload(tensor)):
            continue
        first, *others = payload
        if others or not first.packed or first.field not in _PLAIN_BYTES:
            whole = source.tensors.whole(tensor)
            if whole is None:
                raise ViewerError("changed", f"{source.path.name} changed while it was copied. Try again.")
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
            whole.ClearField("dims")
            tensor.MergeFrom(whole)
            continue
        with place.open("ab") as output:
            output.write(bytes(-output.tell() % _ALIGNMENT))
            entries = {"location": place.name, "offset": output.tell(), "length": first.length}
            for done in range(0, first.length, _CHUNK):
                output.write(source.tensors.own.read(first.offset + done, min(_CHUNK, first.length - done)))
        tensor.ClearField("external_data")
        for key, value in entries.items():
            tensor.external_data.add(key=key, value=str(value))


def _copy(file: DataFile, place: Path) -> None:
    with place.open("wb") as output:
        for offset in range(0, file.size, _CHUNK):
            output.write(file.read(offset, _CHUNK))
