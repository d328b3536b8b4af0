"""A read-only view of a model as plain objects, with every name resolved. No protobuf."""

from viewer.ir.graph import Attribute, Binding, Calls, Graph, Model, Node, Use, Value
from viewer.ir.keys import Keys, Place
from viewer.ir.tensor import Element, Storage, Tensor
from viewer.ir.types import Dim, ValueType

__all__ = [
    "Attribute",
    "Binding",
    "Calls",
    "Dim",
    "Element",
    "Graph",
    "Keys",
    "Model",
    "Node",
    "Place",
    "Storage",
    "Tensor",
    "Use",
    "Value",
    "ValueType",
]
