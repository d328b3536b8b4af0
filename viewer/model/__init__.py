"""A read-only view of a model as plain objects, with every name resolved. No protobuf."""

from viewer.model.graph import Attribute, Binding, Calls, Graph, Model, Node, Use, Value
from viewer.model.keys import Keys, Place
from viewer.model.tensor import Element, Storage, Tensor
from viewer.model.types import Dim, ValueType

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
