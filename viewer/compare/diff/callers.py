"""The differences of the model as a whole in plain words, first those that break its callers."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.compare.diff.comparison import ChangeGroup, Difference
from viewer.ir.text import counted, list_text

_NAMED = 3


def interface_themes(differences: list[Difference]) -> list[ChangeGroup]:
    """Inputs, outputs and opsets."""
    alike: dict[tuple[bool, str, str], list[Difference]] = {}
    for each in differences:
        if each.kind in ("input", "output") and (verb := _verb(each)):
            alike.setdefault((each.breaks_callers, each.kind, verb), []).append(each)
    told = [
        ChangeGroup("Callers break: " * breaks + _ports_text(kind, verb, rows), differences=rows)
        for (breaks, kind, verb), rows in alike.items()
    ]
    told.sort(key=lambda theme: (not theme.breaks_callers, theme.differences[0].aspect != "name"))
    return told + [
        ChangeGroup(_opset_text(each), differences=[each]) for each in differences if each.kind == "opset"
    ]


def other_themes(differences: list[Difference]) -> Iterator[ChangeGroup]:
    """What `interface_themes` leaves out."""
    alike: dict[str, list[Difference]] = {}
    for each in differences:
        if each.kind in ("input", "output") and not _verb(each):
            alike.setdefault(f"{each.kind} {each.aspect or 'wiring'}", []).append(each)
        elif each.kind not in ("input", "output", "opset"):
            alike.setdefault(each.kind, []).append(each)
    for what, rows in alike.items():
        names = list_text(list(dict.fromkeys(each.name for each in rows)), _NAMED)
        yield ChangeGroup(f"{counted(len(rows), f'{what} change')}: {names}", differences=rows)


def _verb(port: Difference) -> str:
    if port.aspect == "type":
        return "removed" if port.new is None else "added" if port.old is None else "changed"
    return {"name": "renamed", "order": "reordered"}.get(port.aspect, "")


def _ports_text(kind: str, verb: str, rows: list[Difference]) -> str:
    if verb == "reordered":
        return f"the {kind}s are in another order"
    lead = f"{counted(len(rows), kind)} {'was' if len(rows) == 1 else 'were'} {verb}"
    if verb == "changed":
        lead = f"{counted(len(rows), kind)} changed in type"
        items = [f"{each.name}: {each.old} → {each.new}" for each in rows]
    elif verb == "renamed":
        items = [f"{each.old_value.name} → {each.name}" for each in rows if each.old_value]
    else:
        items = [each.name for each in rows]
    more = [f"and {len(items) - _NAMED:,} more"] if len(items) > _NAMED else []
    return f"{lead} ({'; '.join(items[:_NAMED] + more)})"


def _opset_text(opset: Difference) -> str:
    if opset.old is None or opset.new is None:
        return (
            f"Opset {opset.name} {opset.old or opset.new} was {'added' if opset.old is None else 'removed'}"
        )
    return f"Opset {opset.name} went from {opset.old} to {opset.new}"
