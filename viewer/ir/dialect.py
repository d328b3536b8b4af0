"""What the operators of a format other than ONNX mean. Analyses ask this, and never test for a format."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from viewer.ir.graph import Attribute, Graph, Node, Value
    from viewer.ir.tensor import Tensor

_MOST_STEPS = 6

Dims = Callable[["Value | None"], list[int]]
"""Gives a value's shape as integers. If that is unknown it raises an error, which a dialect lets pass."""


class OperandNames(NamedTuple):
    """The names of a node's slots. A slot beyond these is shown by its number."""

    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()


class Quantisation(NamedTuple):
    """The parameters that a tensor carries: real = (stored - zero point) x scale."""

    scales: Sequence[float]
    zero_points: Sequence[int]
    """As many as there are scales."""
    axis: int | None = None
    """The axis along which they vary. None if there is one scale for the whole tensor."""


class PortBinding(NamedTuple):
    role: str
    """iteration, condition, carried, scanned, stacked, result or element; empty when unknown."""
    slot: int | None
    """The parent node's input or output slot, which may be an omitted one; None when it has none.

    A Loop's iteration number is bound to the slot of the trip count.
    """


class Dialect:
    """The operator set of a format. Each default says that nothing is known.

    The format's nodes have a domain of their own, so that none is taken for an ONNX operator of the
    same name. Its constants are initializers. A method must accept a node with operands missing.
    """

    def onnx_operators(self, node: Node) -> tuple[str, ...]:
        """Name the ONNX operators that the node performs, in order, such as ("Conv", "Relu").

        Operands and attributes need not be as in ONNX. A node that runs one of its subgraphs is an "If",
        and one that runs them repeatedly is a "Loop" or a "Scan".
        """
        return ()

    def onnx_setting(self, node: Node, name: str) -> Any:
        """Return the value that an ONNX node would have for an attribute, or None if that is not known."""
        return node.setting(name)

    def operand_names(self, node: Node) -> OperandNames:
        return OperandNames()

    def box_attributes(self, node: Node) -> Sequence[Attribute]:
        """List what a node's box shows, the most useful first. The inspector shows every attribute."""
        return node.attributes

    def weight_slots(self, node: Node) -> Sequence[int]:
        """List the inputs at which a constant is a learned parameter, and not a shape, axis or bound."""
        return ()

    def macs(self, node: Node, dims: Dims) -> int | None:
        """Count the MACs of a node without subgraphs, as docs/counting.md defines them.

        Return 0 for an operator that is known to have no matrix product, and None for an unknown one.
        The caller reports an IndexError, ValueError or TypeError as a malformed node.
        """
        return None

    def is_call(self, node: Node) -> bool:
        """Tell whether the node only runs its one subgraph, once."""
        return False

    def trip_count(self, node: Node, dims: Dims) -> int | None:
        """Count how often a loop runs its subgraphs. Return None unless the file fixes the number."""
        return None

    def body_ports(self, body: Graph) -> tuple[Sequence[PortBinding], Sequence[PortBinding]] | None:
        """Bind each input and each output of a subgraph to a slot of its node, or return None if unknown.

        The carried values must be the first inputs and the first outputs, in the same order.
        """
        return None

    def quantisation(self, value: Value) -> Quantisation | None:
        return None

    def scale_operands(self, value: Value) -> tuple[Tensor, Tensor | None] | None:
        """Return the scale and zero point that nodes apply to a quantised constant, by broadcasting."""
        return None

    def passes_weight(self, node: Node) -> bool:
        """Tell whether the node only decompresses its first input, when that input is a constant."""
        return False

    def source_names(self, node: Node) -> Sequence[str]:
        """List the names of source nodes or values that the converter recorded in this node's names."""
        return ()

    def weight_axes(self, node: Node, slot: int) -> tuple[int, ...] | None:
        """Return the `numpy.transpose` axes that put an input in ONNX's order: (0, 3, 1, 2) for OHWI.

        For a matrix product, ONNX's order is that of MatMul.
        """
        return None

    def value_axes(self, value: Value) -> tuple[int, ...] | None:
        """Return the `numpy.transpose` axes that put a value in ONNX's order: (0, 3, 1, 2) for NHWC."""
        return None


def compressed_form(value: Value) -> Value | None:
    """Return the initializer from which a dialect's nodes decompress a value, if there is one."""
    dialect, source = value.graph.dialect, value
    for _ in range(_MOST_STEPS):
        node = source.producer
        if dialect is None or node is None or not dialect.passes_weight(node):
            break
        # Rounding gives other numbers than those that are stored.
        if "QuantizeLinear" in node.onnx_operators or (given := node.input(0)) is None:
            break
        source = given
    return source if source is not value and source.initializer else None
