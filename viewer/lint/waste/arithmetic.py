"""Detects constant arithmetic that is not safe to fold.

A runtime may keep float16 values in float32 between nodes, so a stored result can overflow or lose digits
where the computed one does not. Also, the processor aborts a program that divides an integer by 0, or the
smallest integer by -1.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from viewer.errors import FetchError, ViewerError
from viewer.formats.onnx import Source
from viewer.grouping.folding import stored_tensor
from viewer.ir import Node, Value
from viewer.ir.tensor import FEW_ELEMENTS
from viewer.shapes import Shapes
from viewer.tensors.elements import finish
from viewer.tensors.stored import stored_elements

_EXACT = frozenset(
    """Abs Ceil Clip Concat Constant ConstantOfShape DepthToSpace Expand EyeLike Flatten Floor Gather
    GatherElements GatherND Identity Max Min Neg OneHot Pad ReduceMax ReduceMin Relu Reshape Round Sign
    Slice SpaceToDepth Split Squeeze Tile Transpose Trilu Unsqueeze Where""".split()  # noqa: SIM905
)
"""Operators that never round."""
_CASTS = ("Cast", "CastLike")
_FUNCTIONS: dict[str, Any] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Sqrt": np.sqrt,
    "Reciprocal": np.reciprocal,
    "Neg": np.negative,
    "Identity": np.positive,
    "Cast": np.positive,
}
_HALF = np.finfo(np.float16)
_SMALLEST_INTEGERS = (-(2**31), -(2**63))


class Arithmetic:
    """Decides which constant nodes are safe to fold. Call `is_safe` on producers before their consumers."""

    def __init__(self, source: Source, shapes: Shapes) -> None:
        self._source, self._shapes = source, shapes
        self._computed: dict[Value, Any] = {}

    def is_safe(self, node: Node) -> bool:
        """Tell whether a node that reads only constants can be folded.

        If needed values are unknown, it cannot.
        """
        dtypes = {self._dtype(value) for value in node.outputs if value}
        try:
            if "float16" in dtypes:
                return self._fits_float16(node)
            if node.op_type in ("Div", "Mod") and any("int" in dtype for dtype in dtypes):
                return self._divides(node)
        except FetchError:
            raise
        except (ViewerError, ValueError, TypeError, KeyError):  # The numbers are missing, or do not fit.
            return node.op_type in _EXACT
        return True

    def _fits_float16(self, node: Node) -> bool:
        first = node.input(0)
        if node.op_type in _CASTS and self._dtype(first) not in ("float16", "bool", "int8", "uint8"):
            peak = max(
                (np.abs(each[np.isfinite(each)]).max(initial=0) for each in self._floats(first)), default=0
            )
            if peak and not float(_HALF.smallest_normal) <= peak <= float(_HALF.max):
                return False
        is_exact = self._compute(node)
        return is_exact or node.op_type in _EXACT or node.op_type in _CASTS

    def _compute(self, node: Node) -> bool:
        """Compute a node's result if it is small, and tell whether float16 holds that result without
        rounding.
        """
        function, operands = _FUNCTIONS.get(node.op_type), [self._small(each) for each in node.inputs]
        if not function or len(operands) != function.nin or any(each is None for each in operands):
            return False
        with np.errstate(all="ignore"):
            result = np.asarray(function(*operands))
            is_exact = bool(np.array_equal(result, result.astype(np.float16)))
        if is_exact and result.size <= FEW_ELEMENTS and node.outputs[0]:
            self._computed[node.outputs[0]] = result
        return is_exact

    def _small(self, value: Value | None) -> Any:
        if value is None or value in self._computed:
            return value and self._computed[value]
        tensor = stored_tensor(value)
        if tensor is None or not 0 < tensor.count <= FEW_ELEMENTS:
            return None
        return np.concatenate(list(self._floats(value))).reshape(tensor.shape)

    def _divides(self, node: Node) -> bool:
        dividend, divisor = node.inputs
        if self._has(divisor, (0,)):
            return False
        return not (self._has(divisor, (-1,)) and self._has(dividend, _SMALLEST_INTEGERS))

    def _has(self, value: Value | None, numbers: tuple[int, ...]) -> bool:
        if value and (contents := self._shapes.contents(value)) is not None and None not in contents:
            return any(number in contents for number in numbers)
        return any(np.isin(chunk, numbers).any() for chunk in self._chunks(value))

    def _floats(self, value: Value | None) -> Iterator[Any]:
        return (np.asarray(chunk, np.float64) for chunk in self._chunks(value))

    def _chunks(self, value: Value | None) -> Iterator[Any]:
        node = value.producer if value else None
        listed = node.attributes[0] if node and node.is_constant and node.attributes else None
        if value and (held := stored_tensor(value) or listed):
            elements = stored_elements(self._source, held)
            finish(elements.prepare())
            yield from (chunk for _, chunk in elements.chunks())
        elif value and (contents := self._shapes.contents(value)) is not None:
            yield np.array(contents, np.int64)
        else:
            raise ValueError("It is computed.")

    def _dtype(self, value: Value | None) -> str:
        known = self._shapes.of(value) if value else None
        return (known and known.dtype) or ""
