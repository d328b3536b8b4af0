"""Converts the corpus and onnx's node tests to other opsets and back, and checks each copy.

python -m bench.opsets [PART_OF_A_NAME ...]
"""

from __future__ import annotations

import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from bench.edits import CORPUS, are_same
from viewer.edit.changes import apply_edits
from viewer.edit.changes.change import EditReport
from viewer.edit.changes.opset import ConvertOpset
from viewer.edit.save import save
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.ops.schemas import find_schema
from viewer.runtimes.libraries import import_runtime

Feeds = dict[str, Any]
_COMMON = (7, 11, 13, 18, 21, 26)
_RANDOM = ("Random", "Bernoulli", "Multinomial")


def run(path: Path, feeds: Feeds) -> list[Any] | str:
    """The outputs, or why there are none. Inputs that `feeds` lacks are added to it."""
    runtime, random = import_runtime("onnxruntime"), np.random.default_rng(0)
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = runtime.InferenceSession(path, options)
        for port in (each for each in session.get_inputs() if each.name not in feeds):
            dtype = onnx.TensorProto.DataType.Value(port.type.removeprefix("tensor(")[:-1].upper())
            shape = [dim if isinstance(dim, int) else 1 for dim in port.shape]
            if np.prod(shape) > 5_000_000:
                return "Its inputs are too large."
            feeds[port.name] = random.uniform(0, 2, shape).astype(onnx.helper.tensor_dtype_to_np_dtype(dtype))
        outputs = session.run(None, {each.name: feeds[each.name] for each in session.get_inputs()})
    except Exception as error:
        return str(error)
    # For a masked score, ONNX Runtime's Attention gives the lowest float in one opset and -inf in another.
    for each in (each for each in outputs if getattr(each, "dtype", None) == np.float32):
        each[each == np.finfo(np.float32).min] = -np.inf
    return list(outputs)


def complaint(path: Path) -> str:
    try:
        onnx.checker.check_model(path, full_check=True)
    except Exception as error:
        return str(error)
    return ""


def node_tests(folder: Path) -> Iterator[tuple[Path, Feeds]]:
    """Each as it is, and with the inputs after the first stored, as an export has its axes and pads."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        assert case.model and case.data_sets
        model, feeds = case.model, {}
        for port, held in zip(model.graph.input, case.data_sets[0][0], strict=False):
            plain = onnx.numpy_helper.to_array(held) if isinstance(held, onnx.TensorProto) else held
            feeds[port.name] = np.asarray(plain) if isinstance(plain, np.generic) else plain
        onnx.save(model, path := folder / f"{case.name}.onnx")
        yield path, feeds
        operands = [each for each in model.graph.input[1:] if each.type.HasField("tensor_type")]
        if operands and len(model.graph.node) == 1:
            for port in operands:
                model.graph.initializer.append(onnx.numpy_helper.from_array(feeds[port.name], port.name))
                model.graph.input.remove(port)
            model.ir_version = max(model.ir_version, 4)
            onnx.save(model, path := folder / f"{case.name}_stored.onnx")
            yield path, feeds


def opsets_to_try(operators: set[str], own: int) -> list[int]:
    """For one operator, each of its other versions."""
    if len(operators) > 1:
        return [each for each in _COMMON if each != own]
    schemas = [
        find_schema("", name, at) for name in operators for at in range(7, onnx.defs.onnx_opset_version() + 1)
    ]
    return sorted({max(each.since_version, 7) for each in schemas if each} - {own})


def outcomes(path: Path, feeds: Feeds, folder: Path) -> Iterator[tuple[str, str, str]]:
    """The conversion, its outcome and the details. An outcome in capitals is a fault."""
    try:
        model = read(path).model
    except ViewerError:
        return
    if (own := model.opsets.get("")) is None:
        return
    operators = {node.op_type for node in model.nodes if not node.domain}
    was_valid, before = not complaint(path), run(path, feeds)
    if any(each.startswith(_RANDOM) for each in operators) or not are_same(before, run(path, feeds)):
        before = "It draws random numbers."
    if isinstance(before, str) and not was_valid:
        return

    def outcome(start: Path, opset: int, copy: Path) -> tuple[str, str]:
        try:
            save(apply_edits(read(start), [ConvertOpset(opset)], EditReport()), copy)
        except ViewerError as error:
            return "refused", error.message
        except Exception as error:
            return "CRASHES", repr(error)
        if was_valid and (said := complaint(copy)):
            return "INVALID", said
        if isinstance(before, str):
            return "valid, not run", ""
        if isinstance(after := run(copy, feeds), str):
            is_lacking = "NOT_IMPLEMENTED" in after or "official support" in after
            return "no kernel" if is_lacking else "DOES NOT RUN", after
        is_half = any(getattr(each, "dtype", None) == np.float16 for each in before)
        return "same" if are_same(before, after, 2e-3 if is_half else 1e-5) else "DIFFERS", ""

    for opset in opsets_to_try(operators, own):
        result, detail = outcome(path, opset, there := folder / "there.onnx")
        yield f"{own}>{opset}", result, detail
        if result != "refused" and result.islower() and own >= 7:
            yield f"{own}>{opset}>{own}", *outcome(there, own, folder / "back.onnx")


def main(wanted: list[str]) -> int:
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as name:
        corpus: list[tuple[Path, Feeds]] = [(path, {}) for path in sorted(CORPUS.rglob("*.onnx"))]
        for group, models in (("corpus", corpus), ("node tests", node_tests(Path(name)))):
            for path, feeds in models:
                if wanted and not any(each in str(path) for each in wanted):
                    continue
                for steps, result, detail in outcomes(path, feeds, Path(name)):
                    counts[group, result] += 1
                    if detail or result.isupper():
                        print(result, path.name, steps, " ".join(detail.split())[:300], sep="\t", flush=True)
    for (group, result), count in sorted(counts.items()):
        print(f"{group:12} {result:16} {count}")
    return int(any(result.isupper() for _, result in counts))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
