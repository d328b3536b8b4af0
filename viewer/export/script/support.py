"""Support functions. The source of each is copied into the exported scripts that call it.

A function must come before those that it calls, because the calls are collected in one pass.
"""

import contextlib
import mmap
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import onnx
from onnx import TensorProto, helper

# A script has its own values for these.
WEIGHTS = Path()
WEIGHTS_STAMP = b""


def amend(message: Any, **fields: Any) -> Any:
    """Set the fields that the helper call cannot set. None removes a field."""
    for name, value in fields.items():
        message.ClearField(name)
        if isinstance(value, dict):
            value = [onnx.StringStringEntryProto(key=key, value=text) for key, text in value.items()]
        message.MergeFrom(type(message)(**{name: value}))
    return message


def merge(message: Any, encoded: bytes) -> Any:
    """Add fields that no literal can express: unknown ones, invalid UTF-8, and NaNs with a payload."""
    message.MergeFromString(encoded)
    return message


def weight(name: str, data_type: int, dims: list[int], offset: int, length: int) -> TensorProto:
    """Build a tensor from little-endian bytes in the weights file."""
    return TensorProto(name=name, data_type=data_type, dims=dims, raw_data=read_weights(offset, length))


def typed_weight(name: str, data_type: int, dims: list[int], offset: int, length: int) -> TensorProto:
    """Build a tensor whose typed field, such as float_data, is in the weights file."""
    tensor = TensorProto(name=name, data_type=data_type, dims=dims)
    tensor.MergeFromString(read_weights(offset, length))
    return tensor


def external_weight(name: str, data_type: int, dims: list[int], offset: int, length: int) -> TensorProto:
    """Build a tensor that stays on disk. Saving copies its bytes to the model's data file."""
    tensor = TensorProto(name=name, data_type=data_type, dims=dims, data_location=TensorProto.EXTERNAL)
    for key, value in (("location", WEIGHTS.name), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def long_value(offset: int, length: int) -> Any:
    """Read an attribute's value from the weights file, as a list or as bytes."""
    return helper.get_attribute_value(onnx.AttributeProto.FromString(read_weights(offset, length)))


def read_weights(offset: int, length: int) -> bytes:
    with open_weights() as file:
        file.seek(offset)
        return file.read(length)


def save_with_data(model: onnx.ModelProto, path: Path) -> None:
    """Write the model and its data file. The path always holds a model that reads its own weights."""
    entries = [{entry.key: entry for entry in tensor.external_data} for tensor in external_tensors(model)]
    named = {os.path.normpath(entry["location"].value) for entry in entries if "location" in entry}
    entries = [entry for entry in entries if "location" in entry and entry["location"].value == WEIGHTS.name]
    free, wanted = data_names(path, named)
    with tempfile.TemporaryDirectory(prefix=".build-", dir=path.parent) as folder:
        copy_weights(entries, staged := Path(folder, "data"))
        copy_access(wanted if wanted.exists() else path, staged)

        def put_in_place(data: Path) -> Path:
            for entry in entries:
                entry["location"].value = data.name
            with staged.open("r+b") as file:
                os.fsync(file.fileno())
            staged.replace(data)
            try:
                save(model, path)
            except OSError:
                data.unlink()
                raise
            return data

        data = put_in_place(free)
        if wanted != free:
            with contextlib.suppress(OSError):  # The model is complete as it is.
                wanted.unlink(missing_ok=True)
                shutil.copyfile(free, staged)  # onnx would refuse a hard link.
                copy_access(free, staged)
                data = put_in_place(wanted)
                free.unlink()
    if data.name != f"{path.name}.data":
        print(f"The weights are in {data}. Keep it beside the model.", file=sys.stderr)


def data_names(path: Path, reserved: set[str]) -> tuple[Path, Path]:
    """Return a free data file name and the final name, which is an old one if only `path` reads it."""
    stem = path.name.replace("\\", "_").replace("..", "_").rstrip(".")  # onnx refuses these in a location.
    itself = path.parent.resolve() / path.name
    others = [each for each in path.parent.iterdir() if Path(os.path.realpath(each)) != itself]
    owned: list[Path] = []
    number = 0
    while True:
        number += 1
        data = path.with_name(f"{stem}.{number}.data" if number > 1 else f"{stem}.data")
        if data.name in reserved or data.is_symlink() or any(reads(each, data) for each in others):
            continue
        if not reads(path, data):
            if not data.exists():
                return data, owned[0] if owned else data
        elif os.access(path, os.R_OK) and not data.is_dir() and not is_read_only(data):
            owned.append(data)


def reads(file: Path, data: Path) -> bool:
    """Tell whether the file is a model that names this data file, or a link to the data file."""
    names = [data.name, f"./{data.name}"]
    is_text = file.suffix in (".textproto", ".txtpb", ".prototxt", ".pbtxt", ".onnxtxt", ".onnxjson")
    if is_text:
        marks = [f'"{name}"'.encode() for name in names]
    else:
        marks = [
            onnx.StringStringEntryProto(key="location", value=name).SerializeToString() for name in names
        ]
    try:
        if file.is_symlink() and os.path.realpath(file) == os.path.realpath(data):
            return True
        if not file.is_file() or not 0 < file.stat().st_size < 2**31:
            return False
        with file.open("rb") as opened:
            if not is_text and opened.read(1) != b"\x08":  # A model starts with its IR version.
                return False
            with mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return any(content.find(mark) >= 0 for mark in marks)
    except OSError:
        return file.suffix == ".onnx" and data.exists()


def copy_weights(entries: list[dict[str, Any]], data: Path) -> None:
    """Copy the tensors' bytes in chunks, and set their new offsets."""
    placed: dict[tuple[int, int], int] = {}
    with open_weights() as weights, data.open("wb") as output:
        for entry in entries:
            offset, length = int(entry["offset"].value), int(entry["length"].value)
            if (offset, length) not in placed:
                output.write(bytes(-output.tell() % 64))
                placed[offset, length] = output.tell()
                weights.seek(offset)
                for done in range(0, length, 1 << 22):
                    output.write(weights.read(min(1 << 22, length - done)))
            entry["offset"].value = str(placed[offset, length])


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


def save(model: onnx.ModelProto, path: Path) -> None:
    """Write the model atomically, so that the file is either complete or unchanged."""
    with tempfile.TemporaryDirectory(prefix=".build-", dir=path.parent) as folder:
        with (staged := Path(folder, "model")).open("wb") as output:
            output.write(model.SerializeToString())
            output.flush()
            os.fsync(output.fileno())
        copy_access(path, staged)
        staged.replace(path)


def copy_access(old: Path, new: Path) -> None:
    """Copy the old file's mode, group and ACL to the new file."""
    if old.exists():
        status = old.stat()
        mode = status.st_mode & 0o777
        with contextlib.suppress(AttributeError, OSError):
            os.setxattr(new, "system.posix_acl_access", os.getxattr(old, "system.posix_acl_access"))
        if new.stat().st_gid != status.st_gid or new.stat().st_uid != status.st_uid:
            try:
                os.chown(new, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
            except OSError:
                mode &= 0o707 | (mode & 0o007) << 3
        if new.stat().st_mode & 0o777 != mode:
            new.chmod(mode)
    elif not Path(__file__).stat().st_mode & 0o004:  # A private script builds a private model.
        new.chmod(new.stat().st_mode & Path(__file__).stat().st_mode & 0o770 | 0o600)


def is_read_only(path: Path) -> bool:
    return path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK))
