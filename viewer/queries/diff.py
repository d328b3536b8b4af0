"""The queries behind `viewer diff` and the Changes tab."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from viewer.errors import ViewerError
from viewer.queries.comparison import accepted_overrides, as_comparison
from viewer.queries.query import AccessRule, Route, query, to_json
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant

if TYPE_CHECKING:
    from viewer.compare.callers import Side
    from viewer.compare.diff.comparison import Comparison
    from viewer.compare.growth import Growth
    from viewer.compare.merged.sides import Sides
    from viewer.compare.quantised import QuantisedWeight


class DiffOutput(TypedDict):
    report: str
    different: bool
    problem: str
    """Why the models cannot be called equal, even if no difference was found."""


@query()
def diff(session: Session, *, old_path: str, as_json: bool, everything: bool, weights: bool) -> DiffOutput:
    """Compare the model at `old_path` with the session's model, which is the new one."""
    from viewer.compare.conversion.operators import conversion_order
    from viewer.compare.diff import compare
    from viewer.compare.diff.report import comparison_json, comparison_text
    from viewer.compare.growth import growth_text
    from viewer.compare.quantised import quantised_text, quantised_weights

    old = Session(Path(old_path), session.confine)
    if order := conversion_order(old.document, session.document):
        return _conversion(old, session, order, as_json, everything, weights)
    found = compare(old.source, session.source, reading="all" if weights else "none")
    rows = quantised_weights(old.document, old.keys, session.document, session.keys) if weights else []
    grown, breaks = growth_of(old, session), _hidden_breaks(found, old, session)
    require_current(old, session)
    if as_json:
        data = comparison_json(found, old.keys, session.keys, breaks)
        data |= {"weights_quantised": rows, "growth": grown}
        report = to_json(data, indented=True)
    else:
        quantised = quantised_text(rows, everything) if rows else ""
        text = comparison_text(found, everything, quantised, growth_text(grown), breaks)
        report = text.encode(errors="replace")
    problem = ""
    if weights and found.weights_unknown:
        problem = f"Not every weight could be compared. {found.weights_unknown[0].problem}"
        problem += " --no-weights compares the rest alone."
    return {"report": report.decode(), "different": not found.is_empty, "problem": problem}


def side_of(session: Session, variant: Variant = DEFAULT_VARIANT) -> Side:
    from viewer.compare.callers import Side

    return Side(session.source, session.shapes_for(), session.shapes_for(variant), variant.sizes)


def _hidden_breaks(found: Comparison, old: Session, new: Session) -> list[str]:
    """List what certainly breaks callers, if the declared inputs and outputs do not."""
    from viewer.compare.callers import hidden_breaks

    if found.is_empty or any(each.breaks_callers for each in found.differences):
        return []
    return [text for verdict, text in hidden_breaks(side_of(old), side_of(new)) if verdict == "fail"]


def _conversion(
    old: Session, new: Session, order: int, as_json: bool, everything: bool, weights: bool
) -> DiffOutput:
    """Compare a converted model with its source, whichever of the two is the old one."""
    from viewer.compare.conversion.matching import correspond
    from viewer.compare.conversion.report import conversion_json, conversion_text
    from viewer.compare.conversion.summary import summarise
    from viewer.compare.diff import compare
    from viewer.compare.diff.report import comparison_json
    from viewer.compare.growth import growth_text

    source, converted = (old, new)[::order]
    found = correspond(source.document, converted.document, read_weights=weights)
    sentences = summarise(found, source.document.model, converted.document.model)
    is_one_format = type(old.document) is type(new.document) and not old.is_onnx
    different = not is_one_format or any(each.is_difference for each in sentences)
    grown = growth_of(old, new)
    if as_json:
        data: dict[str, object] = {"different": different, "equal": False}
        data["breaks_callers"] = any(each.breaks_callers for each in sentences)
        if old.is_onnx and new.is_onnx:
            plain = compare(old.source, new.source, reading="all" if weights else "none")
            data = comparison_json(plain, old.keys, new.keys, _hidden_breaks(plain, old, new))
        data["growth"] = grown
        data["summary"] = [each.text for each in sentences]
        data["conversion"] = conversion_json(found, sentences, source.keys, converted.keys)
        report = to_json(data, indented=True)
    else:
        report = conversion_text(sentences, everything, growth_text(grown)).encode(errors="replace")
    require_current(old, new)
    problem = "No difference was found, but only ONNX models can be shown to be equal. Compare their sources."
    return {"report": report.decode(), "different": different, "problem": problem}


def growth_of(old: Session, new: Session, variant: Variant = DEFAULT_VARIANT) -> dict[str, Growth]:
    """Give the change in size, parameters and MACs. The old model takes the overrides that apply to it."""
    from viewer.compare.growth import growth, measure

    source = old.document.as_onnx
    measured = []
    for side, own in (
        (old, accepted_overrides(source, variant) if source else DEFAULT_VARIANT),
        (new, variant),
    ):
        original = side.reported_bytes
        size = sum(file.bytes for file in original.files) if original else None
        measured.append(measure(side.document, side.shapes_for(own), own.sizes, size))
    return growth(*measured)


@query(Route("/answers/growth", AccessRule.READ), worker="background", cached=True, comparison="both")
def growth_table(session: Session) -> list[dict[str, str]]:
    """Give the change in size, parameters and MACs as text, for the Changes tab."""
    from viewer.compare.growth import growth_rows

    old, new = _both_sides(session)
    return [row._asdict() for row in growth_rows(growth_of(old, new))]


def _both_sides(session: Session) -> list[Session]:
    if len(session.sides) == 1:
        raise ViewerError("not_a_comparison", "This is one model. Compare it with another first.")
    return session.sides


def require_current(*sides: Session) -> None:
    for side in sides:
        if not side.is_current():
            raise ViewerError(
                "changed",
                f"{side.path} or its data changed during the comparison. Compare again once it is written.",
            )


@query(Route("/answers/changes", AccessRule.READ), comparison="both")
def changes(session: Session) -> dict[str, object]:
    """List the changes between a comparison's two models."""
    from viewer.compare.merged.changes import changes_report

    session = as_comparison(session)
    if session.conversion_order:
        return session.conversion.report()
    return changes_report(session.merged, session.changes)


@query(Route("/answers/quantised", AccessRule.WEIGHTS), worker="background", comparison="both")
def quantised(session: Session) -> list[QuantisedWeight]:
    """Measure each quantised weight of a comparison's new model against its float source in the old one."""
    from viewer.compare.quantised import quantised_weights

    old, new = _both_sides(session)
    return (
        []
        if old.document.model.dialect or new.document.model.dialect
        else quantised_weights(old.document, old.keys, new.document, new.keys)
    )


@query(comparison="both")
def read_weights(session: Session) -> float | None:
    """Read more of the sampled weights. Return the share that is read, or None once all are."""
    return as_comparison(session).read_weights()


@query(comparison="both")
def change(session: Session, *, number: int, variant: Variant | None = None) -> Sides:
    """Return the old and the new side of one change."""
    from viewer.compare.merged.sides import side_by_side

    session = as_comparison(session)
    if not 0 <= number < len(session.conversion.changes if session.conversion_order else session.changes):
        raise ViewerError(
            "no_such_part", f"There is no change {number}. Reload the page for the current list."
        )
    if session.conversion_order:
        return session.conversion.sides(number)
    return side_by_side(session.changes[number], session.both_shapes(variant))
