"""Gathers what the model file itself proves about how to call the model."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from viewer.formats.onnx import Source
from viewer.ir.sizes import Sizes
from viewer.ir.text import list_text
from viewer.shapes import Shapes
from viewer.shapes.input_dims import input_symbols
from viewer.size_rules.rules import SizeRules, size_advice, size_rules
from viewer.usage.declared import metadata_facts
from viewer.usage.facts import Card, Fact
from viewer.usage.inputs import input_facts
from viewer.usage.outputs import output_facts

_MOST_LISTED, _MOST_ROWS = 3, 8


def card(source: Source, shapes: Shapes, sizes: Sizes) -> Card:
    """Build the card without its script. `shapes` are the refined shapes without overrides."""
    main, rules = source.model.main, size_rules(source, sizes)
    fed = [value for value in main.inputs if value.initializer is None]
    facts = [
        *_size_facts(source, rules),
        *islice((fact for value in fed for fact in input_facts(value, shapes)), _MOST_ROWS),
        *output_facts(main, shapes),
        *metadata_facts(source.model.metadata),
    ]
    return Card(facts, rules.notes(), size_advice(source, sizes, has_failed=False))


def _size_facts(source: Source, rules: SizeRules) -> Iterator[Fact]:
    places = {each.name: f"{each.name} ({each.value.name}[{each.axis}])" for each in input_symbols(source)}
    alike: dict[str, list[str]] = {}
    for name in rules.names if rules.solution else ():
        alike.setdefault(rules.words(name), []).append(places.get(name, name))
    if free := alike.pop("any size", None):
        alike["no limit found" if rules.constraints.unchecked else "any size from 1"] = free
    for words, names in alike.items():
        yield Fact("size", list_text(names, _MOST_LISTED), words[0].upper() + words[1:], "graph")
