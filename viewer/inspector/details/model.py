"""The panel of the whole model, shown when nothing is selected."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from viewer.inspector.details.annotations import binding_sections, doc_row, metadata_section
from viewer.inspector.details.caches import values_section
from viewer.inspector.details.context import Context
from viewer.inspector.details.documentation import opsets_text
from viewer.inspector.details.entries import value_entry
from viewer.inspector.details.graph import graph_entry
from viewer.inspector.details.items import EntryItem, FactItem, Notice
from viewer.inspector.details.literals import size_fact, text_row
from viewer.inspector.details.panel import Panel, Row, Section, fixed, listing
from viewer.inspector.details.types import failures_section
from viewer.ir import Model, Value
from viewer.ir.text import count_text
from viewer.tensors.weights import generated_parameters

_CREDITS = {
    "author": "author",
    "model_author": "author",
    "license": "licence",
    "licence": "licence",
    "model_license": "licence",
}


def model_panel(context: Context) -> Panel:
    model, index = context.source.model, context.index
    docs = [doc for doc in dict.fromkeys((model.doc, model.main.doc)) if doc.strip()]
    metadata = {name: text for name, text in model.metadata.items() if name.lower() not in _CREDITS}
    inputs = [value for value in model.main.inputs if value.initializer is None]
    defaults = [value for value in model.main.inputs if value.initializer is not None]
    return Panel(
        kind="Model",
        title="",
        name=model.main.name,
        notices=_missing_files(context.source.missing_files),
        sections=[
            fixed("overview", "", [*_origin(model, context.source.format_title), *_totals(context)]),
            failures_section(context),
            values_section(context, "inputs", "Inputs", inputs, partial(_port, context)),
            values_section(context, "outputs", "Outputs", model.main.outputs, partial(_port, context)),
            listing("defaults", "Inputs with defaults", defaults, partial(_port, context), is_open=False),
            fixed("description", "Description", map(doc_row, docs)),
            metadata_section("metadata", "Metadata", metadata),
            metadata_section("graph-metadata", "Graph metadata", model.main.metadata, is_open=False),
            listing("functions", "Functions", index.functions, partial(graph_entry, context)),
            listing("training", "Training graphs", index.training, partial(graph_entry, context)),
            *binding_sections(context, model.bindings, is_open=False),
            _operators(context),
        ],
    )


def _missing_files(files: list[str]) -> list[Notice]:
    if not files:
        return []
    names = ", ".join(files[:3]) + (f" and {len(files) - 3:,} more files" if len(files) > 3 else "")
    verb = "is" if len(files) == 1 else "are"
    text = f"Weights are stored in {names}, which {verb} missing, short or unreadable."
    text += " The graph itself is complete."
    return [Notice(text, "warning", "add_files")]


def _origin(model: Model, format_title: str) -> Iterator[Row]:
    opsets = model.opsets
    if format_title:
        # A runtime's own format lists every domain that the runtime knows.
        used = {node.domain for node in model.nodes}
        opsets = {domain: version for domain, version in opsets.items() if domain in used}
        yield text_row(FactItem("format"), format_title)
    else:
        yield FactItem("IR version", str(model.ir_version))
    if model.dialect is None:
        yield text_row(FactItem("opsets"), opsets_text(opsets))
    if producer := f"{model.producer_name} {model.producer_version}".strip():
        yield text_row(FactItem("producer"), producer)
    if model.domain:
        yield text_row(FactItem("domain"), model.domain)
    if model.version:
        yield FactItem("version", str(model.version), note=_semantic_version(model.version))
    for name, text in model.metadata.items():
        if name.lower() in _CREDITS:
            yield text_row(FactItem(_CREDITS[name.lower()], style="plain", hint=name), text)


def _semantic_version(number: int) -> str:
    """Decode a model version as major.minor.patch, which ONNX uses when the upper 32 bits are not zero."""
    return f"{number >> 48}.{number >> 32 & 0xFFFF}.{number & 0xFFFFFFFF}" if number >= 2**32 else ""


def _totals(context: Context) -> Iterator[FactItem]:
    index = context.index
    parameters, weight_bytes = index.weight_totals
    nested = len(index.nodes) - len(context.source.model.main.nodes)
    yield FactItem("nodes", f"{len(index.nodes):,}", note=f"{nested:,} in nested graphs" if nested else "")
    yield FactItem("parameters", count_text(parameters), note=f"{parameters:,}" if parameters >= 1000 else "")
    if generated := generated_parameters(context.structure.weights, index.generators, context.shapes):
        note = "more parameters, which ConstantOfShape makes at run time; not in the file"
        yield FactItem("generated", count_text(generated), note=note, hint=f"{generated:,} parameters")
    yield size_fact("weights", weight_bytes)
    yield size_fact("file", context.source.file_size)
    if member := context.source.member:
        yield FactItem("in the archive", member)


def _port(context: Context, value: Value) -> EntryItem:
    entry = value_entry(context, value)
    found = context.shapes.of(value)
    dynamic = [
        str(axis) for axis, dim in enumerate((found and found.shape) or ()) if not isinstance(dim, int)
    ]
    axes = f"dynamic {'axis' if len(dynamic) == 1 else 'axes'} {', '.join(dynamic)}" if dynamic else ""
    entry.note = "\n".join(filter(None, (axes, entry.note, value.doc.strip()[:200])))
    return entry


def _operators(context: Context) -> Section:
    def row(counted: tuple[tuple[str, str], int]) -> FactItem:
        (domain, op_type), count = counted
        return FactItem(op_type, f"{count:,}", note="" if context.source.model.dialect else domain)

    return listing("operators", "Operators", context.index.operators, row, is_open=False)
