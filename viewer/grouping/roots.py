"""Finds the graph or group that a user names as the root of a picture."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches

from viewer.errors import ViewerError
from viewer.grouping import Group, Structure
from viewer.ir import Graph, Keys, Model, Node

_MOST_LISTED = 6


def root_key(model: Model, keys: Keys, structure: Structure, name: str) -> str:
    """Find a root's key from a key, the end of a module path, or a group, graph, function or node name."""
    if name == "g:":  # The main graph, where the first screen shows a body in its place.
        return name
    found = keys.find(name) or structure.find(name)
    if found and (isinstance(found[0], Graph | Group) or (isinstance(found[0], Node) and found[0].function)):
        return name
    named = list(_named(model, keys, structure))
    for matches in (
        [key for key, full, _ in named if full == name],
        [key for key, _, short in named if short == name],
        [key for key, full, _ in named if full.endswith(f".{name}")],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            listed = ", ".join(map(repr, matches[:_MOST_LISTED])) + ", …" * (len(matches) > _MOST_LISTED)
            raise ViewerError("usage", f"{name!r} names {len(matches)} parts. Give a key instead: {listed}.")
    close = get_close_matches(name, {each for _, *names in named for each in names if each})
    advice = "Enter it in the page and use its link."
    if close:
        advice = f"Did you mean {' or '.join(map(repr, close))}?"
    raise ViewerError("no_such_part", f"The model has no graph or group {name!r}. {advice}")


def _named(model: Model, keys: Keys, structure: Structure) -> Iterator[tuple[str, str, str]]:
    """Yield the key, full name and short name of every possible root."""
    for graph in model.graphs:
        yield keys.of(graph), graph.name, graph.parent.name if graph.parent else ""
        for node in graph.nodes:
            if node.function is not None:
                yield keys.of(node), node.name, keys.of(node)
        groups = [child for child in structure.children(graph) if isinstance(child, Group)]
        for group in groups:
            groups += group.subgroups()
            yield structure.key(group), "" if group.kind == "run" else group.path, group.name
            if (shown := structure.captions.name(group)) != group.name:
                yield structure.key(group), "", shown
