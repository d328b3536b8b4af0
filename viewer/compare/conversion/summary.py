"""Says what a conversion did, as sentences that each have their list of items."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from viewer.compare.conversion.operators import operator_label
from viewer.compare.conversion.result import Correspondence, Match, Unmatched, ValuePair, WeightPair
from viewer.ir import Model, Node, Value
from viewer.ir.text import counted, list_text, shape_text, type_text

CAVEAT = "This compares structure and weights. Most attributes are not compared, and neither model was run."
_LAYOUTS = {(0, 2, 1): "NWC", (0, 3, 1, 2): "NHWC", (0, 4, 1, 2, 3): "NDHWC"}
_MOST_OPERATORS = 4
_FEW_NODES = 8


class Item(NamedTuple):
    source: Sequence[Node | Value]
    converted: Sequence[Node | Value]
    detail: str = ""
    near: Sequence[Node] = ()
    """Nodes of either model at which to show the item, where its own parts are not drawn."""


@dataclass(frozen=True)
class Sentence:
    text: str
    items: Sequence[Item] = ()
    level: Literal["problem", "change", "routine"] = "routine"
    """A problem is a difference that a conversion does not explain. A routine item has no mark."""
    breaks_callers: bool = False
    is_difference: bool = True
    """False if it says that something was kept, or was not compared."""


def summarise(found: Correspondence, source: Model, converted: Model) -> list[Sentence]:
    """List the problems first, and then the changes to inputs and outputs, nodes and weights."""
    lost = [Item([each.node], []) for each in found.only_source if each.role == "computes"]
    if len(lost) > max(_FEW_NODES, sum(len(match.source) for match in found.matches)):
        extra = [Item([], [each.node]) for each in found.only_converted if each.role == "computes"]
        text = "Most of the source has no counterpart, so the models may be unrelated"
        return [Sentence(text, lost + extra, "problem")]
    sentences = [
        *_ports("input", found.inputs, _inputs(source), _inputs(converted)),
        *_ports("output", found.outputs, source.main.outputs, converted.main.outputs),
        *_mismatches(found),
        *_matches(found.matches),
        *_unmatched(found.only_source, is_source=True),
        *_unmatched(found.only_converted, is_source=False),
        *_weights(found),
    ]
    return sorted(sentences, key=lambda sentence: sentence.level != "problem")


def operators_text(nodes: Sequence[Node]) -> str:
    labels = [operator_label(node) for node in nodes]
    if len(labels) <= _MOST_OPERATORS:
        return " + ".join(labels)
    return f"{len(labels)} nodes ({list_text(list(dict.fromkeys(labels)), 8)})"


def _inputs(model: Model) -> list[Value]:
    return [value for value in model.main.inputs if value.initializer is None]


def _times(text: str, items: Sequence[Item]) -> str:
    return f"{text}, {len(items):,} times" if len(items) > 1 else text


def _ports(noun: str, pairs: list[ValuePair], before: list[Value], after: list[Value]) -> Iterator[Sentence]:
    for a, b, axes in pairs:
        subject = f"The {noun}" if len(before) == 1 else f"The {noun} {a.name}"
        old, new, facts = a.declared, b.declared, []
        if axes in _LAYOUTS:
            facts.append(f"is now {_LAYOUTS[axes]}")
        elif old and new and old.shape is not None and new.shape is not None:
            sizes = [[dim if isinstance(dim, int) else None for dim in s] for s in (old.shape, new.shape)]
            # An output's dynamic dims may only have become known.
            is_only_known = noun == "output" and len(sizes[0]) == len(sizes[1])
            is_only_known = is_only_known and all(
                x == y or None in (x, y) for x, y in zip(*sizes, strict=True)
            )
            facts += (
                [f"now has the shape {shape_text(new.shape)}"]
                if sizes[0] != sizes[1] and not is_only_known
                else []
            )
        if old and new and old.dtype and new.dtype and old.dtype != new.dtype:
            facts.append(f"is now {new.dtype}")
        if a.name != b.name:
            facts.append(f"is now named {b.name}")
        for fact in facts:
            item = Item([a], [b], f"{type_text(old)} → {type_text(new)}")
            yield Sentence(f"{subject} {fact}", [item], "change", breaks_callers=True)
    paired = {value for pair in pairs for value in pair[:2]}
    for ports, where in (before, "source"), (after, "converted model"):
        if lone := [value for value in ports if value not in paired]:
            items = [Item([value], []) if ports is before else Item([], [value]) for value in lone]
            names = list_text([value.name for value in lone], 3)
            subject = (
                f"{noun} {names} of the {where} has"
                if len(lone) == 1
                else f"{noun}s {names} of the {where} have"
            )
            yield Sentence(f"The {subject} no counterpart", items, "problem", breaks_callers=True)


def _mismatches(found: Correspondence) -> Iterator[Sentence]:
    groups = defaultdict(list)
    for a, b, what, before, after in found.mismatches:
        subject = operator_label(a) if isinstance(a, Node) else "An input"
        change = {
            "inputs": "is connected differently",
            "shape": "gives a result of another size",
            "operator": f"was replaced by {after}",
        }
        text = f"{subject} {change.get(what, f'has a different value of {what}')}"
        groups[text].append(Item([a], [b], before and f"{before} → {after}"))
    return (Sentence(_times(text, items), items, "problem") for text, items in groups.items())


def _matches(matches: list[Match]) -> Iterator[Sentence]:
    groups: dict[tuple[str, str, bool, bool], list[Item]] = defaultdict(list)
    for match in matches:
        texts = operators_text(match.source), operators_text(match.converted)
        is_single = len(match.source) == len(match.converted) == 1 and not match.by_position
        groups[*texts, match.by_position, is_single].append(Item(match.source, match.converted))
    kept: list[Item] = []
    for (before, after, by_position, is_single), items in sorted(
        groups.items(), key=lambda g: (g[0][3], -len(g[1]))
    ):
        if is_single and before.lower() == after.lower():
            kept += items
        else:
            text = _times(f"{before} became {after}", items) + " (matched by position)" * by_position
            yield Sentence(text, items, "routine" if is_single else "change")
    if kept:
        yield Sentence(
            f"{counted(len(kept), 'node')} kept {'its' if len(kept) == 1 else 'their'} operator",
            kept,
            is_difference=False,
        )


def _unmatched(lone: list[Unmatched], is_source: bool) -> Iterator[Sentence]:
    groups = defaultdict(list)
    for node, role, operator, near in lone:
        label = f"The {operator} in {operator_label(node)}" if operator else operator_label(node)
        sides = ([node], []) if is_source else ([], [node])
        groups[role, "" if role == "static" else label].append(Item(*sides, near=[near] if near else []))
    other = "the converted model" if is_source else "the source"
    for (role, label), items in groups.items():
        if role == "computes":
            yield Sentence(_times(f"{label} has no counterpart in {other}", items), items, "problem")
        elif role == "moves":
            yield Sentence(
                _times(f"{label} was {'removed' if is_source else 'added'}", items), items, "change"
            )
        else:
            verb = "has" if len(items) == 1 else "have"
            yield Sentence(
                f"{counted(len(items), 'node')} for shapes and constants {verb} no counterpart in {other}",
                items,
                is_difference=False,
            )


def _weight_item(pair: WeightPair) -> Item:
    detail = f"differs by up to {pair.max_difference:.3g}" if pair.max_difference else pair.problem
    if pair.factor is not None:
        detail = f"is the source's times {pair.factor:.4g}"
    return Item(
        pair.source or [pair.source_node],
        pair.converted or [pair.converted_node],
        detail,
        [pair.source_node, pair.converted_node],
    )


def _weights(found: Correspondence) -> Iterator[Sentence]:
    groups = defaultdict(list)
    for pair in {(each.source, each.converted or each.source_node): each for each in found.weights}.values():
        if pair.source_type and pair.converted_type and pair.source_type != pair.converted_type:
            groups["became", pair.converted_type].append(_weight_item(pair))
        groups[pair.verdict, pair.problem].append(_weight_item(pair))
    for (kind, detail), items in sorted(groups.items()):
        is_one = len(items) == 1
        text = {
            "became": f"became {detail}",
            "equal": f"{'has' if is_one else 'have'} the source's values",
            "rounded": f"{'has' if is_one else 'have'} the source's values, apart from rounding",
            "scaled": "took over a factor from the nodes before",
            "reordered": f"{'has' if is_one else 'have'} the source's values in an unexplained order",
            "differs": f"{'differs' if is_one else 'differ'} from the source",
            "unknown": f"could not be compared. {detail.rstrip('.')}",
        }[kind]
        is_problem = kind in ("differs", "reordered")
        yield Sentence(
            f"{counted(len(items), 'weight')} {text}",
            items,
            "problem" if is_problem else "routine",
            is_difference=kind not in ("equal", "unknown"),
        )
    if lone := found.weights_unpaired:
        text = f"{counted(len(lone), 'weight')} of the source could not be paired and compared"
        yield Sentence(text, [Item([value], []) for value in lone], is_difference=False)
