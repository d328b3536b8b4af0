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
    expanded = {each.calls for each in instances}
    placed: dict[NodeInstance, Reason | None] = {}
    whole: set[NodeInstance] = set()
    for each in instances:
        node, calls = here = NodeInstance(each.node, each.calls)
        if here in folding.folded or _is_copy(each):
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
