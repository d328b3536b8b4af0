"""Finds what changed between two models. docs/compare.md describes the rules."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict

from viewer.compare.diff.change_groups import change_groups
from viewer.compare.diff.changes import Changes
from viewer.compare.diff.comparison import Comparison
from viewer.compare.diff.contents import Reading, comparing_weights
from viewer.compare.diff.interface import header_differences, may_be_renamed, pair_ports, port_differences
from viewer.compare.diff.matching import Matcher
from viewer.compare.diff.network import Network, Numbers, Vertex
from viewer.compare.diff.wiring import WiringComparison
from viewer.formats.onnx import Source
from viewer.ir import Node
from viewer.ir.collector import collector_paused
from viewer.ir.text import counted
from viewer.tensors.elements import Work

__all__ = ["Comparison", "compare", "read_in_full"]


def compare(old: Source, new: Source, *, reading: Reading = "all") -> Comparison:
    """Compare two models. A tensor that is not read in full counts as unknown, unless its samples differ.

    A Constant that matches an initializer is not in `nodes`, `added` or `removed`. Only its value is paired.
    """
    with collector_paused():
        before, after, trusts_names = _matched(old, new, reading)
        wiring = WiringComparison(before, after, trusts_names)
        found = Comparison(values=wiring.values)
        old_main, new_main, version = old.model.main, new.model.main, old.model.ir_version
        inputs, outputs = _places(before.inputs, after.inputs), _places(before.outputs, after.outputs)
        found.differences += port_differences("input", old_main.inputs, new_main.inputs, inputs, version)
        found.differences += port_differences("output", old_main.outputs, new_main.outputs, outputs, version)
        Changes(found, before, after, wiring).record()
        found.differences += header_differences(old.model, new.model)
        found.notes += _notes(found, before)
        found.change_groups = change_groups(found)
        return found


def read_in_full(found: Comparison) -> Work[None]:
    """Compare the sampled weights in full, in short steps. The last updates `found`, but not its pairing."""
    pending = [(each, *each.sampled) for each in found.sampled_weights if each.sampled]
    total, done = sum(math.prod(old.shape) for _, old, _ in pending), 0
    results = [each for each in (*found.weights_changed, *found.weights_unknown) if not each.sampled]
    for change, old, new in pending:
        count = math.prod(old.shape)
        work = comparing_weights(change.old, change.new, change.attribute, old.unsampled(), new.unsampled())
        try:
            while True:
                yield (done + next(work) * count) / total
        except StopIteration as end:
            results += filter(None, [end.value])
        done += count
    found.weights_changed = [each for each in results if not each.problem]
    found.weights_unknown = [each for each in results if each.problem]
    found.change_groups = change_groups(found)


def _matched(old: Source, new: Source, reading: Reading) -> tuple[Network, Network, bool]:
    old_main, new_main = old.model.main, new.model.main
    inputs = pair_ports(old_main.inputs, new_main.inputs)
    outputs = pair_ports(old_main.outputs, new_main.outputs)
    old_ports: dict[object, int] = {place: place for place in outputs}
    new_ports: dict[object, int] = {now: place for place, now in outputs.items()}
    for place, now in inputs.items():
        old_ports[old_main.inputs[place]] = new_ports[new_main.inputs[now]] = place
    numbers: Numbers = defaultdict(itertools.count().__next__)
    before, after = Network(old, numbers, old_ports, reading), Network(new, numbers, new_ports, reading)
    matcher = Matcher(before.vertices, after.vertices)
    matcher.pair(before.root, after.root)
    matcher.pair(before.of[old_main], after.of[new_main])
    for place, now in inputs.items():
        matcher.pair(before.inputs[place], after.inputs[now])
    for place, now in outputs.items():
        matcher.pair(before.outputs[place], after.outputs[now])
    matcher.run()
    for place, now in _places(before.outputs, after.outputs).items():
        if place not in outputs and not may_be_renamed(old_main.outputs[place], new_main.outputs[now]):
            before.outputs[place].partner = after.outputs[now].partner = None
    return before, after, matcher.trusts_names


def _places(old: list[Vertex], new: list[Vertex]) -> dict[int, int]:
    places = {vertex: place for place, vertex in enumerate(new)}
    return {place: places[vertex.partner] for place, vertex in enumerate(old) if vertex.partner in places}


def _notes(found: Comparison, old: Network) -> list[str]:
    ports = {each.old_value for each in found.differences if each.aspect == "name"}
    renamed = {
        "node": sum(before.name != after.name for before, after in found.nodes.items()),
        "value": sum(a.name != b.name and a not in ports for a, b in found.values.items()),
        "function": sum(a.name != b.name for a, b in found.graphs.items() if a.kind == "function"),
    }
    notes = []
    if counts := [counted(count, noun) for noun, count in renamed.items() if count]:
        notes.append(f"Renamed: {', '.join(counts)}.")
    weights = [
        (vertex.part, vertex.partner.part) for vertex in old.vertices if vertex.partner and vertex.content
    ]
    if moved := sum(isinstance(before, Node) != isinstance(after, Node) for before, after in weights):
        notes.append(f"{counted(moved, 'weight')} moved between Constant nodes and initializers.")
    return notes
