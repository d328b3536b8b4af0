"""What a worker keeps of its model between queries. Each part is imported and built on first use."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.errors import ViewerError
from viewer.queries.original import (
    original_file_size,
    original_tree,
    recorded_configuration,
    recorded_findings,
)
from viewer.queries.revision import Stamps, are_current, revision_of, stamp_of
from viewer.queries.variant import DEFAULT_VARIANT, Variant
from viewer.sources.members import file_of

if TYPE_CHECKING:
    from viewer.cost.answers import Bytes
    from viewer.diagram import Diagram
    from viewer.formats.document import Document
    from viewer.formats.onnx import Source
    from viewer.grouping import Structure
    from viewer.inspector.index import IndexBuilder, IndexTree
    from viewer.ir import Keys
    from viewer.lint.recorded import Recorded
    from viewer.queries.drafts import Drafts
    from viewer.shapes import Shapes
    from viewer.tensors.service import TensorService
    from viewer.tensors.view import TensorView
    from viewer.usage.facts import Facts

_SCENES_KEPT = 4
_VARIANTS_KEPT = 4


class Session:
    def __init__(self, path: Path, confine: bool) -> None:
        from cachetools import LRUCache

        self.drafts: Drafts | None = None
        self.path = path
        self.file_name = path.name
        """The name by which the user knows the model's file."""
        self.confine = confine
        self.scenes = LRUCache[object, bytes](_SCENES_KEPT)
        """The most recent Scenes as JSON, by request."""
        self.indexes: LRUCache[Variant, IndexBuilder | bytes] = LRUCache(_VARIANTS_KEPT + 1)
        """The search index of each variant: its builder while it is incomplete, and then its JSON."""
        self.index_tree: IndexTree | None = None
        self._other_shapes: LRUCache[Variant, Shapes] = LRUCache(_VARIANTS_KEPT)
        self._stamps: Stamps = {}

    @property
    def sides(self) -> list[Session]:
        """Return this session alone, or for a comparison the old and the new model's sessions."""
        return [self]

    @property
    def stamps(self) -> Stamps:
        """Return the stamps that the model and its data files had when they were read."""
        return {file: stamp for side in self.sides for file, stamp in side._stamps.items()}

    def is_current(self) -> bool:
        """Return whether no file that was read has changed, appeared or disappeared since."""
        return all(are_current(side._stamps) for side in self.sides)

    def load(self) -> None:
        """Read the files, if they are not read yet. The revision is known only after that."""
        for side in self.sides:
            _ = side.document

    @property
    def is_loaded(self) -> bool:
        return all("document" in vars(side) for side in self.sides)

    @property
    def parts_built(self) -> int:
        return len(vars(self)) + (self.drafts.count if self.drafts else 0)

    @property
    def revision(self) -> str:
        """Return a text that identifies the files as they were read."""
        return "-".join(revision_of(side._stamps) for side in self.sides)

    def shapes_for(self, variant: Variant = DEFAULT_VARIANT) -> Shapes:
        """Return a variant's refined shapes, and infer them if needed.

        Interactive queries must not call this with overrides.
        """
        if variant != DEFAULT_VARIANT and variant not in self._other_shapes:
            from viewer.shapes import refine_shapes

            self.keep(variant, refine_shapes(self.document, variant.sizes))
        return self.cached_shapes(variant)

    def cached_shapes(self, variant: Variant | None = None) -> Shapes:
        """Return the shapes at the model's own sizes, or those of another variant if they are here."""
        if variant is None or variant == DEFAULT_VARIANT:
            return self.shapes
        if (shapes := self._other_shapes.get(variant)) is None:
            raise ViewerError("not_refined", "The shapes for these sizes are not inferred yet.")
        return shapes

    @property
    def refined_shapes(self) -> Shapes | None:
        """Return the refined shapes without overrides, if they are already here."""
        return vars(self).get("shapes")

    def snapshot(self, variant: Variant) -> bytes:
        """Serialise a variant's refined shapes for `restore` in another process."""
        return self.shapes_for(variant).snapshot()

    def restore(self, variant: Variant, snapshot: bytes) -> None:
        from viewer.shapes import restore_shapes

        self.keep(variant, restore_shapes(self.document, snapshot))

    def tensor_view(self, key: str) -> TensorView:
        from viewer.tensors.view import stored_view

        return stored_view(self.document, self.keys, key)

    def keep(self, variant: Variant, shapes: Shapes) -> None:
        if variant == DEFAULT_VARIANT:
            self.shapes = shapes
        else:
            self._other_shapes[variant] = shapes
        self.indexes.pop(variant, None)

    @cached_property
    def document(self) -> Document:
        from dataclasses import replace

        from viewer.formats.registry import open_document
        from viewer.sources.files import data_path

        # The stamp is taken first, so that a change during the read is noticed afterwards.
        own = file_of(self.path)
        self._stamps = {(str(own), self.confine): stamp_of(str(own), self.confine)}
        document = open_document(self.path.absolute(), confine=self.confine)
        if self.confine and (size := original_file_size(self.path)) is not None:
            document = replace(document, file_size=size)
        for location in document.data_locations:
            file = str(data_path(own, location))
            self._stamps.setdefault((file, self.confine), stamp_of(file, self.confine))
        return document

    @property
    def source(self) -> Source:
        """Return the document with its protobuf, for a query that declares `needs_onnx`."""
        from viewer.formats.onnx import require_onnx

        return require_onnx(self.document)

    @property
    def is_onnx(self) -> bool:
        from viewer.formats.onnx import Source

        return all(isinstance(side.document, Source) for side in self.sides)

    @cached_property
    def original(self) -> Bytes | None:
        """For a shared copy, the byte tree of the model that it was made from."""
        return original_tree(self.path) if self.confine else None

    @cached_property
    def reported_bytes(self) -> Bytes | None:
        """The byte tree to report in place of this file's own, if the file is a stripped copy."""
        return self.original

    @cached_property
    def recorded_findings(self) -> list[Recorded] | None:
        """For a shared copy without weights, the findings of the model that it was made from."""
        return recorded_findings(self.path) if self.confine else None

    @cached_property
    def recorded_configuration(self) -> Facts | None:
        """For a shared copy, what the configuration files beside its original said."""
        return recorded_configuration(self.path) if self.confine else None

    @cached_property
    def keys(self) -> Keys:
        from viewer.ir import Keys

        return Keys(self.document.model)

    @cached_property
    def shapes(self) -> Shapes:
        from viewer.shapes import refine_shapes

        return refine_shapes(self.document)

    @cached_property
    def structure(self) -> Structure:
        from viewer.grouping import Structure

        return Structure(self.document.model, self.keys)

    @cached_property
    def tensor_service(self) -> TensorService:
        from viewer.tensors.service import TensorService

        self.load()
        return TensorService(self.tensor_view, self.revision)

    @cached_property
    def diagram(self) -> Diagram:
        from viewer.diagram import Diagram

        return Diagram(self.document.model, self.keys, self.structure)
