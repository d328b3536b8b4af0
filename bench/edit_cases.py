"""The models on which edits are tried: the corpus, and onnx's node tests with their own inputs.

A node test takes its operands as inputs, which leaves an edit little to do. So it also comes as `stored`,
with the inputs after the first as initializers, and as `constant`, with all of them so.
"""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

_FORMS = {"plain": None, "stored": 1, "constant": 0}
"""How many inputs each form keeps."""
SETS = ("corpus", *_FORMS)


class Case(NamedTuple):
    set: str
    name: str
    path: Path
    feeds: dict[str, Any] | None
    """None for generated ones."""


def cases(sets: Collection[str], corpus: Path, folder: Path) -> Iterator[Case]:
    """A node test's file lasts until the next is asked for."""
    if "corpus" in sets:
        for path in sorted(corpus.rglob("*.onnx")):
            yield Case("corpus", str(path.relative_to(corpus)), path, None)
    forms = [form for form in _FORMS if form in sets]
    for test in _node_tests() if forms else ():
        given = zip(test.model.graph.input, test.data_sets[0][0], strict=False)
        fed = {info.name: _plain(held) for info, held in given}
        for form in forms:
            model, feeds = _with_stored(test.model, fed, _FORMS[form])
            if form == "plain" or len(feeds) < len(fed):
                onnx.save(model, folder / "case.onnx")
                yield Case(form, test.name, folder / "case.onnx", feeds)


def _node_tests() -> list[Any]:
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        return collect_testcases(None)


def _plain(held: Any) -> Any:
    if isinstance(held, onnx.TensorProto):
        return onnx.numpy_helper.to_array(held)
    return np.asarray(held) if isinstance(held, np.generic) else held


def _with_stored(
    original: onnx.ModelProto, fed: dict[str, Any], kept: int | None
) -> tuple[onnx.ModelProto, dict[str, Any]]:
    model, feeds = onnx.ModelProto(), dict(fed)
    model.CopyFrom(original)
    graph = model.graph
    for info in [] if kept is None else list(graph.input[kept:]):
        if info.type.HasField("tensor_type") and isinstance(fed.get(info.name), np.ndarray):
            graph.initializer.append(onnx.numpy_helper.from_array(feeds.pop(info.name), info.name))
            graph.input.remove(info)
            model.ir_version = max(model.ir_version, 4)
    return model, feeds
