"""Finds which nodes, values and weights of a converted model correspond to which of its source."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

from viewer.compare.conversion.alignment import Alignment, Region
from viewer.compare.conversion.constants import Constants
from viewer.compare.conversion.operators import blocked_values, is_blocked
from viewer.compare.conversion.result import Correspondence, Match, Mismatch, Unmatched, ValuePair, WeightPair
from viewer.compare.conversion.steps import AFFINE, CONTROL, RESHAPES, Edge, Side, Step
from viewer.compare.conversion.weights import Weights, compare_regions
from viewer.formats.document import Document
from viewer.ir import Graph, Node, Value
from viewer.ir.constants import constant_elements
from viewer.ir.text import shape_text
from viewer.shapes import refine_shapes

T = TypeVar("T")

_ATTRIBUTES = ("strides", "dilations", "kernel_shape", "pads", "group", "perm", "alpha", "epsilon")
_RESIZE_MODES = ("nearest", "linear", "cubic")
_UNBOUNDED = 65504
"""Converters write a missing bound of a Clip as the largest number of some type, at least that of float16."""
_ACTIVATIONS = {
    **{name: name for name in ("Sigmoid", "Tanh", "Erf", "Gelu", "Elu", "Softplus", "Mish", "HardSwish")},
    "HardSigmoid": "HardSigmoid",
    "Relu": "Clip",
    "Clip": "Clip",
    "LeakyRelu": "PRelu",
    "PRelu": "PRelu",
}
"""Each activation, with the most general operator that can compute it."""


def correspond(source: Document, converted: Document, *, read_weights: bool = True) -> Correspondence:
    """Match a converted model with its source. docs/compare.md describes the rules."""
    sides = (Side(each, refine_shapes(each)) for each in (source, converted))
    return _Matching(*(Weights(Constants(side, read_weights)) for side in sides)).run()


def _paired(
    before: Sequence[T], after: Sequence[T], *keys: Callable[[int, T], Hashable]
) -> list[tuple[T, T]]:
    """Pair the items that are alone with their key on each side, trying each key on those that remain."""
    pairs: dict[T, T] = {}
    for key in keys:
        groups: dict[Hashable, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
        taken = {*pairs, *pairs.values()}
        for side, items in enumerate((before, after)):
            for item in dict.fromkeys(items):
                if item not in taken and (found := key(side, item)) is not None:
                    groups[found][side].append(item)
        pairs.update((a[0], b[0]) for a, b in groups.values() if len(a) == len(b) == 1)
    return [(item, pairs[item]) for item in dict.fromkeys(before) if item in pairs]


class _Matching:
    def __init__(self, *weights: Weights) -> None:
        self._weights = weights
        self._sides = [each.constants.side for each in weights]
        self._alignment = Alignment(*weights)
        self._found = Correspondence()
        self._matches: dict[Node, Match] = {}
        self._values: dict[tuple[Value, Value], None] = {}
        self._rescaled: set[Step] = set()
        self._counters: set[Step] = set()
        self._blocked = blocked_values(self._sides[1].nodes)
        self._has_layouts = any(map(self._sides[1].dialect.value_axes, self._sides[1].data))

    def run(self) -> Correspondence:
        source, converted = self._sides
        found, alignment = self._found, self._alignment
        graphs = [(source.model.main, converted.model.main)]
        for before, after in graphs:
            self._align(before, after)
            for step in source.steps[before]:
                if step.nodes and (partner := alignment.partner.get(step)):
                    self._add_steps(step, partner)
                    graphs += _bodies(step, partner)
        for step in (step for steps in source.steps.values() for step in steps if step.kind == "Loop"):
            if partner := alignment.partner.get(step):
                self._add_counter(step.nodes[0], partner.nodes[0])
        for region in alignment.regions:
            self._add_region(region)
        for a, b in alignment.edges:
            self._add_moves(a, b)
        self._add_static()
        for old, new in dict.fromkeys(alignment.rewired):
            parts = (step.nodes[0] if step.nodes else step.outputs[0] for step in (old, new))
            found.mismatches.append(Mismatch(*filter(None, parts), "inputs"))  # type: ignore[call-arg, arg-type]
        order = {node: at for side in self._sides for at, node in enumerate(side.nodes)}
        for match in dict.fromkeys(self._matches.values()):
            match.source.sort(key=order.__getitem__)
            match.converted.sort(key=order.__getitem__)
            found.matches.append(match)
        found.matches.sort(key=lambda match: order[match.source[0]])
        found.only_source, found.only_converted = (list(self._unmatched(side)) for side in self._sides)
        pairs = sorted(self._values, key=lambda pair: order[pair[0].producer] if pair[0].producer else -1)
        found.values = [self._value_pair(*pair) for pair in pairs]
        self._add_unpaired_weights()
        return found

    def _align(self, before: Graph, after: Graph) -> None:
        source, converted = sides = self._sides
        inputs = self._ports(source.ports(before), converted.ports(after), before, is_input=True)
        outputs = self._ports(before.outputs, after.outputs, before, is_input=False)
        for a, b in inputs:
            self._alignment.pair(source.edges[before, a].step, converted.edges[after, b].step)
        edges = [(source.edges.get((before, a)), converted.edges.get((after, b))) for a, b in outputs]
        self._alignment.align(
            sides[0].steps[before], sides[1].steps[after], [(a, b) for a, b in edges if a and b]
        )
        if before.parent is None:
            self._found.inputs = [self._value_pair(*pair) for pair in inputs]
            self._found.outputs = [self._value_pair(*pair) for pair in outputs]

    def _ports(
        self, before: list[Value], after: list[Value], graph: Graph, is_input: bool
    ) -> list[tuple[Value, Value]]:
        names = {value.name for value in before}

        def name(side: int, value: Value) -> str | None:
            """Find the source's name, which a converter may have given a prefix or a suffix."""
            if value.name in names:
                return value.name
            within = [
                each for each in names if each and re.search(rf"(^|_){re.escape(each)}(:\d+)?$", value.name)
            ]
            return max(within, key=len, default=None)

        def size(side: int, value: Value) -> Hashable:
            shape = self._sides[side].shape(value)
            return (
                None
                if shape is None
                else tuple(sorted(str(dim) if isinstance(dim, int) else "" for dim in shape))
            )

        def position(side: int, value: Value) -> int | None:
            # The order of a branch's results is fixed by its node. Converters do reorder other ports.
            is_fixed = graph.parent is not None and not is_input and len(before) == len(after)
            return (before, after)[side].index(value) if is_fixed else None

        return _paired(before, after, name, size, position, lambda *_: len(before) == len(after) or None)

    def _join(self, source: Sequence[Node], converted: Sequence[Node], by_position: bool = False) -> None:
        joined = Match(list(source), list(converted), by_position)
        for match in dict.fromkeys(filter(None, map(self._matches.get, (*source, *converted)))):
            joined.source += match.source
            joined.converted += match.converted
            joined.by_position |= match.by_position
        joined.source, joined.converted = (list(dict.fromkeys(n)) for n in (joined.source, joined.converted))
        self._matches.update(dict.fromkeys((*joined.source, *joined.converted), joined))

    def _add_steps(self, a: Step, b: Step) -> None:
        source, converted = self._sides
        weights = [self._explain_factor(a, b, pair) for pair in self._alignment.compared(a, b)]
        is_parallel = [*map(source.operator, a.nodes)] == [*map(converted.operator, b.nodes)]
        # Equal operators may still have traded a factor or a bias among them.
        is_stepwise = all(len(each.source) == len(each.converted) <= 1 for each in weights)
        if is_parallel:
            for before, after in zip(a.nodes, b.nodes, strict=True):
                self._join([before], [after])
                if is_stepwise and before is not a.nodes[-1]:
                    self._add_values(before.outputs, after.outputs)
        else:
            self._join(a.nodes, b.nodes)
        if a.kind not in CONTROL or len(a.outputs) == len(b.outputs) == 1:
            self._add_values(a.outputs, b.outputs)
        self._found.weights += weights
        if not a.affine or a.affine[0] is not a.nodes[0]:
            self._check_attributes(a.nodes[0], b.nodes[0], a.kind)

    def _check_attributes(self, a: Node, b: Node, kind: str) -> None:
        for name in _ATTRIBUTES:
            held = self._settings(a, b, name)
            if all(isinstance(each, int | float) for each in held):
                # A matrix product's factor is compared as part of its weight.
                differs = not math.isclose(*held, rel_tol=1e-3) and kind != "MatMul"
                differs &= not (name == "group" and is_blocked(b))
            elif all(isinstance(each, Sequence) and not isinstance(each, str) for each in held):
                held = [list(each) for each in held]
                differs = len(held[0]) == len(held[1]) and held[0] != held[1]
                differs &= name != "pads" or not self._is_padded_apart(a, b)
            else:
                continue
            if differs:
                self._report(Mismatch(a, b, name, *map(str, held)))
        if kind == "Clip":
            self._check_bounds(a, b)
        modes = self._settings(a, b, "mode") if kind == "Resize" else []
        if modes and modes[0] != modes[1] and all(mode in _RESIZE_MODES for mode in modes):
            self._report(Mismatch(a, b, "mode", *modes))

    def _settings(self, a: Node, b: Node, name: str) -> list[Any]:
        return [side.dialect.onnx_setting(node, name) for side, node in zip(self._sides, (a, b), strict=True)]

    def _report(self, mismatch: Mismatch) -> None:
        if mismatch not in self._found.mismatches:
            self._found.mismatches.append(mismatch)

    def _check_bounds(self, a: Node, b: Node, kinds: Sequence[str] = ("Clip", "Clip")) -> None:
        for name, of_relu in ("min", 0), ("max", math.inf):
            stated = zip(kinds, self._settings(a, b, name), strict=True)
            held = [of_relu if kind == "Relu" else bound for kind, bound in stated]
            if all(isinstance(each, int | float) for each in held):
                limited = (max(-_UNBOUNDED, min(each, _UNBOUNDED)) for each in held)
                if not math.isclose(*limited, rel_tol=1e-2, abs_tol=1e-6):
                    self._report(Mismatch(a, b, name, *map(str, held)))

    def _check_region(self, region: Region) -> None:
        """Report what no other formula explains: one activation in place of another, or another epsilon."""
        kinds = [Counter(step.kind for step in steps) for steps in region]
        own = [
            [step for step in steps if step.kind in kinds[side] - kinds[1 - side]]
            for side, steps in enumerate(region)
        ]
        if len(own[0]) == len(own[1]) == 1:
            [a], [b] = own
            general = {_ACTIVATIONS.get(a.kind), _ACTIVATIONS.get(b.kind)}
            if general == {"Clip"}:
                self._check_bounds(a.nodes[0], b.nodes[0], (a.kind, b.kind))
            elif len(general) == 2 and None not in general:
                self._report(Mismatch(a.nodes[0], b.nodes[0], "operator", a.kind, b.kind))
        norms = [
            [
                step.nodes[0]
                for step in steps
                if not step.affine and side.dialect.onnx_setting(step.nodes[0], "epsilon")
            ]
            for side, steps in zip(self._sides, region, strict=True)
        ]
        if len(norms[0]) == len(norms[1]) == 1:
            self._check_attributes(norms[0][0], norms[1][0], "")

    def _is_padded_apart(self, *nodes: Node) -> bool:
        producers = (value.producer if (value := node.input(0)) else None for node in nodes)
        return any(
            node and side.operator(node) == "Pad" for side, node in zip(self._sides, producers, strict=True)
        )

    def _add_values(self, before: Sequence[Value | None], after: Sequence[Value | None]) -> None:
        count = len(before) if len(before) == len(after) else 1
        self._values.update(((a, b), None) for a, b in zip(before[:count], after, strict=False) if a and b)

    def _add_counter(self, a: Node, b: Node) -> None:
        """Match a trip count with the condition `i < n` and the step `i + 1` of a while loop."""
        side = self._sides[1]
        bodies = [graph for _, graph in _bodies(*(Step("", [node], [], []) for node in (a, b)))]
        conditions = [graph for graph in b.subgraphs if graph not in bodies]
        if a.input(0) is None or not len(bodies) == len(conditions) == 1:
            return
        [body], [condition] = bodies, conditions
        tests = [step for step in side.steps[condition] if step.nodes]
        if [step.kind for step in tests] != ["Less"] or tests[0].nodes[0].input(0) not in condition.inputs:
            return
        place = [*condition.inputs, None].index(tests[0].nodes[0].input(0))
        for before, after in zip(body.inputs[place : place + 1], body.outputs[place:], strict=False):
            node = after.producer
            is_step = node and side.operator(node) == "Add" and node.input(0) is before
            if node and is_step and list(constant_elements(node.input(1), defaults="never") or ()) == [1]:
                self._counters.update(tests, (step for step in side.steps[body] if step.nodes == [node]))
                self._join([a], [b, *tests[0].nodes, node], by_position=True)

    def _add_region(self, region: Region) -> None:
        nodes = []
        for steps in region:
            inner = [n for step in steps for edge in step.inputs if edge.step in steps for n in edge.moves]
            nodes.append([*inner, *(node for step in steps for node in step.nodes)])
        self._join(nodes[0], nodes[1], by_position=True)
        self._check_region(region)
        if region.source[-1] not in self._rescaled and all(steps[-1].kind != "Split" for steps in region):
            self._add_values(region.source[-1].outputs[:1], region.converted[-1].outputs[:1])
        self._found.weights += compare_regions(self._weights[0], self._weights[1], *region)

    def _explain_factor(self, a: Step, b: Step, pair: WeightPair) -> WeightPair:
        """Recognise a factor that left the nodes before a step, and went into its weight."""
        if a.kind == "MatMul" and len(a.inputs) == 2 and pair.verdict == "differs":
            gone = [e.step for e in a.inputs if e.step.kind == AFFINE and e.step in self._alignment.skipped]
            total = math.prod(map(self._weights[0].scalar, (a, *gone)))
            if gone and math.isclose(total, self._weights[1].scalar(b), rel_tol=2e-3):
                self._rescaled.update(gone)
                self._join([*(node for step in gone for node in step.nodes), a.nodes[0]], b.nodes[:1])
                return pair._replace(verdict="scaled", max_difference=None)
        ends = [step.inputs[0].step for step in (a, b) if step.inputs]
        lost = ends[0] if pair.factor and ends and ends[0] in self._alignment.skipped else None
        if lost and len(lost.nodes) == self._weights[0].count_factor([lost], pair.factor or 1) == 1:
            self._rescaled.add(lost)
            self._join([*lost.nodes, a.nodes[0]], b.nodes[:1])
            return pair._replace(verdict="scaled", max_difference=None)
        for region in self._alignment.regions if pair.factor else ():
            if [steps[-1] for steps in region] == ends:
                counts = [
                    w.count_factor(s, pair.factor or 1) for w, s in zip(self._weights, region, strict=True)
                ]
                if counts[0] > counts[1]:
                    self._rescaled.add(ends[0])
                    return pair._replace(verdict="scaled", max_difference=None)
        return pair

    def _add_moves(self, a: Edge, b: Edge) -> None:
        """Match the nodes that move data along two corresponding edges."""

        def kind(side: int, node: Node) -> str:
            operator = self._sides[side].operator(node)
            return "Reshape" if operator in RESHAPES else operator

        def result(side: int, node: Node) -> Hashable:
            value = node.outputs[0] if node.outputs else None
            return (kind(side, node), self._sides[side].shape(value)) if value else None

        def name(side: int, node: Node) -> Hashable:
            return (kind(side, node), node.outputs[0].name) if node.outputs and node.outputs[0] else None

        is_parallel = [kind(0, node) for node in a.moves] == [kind(1, node) for node in b.moves]
        pairs = zip(a.moves, b.moves, strict=True) if is_parallel else _paired(a.moves, b.moves, name, result)
        for before, after in pairs:
            if before not in self._matches and after not in self._matches:
                self._join([before], [after])
                if (
                    result(0, before) == result(1, after)
                    and not self._has_layouts
                    and a.step not in self._rescaled
                ):
                    self._add_values(before.outputs[:1], after.outputs[:1])
                    if is_parallel:
                        self._check_attributes(before, after, "")

    def _add_static(self) -> None:
        """Match by name the nodes that compute shapes and constants."""

        def key(side: int, node: Node) -> Hashable:
            return (self._sides[side].operator(node), node.name) if node.name else None

        nodes = ([n for n in side.nodes if n in side.static and not n.is_constant] for side in self._sides)
        for a, b in _paired(next(nodes), next(nodes), key):
            self._join([a], [b])
            steps = (Step("", [node], [], [], list(filter(None, node.inputs))) for node in (a, b))
            self._found.weights += [w for w in self._alignment.compared(*steps) if w.verdict != "unknown"]

    def _unmatched(self, side: Side) -> Iterator[Unmatched]:
        alignment = self._alignment
        explained = {step for region in alignment.regions for steps in region for step in steps}
        explained |= self._rescaled | self._counters
        steps = defaultdict(list)
        for step in (step for each in side.steps.values() for step in each):
            for node in step.nodes:
                steps[node].append(step)
        for node in side.nodes:
            lone = [step for step in steps[node] if step not in alignment.partner and step not in explained]
            before = alignment.skipped.get(lone[0]) if lone else None
            near = before.nodes[-1] if before and before.nodes else None
            if node in self._matches:
                yield from (Unmatched(node, "computes", step.kind, near) for step in lone)
            elif node not in side.static:
                yield Unmatched(node, "computes" if lone and not side.keeps_all(node) else "moves", near=near)
            elif not (node.is_constant or side.dialect.passes_weight(node)):
                yield Unmatched(node, "static")

    def _value_pair(self, a: Value, b: Value) -> ValuePair:
        before, after = self._sides[0].shape(a), self._sides[1].shape(b)
        if before is None or after is None or b in self._blocked:
            is_kept = a.name == b.name and self._sides[1].model.dialect is None and before is not None
            return ValuePair(a, b, tuple(range(len(before or ()))) if is_kept else None)
        sizes = [[dim for dim in shape if isinstance(dim, int)] for shape in (before, after)]
        is_fixed = [len(before), len(after)] == [*map(len, sizes)]
        if is_fixed and math.prod(sizes[0]) != math.prod(sizes[1]) and a.producer and b.producer:
            self._report(Mismatch(a.producer, b.producer, "shape", shape_text(before), shape_text(after)))

        def fits(axes: tuple[int, ...]) -> bool:
            if not len(axes) == len(before) == len(after):
                return False
            pairs = zip(before, (after[axis] for axis in axes), strict=True)
            return all(x == y or not (isinstance(x, int) and isinstance(y, int)) for x, y in pairs)

        plain = tuple(range(len(after)))
        stated = self._sides[1].dialect.value_axes(b)
        if stated and fits(stated) and not self._sides[0].dialect.value_axes(a):
            return ValuePair(a, b, stated)
        last = (0, len(after) - 1, *plain[1:-1])
        fitting = [axes for axes in dict.fromkeys((plain, last)) if fits(axes)]
        is_clear = len(fitting) == 1 or (fitting and not self._has_layouts)
        return ValuePair(a, b, fitting[0] if is_clear else None)

    def _add_unpaired_weights(self) -> None:
        constants, side = self._weights[0].constants, self._sides[0]
        paired = {value for pair in self._found.weights for value in pair.source}
        for value in dict.fromkeys(value for node in side.nodes for value in node.inputs if value):
            if constants.stored(value) is value and value not in paired:
                dtype, shape = constants.stored_type(value)
                if math.prod(shape) > 1 and dtype not in ("int64", "bool"):
                    self._found.weights_unpaired.append(value)


def _bodies(a: Step, b: Step) -> list[tuple[Graph, Graph]]:
    def role(_: int, graph: Graph) -> str | None:
        return next(
            (word for word in ("then", "else", "body") if word in graph.parent_attribute.lower()), None
        )

    return _paired(a.nodes[0].subgraphs, b.nodes[0].subgraphs, role, lambda *_: 0)
