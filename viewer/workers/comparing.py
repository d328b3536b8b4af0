"""A worker's session for a comparison: both models, and the merged one that is drawn."""

from __future__ import annotations

import marshal
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

from viewer.errors import ViewerError
from viewer.workers.encoding import to_json
from viewer.workers.jobs import JOBS
from viewer.workers.session import Session
from viewer.workers.sizes import NO_SIZES, PlainSizes

if TYPE_CHECKING:
    from viewer.compare.diff import Comparison
    from viewer.compare.merged import Merged, MergedShapes
    from viewer.compare.merged.changes import Change
    from viewer.formats.onnx import Source
    from viewer.grouping import Structure
    from viewer.ir import Keys
    from viewer.shapes import Shapes
    from viewer.tensors.elements import Work
    from viewer.tensors.view import TensorView

_MOST_BYTES_READ = 2 * 10**9
"""Of both models' weights. The first picture waits for this much; more is sampled, and read afterwards."""
_READING_SLICE_SECONDS = 0.02
_ON_THE_DRAWING = {
    "read",
    "scene",
    "index",
    "refine",
    "adopt",
    "refined",
    "revision",
    "tensor",
    "tensor_piece",
    "run",
    "run_command",
    "run_parcel",
    "adopt_run",
    "run_tensor",
    "run_tensor_piece",
}


class ComparisonSession(Session):
    """`source` is only fit for drawing. Whatever reads or runs a model takes `old` or `new`."""

    def __init__(self, old: Session, new: Session) -> None:
        super().__init__(new.path, new.confine)
        self.old, self.new = old, new

    def run(self, job: str, *arguments: object) -> bytes:
        """A job that knows nothing of comparisons answers for the new model."""
        if job in _OWN_JOBS:
            return _OWN_JOBS[job](self, *arguments)
        return JOBS[job](self if job in _ON_THE_DRAWING else self.new, *arguments)

    @property
    def revision(self) -> str:
        return f"{self.old.revision}-{self.new.revision}"

    @cached_property
    def comparison(self) -> Comparison:
        from viewer.compare.diff import compare
        from viewer.tensors.weights import weights

        old, new = self.old.source, self.new.source
        stored = sum(weight.nbytes or 0 for side in (old, new) for weight in weights(side.model))
        return compare(old, new, reading="all" if stored <= _MOST_BYTES_READ else "samples")

    @cached_property
    def _reading(self) -> Work[None] | None:
        from viewer.compare.diff.rereading import read_in_full, sampled_weights

        return read_in_full(self.comparison) if sampled_weights(self.comparison) else None

    def read_weights(self) -> float | None:
        """Reads more of the sampled weights. Returns the share that is done, or None once all are."""
        if (reading := self._reading) is None:
            return None
        del self._reading  # After a failure it starts again, rather than pass for finished.
        until = time.monotonic() + _READING_SLICE_SECONDS
        for share in reading:
            if time.monotonic() >= until:
                self._reading = reading
                return share
        # Which layers pile up depends on what changed in them.
        for part in ("changes", "structure", "diagram"):
            vars(self).pop(part, None)
        self.scenes.clear()
        self.indexes.clear()
        return None

    @cached_property
    def merged(self) -> Merged:
        from viewer.compare.merged import Merged

        return Merged(self.old.source, self.new.source, self.comparison)

    @cached_property
    def changes(self) -> list[Change]:
        from viewer.compare.merged.changes import list_changes

        return list_changes(self.merged)

    @cached_property
    def source(self) -> Source:
        return self.merged.source

    @cached_property
    def keys(self) -> Keys:
        return self.merged.keys

    @cached_property
    def structure(self) -> Structure:
        from viewer.compare.merged.structure import MergedStructure

        return MergedStructure(self.merged, self.changes)

    @cached_property
    def shapes(self) -> Shapes:
        return self.merge(self.old.shapes, self.new.shapes)

    def both_shapes(self, sizes: PlainSizes | None) -> MergedShapes:
        from viewer.compare.merged import MergedShapes

        shapes = self.shapes_at_hand(sizes)
        assert isinstance(shapes, MergedShapes)
        return shapes

    def snapshot(self, sizes: PlainSizes) -> bytes:
        """Needs no matching, so the slow lane never compares."""
        new = self.new.snapshot(sizes)
        return marshal.dumps((self.old.snapshot(accepted_sizes(self.old.source, sizes)), new))

    def restore(self, sizes: PlainSizes, snapshot: bytes) -> None:
        old, new = marshal.loads(snapshot)
        self.old.restore(sizes, old)
        self.new.restore(sizes, new)
        self.keep(sizes, self.merge(self.old.shapes_at_hand(sizes), self.new.shapes_at_hand(sizes)))

    def subject(self, key: str) -> TensorView:
        """A tensor is read from the model that holds it."""
        from viewer.tensors.keys import WITHIN

        owner, joint, within = key.partition(WITHIN)
        place = self.keys.find(owner)
        if place and self.merged.is_old(*place) and (before := self.merged.in_old(*place)):
            return self.old.subject(self.old.keys.of(*before) + joint + within)
        return self.new.subject(key)

    def merge(self, old: Shapes, new: Shapes) -> MergedShapes:
        from viewer.compare.merged import MergedShapes

        return MergedShapes(self.merged, old, new)


