"""The result types of `compare`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from viewer.compare.diff.contents import WeightChange
from viewer.ir import Graph, Node, Value

Kind = Literal[
    "operator", "attribute", "wiring", "type", "input", "output", "opset", "metadata", "function", "graph"
]


@dataclass(frozen=True, slots=True)
class Difference:
    """One row of a side-by-side table. `old` or `new` is None if that model lacks the item."""

    kind: Kind
    name: str
    old: str | None
    new: str | None
    old_value: Value | None = None
    new_value: Value | None = None
    """The values that the row is about, if any."""
    aspect: Literal["", "name", "type", "order", "description"] = ""
    """What differs about a model input or output. An added or removed one has the aspect "type"."""
    breaks_callers: bool = False


@dataclass(frozen=True, slots=True)
class ChangedNode:
    old: Node
    new: Node
    differences: list[Difference]


@dataclass(frozen=True, slots=True)
class ChangeGroup:
    """Changes of one kind, with a sentence that describes them."""

    text: str
    removed: list[Node] = field(default_factory=list)
    added: list[Node] = field(default_factory=list)
    changed: list[Node] = field(default_factory=list)
    """The changed nodes, as they are in the new model."""
    differences: list[Difference] = field(default_factory=list)
    """The model-level differences in this group."""

    @property
    def nodes(self) -> list[Node]:
        return [*self.removed, *self.added, *self.changed]

    @property
    def breaks_callers(self) -> bool:
        return any(each.breaks_callers for each in self.differences)


@dataclass(eq=False, repr=False)
class Comparison:
    nodes: dict[Node, Node] = field(default_factory=dict)
    """Maps old nodes to new nodes, one to one. Includes changed nodes."""
    values: dict[Value, Value] = field(default_factory=dict)
    """Maps old values to new values, one to one. Includes the outputs of regions that were rewritten."""
    graphs: dict[Graph, Graph] = field(default_factory=dict)
    added: list[Node] = field(default_factory=list)
    removed: list[Node] = field(default_factory=list)
    """Like `added`, this includes the nodes inside an added or removed subgraph or function."""
    changed: list[ChangedNode] = field(default_factory=list)
    weights_changed: list[WeightChange] = field(default_factory=list)
    weights_unknown: list[WeightChange] = field(default_factory=list)
    """Weights of equal type and shape whose data was not available. They are neither equal nor changed."""
    weights_added: list[Value] = field(default_factory=list)
    weights_removed: list[Value] = field(default_factory=list)
    """Like `weights_added`, this lists initializers that have no partner in the other model."""
    differences: list[Difference] = field(default_factory=list)
    """The model-level differences: inputs, outputs, opsets, metadata and functions."""
    notes: list[str] = field(default_factory=list)
    """Information that does not count as a difference, such as renamed nodes."""
    change_groups: list[ChangeGroup] = field(default_factory=list)

    @property
    def node_counts(self) -> dict[str, int]:
        """Count the nodes that differ, for the page and for the command alike."""
        return {"added": len(self.added), "removed": len(self.removed), "changed": len(self.changed)}

    @property
    def sampled_weights(self) -> list[WeightChange]:
        return [each for each in (*self.weights_changed, *self.weights_unknown) if each.sampled]

    @property
    def is_empty(self) -> bool:
        nodes = self.added or self.removed or self.changed
        weights = self.weights_changed or self.weights_added or self.weights_removed
        return not (nodes or weights or self.differences)

    @property
    def is_equal(self) -> bool:
        """Tell whether nothing differs and every weight was compared."""
        return self.is_empty and not self.weights_unknown
