"""Measures a model, and judges the limits on its figures and on their growth."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

from viewer.gating.records import Figure, Measure, RuleResult
from viewer.ir.text import counted, list_text

if TYPE_CHECKING:
    from viewer.compare import growth
    from viewer.cost.answers import Overview, Total
    from viewer.formats.document import Document

NEEDS_BASELINE = "This rule needs a baseline. Add --baseline OLD."
_MOST_LISTED = 4


def exact(value: int) -> Figure:
    return Figure(value, value)


def figures_of(document: Document, found: Overview) -> dict[str, Figure]:
    """Take the figures that do not depend on a target. Those at assumed sizes are never used."""
    from viewer.compare.growth import parameters, stored_bytes

    missing = "Some weights are missing. Put the data files beside the model."
    opsets = [graph.opsets[""] for graph in document.model.graphs if "" in graph.opsets]
    has_opset = found.has_opsets and opsets
    return {
        "file_bytes": _explained(stored_bytes(document), missing),
        "parameters": _explained(parameters(document)),
        "macs": _figure(found.macs, "node"),
        "peak_activation_bytes": _figure(found.peak_activation_bytes, "value"),
        "nodes": exact(sum(row.count + row.in_functions for row in found.operators)),
        "opset": exact(max(opsets))
        if has_opset
        else Figure(None, 0, "The model has no standard ONNX opset."),
    }


def _figure(total: Total, noun: str) -> Figure:
    from viewer.compare.growth import bounded
    from viewer.cost.run import OVERESTIMATES

    found = bounded(total.value, total.at_least, total.notes)
    if found.at_most is not None:
        causes = sorted(OVERESTIMATES.intersection(total.notes))
        hint = "If an input picks the branch, give it a value in input_values."
        return _explained(found, " ".join([*causes, hint]))
    gaps = [f"{counted(gap.count, noun)} {gap.reason}" for gap in total.gaps]
    problem = f"It leaves out {list_text(gaps, _MOST_LISTED)}."
    if total.set_dims:
        problem += f" Give {list_text(total.set_dims, _MOST_LISTED)} a size in dims."
    if total.set_shapes:
        problem += f" Give {list_text(total.set_shapes, _MOST_LISTED)} a shape in shapes."
    return _explained(found, problem)


def _explained(found: growth.Figure, problem: str = "") -> Figure:
    """Add to a figure of `viewer diff` the reason why it is not exact, if it is not."""
    if found.value is not None:
        return exact(found.value)
    return Figure(None, found.at_least or 0, problem, found.at_most)


def within_limit(measure: Measure, limit: float) -> RuleResult:
    rule, new, allowed = f"max.{measure.name}", measure.new, f"the limit of {_limit_text(limit)}"
    if new.at_least > limit:
        return RuleResult(rule, "fail", f"{measure.title}: {_text(new)}, above {allowed}.")
    if new.value is None and (new.at_most is None or new.at_most > limit):
        return RuleResult(rule, "unknown", f"{measure.title}: {_text(new)}. {new.problem}")
    return RuleResult(rule, "pass", f"{measure.title}: {_text(new)}, within {allowed}.")


def within_growth(measure: Measure, percent: float) -> RuleResult:
    rule, old, new = f"max_growth_percent.{measure.name}", measure.old, measure.new
    if old is None:
        return RuleResult(rule, "unknown", NEEDS_BASELINE)
    if old.value is None:
        return RuleResult(rule, "unknown", f"{measure.title} of the baseline: {_text(old)}. {old.problem}")
    # Fractions keep a growth of exactly the limit from being rounded above it.
    is_above = new.at_least > old.value * (1 + Fraction(str(percent)) / 100)
    if new.value is None and not is_above:
        return RuleResult(rule, "unknown", f"{measure.title}: {_text(new)}. {new.problem}")
    change = f" ({grown})" if (grown := growth_text(measure)) else ""
    message = f"{measure.title}: from {_text(old)} to {_text(new)}{change}, "
    message += f"{'above' if is_above else 'within'} the limit of +{_limit_text(percent)}%."
    return RuleResult(rule, "fail" if is_above else "pass", message)


def growth_text(measure: Measure) -> str:
    """Format the change of a measure. It is empty if either figure is unknown."""
    if measure.old is None or measure.old.value is None or measure.new.value is None:
        return ""
    old, change = measure.old.value, measure.new.value - measure.old.value
    if not change:
        return "no change"
    if measure.name in ("opset", "partitions") or not old or abs(change) * 1000 < old:
        return f"{change:+,}"
    return f"{change / old:+,.1%}"


def _text(figure: Figure) -> str:
    if figure.value is not None:
        return f"{figure.value:,}"
    if figure.at_most is not None:
        return f"at most {figure.at_most:,}"
    return f"at least {figure.at_least:,}" if figure.at_least else "unknown"


def _limit_text(limit: float) -> str:
    return f"{int(limit) if limit.is_integer() else limit:,}"
