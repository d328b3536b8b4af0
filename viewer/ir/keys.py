"""Stable names for the parts of a model, as links and the page use them.

A key is a kind, a name and, if the name repeats, an occurrence number: `n:conv1`, `v:x~2`.
An unnamed node is named by its operator (`n:@Relu~3`), and a subgraph by its node and attribute
(`g:If_0@then_branch`). Inside a function, the calls come first (`n:call>n:add`), or the function
itself when there is no call stack (`f:my.Block>n:add`). The main graph's key is empty.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterable
from functools import cached_property

from viewer.ir.expansion import DEEPEST_CALL
from viewer.ir.graph import CallStack, Graph, Model, Node, Value
from viewer.ir.instances import Instance

Part = Node | Value | Graph

_LONGEST_NAME = 160
_RESERVED = re.compile(r"[%~>@\x00-\x1f]")
_ESCAPED = re.compile(r"%([0-9A-F]{2})")


def escape(name: str) -> str:
    """Shorten a name and escape the characters that have a meaning in a key."""
    name = name[:_LONGEST_NAME]
    return _RESERVED.sub(lambda found: f"%{ord(found[0]):02X}", name) if _RESERVED.search(name) else name


def _name(part: Node | Value) -> Hashable:
    """Return what a key says of a part, before escaping. For an unnamed node, that is a tuple."""
    return part.name[:_LONGEST_NAME] or ((part.op_type[:_LONGEST_NAME],) if isinstance(part, Node) else "")


class _Names:
    """The nodes, or the values, of one namespace. They are indexed on first use, and keys are not stored."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._parts: list[Node | Value] = []

    def extend(self, parts: Iterable[Node | Value]) -> None:
        self._parts += parts
        vars(self).pop("_index", None)

    @cached_property
    def _index(self) -> tuple[dict[Hashable, Node | Value], dict[Part, int]]:
        """Return the parts by name or, after the first, by name and occurrence; and those occurrences."""
        names = [part.name[:_LONGEST_NAME] or _name(part) for part in self._parts]
        found = dict(zip(reversed(names), reversed(self._parts), strict=True))
        occurrences: dict[Part, int] = {}
        counts: dict[Hashable, int] = {}
        for name, part in zip(names, self._parts, strict=True) if len(found) < len(names) else ():
            if found[name] is not part:
                counts[name] = occurrences[part] = counts.get(name, 1) + 1
                found[name, str(counts[name])] = part
        return found, occurrences

    def step(self, part: Node | Value) -> str:
        name = escape(part.name) or ("@" + escape(part.op_type) if isinstance(part, Node) else "")
        occurrence = self._index[1].get(part)
        return f"{self._kind}{name}~{occurrence}" if occurrence else self._kind + name

    def irregular(self) -> Iterable[Node | Value]:
        """Return at least the parts whose step is not just the kind and the name."""
        names = [part.name for part in self._parts]
        if _RESERVED.search("".join(names)) or max(map(len, names), default=0) > _LONGEST_NAME:
            return self._parts
        return () if all(names) and len(set(names)) == len(names) else self._parts

    def find(self, step: str) -> Part | None:
        written, _, occurrence = step[2:].partition("~")
        plain = _ESCAPED.sub(lambda found: chr(int(found[1], 16)), written)
        name = (plain[1:],) if written.startswith("@") else plain
        part = self._index[0].get((name, occurrence) if occurrence else name)
        return part if part is not None and self.step(part) == step else None


class _Namespace:
    def __init__(self) -> None:
        self.nodes, self.values = _Names("n:"), _Names("v:")
        self.prefix = ""
        self.graphs: dict[str, Graph] = {}
        self.counts: dict[str, int] = {}

    def find(self, step: str) -> Part | None:
        if step.startswith(("n:", "v:")):
            return (self.nodes if step[0] == "n" else self.values).find(step)
        return self.graphs.get(step)


