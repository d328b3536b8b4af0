"""Finds the nodes that onnxslim would handle wrongly."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from viewer.edit.draft import Draft
from viewer.ir import Node, Value
from viewer.ir.constants import constant_tensor
from viewer.lint.waste import foldable_nodes
from viewer.lint.waste.arithmetic import Arithmetic
from viewer.lint.waste.foldable import SMALL, is_quantising, is_random, is_stored, size_of
from viewer.lint.waste.unused import annotated, graph_outputs
from viewer.ops import schema_of
from viewer.shapes import Shapes

_KNOWN_DOMAINS = ("", "ai.onnx.ml", "com.microsoft")
_UNREAD_ATTRIBUTES = ("sparse_tensor", "type_proto")
_NOT_FOLLOWED = ("Cos", "Exp", "Log", "Pow", "Sin", "Sqrt")
_CONVOLUTIONS = ("Conv", "ConvTranspose")
_FUSED_INTO_CONVOLUTIONS = ("Add", "BatchNormalization", "Cast", "Dropout", "Identity", "Mul")


def misread_nodes(draft: Draft) -> set[Node]:
    """Find the nodes that must be hidden from onnxslim completely."""
    model = draft.source.model
    graphs = model.main.with_nested()
    holders = {value.graph.parent for value in annotated(model)}
    read = graph_outputs(model) | {value for value in model.values if value.uses}
    nodes = [node for graph in graphs for node in graph.nodes]
    found = {node for node in nodes if node in holders or _is_misread(draft, node, read)}
    return found.union(_lookalikes(nodes))


def _is_misread(draft: Draft, node: Node, read: set[Value]) -> bool:
    if node.function or node.domain not in _KNOWN_DOMAINS:  # onnxslim ignores the domain.
        return True
    # onnxslim infers wrong shapes in a Scan's body.
    if node.subgraphs and node.op_type not in ("If", "Loop"):
        return True
    if any(each.type.startswith(_UNREAD_ATTRIBUTES) for each in node.attributes):
        return True
    if any(not _is_text(each.s) for each in draft.node_proto(node).attribute):
        return True
    if _has_unusual_values(node, draft.shapes()):
        return True
    if "Dropout" in node.op_type:
        return bool(node.domain) or _drops(node) or not read.isdisjoint(node.outputs[1:])
    if node.op_type == "Reshape":  # Before opset 5 the shape is an attribute.
        return len(node.inputs) < 2
    # onnxslim ignores the axes of Resize and Pad.
    if node.op_type == "Resize":
        return node.attribute("axes") is not None
    return node.op_type == "Pad" and any(node.inputs[3:])


def _has_unusual_values(node: Node, shapes: Shapes) -> bool:
    """Detect optionals, maps, sequences in subgraphs and empty tensors, which onnxslim handles wrongly."""
    types = [known for value in (*node.inputs, *node.outputs) if value and (known := shapes.of(value))]
    if any(each.kind in ("optional", "map") or (node.subgraphs and each.kind != "tensor") for each in types):
        return True
    is_reshaping = node.op_type == "Reshape" or node.op_type.startswith("Reduce")
    return is_reshaping and any(0 in (each.shape or ()) for each in types)


def _is_text(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _drops(node: Node) -> bool:
    if node.graph.opsets.get("", 7) < 7:
        return not node.setting("is_test")
    mode = node.input(2)
    flag = constant_tensor(mode, defaults="fixed_shape") if mode and is_stored(mode) else None
    return mode is not None and (flag is None or flag.elements() != [False])


def _lookalikes(nodes: list[Node]) -> Iterator[Node]:
    """Yield nodes that differ only in the slots they use, such as two Splits. onnxslim would merge them."""
    groups: dict[object, list[Node]] = defaultdict(list)
    for node in nodes:
        given = list(filter(None, node.inputs))
        groups[node.op_type, len(given), *given[:1]].append(node)
    for group in groups.values():
        if len({(_slots(node.inputs), _slots(node.outputs)) for node in group}) > 1:
            yield from group


def _slots(values: list[Value | None]) -> tuple[int, ...]:
    return tuple(slot for slot, value in enumerate(values) if value)


def fixed_nodes(draft: Draft) -> set[Node]:
    """Find the nodes that onnxslim must not fold, merge or fuse."""
    shapes, arithmetic = draft.shapes(), Arithmetic(draft.source, draft.shapes())
    foldable = set(foldable_nodes(draft.source, shapes))
    constant: set[Value] = set()
    weights: set[Value] = set()  # Large stored constants, and those computed from them.
    found = set()
    for graph in draft.source.model.main.with_nested():
        constant.update(filter(is_stored, graph.values))
        weights.update(value for value in graph.values if is_stored(value) and _is_large(value, shapes))
        for node in graph.sorted_nodes:
            inputs, outputs = list(filter(None, node.inputs)), list(filter(None, node.outputs))
            if is_random(node) or _scales_across_channels(node, shapes) or _multiplies_integers(node, shapes):
                found.add(node)
            elif node.op_type in ("Shape", "Size"):
                constant.update(outputs)
            elif not inputs or not constant.issuperset(inputs) or _marks_quantisation(node):
                continue
            elif not arithmetic.is_safe(node) or (node not in foldable and _copies(node, weights, shapes)):
                found.add(node)
            else:
                constant.update(outputs)
                if not weights.isdisjoint(inputs):
                    weights.update(value for value in outputs if _is_large(value, shapes))
    return found.union(_rounded_by_inference(draft))


def _rounded_by_inference(draft: Draft) -> Iterator[Node]:
    """Yield the nodes with small float values, which onnxslim's inference would compute as integers."""
    shapes = draft.shapes()
    followed = set(filter(is_stored, draft.source.model.values))

    def is_float(value: Value) -> bool:
        known = shapes.of(value)
        return known is not None and "float" in (known.dtype or "")

    for node in (node for graph in draft.source.model.main.with_nested() for node in graph.sorted_nodes):
        inputs, outputs = list(filter(None, node.inputs)), list(filter(None, node.outputs))
        if node.op_type in ("Shape", "Size"):
            followed.update(outputs)
        elif inputs and outputs and followed.issuperset(inputs) and node.op_type not in _NOT_FOLLOWED:
            truncates = node.op_type == "Cast" and is_float(inputs[0]) and not is_float(outputs[0])
            if truncates or (node.op_type in ("Mul", "Div") and is_float(outputs[0])):
                yield node
            else:
                followed.update(outputs)


