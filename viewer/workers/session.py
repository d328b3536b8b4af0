"""What a worker keeps of its model between jobs. Each part is built, and imported, on first use."""

from __future__ import annotations

import posixpath
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from viewer.analysis.index import IndexBuilder
    from viewer.analysis.shapes import Shapes
    from viewer.analysis.structure import Structure
    from viewer.diagram import Diagram
    from viewer.model import Keys
    from viewer.reader import Source

Stamp = tuple[int, ...] | None


class Session:
    def __init__(self, path: Path, confine: bool) -> None:
        self.path = path
        self.confine = confine
        self.scenes: dict[object, bytes] = {}
        """The latest scenes, encoded, by what was asked for."""
        self._stamps: dict[Path, Stamp] = {}

    def is_current(self, path: Path, confine: bool) -> bool:
        """Whether this is that model, and neither it nor a data file has changed, come or gone."""
        same_model = (path, confine) == (self.path, self.confine)
        return same_model and all(_stamp(file) == stamp for file, stamp in self._stamps.items())

    @property
    def parts_built(self) -> int:
        return len(vars(self))

    @cached_property
    def source(self) -> Source:
        from viewer.reader import read

        # Stamped first, so that a change during the read is noticed afterwards.
        self._stamps = {self.path: _stamp(self.path)}
        source = read(self.path, confine=self.confine)
        for location in data_locations(source):
            file = self.path.parent / posixpath.normpath(location.replace("\\", "/"))
            self._stamps.setdefault(file, _stamp(file))
        return source

    @cached_property
    def keys(self) -> Keys:
        from viewer.model import Keys

        return Keys(self.source.model)

    @cached_property
    def shapes(self) -> Shapes:
        from viewer.analysis.shapes import infer_shapes

        return infer_shapes(self.source)

    @cached_property
    def structure(self) -> Structure:
        from viewer.analysis.structure import Structure

        return Structure(self.source.model, self.keys)

    @cached_property
    def index_builder(self) -> IndexBuilder:
        from viewer.analysis.index import IndexBuilder

        return IndexBuilder(self.source.model, self.keys, self.structure, self.shapes)

    @cached_property
    def diagram(self) -> Diagram:
        from viewer.diagram import Diagram

        return Diagram(self.source.model, self.keys, self.structure)


def data_locations(source: Source) -> list[str]:
    """The data files that the model reads or lacks. Those it may not read are left out."""
    storages = (tensor.storage for tensor in source.tensors.protos)
    found = {storage.location for storage in storages if storage.kind == "external" and not storage.problem}
    return sorted(found.union(source.missing_files))


def _stamp(file: Path) -> Stamp:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
