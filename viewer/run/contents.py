"""Lists the elements of a small output as a table, with the labels that the model gives them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from viewer.ir import Value
from viewer.ir.plain import plain
from viewer.run.arrays import dtype_of, widened
from viewer.run.records import Contents, Element
from viewer.tensors.elements import Array

_MOST_COLUMNS = 32
_MOST_ELEMENTS = 256
_LONGEST_TEXT = 200
_CLASSIFIERS = frozenset(("LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier"))
_KEEPING_COLUMNS = frozenset(("Identity", "Cast", "Normalizer", "Softmax", "LogSoftmax", "Sigmoid"))


def contents_of(value: Value, result: Any) -> Contents | None:
    """Returns the elements of an output. A long one gives its first rows, and a wide tensor gives None."""
    items = result if isinstance(result, list) else [result]
    if items and all(isinstance(item, dict) for item in items):
        return _of_maps(items)
    if isinstance(result, np.ndarray):
        return _of_tensor(value, result)
    if items and all(isinstance(item, np.ndarray) and item.size <= _MOST_COLUMNS for item in items):
        shown = items[: _MOST_ELEMENTS // max(1, *(item.size for item in items))]
        return Contents([], list(map(_elements, shown)), len(items))
    return None


def _of_tensor(value: Value, array: Array) -> Contents | None:
    width = array.shape[-1] if array.ndim > 1 else 1
    if not array.size or width > _MOST_COLUMNS or (array.ndim > 2 and array.size > _MOST_ELEMENTS):
        return None
    table = array.reshape(-1, width)
    labels = _class_labels(value, width) if array.ndim == 2 else []
    return Contents(labels, list(map(_elements, table[: _MOST_ELEMENTS // width])), len(table))


def _of_maps(maps: list[dict[Any, Any]]) -> Contents | None:
    """Makes a row of each map. Of many keys, those with the largest values are kept, the largest first."""
    keys = list(dict.fromkeys(key for each in maps for key in each))
    if not keys:
        return None
    shown, left_out = maps[: _MOST_ELEMENTS // min(len(keys), _MOST_COLUMNS)], len(keys) - _MOST_COLUMNS
    if left_out > 0:
        keys.sort(key=lambda key: _largest([each.get(key) for each in shown]), reverse=True)
        del keys[_MOST_COLUMNS:]
    rows = [[_element(each.get(key, "")) for key in keys] for each in shown]
    return Contents(list(map(str, keys)), rows, len(maps), max(left_out, 0))


def _largest(items: Sequence[object]) -> float:
    return max((each for each in items if isinstance(each, int | float) and not np.isnan(each)), default=0)


def _elements(array: Array) -> list[Element]:
    flat = array.reshape(-1)
    return list(map(_element, (flat if dtype_of(flat) == "string" else widened(flat)).tolist()))


def _element(item: Any) -> Element:
    if isinstance(item, int | float):
        found: Element = plain(item)
        return found
    text = item.decode(errors="replace") if isinstance(item, bytes) else str(item)
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def _class_labels(value: Value, width: int) -> list[str]:
    """Returns the labels of the classifier whose scores this value holds, if it has one for each column."""
    while (node := value.producer) and node.op_type in _KEEPING_COLUMNS and (before := node.input(0)):
        value = before
    if not node or node.domain != "ai.onnx.ml" or node.op_type not in _CLASSIFIERS:
        return []
    given = {attribute.name: attribute.value for attribute in node.attributes}
    # Without probabilities, an SVM has a score for each pair of classes.
    is_by_pair = (
        node.op_type == "SVMClassifier" and given.get("vectors_per_class") and not given.get("prob_a")
    )
    if is_by_pair or value is node.outputs[0]:
        return []
    for name, labels in given.items():
        if name.startswith("classlabels_") and isinstance(labels, Sequence) and len(labels) == width:
            return [str(_element(label)) for label in labels]
    return []
