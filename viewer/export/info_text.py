"""Formats a model's summary as tables for a terminal."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from typing import Any

from viewer.cost.answers import Bytes, DynamicAxis, OperatorRow, Overview, Part, Total, WeightRow
from viewer.export.ports_text import input_rows, output_rows
from viewer.ir.text import bytes_text, count_text, list_text
from viewer.terminal import terminal_text

_LONGEST_TEXT = 100
_WIDEST_COLUMN = 64
_MOST_MODULES = 16
_FEWEST_ALIKE = 5
_MOST_LISTED = 4
_KINDS = {
    "weight": "Initializers",
    "constant": "Constant nodes",
    "attribute": "Attributes",
    "structure": "Graph structure",
    "metadata": "Metadata and doc strings",
    "other": "Other",
}
_PHASES = {"prefill": "Prefill", "decode": "Decode step"}

Row = Sequence[str]


def info_text(summary: dict[str, Any]) -> str:
    found: Overview = summary["overview"]
    size = bytes_text(found.file_bytes)
    if found.total_bytes > found.file_bytes:
        size += f", {bytes_text(found.total_bytes)} with external data"
    precisions = [
        (p.dtype, f"{p.tensors:,}", f"{p.parameters:,}", bytes_text(p.bytes)) for p in found.precisions
    ]
    sections = [
        _section(f"{summary['file']} ({size})", _header(summary)),
        _section("Size", _size(summary)),
        _cost(found),
        _decoder(found),
        _section("Inputs", input_rows(summary["inputs"], summary["outputs"])),
        _outputs(summary["inputs"], summary["outputs"]),
        _section("Dynamic axes", [_axis(axis) for axis in found.dynamic_axes]),
        _usage(summary.get("usage")),
        _operators(found),
        table_text(("Precision", "Tensors", "Parameters", "Bytes"), precisions, "<>>>"),
        *_bytes(summary["bytes"]),
        table_text(
            ("Largest weights", "Bytes", "Type", "Stored as"), _weights(summary["largest_weights"]), "<><<"
        ),
        _section("Metadata", list(summary["metadata"].items())),
    ]
    return "\n\n".join(filter(None, sections))


def _header(summary: dict[str, Any]) -> list[Row]:
    is_onnx, found = summary["format"] == "ONNX", summary["overview"]
    used = {row.domain for row in found.operators if found.has_opsets}
    imported = summary["opsets"].items()
    opsets = (f"{domain or 'ai.onnx'} {version}" for domain, version in imported if is_onnx or domain in used)
    rows = [
        ("Graph", summary["name"]),
        ("Producer", summary["producer"]),
        ("IR version", str(summary["ir_version"])) if is_onnx else ("Format", summary["format"]),
        ("Opsets", ", ".join(opsets) or "none" * is_onnx),
        ("Domain", summary["domain"]),
        ("Version", str(summary["version"] or "")),
        ("Description", summary["doc"]),
        ("Missing data", ", ".join(summary["missing_files"])),
    ]
    return [row for row in rows if row[1]]


def _size(summary: dict[str, Any]) -> list[Row]:
    found: Overview = summary["overview"]
    counted = ("nodes", "edges", "initializers", "subgraphs", "functions")
    rows: list[Row] = [
        (key.capitalize(), f"{summary[key]:,}") for key in counted if summary[key] or key == "nodes"
    ]
    rows.append(("Parameters", _figure(found.parameters)))
    if found.generated_parameters:
        rows.append(("Generated", f"{_figure(found.generated_parameters)} by ConstantOfShape"))
    return [*rows, ("Weights", bytes_text(found.weight_bytes))]


def _outputs(inputs: list[dict[str, Any]], ports: list[dict[str, Any]]) -> str:
    names: dict[str, list[str]] = {}
    for port in ports:
        if "conditions" in port:
            names.setdefault(", ".join(port["conditions"]), []).append(port["name"])
    notes = [
        f"The shape{'s' * (len(held) > 1)} of {list_text(held, _MOST_LISTED)} hold{'s' * (len(held) == 1)} "
        f"when {conditions}."
        for conditions, held in names.items()
    ]
    return _with_notes(_section("Outputs", output_rows(inputs, ports)), notes)


def _usage(usage: dict[str, Any] | None) -> str:
    if not usage:
        return ""
    rows = [(fact.label, fact.source, fact.text) for fact in usage["facts"]]
    table = table_text(("How to call it", "From", ""), rows, "<<<") or "How to call it"
    notes = [usage["advice"], *usage["notes"], "For a script that runs it, add --example."]
    return _with_notes(table, list(filter(None, notes)))


def _cost(found: Overview) -> str:
    assumed = found.assumed
    macs, peak = (assumed or found).macs, (assumed or found).peak_activation_bytes
    rows = [
        *_total("MACs", macs, _figure(macs.at_least), "node"),
        *_total("Peak activations", peak, bytes_text(peak.at_least), "value"),
    ]
    notes = sorted({*macs.notes, *peak.notes})
    if assumed:
        flags = " ".join(f"--dim {shlex.quote(f'{name}={assumed.dims[name]}')}" for name in assumed.chosen)
        notes += [f"MACs = {assumed.formula}"] if assumed.formula else []
        settable = f"The assumed sizes, which you can change: {flags}"
        notes.append(settable if found.has_opsets else "A batch of 1 is assumed.")
        return _with_notes(_section("Cost of one run, at assumed sizes", rows), notes)
    unset = [f"--dim {shlex.quote(name + '=N')}" for name in sorted({*macs.set_dims, *peak.set_dims})]
    unset += [
        f"--shape {shlex.quote(name + '=N,...')}" for name in sorted({*macs.set_shapes, *peak.set_shapes})
    ]
    notes += [f"Set the sizes with {' '.join(unset)}"] if unset else []
    return _with_notes(_section("Cost of one run", rows), notes)


def _decoder(found: Overview) -> str:
    if found.kv_cache is None:
        return ""
    size, phases = found.kv_cache.bytes_per_token, found.phases
    cache = "unknown size" if size is None else f"{size:,} bytes"
    notes = [f"KV cache: {cache} per token, for one sequence (self-attention only)."]
    if not phases:
        return _with_notes("Decoder", notes)
    rows = [
        ("New tokens", *(f"{phase.new_tokens:,}" for phase in phases)),
        ("Cached tokens", *(f"{phase.past_tokens:,}" for phase in phases)),
        ("MACs", *(_bound(phase.macs, count_text) for phase in phases)),
        ("Peak activations", *(_bound(phase.peak_activation_bytes, bytes_text) for phase in phases)),
    ]
    settings = [{**phase.dims, **phase.input_values} for phase in phases]
    rows += [(name, *(str(each.get(name, "")) for each in settings)) for name in settings[0]]
    titles = ("Decoder", *(_PHASES[phase.name] for phase in phases))
    return _with_notes(table_text(titles, rows, "<" + ">" * len(phases)), notes)


def _bound(total: Total, text: Callable[[int], str]) -> str:
    if total.value is not None:
        return text(total.value)
    return f"at least {text(total.at_least)}" if total.at_least else "unknown"


def _total(title: str, total: Total, figure: str, unit: str) -> list[Row]:
    if total.value is None:
        # Without sizes, only a tiny part of the total can be counted.
        is_telling = total.at_least and not (total.set_dims or total.set_shapes)
        figure = f"at least {figure}" if is_telling else "unknown"
    rows: list[Row] = [(title, figure)]
    for gap in total.gaps:
        operators = f" ({list_text(gap.operators, _MOST_LISTED)})" if gap.operators and unit == "node" else ""
        rows.append(("", f"not counted: {gap.count:,} {unit}{'s' * (gap.count > 1)} {gap.reason}{operators}"))
    return rows


def _axis(axis: DynamicAxis) -> Row:
    name = (axis.name or "(no name)") + ("" if axis.size is None else f" = {axis.size}")
    uses = [f"{use.name}[{'…' if use.axis is None else use.axis}]" for use in axis.uses]
    return name, list_text(uses, _MOST_LISTED)


def _operators(found: Overview) -> str:
    titles = ("Operators", "Count", "Version", "MACs (assumed)" if found.assumed else "MACs")
    rows = [_operator(row, row.assumed_macs if found.assumed else row.macs) for row in found.operators]
    if found.has_opsets:
        return table_text(titles, rows, "<><>")
    plain = [(each.op_type, row[1], row[3]) for each, row in zip(found.operators, rows, strict=True)]
    return table_text((*titles[:2], titles[3]), plain, "<>>")


def _operator(row: OperatorRow, macs: int | None) -> Row:
    version = "function" if row.is_function else "?" if row.version is None else str(row.version)
    count = f"{row.count:,}" + (f" + {row.in_functions:,} in functions" if row.in_functions else "")
    figure = "unknown" if macs is None else count_text(macs) if macs else ""
    return ".".join(filter(None, (row.domain, row.op_type))), count, version, figure


def _bytes(found: Bytes) -> list[str]:
    def row(name: str, size: int) -> Row:
        return name, bytes_text(size), f"{size / found.root.bytes:.1%}"

    kinds = [row(_KINDS[kind], size) for kind, size in found.by_kind.items()]
    modules = [row(*module) for module in _largest_modules(found.root)]
    return [
        _with_notes(table_text(("Where the bytes are", "Bytes", "Share"), kinds, "<>>"), found.notes),
        table_text(("Largest modules", "Bytes", "Share"), modules, "<>>"),
    ]


def _largest_modules(root: Part) -> list[tuple[str, int]]:
    """List the largest modules, indented in tree order. A parent is never smaller, so it is always listed."""
    found, stack = [], [(root, -1, "")]
    while stack:
        part, depth, remark = stack.pop()
        found.append(("  " * depth + part.name + remark, part.bytes))
        modules = [child for child in part.children if child.kind == "module"]
        if len(modules) >= _FEWEST_ALIKE and modules[-1].bytes > 0.95 * modules[0].bytes:
            stack.append((modules[0], depth + 1, f" (1 of {len(modules)} about this size)"))
        else:
            stack += [(child, depth + 1, "") for child in reversed(modules)]
    chosen = sorted(range(1, len(found)), key=lambda place: -found[place][1])[:_MOST_MODULES]
    return [found[place] for place in sorted(chosen) if 100 * found[place][1] >= root.bytes]


def _weights(rows: list[WeightRow]) -> list[Row]:
    return [
        (w.label, "?" if w.bytes is None else bytes_text(w.bytes), f"{w.dtype or 'unknown'}{w.shape}", w.name)
        for w in rows
    ]


def _figure(count: int) -> str:
    return f"{count:,} ({count_text(count)})" if count >= 10_000 else f"{count:,}"


def _with_notes(section: str, notes: list[str]) -> str:
    return "\n".join([section, *(f"  {terminal_text(note)}" for note in notes)])


def _section(title: str, rows: Sequence[Row]) -> str:
    return "\n".join([_one_line(title), *_aligned([("  " + a, b) for a, b in rows], "<<")]) if rows else ""


def table_text(titles: Row, rows: Sequence[Row], sides: str) -> str:
    """Format a table. `sides` has a `<` (left) or `>` (right) for the alignment of each column."""
    return "\n".join(_aligned([titles, *(("  " + row[0], *row[1:]) for row in rows)], sides)) if rows else ""


def _aligned(rows: Sequence[Row], sides: str) -> list[str]:
    cells = [[_one_line(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
        ).rstrip()
        for row in cells
    ]


def _one_line(text: str) -> str:
    return terminal_text(text[:_LONGEST_TEXT]) + "..." * (len(text) > _LONGEST_TEXT)
