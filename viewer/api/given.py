"""Converts a caller's arguments into a model file and shape overrides, and starts workers for that file."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

from viewer.errors import ViewerError
from viewer.queries.variant import Variant, read_variant
from viewer.scratch import scratch_folder
from viewer.settings import Settings
from viewer.sources.remote import is_address
from viewer.workers.pool import ModelRef, Pool

if TYPE_CHECKING:
    from onnx import ModelProto

Given: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview | ModelProto"
Dims: TypeAlias = Mapping[str, SupportsIndex]
Shapes: TypeAlias = Mapping[str, Iterable[SupportsIndex]]
InputValues: TypeAlias = Mapping[str, object]


def plain_sizes(dims: Dims | None, shapes: Shapes | None, input_values: InputValues | None = None) -> Variant:
    return read_variant(
        (f"{name}={size}" for name, size in (dims or {}).items()),
        (f"{name}=[{','.join(map(str, shape))}]" for name, shape in (shapes or {}).items()),
        (f"{name}={_value_text(value)}" for name, value in (input_values or {}).items()),
    )


def _value_text(value: Any) -> str:
    """Write a value as `--input-value` takes it. Nested lists and arrays are flattened."""
    if isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0:
        return f"[{','.join(_value_text(each).strip('[]') for each in value)}]"
    # A NumPy number prints the digits that its own type holds, and a Python float might add more.
    return str(value)


def cut_edits(
    parts: Mapping[str, list[str]], sizes: Variant, types: Mapping[str, str]
) -> list[dict[str, Any]]:
    """Describe an extraction. Input values are set first, so that the cut can reach into their branch."""
    cut = {"edit": "extract", **parts, "shapes": dict(sizes.shapes), "types": dict(types)}
    dims = {"dims": dict(sizes.dims)}
    if not sizes.values:
        return [cut | dims]
    return [{"edit": "set_input_values", "values": dict(sizes.values), **dims}, cut]


def as_plain(value: object) -> object:
    """Convert NumPy numbers and arrays to types that JSON can encode."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"An edit cannot hold a {type(value).__name__}.")


@contextmanager
def as_file(model: Given) -> Iterator[ModelRef]:
    """Yield the model as a file. A model in memory is written to a temporary, private folder."""
    if isinstance(model, str) and is_address(model):
        from viewer.formats.repository import one_model_at

        yield ModelRef(str(one_model_at(model)))
        return
    if isinstance(model, str | os.PathLike):
        path = Path(model).expanduser()
        # Do not resolve the last part: if it is a symbolic link, the data files are beside the link.
        yield ModelRef(str(path.parent.resolve() / path.name))
        return
    content = _content(model)
    with scratch_folder() as folder:
        path = folder / "model.onnx"
        try:
            path.write_bytes(content)
        except OSError as error:
            message = (
                f"The model cannot be written to {path.parent.parent}: {error.strerror}. "
                "Free some space there, or pass the model's path."
            )
            raise ViewerError("cannot_write", message) from None
        del content
        yield ModelRef(str(path))


def _content(model: object) -> bytes | bytearray | memoryview:
    if isinstance(model, bytes | bytearray | memoryview):
        return model
    onnx = sys.modules.get("onnx")  # A caller who has a ModelProto has imported onnx.
    if onnx is None or not isinstance(model, onnx.ModelProto):
        kind = f"{type(model).__module__}.{type(model).__qualname__}".removeprefix("builtins.")
        raise TypeError(f"Expected a path, bytes or an onnx.ModelProto, not {kind}.")
    from google.protobuf.message import EncodeError

    try:
        content: bytes = model.SerializeToString()
    except (ValueError, EncodeError):
        message = (
            "protobuf cannot serialise this ModelProto; its limit is 2 GB. "
            "Save it with onnx.save(model, path, save_as_external_data=True) and pass the path."
        )
        raise ViewerError("too_large", message) from None
    return content


@contextmanager
def opened(model: Given) -> Iterator[tuple[Pool, ModelRef]]:
    """Start workers for one call. They stop before the file is deleted, as Windows requires."""
    with as_file(model) as target:
        pool = Pool(Settings.from_environment())
        try:
            yield pool, target
        finally:
            pool.close_all()
