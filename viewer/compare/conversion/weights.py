"""Compares the constants of matched steps, after undoing layouts and applying scales and shifts."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from viewer.compare.conversion.constants import Constants, Numbers, Unreadable
from viewer.compare.conversion.operators import is_blocked, skip_bias
from viewer.compare.conversion.result import Verdict, WeightPair
from viewer.compare.conversion.steps import AFFINE, ARITHMETIC, LINEAR, Step
from viewer.ir import Node, Value
from viewer.tensors.elements import CHUNK, Array

_UNKNOWN_SCALE = "Its quantisation parameters are not known."
_BLOCKS = (4, 8, 16)
_ONE, _ZERO = Numbers(np.ones(1, np.float32)), Numbers(np.zeros(1, np.float32))


class Term(NamedTuple):
    """One quantity of a step, such as its weight or its total bias."""

    node: Node
    operands: Sequence[Value]
    read: Callable[[], Numbers]
    is_blocked: bool = False


class Weights:
    """The terms of one model's steps."""

    def __init__(self, constants: Constants) -> None:
        self.constants, self._side = constants, constants.side

    def kernel(self, step: Step) -> tuple[int, Value] | None:
        """Return the slot and the value of the weight of a convolution or a matrix product."""
        return (
            next(iter(self._operands(step)), None) if step.kind in LINEAR and len(step.inputs) == 1 else None
        )

    def kernel_shape(self, step: Step) -> tuple[int, ...] | None:
        kernel = self.kernel(step)
        dtype, shape = self.constants.stored_type(kernel[1]) if kernel else ("", ())
        return shape if dtype else None

    def terms(self, step: Step) -> list[Term]:
        """List a linear or affine step's factor and then its shift, or any other step's real constants."""
        if step.kind not in (*LINEAR, AFFINE):
            return self.operand_terms(step)
        node = step.nodes[0]
        own = [value for _, value in self._operands(step)] if step.kind in LINEAR else []
        has_kernel = self.kernel(step) is not None
        scales, shifts = own[:has_kernel], own[has_kernel:]
        for each in step.affine:
            operator, operands = self._side.operator(each), self._affine_operands(each)
            if operator == "BatchNormalization":
                scales, shifts = scales + operands[::3], shifts + operands[1:3]
            elif operator == "Conv":
                scales, shifts = scales + operands[:1], shifts + operands[1:]
            else:
                (shifts if operator in ("Add", "Sub") else scales).extend(operands)
        return [
            Term(node, scales, partial(self._factor, step), is_blocked(node)),
            Term(node, shifts, lambda: self._affine(step)[1], is_blocked(node)),
        ]

    def operand_terms(self, step: Step) -> list[Term]:
        held = [(step.nodes[0], value) for value in step.constants]
        held += [(node, value) for node in step.affine for value in self._affine_operands(node)]
        return [
            Term(node, [value], partial(self.constants.read, value))
            for node, value in held
            if self.constants.is_real(value)
        ]

    def count_factor(self, steps: list[Step], factor: float) -> int:
        """Count the nodes that multiply by a number, or divide by its inverse."""
        count = 0
        for node in (node for step in steps for node in step.affine):
            with suppress(Unreadable, ValueError, IndexError):
                ((operator, operand),) = self._operations(node)
                if operator in ("Mul", "Div") and operand.array.size == 1:
                    wanted = factor if operator == "Mul" else 1 / factor
                    count += math.isclose(operand.array.item(), wanted, rel_tol=2e-3)
        return count

    def scalar(self, step: Step) -> float:
        """Return the one number by which a step without a weight multiplies, or NaN if it does more."""
        with suppress(Unreadable, ValueError, IndexError):
            scale, shift = self._affine(step)
            if self.kernel(step) is None and scale.array.size == 1 and not shift.array.any():
                return float(scale.array.item())
        return math.nan

    def _operands(self, step: Step) -> list[tuple[int, Value]]:
        node = step.nodes[0]
        slots = {*self._side.dialect.weight_slots(node)}
        if node.input(0) not in self._side.data and step.kind == "MatMul":
            slots.add(0)
        found = ((slot, node.input(slot)) for slot in sorted(slots))
        return [(slot, value) for slot, value in found if value and value not in self._side.data]

    def _affine_operands(self, node: Node) -> list[Value]:
        operands = node.inputs[:2] if self._side.operator(node) in ARITHMETIC else node.inputs
        found = [value for value in operands if value and value not in self._side.data]
        return found or list(filter(None, [skip_bias(node)]))

    def _read(self, value: Value) -> Numbers:
        found = self.constants.read(value)
        is_vector = found.array.size == max(found.array.shape, default=1)
        return replace(found, array=found.array.ravel() if is_vector else found.array, is_integer=False)

    def _affine(self, step: Step) -> tuple[Numbers, Numbers]:
        """Return the scale and the shift that a step applies to its product, or to its input."""
        scale, shift = _ONE, _ZERO
        if step.kind in LINEAR:
            node = step.nodes[0]
            if step.kind == "MatMul":
                scale = _number(node.setting("alpha", 1))
            for _, bias in self._operands(step)[self.kernel(step) is not None :][:1]:
                if self.constants.read(bias).is_integer:
                    raise Unreadable(_UNKNOWN_SCALE)
                shift = self._read(bias).combined("Mul", _number(node.setting("beta", 1)))
        for node in step.affine:
            for operator, operand in self._operations(node):
                if operator in ("Mul", "Div"):
                    scale = _applied(scale, operator, operand)
                shift = _applied(shift, operator, operand)
        return scale, shift

    def _operations(self, node: Node) -> list[tuple[str, Numbers]]:
        operator, operands = self._side.operator(node), [*map(self._read, self._affine_operands(node))]
        if operator == "BatchNormalization":
            gamma, beta, mean, variance = operands
            deviation = replace(variance, array=np.sqrt(variance.array + node.setting("epsilon", 1e-5)))
            return [("Sub", mean), ("Div", deviation), ("Mul", gamma), ("Add", beta)]
        if operator == "Conv":
            return list(zip(("Mul", "Add"), operands, strict=False))
        if operator == "Sub" and node.input(0) not in self._side.data:
            return [("Mul", _number(-1)), ("Add", operands[0])]
        return [(operator, operands[0])]

    def _factor(self, step: Step) -> Numbers:
        scale, kernel = self._affine(step)[0], self.kernel(step)
        if kernel is None:
            return scale
        found = self.constants.read(kernel[1])
        if axes := self._side.dialect.weight_axes(step.nodes[0], kernel[0]):
            found = replace(found, array=found.array.transpose(axes))
        if scale.array.size > 1:
            shape = [1] * found.array.ndim
            if step.kind == "Conv" and found.array.shape[0] != scale.array.size:
                shape[:2] = found.array.shape[:2]  # The groups have an axis of their own.
            else:
                shape[{"Conv": 0, "ConvTranspose": 1, "MatMul": -1}[step.kind]] = -1
            scale = replace(scale, array=scale.array.reshape(shape))
        return found.combined("Mul", scale)


