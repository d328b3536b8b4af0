"""What a worker keeps of its model between jobs. Each part is built, and imported, on first use."""

from __future__ import annotations

import posixpath
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.errors import ViewerError
from viewer.workers.original import original_file_size, original_tree
from viewer.workers.sizes import NO_SIZES, PlainSizes

if TYPE_CHECKING:
    from viewer.cost.answers import Bytes
    from viewer.diagram import Diagram
    from viewer.formats.onnx import Source
    from viewer.grouping import Structure
    from viewer.inspector.index import IndexBuilder
    from viewer.ir import Keys
    from viewer.shapes import Shapes
    from viewer.tensors.service import TensorService
    from viewer.tensors.view import TensorView

Stamp = tuple[int, ...] | None

_SIZES_KEPT = 4


class Session:
    def __init__(self, path: Path, confine: bool) -> None:
        self.path = path
        self.confine = confine
        self.scenes: dict[object, bytes] = {}
        """The latest scenes, encoded, by what was asked for."""
        self.indexes: dict[PlainSizes, IndexBuilder | bytes] = {}
        """Half built, or whole and encoded."""
        self._refined: dict[PlainSizes, Shapes] = {}  # The most recently used comes last.
        self._stamps: dict[Path, Stamp] = {}

    def is_current(self, path: Path, confine: bool) -> bool:
        """Whether this is that model, and neither it nor a data file has changed, come or gone."""
        same_model = (path, confine) == (self.path, self.confine)
        return same_model and all(_stamp(file, confine) == stamp for file, stamp in self._stamps.items())

    @property
    def parts_built(self) -> int:
        return len(vars(self))

    @property
    def revision(self) -> str:
        """Of the files as they were read. The same in every process, since only numbers are hashed."""
        return f"{hash(tuple(stamp or () for stamp in self._stamps.values())) % 2**64:x}"

    def shapes_for(self, sizes: PlainSizes = NO_SIZES) -> Shapes:
        """Refined shapes, worked out now if need be: for commands, exports and the slow lane."""
        if sizes not in self._refined:
            from viewer.ir.sizes import Sizes
            from viewer.shapes import refine_shapes

            self.keep(sizes, refine_shapes(self.source, Sizes(*sizes)))
        return self.shapes_at_hand(sizes)

    def shapes_at_hand(self, sizes: PlainSizes | None = None) -> Shapes:
        """Never refines. For None, the best there is at the model's own sizes."""
        if sizes is None:
            return self._refined.get(NO_SIZES) or self.shapes
        if sizes not in self._refined:
            raise ViewerError("not_refined", "The shapes for these sizes are not worked out yet.")
        self._refined[sizes] = self._refined.pop(sizes)
        return self._refined[sizes]

    def snapshot(self, sizes: PlainSizes) -> bytes:
        """The refined shapes, as `restore` takes them in another process."""
        return self.shapes_for(sizes).snapshot()

    def restore(self, sizes: PlainSizes, snapshot: bytes) -> None:
        from viewer.shapes import restore_shapes

        self.keep(sizes, restore_shapes(self.source, snapshot))

    def subject(self, key: str) -> TensorView:
        from viewer.tensors.view import stored_subject

        return stored_subject(self.source, self.keys, key)

    def keep(self, sizes: PlainSizes, shapes: Shapes) -> None:
        """Those for the model's own sizes stay; of the others, the latest few."""
        self._refined[sizes] = shapes
        self.indexes.pop(sizes, None)
        for old in [each for each in self._refined if each != NO_SIZES][:-_SIZES_KEPT]:
            del self._refined[old]
            self.indexes.pop(old, None)

    @cached_property
    def source(self) -> Source:
        from dataclasses import replace

        from viewer.formats.onnx import read

        # Stamped first, so that a change during the read is noticed afterwards.
        self._stamps = {self.path: _stamp(self.path, self.confine)}
        source = read(self.path, confine=self.confine)
        if self.confine and (size := original_file_size(self.path)) is not None:
            source = replace(source, file_size=size)
        for location in data_locations(source):
            file = self.path.parent / posixpath.normpath(location.replace("\\", "/"))
            self._stamps.setdefault(file, _stamp(file, self.confine))
        return source

    @property
    def original(self) -> Bytes | None:
        """For a shared copy, where the bytes were in the model that it was made from."""
        return original_tree(self.path) if self.confine else None

    @cached_property
    def keys(self) -> Keys:
        from viewer.ir import Keys

        return Keys(self.source.model)

    @cached_property
    def shapes(self) -> Shapes:
        from viewer.shapes import infer_shapes

        return infer_shapes(self.source)

    @cached_property
    def structure(self) -> Structure:
        from viewer.grouping import Structure

        return Structure(self.source.model, self.keys)

    @cached_property
    def tensor_desk(self) -> TensorService:
        from viewer.tensors.service import TensorService

        _ = self.source  # The revision is that of the files as they were read.
        return TensorService(self.subject, self.revision)

    @cached_property
    def diagram(self) -> Diagram:
        from viewer.diagram import Diagram

        return Diagram(self.source.model, self.keys, self.structure)


def data_locations(source: Source) -> list[str]:
    """The data files that the model reads or lacks. Those it may not read are left out."""
    storages = (tensor.storage for tensor in source.tensors.protos)
    found = {storage.location for storage in storages if storage.kind == "external" and not storage.problem}
    return sorted(found.union(source.missing_files))


def _stamp(file: Path, is_stored: bool) -> Stamp:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    # A stored file's ctime moves whenever an equal upload is linked to it.
    return status.st_size, status.st_mtime_ns, 0 if is_stored else status.st_ctime_ns, status.st_ino
