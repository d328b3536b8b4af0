"""Turns the names or keys that the user gives for a cut into a selection in one graph."""

from __future__ import annotations

from difflib import get_close_matches
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from viewer.edit.changes.change import refusal
from viewer.edit.changes.naming import advice_for_id
from viewer.edit.extract.region import Selection, downstream_nodes, entering_values, outputs_of
from viewer.grouping import Structure
from viewer.grouping.roots import root_key
from viewer.inspector.trace import traced_instances
from viewer.ir import CallStack, Graph, Keys, Model, Node, Value

if TYPE_CHECKING:
    from viewer.edit.changes.extract import Extract

Part = TypeVar("Part", Node, Value)
_Instance = tuple[Node, CallStack]
_Border = list[tuple[Value, CallStack]]
_MOST_LISTED = 6


class Selector:
    """Resolves the names that a user gives, or the page's keys, to nodes and values of one graph."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._keys = Keys(model)
        self._structure = Structure(model, self._keys)
        self._named: dict[str, list[Node | Value]] = {}
        for part in chain[Node | Value](model.nodes, model.values):
            self._named.setdefault(part.name, []).append(part)

    def select(self, cut: Extract) -> Selection:
        starts, ends = self._starts(cut.inputs), self._ends(cut.outputs)
        if cut.between:
            earlier, later = self._ordered(cut.between)
            starts, ends = starts + earlier, ends + later
        instances = [self._find(name, self._model.nodes, Node) for name in cut.nodes]
        for name in cut.groups:
            instances += self._drawn(self._group(name))
        if trace := cut.trace:
            instances += self._drawn(self._trace(trace))
        if instances:
            graph, calls, chosen = _in_one_graph(instances)
        elif ends or starts:
            value, calls = max(ends or starts, key=lambda each: len(_enclosing_nodes(each[0].graph, each[1])))
            graph, chosen = value.graph, set()
        else:
            raise refusal("Say what to cut: the values at which it starts or ends, its nodes, or a group.")
        if trace[:1] == ("up",) and not ends and (end := self._keys.find(trace[1])):
            ends = [(end.part, calls)] if isinstance(end.part, Value) and end.part.graph is graph else []
        visible = {graph, *(node.graph for node, _ in _enclosing_nodes(graph, ()))}
        for value, own_calls in (*starts, *ends):
            if value.graph in visible and own_calls and calls and own_calls != calls:
                raise refusal(
                    f"{value.name} is in another call of its function than the rest of the cut. "
                    "Cut from one call at a time, or name the outputs of the calls."
                )
            if value.graph not in visible:
                raise refusal(
                    f"{value.name} is in another graph than the rest of the cut. "
                    "Name values of one graph, or the outputs of the node that holds the inner one."
                )
        first, last = (list(dict.fromkeys(value for value, _ in each)) for each in (starts, ends))
        return Selection(graph, calls, chosen, first, last, self._structure.folding.hidden, bool(trace))

    def _holds_nodes(self, name: str) -> list[_Instance]:
        """Return the nodes that the key of a node, group, subgraph or function stands for, or else none."""
        if any(isinstance(part, Value) for part in self._named.get(name, ())):
            return []
        if (place := self._keys.find(name)) and isinstance(place.part, Node):
            return [(place.part, place.calls)]
        is_group = (name and place and isinstance(place.part, Graph)) or self._structure.find(name)
        return self._drawn(self._group(name)) if is_group else []

    def _ends(self, names: tuple[str, ...]) -> _Border:
        ends: _Border = []
        for name in names:
            if not (instances := self._holds_nodes(name)):
                ends.append(self._find(name, self._model.values, Value))
                continue
            graph, calls, nodes = _in_one_graph(instances)
            if self._keys.of(*instances[0]) == name:
                made = [value for value in instances[0][0].outputs if value]
            else:
                hidden = self._structure.folding.hidden
                made = outputs_of(Selection(graph, calls, nodes, [], [], hidden, False), nodes)
            if not made:
                raise refusal(f"{name!r} has no outputs, so the model cannot end there.")
            ends += [(value, calls) for value in made]
        return ends

    def _starts(self, names: tuple[str, ...]) -> _Border:
        starts: _Border = []
        instances: list[_Instance] = []
        for name in names:
            if held := self._holds_nodes(name):
                instances += held
            else:
                starts.append(self._find(name, self._model.values, Value))
        if not instances:
            return starts
        graph, calls, nodes = _in_one_graph(instances)
        selection = Selection(graph, calls, nodes, [], [], self._structure.folding.hidden, False)
        if not (entering := entering_values(selection)):
            raise refusal("These nodes read only constants, so the model cannot start there.")
        return starts + [(value, calls) for value in entering]

    def _ordered(self, names: tuple[str, ...]) -> tuple[_Border, _Border]:
        """Divide values into those that depend on none of the others, and the rest."""
        found = [self._find(name, self._model.values, Value) for name in names]
        values = [value for value, _ in found]
        graphs = {value.graph for value in values}
        reached = {node for graph in graphs for node in downstream_nodes(graph, values)}
        if not (later := [each for each in found if each[0].producer in reached]):
            raise refusal(
                "None of these values is computed from another, so no node lies between them. "
                "End or start the model at them instead."
            )
        return [each for each in found if each[0].producer not in reached], later

    def _find(self, name: str, parts: list[Part], kind: type[Part]) -> tuple[Part, CallStack]:
        """Find a node or value: first by name in the main graph, then by key, then by name in any graph."""
        named = [part for part in self._named.get(name, ()) if isinstance(part, kind) and name]
        in_main = [part for part in named if part.graph.kind == "main"]
        if not in_main and (place := self._keys.find(name)) and isinstance(place.part, kind):
            return place.part, place.calls
        noun, matches = kind.__name__.lower(), in_main or named
        if len(matches) == 1:
            return matches[0], self._only_calls(matches[0].graph)
        if matches:
            listed = ", ".join(repr(self._keys.of(part)) for part in matches[:_MOST_LISTED])
            raise refusal(f"{name!r} names {len(matches)} {noun}s. Give a key instead, such as {listed}.")
        producers = [node for node in self._model.nodes if node.name == name and kind is Value]
        close = [value.name for node in producers[:1] for value in node.outputs if value]
        close = close or get_close_matches(name, {part.name for part in parts})
        advice = f"Did you mean {' or '.join(map(repr, close))}?" if close else "Search for it in the page."
        if kind is Node:
            advice = advice_for_id(self._model, name) or advice
        raise refusal(f"The model has no {noun} {name!r}. {advice}")

    def _only_calls(self, graph: Graph) -> CallStack:
        """Return the call stack of a function that is called only once, so that the user need not name it."""
        calls: CallStack = ()
        while graph.top.kind == "function":
            callers = [node for node in self._model.nodes if node.function is graph.top]
            if len(callers) != 1 or callers[0] in calls:
                return ()
            calls, graph = (callers[0], *calls), callers[0].graph
        return calls

    def _group(self, name: str) -> list[_Instance]:
        key = root_key(self._model, self._keys, self._structure, name)
        if found := self._structure.find(key):
            nodes, calls = found[0].nodes(), found[1]
        else:
            part, calls = self._keys.find(key) or (None, ())
            nodes = part.nodes if isinstance(part, Graph) else [part] if isinstance(part, Node) else []
        if not nodes:
            raise refusal(f"{name!r} holds no nodes, so there is nothing to cut.")
        calls = calls or self._only_calls(nodes[0].graph)
        return [(node, calls) for node in nodes]

    def _trace(self, trace: tuple[str, ...]) -> list[_Instance]:
        instances = traced_instances(self._model, self._keys, self._structure, trace) or ()
        if nodes := [(part, calls) for part, calls in instances if isinstance(part, Node)]:
            return nodes
        raise refusal("The trace holds no nodes, so there is nothing to cut. Trace from another part.")

    def _drawn(self, instances: list[_Instance]) -> list[_Instance]:
        """Drop hidden nodes, so that a shape that a group computes for others is not an output."""
        return [
            instance for instance in instances if instance[0] not in self._structure.folding.hidden
        ] or instances


def _enclosing_nodes(graph: Graph, calls: CallStack) -> list[_Instance]:
    """List the nodes that contain or call a graph, outermost first."""
    way: list[_Instance] = []
    while graph.parent or calls:
        holder, calls = (graph.parent, calls) if graph.parent else (calls[-1], calls[:-1])
        way.append((holder, calls))
        graph = holder.graph
    return way[::-1]


def _in_one_graph(instances: list[_Instance]) -> tuple[Graph, CallStack, set[Node]]:
    """Find the innermost graph that holds all the nodes. A nested node selects the whole node around it."""
    ways = [[*_enclosing_nodes(node.graph, calls), (node, calls)] for node, calls in instances]
    for level in reversed(list(zip(*ways, strict=False))):
        if len(places := {(node.graph, calls) for node, calls in level}) == 1:
            return *places.pop(), {node for node, _ in level}
    raise refusal("These nodes are in unconnected graphs. Cut from one graph at a time.")
