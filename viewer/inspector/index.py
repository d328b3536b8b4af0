"""Builds the search index: the whole model in columns, with which the page searches, outlines and traces.

An entry is a graph, group, node or value. Entries form a tree. Parents are listed first and siblings in
execution order, so the descendants of an entry directly follow it. A function's body is listed under each
call, with that call's types. A weight is listed under its first consumer.
`static/js/find/model_index.js` reads the index.
"""

from __future__ import annotations

import time
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import cast

import msgspec

from viewer.grouping import Group, Structure
from viewer.ir import Attribute, CallStack, Element, Graph, Keys, Model, Node, Tensor, Value, ValueType
from viewer.ir.class_labels import class_labels
from viewer.ir.crossings import Crossings
from viewer.ir.dtypes import DTYPES, ELEMENT_TYPE_ATTRIBUTES
from viewer.ir.instances import resolve_attribute
from viewer.ir.tensor import FEW_ELEMENTS, LEFT_OUT
from viewer.ir.text import dim_text, element_text, type_text
from viewer.shapes import Shapes

_LONGEST_TEXT = 200
_STEP = 64
"""How many entries are handled between two looks at the clock."""


class Kind(StrEnum):
    GRAPH = "g"
    FUNCTION = "f"
    """The definition of a function that no node calls."""
    DEFINITION = "d"
    """The definition of a function whose body is also listed under its calls."""
    BODY = "b"
    """A function's body under a call. It has the same key as the call."""
    GROUP = "m"
    RUN = "r"
    NODE = "n"
    FOLDED = "h"
    ENTERED = "e"
    """A node whose subgraphs or function body are listed. Its data flow is given only by `links`."""
    RESULT = "o"
    INPUT = "i"
    WEIGHT = "w"
    UNDEFINED = "u"


# Looking up a member of an enumeration is slow, and these are needed for each node.
_NODE, _FOLDED, _ENTERED, _RESULT = Kind.NODE, Kind.FOLDED, Kind.ENTERED, Kind.RESULT