def _number(number: float) -> Numbers:
    return Numbers(np.full(1, number, np.float32))


def _applied(total: Numbers, operator: str, operand: Numbers) -> Numbers:
    is_first = (total is _ZERO and operator == "Add") or (operator == "Mul" and (total.array == 1).all())
    if total is _ZERO and operator in ("Mul", "Div"):
        return total
    return operand if is_first else total.combined(operator, operand)


def may_be_stored_as(source: tuple[int, ...], converted: tuple[int, ...], blocked: bool) -> bool:
    """Tell whether a weight of one shape may have become one of the other."""
    if blocked and len(source) == len(converted):
        pairs = zip(source, converted, strict=True)
        return all(b in (a, *(-(-a // block) * block for block in _BLOCKS)) for a, b in pairs)
    return math.prod(source) == math.prod(converted)


def compare_terms(source: Weights, converted: Weights, before: Term, after: Term) -> WeightPair:
    sides = (source.constants, before), (converted.constants, after)
    stored = [tuple(side.stored(value) or value for value in term.operands) for side, term in sides]
    types = [side.stored_type(term.operands[0])[0] if term.operands else "" for side, term in sides]
    pair = WeightPair(stored[0], stored[1], before.node, after.node, types[0], types[1], "unknown")
    try:
        with np.errstate(all="ignore"):
            a, b = before.read(), after.read()
            verdict, difference = _compare(a, b, after.is_blocked)
            factor = _common_factor(a, b) if verdict == "differs" else None
    except Unreadable as error:
        return pair._replace(problem=str(error))
    except (ValueError, TypeError, IndexError):
        return pair._replace(problem="Its layout is not known.")
    return pair._replace(verdict=verdict, max_difference=difference, factor=factor)


def compare_regions(source: Weights, converted: Weights, *regions: list[Step]) -> list[WeightPair]:
    """Pair the weights of two rewritten regions by size and order, and compare them."""
    by_size: dict[int, tuple[list[Term], list[Term]]] = defaultdict(lambda: ([], []))
    for side, (weights, steps) in enumerate(zip((source, converted), regions, strict=True)):
        for term in (term for step in steps for term in weights.operand_terms(step)):
            by_size[math.prod(weights.constants.stored_type(term.operands[0])[1])][side].append(term)
    found = []
    for size, (before, after) in by_size.items():
        if size > 1 and len(before) == len(after):
            found += [compare_terms(source, converted, a, b) for a, b in zip(before, after, strict=True)]
    # In another formula, other numbers prove nothing, unless a weight beside them was kept.
    return found if any(each.verdict in ("equal", "rounded") for each in found) else []


def _common_factor(before: Numbers, after: Numbers) -> float | None:
    a, b = before.array.ravel(), after.array.ravel()
    if not 1 < a.size == b.size:
        return None
    at = np.abs(a).argmax()
    factor, relative = float(b[at] / a[at]), 2 * (before.relative + after.relative) + 1e-6
    is_beyond = _distance(a * factor, b, relative, before.absolute + after.absolute)[0]
    return factor if math.isfinite(factor) and not is_beyond else None


def _compare(before: Numbers, after: Numbers, blocked: bool) -> tuple[Verdict, float | None]:
    if before.is_integer != after.is_integer:
        raise Unreadable(_UNKNOWN_SCALE)
    a, b = before.array, after.array
    if 1 in (a.size, b.size) and not (blocked and a.size > 1):
        a, b = np.broadcast_arrays(a.ravel(), b.ravel())
    limits = before.relative + after.relative, before.absolute + after.absolute
    layouts = _unblocked(b, a.shape) if blocked and a.size <= b.size and b.size > 1 else [b]
    results = [_distance(a, each, *limits) for each in layouts if each.size == a.size]
    if blocked and b.size == 1:
        results = [_distance(a, np.broadcast_to(b, a.shape), *limits)]
    if not results:
        raise Unreadable("Its layout is not known.")
    is_beyond, difference = min(results)
    if not is_beyond:
        return "rounded" if difference else "equal", difference
    if a.size == b.size and not _distance(np.sort(a, None), np.sort(b, None), *limits)[0]:
        return "reordered", None
    return "differs", difference if math.isfinite(difference) else None


def _unblocked(array: Array, shape: tuple[int, ...]) -> Iterator[Array]:
    """Yield a padded NCHWc weight as OIHW for each block size, since the file does not record the size."""
    crop = tuple(map(slice, shape))
    if array.ndim != 4:
        yield array[crop]
        return
    outputs, inputs, height, width = array.shape
    for block in _BLOCKS:
        for inner in (block, 1):
            if outputs % block == inputs % inner == 0:
                blocks = array.reshape(outputs // block, inputs // inner, height, width, inner, block)
                yield blocks.transpose(0, 5, 1, 4, 2, 3).reshape(array.shape)[crop]


def _distance(a: Array, b: Array, relative: float, absolute: float) -> tuple[bool, float]:
    """Tell whether an element differs by more than is allowed, and return the largest difference."""
    a, b, is_beyond, largest = a.ravel(), b.ravel(), False, 0.0
    for start in range(0, a.size, CHUNK):
        x, y = a[start : start + CHUNK], b[start : start + CHUNK]
        if not np.array_equal(x, y):
            gaps = np.abs(x - y)
            if not np.isfinite(gaps).all():
                is_same = (x == y) | (np.isnan(x) & np.isnan(y))
                x, gaps = np.where(np.isfinite(x), x, 0), np.where(np.isfinite(gaps), gaps, np.inf)
                gaps[is_same] = 0
            is_beyond |= bool((gaps > np.abs(x) * relative + absolute).any())
            largest = max(largest, float(gaps.max()))
    return is_beyond, largest
