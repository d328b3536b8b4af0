"""Completes a group tree: adds the folded nodes, and counts each group's nodes and parameters."""

from __future__ import annotations

from itertools import filterfalse

from viewer.grouping.builder import GroupBuilder, Item, common_group
from viewer.grouping.copies import NotCopyableError, Template
from viewer.grouping.folding import stored_elements, stored_tensor
from viewer.grouping.group import Group
from viewer.ir import Graph, Node, Value
from viewer.tensors.weights import Weights

Sizes = dict[Value | Node | Graph | Group, int]
"""The parameter count of each weight, keyed by its owner so that a shared weight counts once."""


def add_folded_nodes(builder: GroupBuilder) -> None:
    """Put each folded node in the innermost group that contains all its consumers."""
    home, graph = builder.home, builder.graph
    added: dict[Group, list[Node]] = {}
    for copy in builder.copies:
        if len(copy.members) > len(copy.children):
            home.update(dict.fromkeys(copy.members, copy))
    for node in filterfalse(home.__contains__, reversed(graph.sorted_nodes)):
        value = node.outputs[0]
        group = home.get(value.uses[0].node) if value and len(value.uses) == len(node.outputs) == 1 else None
        if producer := builder.folding.pairs.producer(node):
            group = home[producer]
        elif group is None:
            users = [user for value in node.outputs if value for user in builder.users(value)]
            group = common_group([home.get(user, builder.root) for user in users] or [builder.root])
            if group.kind == "run" and group.parent is not None:
                group = group.parent
        home[node] = group
        added.setdefault(group, []).append(node)
    ends: dict[Item, int] = {
        copy: builder.position[copy.members[copy.template.last]] for copy in builder.copies
    }
    for group in reversed(builder.groups()):
        nodes = [child for child in (*group.children, *added.get(group, ())) if isinstance(child, Node)]
        ends.update({node: builder.position[node] for node in nodes})
        ends[group] = max(map(ends.__getitem__, group.children), default=0)
        if folded := added.get(group):
            merged: list[Item] = []
            for child in group.children:
                while folded and ends[folded[-1]] < ends[child]:
                    merged.append(folded.pop())
                merged.append(child)
            group.children = merged + folded[::-1]


def count_contents(builder: GroupBuilder, weights: Weights) -> None:
    held: dict[Group, Sizes] = {}
    for template in builder.templates:
        held.update(_count_copies(builder, weights, template))
    for group in reversed(builder.groups()[1:]):
        sizes: Sizes = {}
        nodes = [child for child in group.children if isinstance(child, Node)]
        group.node_count = len(nodes)
        for child in group.subgroups():
            group.node_count += child.node_count
            sizes.update(held.pop(child))
        _add_weights(builder, weights, nodes, sizes)
        group.parameters = sum(sizes.values())
        held[group] = sizes


def _count_copies(builder: GroupBuilder, weights: Weights, template: Template) -> dict[Group, Sizes]:
    """Count a template for its copies. Each has weights of its own, and may share others with all."""
    if set(template.group.nodes()) != set(template.members):
        raise NotCopyableError
    sizes: Sizes = {}
    _add_weights(builder, weights, [*template.members], sizes)
    first = template.copies[0]
    shared: Sizes = {
        owner: size
        for owner, size in sizes.items()
        if (first.value(owner) is owner if isinstance(owner, Value) else owner not in template.offsets)
    }
    total = sum(sizes.values())
    own = total - sum(shared.values())
    for copy in template.copies:
        copy.node_count, copy.parameters = len(template.members), total
    return {copy: {**shared, copy: own} for copy in template.copies}


def parameters_of(builder: GroupBuilder, weights: Weights, nodes: list[Node]) -> int:
    sizes: Sizes = {}
    _add_weights(builder, weights, [*nodes], sizes)
    return sum(sizes.values())


def _add_weights(builder: GroupBuilder, weights: Weights, nodes: list[Node], sizes: Sizes) -> None:
    """Add to `sizes` the weights that the nodes store or read, directly or through folded nodes."""
    folding, seen = builder.folding, set(nodes)
    for node in nodes:
        if node.op_type in ("Constant", "ConstantOfShape") or node.domain or node.function:
            sizes[node] = _own_size(weights, node)
        if node.subgraphs or node.function:
            _add_bodies(weights, node, sizes)
        for value in (*node.inputs, *node.captures) if node.captures else node.inputs:
            if value is None:
                continue
            source = value.producer
            if source is None:
                if (tensor := value.initializer) is not None:
                    weight = weights.of_tensor(tensor, value)
                    weight = weight.copy_of or weight
                    sizes[weight.owner] = weight.parameters
            elif source not in seen and source in folding.hidden and not folding.origins(value):
                seen.add(source)
                nodes.append(source)


def _own_size(weights: Weights, node: Node) -> int:
    if node.op_type == "ConstantOfShape" and not node.domain:
        return weights.generated(node, stored_elements(node.input(0)))
    tensor = stored_tensor(node.outputs[0]) if node.is_constant and node.outputs and node.outputs[0] else None
    if tensor is not None and tensor.dtype == "int64":
        return 0  # Most Constants are shapes and axes, so this saves time before the first picture.
    return sum(weight.parameters for weight in weights.of_node(node))


def _add_bodies(weights: Weights, node: Node, sizes: Sizes) -> None:
    holders = [node]
    for holder in holders:
        for body in (*holder.subgraphs, holder.function):
            if body is not None and body not in sizes:
                made = sum(
                    _own_size(weights, inner) for inner in body.nodes if inner.op_type == "ConstantOfShape"
                )
                sizes[body] = made + sum(weight.parameters for weight in weights.of_graph(body))
                holders += [inner for inner in body.nodes if inner.subgraphs or inner.function]