class Facts(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The searchable properties of an entry. Many entries share one Facts object."""

    note: str = ""
    """A node's operator, a group's class or a value's type."""
    label: str = ""
    """A group's short name. The name of its entry is the whole path."""
    dtype: str = ""
    dims: tuple[str, ...] | None = None
    elements: tuple[str, ...] | None = None
    attributes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    classes: tuple[str, ...] = ()
    """All of a classifier's class labels."""


class SearchIndex(msgspec.Struct):
    kinds: str = ""
    """One Kind for each entry. The next four lists also have one number for each entry."""
    depths: list[int] = []
    heads: list[int] = []
    """An entry's name is `texts[head] + texts[tail]`. A head of -1 means the parent's name."""
    tails: list[int] = []
    about: list[int] = []
    """Each entry's index in `facts`."""
    texts: list[str] = []
    facts: list[Facts] = []
    steps: dict[int, str] = {}
    """The last step of an entry's key, if that is not just `n:` or `v:` followed by the name."""
    reads: list[int] = []
    """For each node in order: its number of inputs, then how many entries before the node each input is."""
    hosts: list[int] = []
    """For each folded node in order: the offset from its entry to the entry of the drawn node that shows it.
    """
    links: list[int] = []
    """Pairs of entries (source, target) for data that crosses an entered node's border or fed a removed node.
    """
    outputs: list[int] = []
    """The entries of the values that are outputs of their graph."""


class IndexBuilder:
    """Builds the index in small steps, so that a worker can answer other queries between them."""

    def __init__(self, tree: IndexTree, shapes: Shapes) -> None:
        self._tree, self._shapes = tree, shapes
        self._index = SearchIndex()
        self._work = self._build()

    def advance(self, seconds: float) -> SearchIndex | None:
        """Work for about `seconds`. Return the index if it is complete, and otherwise None."""
        deadline = time.perf_counter() + seconds
        for work in (self._tree.work, self._work):
            for _ in work:
                if time.perf_counter() >= deadline:
                    return None
        return self._index

    def _build(self) -> Iterator[None]:
        """Add the values' types to the tree."""
        tree, type_of = self._tree, self._shapes.of
        about, facts, contents = tree.index.about.copy(), tree.facts.copy(), [*tree.contents]
        numbers: dict[tuple[ValueType | None, int], int] = {}
        for count, (entry, value, calls, content) in enumerate(tree.values):
            key = type_of(value, calls), content
            if (number := numbers.get(key)) is None:
                found = _value_facts(key[0], contents[content])
                number = numbers[key] = facts.setdefault(found, len(facts))
            about[entry] = number
            if not count % _STEP:
                yield
        self._index = msgspec.structs.replace(tree.index, about=about, facts=[*facts])


class IndexTree:
    """All of an index that does not depend on shapes. The indexes for different shapes share it."""

    def __init__(
        self, model: Model, keys: Keys, structure: Structure, crossings: Crossings | None = None
    ) -> None:
        self._model, self._keys, self._structure = model, keys, structure
        self._crossings = crossings or Crossings(model)
        self._steps = keys.irregular_steps()
        self._hidden = structure.folding.hidden
        self._kinds: list[Kind] = []
        self._texts: dict[str, int] = {}
        self._operators: dict[tuple[str, str], int] = {}
        """The number in `facts` for a node without attributes."""
        self._entries: dict[CallStack, dict[Node | Value, int]] = defaultdict(dict)
        self.index = SearchIndex()
        self.facts: dict[Facts, int] = {}
        self.contents: dict[tuple[str, ...] | None, int] = {None: 0}
        """The distinct lists of elements."""
        self.values: list[tuple[int, Value, CallStack, int]] = []
        """Each value's entry, the value and its calls, and its number in `contents`."""
        self._nodes: list[tuple[Node, dict[Node | Value, int]]] = []
        self.work = self._build()

    def _build(self) -> Iterator[None]:
        called = {node.function for node, _ in self._crossings.entered}
        for graph in self._model.graphs:
            if graph.parent is None:
                kind = Kind.FUNCTION if graph.kind == "function" else Kind.GRAPH
                yield from self._graph(graph, (), Kind.DEFINITION if graph in called else kind, 0)
        yield from self._wire()
        self.index.kinds, self.index.texts = "".join(self._kinds), [*self._texts]
        for temporary in (self._entries, self._nodes, self._kinds, self._texts):
            temporary.clear()

    def _graph(self, graph: Graph, calls: CallStack, kind: Kind, depth: int) -> Iterator[None]:
        note = graph.kind if graph.parent is None else graph.name
        self._holder(
            kind, depth, graph.parent_attribute or graph.name, Facts(note), self._keys.of(graph, calls)
        )
        placed, entered = self._entries[calls], self._crossings.entered
        for value in graph.inputs:
            if value.is_input and value.initializer is None:
                self._value(value, calls, placed, depth + 1)
        # Use a stack instead of recursion, because resuming nested generators gets slower with their depth.
        waiting = [iter(self._structure.children(graph))]
        while waiting:
            level = depth + len(waiting)
            for count, part in enumerate(waiting[-1]):
                if not count % _STEP:
                    yield
                if isinstance(part, Group):
                    self._group(part, calls, level)
                    waiting.append(iter(part.children))
                    break
                is_entered = bool(entered) and (part, calls) in entered
                self._node(part, calls, placed, level, is_entered)
                for inner in part.subgraphs:
                    yield from self._graph(inner, calls, Kind.GRAPH, level + 1)
                if is_entered and part.function is not None and not part.subgraphs:
                    yield from self._graph(part.function, (*calls, part), Kind.BODY, level + 1)
            else:
                waiting.pop()
        for value in graph.values:
            if value not in placed:
                self._value(value, calls, placed, depth + 1)
                yield
        self.index.outputs += (placed[value] for value in graph.outputs if value in placed)

    def _group(self, group: Group, calls: CallStack, depth: int) -> None:
        is_repeat = group.kind == "run"
        note = " · ".join(dict.fromkeys(filter(None, (group.class_name, group.pattern))))
        label = self._structure.captions.name(group)
        name = label if is_repeat or group.is_provisional else group.path or label
        key = self._structure.key(group, calls)
        self._holder(Kind.RUN if is_repeat else Kind.GROUP, depth, name, Facts(note, label=label), key)

    def _holder(self, kind: Kind, depth: int, name: str, facts: Facts, key: str) -> None:
        self._add(kind, depth, name, self._number(facts), key[key.rfind(">") + 1 :])

    def _node(
        self, node: Node, calls: CallStack, placed: dict[Node | Value, int], depth: int, is_entered: bool
    ) -> None:
        kind = _ENTERED if is_entered else _FOLDED if node in self._hidden else _NODE
        placed[node] = len(self._kinds)
        self._nodes.append((node, placed))
        if node.attributes:
            about = self._number(_node_facts(node, calls))
        elif (about := self._operators.get((node.domain, node.op_type), -1)) < 0:
            about = self._operators[node.domain, node.op_type] = self._number(_node_facts(node, calls))
        self._add(kind, depth, node.name, about, self._steps.get(node))
        for value in node.outputs:
            if value is not None:
                self._value(value, calls, placed, depth + 1, node.name)
        for value in node.inputs:
            if value is not None and value.producer is None and value.initializer:
                self._value(value, calls, placed, depth + 1)

    def _value(
        self, value: Value, calls: CallStack, placed: dict[Node | Value, int], depth: int, producer: str = ""
    ) -> None:
        if value in placed:
            return
        entry = placed[value] = len(self._kinds)
        if value.producer is not None:
            kind = _RESULT
        else:
            kind = Kind.WEIGHT if value.initializer else Kind.INPUT if value.is_input else Kind.UNDEFINED
        content = 0
        if value.producer is None or value.producer.is_constant:
            content = self.contents.setdefault(_elements(value, calls), len(self.contents))
        self.values.append((entry, value, calls, content))
        self._add(kind, depth, value.name, 0, self._steps.get(value), producer)

    def _number(self, facts: Facts) -> int:
        return self.facts.setdefault(facts, len(self.facts))

    def _add(
        self, kind: Kind, depth: int, name: str, about: int, step: str | None, producer: str = ""
    ) -> None:
        index, texts = self.index, self._texts
        if step is not None:
            index.steps[len(self._kinds)] = step
        if producer and name.startswith(producer):
            cut = len(producer)
            index.heads.append(-1)
        else:
            cut = name.rfind("/") + 1
            index.heads.append(texts.setdefault(name[:cut], len(texts)))
        index.tails.append(texts.setdefault(name[cut:], len(texts)))
        index.about.append(about)
        index.depths.append(depth)
        self._kinds.append(kind)

    def _wire(self) -> Iterator[None]:
        index, entries, reads = self.index, self._entries, self.index.reads
        for count, (node, placed) in enumerate(self._nodes):
            entry, start = placed[node], len(reads)
            reads.append(0)
            for value in node.inputs:
                if value is not None and value in placed:
                    reads.append(entry - placed[value])
            reads[start] = len(reads) - start - 1
            if self._kinds[entry] is _FOLDED:
                index.hosts.append(placed.get(self._structure.folding.host(node), entry) - entry)
            if not count % _STEP:
                yield
        for link in self._crossings.links:
            if all(part in entries[calls] for part, calls in link):
                index.links += (entries[calls][part] for part, calls in link)
            yield


def _node_facts(node: Node, calls: CallStack) -> Facts:
    operator = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
    if not node.attributes or node.is_constant:
        return Facts(operator)
    seen = [a for attribute in node.attributes if (a := resolve_attribute(attribute, node, calls))]
    forms = tuple(form for a in seen for form in _attribute_forms(node, a))
    labels = (label for a in seen for label in class_labels(node, a))
    return Facts(operator, attributes=forms, classes=tuple(_cut(str(label)) for label in labels))


def _attribute_forms(node: Node, attribute: Attribute) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield the name with each form of the value. An element type has a name as well as its number."""
    is_type = attribute.type == "int" and attribute.name in ELEMENT_TYPE_ATTRIBUTES and not node.domain
    if is_type and attribute.value in DTYPES:
        yield attribute.name, (DTYPES[attribute.value],)
    yield attribute.name, _attribute_texts(attribute) or ()


def _elements(value: Value, calls: CallStack) -> tuple[str, ...] | None:
    if value.producer is None:
        return None if value.initializer is None else _texts(value.initializer.elements())
    if not value.producer.attributes:
        return None
    attribute = resolve_attribute(value.producer.attributes[0], value.producer, calls)
    return _attribute_texts(attribute) if attribute else None


def _value_facts(known: ValueType | None, elements: tuple[str, ...] | None) -> Facts:
    if known is None:
        return Facts(elements=elements)
    inner = known
    while inner.element is not None:
        inner = inner.element
    dims = None if inner.shape is None else tuple(map(dim_text, inner.shape))
    return Facts(type_text(known), dtype=inner.dtype or "", dims=dims, elements=elements)


def _attribute_texts(attribute: Attribute) -> tuple[str, ...] | None:
    value = attribute.value
    if attribute.doc == LEFT_OUT:  # It holds placeholders.
        return None
    if isinstance(value, Tensor):
        return _texts(value.elements())
    if attribute.type in ("int", "float", "string") and value is not None:
        return _texts([value])
    return _texts(value) if attribute.type in ("ints", "floats", "strings") else None


def _texts(elements: Sequence[Element] | None) -> tuple[str, ...] | None:
    """Write each element as text.

    Return None if there are too many, since a partial list would look complete.
    """
    if elements is None or len(elements) > FEW_ELEMENTS:
        return None
    if elements and isinstance(elements[0], float):
        return _float_texts(array("d", cast("Sequence[float]", elements)).tobytes())
    return tuple(_cut(each) if isinstance(each, str) else element_text(each) for each in elements)


@lru_cache(maxsize=1024)
def _float_texts(doubles: bytes) -> tuple[str, ...]:
    """Repeated layers repeat their constants. The key is bytes, because 0.0 equals -0.0."""
    return tuple(map(element_text, array("d", doubles)))


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
