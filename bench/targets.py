"""Holds the target check to ONNX Runtime itself: `python -m bench.targets FILE_OR_FOLDER...`.

For each model, a plain load in a fresh process is the truth. Our verdict must agree with it, a model
that loads must have no node blamed, and a refusal must name a node or another cause. Nodes are loaded
one by one only after a refusal, so that search is also run on the models that load, where it must
find nothing.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from viewer.analysis.runtime.loader import Loader
from viewer.analysis.shapes import refine_shapes
from viewer.analysis.targets import judge, target_named
from viewer.analysis.targets.probes import Prober
from viewer.analysis.targets.sites import sites_of
from viewer.analysis.targets.trial import blame_in_onnxruntime
from viewer.errors import ViewerError
from viewer.model.sizes import Sizes
from viewer.reader import read
from viewer.scratch import scratch_folder

_PLAIN_LOAD = (
    "import sys, onnxruntime as o; o.InferenceSession(sys.argv[1], providers=['CPUExecutionProvider'])"
)
_SECONDS = 300


class Outcome(NamedTuple):
    kind: str
    is_wrong: bool = False
    detail: str = ""


def loads(path: Path) -> bool:
    quiet = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, "-c", _PLAIN_LOAD, str(path)]
    return not subprocess.run(command, env=quiet, capture_output=True, timeout=_SECONDS).returncode


def assess(path: Path) -> Outcome:
    try:
        source = read(path)
    except ViewerError as error:
        return Outcome("unreadable", loads(path), error.message)
    shapes = refine_shapes(source, Sizes())
    verdict = judge(source, shapes, target_named("onnxruntime"))
    errors = [each for each in verdict.findings if each.severity == "error"]
    said = " | ".join(dict.fromkeys(f"{each.rule}: {each.message}" for each in errors))
    if loads(path):
        if verdict.verdict != "yes" or errors:
            return Outcome("loads, but we say otherwise", True, said)
        with closing(Loader("onnxruntime", _SECONDS)) as loader, scratch_folder() as scratch:
            sites, prober = sites_of(source, shapes), Prober(source, loader, scratch)
            blamed = blame_in_onnxruntime(source, sites, verdict.lowest, verdict.title, loader, prober)
        if blamed:
            return Outcome("loads, but a node alone does not", True, blamed[0].message)
        return Outcome("loads, and no node is blamed")
    if verdict.verdict == "yes" and ", once " in verdict.summary:
        return Outcome("loads once unpacked or saved as binary")
    if verdict.verdict != "no" or not errors:
        return Outcome("refused, with no cause from us", True, verdict.summary)
    has_nodes = any(each.nodes for each in errors)
    return Outcome(f"refused, naming {'nodes' if has_nodes else 'another cause'}", False, said)


def main(places: list[str]) -> int:
    counts: Counter[str] = Counter()
    wrong = 0
    for place in map(Path, places):
        for path in sorted(place.rglob("*.onnx")) if place.is_dir() else [place]:
            outcome = assess(path)
            counts[outcome.kind] += 1
            wrong += outcome.is_wrong
            if outcome.detail:
                print(f"{'WRONG ' * outcome.is_wrong}{path}: {outcome.kind}: {outcome.detail}", flush=True)
    for kind, count in counts.most_common():
        print(f"{count:5} {kind}")
    return int(wrong > 0 or not counts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
