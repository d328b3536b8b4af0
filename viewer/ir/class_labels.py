"""The class labels that the operators of ai.onnx.ml store in their attributes."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.ir.graph import Attribute, Node
from viewer.ir.tensor import LEFT_OUT


def holds_class_labels(node: Node, attribute_name: str) -> bool:
    return node.domain == "ai.onnx.ml" and attribute_name.startswith("classlabels_")


def class_labels(node: Node, attribute: Attribute) -> Sequence[int | str]:
    """Return the labels in an attribute. A copy without weights has only placeholders."""
    is_list = attribute.type in ("ints", "strings") and attribute.doc != LEFT_OUT
    return (attribute.value or ()) if is_list and holds_class_labels(node, attribute.name) else ()
