"""What viewer says of a model, scored against its runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.shapes.judge import Origins, Score
from bench.shapes.records import Claim, Claims, Run, nested_key
from viewer.formats.onnx import Source, read
from viewer.ir import Graph, Value, ValueType
from viewer.ir.sizes import Sizes
from viewer.shapes import Shapes, refine_shapes


@dataclass
class Scores:
    given: Score = field(default_factory=Score)
    formulas: Score = field(default_factory=Score)
    nested_given: Score = field(default_factory=Score)
    nested_formulas: Score = field(default_factory=Score)
    nodes: dict[str, str] = field(default_factory=dict)
    """The node behind each value, in running order."""
    stated: tuple[int, int] = (0, 0)
    """With no dims given: how many values have a whole shape, and of how many, in every branch and body."""
    symbols: int = 0

    def parts(self) -> dict[str, Score]:
        return {
            "dims given": self.given,
            "no dims": self.formulas,
            "dims given, nested": self.nested_given,
            "no dims, nested": self.nested_formulas,
        }


def score(path: Path, runs: list[Run]) -> Scores:
    source = read(path)
    values = dict(_keyed(source.model.main, ""))
    scores = Scores(nodes=_nodes(values))
    shapes = _refined(source, Sizes(), scores.formulas)
    scores.stated, scores.symbols = _stated(shapes, source), len(shapes.symbols)
    claims, symbols = _claims(shapes, values), _origins(shapes, values)
    for run in runs:
        main = {key: seen for key, seen in run.values.items() if key in scores.nodes}
        scores.formulas.add(claims, run, main, symbols)
        scores.nested_formulas.add(claims, run, run.nested, symbols)
        sized = _refined(source, sizes, scores.given) if (sizes := _sizes(source, run)) else shapes
        sized_claims, sized_symbols = _claims(sized, values), _origins(sized, values)
        scores.given.add(sized_claims, run, main, sized_symbols)
        scores.nested_given.add(sized_claims, run, run.nested, sized_symbols)
    return scores


def score_formulas(path: Path, runs: list[Run]) -> Scores:
    source = read(path)
    values = dict(_keyed(source.model.main, ""))
    scores = Scores(nodes=_nodes(values))
    shapes = _refined(source, Sizes(), scores.formulas)
    claims, symbols = _claims(shapes, values), _origins(shapes, values)
    for run in runs:
        scores.formulas.add(claims, run, run.values, symbols)
    return scores


def _origins(shapes: Shapes, values: dict[str, Value]) -> Origins:
    keys = {value: key for key, value in values.items()}
    return [(each.name, keys.get(each.value, ""), each.axis) for each in shapes.symbols.values()]


def _stated(shapes: Shapes, source: Source) -> tuple[int, int]:
    graphs = source.model.main.with_nested()
    values = [
        v for g in graphs for v in g.values if v.is_input or (v.producer and not v.producer.is_constant)
    ]
    claims = (_claim(shapes.of(value)) for value in values)
    return sum(bool(c and c.shape is not None and None not in c.shape) for c in claims), len(values)


def _refined(source: Source, sizes: Sizes, score: Score) -> Shapes:
    """To say that a node's operands do not fit is wrong too, when it ran."""
    shapes = refine_shapes(source, sizes)
    for node, _, message in shapes.failures:
        for value in filter(None, node.outputs if node.graph is source.model.main else ()):
            score.wrong[value.name] = f"it runs, but we said: {message}"
    return shapes


def _nodes(values: dict[str, Value]) -> dict[str, str]:
    """Constants are left out: they would flatter every engine."""
    return {
        key: f"{node.op_type} {node.name!r} ({node.id}) -> {value.name!r}"
        for key, value in values.items()
        if (node := value.producer) and node.op_type != "Constant"
    }


def _keyed(graph: Graph, key: str) -> Iterator[tuple[str, Value]]:
    if not key:
        yield from ((value.name, value) for value in graph.inputs)
    positions = {node: position for position, node in enumerate(graph.nodes)}
    for node in graph.sorted_nodes:
        for body in node.subgraphs:
            yield from _keyed(body, nested_key(key, positions[node], body.parent_attribute))
        for slot, value in enumerate(node.outputs):
            if value:
                yield nested_key(key, positions[node], slot) if key else value.name, value


def _sizes(source: Source, run: Run) -> Sizes:
    """As a user gives them: by name where the dims have plain names, else the whole shape."""
    dims: dict[str, int] = {}
    shapes = []
    for value in source.model.main.inputs:
        if value.name not in run.inputs or not value.declared or value.declared.kind != "tensor":
            continue
        declared, true = value.declared.shape, run.inputs[value.name]
        free = [(dim, size) for dim, size in zip(declared or (), true, strict=False) if dim != size]
        if declared is not None and all(str(dim).isidentifier() and dim for dim, _ in free):
            dims.update((str(dim), size) for dim, size in free)
        else:
            shapes.append((value.name, tuple(true)))
    return Sizes(tuple(dims.items()), tuple(shapes))


def _claims(shapes: Shapes, values: dict[str, Value]) -> Claims:
    return {
        key: replace(claim, conditions=shapes.conditions(value))
        for key, value in values.items()
        if (claim := _claim(shapes.of(value)))
    }


def _claim(known: ValueType | None) -> Claim | None:
    if known is None:
        return None
    if known.kind == "optional":
        return _claim(known.element)
    if known.kind == "sequence":
        element = _claim(known.element) or Claim("tensor")
        return Claim("sequence", element.dtype, element.shape)
    if known.kind != "tensor":
        return Claim(known.kind)
    return Claim("tensor", known.dtype, None if known.shape is None else list(known.shape))
