"""Decide which stored tensors are parameters, as a training framework counts them.

A tensor is followed to the operators that use it. Neither its name nor its weights are read.
docs/counting.md gives the rules.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from viewer.ir import CallStack, Dialect, Graph, Model, Node, Value
from viewer.ir.constants import skip_copies
from viewer.ir.dtypes import DTYPES
from viewer.ir.wiring import body_inputs, body_outputs, returned_values
from viewer.ops import input_names
from viewer.tensors import buffers

Role = Literal["weight", "operand", "setting"]
"""How a node uses a tensor: as a layer's weight or bias, as any other data, or as something never learned."""

_MOST_STEPS = 500
_NEVER_LEARNED = ("int64", "uint64", "bool", "string")
_KEEPS_COUNT = frozenset(
    """Cast CastLike DequantizeLinear Flatten Identity QuantizeLinear Reshape Squeeze Transpose
    Unsqueeze""".split()  # noqa: SIM905
)
_PASSES_FIRST = _KEEPS_COUNT | {
    *("DequantizePacked", "Unpack", "Expand", "Gather", "GatherElements", "GatherND"),
    *("Neg", "Pad", "Slice", "Split", "Tile", "Trilu"),
}
_DEQUANTISES = ("DequantizeLinear", "DequantizePacked")
_READS_NO_WEIGHT = frozenset(
    """ConstantOfShape Equal EyeLike Greater GreaterOrEqual Less LessOrEqual NonMaxSuppression NonZero Not
    RandomNormalLike RandomUniformLike Range Shape Size""".split()  # noqa: SIM905
)
_LAYER = re.compile("Conv|Gemm|MatMul|Norm|LSTM|GRU|RNN|PRelu|MoE")
_PRODUCT = re.compile("Conv|Gemm|MatMul")
_SETTING = re.compile(
    r"""(?!.*(norm|decay)_scale$)(.*_scales?|scales|scale_.*|scale[ABY]|weight_scale_2|absmax|g_idx
    |.*zero_points?|(input_)?(mean|var)|(cos|sin)_cache|window|grid|rois?|initial_[hc]|past(_.*)?
    |(.*_)?(shape|indices|ids|lens|lengths?|offset)|seqlens_k|axes|axis|starts|ends|steps|pads|repeats|split
    |sizes|min|max|constant_value|cond(ition)?|ratio|depth|values|target_type)""",
    re.VERBOSE,
)
"""The names that operator schemas give to operands that are not learned."""
_MASK = re.compile("(.*_)?mask(_index)?|attention_bias")


class _Flow(NamedTuple):
    """A value that holds the elements of a stored tensor."""

    value: Value
    is_real: bool
    """Whether the elements are real numbers by now. Other integers are sizes or indices."""
    calls: CallStack = ()
    is_looked_up: bool = False


class Parameters:
    def __init__(self, model: Model) -> None:
        self._model = model

    def includes(self, value: Value, dtype: str | None, shape: tuple[int, ...]) -> bool:
        """Tell whether the stored tensor that a value holds is a parameter."""
        if dtype in _NEVER_LEARNED:
            return False
        is_single = math.prod(shape) == 1
        is_literal = value.producer is not None and self._constants_are_literals
        for role, node, slot in self._uses(value, dtype, shape):
            if role == "operand" and not (is_single or is_literal):
                return True
            if role == "weight" and node is not None:
                # A normalisation without weights is exported with constant ones and zeros.
                is_filler = is_literal and "Norm" in node.op_type
                is_data = is_single and not slot and node.op_type != "Add"
                if not (is_filler or is_data):
                    return True
        return False

    def includes_generated(self, node: Node) -> bool:
        """Tell whether a ConstantOfShape stands for a weight, and not for a mask, a state or padding."""
        return any(
            (role == "weight" and slot > 0) or (role == "operand" and user and self._generates_layers)
            for role, user, slot in self._generated_uses(node)
        )

    @cached_property
    def _constants_are_literals(self) -> bool:
        """PyTorch exports parameters as initializers, so its Constant nodes hold anchors, grids and so on."""
        return self._model.producer_name == "pytorch" and any(
            value.initializer and len(value.initializer.shape) > 1 for value in self._model.values
        )

    @cached_property
    def _generates_layers(self) -> bool:
        return any(
            role == "weight" and slot == 1 and user is not None and _PRODUCT.search(user.op_type)
            for node in self._model.nodes
            if node.op_type == "ConstantOfShape" and buffers.is_stored(node.input(0))
            for role, user, slot in self._generated_uses(node)
        )

    @cached_property
    def _exits(self) -> dict[Value, list[tuple[Graph, int]]]:
        return returned_values(self._model)

    def _generated_uses(self, node: Node) -> Iterator[tuple[Role, Node | None, int]]:
        dtype = getattr(node.setting("value"), "dtype", "float32")
        if node.outputs and (value := node.outputs[0]) and dtype not in _NEVER_LEARNED:
            yield from self._uses(value, dtype, None)

    def _uses(
        self, start: Value, dtype: str | None, shape: tuple[int, ...] | None
    ) -> Iterator[tuple[Role, Node | None, int]]:
        """Yield each final use of a tensor. The node is None where nothing reads the elements."""
        is_single = shape is not None and math.prod(shape) == 1
        queue = [_Flow(start, "int" not in (dtype or ""))]
        seen = set(queue)
        for step, flow in enumerate(queue):
            following = list(self._leaving(flow))
            if step > _MOST_STEPS or not (flow.value.uses or following):
                yield "operand" if flow.is_real or dtype != "int32" else "setting", None, 0
                if step > _MOST_STEPS:
                    return
            for node, slot in flow.value.uses:
                if (passed := _through(node, slot, flow, is_single)) is None:
                    yield _role(node, slot, flow, dtype, shape), node, slot
                else:
                    following += passed
            queue += [each for each in dict.fromkeys(following) if each not in seen]
            seen.update(following)

    def _leaving(self, flow: _Flow) -> Iterator[_Flow]:
        """Follow a value that a function or a subgraph returns."""
        for graph, slot in self._exits.get(flow.value, ()):
            if graph.kind == "function" and flow.calls:
                node, place, calls = flow.calls[-1], slot, flow.calls[:-1]
            elif graph.parent and (bound := body_outputs(graph)[slot].slot) is not None:
                node, place, calls = graph.parent, bound, flow.calls
            else:
                continue
            if place < len(node.outputs) and (value := node.outputs[place]):
                yield flow._replace(value=value, calls=calls)


