"""Stable names for the parts of a model, as links and the page use them.

A key is a kind, a name and, if the name repeats, an occurrence number: `n:conv1`, `v:x~2`.
An unnamed node is named by its operator (`n:@Relu~3`), and a subgraph by its node and attribute
(`g:If_0@then_branch`). Inside a function, the calls come first (`n:call>n:add`), or the function
itself when there is no call stack (`f:my.Block>n:add`). The main graph's key is empty.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from viewer.ir.expansion import DEEPEST_CALL
from viewer.ir.graph import CallStack, Graph, Model, Node, Value
from viewer.ir.instances import Instance

Part = Node | Value | Graph

_LONGEST_NAME = 160
_RESERVED = re.compile(r"[%~>@\x00-\x1f]")


def escape(name: str) -> str:
    """Shorten a name and escape the characters that have a meaning in a key."""
    name = name[:_LONGEST_NAME]
    return _RESERVED.sub(lambda found: f"%{ord(found[0]):02X}", name) if _RESERVED.search(name) else name


class Keys:
    def __init__(self, model: Model) -> None:
        self._main = model.main
        self._steps: dict[Part, str] = {model.main: ""}
        # Each function is a namespace. All other graphs share the main graph's namespace.
        self._parts: dict[Graph, dict[str, Part]] = {}
        self._repeats: dict[tuple[Graph, str], int] = {}
        self._namespaces = {model.main: model.main}
        values = [value for graph in model.graphs for value in graph.values]
        nodes = [node for graph in model.graphs for node in graph.nodes]
        self.extend([*nodes, *values, *model.graphs[1:]])

    def extend(self, parts: Collection[Part]) -> None:
        """Give keys to parts that were added to the model. Existing keys do not change."""
        graphs = [part for part in parts if isinstance(part, Graph)]
        for graph in graphs:
            self._namespaces[graph] = graph.top if graph.top.kind == "function" else self._main
        for part in parts:
            if isinstance(part, Node):
                name = escape(part.name) or "@" + escape(part.op_type)
                self._add(self._namespaces[part.graph], part, "n:" + name)
            elif isinstance(part, Value):
                self._add(self._namespaces[part.graph], part, "v:" + escape(part.name))
        for graph in graphs:
            self._add_graph(graph)

    def _add_graph(self, graph: Graph) -> None:
        if graph.parent is not None:
            step = f"g:{self._steps[graph.parent][2:]}@{escape(graph.parent_attribute)}"
            self._add(self._namespaces[graph], graph, step)
        elif graph.kind == "function":
            name = ".".join(filter(None, (graph.domain, graph.name, graph.overload)))
            self._add(self._main, graph, "f:" + escape(name))
        else:
            self._add(self._main, graph, "t:" + escape(graph.name))

    def _add(self, namespace: Graph, part: Part, step: str) -> None:
        parts = self._parts.setdefault(namespace, {})
        if step in parts:
            occurrence = self._repeats[namespace, step] = self._repeats.get((namespace, step), 1) + 1
            step = f"{step}~{occurrence}"
        parts[step] = part
        self._steps[part] = step

    def of(self, part: Part, calls: CallStack = ()) -> str:
        """Return the key of a part. With a call stack, a function's body has the key of the last call."""
        if isinstance(part, Graph) and part.parent is None:
            return self.of(calls[-1], calls[:-1]) if calls else self._steps[part]
        return self.prefix(part if isinstance(part, Graph) else part.graph, calls) + self._steps[part]

    def prefix(self, graph: Graph, calls: CallStack = ()) -> str:
        """Return the text before the last step, which all keys in this graph share."""
        namespace = self._namespaces[calls[0].graph if calls else graph]
        start = "" if namespace is self._main else self._steps[namespace] + ">"
        return start + "".join(self._steps[call] + ">" for call in calls) if calls else start

    def find(self, key: str) -> Instance[Part] | None:
        if not key:
            return Instance(self._main)
        *path, last = key.split(">")
        namespace: Graph = self._main
        calls: CallStack = ()
        for step in path:
            part = self._parts.get(namespace, {}).get(step)
            if isinstance(part, Node) and part.function is not None:
                if len(calls) >= DEEPEST_CALL and part in calls:
                    return None  # A function that calls itself has keys of any length.
                namespace, calls = part.function, (*calls, part)
            elif isinstance(part, Graph) and part.kind == "function":
                namespace = part
            else:
                return None
        found = self._parts.get(namespace, {}).get(last)
        return None if found is None else Instance(found, calls)
