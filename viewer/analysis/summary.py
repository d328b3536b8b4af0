"""A model at a glance, as data and as text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from viewer.analysis.macs import count_macs
from viewer.analysis.shapes import Shapes
from viewer.analysis.weights import generated_parameters, weights
from viewer.model import Value
from viewer.model.plain import plain, plain_header, plain_type
from viewer.model.text import bytes_text, count_text, type_text
from viewer.reader import Source

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LONGEST_TEXT = 100
_WIDEST_LABEL = 48


def summarize(source: Source, shapes: Shapes) -> dict[str, Any]:
    model = source.model
    graphs = model.main.with_nested()
    nodes = [node for graph in graphs for node in graph.nodes]
    stored = list(weights(model))
    operators = Counter(".".join(filter(None, (node.domain, node.op_type))) for node in nodes)
    return {
        "file": source.path.name,
        "file_bytes": source.file_size,
        "name": model.main.name,
        **plain_header(model),
        "inputs": [_port(value, shapes) for value in model.main.inputs],
        "outputs": [_port(value, shapes) for value in model.main.outputs],
        "nodes": len(nodes),
        "edges": sum(value is not None for node in nodes for value in node.inputs)
        + sum(len(graph.outputs) for graph in graphs),
        "initializers": sum(v.initializer is not None for graph in graphs for v in graph.values),
        "subgraphs": len(graphs) - 1,
        "functions": sum(graph.kind == "function" for graph in model.graphs),
        "operators": dict(sorted(operators.items(), key=lambda pair: (-pair[1], pair[0]))),
        "parameters": plain(sum(weight.elements for weight in stored)),
        "generated_parameters": plain(generated_parameters(nodes, shapes)),
        "weight_bytes": plain(sum(weight.nbytes or 0 for weight in stored)),
        "macs": plain(count_macs(model, shapes)),
        "missing_files": source.missing_files,
    }


def summary_text(summary: dict[str, Any]) -> str:
    opsets = (f"{domain or 'ai.onnx'} {version}" for domain, version in summary["opsets"].items())
    header = [
        ("Graph", summary["name"]),
        ("Producer", summary["producer"]),
        ("IR version", str(summary["ir_version"])),
        ("Opsets", ", ".join(opsets) or "none"),
        ("Domain", summary["domain"]),
        ("Version", str(summary["version"] or "")),
        ("Description", summary["doc"]),
        ("Missing data", ", ".join(summary["missing_files"])),
    ]
    counted = ("nodes", "edges", "initializers", "subgraphs", "functions")
    size = [(key.capitalize(), f"{summary[key]:,}") for key in counted if summary[key] or key == "nodes"]
    size.append(("Parameters", _figure(summary["parameters"])))
    if generated := summary["generated_parameters"]:
        size.append(("Generated", f"{_figure(generated)} by ConstantOfShape"))
    size.append(("Weights", bytes_text(int(summary["weight_bytes"]))))
    if summary["macs"] is not None:
        size.append(("MACs", _figure(summary["macs"])))
    sections = [
        _section(f"{summary['file']} ({bytes_text(summary['file_bytes'])})", [r for r in header if r[1]]),
        _section("Size", size),
        _section("Inputs", [(port["name"], port["type"]) for port in summary["inputs"]]),
        _section("Outputs", [(port["name"], port["type"]) for port in summary["outputs"]]),
        _section("Operators", [(op, f"{count:,}") for op, count in summary["operators"].items()]),
        _section("Metadata", list(summary["metadata"].items())),
    ]
    return "\n\n".join(filter(None, sections))


def _port(value: Value, shapes: Shapes) -> dict[str, Any]:
    known = shapes.of(value)
    return {"name": value.name, "type": type_text(known), **plain_type(known)}


def _figure(number: int | str) -> str:
    count = int(number)
    return f"{count:,} ({count_text(count)})" if count >= 10_000 else f"{count:,}"


def _section(title: str, rows: Sequence[tuple[str, str]]) -> str:
    if not rows:
        return ""
    cells = [(_one_line(label), _one_line(content)) for label, content in rows]
    width = min(max(len(label) for label, _ in cells), _WIDEST_LABEL)
    lines = (f"  {label:<{width}}  {content}".rstrip() for label, content in cells)
    return "\n".join([_one_line(title), *lines])


def _one_line(text: str) -> str:
    """A model's text must not steer the terminal."""
    line = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text[:_LONGEST_TEXT])
    return line + "..." if len(text) > _LONGEST_TEXT else line
