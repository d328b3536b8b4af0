"""Find the consumer node that a weight is attributed to, and the module that a node is in."""

from __future__ import annotations

from viewer.grouping import Group, Structure
from viewer.ir import Node, Use, Value
from viewer.ops import input_names


class Consumers:
    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        self._hidden = structure.folding.hidden
        self._ends: dict[Node, Use] = {}
        self._modules: dict[Group | None, str] = {None: ""}

    def first_use(self, value: Value | None) -> Use | None:
        """Return a value's first use, preferring a consumer that is not folded into another node."""
        if value is None or not value.uses:
            return None
        return next((use for use in value.uses if use.node not in self._hidden), value.uses[0])

    def reader(self, value: Value | None) -> Use | None:
        """Find a value's consumer, looking past folded nodes such as Transpose and DequantizeLinear."""
        use, passed = self.first_use(value), []
        while use is not None and use.node in self._hidden:
            passed.append(node := use.node)
            use = self._ends.get(node) or next(filter(None, map(self.first_use, node.outputs)), None)
        if use is not None:
            self._ends.update(dict.fromkeys(passed, use))
        return use

    def module(self, node: Node) -> str:
        """Return the path of the innermost module that contains the node, or contains its subgraph."""
        holder: Node | None = node
        while holder is not None:
            if path := self._module_of(self._structure.parent(holder)):
                return path
            holder = holder.graph.parent
        return ""

    def label(self, value: Value) -> str:
        """Name a weight by its consumer: `query: MatMul B`, or `query: MatMul B, x_scale` for its scale."""
        first, use = self.first_use(value), self.reader(value)
        if first is None or use is None:
            return f"{value.name} ({'an output' if value in value.graph.outputs else 'unused'})"
        role = f"{use.node.op_type} {_slot_name(use)}"
        if first != use and first.slot:
            role += f", {_slot_name(first)}"
        return self.placed(use.node, role)

    def placed(self, node: Node, role: str) -> str:
        place = self.module(node) or node.name
        return f"{place}: {role}" if place else role

    def _module_of(self, group: Group | None) -> str:
        if group not in self._modules:
            around = group
            while around is not None and around.kind != "module":
                around = around.parent
            self._modules[group] = around.path if around else ""
        return self._modules[group]


def _slot_name(use: Use) -> str:
    return input_names(use.node)[use.slot] or f"input {use.slot}"
