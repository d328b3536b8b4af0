"""Make a node read another value."""

from __future__ import annotations

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.operands import connect, find_slot, readable_value, results
from viewer.edit.changes.pruning import require_unique_names
from viewer.edit.changes.validity import Validity, are_alike
from viewer.edit.draft import Draft
from viewer.ir import Node, Value
from viewer.ir.graph import ancestors


class Rewire(Edit, tag="rewire"):
    node: str
    input: int | str
    """The input's position from 0, its name in the operator's schema, or the value that it reads now."""
    value: str

    def apply(self, draft: Draft, report: EditReport) -> None:
        require_unique_names(draft)
        node = naming.find_node(draft.source.model, self.node)
        slot, value = find_slot(node, self.input), readable_value(draft, node.graph, self.value)
        title, old = f"Input {slot} of {naming.place(node)}", node.input(slot)
        if old is value:
            report.done.append(f"{title} reads {value.name} already.")
            return
        if _depends_on(value, node):
            raise refusal(f"That would make a cycle: {value.name} is computed from {naming.place(node)}.")
        validity = Validity(draft)
        keeps_types = old and are_alike(draft.shapes_with_symbols(), old, value)
        report.done.append(f"{title} now reads {value.name}{f' instead of {old.name}' if old else ''}.")
        connect(draft, node, slot, value, report)
        if keeps_types:
            validity.require_order()
        else:
            validity.require(results(node), report)


def _depends_on(value: Value, node: Node) -> bool:
    while node.graph is not value.graph and node.graph.parent:
        node = node.graph.parent
    return any(each.producer is node for each in ancestors([value]))
