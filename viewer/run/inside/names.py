"""Finds the loops and the inner values that a user names."""

from __future__ import annotations

from collections.abc import Iterable

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Keys
from viewer.ir.instances import node_instances
from viewer.run.inside.bodies import is_loop
from viewer.runtimes.expanding import refuse_excess


def loop_keys(source: Source, keys: Keys, iterations: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Returns the chosen iterations by the key of each loop. The empty name stands for every loop."""
    found = {}
    for name, iteration in iterations:
        loops = {
            keys.of(*each): each.node for each in node_instances([source.model.main]) if is_loop(each.node)
        }
        named = [key for key, node in loops.items() if name in ("", key, node.name)]
        if not named:
            rest = (
                f"named {name[:200]}. Its loops are: {', '.join(list(loops)[:8])}" if loops else "to observe"
            )
            raise ViewerError(
                "usage", f"The model has no Loop or Scan {rest}. Correct or remove --iteration."
            )
        found.update(dict.fromkeys(named if name else [""], iteration))
    return found


def inner_values(source: Source, keys: Keys, names: Iterable[str]) -> dict[str, str]:
    """Returns the name under which to save each value, by its key.

    A name that stands for several values, as in a function with several calls, gives way to their keys.
    """
    found = {}
    for name in names:
        refuse_excess(source.model)
        graphs = dict.fromkeys((each.node.graph, each.calls) for each in node_instances([source.model.main]))
        named = [
            key
            for graph, calls in graphs
            for value in (graph.values if graph is not source.model.main else ())
            if name in (key := keys.of(value, calls), value.name)
        ]
        if not named:
            raise ViewerError("usage", f"The model has no value named {name}. --all lists its values.")
        found.update({key: key if named[1:] else name for key in named})
    return found
