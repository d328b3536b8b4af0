"""Functions that scripts carry with them. Each is copied, as written here, into the scripts that call it."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import onnx
from onnx import TensorProto, helper

# A script has its own values for these.
WEIGHTS = Path()
WEIGHTS_STAMP = b""


def amend(message: Any, **fields: Any) -> Any:
    """Sets fields that the helper call does not. None removes a field."""
    for name, value in fields.items():
        message.ClearField(name)
        if isinstance(value, dict):
            value = [onnx.StringStringEntryProto(key=key, value=text) for key, text in value.items()]
        message.MergeFrom(type(message)(**{name: value}))
    return message


def merge(message: Any, encoded: bytes) -> Any:
    """Adds fields that Python cannot spell: unknown ones, text that is not UTF-8, NaNs with a payload."""
    message.MergeFromString(encoded)
    return message


def weight(name: str, data_type: int, dims: list[int], offset: int, length: int) -> TensorProto:
    """A tensor whose little-endian bytes are in the weights file."""
    return TensorProto(name=name, data_type=data_type, dims=dims, raw_data=read_weights(offset, length))


def typed_weight(name: str, data_type: int, dims: list[int], offset: int, length: int) -> TensorProto:
    """A tensor whose typed field, such as float_data, is in the weights file."""
    tensor = TensorProto(name=name, data_type=data_type, dims=dims)
    tensor.MergeFromString(read_weights(offset, length))
    return tensor


def external_weight(name: str, data_type: int, dims: list[int], offset: int, length: int) -> TensorProto:
    """A tensor that stays on disk. Saving copies its bytes to the model's data file."""
    tensor = TensorProto(name=name, data_type=data_type, dims=dims, data_location=TensorProto.EXTERNAL)
    for key, value in (("location", WEIGHTS.name), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def long_value(offset: int, length: int) -> Any:
    """An attribute's value from the weights file, as a list or as bytes."""
    return helper.get_attribute_value(onnx.AttributeProto.FromString(read_weights(offset, length)))


def read_weights(offset: int, length: int) -> bytes:
    with open_weights() as file:
        file.seek(offset)
        return file.read(length)


def open_weights() -> BinaryIO:
    if not WEIGHTS.is_file():
        sys.exit(f"{WEIGHTS} is missing. It was exported with this script: put it beside the script.")
    file = WEIGHTS.open("rb")
    file.seek(max(0, WEIGHTS.stat().st_size - len(WEIGHTS_STAMP)))
    if file.read() != WEIGHTS_STAMP:
        file.close()
        sys.exit(f"{WEIGHTS} is cut short, or belongs to another script. Export the model again.")
    return file


def external_tensors(model: onnx.ModelProto) -> Iterator[TensorProto]:
    pending: list[Any] = [model]
    while pending:
        message = pending.pop()
        if not isinstance(message, TensorProto):
            for field, value in message.ListFields():
                if field.message_type:
                    pending.extend([value] if hasattr(value, "ListFields") else reversed(value))
        elif message.data_location == TensorProto.EXTERNAL:
            yield message


def save_with_data(model: onnx.ModelProto, path: Path) -> None:
    """Writes the model and its data file, a piece at a time."""
    data = path.with_name(path.name + ".data")
    entries = [{entry.key: entry for entry in tensor.external_data} for tensor in external_tensors(model)]
    locations = [entry["location"].value if "location" in entry else "" for entry in entries]
    if data.name in locations or (data.exists() and not path.exists()):
        sys.exit(f"The name {data.name} is taken by other data. Choose another name for the model.")
    partial = data.with_name(data.name + ".partial")
    placed: dict[tuple[int, int], int] = {}
    try:
        with open_weights() as weights, partial.open("wb") as output:
            for entry, location in zip(entries, locations, strict=True):
                if location != WEIGHTS.name:
                    continue
                offset, length = int(entry["offset"].value), int(entry["length"].value)
                if (offset, length) not in placed:
                    output.write(bytes(-output.tell() % 64))
                    placed[offset, length] = output.tell()
                    weights.seek(offset)
                    for done in range(0, length, 1 << 22):
                        output.write(weights.read(min(1 << 22, length - done)))
                entry["location"].value, entry["offset"].value = data.name, str(placed[offset, length])
        save(model, path)
        partial.replace(data)
    finally:
        partial.unlink(missing_ok=True)


def save(model: onnx.ModelProto, path: Path) -> None:
    """The file is complete or as it was."""
    partial = path.with_name(path.name + ".partial")
    try:
        partial.write_bytes(model.SerializeToString())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
