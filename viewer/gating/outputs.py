"""The rule that the outputs stay within a tolerance of the baseline's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from viewer.gating.records import RuleResult
from viewer.ir.text import counted
from viewer.run.measure import number_text
from viewer.run.records import Divergence, RunReport


def same_outputs(report: RunReport, tolerances: Mapping[str, float]) -> RuleResult:
    """Judge the run of both models. With samples, `report` is that of the worst one."""
    comparison = report.comparison
    assert comparison and report.old
    where = f" on {report.samples.shown}" if report.samples else ""
    if report.old.failure:
        return RuleResult("outputs", "unknown", f"The baseline fails{where}.", [report.old.failure.message])
    if report.failure:
        message = f"The model fails{where}, although the baseline runs."
        return RuleResult("outputs", "fail", message, [report.failure.message])
    # An output that is new has nothing to be compared with. The interface rule judges it.
    outputs = [each for each in comparison.outputs if each.old_key]

    def lines(verdict: str) -> list[str]:
        return [
            f"{each.name}: {', '.join(_facts(each, tolerances.get(each.name, comparison.tolerance)))}"
            for each in outputs
            if each.verdict == verdict
        ]

    if apart := lines("apart"):
        message = f"{len(apart):,} of {counted(len(outputs), 'output')} changed{where}."
        return RuleResult("outputs", "fail", message, apart)
    if (open_ := lines("not_comparable")) or not outputs:
        return RuleResult("outputs", "unknown", f"Not every output could be compared{where}.", open_)
    if report.samples:
        count = len(report.samples.results)
        if failed := [
            f"{e.name}: {e.trouble}" for e in report.samples.results if e.trouble.startswith("Failed")
        ]:
            return RuleResult("outputs", "unknown", "Not every sample could be run.", failed)
        if partly := [e.name for e in report.samples.outputs if e.key and 0 < e.compared < count]:
            return RuleResult("outputs", "unknown", "Some outputs were not compared on every sample.", partly)
    sets = counted(comparison.input_sets, "input set")
    generated = [each.name for each in report.inputs if each.is_generated]
    details = list(comparison.limits)
    if generated and len(generated) < len(report.inputs):
        details += [f"The samples do not give {name}, so it was generated." for name in generated]
    return RuleResult("outputs", "pass", f"The outputs are within their tolerance on {sets}.", details)


def _facts(output: Divergence, tolerance: float) -> Iterator[str]:
    if output.note:
        yield output.note
    elif output.relative_error is not None:
        yield f"relative error {number_text(output.relative_error)}"
    if output.verdict == "apart" and output.relative_error is not None:
        yield (
            "integers must be equal"
            if output.local_error is None and not output.note
            else f"tolerance {tolerance:g}"
        )
