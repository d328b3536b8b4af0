"""The interface of a model file format: a `Format` parses a `ModelFile` into a `Document`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from viewer.errors import ViewerError

if TYPE_CHECKING:
    from viewer.formats.copies import Kept
    from viewer.formats.onnx import Source
    from viewer.ir import Graph, Model, Node, Tensor, Value
    from viewer.sources import ByteSource
    from viewer.sources.files import DataFile, ExternalFiles

PartKind = Literal["file", "module", "weight", "constant", "attribute", "structure", "metadata", "other"]


class ModelFile(NamedTuple):
    """A file that is ready to be parsed. For an archive, `content` is the model inside it."""

    path: Path
    size: int
    content: DataFile
    external: ExternalFiles
    """Finds the data files that the model names."""
    member: str
    """The model's path inside the archive. Empty if the file is not an archive."""


class TensorBytes(NamedTuple):
    """The byte range that holds a tensor's elements, little-endian and in row-major order."""

    source: ByteSource
    offset: int
    length: int


class ByteItem(NamedTuple):
    """A part of the model that some of the file's bytes describe."""

    owner: Value | Node | Graph
    kind: PartKind
    name: str = ""
    """Empty for the owner's own tensor. Small items with the same name are summed in each module."""
    is_own: bool = False
    """Whether the item gets its own entry instead of being summed."""


@dataclass(eq=False, repr=False)
class Document(ABC):
    """A parsed model file. Its weights stay in the file until they are read."""

    path: Path
    file_size: int
    member: str
    """The model's path inside the archive. Empty if the file is not an archive."""
    model: Model
    models_in_file: int = field(default=1, kw_only=True)
    """More than one if the path names only an archive, which holds other models too."""
    suffix: str = field(default=".onnx", kw_only=True)
    """The file name extension of its format."""

    def __post_init__(self) -> None:
        for graph in self.model.graphs:
            graph.dialect = self.model.dialect

    @property
    def format_title(self) -> str:
        """Name the format and its version, such as "OpenVINO IR 11". It is empty for an ONNX file."""
        return ""

    @property
    def as_onnx(self) -> Source | None:
        """Give the same model as ONNX messages, if its nodes are ONNX operators.

        Shape inference and the reading of tensors use this. To save or run a model, call `require_onnx`.
        """
        return None

    @property
    def data_locations(self) -> list[str]:
        """List the data files that the model reads or lacks, except those that it is not allowed to read."""
        return []

    @property
    def missing_files(self) -> list[str]:
        """List the data files that are absent or too short, as the model names them."""
        return []

    def data_file(self, location: str) -> DataFile | None:
        """Return the data file at a location, or None if it is unreadable or is the model file itself."""
        return None

    def write_copy(self, path: Path, kept: Kept) -> None:
        """Write the copy that is shared, in the same format, with any data files beside it.

        It must hold no stored data and no text that `kept` does not allow, and must open with the same
        graphs, nodes and values. See `viewer.formats.copies`.
        """
        message = f"{self.path.name} cannot be shared or exported, because its format has no writer."
        raise ViewerError("unreadable", f"{message} Use the ONNX file that it was converted from.")

    def tensor_strings(self, tensor: Tensor) -> list[str] | None:
        """Read all the elements of a string tensor that the format stores in its own way."""
        return None

    @abstractmethod
    def tensor_bytes(self, tensor: Tensor) -> TensorBytes | None:
        """Locate the data of a dense tensor, or return None if it is not stored as raw bytes."""

    @abstractmethod
    def byte_map(self) -> Counter[ByteItem]:
        """Count the bytes of the model file that describe each part of the model."""


class Format(NamedTuple):
    suffix: str
    """The usual file name extension, in lower case. It finds the models in a folder or an archive."""
    accepts: Callable[[str, bytes], bool]
    """Decides whether to parse a file, from the kind that `sniff` detected and the file's first bytes."""
    parse: Callable[[ModelFile], Document]
    """Parses a file without reading its weights, or raises ViewerError("unreadable")."""
    has_common_suffix: bool = False
    """Whether other files have the same suffix, so that only a file's content shows it to be a model."""
    data_suffix: str = ""
    """The suffix of the file of the same name that holds the weights, if the format has one."""
