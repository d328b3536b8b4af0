"""Rewrites the table of ONNX Runtime's parameter names. Run: .venv/bin/python -m scripts.runtime_slots"""

from typing import Any

from viewer.ops.docs import is_runtime_domain, runtime_schemas
from viewer.ops.runtime_slots import TABLE, VARIADIC
from viewer.ops.schemas import NEWEST, find_schema


def _names(parameters: list[Any]) -> str:
    is_variadic = bool(parameters) and parameters[-1].option.name == "Variadic"
    return ",".join(parameter.name for parameter in parameters) + VARIADIC * is_variadic


def main() -> None:
    lines = []
    for (domain, name), schemas in sorted(runtime_schemas().items()):
        forms = {(_names(schema.inputs), _names(schema.outputs)) for schema in schemas}
        is_its_own = is_runtime_domain(domain) if domain else find_schema("", name, NEWEST) is None
        # The table knows no versions, so it leaves out an operator whose names depend on one.
        if is_its_own and len(forms) == 1 and "internal" not in domain:
            lines.append("\t".join((domain, name, *forms.pop())) + "\n")
    TABLE.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
