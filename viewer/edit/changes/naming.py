"""Resolves a name that the user gives to one node or value, and describes them in messages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TypeVar

from viewer.edit.changes.change import refusal
from viewer.errors import ViewerError
from viewer.ir import Graph, Keys, Model, Node, Value
from viewer.ir.text import list_text, type_text

Named = TypeVar("Named", Node, Value)

_MOST_LISTED = 12
_MOST_ALIKE = 5


def find_value(model: Model, name: str) -> Value:
    return _only(model, name, "value", values_named(model, name), (each.name for each in model.values))


def find_node(model: Model, name: str) -> Node:
    """Find a node by its name or key, or by the name of an output, because many nodes have no name."""
    found = nodes_named(model, name) or [v.producer for v in values_named(model, name) if v.producer]
    if not found:
        refuse_id(model, name)
    return _only(model, name, "node", found, (each.name for each in model.nodes))


def refuse_id(model: Model, name: str) -> None:
    """Raise an error if an unknown name is a node's id."""
    if advice := advice_for_id(model, name):
        raise refusal(f'The model has no node named "{name}". {advice}')


def values_named(model: Model, name: str) -> list[Value]:
    return _named(model, model.values, name, "v:")


def nodes_named(model: Model, name: str) -> list[Node]:
    return _named(model, model.nodes, name, "n:")


def _named(model: Model, parts: Sequence[Named], name: str, prefix: str) -> list[Named]:
    """Find parts by name, preferring the main graph, or else by key."""
    if name and (found := [each for each in parts if each.name == name]):
        return [each for each in found if each.graph is model.main] or found
    if ":" in name and (keyed := Keys(model).find(name)):
        return [each for each in parts if each is keyed.part]
    return [each for each in parts if prefix + each.name == name]


def _only(model: Model, name: str, kind: str, found: list[Named], names: Iterable[str]) -> Named:
    if not found:
        raise unknown(f"The model has no {kind} named", name, names)
    if len(found) > 1:
        raise ambiguous(name, candidates(model, found))
    return found[0]


def candidates(model: Model, parts: Sequence[Node | Value]) -> list[str]:
    keys = Keys(model)
    return [f"{keys.of(part)} ({_kind(part)}{where(part.graph)})" for part in parts]


def _kind(part: Node | Value) -> str:
    return f"{part.op_type} node" if isinstance(part, Node) else role(part)


def ambiguous(name: str, choices: list[str]) -> ViewerError:
    return refusal(f'"{name}" names {len(choices)} things. Write one of these: {listed(choices)}.')


def unknown(lead: str, name: str, names: Iterable[str]) -> ViewerError:
    known = list(dict.fromkeys(filter(None, names)))
    if len(known) > _MOST_LISTED and (alike := _alike(name, known)):
        hint = f"The nearest are {listed(alike)}."
    else:
        hint = f"The choices are {listed(known)}." if known else "It has none with a name."
    return refusal(f'{lead} "{name}". {hint}')


def _alike(name: str, known: list[str]) -> list[str]:
    holding = sorted((each for each in known if name.lower() in each.lower()), key=len)
    return holding[:_MOST_ALIKE] or get_close_matches(name[:200], known, _MOST_ALIKE)


def listed(names: Sequence[str], most: int = _MOST_LISTED) -> str:
    return list_text(names, most)


def with_types(values: Iterable[Value], most: int = _MOST_LISTED) -> str:
    return list_text([f"{value.name} {type_text(value.declared)}" for value in values], most)


def role(value: Value) -> str:
    if value.is_input:
        return "input"
    return "output" if value in value.graph.outputs else "weight" if value.initializer else "value"


def node_text(node: Node) -> str:
    made = next((value.name for value in node.outputs if value), "nothing")
    return f"the {node.op_type} node " + (node.name or f"that makes {made}")


def place(node: Node) -> str:
    return node_text(node) + where(node.graph)


def where(graph: Graph) -> str:
    """Describe where a graph is, as text to follow a name. The text is empty for the main graph."""
    if graph.parent is not None:
        return f" in {graph.parent_attribute} of {node_text(graph.parent)}"
    return {"main": "", "function": f" in the function {graph.name}"}.get(graph.kind, " in a training graph")


def advice_for_id(model: Model, name: str) -> str:
    """Return a sentence that gives the key to use instead of a node id, or "" if `name` is not an id.

    Reports call an unnamed node by its id, such as n1. Edits reject ids, because an edit renumbers them.
    """
    node = next((each for each in model.nodes if each.id == name), None)
    if node is None:
        return ""
    made = next((value.name for value in node.outputs if value), "nothing")
    return f"If you mean the {node.op_type} node that makes {made}, write {Keys(model).of(node)}"
