"""Formats the result of the gate as text for a terminal, or as Markdown for a pull request."""

from __future__ import annotations

import re
from collections.abc import Sequence

from viewer.gating.limits import growth_text
from viewer.gating.records import Figure, GateReport, Measure, RuleResult, Verdict
from viewer.ir.text import bytes_text, count_text, counted
from viewer.terminal import terminal_text

_WORDS: dict[Verdict, str] = {"fail": "Failed", "unknown": "Not judged", "pass": "Passed"}
_MARKS: dict[Verdict, str] = {"fail": "❌", "unknown": "⚠️", "pass": "✅"}
_MOST_LINES = 10
_LONGEST_LINE = 400
_PLAIN = re.compile(
    r"\(?(?:[A-Za-z0-9]+(?:['-][A-Za-z]+)?|[+-]?[0-9][0-9,.]*(?:e[+-]?[0-9]+)?%?|--[a-z]+)\)?[.,:;]?"
)
_REFERENCE = re.compile(r"\b(?:(?=[0-9]*[a-f])[0-9a-f]{7,40}\b|www\.)", re.IGNORECASE)
"""Words that GitHub turns into links although they have no markup, such as the hash of a commit."""


def report_text(report: GateReport) -> str:
    rules = []
    for each in _worst_first(report):
        rules.append(f"{_WORDS[each.verdict]:<12}{each.rule}: {each.message}")
        rules += [f"{'':<14}{line}" for line in _some(each.details)]
    rows = [list(map(terminal_text, row)) for row in _table(report)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = [
        "  ".join([title.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
        for title, *cells in rows
    ]
    changes = ["What changed", *(f"  {line}" for line in _some(report.changes))] if report.changes else []
    blocks = table, changes, _some(_notes(report)), rules, [f"{_WORDS[report.verdict]}: {_tally(report)}."]
    return "\n\n".join("\n".join(map(terminal_text, block)) for block in blocks if block)


def report_markdown(report: GateReport) -> str:
    against = f" against {_code(report.baseline)}" if report.baseline else ""
    lines = [f"## {_MARKS[report.verdict]} Model gate: {_WORDS[report.verdict].lower()}", ""]
    lines += [f"{_code(report.model)}{against}: {_tally(report)}.", ""]
    for each in _worst_first(report):
        start = f"- {_MARKS[each.verdict]} **{_WORDS[each.verdict]}** {_code(each.rule)}"
        lines.append(f"{start}: {_literal(each.message)}")
        lines += [f"  - {_literal(line)}" for line in _some(each.details)]
    head, *rows = ["| " + " | ".join(map(_literal, row)) + " |" for row in _table(report)]
    lines += ["", head, "|---" + "|---:" * (3 if report.baseline else 1) + "|", *rows]
    for title, items in (("What changed", report.changes), ("Notes", _notes(report))):
        if items:
            lines += ["", f"### {title}", "", *(f"- {_literal(line)}" for line in _some(items))]
    return "\n".join(lines) + "\n"


def _literal(text: str) -> str:
    """Put each word that is not plain into a code span.

    Backslashes would not do: GitHub finds mentions, references and addresses after it removes them.
    """
    words = terminal_text(text[:_LONGEST_LINE] + "…" * (len(text) > _LONGEST_LINE)).split()
    runs: list[tuple[bool, list[str]]] = []
    depth = 0
    for place, word in enumerate(words):
        is_plain = bool(_PLAIN.fullmatch(word)) and not _REFERENCE.search(word)
        if re.fullmatch("[0-9]+[.)]|[+=]", word):  # These are markup only at the start of a line.
            is_plain = place > 0
        is_plain &= not depth  # A type such as float32[batch, sequence, 8] stays in one span.
        depth = max(0, depth + word.count("[") - word.count("]"))
        if runs and runs[-1][0] == is_plain:
            runs[-1][1].append(word)
        else:
            runs.append((is_plain, [word]))
    return " ".join(" ".join(run) if is_plain else _clause(" ".join(run)) for is_plain, run in runs)


def _clause(text: str) -> str:
    """Make a code span, and leave the punctuation of the sentence outside it."""
    return _code(text[:-1]) + text[-1] if text[1:] and text[-1] in ".,:;" else _code(text)


def _code(text: str) -> str:
    text = terminal_text(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * ("`" in text)
    return f"{fence}{space}{text}{space}{fence}"


def _notes(report: GateReport) -> list[str]:
    """Add to the notes why a figure of the table is not exact, unless a rule says so."""
    said = " ".join(each.message for each in report.rules)
    unexplained = [each for each in report.measures if each.new.problem not in said]
    return [*report.notes, *(f"{each.title}: {each.new.problem}" for each in unexplained)]


def _worst_first(report: GateReport) -> list[RuleResult]:
    return sorted(report.rules, key=lambda each: list(_WORDS).index(each.verdict))


def _tally(report: GateReport) -> str:
    verdicts = [each.verdict for each in report.rules]
    counts = [f"{verdicts.count(v)} {word.lower()}" for v, word in _WORDS.items() if v in verdicts]
    return f"of {counted(len(verdicts), 'rule')}, {', '.join(counts)}"


def _some(lines: Sequence[str]) -> list[str]:
    if len(lines) <= _MOST_LINES + 1:
        return list(lines)
    return [*lines[:_MOST_LINES], f"and {len(lines) - _MOST_LINES:,} more"]


def _table(report: GateReport) -> list[list[str]]:
    def title(measure: Measure) -> str:
        return measure.title.replace("|", "¦")  # A target's name may hold a pipe, which would end the cell.

    if report.baseline is None:
        return [["", "Value"], *([title(each), _cell(each, each.new)] for each in report.measures)]
    rows = ([title(e), _cell(e, e.old), _cell(e, e.new), growth_text(e)] for e in report.measures)
    return [["", "Before", "After", "Change"], *rows]


def _cell(measure: Measure, figure: Figure | None) -> str:
    if figure is None or (figure.value is None and not (figure.at_least or figure.at_most)):
        return "unknown"
    number = figure.at_most or figure.at_least
    bound = "" if figure.value is not None else "at most " if figure.at_most else "at least "
    text = bytes_text(number) if measure.name.endswith("bytes") else count_text(number)
    return bound + (f"{number:,}" if measure.name == "nodes" else text)
