"""Reports initializers that are also listed as inputs, which a runtime cannot treat as constants."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.ir import Model, Value
from viewer.ir.constants import constant_tensor
from viewer.ir.text import counted
from viewer.lint.finding import Finding, found


def initializer_inputs(model: Model) -> list[Value]:
    """List the inputs that have a default.

    One declared with another shape is a real input and is left out.
    """
    return [
        value
        for value in model.main.inputs
        if value.is_input and constant_tensor(value, defaults="fixed_shape")
    ]


def default_findings(model: Model) -> Iterator[Finding]:
    values = initializer_inputs(model)
    if any(value.uses for value in values):
        message = (
            f"The inputs include {counted(len(values), 'initializer')}. A caller may override such a value, "
            "which blocks constant folding and other optimisations."
        )
        yield found("initializer-input", message, *values)
