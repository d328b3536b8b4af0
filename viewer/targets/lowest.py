"""Finds the lowest opset in which each node, and so the model, could be written.

In case of doubt, the higher opset is reported.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from onnx import AttributeProto, defs

from viewer.formats.onnx import Source
from viewer.ir import Value
from viewer.ir.text import type_text
from viewer.ops.schemas import find_schema
from viewer.ops.signatures import Parameter, parameter_at, schema_spelling, signature
from viewer.shapes import Shapes
from viewer.targets.instances import ResolvedInstance, resolved_instances
from viewer.targets.meanings import RENAMED_INPUTS, REVIEWED_UP_TO, changed_meaning, is_rewritten

FLOOR = 7
"""Below this opset broadcasting works differently, and current runtimes guarantee no support."""


class OpsetRequirement(NamedTuple):
    instance: ResolvedInstance
    opset: int
    reason: str

    @property
    def is_certain(self) -> bool:
        """Tells whether the node surely needs this opset. If not, a lower one could not be proved to work."""
        return not re.search(r"\b(may|known|unknown|definition)\b", self.reason)


@dataclass(frozen=True)
class Lowest:
    declared: int | None
    opset: int | None
    """The lowest opset, or None if it cannot be determined."""
    needs: list[OpsetRequirement]
    """The requirements of the nodes that need more than FLOOR."""
    unknown: list[ResolvedInstance]
    """The standard domain's nodes that the installed onnx has no definition for."""


class ResolvedModel(NamedTuple):
    """What every way of judging needs to know about a model."""

    source: Source
    instances: list[ResolvedInstance]
    lowest: Lowest


def resolved_model(source: Source, shapes: Shapes) -> ResolvedModel:
    instances = resolved_instances(source, shapes)
    return ResolvedModel(source, instances, lowest_opset(instances, source.model.opsets.get("")))


def lowest_opset(instances: list[ResolvedInstance], declared: int | None) -> Lowest:
    needs, unknown, opsets = [], [], []
    for instance in instances:
        if instance.node.domain or instance.node.function:
            continue
        opset = instance.opset or 0
        schema = find_schema("", instance.node.op_type, opset) if opset <= defs.onnx_opset_version() else None
        if schema is None:
            unknown.append(instance)
            continue
        opsets.append(min(opset, FLOOR))
        if need := _need(instance, schema):
            needs.append(need)
    lowest = max([*opsets, *(need.opset for need in needs)], default=min(declared or FLOOR, FLOOR))
    return Lowest(declared, None if unknown or declared is None else lowest, needs, unknown)


def _need(instance: ResolvedInstance, own: defs.OpSchema) -> OpsetRequirement | None:
    schema = own
    while schema.since_version > FLOOR:
        older = find_schema("", own.name, schema.since_version - 1)
        if older is None:
            return OpsetRequirement(instance, schema.since_version, "it is new there")
        if older.deprecated and not schema.deprecated:
            return OpsetRequirement(instance, schema.since_version, "its earlier version was withdrawn")
        reason = (
            _signature(instance, own, older)
            or _attributes(instance, own, older)
            or changed_meaning(instance, schema.since_version)
            or _unreviewed(schema, older)
        )
        if reason:
            return OpsetRequirement(instance, schema.since_version, reason)
        schema = older
    return None


def _unreviewed(schema: defs.OpSchema, older: defs.OpSchema) -> str:
    if schema.since_version > REVIEWED_UP_TO and str(schema.doc).split() != str(older.doc).split():
        return "its definition changed there"
    return ""


