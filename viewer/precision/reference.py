"""The model at its own precision: its runs, its kept activations, and the distance of other outputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, TypeProto

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.heartbeat import send_heartbeat
from viewer.ir import Node, Value
from viewer.precision.records import Check
from viewer.run.distance import judge
from viewer.run.feeds import Feeds
from viewer.run.observer import seeds_for
from viewer.run.records import Divergence
from viewer.run.seeds import set_seeds
from viewer.run.stepper import RunFailure, Stepper
from viewer.runtimes.exchange import outputs_of
from viewer.runtimes.materialise import model_file
from viewer.runtimes.onnxruntime import ONNX_RUNTIME
from viewer.runtimes.wording import run_error_text

Report = Callable[[float, str], None]
Named = dict[str, Any]
NAMING = 'for n in model.graph.node: n.name = n.name or f"{n.op_type}:{n.output[0]}"'


def name_of(node: Node) -> str:
    """Converters pick nodes by name, so a node without one is named as `NAMING` does it."""
    first = node.outputs[0] if node.outputs else None
    return node.name or f"{node.op_type}:{first.name if first else ''}"


@contextmanager
def staged(source: Source, samples: Sequence[Feeds], seed: int) -> Iterator[Reference]:
    proto, seeds = ModelProto(), seeds_for([source], seed)[0]
    proto.CopyFrom(source.proto)
    for node, copy in zip(source.model.main.nodes, proto.graph.node, strict=True):
        copy.name = name_of(node)
    set_seeds(proto, seeds)
    with model_file(source, proto) as path:
        yield Reference(source, samples, seeds, proto, path)


class Reference:
    def __init__(
        self, source: Source, samples: Sequence[Feeds], seeds: Any, proto: ModelProto, path: Path
    ) -> None:
        """`proto` is the copy at `path`. Its nodes have names, and its weights lie in that folder."""
        self.source, self.samples, self.proto, self.path = source, samples, proto, path
        self.main, self._seeds = source.model.main, seeds
        self.types: dict[Value, TypeProto] = {}
        self._kept: list[dict[Value, Any]] = []

    def run(self, keep: Collection[Value], progress: Report) -> Iterator[tuple[Value, Any]]:
        """Runs every sample, and yields the values of the main graph. It keeps the outputs and `keep`."""
        own, wanted = set(self.main.values), {*keep, *self.main.outputs}
        outputs = set(self.main.outputs)
        for index, feeds in enumerate(self.samples):
            stepper = Stepper(self.source, feeds, self._seeds)
            self._kept.append({})
            try:
                for value, result in stepper.values():
                    share = (index + stepper.done / max(len(stepper.nodes), 1)) / len(self.samples)
                    progress(share, f"Running the model on sample {index + 1:,} of {len(self.samples):,}")
                    if value in outputs:
                        _require_numbers(value, result, index)
                    if value in wanted:
                        self._keep(value, result)
                    if value in own:
                        yield value, result
            except RunFailure as failure:
                where = f" at {name_of(failure.node)}" if failure.node else ""
                raise ViewerError(
                    "usage",
                    f"The model fails{where} before any conversion: {failure.message} "
                    "Run it on the same inputs to see why.",
                ) from None
            self.types.update(stepper.types)

    def _keep(self, value: Value, result: Any) -> None:
        """Tensors go to disk, so that memory does not grow with the number of samples."""
        kept = self._kept[-1]
        if isinstance(result, np.ndarray) and result.dtype.isbuiltin == 1 and result.dtype.kind in "biuf":
            file = self.path.with_name(f"kept-{len(self._kept)}-{len(kept)}.npy")
            np.save(file, result)
            result = file
        kept[value] = result

    def kept(self, sample: int, values: Iterable[Value]) -> Named:
        """Returns the values that a run made or was fed, by name. It leaves out stored values."""
        kept = self._kept[sample]
        found = {value.name: kept[value] for value in values if value in kept}
        return {name: np.load(each) if isinstance(each, Path) else each for name, each in found.items()}

    def feeds(self) -> Iterator[Named]:
        for sample in self.samples:
            send_heartbeat()
            yield sample.values

    def results(self, path: Path, feeds: Iterable[Named]) -> Iterator[Named]:
        """Runs a model in this folder on each feed. It is not optimised, so its arithmetic is as written."""
        session = None
        for feed in feeds:
            if session is None or self._seeds:  # Only a new session repeats the random numbers.
                session = ONNX_RUNTIME.session(
                    str(path), optimise=False, config={"session.disable_prepacking": "1"}
                )
            send_heartbeat()
            names = [output.name for output in session.get_outputs()]
            yield dict(zip(names, outputs_of(session, feed), strict=True))

    def compare(self, results: Iterable[Named]) -> Check:
        """Measures each sample's outputs. An output that a result lacks is unchanged."""
        errors, problem = [], ""
        for sample, result in enumerate(results):
            expected = self.kept(sample, (value for value in self.main.outputs if value.name in result))
            errors.append(0.0)
            for name, old in expected.items():
                error, note = _distance(old, result[name])
                errors[-1] = max(errors[-1], error)
                problem = problem or (note and f"The output {name} cannot be compared: {note}.")
        return Check(None, problem=problem) if problem else Check(max(errors), sum(errors) / len(errors))


def _require_numbers(output: Value, result: Any, sample: int) -> None:
    """Refuses an output that is all NaN, since any conversion would match it."""
    is_float = isinstance(result, np.ndarray) and result.dtype.kind == "f" and result.size
    if is_float and np.isnan(result).all():
        raise ViewerError(
            "usage",
            f"The output {output.name} is all NaN on sample {sample + 1:,} before any conversion, "
            "so no error can be measured. Run the model on the same inputs to see why.",
        )


def _distance(old: Any, new: Any) -> tuple[float, str]:
    """Returns the relative error, or why there is none. For labels, it is the share that changed."""
    if isinstance(old, np.ndarray) and old.dtype.kind in "biuOU" and old.size and old.shape == new.shape:
        return float(np.mean(old != new)), ""
    found = Divergence("", "", None, "", "")
    judge(found, old, new, math.inf)
    if found.verdict != "close":
        return 0, found.note or "its items differ"
    return found.relative_error or 0, ""


def attempt(work: Callable[[], Check]) -> Check:
    """Reports the failure of a converter or of the runtime as a result."""
    try:
        return work()
    except (ViewerError, MemoryError, OSError):
        raise
    except Exception as error:
        reason = run_error_text(error)[:500] or type(error).__name__
        return Check(None, problem=f"The conversion or its run failed: {reason}")
