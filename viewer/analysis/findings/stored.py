"""Tensors whose data is missing, out of reach or damaged."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from onnx import AttributeProto, SparseTensorProto, checker

from viewer.analysis.findings.checker import context, refusal
from viewer.analysis.findings.finding import Finding, Severity, found, quoted
from viewer.analysis.findings.wording import plain_words
from viewer.analysis.tensors.elements import finish
from viewer.analysis.tensors.stored import stored_elements
from viewer.errors import ViewerError
from viewer.model import Node, Tensor, Value
from viewer.model.tensor import LEFT_OUT
from viewer.model.text import counted
from viewer.reader import Source
from viewer.reader.files import relative_location

Owner = Value | Node

_HOLDERS = (AttributeProto.TENSOR, AttributeProto.SPARSE_TENSOR, AttributeProto.TENSORS)


def stored_tensors(source: Source) -> Iterator[tuple[Owner, Tensor]]:
    """Each with its initializer's value, or the node that has it as an attribute."""
    for value in source.model.values:
        if value.initializer is not None:
            yield value, value.initializer
    for node in source.model.nodes:
        if any(each.type in _HOLDERS for each in source.node_proto(node).attribute):
            for attribute in node.attributes:
                held = attribute.value if attribute.type == "tensors" else [attribute.value]
                yield from ((node, each) for each in held or () if isinstance(each, Tensor))


def places(owner: Owner) -> list[Owner]:
    """A weight is drawn in the nodes that read it."""
    return [owner, *(use.node for use in owner.uses)] if isinstance(owner, Value) else [owner]


def stored_findings(source: Source) -> Iterator[Finding]:
    unread: dict[str, list[tuple[Owner, Tensor]]] = {}
    for owner, tensor in stored_tensors(source):
        storage = tensor.storage
        if storage.kind == "external" and storage.problem:
            unread.setdefault(storage.location, []).append((owner, tensor))
        elif storage.problem != LEFT_OUT and (problem := _damage(source, tensor)):
            is_unused = isinstance(owner, Value) and not owner.uses and owner not in owner.graph.outputs
            label = quoted(owner.name) if isinstance(owner, Value) else "The tensor in its attribute"
            severity: Severity = "warning" if is_unused else "error"
            yield found("invalid-tensor", f"{label}: {problem}", *places(owner), severity=severity)
    for location, held in unread.items():
        rule = "unsafe-location" if relative_location(location) is None else "missing-data"
        message = f"{held[0][1].storage.problem} This affects {counted(len(held), 'tensor')}."
        yield found(rule, message, *(part for owner, _ in held for part in places(owner)))


def _damage(source: Source, tensor: Tensor) -> str:
    proto = source.tensor_proto(tensor)
    try:
        if isinstance(proto, SparseTensorProto):
            if proto.values.data_location or proto.indices.data_location:
                return ""
            problem = refusal(partial(checker.check_sparse_tensor, proto, context(source.model.ir_version)))
            return problem and plain_words(problem)
        finish(stored_elements(source, tensor).prepare())
    except ViewerError as error:
        if error.code == "changed":
            raise
        problem = error.message.removesuffix(" Export the model again.")
        return problem.removeprefix("This tensor cannot be read: ")
    return ""
