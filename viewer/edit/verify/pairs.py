"""Prepares the models before and after a step, so that they can be run on the same inputs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from onnx import ModelProto

from viewer.edit.changes.extract import Extract
from viewer.edit.extract.selection import Selector
from viewer.edit.verify.steps import EditStep
from viewer.edit.verify.versions import Version
from viewer.formats.onnx import Source
from viewer.ir import Node, Value
from viewer.ir.sizes import Sizes
from viewer.run.seeds import seed_alike


class NotComparable(Exception):
    """Two models cannot be compared. The message gives the reason as a sentence."""


@dataclass
class Pair:
    old: Version
    new: Version
    inputs: dict[str, str]
    """The new model's inputs, by the name of an input or an output of the old one."""
    outputs: dict[str, str]
    sizes: Sizes = field(default_factory=Sizes)
    """The sizes of the old model's inputs."""
    fixed: dict[str, int] = field(default_factory=dict)
    """The sizes that the new model fixes, by `input[axis]`."""

    def new_feed(self, feed: dict[str, Any], results: dict[str, Any]) -> dict[str, Any]:
        known = results | feed
        return {new: known[old] for old, new in self.inputs.items() if old in known}


def pair_of(step: EditStep, old: Version, new: Version) -> Pair:
    if step.edits and isinstance(cut := step.edits[0], Extract):
        pair = _of_cut(cut, old, new)
    else:
        fed = {value.name for value in old.source.model.main.inputs if not value.initializer}
        pair = Pair(old, new, {was: name for was, name in step.inputs.items() if was in fed}, step.outputs)
        if step.kind == "dims":
            pair.fixed = _fixed_sizes(new.source)
    if not pair.outputs:
        raise NotComparable("The two have no output in common.")
    protos = pair.old.copy_of_proto(), pair.new.copy_of_proto()
    seed_alike(*protos)
    is_seeded = protos[0] != pair.old.proto, protos[1] != pair.new.proto
    if is_seeded[0]:
        pair.old = pair.old.changed(protos[0])
    if is_seeded[1]:
        pair.new = pair.new.changed(protos[1])
    return pair


def _fixed_sizes(source: Source) -> dict[str, int]:
    return {
        f"{value.name}[{axis}]": dim
        for value in source.model.main.inputs
        for axis, dim in enumerate(value.declared.shape or () if value.declared else ())
        if isinstance(dim, int) and dim >= 0
    }


def _of_cut(cut: Extract, old: Version, new: Version) -> Pair:
    """Pairs an extracted part with the original, which supplies the values at its inputs and outputs."""
    model, part = old.source.model, new.source.model.main
    if len(model.graphs) > 1:
        selection = Selector(model).select(cut.inputs, cut.outputs, cut.nodes, cut.groups, cut.trace)
        if selection.graph is not model.main:
            raise NotComparable("ONNX Runtime does not give the values inside a subgraph or a function.")
    values = {value.name: value for value in model.main.values}
    inputs = [value.name for value in part.inputs if not value.initializer]
    outputs = [value.name for value in part.outputs]
    if len(values) < len(model.main.values) or not values.keys() >= {*inputs, *outputs}:
        raise NotComparable("The original uses some names twice.")
    ends = [values[name] for name in inputs if not values[name].is_input or values[name].initializer]
    ends += [values[name] for name in outputs]
    if set(ends) != set(model.main.outputs):
        old = old.changed(_ending_at(old, list(dict.fromkeys(ends))))
    own = {value.name for value in model.main.inputs}
    sizes = Sizes(tuple(cut.dims.items()), tuple(each for each in cut.shapes.items() if each[0] in own))
    return Pair(old, new, {name: name for name in inputs}, {name: name for name in outputs}, sizes)


def _ending_at(version: Version, ends: list[Value]) -> ModelProto:
    """Builds a model that ends at the given values.

    The later nodes are dropped, since they may hold most of the weights, or the fault that the extraction
    avoids.
    """
    main, proto = version.source.model.main, version.copy_of_proto()
    needed, nodes, pending = set(ends), set[Node](), ends[:]
    for value in pending:
        if (node := value.producer) and node not in nodes:
            nodes.add(node)
            fresh = {each for each in (*node.inputs, *node.captures) if each} - needed
            needed |= fresh
            pending += fresh
    graph, names = proto.graph, {value.name for value in (*needed, *main.inputs)}
    for at in reversed(range(len(graph.node))):
        if main.nodes[at] not in nodes:
            del graph.node[at]
    for at in reversed(range(len(graph.initializer))):
        if graph.initializer[at].name not in names:
            del graph.initializer[at]
    graph.ClearField("output")
    for value in ends:
        graph.output.add(name=value.name)
    return proto
