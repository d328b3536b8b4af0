"""The intermediate representation (IR): a read-only model of plain objects, with no protobuf."""

from viewer.ir.dialect import Dialect
from viewer.ir.graph import Attribute, Binding, CallStack, Graph, Model, Node, Use, Value
from viewer.ir.instances import Instance, NodeInstance
from viewer.ir.keys import Keys
from viewer.ir.tensor import Element, Storage, Tensor
from viewer.ir.types import Dim, ValueType

__all__ = [
    "Attribute",
    "Binding",
    "CallStack",
    "Dialect",
    "Dim",
    "Element",
    "Graph",
    "Instance",
    "Keys",
    "Model",
    "Node",
    "NodeInstance",
    "Storage",
    "Tensor",
    "Use",
    "Value",
    "ValueType",
]
