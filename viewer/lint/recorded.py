"""Stores a model's findings with a copy that has no weights, because the copy cannot find them all itself."""

from __future__ import annotations

from contextlib import suppress

import msgspec

from viewer.cost.answers import Bytes
from viewer.cost.byte_tree import data_files
from viewer.formats.onnx import Source
from viewer.ir import Model
from viewer.lint.examine import examine
from viewer.lint.finding import Finding
from viewer.lint.rules import Severity
from viewer.lint.stored import LACKS_WEIGHTS
from viewer.shapes import Shapes

SIZE_DEPENDENT_RULES = frozenset({"shape-conflict", "type-conflict", "falsely-dynamic"})
"""The rules that are run on the copy itself, because their results change with shape overrides."""
_ON_REQUEST = frozenset({"nan-weight", "infinite-weight", "float16-overflow", "weights-unread"})


class Recorded(msgspec.Struct):
    """A stored finding. Its parts are indices, which are the same in the copy.

    These records are stored with shared links, so fields may be added but never changed or removed.
    """

    rule: str
    severity: Severity
    message: str
    fix: str
    nodes: list[int]
    values: list[int]
    calls: list[int]
    bytes: int | None


def recorded(each: Finding) -> Recorded:
    indices = ([part.index for part in parts] for parts in (each.nodes, each.values, each.calls))
    nodes, values, calls = indices
    return Recorded(each.rule, each.severity, each.message, each.fix, nodes, values, calls, each.bytes)


def copy_findings(
    source: Source,
    shapes: Shapes,
    tried: Shapes,
    record: list[Recorded] | None,
    original: Bytes | None,
    *,
    weights: bool = False,
) -> list[Finding]:
    """Run `examine` on a model that may be a shared copy. Only a copy has a `record` or an `original`."""
    own = examine(source, shapes, tried=tried, weights=weights)
    if record is not None:
        with suppress(IndexError):  # An uploaded record may belong to another model.
            restored = [_restored(each, source.model) for each in record]
            return [each for each in own if each.rule in SIZE_DEPENDENT_RULES | _ON_REQUEST] + restored
    # A copy embeds small tensors, so it may lack no weight and still have lost every reference to a data
    # file.
    lost_files = original and len(original.files) > 1 and not data_files(source)
    return [*own, LACKS_WEIGHTS] if lost_files and LACKS_WEIGHTS not in own else own


def _restored(each: Recorded, model: Model) -> Finding:
    nodes, calls = (tuple(model.nodes[index] for index in part) for part in (each.nodes, each.calls))
    values = tuple(model.values[index] for index in each.values)
    return Finding(each.rule, each.severity, each.message, each.fix, nodes, each.bytes, values, calls)
