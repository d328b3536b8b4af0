"""Puts each drawn node in a module, and corrects exporter scopes that would give a misleading layout."""

from __future__ import annotations

from viewer.grouping.builder import GroupBuilder, Item, common_group, components
from viewer.grouping.copies import Copy
from viewer.grouping.group import Group, lineage
from viewer.grouping.scopes import Scope, numbered
from viewer.ir import Node

_VIEWS = frozenset({"Cast", "Expand", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"})


def build_modules(builder: GroupBuilder) -> None:
    _place_scoped(builder)
    _place_unscoped(builder)
    builder.fill()
    if _hoist_shared(builder):
        builder.fill()
    if _split_calls(builder):
        builder.fill()


def _place_scoped(builder: GroupBuilder) -> None:
    by_scope: dict[Scope, Group] = {}
    by_name: dict[tuple[Group, str], Group] = {}

    def module(scope: Scope) -> Group:
        if (group := by_scope.get(scope)) is None:
            group = builder.root
            for name, class_name in scope:
                if (group, name) not in by_name:
                    by_name[group, name] = _submodule(group, name, class_name)
                group = by_name[group, name]
            by_scope[scope] = group
        return group

    texts, scopes = builder.scopes
    modules = {
        text: module(scopes[text])
        for text in dict.fromkeys(map(texts.get, builder.nodes))
        if text is not None
    }
    builder.home.update({node: modules[texts[node]] for node in builder.nodes if node in texts})
    for copy, scope in builder.copies.items():
        copy.parent = module(scope[:-1])
        copy.path = _path(copy.parent, copy.name)
    for template, scope in builder.templates.items():
        template.bind(module(scope))


def _submodule(parent: Group, name: str, class_name: str) -> Group:
    return Group("module", parent.graph, name, _path(parent, name), class_name, parent=parent)


def _path(parent: Group, name: str) -> str:
    if name.startswith(parent.name + "."):  # TorchScript repeats a Sequential's name: layer1/layer1.0
        return parent.path + name.removeprefix(parent.name)
    return f"{parent.path}.{name}" if parent.path else name


def _place_unscoped(builder: GroupBuilder) -> None:
    home = builder.home
    unscoped = [node for node in builder.nodes if node not in home]
    # Without this limit, a few named nodes would absorb a large unnamed network that feeds them.
    if len(unscoped) <= 2 * len(home):
        for nodes, neighbours in ((unscoped[::-1], builder.consumers), (unscoped, builder.sources)):
            for node in nodes:
                if node not in home and (near := [home[n] for n in neighbours[node] if n in home]):
                    home[node] = common_group(near)
    for node in unscoped:
        home.setdefault(node, builder.root)


def _hoist_shared(builder: GroupBuilder) -> bool:
    """Move nodes that all layers need out of the first layer, where the exporter puts them."""
    moved = False
    for group in builder.groups():
        families: dict[tuple[str, str], list[Group]] = {}
        for child in group.children:
            if isinstance(child, Group) and (found := numbered(child.name)):
                families.setdefault(found[0], []).append(child)
        for family in families.values():
            if len(family) > 1:
                moved |= _hoist_from_family(builder, group, family)
    return moved


def _hoist_from_family(builder: GroupBuilder, parent: Group, family: list[Group]) -> bool:
    members = {member: builder.outer_nodes(member) for member in family}
    owners = {node: member for member, nodes in members.items() for node in nodes}
    moved = False
    for member, nodes in members.items():
        if isinstance(member, Copy):
            continue
        shared = [
            n for n in nodes if len(builder.consumers[n]) > 1 and _is_shared(builder, n, owners, len(family))
        ]
        lifted = set(shared)
        for node in shared:
            fresh = {source for source in builder.sources[node] if owners.get(source) is member} - lifted
            lifted |= fresh
            shared += fresh
        if not lifted or 2 * len(lifted) > len(nodes):
            continue
        moved = True
        builder.will_move(lifted)
        for node in sorted(lifted, key=builder.position.__getitem__):
            builder.home[node] = parent
            sources = builder.sources[node]
            # A reshape or cast of another module's output is clearest as the last step of that module.
            if node.onnx_type in _VIEWS and len(sources) == 1 and owners.get(sources[0], member) is member:
                beside = builder.home[sources[0]]
                if beside.parent is parent and len(beside.children) > 1:
                    builder.home[node] = beside
    return moved


def _is_shared(builder: GroupBuilder, node: Node, owners: dict[Node, Group], family_size: int) -> bool:
    """Tell whether most layers of a numbered family read a node with the same operators as its own layer."""
    consumers = [consumer for consumer in builder.consumers[node] if consumer in owners]
    own = {consumer.op_type for consumer in consumers if owners[consumer] is owners[node]}
    served = {owners[consumer] for consumer in consumers if consumer.op_type in own}
    return len(served) > 1 and 2 * len(served) > family_size


def _split_calls(builder: GroupBuilder) -> bool:
    """Split a module that is called twice.

    As one box, it would form a cycle with the nodes between its calls.
    """
    split = False
    for group in builder.groups():
        if len(group.children) > 1 and _may_have_cycle(builder, group):
            for child in builder.level(group).unsorted:
                if isinstance(child, Group) and not isinstance(child, Copy):
                    split |= _split(builder, child)
    return split


def _may_have_cycle(builder: GroupBuilder, group: Group) -> bool:
    """Tell whether the children's nodes interleave. Children that run one after another form no cycle."""
    reached = -1
    for child in group.children:
        if isinstance(child, Group):
            positions = [builder.position[node] for node in builder.outer_nodes(child)]
            if min(positions) < reached:
                return True
            reached = max(positions)
        else:
            reached = builder.position[child]
    return False


def _split(builder: GroupBuilder, module: Group) -> bool:
    nodes: list[Item] = [*sorted(module.nodes(), key=builder.position.__getitem__)]
    wiring = builder.level(Group("block", builder.graph, "", children=nodes))
    calls = [[node for node in part if isinstance(node, Node)] for part in components(nodes, wiring)]
    if len(calls) < 2 or len({tuple(sorted(node.op_type for node in call)) for call in calls}) > 1:
        return False
    builder.will_move(module.nodes())
    for number, call in enumerate(calls[1:], 1):
        name, path = f"{module.name}_{number}", f"{module.path}_{number}"
        copies = {module: Group("module", builder.graph, name, path, module.class_name, parent=module.parent)}
        for node in call:
            for group in lineage(builder.home[node]):
                if group.parent in copies and group not in copies:
                    copies[group] = _submodule(copies[group.parent], group.name, group.class_name)
            builder.home[node] = copies.get(builder.home[node], copies[module])
    return True


def skip_wrappers(builder: GroupBuilder) -> None:
    """Merge each module that contains only one other group with that group."""
    for group in reversed(builder.groups()):
        if len(group.children) != 1 or not isinstance(inner := group.children[0], Group):
            continue
        if group is builder.root and (inner.pattern or len(inner.children) == 1):
            continue
        if group is not builder.root:
            is_repeated = inner.name.startswith(group.name + ".")
            group.name = inner.name if is_repeated else f"{group.name}.{inner.name}"
            if inner.class_name != "Sequential" or not group.class_name:
                group.class_name = inner.class_name or group.class_name
            group.path, group.pattern = inner.path, inner.pattern
        else:
            group.path = inner.path
        builder.adopt(group, inner.children)
