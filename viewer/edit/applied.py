"""A model with edits applied in memory: what each edit changed, and a document that queries can read."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property
from itertools import accumulate
from typing import Any, TypedDict, cast

from google.protobuf.message import EncodeError

from viewer.edit.changes.change import Edit, EditReport
from viewer.edit.draft import Draft
from viewer.edit.pieces import ByteRange, Encoder, Piece, restore_payload, size
from viewer.edit.protos import copied
from viewer.formats.document import ByteItem
from viewer.formats.onnx import Source
from viewer.formats.onnx.walk import tensors_in
from viewer.ir import Keys, Node, Value
from viewer.ir.sizes import Sizes
from viewer.shapes import Shapes
from viewer.shapes.refined import RefinedShapes


class Step(TypedDict):
    done: list[str]
    changed: list[str]


class Applied:
    """The result of a list of edits. It is never modified, so a refused edit leaves it as it was."""

    def __init__(self, source: Source, keys: Keys | None = None) -> None:
        self.source, self.keys = source, keys or Keys(source.model)
        self.steps: list[Step] = []
        self.warnings: list[str] = []
        self.shapes: RefinedShapes | None = None
        """The refined shapes, if they are known, so that the next edit and scene need not infer them."""

    def then(self, edit: Edit) -> Applied:
        draft, report = _Draft(self.source, self.shapes), EditReport()
        edit.apply(draft, report)
        after = Applied(draft.result())
        after.shapes = draft.known_shapes()
        after.steps = [*self.steps, {"done": report.done, "changed": after.changed_since(self)}]
        after.warnings = self.warnings + report.warnings
        return after

    def changed_since(self, earlier: Applied) -> list[str]:
        """List the keys of the parts whose content is new. Keys are not compared, since they can shift."""
        known = set(earlier._digests.values())
        return [self.keys.of(part) for part, digest in self._digests.items() if digest not in known]

    @cached_property
    def _digests(self) -> dict[Node | Value, int]:
        return {part: hash(content) for part, content in _contents(self.source)}


class _Draft(Draft):
    """A draft that infers its shapes again only if its protobuf has changed."""

    def __init__(self, source: Source, shapes: RefinedShapes | None) -> None:
        super().__init__(source)
        self._known = shapes and (self._built, shapes)

    def shapes_with_symbols(self, sizes: Sizes | None = None) -> Shapes:
        if sizes is not None or self._shapes is not None:
            return super().shapes_with_symbols(sizes)
        self._shapes = self.known_shapes()
        if isinstance(shapes := super().shapes_with_symbols(), RefinedShapes):
            self._known = self._digest(), shapes
        return shapes

    def refresh(self) -> Source:
        self._built = self._digest()
        return super().refresh()

    def result(self) -> Source:
        """Return the IR, to be read only. Most edits have refreshed it after their last change."""
        return self.source if self._built == self._digest() else self.refresh()

    def known_shapes(self) -> RefinedShapes | None:
        is_same = self._known and self._known[0] == self._digest()
        return self._known[1].for_copy(self.source) if self._known and is_same else None

    def _digest(self) -> object:
        try:
            return hash(self.proto.SerializeToString())
        except (ValueError, EncodeError):  # An edit has put more than 2 GB of weights into memory.
            return object()


def _contents(source: Source) -> Iterator[tuple[Node | Value, object]]:
    for graph in source.model.graphs:
        for node in graph.nodes:
            yield node, source.node_proto(node).SerializeToString()
        ports = {*graph.inputs, *graph.outputs}
        for value in graph.values:
            data = value.initializer and source.tensor_proto(value.initializer).SerializeToString()
            yield value, (value.name, data, value in ports and repr(value.declared))


class EditedSource(Source):
    """An edited model that has no file. Its bytes are those that it would have, with the same data files."""

    is_edited = True

    @classmethod
    def of(cls, source: Source) -> EditedSource:
        return cls(**{each.name: getattr(source, each.name) for each in fields(source)})

    def __post_init__(self) -> None:
        self.member, self.encoding = "", "model"

    @property
    def file_size(self) -> int:
        return len(self._bytes)

    @file_size.setter
    def file_size(self, _: int) -> None:
        """Ignore the original's size. The new one is computed only when it is asked for."""

    def byte_map(self) -> Counter[ByteItem]:
        from viewer.formats.onnx.byte_map import attribute_bytes

        return attribute_bytes(self, cast(bytes, self._bytes), "model")

    @cached_property
    def _bytes(self) -> _Joined:
        proto, encoder = copied(self.proto), Encoder()
        for tensor in list(tensors_in(proto)):
            restore_payload(encoder, self.tensors, tensor)
        return _Joined(encoder.pieces(proto))


class _Joined:
    """Pieces that are indexed and sliced as one sequence of bytes. A range is read only on demand."""

    def __init__(self, pieces: list[Piece]) -> None:
        self._pieces = pieces
        self._starts = [0, *accumulate(size([piece]) for piece in pieces)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, where: int | slice) -> Any:
        if isinstance(where, int):
            return self[where : where + 1][0]
        (start, end, _), parts = where.indices(len(self)), []
        while start < end:
            number = bisect_right(self._starts, start) - 1
            piece, first = self._pieces[number], start - self._starts[number]
            count = min(end, self._starts[number + 1]) - start
            parts.append(
                piece.file.read(piece.offset + first, count)
                if isinstance(piece, ByteRange)
                else piece[first : first + count]
            )
            start += count
        return b"".join(parts)
