"""The value of a dim's formula, worked out without the product's own algebra."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

_BINARY: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: Fraction,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "floor": math.floor,
    "ceil": math.ceil,
    "ceiling": math.ceil,
    "mod": operator.mod,
    "abs": abs,
}


def evaluate(formula: str, sizes: Mapping[str, int]) -> int | Fraction | None:
    """None when it is not a formula in these names alone. A name may hold any character."""
    if formula in sizes:
        return sizes[formula]
    if sizes:
        names = "|".join(map(re.escape, sorted(sizes, key=len, reverse=True)))
        formula = re.sub(rf"(?<![\w.])(?:{names})(?![\w.])", lambda name: f"({sizes[name[0]]})", formula)
    formula = formula.translate({ord("×"): "*", ord("·"): "*", ord("−"): "-", ord("^"): "**"})
    try:
        return _value(ast.parse(formula.strip(), mode="eval").body)
    except (SyntaxError, LookupError, ZeroDivisionError):
        return None


def _value(node: ast.expr) -> int | Fraction:
    result: int | Fraction
    match node:
        case ast.Constant(int(number)):
            result = number
        case ast.UnaryOp(ast.USub(), operand):
            result = -_value(operand)
        case ast.BinOp(left, sign, right):
            result = _BINARY[type(sign)](_value(left), _value(right))
        case ast.Call(ast.Name(name), arguments):
            result = _FUNCTIONS[name.lower()](*map(_value, arguments))
        case _:
            raise LookupError
    return result
