"""Collects what every node requires of the input dims, as equalities and bounds on formulas."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from typing import Any, Literal, NamedTuple, TypeGuard

import numpy as np

from viewer.formats.onnx import Source
from viewer.ir import Node, Value
from viewer.ir.collector import collector_paused
from viewer.ir.constants import skip_copies
from viewer.ir.sizes import Sizes
from viewer.shapes import indices  # noqa: F401 - The import adds its checks to CHECKS.
from viewer.shapes.comparisons import only_size
from viewer.shapes.facts import Fact
from viewer.shapes.formula import Atom, Formula, Size, from_data, lowest, newest, product
from viewer.shapes.notation import parsed
from viewer.shapes.operators import Bound, InferenceResult
from viewer.shapes.requirements import BROADCASTING, CHECKS, required
from viewer.shapes.step import NotKnownError, Shape, ShapeMismatchError, Step, axis_in
from viewer.shapes.walk import Walk
from viewer.shapes.walk_scope import Scope

Point = Mapping[str, Any]
"""A size, or an array of sizes, for each symbol."""

_MALFORMED = (NotKnownError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_WINDOWS = frozenset(
    {"Conv", "ConvInteger", "QLinearConv", "ConvTranspose", "MaxPool", "AveragePool", "LpPool", "STFT"}
)
_ELEMENTWISE = frozenset(BROADCASTING.split())
_KEEPING = frozenset({"Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Expand", "Tile"})
_UNDERSTOOD = frozenset(
    {"TopK", "Pad", "Resize", "Upsample", "Gather", "Slice", "Unsqueeze", "Tile", "Range", "CumSum", "Trilu"}
    | {"Dropout", "CastLike", *_WINDOWS}
)
"""Besides those in CHECKS and the reductions, the operators with several inputs whose needs are stated."""
_UNSTATED = frozenset(
    {"GatherElements", "GatherND", "Scatter", "ScatterElements", "ScatterND", "Einsum", "Compress"}
    | {"SplitToSequence", "ReverseSequence"}
)
_LOOPS = frozenset({"Loop", "Scan", "SequenceMap"})
_MOST_FOLLOWED = 16


class Constraint(NamedTuple):
    relation: Literal["equal", "broadcast", "at least"]
    a: Size
    b: Size

    @property
    def names(self) -> frozenset[str]:
        return names_in(self.a) | names_in(self.b)

    def holds(self, point: Point) -> Any:
        a, b = evaluated(self.a, point), evaluated(self.b, point)
        if self.relation == "at least":
            return a >= b
        return a == b if self.relation == "equal" else (a == b) | (a == 1) | (b == 1)


@dataclass
class Constraints:
    symbols: dict[str, Size]
    """The size of each input dim: a number if it was given, and else a formula."""
    found: dict[Constraint, bool] = field(default_factory=dict)
    """For each constraint, whether every run that breaks it fails."""
    failing: dict[Node, bool] = field(default_factory=dict)
    """For each node that fails at all remaining sizes, whether every run reaches it."""
    unchecked: list[Node] = field(default_factory=list)
    """The nodes that may require more than `found` says."""
    has_branches: bool = False
    """Whether a constraint comes from a subgraph that a run may avoid."""


@lru_cache(maxsize=1024)
def names_in(size: Size) -> frozenset[str]:
    atoms = [] if isinstance(size, int) else [atom for atoms in size.terms for atom in atoms]
    inner = (names_in(operand) for atom in atoms for operand in atom.operands)
    return frozenset(atom.name for atom in atoms if atom.kind == "symbol").union(*inner)


def evaluated(size: Size, point: Point) -> Any:
    if isinstance(size, int):
        return size
    terms = size.terms.items()
    return sum(factor * math.prod(_atom(atom, point) for atom in atoms) for atoms, factor in terms)


def _atom(atom: Atom, point: Point) -> Any:
    if not atom.operands:
        return point[atom.name]
    a, b = (evaluated(each, point) for each in atom.operands)
    if atom.kind == "floor":
        return a // (b + (b == 0))  # Another constraint excludes the sizes at which a divisor is 0.
    return np.minimum(a, b) if atom.kind == "min" else np.maximum(a, b)


def collect_constraints(source: Source, sizes: Sizes) -> Constraints:
    walk = Walk(source, sizes)
    visits: dict[tuple[Scope, Node], tuple[tuple[Fact | None, ...], Bound, InferenceResult]] = {}
    walk.visits = visits
    with collector_paused():
        walk.main_frame()
    result = Constraints(walk.inputs.symbols)
    for (scope, node), (inputs, arguments, outcome) in visits.items():
        if node.is_constant or (is_reached := _is_reached(scope, node)) is False:
            continue
        attributes = {name: each for name, (each, _) in walk.operators.bound(node, arguments).items()}
        step = Step(node.op_type, walk.operators.opset(node), inputs, attributes, len(node.outputs))
        try:
            if outcome.message:
                raise ShapeMismatchError(outcome.message)
            is_checked = _add(result, _of_node(step, node, scope, outcome), is_reached=bool(is_reached))
        except ShapeMismatchError:
            result.failing[node], is_checked = bool(is_reached), False
        except _MALFORMED:
            is_checked = False
        for condition in outcome.conditions:
            # The formulas further on are right only under these conditions.
            if condition.relation == ">=" and (size := _parsed(condition.subject, result.symbols)):
                result.found.setdefault(Constraint("at least", size, condition.bound), False)
        if not is_checked:
            result.unchecked.append(node)
    # The number of iterations can be a size too, and a body may take only so many.
    result.unchecked += (node for node in source.model.nodes if node.op_type in _LOOPS and node.subgraphs)
    return result


def _is_reached(scope: Scope, node: Node) -> bool | None:
    """Tell whether a node runs in every run or in none. Return None if that depends on the inputs."""
    counts, graph = [], node.graph
    while graph.parent is not None:
        counts.append(scope.runs.get(graph))
        graph = graph.parent.graph
    if 0 in counts:
        return False
    # Calls with equal operands share one scope, so a caller that never runs does not rule out the others.
    is_called = scope.caller is None or _is_reached(*scope.caller)
    return True if is_called and all(isinstance(count, int) for count in counts) else None


def _parsed(text: str, symbols: dict[str, Size]) -> Size | None:
    """Read a formula back. A name that is not an identifier is written in brackets."""
    known = dict(symbols)
    for number, name in enumerate(symbols):
        if not name.isidentifier():
            text, known[f"_dim{number}"] = text.replace(f"({name})", f"_dim{number}"), symbols[name]
    return parsed(text, known)


def _add(result: Constraints, constraints: Iterator[Constraint | None], *, is_reached: bool) -> bool:
    """Record a node's constraints, and tell whether all of them could be stated with input dims."""
    is_checked = True
    for each in constraints:
        if each is None:
            is_checked = False
        elif (
            each.a == each.b
            or (each.relation == "broadcast" and 1 in (each.a, each.b))
            or (each.relation == "at least" and lowest(each.a - each.b) >= 0)
        ):
            continue
        elif any(newest(size) or from_data(size) for size in (each.a, each.b)):
            is_checked = False
        elif each.names:
            result.found[each] = is_reached or result.found.get(each, False)
            result.has_branches |= not is_reached
        elif not each.holds({}):
            raise ShapeMismatchError
    return is_checked


