"""Reports operands that do not fit their node, and declared types that contradict the inferred ones."""

from __future__ import annotations

from collections.abc import Iterator

from onnx import defs

from viewer.ir import CallStack, Model, Node, Value, ValueType
from viewer.ir.text import shape_text, type_text
from viewer.lint.checker import plain_words
from viewer.lint.finding import Finding, found, quoted
from viewer.lint.misfits import Misfit
from viewer.lint.operators import schema_in_force
from viewer.ops import input_names
from viewer.ops.signatures import SCHEMA_DTYPES, schema_spelling, signature
from viewer.shapes import Shapes
from viewer.shapes.merge import contradicts, tensor_type

_MOST_OPERANDS = 6
_MOST_NAMED = 20


def conflict_findings(model: Model, shapes: Shapes, misfits: list[Misfit]) -> Iterator[Finding]:
    """Report type errors, the failures in `shapes`, and `misfits`. An error means that every run fails."""
    mistyped = set()
    for graph in model.main.with_nested():
        for node in graph.nodes:
            if problem := _type_problem(node, model, shapes):
                mistyped.add(node)
                yield found("type-conflict", f"{node.op_type}: {problem} {_operands(node, (), shapes)}", node)
    failures = {(each.node, each.calls): each for each in misfits}
    failures.update({(each.node, each.calls): Misfit(*each) for each in shapes.failures})
    for node, calls, message, is_certain in failures.values():
        if node not in mistyped:
            is_type = "element type" in message or "inconsistent type" in message
            text = f"{node.op_type}: {plain_words(message)} {_operands(node, calls, shapes)}"
            text = text.rstrip() + ("" if is_certain else " A run fails if it takes this branch.")
            rule = "type-conflict" if is_type else "shape-conflict"
            yield found(rule, text, node, calls=calls, severity=None if is_certain else "warning")


def _operands(node: Node, calls: CallStack, shapes: Shapes) -> str:
    described = []
    for slot, (name, value) in enumerate(zip(input_names(node), node.inputs, strict=True)):
        if value is not None:
            contents = shapes.contents(value, calls)
            holding = f" = {shape_text(contents)}" if contents and len(contents) <= 8 else ""
            described.append(f"{name or f'input {slot}'} is {type_text(shapes.of(value, calls))}{holding}")
    more = ", …" if len(described) > _MOST_OPERANDS else "."
    return f"Here {', '.join(described[:_MOST_OPERANDS])}{more}" if described else ""


def _type_problem(node: Node, model: Model, shapes: Shapes) -> str:
    schema: defs.OpSchema | None = schema_in_force(node, model) if node.inputs else None
    if schema is None or len(node.inputs) > schema.max_input:
        return ""
    parameters = signature(node.domain, node.op_type, schema.since_version)[0]
    bound: dict[str, tuple[int, str]] = {}
    for slot, value in enumerate(node.inputs if parameters else ()):
        known = shapes.of(value) if value else None
        if known is None or known.kind != "tensor" or known.dtype is None:
            continue
        parameter = parameters[min(slot, len(parameters) - 1)]
        opset = node.graph.opsets.get(node.domain, 1)
        # An opset that is newer than the installed onnx may take more types.
        if schema_spelling(known) not in parameter.types and (
            node.domain or opset <= defs.onnx_opset_version()
        ):
            allowed = (dtype for spelling, dtype in SCHEMA_DTYPES.items() if spelling in parameter.types)
            takes = ", ".join(allowed) or "no plain tensor"
            return f"At opset {opset}, {input_names(node)[slot]} cannot be {known.dtype}: it takes {takes}."
        first, dtype = bound.setdefault(parameter.variable, (slot, known.dtype))
        if parameter.variable and dtype != known.dtype:
            return f"{input_names(node)[first]} and {input_names(node)[slot]} must have one element type."
    return ""


def stale_findings(model: Model, shapes: Shapes) -> Iterator[Finding]:
    """Report declared types that contradict the inferred ones. `shapes` must have no shape overrides."""
    stale = dict.fromkeys(shapes.conflicts)
    for value in model.main.values:
        if value.declared is not None and _is_stale(value, shapes):
            stale[value] = None
    outputs = set(model.main.outputs)
    unnamed: dict[str, list[Value]] = {}
    named = dict.fromkeys(("stale-type", "stale-shape"), 0)
    for value in sorted(stale, key=lambda value: (value not in outputs, value.index)):
        actual = tensor_type(value.initializer) if value.initializer else shapes.of(value)
        rule = "stale-type" if _differ_in_type(value.declared, actual) else "stale-shape"
        named[rule] += 1
        if named[rule] > _MOST_NAMED:
            unnamed.setdefault(rule, []).append(value)
            continue
        message = (
            f"{'The output ' if value in outputs else ''}{quoted(value.name)} is declared "
            f"{type_text(value.declared)}, but is {type_text(actual)}."
        )
        yield found(rule, message, value, *filter(None, [value.producer]))
    for rule, values in unnamed.items():
        producers = [value.producer for value in values if value.producer]
        yield found(rule, f"The same goes for {len(values):,} more.", *values, *producers)


def _is_stale(value: Value, shapes: Shapes) -> bool:
    """Find conflicts that inference ignores: a weight's declared type, or a number for a dynamic dim."""
    if value.initializer is not None:
        return contradicts(tensor_type(value.initializer), value.declared)
    actual = shapes.of(value) if value.producer else None
    if actual is None or value.declared is None:
        return False
    pairs = zip(actual.shape or (), value.declared.shape or (), strict=False)
    return any(isinstance(real, str) and isinstance(declared, int) for real, declared in pairs)


def _differ_in_type(one: ValueType | None, other: ValueType | None) -> bool:
    while one is not None and other is not None:
        if one.kind.removeprefix("sparse_") != other.kind.removeprefix("sparse_"):
            return True
        if one.dtype and other.dtype and one.dtype != other.dtype:
            return True
        one, other = one.element, other.element
    return False
