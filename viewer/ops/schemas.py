"""Find a node's schema in the installed onnx package."""

from __future__ import annotations

from functools import lru_cache

from onnx import defs

from viewer.ir import Node

NEWEST = 2**31 - 1


def schema_of(node: Node) -> defs.OpSchema | None:
    """Return the schema at the node's opset, or the newest if its domain is not imported.

    A call to a model-local function has no schema, even if it has a standard operator's name.
    """
    if node.function is not None:
        return None
    return find_schema(node.domain, node.op_type, node.graph.opsets.get(node.domain, NEWEST))


@lru_cache(maxsize=4096)
def find_schema(domain: str, op_type: str, opset: int) -> defs.OpSchema | None:
    try:
        return defs.get_schema(op_type, max(0, min(opset, NEWEST)), domain)
    except (defs.SchemaError, TypeError, UnicodeError):  # The last two mean a name is not valid UTF-8.
        return None
