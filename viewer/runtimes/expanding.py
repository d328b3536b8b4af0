"""Protects a runtime from models that grow too large while they load.

A runtime inlines every function call and computes every constant, with no limit on the size.
"""

import math
from collections.abc import Iterator

from viewer.errors import ViewerError
from viewer.ir import Model, Node, Value
from viewer.ir.expansion import expanded_sizes
from viewer.ir.text import bytes_text
from viewer.lint.waste.foldable import is_stored, size_of
from viewer.settings import MEGABYTE, Settings
from viewer.shapes import Shapes


def excess(model: Model, shapes: Shapes | None = None) -> str:
    """Says why the model is too large for a runtime, or returns "".

    With `shapes`, the sizes of computed constants are checked too.
    """
    size, limits = expanded_sizes([model.main])[model.main], Settings.from_environment()
    if size == math.inf:
        return "This model's functions call each other without end. `viewer check` says where."
    if size > limits.nodes:
        return (
            f"With its function calls expanded, this model has more than {limits.nodes:,} nodes, which is "
            "the limit. Raise VIEWER_NODES to load it all the same."
        )
    if shapes is None:
        return ""
    for node in constant_nodes(model):
        if (made := size_of(filter(None, node.outputs), shapes) or 0) > limits.worker_memory_mb * MEGABYTE:
            return (
                f"A {node.op_type} node makes a constant of {bytes_text(made)}, and the limit is "
                f"{limits.worker_memory_mb:,} MB. Raise VIEWER_WORKER_MEMORY_MB to load it all the same."
            )
    return ""


def refuse_excess(model: Model, shapes: Shapes | None = None) -> None:
    if problem := excess(model, shapes):
        raise ViewerError("too_large", problem)


def constant_nodes(model: Model) -> Iterator[Node]:
    """Yields the nodes of the main graph that depend only on constants."""
    constant: set[Value] = set(filter(is_stored, model.main.values))
    for node in model.main.sorted_nodes:
        if node.inputs and constant.issuperset(filter(None, (*node.inputs, *node.captures))):
            constant.update(filter(None, node.outputs))
            yield node
