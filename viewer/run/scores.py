"""Finds the top classes of an output that is a vector of scores, or a batch of such vectors."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from viewer.ir.plain import plain
from viewer.run.arrays import dtype_of, widened
from viewer.run.records import Agreement, PartLink, Score
from viewer.tensors.elements import Array

_K = 5
_OPERATORS = frozenset(
    ("Softmax", "LogSoftmax", "LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier")
)
_SCORES = re.compile(r"logit|prob(?!lem)|score|softmax", re.IGNORECASE)
_FEATURES = re.compile(r"embed|feat|hidden|pool|state|latent|box", re.IGNORECASE)
_IMAGENET_CLASSES = (1000, 1001)


def top_scores(name: str, node: PartLink | None, result: Any) -> list[Score]:
    """Returns the highest scores of the first row, or nothing if the output does not hold scores."""
    rows = _rows(result)
    return _top(rows[0]) if rows is not None and _holds_scores(name, node, rows) else []


def agreement(name: str, node: PartLink | None, old: Any, new: Any) -> Agreement | None:
    """Counts the rows whose highest score is at the same index in both results."""
    before, after = _rows(old), _rows(new)
    if before is None or after is None or old.shape != new.shape or not _holds_scores(name, node, after):
        return None
    same = before.argmax(axis=1) == after.argmax(axis=1)
    row = int(same.argmin())
    return Agreement(len(same), int(same.sum()), row, _top(before[row]), _top(after[row]))


def _rows(result: Any) -> Array | None:
    """Returns floats as `[batch, classes]`, if no other axis is longer than 1. A NaN has no rank."""
    if not isinstance(result, np.ndarray) or "float" not in dtype_of(result) or not result.size:
        return None
    shape = result.shape if result.ndim > 1 else (1, result.size)
    classes = [size for size in shape[1:] if size > 1]
    if len(classes) != 1:
        return None
    rows = widened(result).reshape(shape[0], classes[0])
    return None if np.isnan(rows).any() else rows


def _holds_scores(name: str, node: PartLink | None, rows: Array) -> bool:
    """The shape alone does not tell scores from an embedding or from coordinates."""
    if _SCORES.search(name) or (node and node.op_type in _OPERATORS):
        return True
    return rows.shape[1] in _IMAGENET_CLASSES and not _FEATURES.search(name)


def _top(row: Array) -> list[Score]:
    best = np.argsort(-row, kind="stable")[:_K].tolist()
    return [Score(index, len(row), plain(float(row[index]))) for index in best]
