"""Writes a draft to a new file, with its weights."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path

from onnx import TensorProto

from viewer.atomic import cannot_write, check_destination, is_one_of
from viewer.edit.draft import Draft
from viewer.edit.output import write_output
from viewer.edit.pieces import Piece, encode, size
from viewer.edit.side_files import SideNames
from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.formats.onnx.fields import pairs
from viewer.formats.onnx.walk import tensors_in
from viewer.ir.text import bytes_text
from viewer.sources.files import relative_location

LARGEST_FILE = 2**31 - 1
"""The largest message that protobuf can parse, in bytes."""

_TEXT_SUFFIX = re.compile(r"\.((onnx)?json|textproto|txtpb|prototxt|pbtxt|onnxte?xt)", re.IGNORECASE)


def save(
    draft: Draft,
    path: str | os.PathLike[str],
    *,
    external: bool | None = None,
    approve: Callable[[Path], None] | None = None,
) -> list[Path]:
    """Save the draft, and return the path of the model and then that of its data file, if any.

    By default each tensor stays embedded or external, as it was. If `external` is true, all large tensors
    become external; if false, all are embedded. A model over 2 GB always gets a data file, and small tensors
    are always embedded. A tensor whose data cannot be read keeps its reference: see `unread_data`. `approve`
    receives the finished model before it is moved into place, and may raise an error to reject it.
    """
    path = Path(path).absolute()
    if external is None and draft.as_one_file:
        external = False
    try:
        originals = [draft.original, *(each.source for each in draft.joined)]
        for original in originals:
            check_output(original, path)
        names = _data_names(originals, path)
        first_name = names.first().name
        model, data = encode(draft, first_name, external)
        if size(model) > LARGEST_FILE and not external:
            model, data = encode(draft, first_name, external := True)
        if size(model) > LARGEST_FILE:
            raise cannot_write(
                path,
                f"it has {bytes_text(size(model))} that cannot go in a data file, and the format's limit "
                "is 2 GB. Export the model with its tensors as raw data",
            )

        def content(data_name: str) -> list[Piece]:
            return model if data_name == first_name else encode(draft, data_name, external)[0]

        return write_output(path, content, data, names, originals, approve)
    except OSError as error:
        raise cannot_write(path, error) from None


def unread_data(draft: Draft) -> list[str]:
    """Return one sentence for each reason why some weights cannot be saved with the draft."""
    tensors = draft.source.tensors
    outside = (each for each in tensors_in(draft.proto) if each.data_location == TensorProto.EXTERNAL)
    problems = {pairs(each.external_data).get("location"): tensors.storage(each).problem for each in outside}
    return [f"Some weights are not in the new model. {each}" for each in problems.values() if each]


def check_output(original: Source, path: Path) -> None:
    """Raise an error if a model cannot be saved at `path`. Call this before any long work."""
    try:
        is_original = _is_part_of(original)(path)
    except OSError as error:
        raise cannot_write(path, error) from None
    if is_original:
        message = (
            f"{path.name} is the original model or its data, which is never changed. Choose another name."
        )
        raise ViewerError("cannot_write", message)
    check_destination(path)
    if _TEXT_SUFFIX.fullmatch(path.suffix):
        raise cannot_write(path, "models are saved as binary, and that name is for text. End it in .onnx")


def _is_part_of(original: Source) -> Callable[[Path], bool]:
    """Return a test for the original's files.

    A missing data file counts, since the original would read it.
    """
    named = (relative_location(each.storage.location) for each in original.tensors.protos)
    files = [
        original.path,
        *(original.path.parent / each for each in set(named) if each and "\0" not in each),
    ]
    return is_one_of(files)


def is_reserved_by(original: Source) -> Callable[[Path], bool]:
    """Return a test for the paths that a copy's side file must not use.

    These are the original's files, and the unreadable data files that the copy still refers to.
    """
    is_original = _is_part_of(original)
    unread = {
        relative_location(each.storage.location) for each in original.tensors.protos if each.storage.problem
    }
    return lambda place: place.name in unread or is_original(place)


def _data_names(originals: list[Source], model: Path) -> SideNames:
    # Loaders treat a backslash as a path separator, and onnx rejects two dots in a row.
    stem = model.name.encode(errors="replace").decode().replace("\\", "_").replace("..", "_").rstrip(".")
    tests = list(map(is_reserved_by, originals))
    return SideNames(model, stem, ".data", lambda place: any(test(place) for test in tests))
