"""Ranks a model's layers, and searches for a short list of them that meets the tolerance."""

from __future__ import annotations

import math
from collections.abc import Sequence

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Keys
from viewer.ir.text import counted, list_text
from viewer.precision.half import Halving
from viewer.precision.integer import Quantising
from viewer.precision.records import Check, Layer, Precision, PrecisionReport
from viewer.precision.reference import NAMING, Report, attempt, name_of, staged
from viewer.run.feeds import Feeds, fed_inputs

_TOLERANCES = {"float16": 0.01, "int8": 0.05, "int4": 0.1}
_LAYERS = {
    "float16": "float32 value",
    "int8": "floating-point Conv, ConvTranspose, Gemm or MatMul that is not quantised yet",
    "int4": "MatMul by a floating-point matrix that is an initializer",
}
_ROUND_TRIPS = (
    "Use the method of onnxruntime.transformers.onnx_model.OnnxModel. The function convert_float_to_float16 "
    "alone casts to float16 and back between kept nodes, so the same values would still overflow."
)


def analyse(
    source: Source,
    keys: Keys,
    samples: Sequence[Feeds],
    to: Precision,
    *,
    tolerance: float | None = None,
    seed: int = 0,
    progress: Report = lambda *_: None,
) -> PrecisionReport:
    tolerance = _TOLERANCES[to] if tolerance is None else tolerance

    def part(start: float, end: float) -> Report:
        return lambda share, doing: progress(start + share * (end - start), doing)

    with staged(source, samples, seed) as reference:
        method = Halving(reference, keys) if to == "float16" else Quantising(reference, keys, to)
        layers = method.rank(part(0, 0.15), part(0.15, 0.6))
        if not layers:
            raise ViewerError(
                "usage",
                f"There is nothing to convert to {to}: the main graph has no {_LAYERS[to]}. "
                "Use the model from before any conversion, with its layers outside subgraphs and functions.",
            )
        layers.sort(key=lambda layer: -math.inf if layer.error is None else -layer.error)
        exclude, check, problem = _search(method, layers, tolerance, part(0.6, 1))
    notes = [f"With a shorter list: {problem}"] if problem and not check.problem else []
    if isinstance(method, Halving) and any(each.kind == "activation" for each in method.overflow):
        notes.append(_ROUND_TRIPS)
    return PrecisionReport(
        to=to,
        tolerance=tolerance,
        tolerance_met=check.meets(tolerance),
        verdict=_verdict(to, len(exclude), len(layers), check, tolerance),
        layers=layers,
        exclude=exclude,
        check=check,
        overflow=method.overflow if isinstance(method, Halving) else [],
        vanish=method.vanish if isinstance(method, Halving) else [],
        conversion=method.conversion,
        samples=len(samples),
        inputs=fed_inputs(source, samples[0]),
        notes=notes + _notes(source, samples[0], exclude),
    )


def _search(
    method: Halving | Quantising, layers: Sequence[Layer], tolerance: float, progress: Report
) -> tuple[list[str], Check, str]:
    """Bisects for the number of worst layers to keep. If no list is enough, returns the best one tried.

    It also returns why a list that was tried could not be measured, if there was one.
    """
    required = set(method.required)
    names = [layer.name for layer in layers if layer.name not in required]
    tried: dict[int, tuple[list[str], Check]] = {}

    def passes(count: int) -> bool:
        if count not in tried:
            kept = counted(count + len(required), "layer")
            progress(len(tried) / (len(names).bit_length() + 2), f"Converting and running with {kept} kept")
            check = attempt(lambda: method.check(names[:count]))
            chosen = {*method.required, *names[:count]}
            tried[count] = [layer.name for layer in layers if layer.name in chosen], check
        return tried[count][1].meets(tolerance)

    low, high = 0, 0 if passes(0) else len(names)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if passes(middle) else (middle, high)
    best = tried[high] if passes(high) else min(tried.values(), key=lambda each: _badness(each[1]))
    return *best, next((check.problem for _, check in tried.values() if check.problem), "")


def _badness(check: Check) -> tuple[bool, int, float]:
    return check.error is None, len(check.overflows), check.error or 0


def _verdict(to: str, kept: int, total: int, check: Check, tolerance: float) -> str:
    keeping = f"With {kept:,} of {counted(total, 'layer')} kept" if kept else "With no layer kept"
    result = check.problem
    if check.error is not None:
        result = f"A real conversion to {to} has an error of {check.error:.3g}."
    if check.overflows:
        result += f" These values overflow or become NaN: {list_text(check.overflows, 3)}."
    result = f"{keeping}, {result[0].lower()}{result[1:]}"
    if not check.meets(tolerance):
        return f"The tolerance of {tolerance:g} was not met. {result}"
    if kept == total:
        return f"The tolerance of {tolerance:g} was met only by keeping every layer, so none becomes {to}."
    return f"The tolerance of {tolerance:g} was met. {result}"


def _notes(source: Source, feeds: Feeds, exclude: Sequence[str]) -> list[str]:
    nodes, notes = source.model.main.nodes, list(feeds.notes)
    if feeds.generated:
        generated = list_text(feeds.generated, 3)
        notes.append(f"These inputs were generated: {generated}. Real samples can give another list.")
    if chosen := [f"{name}={size}" for name, size in feeds.chosen.items()]:
        notes.append(f"Sizes that were not set: {list_text(chosen, 12)}.")
    if any(node.subgraphs or node.function for node in nodes):
        notes.append(
            "The nodes inside subgraphs and functions are not ranked, and their values are not checked."
        )
    if {name_of(node) for node in nodes if not node.name}.intersection(exclude):
        notes.append(f"Some nodes on the list have no name in the file. Name them first: {NAMING}")
    return notes