def accepted_sizes(source: Source, sizes: PlainSizes) -> PlainSizes:
    """Sizes are tried on the new model. The old one takes those that it has a use for."""
    from viewer.ir.sizes import Sizes
    from viewer.shapes.inputs import Inputs

    def fits(one: Sizes) -> bool:
        try:
            Inputs(source, one)
        except ViewerError:
            return False
        return True

    if sizes == NO_SIZES:
        return sizes
    dims = tuple(dim for dim in sizes[0] if fits(Sizes((dim,), ())))
    return dims, tuple(shape for shape in sizes[1] if fits(Sizes((), (shape,))))


def _details(session: ComparisonSession, key: str, sizes: PlainSizes | None = None) -> bytes:
    from viewer.compare.merged.inspector import merged_details

    shapes, new = session.both_shapes(sizes), session.new
    return to_json(merged_details(session.merged, shapes, session.structure, new.keys, key))


def _changes(session: ComparisonSession) -> bytes:
    from viewer.compare.merged.report import changes_report

    return to_json(changes_report(session.merged, session.changes))


def _read_weights(session: ComparisonSession) -> bytes:
    return to_json(session.read_weights())


def _change(session: ComparisonSession, number: int, sizes: PlainSizes | None = None) -> bytes:
    from viewer.compare.merged.sides import side_by_side

    if not 0 <= number < len(session.changes):
        raise ViewerError(
            "no_such_part", f"There is no change {number}. Reload the page for the current list."
        )
    return to_json(side_by_side(session.changes[number], session.both_shapes(sizes)))


def _image(session: ComparisonSession, scene: bytes, request: bytes) -> bytes:
    """Without its marks, the merged drawing would pass for a model that does not exist."""
    import json

    look = json.loads(request)
    if not look.get("colouring") or look["format"] == "dot":
        raise ViewerError(
            "is_comparison", "Save a comparison's image, as PNG or SVG, from its page's Export menu."
        )
    return JOBS["image_of_scene"](session.new, scene, request, session.old)


def _one_file(*_: object) -> NoReturn:
    raise ViewerError(
        "is_comparison", "A comparison has no one-file page. Share its link, or export one of its two models."
    )


_OWN_JOBS: dict[str, Callable[..., bytes]] = {
    "details": _details,
    "changes": _changes,
    "change": _change,
    "read_weights": _read_weights,
    "one_file": _one_file,
    "image_of_scene": _image,
}
