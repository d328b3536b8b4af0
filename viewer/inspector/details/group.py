"""The panel of a module, a block, an operator pattern or a repeat group."""

from __future__ import annotations

from functools import partial

from viewer.grouping import Group
from viewer.grouping.group import lineage
from viewer.inspector.details.caches import values_section
from viewer.inspector.details.context import Context
from viewer.inspector.details.entries import consumer_ties, value_entry
from viewer.inspector.details.graph import place_fact, source_entry
from viewer.inspector.details.items import EntryItem, FactItem, Link
from viewer.inspector.details.panel import Panel, Section, fixed, listing
from viewer.ir import Node, Value
from viewer.ir.text import counted

_KINDS = {"module": "Module", "block": "Block", "pattern": "Pattern", "run": "Repeated block"}
_SUMMARIES = {
    "block": "Found from the graph's structure. The file does not name it.",
    "pattern": "A known pattern of operators.",
}


def group_panel(context: Context, group: Group, key: str) -> Panel:
    border = context.structure.border(group)
    children = [child for child in group.children if child not in context.structure.folding.hidden]
    children_title = "Instances" if group.kind == "run" else "Contents"
    twins = [twin for twin in context.structure.twins(group) if twin is not group]
    operators = [FactItem(op_type, f"{count:,}") for op_type, count in border.operators]
    return Panel(
        kind=_KINDS[group.kind],
        title=context.structure.captions.name(group),
        name="" if group.path == group.name or group.is_provisional else group.path,
        summary=_SUMMARIES.get(group.kind, ""),
        root=key,
        sections=[
            _overview(context, group),
            values_section(context, "inputs", "Inputs", border.inputs, partial(source_entry, context)),
            values_section(context, "outputs", "Outputs", border.outputs, partial(_output, context)),
            listing("children", children_title, children, partial(_child, context)),
            listing("twins", "Twins", twins, lambda twin: EntryItem(link=_link(context, twin, twin.path))),
            listing("operators", "Operators", operators, lambda fact: fact, is_open=False),
        ],
    )


def module_fact(context: Context, node: Node) -> FactItem | None:
    """Link a node to the innermost group that contains it."""
    group = context.structure.parent(node)
    if group is None:
        return None
    label = "module" if group.kind == "module" else "part of"
    return FactItem(label, link=_link(context, group, group.path), note=_class_note(group))


def _overview(context: Context, group: Group) -> Section:
    rows = [
        FactItem("class", group.class_name) if _class_note(group) else None,
        FactItem("computes", group.pattern) if group.pattern not in ("", group.class_name) else None,
        FactItem("structure", role) if (role := context.structure.captions.role(group)) else None,
        FactItem("instances", f"{len(group.children):,}") if group.kind == "run" else None,
        _first_instance_fact(group),
        FactItem("nodes", f"{group.node_count:,}"),
        FactItem(
            "parameters", f"{group.parameters:,}", hint="The elements of its learned weights, each once"
        ),
        place_fact(context, group.graph),
    ]
    rows += [
        FactItem("" if depth else "inside", link=_link(context, outer), note=_class_note(outer))
        for depth, outer in enumerate(lineage(group.parent))
    ]
    return fixed("overview", "", rows)


def _first_instance_fact(group: Group) -> FactItem | None:
    first, *others = group.subgroups() if group.kind == "run" else [group]
    if not others or first.twins is others[0].twins:
        return None
    return FactItem("first instance", "also computes a value that all instances read")


def _output(context: Context, value: Value) -> EntryItem:
    return value_entry(context, value, ties=consumer_ties(context, value))


def _child(context: Context, child: Group | Node) -> EntryItem:
    if isinstance(child, Node):
        return EntryItem(link=context.link(child))
    size = [counted(child.node_count, "node"), child.parameters and counted(child.parameters, "parameter")]
    return EntryItem(
        link=_link(context, child),
        detail=_class_note(child),
        note=", ".join(part for part in size if part),
    )


def _class_note(group: Group) -> str:
    return "" if group.class_name == group.name else group.class_name


def _link(context: Context, group: Group, path: str = "") -> Link:
    text = path if path and not group.is_provisional else context.structure.captions.name(group)
    return Link(text, context.structure.key(group, context.calls))
