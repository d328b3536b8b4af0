"""Generates one Python function for the model, and one for each of its graphs and functions."""

from __future__ import annotations

from typing import Any

from onnx import FunctionProto, GraphProto, ModelProto

from viewer.export.script.calls import Call, optional
from viewer.export.script.code import Bracketed, Code, call, lines, listed, prefixed
from viewer.export.script.generator import ModelGenerator

_ABOUT_MODEL = ("ir_version", "producer_name", "producer_version", "domain", "model_version", "doc_string")
_WHEN_EMPTY = ('""', "TensorProto.DEFAULT")
_FEWEST_FOR_A_LOOP = 3


def functions(generator: ModelGenerator, model: ModelProto) -> list[str]:
    written = [_model(generator, model)]
    while generator.pending:
        name, graph = generator.pending.popleft()
        body = _Body(generator, graph, name)
        written.append(_graph(body, graph) if isinstance(graph, GraphProto) else _function(body, graph))
    if generator.metadata:
        notes = (prefixed(f"{number}: ", each) for number, each in enumerate(generator.metadata, 1))
        written.append("\n".join(lines(Bracketed("METADATA = {", notes, "}"), "")))
    return written


class _Body:
    def __init__(self, generator: ModelGenerator, message: Any, name: str) -> None:
        self.generator, self._message = generator, message
        self._lines = [f"def {name}() -> onnx.{message.DESCRIPTOR.name}:"]
        self.sets: list[str] = []

    def argument(self, field: str, fallback: str = '""') -> Code:
        """Return the code for a required argument, or `fallback` if no literal can express it."""
        code = self.generator.value(self._message, field)
        if code is not None or fallback == '""':
            self.sets.append(field)
        return fallback if code is None else code

    def variable(self, field: str, name: str) -> str:
        """Assign a repeated field to a variable. An empty field that all its items have is set in a loop."""
        self.sets.append(field)
        calls = [self.generator.call_for(each) for each in getattr(self._message, field)]
        if not calls:
            return "[]"
        common = {
            key: code
            for key, code in calls[0].amendments.items()
            if code in _WHEN_EMPTY
            and len(calls) >= _FEWEST_FOR_A_LOOP
            and all(each.amendments.get(key) == code for each in calls)
        }
        for each in calls:
            each.amendments = {key: code for key, code in each.amendments.items() if key not in common}
        self._lines += lines(prefixed(f"{name} = ", listed(each.whole() for each in calls)), spread=True)
        if common:
            self._lines.append(f"    for each in {name}:")
            self._lines += (f"        each.{key} = {code}" for key, code in common.items())
        return name

    def variables(self, **names: str) -> dict[str, Code]:
        """Assign each non-empty repeated field to a variable, and return them as keyword arguments."""
        return {
            field: self.variable(field, name)
            for field, name in names.items()
            if getattr(self._message, field)
        }

    def optional(self, *fields: str, empty: bool = False) -> dict[str, Code]:
        keywords = optional(self.generator, self._message, fields, empty=empty)
        self.sets += keywords
        return keywords

    def returning(self, code: Code) -> str:
        made = self.generator.complete(self._message, Call(code, self.sets))
        return "\n".join([*self._lines, *lines(prefixed("return ", made.whole()))])


def _model(generator: ModelGenerator, model: ModelProto) -> str:
    body = _Body(generator, model, "build_model")
    graph = generator.later(model.graph, "main_graph")
    keywords = {"opset_imports": body.argument("opset_import", "[]")}
    keywords |= body.optional(*_ABOUT_MODEL, empty=True) | body.optional("functions")
    body.sets += ["graph", "ir_version"]
    return body.returning(call("helper.make_model", graph, **keywords))


def _graph(body: _Body, graph: GraphProto) -> str:
    inputs, outputs = body.variable("input", "inputs"), body.variable("output", "outputs")
    nodes = body.variable("node", "nodes")
    keywords = body.variables(
        initializer="initializers", sparse_initializer="sparse", value_info="value_info"
    )
    keywords |= body.optional("doc_string")
    name = body.argument("name")
    return body.returning(call("helper.make_graph", nodes, name, inputs, outputs, **keywords))


def _function(body: _Body, function: FunctionProto) -> str:
    arguments = [body.argument("domain"), body.argument("name")]
    arguments += [body.argument("input", "[]"), body.argument("output", "[]")]
    arguments += [body.variable("node", "nodes"), body.argument("opset_import", "[]")]
    renamed = {"attribute": "attributes", "attribute_proto": "attribute_protos"}
    keywords = {renamed[name]: code for name, code in body.optional(*renamed).items()}
    keywords |= body.optional("doc_string") | body.optional("overload", empty=True)
    keywords |= body.variables(value_info="value_info")
    return body.returning(call("helper.make_function", *arguments, **keywords))
