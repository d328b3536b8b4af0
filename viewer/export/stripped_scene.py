"""Removes from a Scene the stored values and local paths that a shared link omits. The layout stays."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property

from msgspec.structs import replace
from onnx import ModelProto

from viewer.diagram.fit import columns, fit
from viewer.diagram.rows import attribute_text, stored_text
from viewer.diagram.scene import CHAR_WIDTH, ROW_SIZE, TEXT_INSET, Box, Crumb, Row, Scene
from viewer.edit.kept import names_of
from viewer.edit.local_paths import PATH_LEFT_OUT, LocalPaths, is_path
from viewer.edit.shared_copy import opened_copy
from viewer.edit.stack_traces import rename_paths
from viewer.formats.document import Document
from viewer.formats.onnx import Source
from viewer.ir import CallStack, Graph, Keys, Node, Tensor, Value
from viewer.ir.instances import resolve_attribute
from viewer.ir.tensor import LEFT_OUT
from viewer.ir.wiring import unchanged_values

_LEFT_OUT = "left out"
_WORD = re.compile(r"\w*[^\W\d]\w*")
_BRANCH = re.compile(r"\b(?:then|else): ")


def stripped_scene(scene: Scene, source: Document, keys: Keys, old: Document | None = None) -> Scene:
    """Strip a Scene. In a comparison, `source` is the new model, and `old` holds the removed nodes."""
    with ExitStack() as copies:
        return _stripped(scene, _Stripper(source, keys, old, copies))


def _stripped(scene: Scene, stripper: _Stripper) -> Scene:
    return replace(
        scene,
        boxes=[stripper.box(box) for box in scene.boxes],
        legend=[replace(entry, text=stripper.name(entry.text)) for entry in scene.legend],
        crumbs=[stripper.crumb(crumb) for crumb in scene.crumbs],
        branches=[
            replace(branch, title=stripper.crumb(Crumb(branch.root, branch.title)).title)
            for branch in scene.branches
        ],
        labels=[replace(label, lines=tuple(map(stripper.name, label.lines))) for label in scene.labels],
    )


class _Stripper:
    """Takes each text from the stripped copy, whose parts have the indices of the original's."""

    def __init__(self, source: Document, keys: Keys, old: Document | None, copies: ExitStack) -> None:
        self._keys, self._old, self._copies = keys, old, copies
        self._copy = copies.enter_context(opened_copy(source))
        self._path_words = {word for side in (source, old) if side for word in _path_words(side)}

    def box(self, box: Box) -> Box:
        return replace(
            box,
            title=self.name(box.title),
            note=self.name(box.note),
            rows=tuple(self._row(box, row) for row in box.rows),
        )

    def crumb(self, crumb: Crumb) -> Crumb:
        place = self._keys.find(crumb.root)
        if place and isinstance(graph := place.part, Graph) and graph.parent is None:
            return Crumb(crumb.root, fit(self._copy.graphs[graph.index].name or graph.kind, 48))
        return Crumb(crumb.root, self.name(crumb.title))

    def name(self, shown: str) -> str:
        """Hide a name that held a path.

        Displayed names may be shortened, so they are matched by their words.
        """
        if _BRANCH.search(shown):
            return fit(LocalPaths().remove(shown), columns(shown))
        for word in _WORD.findall(shown) if self._path_words else ():
            is_cut = "…" in shown and len(word) > 2 and any(word in each for each in self._path_words)
            if is_cut or word in self._path_words:
                return fit(PATH_LEFT_OUT, columns(shown))
        return shown

    def _row(self, box: Box, row: Row) -> Row:
        text = self._contents(box, row) if row.text.startswith("= ") else row.text
        if text != row.text:
            room = int((box.w - 2 * TEXT_INSET) / (ROW_SIZE * CHAR_WIDTH)) - columns(row.name) - 1
            text = fit(text, max(room, columns(row.text)))
        return Row(self.name(row.name), self.name(text), row.key)

    def _contents(self, box: Box, row: Row) -> str:
        place = self._keys.find(row.key or box.key)
        if place is None or isinstance(place.part, Graph):
            return row.text if row.text in self._texts_of_old else _LEFT_OUT
        calls = tuple(self._copy.nodes[call.index] for call in place.calls)
        if isinstance(place.part, Value):
            value = self._copy.values[place.part.index]
            return stored_text(value, calls) or (row.text if _is_known(value, calls) else _LEFT_OUT)
        texts = [
            text for name, text in _attributes(self._copy.nodes[place.part.index], calls) if name == row.name
        ]
        return row.text if row.text in texts else next(iter(texts), _LEFT_OUT)

    @cached_property
    def _texts_of_old(self) -> set[str | None]:
        if self._old is None:
            return set()
        model = self._copies.enter_context(opened_copy(self._old))
        attributes = (text for node in model.nodes for _, text in _attributes(node, ()))
        return {*attributes, *map(stored_text, model.values)}


def _attributes(node: Node, calls: CallStack) -> Iterator[tuple[str, str]]:
    for written in node.attributes:
        attribute = resolve_attribute(written, node, calls)
        if attribute and (text := attribute_text(attribute, node)):
            yield fit(written.name, 20), text


def _is_known(value: Value, calls: CallStack) -> bool:
    """Tell whether the stripped copy still holds all the data from which a value is computed."""
    pending, seen = [value], {value}
    while pending:
        node = (value := pending.pop()).producer
        if node is None:
            if passed := [given for given, formal, *_ in unchanged_values(value.graph) if formal is value]:
                pending += passed
            elif value.initializer is None or _is_left_out(value.initializer):
                return False
        elif node.domain or node.op_type not in ("Shape", "Size"):
            given = [resolve_attribute(each, node, calls) for each in node.attributes]
            if any(each and (each.doc == LEFT_OUT or _is_left_out(each.value)) for each in given):
                return False
            if node.subgraphs or node.function:
                return False
            inputs: Sequence[Value] = [each for each in node.inputs if each and each not in seen]
            seen.update(inputs)
            pending += inputs
    return True


def _is_left_out(stored: object) -> bool:
    return isinstance(stored, Tensor) and stored.storage.problem == LEFT_OUT


def _path_names(source: Document) -> set[str]:
    if not isinstance(source, Source):
        return set(filter(is_path, [*names_of(source.model), *(node.op_type for node in source.model.nodes)]))
    proto = ModelProto()
    proto.CopyFrom(source.proto)
    return set(rename_paths(proto))


def _path_words(source: Document) -> set[str]:
    """Return the words that occur only in names that hold a path."""
    if not (renamed := _path_names(source)):
        return set()
    model = source.model
    parts: list[Node | Value] = [*model.nodes, *model.values]
    names = [*(part.name for part in parts), *(node.op_type for node in model.nodes)]
    others = " ".join(name for name in names if name not in renamed)
    paths = " ".join(renamed)
    # A shortened name may lack this ending.
    words = _WORD.findall(paths + " " + re.sub(r"_output_\d+", "", paths))
    return set(words) - set(_WORD.findall(others + " " + re.sub(r"_output_\d+", "", others)))
