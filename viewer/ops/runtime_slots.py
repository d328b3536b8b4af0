"""Parameter names of ONNX Runtime's operators.

They come from a table, because importing ONNX Runtime would delay the first picture.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

TABLE = Path(__file__).with_suffix(".tsv")
"""Domain, operator, inputs and outputs. `python -m scripts.runtime_slots` rewrites it."""
VARIADIC = "..."


def runtime_parameters(domain: str, op_type: str, *, is_input: bool) -> tuple[list[str], bool]:
    """Return an operator's parameter names, and whether the last one is variadic."""
    names = _table().get((domain, op_type), ("", ""))[not is_input]
    return names.removesuffix(VARIADIC).split(",") if names else [], names.endswith(VARIADIC)


@cache
def _table() -> dict[tuple[str, str], tuple[str, str]]:
    rows = (line.split("\t") for line in TABLE.read_text("utf-8").splitlines())
    return {(domain, op_type): (inputs, outputs) for domain, op_type, inputs, outputs in rows}