def _of_node(step: Step, node: Node, scope: Scope, outcome: InferenceResult) -> Iterator[Constraint | None]:
    """Yield a node's constraints, and None for a requirement that cannot be stated."""
    dynamic = [each for each in step.inputs if each and _is_dynamic(each)]
    if node.domain or not outcome.facts:
        yield from [None] if dynamic else []
        return
    for equal in required(step):
        yield Constraint("broadcast" if equal.broadcasts else "equal", equal.a, equal.b)
    if dynamic and step.op_type not in CHECKS:
        is_understood = len(step.inputs) == 1 or step.op_type in _UNDERSTOOD or "Reduce" in step.op_type
        yield from [None] if len(dynamic) > 1 or not is_understood else []
    yield from (Constraint("at least", size, 1) for size in _never_zero(step, outcome) if _is_formula(size))
    made: Any = outcome.facts[0].shape
    if dynamic or _is_dynamic(outcome.facts[0]):
        yield from _beyond_required(step, made)
        if step.op_type == "Gather":
            yield from _within_table(step, node, scope)


def _is_formula(size: Size | None) -> TypeGuard[Formula]:
    return isinstance(size, Formula)


def _never_zero(step: Step, outcome: InferenceResult) -> Sequence[Size | None]:
    """List the sizes at which a node fails if they are 0, as they can be after a Slice."""
    op_type, shape = step.op_type, step.input(0).shape or ()
    if op_type in ("ArgMax", "ArgMin") and shape:
        return [shape[axis_in(step.attribute("axis", 0), len(shape))]]
    if op_type == "Resize" or (op_type == "Pad" and step.attribute("mode", "constant") != "constant"):
        return shape
    if op_type == "Reshape" and step.has(1) and -1 in (target := step.input(1).elements or ()):
        made = outcome.facts[0].shape or ()
        return [size for size, asked in zip(made, target, strict=False) if asked != -1]
    if op_type in ("Div", "Mod"):
        return [size for size in step.input(1).elements or () if _is_formula(size) and lowest(size) >= 0]
    return []


