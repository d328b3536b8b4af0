"""The ONNX format. Importing this package does not import onnx."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from viewer.errors import ViewerError
from viewer.formats.document import Document, Format, ModelFile
from viewer.formats.onnx.source import Source
from viewer.sources.sniff import TEXT_FORMS

__all__ = ["FORMAT", "Source", "read", "require_onnx"]


def read(path: str | PathLike[str], *, confine: bool = False) -> Source:
    """Open a model for a feature that needs ONNX. See `registry.open_document` for the arguments."""
    from viewer.formats.registry import open_document

    return require_onnx(open_document(Path(path).absolute(), confine=confine))


def require_onnx(document: Document) -> Source:
    """Return the document with access to its protobuf, or fail if its format has none."""
    if not isinstance(document, Source):
        name = Path(document.member).name or document.path.name
        message = f"This works only on ONNX models, so use the ONNX file that {name} was converted from."
        raise ViewerError("unreadable", message)
    return document


def _accepts(kind: str, head: bytes) -> bool:
    if kind == "text":
        # A model in a text form may start with a comment that is longer than the head.
        return head.count(b"#") > 3
    # A lone GraphProto can start with the same bytes as a TensorFlow graph.
    return kind in TEXT_FORMS or kind in ("onnx", "protobuf", "tensorflow")


def _parse(file: ModelFile) -> Source:
    from viewer.formats.onnx.load import load

    return load(file)


FORMAT = Format(".onnx", _accepts, _parse)
