"""Change, add or delete a node's attribute."""

from __future__ import annotations

from typing import Any

from viewer.edit.changes import naming
from viewer.edit.changes.attribute_values import put_value
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.downstream import Before, report_effects, update_types
from viewer.edit.changes.scopes import remove_where
from viewer.edit.draft import Draft
from viewer.formats.onnx.attributes import attribute_type
from viewer.formats.onnx.fields import text
from viewer.ir import Node
from viewer.ops.schemas import schema_of


class SetAttribute(Edit, tag="set_attribute"):
    node: str
    name: str
    value: Any
    """A number or a list, or either as text: `1,2`, `[1, 2]`, `nearest`."""
    type: str | None = None
    """Needed only if neither the schema nor the value determines the type."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        node = naming.find_node(draft.source.model, self.node)
        if not self.name:
            raise refusal("An attribute needs a name.")
        title = f"{self.name} of {naming.node_text(node)}{naming.where(node.graph)}"
        kind, before, protos = self._kind(node, title), Before(draft), draft.node_proto(node).attribute
        present = [each for each in protos if text(each.name) == self.name]
        if any(attribute_type(each) in ("graph", "graphs") for each in present):
            raise refusal(f"{title} is a graph. Edit the nodes in it by their names.")
        for proto in present or [protos.add(name=self.name)]:
            shown = put_value(proto, kind, self.value, title)
        report.done.append(f"Set {title} to {shown}.")
        _follow(draft, node, before, report)

    def _kind(self, node: Node, title: str) -> str | None:
        schema, present = schema_of(node), node.attribute(self.name)
        if schema is not None and self.name in schema.attributes:
            kind = str(schema.attributes[self.name].type).rpartition(".")[2].lower()
            if self.type not in (None, kind):
                raise refusal(f"The attribute {title} must be {kind}, not {self.type}.")
            return kind
        if present is None and schema is not None:
            lead = f"{node.op_type} of opset {schema.since_version} has no attribute"
            raise naming.unknown(lead, self.name, sorted(schema.attributes))
        if present is None and node.function is not None:
            if self.name not in node.function.parameters:
                lead = f"The function {node.op_type} has no attribute"
                raise naming.unknown(lead, self.name, node.function.parameters)
            nodes = (each for graph in node.function.with_nested() for each in graph.nodes)
            present = next((a for each in nodes for a in each.attributes if a.reference == self.name), None)
        return self.type or (present.type if present and present.type != "undefined" else None)


class DeleteAttribute(Edit, tag="delete_attribute"):
    node: str
    name: str

    def apply(self, draft: Draft, report: EditReport) -> None:
        node = naming.find_node(draft.source.model, self.node)
        title, schema = naming.node_text(node) + naming.where(node.graph), schema_of(node)
        if (present := node.attribute(self.name)) is None:
            names = (each.name for each in node.attributes)
            raise naming.unknown(f"No attribute of {title} is named", self.name, names)
        if schema is not None and self.name in schema.attributes and schema.attributes[self.name].required:
            raise refusal(
                f"{node.op_type} requires the attribute {self.name}. Give it another value instead."
            )
        before = Before(draft)
        if present.type in ("graph", "graphs"):
            before.types.clear()  # The subgraph's values are removed, so value indexes change.
        remove_where(draft.node_proto(node).attribute, lambda each: text(each.name) == self.name)
        report.done.append(f"Deleted {self.name} of {title}.")
        _follow(draft, node, before, report)


def _follow(draft: Draft, node: Node, before: Before, report: EditReport) -> None:
    """Update the stored types, because an attribute can change shapes and element types downstream."""
    model = draft.refresh().model
    changed = before.changed(draft)
    top = node.graph.top
    if top.kind == "function" and any(each.declared for graph in top.with_nested() for each in graph.values):
        changed += filter(None, model.nodes[node.index].outputs)
    if changed:
        update_types(draft, changed, before)
    report_effects(draft, before, report)
