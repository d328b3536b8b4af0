"""Finds a node's schema in the installed onnx."""

from __future__ import annotations

from functools import lru_cache

from onnx import defs

from viewer.ir import Node

NEWEST = 2**31 - 1


def schema_of(node: Node) -> defs.OpSchema | None:
    """The schema in force at the node's opset; the newest when its domain is not imported.

    A call to one of the model's own functions has none, even under a standard operator's name.
    """
    if node.function is not None:
        return None
    return find_schema(node.domain, node.op_type, node.graph.opsets.get(node.domain, NEWEST))


@lru_cache(maxsize=4096)
def find_schema(domain: str, op_type: str, opset: int) -> defs.OpSchema | None:
    try:
        return defs.get_schema(op_type, max(0, min(opset, NEWEST)), domain)
    except (defs.SchemaError, TypeError, UnicodeError):  # The last two: names that C++ cannot take.
        return None
