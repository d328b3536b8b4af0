"""What changed between two models."""

from viewer.analysis.diff.comparison import ChangedNode, Comparison, Difference, Theme, WeightChange
from viewer.reader import Source

__all__ = ["ChangedNode", "Comparison", "Difference", "Theme", "WeightChange", "compare"]


def compare(old: Source, new: Source, *, weights: bool = True) -> Comparison:
    """Matches nodes by their keys."""
    from viewer.model import Keys

    found, old_keys, new_keys = Comparison(), Keys(old.model), Keys(new.model)
    nodes = {new_keys.of(node): node for node in new.model.nodes}
    values = {new_keys.of(value): value for value in new.model.values}
    found.nodes = {n: nodes[key] for n in old.model.nodes if (key := old_keys.of(n)) in nodes}
    found.values = {v: values[key] for v in old.model.values if (key := old_keys.of(v)) in values}
    found.graphs = {a.graph: b.graph for a, b in found.nodes.items()} | {old.model.main: new.model.main}
    matched = set(found.nodes.values())
    found.removed = [node for node in old.model.nodes if node not in found.nodes]
    found.added = [node for node in new.model.nodes if node not in matched]
    for a, b in found.nodes.items():
        if a.op_type != b.op_type:
            found.changed.append(ChangedNode(a, b, [Difference("operator", "operator", a.op_type, b.op_type)]))
    return found
