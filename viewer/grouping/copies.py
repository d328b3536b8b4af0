"""Layers that are not grouped themselves. Each takes the groups of an equal layer when they are asked for."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from viewer.grouping.group import Group, lineage
from viewer.grouping.keys import GroupKeys
from viewer.ir import Node, Value
from viewer.ir.keys import escape


class NotCopyableError(Exception):
    """A pass did something to a template that its copies cannot follow. The graph is then grouped in full."""


class Template:
    """A layer that is grouped in full. Its nodes correspond to those of its copies by position."""

    def __init__(self, members: list[Node], drawn: list[Node], home: dict[Node, Group]) -> None:
        self.members, self.drawn, self.home = members, drawn, home
        self.offsets = {node: at for at, node in enumerate(members)}
        self.last = self.offsets[drawn[-1]]
        self.copies: list[Copy] = []
        self.ports: list[int] = []
        """The offsets of the drawn nodes that have an edge to a node outside."""
        self.order: list[int] = []
        """The offsets in the order of the finished tree."""
        self.steps: dict[str, Group] = {}
        """The groups inside, by what their keys add to the layer's."""

    def bind(self, group: Group) -> None:
        self.group, self.path, self._label = group, group.path, _label(group)

    def check(self) -> None:
        """Require that the layer has the name that its scope gave it. Its copies have only that."""
        if _label(self.group) != self._label:
            raise NotCopyableError

    @cached_property
    def slots(self) -> dict[Value | None, tuple[int, int]]:
        """For each value that the layer reads or computes, a node's offset and a place among its values."""
        return {
            value: (at, slot)
            for at, node in enumerate(self.members)
            for slot, value in enumerate((*node.inputs, *node.outputs))
        }


def _label(group: Group) -> tuple[str, ...]:
    return group.name, group.path, group.class_name, group.pattern


class Copy(Group):
    """While the tree is built, its children are its drawn nodes. Afterwards they are made on first use."""

    template: Template
    members: list[Node]
    keys: GroupKeys
    _groups: dict[Group, Group]

    def nodes(self) -> list[Node]:
        order = self.template.order
        return list(map(self.members.__getitem__, order)) if order else list(self.children)  # type: ignore[arg-type]

    def ports(self) -> list[Node]:
        return list(map(self.members.__getitem__, self.template.ports))

    def value(self, original: Value) -> Value:
        """Return the value that is to this layer what `original` is to the template."""
        if (place := self.template.slots.get(original)) is None:
            return original
        node = self.members[place[0]]
        return (*node.inputs, *node.outputs)[place[1]] or original

    def original(self, value: Value) -> Value:
        """Return the template's value for one that this layer computes."""
        assert value.producer is not None
        node = self.template.members[bisect_left(self.members, value.producer.index, key=attrgetter("index"))]
        return node.outputs[value.producer.outputs.index(value)] or value

    def group(self, original: Group) -> Group:
        """Return the group that is to this layer what `original` is to the template."""
        return self._groups[original]

    def __getattr__(self, name: str) -> object:
        """Make the groups inside. Python calls this only while an attribute has no value."""
        if name not in ("children", "_groups"):
            raise AttributeError(name)
        template = self.template
        self._groups = {}
        self._fill(self, template.group)
        own, model = _step_prefix(self.path), _step_prefix(template.path)
        for ending, original in template.steps.items():
            self.keys.groups[own + ending] = self._groups[original]
        for original, group in self._groups.items():
            self.keys.of_group[group] = own + self.keys.of_group[original].removeprefix(model)
        return getattr(self, name)

    def _fill(self, group: Group, original: Group) -> None:
        template = self.template
        group.children = []
        for child in original.children:
            if isinstance(child, Group):
                path = self.path + child.path.removeprefix(template.path)
                inner = self._groups[child] = replace(child, path=path, parent=group)
                self._fill(inner, child)
                group.children.append(inner)
            else:
                node = self.members[template.offsets[child]]
                template.home[node] = group
                group.children.append(node)


def _step_prefix(path: str) -> str:
    return f"m:{escape(path)}."


class Copies:
    """The copies of one graph, once its tree is finished."""

    def __init__(self, templates: list[Template], keys: GroupKeys) -> None:
        self.all = [copy for template in templates for copy in template.copies]
        self._by_prefix = {_step_prefix(copy.path): copy for copy in self.all}
        self._templates = {group: each for each in templates for group in _descendants(each.group)}
        self._twins: dict[Group, list[Group]] = {}
        if templates:
            self._share_keys(templates, keys)
        for template in templates:
            template.order = [template.offsets[node] for node in template.group.nodes()]
        for copy in self.all:
            copy.keys = keys
            del copy.children

    def _share_keys(self, templates: list[Template], keys: GroupKeys) -> None:
        """Require that the keys inside a layer, and no others, start with the layer's path."""
        by_prefix = {_step_prefix(template.path): template for template in templates}
        if len({*by_prefix, *self._by_prefix}) < len(templates) + len(self.all):
            raise NotCopyableError
        for step, group in keys.groups.items():
            template = self._templates.get(group)
            prefixes = [
                prefix for prefix in _prefixes(step) if prefix in by_prefix or prefix in self._by_prefix
            ]
            if prefixes != ([_step_prefix(template.path)] if template else []):
                raise NotCopyableError
            if template:
                template.steps[step.removeprefix(prefixes[0])] = group
        longest = max([each.path for each in templates] + [each.path for each in self.all], key=len)
        for group, template in self._templates.items():
            ending = group.path.removeprefix(template.path)
            # A key holds only the start of a long path.
            if ending == group.path or escape(longest + ending) != escape(longest) + escape(ending):
                raise NotCopyableError

    def make_groups_for(self, step: str) -> None:
        """Make the groups of the copy in which the last step of a key may lie."""
        for prefix in _prefixes(step):
            if copy := self._by_prefix.get(prefix):
                copy.subgroups()

    def twins(self, group: Group) -> list[Group]:
        first = group.twins[0] if group.twins else group
        if first in self._twins:
            return self._twins[first]
        found: list[Group] = []
        for template, row in groupby(group.twins, self._templates.get):
            originals = list(row)
            found += [copy.group(each) for copy in template.copies for each in originals] if template else ()
            found += originals
        self._twins[first] = found
        return found


def copy_around(group: Group | None) -> Copy | None:
    """Return the copy that a group is, or lies in."""
    return next((each for each in lineage(group) if isinstance(each, Copy)), None)


def _descendants(group: Group) -> list[Group]:
    groups = group.subgroups()
    for each in groups:
        groups += each.subgroups()
    return groups


def _prefixes(step: str) -> Iterator[str]:
    end = 0
    while end := step.find(".", end) + 1:
        yield step[:end]
