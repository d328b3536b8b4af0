"""Builds a node from an operator and attributes that the user gives."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from onnx import FunctionProto, NodeProto, checker, defs, helper

from viewer.edit.changes import naming
from viewer.edit.changes.attributes import put_value
from viewer.edit.changes.change import refusal
from viewer.edit.draft import Draft
from viewer.ir import Graph, Model
from viewer.ops.schemas import NEWEST, find_schema

_STANDARD_DOMAINS = ("", "ai.onnx.ml")


def new_node(
    draft: Draft, graph: Graph, op_type: str, domain: str, attributes: Mapping[str, Any]
) -> tuple[NodeProto, defs.OpSchema | None]:
    """Return a node for `graph` that has no inputs or outputs yet, and its schema. Import its domain.

    `attributes` has values as `SetAttribute` takes them, by NAME or NAME:TYPE.
    """
    if not op_type:
        raise refusal("The new node needs an operator, such as Relu.")
    domain = "" if domain == "ai.onnx" else domain
    opset = _import_domain(draft, graph, domain)
    function = called_function(draft.source.model, op_type, domain)
    if function is not None and graph.top.kind == "function" and _calls(function, graph.top):
        raise refusal(f"The function {graph.top.name} would call itself, which ONNX does not allow.")
    schema = None if function else _schema(op_type, domain, opset)
    node = NodeProto(op_type=op_type, domain=domain or None)
    for key, value in attributes.items():
        name, _, stated = key.partition(":")
        kind, title = stated or None, f"{name} of {op_type}"
        if not name or any(each.name == name for each in node.attribute):
            raise refusal(f"Each attribute of {op_type} needs a name of its own.")
        if schema is not None:
            if name not in schema.attributes:
                raise naming.unknown(f"{op_type} of opset {opset} has no attribute", name, schema.attributes)
            kind = str(schema.attributes[name].type).rpartition(".")[2].lower()
            if stated not in ("", kind):
                raise refusal(f"The attribute {title} must be {kind}, not {stated}.")
        elif function is not None:
            if name not in function.parameters:
                raise naming.unknown(f"The function {op_type} has no attribute", name, function.parameters)
            nodes = (each for body in function.with_nested() for each in body.nodes)
            kind = kind or next((a.type for n in nodes for a in n.attributes if a.reference == name), None)
        put_value(node.attribute.add(name=name), kind, value, title)
    given = {each.name for each in node.attribute}
    for name, attribute in schema.attributes.items() if schema else ():
        if attribute.required and name not in given:
            raise refusal(f"{op_type} requires the attribute {name}. Give it as {name}=VALUE.")
    return node, schema


def check_operands(node: NodeProto, schema: defs.OpSchema | None) -> None:
    """Raise an error unless a finished node has the inputs and outputs that its operator takes."""
    if schema is None:
        return
    if not schema.min_input <= len(node.input) <= schema.max_input:
        names = naming.listed([each.name for each in schema.inputs]) or "none"
        raise refusal(f"The inputs of {node.op_type} are {names}, but the node would have {len(node.input)}.")
    context = checker.C.CheckerContext()
    context.ir_version = checker.DEFAULT_CONTEXT.ir_version
    context.opset_imports = {schema.domain: schema.since_version}
    try:
        checker.check_node(node, context)
    except checker.ValidationError as error:
        raise refusal(f"That is not a valid {node.op_type} node: {str(error).splitlines()[0]}") from None


def called_function(model: Model, op_type: str, domain: str) -> Graph | None:
    functions = (graph for graph in model.graphs if graph.kind == "function" and not graph.overload)
    return next((each for each in functions if (each.domain, each.name) == (domain, op_type)), None)


def _calls(function: Graph, target: Graph) -> bool:
    reached = [function]
    for each in reached:
        called = {node.function for graph in each.with_nested() for node in graph.nodes if node.function}
        reached += called.difference(reached)
    return target in reached


def _schema(op_type: str, domain: str, opset: int) -> defs.OpSchema | None:
    schema = find_schema(domain, op_type, opset)
    if schema is not None and schema.deprecated:
        raise refusal(f"{op_type} is deprecated in opset {opset}. Use another operator.")
    if schema is not None or domain not in _STANDARD_DOMAINS:
        return schema
    if newest := find_schema(domain, op_type, NEWEST):
        first = next(at for at in range(1, newest.since_version + 1) if find_schema(domain, op_type, at))
        raise refusal(
            f"{op_type} exists from opset {first}, but the model has opset {opset}. Convert the opset first."
        )
    names = sorted(each.name for each in defs.get_all_schemas() if each.domain == domain)
    lead = "A custom operator needs a domain of its own, and there is no standard operator"
    raise naming.unknown(lead, op_type, names)


def _import_domain(draft: Draft, graph: Graph, domain: str) -> int:
    """Import a domain into the model and the graph's function, and return its version there."""
    version = draft.source.model.opsets.get(domain)
    if version is None:
        standard = graph.opsets.get("", 0)
        release = next((row for row in helper.VERSION_TABLE if row[2] >= standard), helper.VERSION_TABLE[-1])
        version = {"": defs.onnx_opset_version(), "ai.onnx.ml": release[3]}.get(domain, 1)
    version = graph.opsets.get(domain, version)
    top, spellings = draft.graph_proto(graph.top), (domain, domain or "ai.onnx")
    for imports in draft.proto.opset_import, *([top.opset_import] if isinstance(top, FunctionProto) else []):
        if not any(each.domain in spellings for each in imports):
            imports.add(domain=domain, version=version)
    return version
