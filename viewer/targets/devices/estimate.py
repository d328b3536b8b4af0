"""Estimates which nodes a device takes, from a target file or a vendor's table in the same format."""

from __future__ import annotations

from functools import partial

from viewer.formats.onnx import Source
from viewer.ir.instances import NodeInstance
from viewer.lint.batch_norm import foldable_norms
from viewer.lint.finding import quoted
from viewer.shapes import Shapes
from viewer.targets.constant_folding import Folding
from viewer.targets.devices.partitions import Placement, Reason
from viewer.targets.instances import ResolvedInstance, resolved_instances
from viewer.targets.target import Target
from viewer.targets.violations import violation


def estimate(source: Source, shapes: Shapes, target: Target) -> Placement:
    """Places the nodes that remain after a runtime's basic optimisations, at the sizes of `shapes`."""
    instances = resolved_instances(source, shapes)
    folding, listed = Folding(instances), target.operators
    layers = {each.norm: each.layer for each in foldable_norms(source) if each.layer.op_type == "Conv"}
    removed = folding.folded | _fused_into_reshapes(instances)
    expanded = {each.calls for each in instances}
    placed: dict[NodeInstance, Reason | None] = {}
    whole: set[NodeInstance] = set()
    for each in instances:
        node, calls = here = NodeInstance(each.node, each.calls)
        if here in removed or _is_copy(each):
            continue
        if any(NodeInstance(call, calls[:depth]) in whole for depth, call in enumerate(calls)):
            continue
        is_listed = listed is None or each.operator in listed
        if (*calls, node) in expanded:
            if listed is None or not is_listed:
                continue
            whole.add(here)
        if node in layers and (layer := NodeInstance(layers[node], calls)) in placed:
            placed[here] = placed[layer]
        elif is_listed:
            placed[here] = violation(each, target, partial(folding.is_constant, calls=calls))
        else:
            placed[here] = Reason("operator", f"{target.title} does not list {quoted(each.operator)}.")
    version = target.version and f"version: {target.version}"
    origin = ", ".join(filter(None, (target.source or f"the target file of {target.title}", version)))
    return Placement(placed, True, origin)


def _fused_into_reshapes(instances: list[ResolvedInstance]) -> set[NodeInstance]:
    """Finds the nodes that only compute a Reshape's shape, where ONNX Runtime writes that as a constant."""
    fused: set[NodeInstance] = set()
    reshapes = {NodeInstance(each.node, each.calls) for each in instances if _has_constant_form(each)}
    for each in reversed(instances):
        node, calls = each.node, each.calls
        if node.op_type not in ("Concat", "Unsqueeze", "Gather", "Shape") or not (made := node.outputs[:1]):
            continue
        if not made[0] or made[0] in node.graph.outputs:
            continue
        readers = {NodeInstance(use.node, calls) for use in made[0].uses}
        shaped = {it for it in readers if it in reshapes and it.node.input(0) is not made[0]}
        if readers and readers - shaped <= fused:
            fused.add(NodeInstance(node, calls))
    return fused


def _has_constant_form(instance: ResolvedInstance) -> bool:
    """Tells whether a Reshape's concatenated shape can be written with numbers, 0 and a single -1."""
    shape = instance.input(1)
    if instance.operator != "Reshape" or not shape or instance.integer("allowzero", 0):
        return False
    dims, before = instance.shapes.contents(shape, instance.calls), instance.shape(0) or ()
    if dims is None or None in dims or not shape.producer or shape.producer.op_type != "Concat":
        return False
    others = [dim for axis, dim in enumerate(dims) if before[axis : axis + 1] != (dim,)]
    return sum(dim == -1 or isinstance(dim, str) for dim in others) <= 1


def _is_copy(instance: ResolvedInstance) -> bool:
    """Tells whether a runtime removes the node because it only passes its input on."""
    node = instance.node
    if (
        node.domain
        or node.function
        or not node.outputs
        or any(each and each.uses for each in node.outputs[1:])
    ):
        return False
    if node.op_type == "Cast":
        result = instance.type_of(node.outputs[0])
        return result is not None and result.dtype is not None and result.dtype == instance.dtype(0)
    if node.op_type == "Dropout" and (training := instance.input(2)):
        return list(instance.elements(training) or ()) == [False]
    return node.op_type in ("Identity", "Dropout")
