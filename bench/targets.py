"""Holds the target check to ONNX Runtime itself: `python -m bench.targets [--node-tests] FILE_OR_FOLDER...`.

The truth is a plain load and plain runs (`bench/plain_runs.py`). A model that no input runs must not get
yes, one that runs must not get no, and a no must name a node or another cause. Nodes are loaded one by
one only after a refusal, so that search is also tried on the models that load, where it must find nothing.

`--node-tests` adds onnx's operator test cases in three forms: as they are; `stored`, with the inputs after
the first as initializers; and `damaged`, which is that with the first input's last size one larger.
"""

from __future__ import annotations

import argparse
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

from bench.plain_runs import Inputs, PlainRuns
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.ir.sizes import Sizes
from viewer.runtimes.loader import Loader
from viewer.scratch import scratch_folder
from viewer.shapes import refine_shapes
from viewer.targets import judge, target_named
from viewer.targets.lowest import resolved_model
from viewer.targets.probes import Prober

_SECONDS = 600
_MODELS_PER_PROCESS = 100


class Case(NamedTuple):
    group: str
    path: Path
    inputs: Inputs | None = None
    """Those that come with it."""


class Outcome(NamedTuple):
    truth: str
    verdict: str
    wrong: str = ""
    detail: str = ""


def assess(case: Case, plain: PlainRuns, loader: Loader) -> Outcome:
    truth = plain.outcome(case.path, case.inputs)
    try:
        source = read(case.path)
    except ViewerError as error:
        return Outcome(truth, "unreadable", "it loads" * (truth != "refused"), error.message)
    shapes = refine_shapes(source, Sizes())
    verdict = judge(source, shapes, target_named("onnxruntime"), loader=loader)
    said = " | ".join(dict.fromkeys([verdict.summary, *(f"{e.rule}: {e.message}" for e in verdict.findings)]))
    wrong = ""
    if verdict.summary.startswith(("Saved in binary", "Unpacked")):
        truth = "in another form"
    elif (truth, verdict.verdict) in (("runs", "no"), ("never runs", "yes"), ("refused", "yes")):
        wrong = "a false verdict"
    elif verdict.verdict == "no" and not any(each.severity == "error" for each in verdict.findings):
        wrong = "no cause is given"
    elif truth == "runs":
        with scratch_folder() as scratch:
            if blamed := Prober(resolved_model(source, shapes), loader, scratch).node_blame():
                wrong, said = "a node alone does not load", blamed[0].message
    return Outcome(truth, verdict.verdict, wrong, "" if verdict.verdict == "yes" and not wrong else said)


def files(places: list[Path]) -> Iterator[Case]:
    for place in places:
        for path in sorted(place.rglob("*.onnx")) if place.is_dir() else [place]:
            yield Case(place.name, path)


def node_tests(folder: Path) -> Iterator[Case]:
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = collect_testcases(None)
    for test in tests:
        yield from forms_of(test, folder)


def forms_of(test: Any, folder: Path) -> Iterator[Case]:
    model = onnx.ModelProto()
    model.CopyFrom(test.model)
    graph = model.graph
    inputs = {
        value.name: _plain(held) for value, held in zip(graph.input, test.data_sets[0][0], strict=False)
    }

    def saved(form: str, fed: Inputs | None) -> Case:
        onnx.save(model, path := folder / f"{test.name}.{form}.onnx")
        return Case(f"node tests, {form}", path, fed)

    yield saved("plain", dict(inputs))
    stored = [v for v in graph.input[1:] if v.type.HasField("tensor_type") and v.name in inputs]
    for value in stored:
        graph.initializer.append(onnx.numpy_helper.from_array(inputs.pop(value.name), value.name))
        graph.input.remove(value)
    model.ir_version = max(model.ir_version, 4)
    if stored:
        yield saved("stored", inputs)
        if dims := graph.input[0].type.tensor_type.shape.dim:
            dims[-1].dim_value += 1
            for output in graph.output:
                if output.type.HasField("tensor_type"):
                    output.type.tensor_type.ClearField("shape")
            yield saved("damaged", None)


def _plain(held: Any) -> Any:
    if isinstance(held, onnx.TensorProto):
        return onnx.numpy_helper.to_array(held)
    return np.asarray(held) if isinstance(held, np.generic) else held


def sweep(cases: Iterable[Case]) -> int:
    counts: Counter[tuple[str, str, str]] = Counter()
    wrong, left = 0, iter(cases)
    with closing(PlainRuns()) as plain:
        while batch := list(islice(left, _MODELS_PER_PROCESS)):
            with closing(Loader("onnxruntime", _SECONDS)) as loader:
                for case in batch:
                    truth, verdict, fault, detail = assess(case, plain, loader)
                    counts[case.group, truth, verdict] += 1
                    wrong += bool(fault)
                    if detail:
                        start = f"WRONG, {fault}: " if fault else ""
                        print(f"{start}{case.path}: {truth}, {verdict}: {detail}", flush=True)
    for (group, truth, verdict), count in sorted(counts.items()):
        print(f"{count:5} {group}: {truth}, {verdict}")
    print(f"{wrong:5} wrong")
    return int(wrong > 0 or not counts)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("places", nargs="*", type=Path)
    parser.add_argument("--node-tests", action="store_true")
    arguments = parser.parse_args()
    with scratch_folder() as folder:
        return sweep(chain(files(arguments.places), node_tests(folder) if arguments.node_tests else ()))


if __name__ == "__main__":
    sys.exit(main())
