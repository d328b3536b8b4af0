"""Reports custom, unknown and deprecated operators, and inconsistent opsets and IR versions."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache

import onnx
from onnx import defs, helper

from viewer.ir import Model, Node
from viewer.ir.text import counted
from viewer.lint.finding import Finding, found, quoted
from viewer.ops.docs import is_runtime_domain
from viewer.ops.schemas import NEWEST, find_schema

_OUTSIDE_THE_STANDARD = frozenset(
    """Affine ATen ConstantFill Crop DisentangledAttention_TRT DynamicSlice EfficientNMS_TRT GivenTensorFill
    GRUUnit ImageScaler MemcpyFromHost MemcpyToHost MultilevelCropAndResize_TRT ParametricSoftplus
    PyramidROIAlign_TRT Scale ScaledTanh SimplifiedLayerNormalization""".split()  # noqa: SIM905
)
"""Operators in the standard domain that were removed from the standard or added by ONNX Runtime."""
_EARLY_IN_RUNTIME = frozenset({"LayerNormalization", "MeanVarianceNormalization", "ThresholdedRelu"})
_SUCCESSORS = {
    "Upsample": "Resize",
    "Scatter": "ScatterElements",
    "GroupNormalization": "its form of opset 21",
    "TreeEnsembleClassifier": "TreeEnsemble",
    "TreeEnsembleRegressor": "TreeEnsemble",
}


def opset_of(node: Node, model: Model) -> int | None:
    """Return a node's opset, or None if its domain is not imported.

    Before IR version 3, opset 1 is implied.
    """
    implied = 1 if 0 < model.ir_version < 3 and not node.domain else None
    return node.graph.opsets.get(node.domain, implied)


def schema_in_force(node: Node, model: Model) -> defs.OpSchema | None:
    opset = opset_of(node, model)
    return None if opset is None or node.function else find_schema(node.domain, node.op_type, opset)


def operator_findings(model: Model) -> Iterator[Finding]:
    yield from _versions(model)
    alike: dict[tuple[str, str, int | None], list[Node]] = {}
    for node in model.nodes:
        if node.function is None or opset_of(node, model) is None:
            alike.setdefault((node.domain, node.op_type, opset_of(node, model)), []).append(node)
        if node.function is not None:
            yield from _call(node, len(node.function.inputs), len(node.function.outputs))
    for (domain, op_type, opset), nodes in alike.items():
        if opset is None:
            yield found("missing-opset", f"The model imports no opset for {_domain_text(domain)}.", *nodes)
        elif domain in _newest_opsets():
            yield from _standard(domain, op_type, opset, nodes)
            yield from _function_opset(model, opset, nodes)
        elif is_runtime_domain(domain):
            message = (
                f"{quoted(op_type)} of {quoted(domain)} is ONNX Runtime's own. Other runtimes may lack it."
            )
            fix = "Nothing, for ONNX Runtime. For another runtime, use the model as it was before optimising."
            yield found("custom-operator", message, *nodes, severity="note", fix=fix)
        else:
            message = (
                f"{quoted(op_type)} of {quoted(domain)} is neither standard nor a function in this model."
            )
            yield found("custom-operator", message, *nodes)


def _domain_text(domain: str) -> str:
    return f"the domain {quoted(domain)}" if domain else "the standard domain"


@cache
def _newest_opsets() -> dict[str, int]:
    return {domain: newest for domain, (_, newest) in defs.C.schema_version_map().items()}


def _versions(model: Model) -> Iterator[Finding]:
    ir = model.ir_version
    if ir <= 0:
        yield found("ir-version", "The model has no IR version.")
    elif ir > onnx.IR_VERSION:
        message = (
            f"IR version {ir} is newer than onnx {onnx.__version__}, which knows up to {onnx.IR_VERSION}."
        )
        yield found("ir-version", message, fix="Upgrade the onnx package, or lower ir_version.")
    elif (opset := model.opsets.get("")) is not None:
        needed = min((row[1] for row in helper.VERSION_TABLE if row[2] >= opset), default=0)
        if ir < needed:
            message = f"Opset {opset} came with IR version {needed}, but the model says {ir}."
            yield found("ir-version", message, severity="note", fix=f"Set ir_version to {needed}.")
    if ir >= 3 and not model.opsets and not model.nodes:
        yield found("missing-opset", "The model imports no opset.")
    for domain, opset in model.opsets.items():
        if opset > (newest := _newest_opsets().get(domain, opset)):
            message = (
                f"Opset {opset} of {_domain_text(domain)} is newer than onnx {onnx.__version__}, which knows "
                f"up to {newest}. Its operators are checked as they were then."
            )
            yield found("opset-too-new", message)


def _standard(domain: str, op_type: str, opset: int, nodes: list[Node]) -> Iterator[Finding]:
    schema, newest = find_schema(domain, op_type, opset), find_schema(domain, op_type, NEWEST)
    successor = _SUCCESSORS.get(op_type)
    fix = f"Use {successor}: export again, or convert with onnx.version_converter." if successor else ""
    if schema is not None and schema.deprecated:
        message = (
            f"{op_type} is deprecated from opset {schema.since_version}, and the model has opset {opset}."
        )
        yield found("deprecated-operator", message, *nodes, fix=fix)
    elif schema is not None and newest is not None and newest.deprecated and not domain:
        message = f"{op_type} is valid at opset {opset}, but deprecated from opset {newest.since_version}."
        yield found("deprecated-operator", message, *nodes, severity="note", fix=fix)
    elif schema is not None:
        return
    elif newest is not None:
        first = next(
            each for each in range(1, newest.since_version + 1) if find_schema(domain, op_type, each)
        )
        message = f"{op_type} exists from opset {first}, but the model has opset {opset}."
        if op_type in _EARLY_IN_RUNTIME:
            yield found("opset-too-old", f"{message} ONNX Runtime allows it.", *nodes, severity="warning")
        else:
            yield found("opset-too-old", message, *nodes)
    elif op_type in _OUTSIDE_THE_STANDARD and not domain:
        message = f"{op_type} is in the standard domain but not in the standard. Only some runtimes have it."
        yield found("custom-operator", message, *nodes)
    else:
        message = (
            f"There is no operator {quoted(op_type)} in {_domain_text(domain)} of onnx {onnx.__version__}."
        )
        if near := get_close_matches(op_type.lower()[:64], _spellings(domain), 1, 0.8):
            message += f" The nearest is {_spellings(domain)[near[0]]}."
        may_be_new = opset > _newest_opsets()[domain]
        yield found("unknown-operator", message, *nodes, severity="warning" if may_be_new else None)


@cache
def _spellings(domain: str) -> dict[str, str]:
    return {schema.name.lower(): schema.name for schema in defs.get_all_schemas() if schema.domain == domain}


def _function_opset(model: Model, opset: int, nodes: list[Node]) -> Iterator[Finding]:
    domain, op_type = nodes[0].domain, nodes[0].op_type
    outer = model.opsets.get(domain, opset)
    here, there = find_schema(domain, op_type, opset), find_schema(domain, op_type, outer)
    if here is not None and (there is None or here.since_version != there.since_version):
        message = f"A function has opset {opset} and the model {outer}, and {op_type} differs between them."
        yield found("opset-mismatch", message, *nodes)


def _call(node: Node, inputs: int, outputs: int) -> Iterator[Finding]:
    for noun, given, most in (("input", node.inputs, inputs), ("output", node.outputs, outputs)):
        if any(given[most:]):
            message = f"The function {quoted(node.op_type)} has {counted(most, noun)}, not {len(given)}."
            yield found("invalid-node", message, node, fix="Make the call match the function.")