class Keys:
    def __init__(self, model: Model) -> None:
        self._main = model.main
        self._graph_steps = {model.main: ""}
        # Each function is a namespace. All other graphs share the main graph's namespace.
        self._namespaces = {model.main: _Namespace()}
        self._add_namespaces(model.graphs[1:])
        for graph in model.graphs:
            self._namespaces[graph].nodes.extend(graph.nodes)
            self._namespaces[graph].values.extend(graph.values)
        self._name_graphs(model.graphs[1:])

    def extend(self, parts: Collection[Part]) -> None:
        """Give keys to parts that were added to the model. Existing keys do not change."""
        graphs = [part for part in parts if isinstance(part, Graph)]
        self._add_namespaces(graphs)
        for part in parts:
            if not isinstance(part, Graph):
                self._names(part).extend([part])
        self._name_graphs(graphs)

    def _add_namespaces(self, graphs: list[Graph]) -> None:
        for graph in graphs:
            top = graph.top if graph.top.kind == "function" else self._main
            if top not in self._namespaces:
                self._namespaces[top] = _Namespace()
            self._namespaces[graph] = self._namespaces[top]

    def _name_graphs(self, graphs: list[Graph]) -> None:
        for graph in graphs:
            namespace = self._namespaces[graph if graph.parent else self._main]
            if graph.parent is not None:
                step = f"g:{self._step(graph.parent)[2:]}@{escape(graph.parent_attribute)}"
            elif graph.kind == "function":
                step = "f:" + escape(".".join(filter(None, (graph.domain, graph.name, graph.overload))))
            else:
                step = "t:" + escape(graph.name)
            if step in namespace.graphs:
                namespace.counts[step] = namespace.counts.get(step, 1) + 1
                step = f"{step}~{namespace.counts[step]}"
            namespace.graphs[step], self._graph_steps[graph] = graph, step
            if graph.kind == "function":
                self._namespaces[graph].prefix = step + ">"

    def _names(self, part: Node | Value) -> _Names:
        namespace = self._namespaces[part.graph]
        return namespace.nodes if isinstance(part, Node) else namespace.values

    def _step(self, part: Part) -> str:
        return self._graph_steps[part] if isinstance(part, Graph) else self._names(part).step(part)

    def of(self, part: Part, calls: CallStack = ()) -> str:
        """Return the key of a part. With a call stack, a function's body has the key of the last call."""
        if isinstance(part, Graph) and part.parent is None:
            return self.of(calls[-1], calls[:-1]) if calls else self._step(part)
        return self.prefix(part if isinstance(part, Graph) else part.graph, calls) + self._step(part)

    def irregular_steps(self) -> dict[Part, str]:
        """Return the last step of each node's or value's key that is not just `n:` or `v:` and the name."""
        spaces = dict.fromkeys(self._namespaces.values())
        steps = (
            (part, names.step(part))
            for space in spaces
            for names in (space.nodes, space.values)
            for part in names.irregular()
        )
        return {part: step for part, step in steps if step[2:] != part.name}

    def prefix(self, graph: Graph, calls: CallStack = ()) -> str:
        """Return the text before the last step, which all keys in this graph share."""
        start = self._namespaces[calls[0].graph if calls else graph].prefix
        return start + "".join(self._step(call) + ">" for call in calls) if calls else start

    def find(self, key: str) -> Instance[Part] | None:
        if not key:
            return Instance(self._main)
        *path, last = key.split(">")
        namespace: Graph = self._main
        calls: CallStack = ()
        for step in path:
            part = self._namespaces[namespace].find(step)
            if isinstance(part, Node) and part.function is not None:
                if len(calls) >= DEEPEST_CALL and part in calls:
                    return None  # A function that calls itself has keys of any length.
                namespace, calls = part.function, (*calls, part)
            elif isinstance(part, Graph) and part.kind == "function":
                namespace = part
            else:
                return None
        found = self._namespaces[namespace].find(last)
        return None if found is None else Instance(found, calls)