def _is_dynamic(fact: Fact) -> bool:
    return fact.shape is None or not all(isinstance(size, int) for size in fact.shape)


def _beyond_required(step: Step, made: Shape) -> Iterator[Constraint | None]:
    """Yield what `required` leaves out, which are bounds and equalities between two formulas."""
    op_type = step.op_type
    if op_type in _ELEMENTWISE and step.opset >= 7:
        yield from _broadcast([step.shape(slot) for slot in range(len(step.inputs))])
    elif op_type in ("MatMul", "MatMulInteger"):
        yield from _broadcast([step.shape(0)[:-2], step.shape(1)[:-2]])
    elif op_type == "Expand":
        if None in (target := step.elements(1)):
            raise NotKnownError
        yield from _broadcast([step.shape(0), target])
    elif op_type == "Concat":
        shapes = [shape for slot in range(len(step.inputs)) if 0 not in (shape := step.shape(slot))]
        axis = axis_in(step.attribute("axis", 1), len(made))
        for at, (first, *others) in enumerate(zip(*shapes, strict=True)):
            yield from (Constraint("equal", first, other) for other in others if at != axis)
    elif op_type in ("Reshape", "SpaceToDepth", "DepthToSpace"):
        yield Constraint("equal", product(step.shape(0)), product(made))
    elif op_type == "Split" and not step.has(1) and not step.attribute("split"):
        size = step.shape(0)[axis := axis_in(step.attribute("axis", 0), len(made))]
        if step.attribute("num_outputs"):  # The last part may be smaller.
            yield Constraint("at least", size, made[axis] * (step.output_count - 1) + 1)
        else:
            yield Constraint("equal", size, size // step.output_count * step.output_count)
    elif op_type in _WINDOWS:
        yield from (Constraint("at least", size, 1) for size in made[1 if op_type == "STFT" else 2 :])
    elif op_type == "TopK":
        axis = axis_in(step.attribute("axis", -1), len(made))
        yield Constraint("at least", step.shape(0)[axis], made[axis])
    elif op_type == "Pad" and step.attribute("mode") == "reflect":
        pads = step.elements(1) if step.has(1) else step.attribute("pads")
        sizes = [step.shape(0)[axis] for axis in step.numbers(3) or range(len(made))]
        pairs = zip(sizes * 2, pads, strict=True)
        yield from (Constraint("at least", size, pad + 1) for size, pad in pairs if pad != 0)
    elif op_type in ("Pad", "ConstantOfShape", "Resize"):
        yield from (Constraint("at least", size, int(op_type == "Resize")) for size in made)
    elif op_type == "Det":
        yield Constraint("equal", *step.shape(0)[-2:])
    elif op_type in _UNSTATED:
        yield None


def _broadcast(shapes: list[Shape]) -> Iterator[Constraint]:
    for one, other in combinations(shapes, 2):
        yield from (Constraint("broadcast", a, b) for a, b in zip(one[::-1], other[::-1], strict=False))


def _within_table(step: Step, node: Node, scope: Scope) -> Iterator[Constraint | None]:
    size = step.shape(0)[axis_in(step.attribute("axis", 0), len(step.shape(0)))]
    if (known := step.input(1).elements) is not None and None not in known:
        for index in set(known):
            yield Constraint("at least", size, index + 1)
            yield Constraint("at least", size, -index)
        return
    value, offset = _source_of(node.input(1), scope)
    maker = value.producer if value else None
    if maker and maker.op_type == "Range":
        _, limit, stride = (only_size(scope.facts.get(each) if each else None) for each in maker.inputs)
        yield Constraint("at least", size, limit + offset) if limit is not None and stride == 1 else None
    elif maker and not maker.is_constant:
        yield None
    elif value and value.is_input and scope.caller is not None:
        yield None  # The indices are not followed to the function's caller.
    elif (maker or (value and value.initializer)) and _is_formula(size):
        yield None  # The indices are stored, but too many to be followed.


def _source_of(value: Value | None, scope: Scope) -> tuple[Value | None, Size]:
    """Follow indices back to where they are made, and sum the numbers that are added on the way."""
    offset: Size = 0
    for _ in range(_MOST_FOLLOWED):
        value = skip_copies(value, _MOST_FOLLOWED, _KEEPING)
        if not value or not (node := value.producer) or node.op_type != "Add":
            break
        added = [only_size(scope.facts.get(each) if each else None) for each in node.inputs]
        slot = next((at for at, each in enumerate(added) if isinstance(each, int | Formula)), None)
        if slot is None:
            break
        value, offset = node.input(1 - slot), offset + (added[slot] or 0)
    return value, offset
