"""Builds the search index: the whole model in columns, with which the page searches, outlines and traces.

An entry is a graph, group, node or value. Entries form a tree. Parents are listed first and siblings in
execution order, so the descendants of an entry directly follow it. A function's body is listed under each
call, with that call's types. A weight is listed under its first consumer.
`static/js/find/model_index.js` reads the index.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import lru_cache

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

    def __init__(
        self,
        model: Model,
        keys: Keys,
        structure: Structure,
        shapes: Shapes,
        crossings: Crossings | None = None,
    ) -> None:
        self._model, self._keys, self._structure, self._shapes = model, keys, structure, shapes
        self._crossings = crossings or Crossings(model)
        self._index = SearchIndex()
        self._kinds: list[Kind] = []
        self._texts: dict[str, int] = {}
        self._facts: dict[Facts, int] = {}
        self._entries: dict[CallStack, dict[Node | Value, int]] = defaultdict(dict)
        self._nodes: list[tuple[Node, CallStack]] = []
        self._work = self._build()

    def advance(self, seconds: float) -> SearchIndex | None:
        """Work for about `seconds`. Return the index if it is complete, and otherwise None."""
        deadline = time.perf_counter() + seconds
        for _ in self._work:
            if time.perf_counter() >= deadline:
                return None
        return self._index

    def _build(self) -> Iterator[None]:
        called = {node.function for node, _ in self._crossings.entered}
        for graph in self._model.graphs:
            if graph.parent is None:
                kind = Kind.FUNCTION if graph.kind == "function" else Kind.GRAPH
                yield from self._graph(graph, (), Kind.DEFINITION if graph in called else kind, 0)
        yield from self._wire()
        index = self._index
        index.kinds, index.texts, index.facts = "".join(self._kinds), [*self._texts], [*self._facts]
        self._entries.clear()
        self._nodes.clear()

    def _graph(self, graph: Graph, calls: CallStack, kind: Kind, depth: int) -> Iterator[None]:
        note = graph.kind if graph.parent is None else graph.name
        self._add(kind, depth, graph.parent_attribute or graph.name, Facts(note), self._keys.of(graph, calls))
        for value in graph.inputs:
            if value.is_input and value.initializer is None:
                self._value(value, calls, depth + 1)
        # Use a stack instead of recursion, because resuming nested generators gets slower with their depth.
        waiting = [(child, depth + 1) for child in reversed(self._structure.children(graph))]
        while waiting:
            part, level = waiting.pop()
            if isinstance(part, Group):
                self._group(part, calls, level)
                waiting += [(child, level + 1) for child in reversed(part.children)]
            else:
                yield from self._node(part, calls, level)
        placed = self._entries[calls]
        for value in graph.values:
            if value not in placed:
                self._value(value, calls, depth + 1)
                yield
        self._index.outputs += (placed[value] for value in graph.outputs if value in placed)

    def _group(self, group: Group, calls: CallStack, depth: int) -> None:
        is_repeat = group.kind == "run"
        note = " · ".join(dict.fromkeys(filter(None, (group.class_name, group.pattern))))
        label = self._structure.captions.name(group)
        name = label if is_repeat or group.is_provisional else group.path or label
        key = self._structure.key(group, calls)
        self._add(Kind.RUN if is_repeat else Kind.GROUP, depth, name, Facts(note, label=label), key)

    def _node(self, node: Node, calls: CallStack, depth: int) -> Iterator[None]:
        is_entered = (node, calls) in self._crossings.entered
        kind = Kind.FOLDED if node in self._structure.folding.hidden else Kind.NODE
        self._entries[calls][node] = len(self._kinds)
        self._nodes.append((node, calls))
        facts = _node_facts(node, calls)
        self._add(Kind.ENTERED if is_entered else kind, depth, node.name, facts, self._keys.of(node), "n:")
        for value in node.outputs:
            if value is not None:
                self._value(value, calls, depth + 1, node.name)
        for value in node.inputs:
            if value is not None and value.producer is None and value.initializer:
                self._value(value, calls, depth + 1)
        yield
        for graph in node.subgraphs:
            yield from self._graph(graph, calls, Kind.GRAPH, depth + 1)
        if is_entered and node.function is not None and not node.subgraphs:
            yield from self._graph(node.function, (*calls, node), Kind.BODY, depth + 1)

    def _value(self, value: Value, calls: CallStack, depth: int, producer_name: str = "") -> None:
        placed = self._entries[calls]
        if value in placed:
            return
        placed[value] = len(self._kinds)
        if value.producer is not None:
            kind = Kind.RESULT
        else:
            kind = Kind.WEIGHT if value.initializer else Kind.INPUT if value.is_input else Kind.UNDEFINED
        facts = _value_facts(value, self._shapes.of(value, calls), calls)
        self._add(kind, depth, value.name, facts, self._keys.of(value), "v:", producer_name)

    def _add(
        self,
        kind: Kind,
        depth: int,
        name: str,
        facts: Facts,
        key: str,
        usual: str = "",
        producer_name: str = "",
    ) -> None:
        index, texts = self._index, self._texts
        step = key[key.rfind(">") + 1 :]
        if not usual or step != usual + name:
            index.steps[len(self._kinds)] = step
        if producer_name and name.startswith(producer_name):
            cut = len(producer_name)
            index.heads.append(-1)
        else:
            cut = name.rfind("/") + 1
            index.heads.append(texts.setdefault(name[:cut], len(texts)))
        index.tails.append(texts.setdefault(name[cut:], len(texts)))
        index.about.append(self._facts.setdefault(facts, len(self._facts)))
        index.depths.append(depth)
        self._kinds.append(kind)

    def _wire(self) -> Iterator[None]:
        index, entries = self._index, self._entries
        for node, calls in self._nodes:
            placed = entries[calls]
            entry = placed[node]
            inputs = [entry - placed[value] for value in node.inputs if value is not None and value in placed]
            index.reads += (len(inputs), *inputs)
            if self._kinds[entry] is Kind.FOLDED:
                index.hosts.append(placed.get(self._structure.folding.host(node), entry) - entry)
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


def _value_facts(value: Value, known: ValueType | None, calls: CallStack) -> Facts:
    facts = _type_facts(known)
    elements = None
    if value.producer is None and value.initializer is not None:
        elements = _texts(value.initializer.elements())
    elif value.producer and value.producer.is_constant and value.producer.attributes:
        attribute = resolve_attribute(value.producer.attributes[0], value.producer, calls)
        elements = _attribute_texts(attribute) if attribute else None
    return facts if elements is None else msgspec.structs.replace(facts, elements=elements)


@lru_cache(maxsize=4096)
def _type_facts(known: ValueType | None) -> Facts:
    if known is None:
        return Facts()
    inner = known
    while inner.element is not None:
        inner = inner.element
    dims = None if inner.shape is None else tuple(map(dim_text, inner.shape))
    return Facts(type_text(known), dtype=inner.dtype or "", dims=dims)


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
    return tuple(_cut(each) if isinstance(each, str) else element_text(each) for each in elements)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
