"""Shows a picture's shapes with short names, and lists the names that need an explanation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary, proxy

from viewer.diagram.fit import fit
from viewer.diagram.scene import Box, Label, LegendEntry
from viewer.diagram.short_names import ShortNames, symbols_in
from viewer.ir import CallStack, Dim, Keys, Model, Value, ValueType
from viewer.shapes import Shapes, Symbol

_LONGEST_MEANING = 400
_NAMES: WeakKeyDictionary[Shapes, ShortNames] = WeakKeyDictionary()


class ShortShapes(Shapes):
    """The lookups that a picture makes, with short names in place of long symbols and formulas."""

    def __init__(self, model: Model, shapes: Shapes) -> None:
        self._model, self._shapes = model, shapes
        self._types: dict[ValueType | None, ValueType | None] = {None: None}
        self._used: set[str] = set()

    @cached_property
    def _names(self) -> ShortNames:
        """Name the dims of the whole model, so that opening a group renames nothing."""
        if self._shapes not in _NAMES:
            # A strong reference from the cached names would keep the shapes alive.
            main, shapes = self._model.main, proxy(self._shapes)

            def others() -> list[str]:
                values = (value for graph in main.with_nested() for value in graph.values)
                return [*_named_dims(shapes, values), *shapes.symbols]

            _NAMES[self._shapes] = ShortNames(_named_dims(shapes, main.inputs), others)
        return _NAMES[self._shapes]

    def of(self, value: Value, calls: CallStack = ()) -> ValueType | None:
        return self._type(self._shapes.of(value, calls))

    def of_flow(self, ends: list[Value], calls: CallStack = ()) -> list[ValueType | None]:
        return list(map(self._type, self._shapes.of_flow(ends, calls)))

    def versions(self, value: Value, calls: CallStack = ()) -> dict[str, ValueType | None]:
        return {name: self._type(each) for name, each in self._shapes.versions(value, calls).items()}

    def contents(self, value: Value, calls: CallStack = ()) -> tuple[Dim, ...] | None:
        contents = self._shapes.contents(value, calls)
        return contents and tuple(map(self._dim, contents))

    def _type(self, known: ValueType | None) -> ValueType | None:
        if known is not None and known not in self._types:
            shape = known.shape and tuple(map(self._dim, known.shape))
            self._types[known] = replace(known, shape=shape, element=self._type(known.element))
        return self._types[known]

    def _dim(self, dim: Dim) -> Dim:
        if not isinstance(dim, str):
            return dim
        self._used.add(short := self._names.of(dim))
        return short

    def legend(self, boxes: Iterable[Box], labels: Iterable[Label], keys: Keys) -> list[LegendEntry]:
        """Explain the shortened and generated names that the picture shows, symbols before formulas."""
        if not self._used:
            return []
        texts = {line for label in labels if label.kind == "type" for line in label.lines}
        texts.update(row.text for box in boxes for row in box.rows)
        shown = {name for dim in self._used for name in symbols_in(dim)}
        shown.intersection_update(name for text in texts for name in symbols_in(text))
        names, generated, entries = self._names, self._shapes.symbols, []
        abbreviated = set(names.symbols.values())
        formulas = {n: text for n, text in names.meanings.items() if n in shown and n not in abbreviated}
        shown.update(name for text in formulas.values() for name in symbols_in(text))
        for full, name in names.symbols.items():
            if name in shown and (symbol := generated.get(full)):
                text = _origin(symbol) if name == full else f"{full}: {_origin(symbol)}"
                key = keys.of(symbol.value.producer or symbol.value, symbol.calls)
                entries.append(LegendEntry(name, fit(text, _LONGEST_MEANING), key, symbol.explanation))
            elif name in shown and name != full:
                entries.append(LegendEntry(name, fit(full, _LONGEST_MEANING)))
        return entries + [LegendEntry(name, fit(text, _LONGEST_MEANING)) for name, text in formulas.items()]


def _named_dims(shapes: Shapes, values: Iterable[Value]) -> list[str]:
    types = filter(None, dict.fromkeys(map(shapes.of, values)))
    return list(dict.fromkeys(dim for each in types for dim in each.shape or () if isinstance(dim, str)))


def _origin(symbol: Symbol) -> str:
    node = symbol.value.producer
    place = node.op_type if node else fit(symbol.value.name, 32)
    return f"computed by {place}" if symbol.axis is None else f"axis {symbol.axis} of {place}"