def _marks_quantisation(node: Node) -> bool:
    """Detect QuantizeLinear and DequantizeLinear, which onnxslim already leaves unchanged."""
    return node.op_type in ("QuantizeLinear", "DequantizeLinear")


def _is_large(value: Value, shapes: Shapes) -> bool:
    return (size_of([value], shapes) or 0) > SMALL


def _copies(node: Node, weights: set[Value], shapes: Shapes) -> bool:
    """Tell whether folding would store more data, as for a tied embedding's Transpose or an unpacking."""
    if is_quantising(node) or (node.domain and schema_of(node) is None):
        return True
    operands, made = weights.intersection(node.inputs), size_of(filter(None, node.outputs), shapes) or 0
    if not operands or made <= SMALL or node.op_type == "Identity":
        return False
    return made > (size_of((value for value in operands if _has_one_consumer(value)), shapes) or 0)


def _has_one_consumer(value: Value) -> bool:
    """Tell whether a value has one consumer, looking through Identity nodes as onnxslim does."""
    while len(value.uses) == 1 and (node := value.producer) and node.op_type == "Identity" and node.inputs[0]:
        value = node.inputs[0]
    return len(value.uses) == 1


def _multiplies_integers(node: Node, shapes: Shapes) -> bool:
    """Detect an integer MatMul. onnxslim would make it a Gemm, which runtimes have only for floats."""
    result = node.outputs[0] if node.op_type == "MatMul" and node.outputs else None
    known = shapes.of(result) if result else None
    return known is not None and "int" in (known.dtype or "")


def _scales_across_channels(node: Node, shapes: Shapes) -> bool:
    """Detect a Mul by a vector along another axis, which onnxslim would mistake for a per-channel scale."""
    if node.op_type != "Mul" or len(node.inputs) != 2 or not (node.inputs[1] and node.outputs[0]):
        return False
    producer, seen = node, set()
    while producer.op_type in _FUSED_INTO_CONVOLUTIONS and producer not in seen:
        seen.add(producer)
        if not ((data := producer.input(0)) and data.producer):
            return False
        producer = data.producer
    if producer.op_type not in _CONVOLUTIONS or not (kernel := producer.input(1)):
        return False
    scale, weight = shapes.of(node.inputs[1]), shapes.of(kernel)
    if not (scale and scale.shape and weight and weight.shape):
        return False
    rank = len(weight.shape)
    axes = [axis for axis, size in enumerate(scale.shape, rank - len(scale.shape)) if size != 1]
    return len(axes) == 1 and (axes != [1] or len(scale.shape) > rank)
