"""Reports NaN, infinity and values too large for float16. Reads every weight, one chunk at a time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from viewer.errors import FetchError, ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Attribute, Tensor, Value
from viewer.ir.tensor import LEFT_OUT
from viewer.lint.finding import Finding, found, quoted
from viewer.lint.rules import Severity
from viewer.lint.stored import Owner, places, stored_tensors
from viewer.tensors.elements import Elements, finish
from viewer.tensors.stored import stored_elements
from viewer.tensors.weights import node_weights

_ROUNDS_TO_INFINITY = 65520.0
"""The smallest number that rounds to infinity in float16, whose largest value is 65,504."""
_WIDER_THAN_FLOAT16 = ("float32", "float64", "bfloat16")


def number_findings(source: Source) -> Iterator[Finding]:
    unread: list[Owner] = []
    for owner, held in _floats(source):
        try:
            yield from _scan(owner, stored_elements(source, _stored_part(source, held)))
        except FetchError:
            raise
        except ViewerError as error:
            if error.code == "changed":
                raise
            unread.append(owner)
    if unread:
        message = f"{len(unread):,} of the weights could not be read, and may hold anything."
        yield found("weights-unread", message, *unread)


def _floats(source: Source) -> Iterator[tuple[Owner, Tensor | Attribute]]:
    for owner, tensor in stored_tensors(source):
        if "float" in (tensor.dtype or ""):
            yield owner, tensor
    for node in source.model.nodes:
        if node.op_type == "Constant" or node.domain == "ai.onnx.ml":
            names = {weight.name for weight in node_weights(node)}
            for attribute in node.attributes:
                is_weight = node.op_type == "Constant" or attribute.name in names
                is_held = attribute.value is not None and attribute.doc != LEFT_OUT
                if is_weight and is_held and attribute.type in ("float", "floats"):
                    yield node, attribute


def _stored_part(source: Source, held: Tensor | Attribute) -> Tensor | Attribute:
    """Return the data to scan.

    For a sparse tensor that is only its values, as it may have countless zeros.
    """
    if isinstance(held, Attribute) or held.stored_count is None:
        return held
    values = getattr(source.tensor_proto(held), "values", None)
    return next(tensor for tensor, proto in source.tensors.protos.items() if proto is values)


def _scan(owner: Owner, elements: Elements) -> Iterator[Finding]:
    finish(elements.prepare())
    limit = _ROUNDS_TO_INFINITY if elements.dtype in _WIDER_THAN_FLOAT16 else np.inf
    nans = infinities = too_large = 0
    largest = 0.0
    for _, chunk in elements.chunks():
        sizes = np.abs(chunk)
        if sizes.max() < limit:  # False for NaN too.
            continue
        nans += int(np.isnan(sizes).sum())
        infinities += int(np.isinf(sizes).sum())
        beyond = sizes[np.isfinite(sizes) & (sizes >= limit)]
        too_large += len(beyond)
        largest = max(largest, float(beyond.max(initial=0)))
    label, count = quoted(owner.name) if isinstance(owner, Value) else "A constant", elements.count

    def holds(some: int) -> str:
        verb = "are" if some > 1 else "is"
        return f"{label} is" if count == 1 else f"{label}: {some:,} of {count:,} values {verb}"

    if nans:
        yield found("nan-weight", f"{holds(nans)} NaN.", *places(owner))
    if infinities:
        # A single infinite value is nearly always a mask's fill value or a Clip's bound.
        severity: Severity = "note" if count == 1 else "warning"
        yield found("infinite-weight", f"{holds(infinities)} infinite.", *places(owner), severity=severity)
    if too_large:
        message = f"{holds(too_large)} beyond float16's ±65,504, at a magnitude of up to {largest:.6g}."
        yield found("float16-overflow", message, *places(owner))
