"""Rename a node, a value or a symbol."""

from __future__ import annotations

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.scopes import forget_name, name_conflicts, rename_value
from viewer.edit.changes.stored_types import named_dims, symbols_in, with_symbol_renamed
from viewer.edit.draft import Draft
from viewer.formats.onnx.fields import text
from viewer.ir import Node, Value

_SYMBOL = "d:"


class Rename(Edit, tag="rename"):
    old: str
    """A name or a key. `d:NAME` is a symbol."""
    new: str

    def apply(self, draft: Draft, report: EditReport) -> None:
        if not self.new:
            raise refusal(f"The new name for {self.old} is empty. Give one.")
        found = _find(draft, self.old)
        if self.new == (found if isinstance(found, str) else found.name):
            report.done.append(f"{self.new} has that name already.")
        elif isinstance(found, Value):
            report.done.append(_rename_value(draft, found, self.new))
        elif isinstance(found, Node):
            report.done.append(_rename_node(draft, found, self.new))
        else:
            report.done.append(_rename_symbol(draft, found, self.new))


def _symbols(draft: Draft) -> dict[str, None]:
    names = dict.fromkeys(text(dim.dim_param) for dim in named_dims(draft))
    return dict.fromkeys(symbol for name in names for symbol in symbols_in(name))


def _find(draft: Draft, name: str) -> Node | Value | str:
    model, symbols = draft.source.model, _symbols(draft)
    parts: list[Node | Value] = [*naming.values_named(model, name), *naming.nodes_named(model, name)]
    parts = [part for part in parts if part.graph is model.main] or parts
    dims = [each for each in (name, name.removeprefix(_SYMBOL)) if each in symbols][:1]
    if len(parts) + len(dims) > 1:
        choices = naming.candidates(model, parts) + [f"{_SYMBOL}{each} (symbol)" for each in dims]
        raise naming.ambiguous(name, choices)
    if not parts and not dims:
        naming.refuse_id(model, name)
        names = [*(value.name for value in model.values), *(node.name for node in model.nodes), *symbols]
        raise naming.unknown("The model has no node, value or symbol named", name, names)
    return parts[0] if parts else dims[0]


def _rename_value(draft: Draft, value: Value, name: str) -> str:
    for rival in name_conflicts(draft.source.model, value.graph, name):
        raise _clash(value.name, name, f"the {naming.role(rival)} {name}{naming.where(rival.graph)}")
    forget_name(draft, value.graph, name, None)  # A stale entry must not apply to this value.
    rename_value(draft, value, name)
    return f"Renamed the {naming.role(value)} {value.name}{naming.where(value.graph)} to {name}."


def _rename_node(draft: Draft, node: Node, name: str) -> str:
    for rival in node.graph.nodes:
        if rival.name == name:
            raise _clash(naming.node_text(node), name, naming.node_text(rival))
    draft.node_proto(node).name = name
    return f"Renamed {naming.place(node)} to {name}."


def _rename_symbol(draft: Draft, old: str, new: str) -> str:
    if new in _symbols(draft):
        raise refusal(
            f"The model has a symbol {new} already, and renaming {old} would say that the two are equal. "
            "If they are, set the input's shape."
        )
    if new.lstrip("-").isdecimal():
        raise refusal(f"{new} is a number, not a name. To fix the size, set the dim: {old}={new}.")
    for dim in named_dims(draft):
        if old in symbols_in(name := text(dim.dim_param)):
            dim.dim_param = with_symbol_renamed(name, old, new)
    return f"Renamed the symbol {old} to {new}."


def _clash(old: str, new: str, owner: str) -> Exception:
    return refusal(f"Cannot rename {old} to {new}: there is already {owner}. Choose another name.")
