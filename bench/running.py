"""Holds `viewer run` against ONNX Runtime running a model whole.

python -m bench.running outputs MODEL...   are the outputs the same?
python -m bench.running memory MODEL [NAME=N...]   peak memory, as ratios
"""

import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from viewer.formats.onnx import Source, read
from viewer.ir import Keys
from viewer.queries.variant import read_variant
from viewer.run.feeds import make_feeds
from viewer.run.observer import Observer
from viewer.runtimes.exchange import outputs_of
from viewer.runtimes.libraries import import_runtime
from viewer.runtimes.materialise import model_file

_WAYS = ("ours", "outputs only", "every value an output")


def whole_run(source: Source, feed: dict[str, Any], proto: onnx.ModelProto | None = None) -> dict[str, Any]:
    runtime = import_runtime("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    with model_file(source, proto) as path:
        session = runtime.InferenceSession(
            str(path), options, ["CPUExecutionProvider"], enable_fallback=False
        )
        names = [output.name for output in session.get_outputs()]
        return dict(zip(names, outputs_of(session, feed), strict=True))


def differing_outputs(path: Path) -> list[str]:
    """Raises if the whole model does not run."""
    source = read(path)
    feeds = make_feeds(source)
    observer = Observer(source, Keys(source.model), feeds, 0)  # It refuses a model without its weights.
    expected = whole_run(source, feeds.values)
    try:
        ours = {value.name: result for value, result in observer.values() if value.name in expected}
    except Exception as error:
        return [f"all ({error!r})"]
    if failure := observer.report().failure:
        return [f"all ({failure.message})"]
    return [name for name in expected if name not in ours or not _is_same(ours[name], expected[name])]


def _is_same(ours: Any, theirs: Any) -> bool:
    if hasattr(theirs, "dense_shape"):  # A run gives a sparse output with its zeros.
        dense, places = np.zeros(theirs.dense_shape(), theirs.values().dtype), theirs.get_coo_data().indices()
        dense.flat[places if places.ndim == 1 else np.ravel_multi_index(places.T, dense.shape)] = (
            theirs.values()
        )
        return _is_same(ours, dense)
    if isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(_is_same, ours, theirs))
    if isinstance(theirs, np.ndarray) and theirs.dtype.kind in "fV":
        pair = ours.astype(np.float64), theirs.astype(np.float64)
        return ours.shape == theirs.shape and np.allclose(*pair, 1e-5, 1e-6, equal_nan=True)
    return bool(np.array_equal(ours, theirs))


def _peak(way: str, path: str, *dims: str) -> int:
    source = read(Path(path))
    feeds = make_feeds(source, read_variant(dims, ()).sizes)
    if way == "ours":
        for _ in Observer(source, Keys(source.model), feeds, 0).values():
            pass
    else:
        proto = onnx.ModelProto.FromString(source.proto.SerializeToString())
        for node in proto.graph.node if way == _WAYS[2] else ():
            proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in node.output if name)
        whole_run(source, feeds.values, proto)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main(what: str, *words: str) -> None:
    if what == "peak":
        print(_peak(*words))
    elif what == "memory":
        command = [sys.executable, "-m", "bench.running", "peak"]
        peaks = [int(subprocess.check_output([*command, way, *words])) for way in _WAYS]
        for way, peak in zip(_WAYS, peaks, strict=True):
            print(f"{way:24}{peak / peaks[1]:.2f}")
    else:
        for path in words:
            try:
                differing = differing_outputs(Path(path))
            except Exception as error:
                print(f"not run  {path}: {str(error)[:200]!r}", flush=True)
            else:
                print(f"differs  {path}: {differing[:3]}" if differing else f"same     {path}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
