"""Some nodes of one graph, and walks along their data edges."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from viewer.grouping.folding import Folding
from viewer.grouping.patterns.wiring import declared_dims, operand, producer_of, result, weight_shape
from viewer.ir import Node, Value


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


VIEWS = words(
    """Cast CastLike DequantizeLinear Dropout DynamicQuantizeLinear Expand Flatten Identity QuantizeLinear
    Reshape Squeeze Transpose Unsqueeze"""
)
"""The operators that change only the layout or the type of a value."""
CONVOLUTIONS = words("Conv ConvInteger ConvTranspose FusedConv QLinearConv")
PRODUCTS = words(
    """DynamicQuantizeMatMul Einsum FusedGemm FusedMatMul Gemm MatMul MatMulInteger MatMulIntegerToFloat
    MatMulNBits QGemm QLinearMatMul"""
)
FUSED_ATTENTION = words("Attention GroupQueryAttention MultiHeadAttention")
HEAVY = CONVOLUTIONS | PRODUCTS | FUSED_ATTENTION | words("GRU LSTM MoE QMoE RNN")
ACTIVATIONS = words(
    """BiasGelu Celu Clip Elu Erf FastGelu Gelu HardSigmoid HardSwish LeakyRelu Mish PRelu QuickGelu Relu Selu
    Sigmoid Softplus Swish Tanh"""
)
NORMS = words(
    """BatchNormalization GroupNormalization InstanceNormalization LayerNormalization RMSNormalization
    SimplifiedLayerNormalization"""
)
ARITHMETIC = words("Add Div Mul Sub")


class Region:
    def __init__(self, nodes: list[Node], folding: Folding) -> None:
        """Take the drawn nodes of a group, in topological order."""
        self.nodes, self.folding = nodes, folding
        self.inside = set(nodes)

    def data(self, node: Node) -> list[Value]:
        """List the inputs of a node that are neither weights nor shape arithmetic."""
        return [value for value, slot in self.folding.reads(node) if slot is not None]

    def datum(self, node: Node, slot: int) -> Value | None:
        return next((value for value, at in self.folding.reads(node) if at == slot), None)

    def readers(self, node: Node) -> list[Node]:
        """List the nodes, inside the region or not, that read the elements of a node's outputs."""
        users = (use.node for value in node.outputs if value for use in self.folding.pairs.uses(value))
        return [user for user in dict.fromkeys(users) if user not in self.folding.hidden]

    @cached_property
    def inputs(self) -> list[Value]:
        read = (value for node in self.nodes for value in self.data(node))
        return list(dict.fromkeys(value for value in read if value.producer not in self.inside))

    @cached_property
    def heavy(self) -> list[Node]:
        return [node for node in self.nodes if node.onnx_type in HEAVY or node.subgraphs or node.function]

    def is_weighted(self, node: Node) -> bool:
        """Tell whether a node is a convolution, or a product of its first input with a weight."""
        if node.onnx_type not in CONVOLUTIONS and node.onnx_type not in PRODUCTS:
            return False
        return self.datum(node, 0) is not None and self.datum(node, weight_slot(node)) is None

    def upstream(self, values: Iterable[Value], passes: Callable[[Node], bool]) -> dict[Value, None]:
        """Collect some values and those that they are computed from, through the nodes that pass."""
        reached = dict.fromkeys(values)
        pending = list(reached)
        for value in pending:
            if value.producer is not None and passes(value.producer):
                fresh = [source for source in self.data(value.producer) if source not in reached]
                reached.update(dict.fromkeys(fresh))
                pending += fresh
        return reached

    def before(self, values: Iterable[Value]) -> list[Node]:
        """List the region's nodes that some values are computed from."""
        producers = {value.producer for value in self.upstream(values, self.inside.__contains__)}
        return [node for node in self.nodes if node in producers]

    def skip(self, value: Value, operators: frozenset[str]) -> Value:
        """Follow a value back through the region's nodes with one of the operators and one data input."""
        for _ in self.nodes:
            node = value.producer
            if node is None or node not in self.inside or node.onnx_type not in operators:
                break
            if len(read := self.data(node)) != 1:
                break
            value = read[0]
        return value


def activates(node: Node) -> bool:
    """Tell whether a node is an activation, or has one fused into it."""
    return not ACTIVATIONS.isdisjoint(node.onnx_operators)


def weight_slot(node: Node) -> int:
    return 3 if node.onnx_type.startswith(("QLinear", "QGemm")) else 1


def kernel(node: Node) -> tuple[int, ...]:
    """Return the window of a convolution or a pooling. It is empty if it is unknown."""
    return integers(node, "kernel_shape") or _filter_shape(node)[2:]


def _filter_shape(node: Node) -> tuple[int, ...]:
    """Return the shape of a convolution's weight in ONNX's order. It is empty if it is unknown."""
    weight = operand(node, weight_slot(node))
    if (dialect := node.graph.dialect) is None:
        return weight_shape(weight) or ()
    shape = weight_shape(weight) or ()
    axes = dialect.weight_axes(node, weight_slot(node)) or range(len(shape))
    is_plain = len(axes) == len(shape) == len(declared_dims(result(node)))
    return tuple(shape[axis] for axis in axes) if is_plain else ()


def integers(node: Node, name: str) -> tuple[int, ...]:
    attribute = node.attribute(name)
    return tuple(attribute.value or ()) if attribute and attribute.type == "ints" else ()


def is_pointwise(node: Node) -> bool:
    return node.onnx_type in CONVOLUTIONS and set(kernel(node)) == {1}


def is_depthwise(node: Node) -> bool:
    is_grouped = node.graph.dialect is not None or node.setting("group", 1) != 1
    return node.onnx_type in CONVOLUTIONS and is_grouped and _filter_shape(node)[1:2] == (1,)


def widths(node: Node) -> tuple[int, int] | None:
    """Return how many features a dense layer or a pointwise convolution takes and gives."""
    if node.onnx_type == "MatMulNBits":
        taken, given = node.setting("K"), node.setting("N")
        return (taken, given) if isinstance(taken, int) and isinstance(given, int) else None
    weight = operand(node, weight_slot(node))
    transpose = producer_of(weight, "Transpose")
    shape = weight_shape(operand(transpose) or weight) or ()
    if is_pointwise(node) and len(shape) > 2:
        filters = _filter_shape(node) or shape
        return filters[1], filters[0]
    if node.graph.dialect and len(shape) == 2:
        # Each format has its own way to say that a weight is transposed, but the result shows it.
        given = declared_dims(result(node))[-1:]
        return (
            (shape[0], shape[1])
            if given == shape[1:]
            else (shape[1], shape[0])
            if given == shape[:1]
            else None
        )
    if len(shape) != 2 or node.onnx_type == "Einsum":
        return None
    return (shape[1], shape[0]) if bool(transpose) != bool(node.setting("transB")) else (shape[0], shape[1])
