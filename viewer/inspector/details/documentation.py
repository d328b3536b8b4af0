"""Builds the rows for the version of a node's operator and for that version's documentation."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from importlib.util import find_spec

import onnx

from viewer.errors import install_command
from viewer.inspector.details.items import FactItem, Fold, Item, Notice, Prose
from viewer.inspector.details.literals import literal_text
from viewer.inspector.details.panel import Section, fixed
from viewer.inspector.markdown import markdown_tree
from viewer.ir import Node
from viewer.ops.docs import AttributeDoc, OperatorDoc, ParameterDoc, is_runtime_domain
from viewer.ops.schemas import NEWEST, find_schema

_FIRST_SENTENCE = re.compile(r".{12,150}?(?<!e\.g)(?<!i\.e)\.(?= |$)")
_NUMPY_NAMES = {"float": "float32", "double": "float64"}


def domain_name(domain: str) -> str:
    return domain or "ai.onnx"


def opsets_text(opsets: Mapping[str, int]) -> str:
    return "\n".join(f"{domain_name(domain)} {version}" for domain, version in opsets.items()) or "none"


def operator_fact(node: Node, doc: OperatorDoc | None) -> FactItem:
    if node.graph.dialect:
        like = " + ".join(node.onnx_operators)
        note = node.domain + (f", like {like} in ONNX" if like not in ("", node.op_type) else "")
        return FactItem("operator", node.op_type, note=note)
    opset = node.graph.opsets.get(node.domain)
    note = domain_name(node.domain) + (", not imported" if opset is None else f", opset {opset}")
    if doc is None or opset is None:
        return FactItem("operator", node.op_type, note=note)
    hint = f"Version {doc.version} is the newest form of {doc.name} at opset {opset}."
    tag = "deprecated" if doc.deprecated else ""
    return FactItem("operator", f"{doc.name}-{doc.version}", note=note, tag=tag, hint=hint)


def operator_notices(node: Node, doc: OperatorDoc | None) -> list[Notice]:
    if node.function is not None or node.graph.dialect:
        return []
    domain, opset = domain_name(node.domain), node.graph.opsets.get(node.domain)
    if doc is None:
        return [Notice(_why_undocumented(node))]
    if opset is None:
        text = (
            f"The model imports no opset for {domain}. Names and defaults are those of version {doc.version}."
        )
        return [Notice(text, "warning")]
    if doc.deprecated:
        return [Notice(f"{doc.name} is deprecated at opset {opset}.", "warning")]
    if not node.domain and opset > (newest := onnx.defs.onnx_opset_version()):
        text = (
            f"Opset {opset} is newer than the installed onnx knows. This is {doc.name} as of opset {newest}."
        )
        return [Notice(text, "warning")]
    return []


@lru_cache(maxsize=256)
def operator_summary(doc: OperatorDoc | None) -> str:
    """Return the first sentence of the documentation, or "" if that sentence is long."""
    match = doc and _FIRST_SENTENCE.match(" ".join(doc.text.split("\n\n")[0].split()))
    return re.sub(r"\[(.*?)\]\(.*?\)|`|\*\*", r"\1", match[0]) if match else ""


def documentation_section(doc: OperatorDoc | None) -> Section:
    if doc is None:
        return fixed("documentation", "Documentation", [])
    return fixed("documentation", f"Documentation of {doc.name}-{doc.version}", _rows(doc), is_open=False)


def _why_undocumented(node: Node) -> str:
    if find_schema(node.domain, node.op_type, NEWEST) is not None:
        return f"{node.op_type} does not exist yet at opset {node.graph.opsets.get(node.domain)}."
    if is_runtime_domain(node.domain) and find_spec("onnxruntime") is None:
        return f"For this operator's documentation, install ONNX Runtime: {install_command('onnxruntime')}"
    return f"No documentation is known for this operator of {domain_name(node.domain)}."


@lru_cache(maxsize=256)
def _rows(doc: OperatorDoc) -> tuple[Item, ...]:
    folds = (
        Fold("Inputs", [_parameter(found) for found in doc.inputs]),
        Fold("Outputs", [_parameter(found) for found in doc.outputs]),
        Fold("Attributes", [_attribute(found) for found in doc.attributes.values()]),
        Fold(
            "Types", [Prose([", ".join(map(_type_name, types))], name) for name, types in doc.types.items()]
        ),
    )
    origin = [] if doc.publisher == "ONNX" else [Notice(f"From {doc.publisher}.")]
    return (_prose(doc.text), *(fold for fold in folds if fold.items), *origin)


def _parameter(parameter: ParameterDoc) -> Prose:
    option = "" if parameter.option == "single" else f", {parameter.option}"
    return _prose(parameter.description, parameter.name, _type_name(parameter.type) + option)


def _attribute(attribute: AttributeDoc) -> Prose:
    note = attribute.type + (", required" if attribute.required else "")
    if attribute.default is not None:
        value = attribute.default.value
        text = f"[{', '.join(map(literal_text, value))}]" if isinstance(value, list) else literal_text(value)
        note += f", default {text}"
    return _prose(attribute.description, attribute.name, note)


def _prose(text: str, term: str = "", note: str = "") -> Prose:
    return Prose(markdown_tree(text, has_formulas=True), term, note)


def _type_name(name: str) -> str:
    """Convert the specification's `tensor(float)` to `float32`, the name used everywhere else."""
    return re.sub(r"\btensor\((\w+)\)", lambda found: _NUMPY_NAMES.get(found[1], found[1]), name)