def _signature(instance: ResolvedInstance, own: defs.OpSchema, older: defs.OpSchema) -> str:
    """Says which input or output the older version lacks or has with another type, or returns ""."""
    bound: dict[str, str | None] = {}
    sides: tuple[list[Value | None], ...] = (instance.inputs, instance.node.outputs)
    now, then = signature("", own.name, own.since_version), signature("", own.name, older.since_version)
    known = _known_variables(instance, sides, now)
    for side, values, parameters, old_parameters in zip(("input", "output"), sides, now, then, strict=True):
        for slot, old in enumerate(old_parameters):
            if old.is_required and (slot >= len(values) or values[slot] is None):
                return f"it leaves out the {_operand(side, old.name)}"
        for slot, value in enumerate(values):
            if value is None:
                continue
            if (parameter := parameter_at(parameters, slot)) is None:
                return f"it has more {side}s than are defined"
            if (place := parameter_at(old_parameters, slot)) is None:
                if reason := _without_place(instance, side, parameter.name, value, older):
                    return reason
                continue
            spelling = schema_spelling(instance.type_of(value)) or known.get(parameter.variable)
            if spelling is None and not parameter.types <= place.types:
                return "its types are not all known"
            if spelling is not None and spelling not in place.types and not is_rewritten(instance, spelling):
                return f"its {_operand(side, parameter.name)} is {_bare_type(instance, value)}"
            if place.variable and bound.setdefault(place.variable, spelling) != spelling and spelling:
                return f"its {_operand(side, parameter.name)} has a type of its own"
    return ""


def _operand(side: str, name: str) -> str:
    """Names an input or an output for a message. It avoids "input input", which many schemas would give."""
    return side if name.lower() in (side, f"{side}s") else f"{side} {name}"


def _known_variables(
    instance: ResolvedInstance, sides: tuple[list[Value | None], ...], defined: tuple[list[Parameter], ...]
) -> dict[str, str]:
    """Maps each type variable to its type, from the inputs and outputs whose types are known."""
    return {
        parameter.variable: spelling
        for values, parameters in zip(sides, defined, strict=True)
        for slot, value in enumerate(values)
        if (parameter := parameter_at(parameters, slot)) and parameter.variable
        if (spelling := schema_spelling(instance.type_of(value)))
    }


def _without_place(
    instance: ResolvedInstance, side: str, name: str, value: Value, older: defs.OpSchema
) -> str:
    """Says why the older version cannot express an input or an output that it lacks, or returns "".

    A constant input is fine if the older version has an attribute for it.
    """
    if side == "input":
        elements = instance.elements(value)
        if RENAMED_INPUTS.get((older.name, name), name) in older.attributes:
            return "" if elements is not None else f"its {_operand(side, name)} is not a constant"
        if (older.name, name) == ("Slice", "steps") and elements is not None and set(elements) == {1}:
            return ""
    return f"it uses the {_operand(side, name)}"


def _attributes(instance: ResolvedInstance, own: defs.OpSchema, older: defs.OpSchema) -> str:
    if own.name == "Constant":  # Each of its attributes can be written as a tensor.
        return ""
    defined, old_defined = own.attributes, older.attributes
    for name, given in instance.attributes().items():
        if name not in old_defined:
            is_default = name in defined and _same_value(given, defined[name].default_value)
            if not is_default and not is_rewritten(instance, name):
                return f"it sets {name}"
    return lacking_word(instance, own, older)


def lacking_word(instance: ResolvedInstance, own: defs.OpSchema, other: defs.OpSchema) -> str:
    """Names a mode of the node that the other version of its operator lacks, or returns ""."""
    for name, given in instance.attributes().items():
        if given.type == AttributeProto.STRING and name in own.attributes and name in other.attributes:
            word = given.s.decode(errors="replace")
            is_lacking = _mentions(own, name, word) and not _mentions(other, name, word)
            if is_lacking and not is_rewritten(instance, name):
                return f"its {name} is {word}"
    return ""


def _same_value(given: AttributeProto, default: AttributeProto) -> bool:
    fields = ("type", "i", "f", "s", "ints", "floats", "strings")
    return bool(default.type) and all(getattr(given, each) == getattr(default, each) for each in fields)


def _mentions(schema: defs.OpSchema, attribute: str, word: str) -> bool:
    """Tells whether an attribute's description has a word. Schemas list the allowed strings only there."""
    prose = schema.attributes[attribute].description
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", prose))


def _bare_type(instance: ResolvedInstance, value: Value) -> str:
    return re.sub(r"\[.*\]", "", type_text(instance.type_of(value)))
