"""Reports stored tensors whose data is missing, not accessible or damaged, or that a caller can replace."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from onnx import AttributeProto, SparseTensorProto, TensorProto, checker

from viewer.errors import FetchError, ViewerError
from viewer.formats.onnx import Source
from viewer.formats.onnx.fields import pairs
from viewer.ir import Model, Node, Tensor, Value
from viewer.ir.constants import constant_tensor
from viewer.ir.tensor import LEFT_OUT
from viewer.ir.text import counted
from viewer.lint.checker import context, plain_words, refusal
from viewer.lint.finding import Finding, found, quoted
from viewer.lint.rules import Severity
from viewer.sources.files import DataFile, relative_location
from viewer.tensors.elements import finish
from viewer.tensors.stored import stored_elements

Owner = Value | Node

_HOLDERS = (AttributeProto.TENSOR, AttributeProto.SPARSE_TENSOR, AttributeProto.TENSORS)
_KEYS = frozenset({"location", "offset", "length", "checksum"})

LACKS_WEIGHTS = found(
    "weights-left-out",
    "This copy has no weights, and no record of the original's findings. "
    "Missing or damaged data, duplicate weights and indices out of range cannot be found in it.",
)


def stored_tensors(source: Source) -> Iterator[tuple[Owner, Tensor]]:
    """Yield every stored tensor with its owner: an initializer's value, or the node with that attribute."""
    for value in source.model.values:
        if value.initializer is not None:
            yield value, value.initializer
    for node in source.model.nodes:
        if any(each.type in _HOLDERS for each in source.node_proto(node).attribute):
            for attribute in node.attributes:
                held = attribute.value if attribute.type == "tensors" else [attribute.value]
                yield from ((node, each) for each in held or () if isinstance(each, Tensor))


def places(owner: Owner) -> list[Owner]:
    """List the parts on which to show a tensor's finding: its owner, and the nodes that read a weight."""
    return [owner, *(use.node for use in owner.uses)] if isinstance(owner, Value) else [owner]


def stored_findings(source: Source) -> Iterator[Finding]:
    unread: dict[str, list[tuple[Owner, Tensor]]] = {}
    if any(tensor.storage.problem == LEFT_OUT for _, tensor in stored_tensors(source)):
        yield LACKS_WEIGHTS
    for owner, tensor in stored_tensors(source):
        storage = tensor.storage
        if storage.kind == "external" and storage.problem:
            unread.setdefault(storage.location, []).append((owner, tensor))
        elif storage.problem != LEFT_OUT and (problem := _damage(source, tensor)):
            yield _of_tensor("invalid-tensor", owner, problem)
    for location, held in unread.items():
        rule = "unsafe-location" if relative_location(location) is None else "missing-data"
        message = f"{held[0][1].storage.problem} This affects {counted(len(held), 'tensor')}."
        fix = "Let this user read the file." if location in source.tensors.files.forbidden else ""
        yield found(rule, message, *(part for owner, _ in held for part in places(owner)), fix=fix)


def reference_findings(source: Source) -> Iterator[Finding]:
    """Report external data that this program can read, but that onnx or ONNX Runtime rejects."""
    for owner, tensor in stored_tensors(source):
        proto, storage, needed = source.tensor_proto(tensor), tensor.storage, tensor.nbytes
        if storage.kind != "external" or storage.problem or not isinstance(proto, TensorProto):
            continue
        entries, file = pairs(proto.external_data), source.tensors.files.find(storage.location)
        rest = file.size - (storage.offset or 0) if isinstance(file, DataFile) else 0
        is_sized = needed is not None and tensor.dtype != "string"
        if is_sized and (storage.length or 0) > (needed or 0):
            problem = f"its length in the data file is {storage.length:,} bytes, but it needs {needed:,}."
            yield _of_tensor("data-reference", owner, problem)
        elif unknown := sorted(entries.keys() - _KEYS):
            problem = f"ONNX Runtime refuses the key {quoted(unknown[0])} in its external_data."
            yield _of_tensor("data-reference", owner, problem)
        elif is_sized and not entries.get("length") and rest > (needed or 0):
            problem = "it has no length, so onnx.load reads too much: all that follows in the data file."
            yield _of_tensor("data-reference", owner, problem, is_mild=True)


def _of_tensor(rule: str, owner: Owner, problem: str, *, is_mild: bool = False) -> Finding:
    is_unused = isinstance(owner, Value) and not owner.uses and owner not in owner.graph.outputs
    label = quoted(owner.name) if isinstance(owner, Value) else "The tensor in its attribute"
    severity: Severity = "warning" if is_unused or is_mild else "error"
    return found(rule, f"{label}: {problem}", *places(owner), severity=severity)


def _damage(source: Source, tensor: Tensor) -> str:
    proto = source.tensor_proto(tensor)
    try:
        if isinstance(proto, SparseTensorProto):
            if proto.values.data_location or proto.indices.data_location:
                return ""
            problem = refusal(partial(checker.check_sparse_tensor, proto, context(source.model.ir_version)))
            return problem and plain_words(problem)
        finish(stored_elements(source, tensor).prepare())
    except FetchError:
        raise
    except ViewerError as error:
        if error.code == "changed":
            raise
        problem = error.message.removesuffix(" Export the model again.")
        return problem.removeprefix("This tensor cannot be read: ")
    return ""


def initializer_inputs(model: Model) -> list[Value]:
    """List the inputs that have a default.

    One declared with another shape is a real input and is left out.
    """
    return [
        value
        for value in model.main.inputs
        if value.is_input and constant_tensor(value, defaults="fixed_shape")
    ]


def default_findings(model: Model) -> Iterator[Finding]:
    """Report initializers that are also listed as inputs, which a runtime cannot treat as constants."""
    values = initializer_inputs(model)
    if any(value.uses for value in values):
        message = (
            f"The inputs include {counted(len(values), 'initializer')}. A caller may override such a value, "
            "which blocks constant folding and other optimisations."
        )
        yield found("initializer-input", message, *values)
