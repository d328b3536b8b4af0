"""Finds initializers and Constants with equal contents.

A tensor is read in full only if its first and last elements match those of another.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from hashlib import sha256

from viewer.errors import FetchError, ViewerError
from viewer.formats.onnx import Source
from viewer.grouping.folding import stored_tensor
from viewer.ir import Value
from viewer.ir.tensor import FEW_ELEMENTS
from viewer.lint.waste.unused import annotated, graph_outputs
from viewer.tensors.elements import finish
from viewer.tensors.stored import stored_elements

_SAMPLE_LENGTH = 256


def duplicate_initializers(source: Source, skipped: list[Value] | None = None) -> list[list[Value]]:
    """Find groups of equal initializers within a graph, in file order. Only the first of each is needed.

    With `skipped`, no tensor is fetched from an address. Those that may be duplicates are added to that list.
    """
    return _equal(source, [value for value in source.model.values if value.initializer is not None], skipped)


def duplicate_constants(source: Source, skipped: list[Value] | None = None) -> list[list[Value]]:
    """Find groups of equal constants: first the initializer or Constant to keep, then Constants to remove.

    Small constants are ignored: exports repeat axes and shapes thousands of times, at little cost.
    """
    large = [v for v in source.model.values if (held := stored_tensor(v)) and held.count > FEW_ELEMENTS]
    kinds = {_kind(value) for value in large if value.producer}
    large = sorted((v for v in large if _kind(v) in kinds), key=lambda value: value.producer is not None)
    groups = (
        [first, *(v for v in others if v.producer)] for first, *others in _equal(source, large, skipped)
    )
    return [group for group in groups if len(group) > 1]


def _equal(source: Source, values: list[Value], skipped: list[Value] | None) -> list[list[Value]]:
    if source.proto.training_info:  # Tensors that are equal now may differ after training.
        return []
    outputs = graph_outputs(source.model) | annotated(source.model)
    in_use = [v for v in values if v.uses and not v.is_input and v not in outputs]
    groups = _split([in_use], _kind)
    if skipped is not None and source.tensors.own.is_remote:
        skipped += (value for group in groups for value in group if _needs_fetching(source, value))
        groups = [[value for value in group if not _needs_fetching(source, value)] for group in groups]
    groups = _split(groups, partial(_digest, source, is_whole=False))
    return _split(groups, partial(_digest, source, is_whole=True))


def _needs_fetching(source: Source, value: Value) -> bool:
    """Tell whether a tensor is in a data file, or was skipped when the model was read."""
    proto = source.tensor_proto(tensor) if (tensor := stored_tensor(value)) else None
    return bool(getattr(proto, "external_data", None))


def _split(groups: Iterable[list[Value]], mark: Callable[[Value], Hashable]) -> list[list[Value]]:
    alike: dict[Hashable, list[Value]] = {}
    for number, group in enumerate(groups):
        for value in group:
            if (found := mark(value)) is not None:
                alike.setdefault((number, found), []).append(value)
    return [group for group in alike.values() if len(group) > 1]


def _kind(value: Value) -> Hashable:
    tensor = stored_tensor(value)
    if tensor is None or tensor.storage.problem or tensor.stored_count is not None or not tensor.count:
        return None
    return value.graph, tensor.dtype, tensor.shape


def _digest(source: Source, value: Value, *, is_whole: bool) -> bytes | None:
    if (tensor := stored_tensor(value)) is None:
        return None
    digest = sha256()
    try:
        elements = stored_elements(source, tensor)
        finish(elements.prepare())
        count = elements.count
        ends = ((0, min(count, _SAMPLE_LENGTH)), (max(0, count - _SAMPLE_LENGTH), count))
        parts = (
            (chunk for _, chunk in elements.chunks()) if is_whole else (elements.read(*end) for end in ends)
        )
        for part in parts:
            digest.update(ascii(part.tolist()).encode() if part.dtype == object else part.tobytes())
    except FetchError:
        raise
    except ViewerError:
        return None
    return digest.digest()
