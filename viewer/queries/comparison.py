"""A worker's session for a comparison: both models, and the merged one that is drawn."""

from __future__ import annotations

import marshal
import time
from functools import cached_property
from typing import TYPE_CHECKING

from viewer.errors import ViewerError
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant

if TYPE_CHECKING:
    from viewer.compare.conversion.page import ConversionPage
    from viewer.compare.diff import Comparison
    from viewer.compare.merged.changes import Change
    from viewer.compare.merged.model import Merged
    from viewer.compare.merged.shapes import MergedShapes
    from viewer.formats.document import Document
    from viewer.formats.onnx import Source
    from viewer.grouping import Structure
    from viewer.ir import Keys
    from viewer.shapes import Shapes
    from viewer.tensors.elements import Work
    from viewer.tensors.view import TensorView

_MOST_BYTES_READ = 2 * 10**9
"""The limit for both models' weights before the first picture.

Larger weights are sampled, and read afterwards.
"""
_READING_SLICE_SECONDS = 0.02


class ComparisonSession(Session):
    """Here `document` is the merged model, which is only for drawing.

    To read or run a model, use `old` or `new`. If one was converted from the other, nothing is merged,
    and the new model is drawn.
    """

    def __init__(self, old: Session, new: Session) -> None:
        super().__init__(new.path, new.confine)
        self.old, self.new = old, new

    @property
    def sides(self) -> list[Session]:
        return [self.old, self.new]

    @cached_property
    def conversion_order(self) -> int:
        from viewer.compare.conversion.operators import conversion_order

        return conversion_order(self.old.document, self.new.document)

    @cached_property
    def conversion(self) -> ConversionPage:
        from viewer.compare.conversion.matching import correspond
        from viewer.compare.conversion.page import ConversionPage
        from viewer.compare.conversion.summary import summarise

        source, converted = (side.document for side in self.sides[:: self.conversion_order])
        found = correspond(source, converted)
        sentences = summarise(found, source.model, converted.model)
        return ConversionPage(found, sentences, self.document.model, self.keys, self.conversion_order < 0)

    @cached_property
    def comparison(self) -> Comparison:
        from viewer.compare.diff import compare
        from viewer.tensors.weights import weights

        old, new = self.old.source, self.new.source
        stored = sum(weight.nbytes or 0 for side in (old, new) for weight in weights(side.model))
        return compare(old, new, reading="all" if stored <= _MOST_BYTES_READ else "samples")

    @cached_property
    def _reading(self) -> Work[None] | None:
        from viewer.compare.diff import read_in_full

        return read_in_full(self.comparison) if self.comparison.sampled_weights else None

    def read_weights(self) -> float | None:
        """Read more of the sampled weights. Return the share that is read, or None once all are."""
        if self.conversion_order or (reading := self._reading) is None:
            return None
        del self._reading  # After a failure, reading restarts instead of looking finished.
        until = time.monotonic() + _READING_SLICE_SECONDS
        for share in reading:
            if time.monotonic() >= until:
                self._reading = reading
                return share
        # Which layers are collapsed into a stack depends on what changed in them.
        for part in ("changes", "structure", "diagram"):
            vars(self).pop(part, None)
        self.scenes.clear()
        self.indexes.clear()
        self.index_tree = None
        return None

    @cached_property
    def merged(self) -> Merged:
        from viewer.compare.merged.model import Merged

        return Merged(self.old.source, self.new.source, self.comparison)

    @cached_property
    def changes(self) -> list[Change]:
        from viewer.compare.merged.changes import list_changes

        return list_changes(self.merged)

    @cached_property
    def document(self) -> Document:
        return self.new.document if self.conversion_order else self.merged.source

    @cached_property
    def keys(self) -> Keys:
        return self.new.keys if self.conversion_order else self.merged.keys

    @cached_property
    def structure(self) -> Structure:
        if self.conversion_order:
            return self.new.structure
        from viewer.compare.merged.structure import MergedStructure

        return MergedStructure(self.merged, self.changes)

    @cached_property
    def shapes(self) -> Shapes:
        return self.new.shapes if self.conversion_order else self.merge(self.old.shapes, self.new.shapes)

    def both_shapes(self, variant: Variant | None) -> MergedShapes:
        from viewer.compare.merged.shapes import MergedShapes

        shapes = self.cached_shapes(variant)
        assert isinstance(shapes, MergedShapes)
        return shapes

    def snapshot(self, variant: Variant) -> bytes:
        """Serialise both models' shapes. This needs no matching, so the background worker never compares."""
        new = self.new.snapshot(variant)
        if self.conversion_order:
            return new
        return marshal.dumps((self.old.snapshot(accepted_overrides(self.old.source, variant)), new))

    def restore(self, variant: Variant, snapshot: bytes) -> None:
        if self.conversion_order:
            super().restore(variant, snapshot)
            return
        old, new = marshal.loads(snapshot)
        self.old.restore(variant, old)
        self.new.restore(variant, new)
        self.keep(variant, self.merge(self.old.cached_shapes(variant), self.new.cached_shapes(variant)))

    def tensor_view(self, key: str) -> TensorView:
        """Return a tensor from the model that holds it."""
        from viewer.tensors.keys import WITHIN

        owner, joint, within = key.partition(WITHIN)
        place = None if self.conversion_order else self.keys.find(owner)
        if place and self.merged.is_old(*place) and (before := self.merged.in_old(*place)):
            return self.old.tensor_view(self.old.keys.of(*before) + joint + within)
        return self.new.tensor_view(key)

    def merge(self, old: Shapes, new: Shapes) -> Shapes:
        if self.conversion_order:
            return new
        from viewer.compare.merged.shapes import MergedShapes

        return MergedShapes(self.merged, old, new)


def accepted_overrides(source: Source, variant: Variant) -> Variant:
    """Return those of the new model's shape overrides that also apply to `source`, the old model."""
    from viewer.ir.sizes import Sizes
    from viewer.shapes.inputs import Inputs

    def fits(one: Sizes) -> bool:
        try:
            Inputs(source, one)
        except ViewerError:
            return False
        return True

    if variant == DEFAULT_VARIANT:
        return variant
    dims = tuple(dim for dim in variant.dims if fits(Sizes((dim,), ())))
    shapes = tuple(shape for shape in variant.shapes if fits(Sizes((), (shape,))))
    values = tuple(value for value in variant.values if fits(Sizes(dims, shapes, (value,))))
    return Variant(dims, shapes, values=values)


def as_comparison(session: Session) -> ComparisonSession:
    assert isinstance(session, ComparisonSession)
    return session