def _through(node: Node, slot: int, flow: _Flow, is_single: bool) -> list[_Flow] | None:
    """List the values to which a node passes the elements on, or return None if it computes with them."""
    if node.function is not None:
        if node in flow.calls:
            return None
        formals = node.function.inputs[slot : slot + 1]
        return [flow._replace(value=value, calls=(*flow.calls, node)) for value in formals]
    if node.graph.dialect:
        inner = [flow._replace(value=value) for body in node.subgraphs for value in _unchanged(body, slot)]
        return inner or _through_dialect(node.graph.dialect, node, slot, flow)
    op_type = node.op_type
    if node.subgraphs and not node.domain:
        return [flow._replace(value=value) for body in node.subgraphs for value in _unchanged(body, slot)]
    if node.domain and op_type not in ("QuantizeLinear", "DequantizeLinear"):
        return None
    if is_single:
        passes = slot == 0 and op_type in _KEEPS_COUNT
    else:
        passes = op_type in (_PASSES_FIRST if slot == 0 else ("Where",)) or op_type == "Concat"
    if not passes:
        return None
    if op_type == "Cast" and isinstance(to := node.setting("to"), int):
        flow = flow._replace(is_real="float" in DTYPES.get(to, ""))
    elif op_type in _DEQUANTISES or op_type == "CastLike":
        flow = flow._replace(is_real=True)
    elif op_type == "Gather":
        flow = flow._replace(is_looked_up=True)
    return [flow._replace(value=value) for value in node.outputs if value]


def _through_dialect(dialect: Dialect, node: Node, slot: int, flow: _Flow) -> list[_Flow] | None:
    if slot or not (dialect.passes_weight(node) or node.onnx_type in _KEEPS_COUNT):
        return None
    return [flow._replace(value=value) for value in node.outputs if value]


def _unchanged(body: Graph, slot: int) -> Iterator[Value]:
    """Yield the body's input for a slot of its node, unless it is a state that each iteration replaces."""
    results = zip(body.outputs, body_outputs(body), strict=True)
    carried = iter([value for value, binding in results if binding.role == "carried"])
    for value, binding in zip(body.inputs, body_inputs(body), strict=True):
        result = skip_copies(next(carried, None), 8) if binding.role == "carried" else value
        if binding.slot == slot and result is value:
            yield value


def _dialect_role(dialect: Dialect, node: Node, slot: int, flow: _Flow) -> Role:
    if slot in dialect.weight_slots(node):
        return "weight" if _LAYER.search(node.onnx_type) else "operand"
    # As for a custom ONNX operator, the real numbers that an unknown operator reads count.
    is_known = node.onnx_type or dialect.operand_names(node).inputs
    return "operand" if flow.is_real and not is_known else "setting"


def _role(node: Node, slot: int, flow: _Flow, dtype: str | None, shape: tuple[int, ...] | None) -> Role:
    if dialect := node.graph.dialect:
        return _dialect_role(dialect, node, slot, flow)
    op_type = node.op_type
    if not node.domain and op_type in ("Add", "Sub", "Mul", "Div"):
        if shape is not None and math.prod(shape) == 1:
            return "weight" if shape and buffers.is_single_bias(node, slot) else "setting"
        return "operand" if flow.is_real and not buffers.is_buffer(node, slot, shape) else "setting"
    if not node.domain and op_type in _READS_NO_WEIGHT:
        return "setting"
    name = input_names(node)[slot] if node.function is None else ""
    if _MASK.fullmatch(name):
        # A table that is looked up is a learned position bias.
        return "operand" if flow.is_real and flow.is_looked_up else "setting"
    if _SETTING.fullmatch(name) or buffers.is_group_norm_filler(node, slot) or buffers.makes_angles(node):
        return "setting"
    if name and _LAYER.search(op_type):
        return "weight"
    is_quantised = bool(node.domain) and (dtype != "int32" or "bias" in name)
    return "operand" if flow.is_real or is_quantised else "setting"
