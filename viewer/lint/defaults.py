"""Initializers that are also listed as inputs, which a runtime may therefore not treat as constants."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.ir import Model, Value
from viewer.ir.text import counted
from viewer.lint.finding import Finding, found
from viewer.shapes.calls import constant_tensor


def initializer_inputs(model: Model) -> list[Value]:
    """An input that is declared with other dims than its default has is meant to be fed, and is left out."""
    return [value for value in model.main.inputs if value.is_input and constant_tensor(value)]


def default_findings(model: Model) -> Iterator[Finding]:
    values = initializer_inputs(model)
    if any(value.uses for value in values):
        message = (
            f"The inputs include {counted(len(values), 'initializer')}. A caller may override such a value, "
            "which blocks constant folding and other optimisations."
        )
        yield found("initializer-input", message, *values)
