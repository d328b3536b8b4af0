"""Puts each drawn node in a module, and mends what the exporter's word would draw badly."""

from __future__ import annotations

from viewer.grouping.builder import GroupBuilder, Item, common_group, components, lineage
from viewer.grouping.group import Group
from viewer.grouping.names import numbered
from viewer.grouping.scopes import Scope, read_scopes
from viewer.ir import Node

_VIEWS = frozenset({"Cast", "Expand", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"})


def build_modules(draft: GroupBuilder) -> None:
    _place_scoped(draft)
    _place_unscoped(draft)
    draft.fill()
    if _hoist_shared(draft):
        draft.fill()
    if _split_calls(draft):
        draft.fill()


def _place_scoped(draft: GroupBuilder) -> None:
    by_scope: dict[Scope, Group] = {}
    by_name: dict[tuple[Group, str], Group] = {}
    for node, scope in read_scopes(draft.nodes).items():
        if (group := by_scope.get(scope)) is None:
            group = draft.root
            for name, class_name in scope:
                if (group, name) not in by_name:
                    path = _path(group, name)
                    by_name[group, name] = Group("module", draft.graph, name, path, class_name, parent=group)
                group = by_name[group, name]
            by_scope[scope] = group
        draft.home[node] = group


def _path(parent: Group, name: str) -> str:
    if name.startswith(parent.name + "."):  # TorchScript repeats a Sequential's name: layer1/layer1.0
        return parent.path + name.removeprefix(parent.name)
    return f"{parent.path}.{name}" if parent.path else name


def _place_unscoped(draft: GroupBuilder) -> None:
    home = draft.home
    unscoped = [node for node in draft.nodes if node not in home]
    # A few named nodes must not swallow a whole unnamed network that feeds them.
    if len(unscoped) <= 2 * len(home):
        for nodes, neighbours in ((unscoped[::-1], draft.readers), (unscoped, draft.sources)):
            for node in nodes:
                if node not in home and (near := [home[n] for n in neighbours[node] if n in home]):
                    home[node] = common_group(near)
    for node in unscoped:
        home.setdefault(node, draft.root)


def _hoist_shared(draft: GroupBuilder) -> bool:
    """What all layers need is computed once, and the exporter leaves that in the first of them."""
    moved = False
    for group in draft.groups():
        families: dict[tuple[str, str], list[Group]] = {}
        for child in group.children:
            if isinstance(child, Group) and (found := numbered(child.name)):
                families.setdefault(found[0], []).append(child)
        for family in families.values():
            if len(family) > 1:
                moved |= _hoist_from_family(draft, group, family)
    return moved


def _hoist_from_family(draft: GroupBuilder, parent: Group, family: list[Group]) -> bool:
    members = {member: member.nodes() for member in family}
    owners = {node: member for member, nodes in members.items() for node in nodes}
    moved = False
    for member, nodes in members.items():
        shared = [n for n in nodes if len(draft.readers[n]) > 1 and _is_shared(draft, n, owners, len(family))]
        lifted = set(shared)
        for node in shared:
            fresh = {source for source in draft.sources[node] if owners.get(source) is member} - lifted
            lifted |= fresh
            shared += fresh
        if not lifted or 2 * len(lifted) > len(nodes):
            continue
        moved = True
        for node in sorted(lifted, key=draft.position.__getitem__):
            draft.home[node] = parent
            sources = draft.sources[node]
            # A mere view of another module's result reads best as that module's last step.
            if node.op_type in _VIEWS and len(sources) == 1 and owners.get(sources[0], member) is member:
                beside = draft.home[sources[0]]
                if beside.parent is parent and len(beside.children) > 1:
                    draft.home[node] = beside
    return moved


def _is_shared(draft: GroupBuilder, node: Node, owners: dict[Node, Group], family_size: int) -> bool:
    """Whether most of the family read it, and in the way that its own member does."""
    readers = [reader for reader in draft.readers[node] if reader in owners]
    own = {reader.op_type for reader in readers if owners[reader] is owners[node]}
    served = {owners[reader] for reader in readers if reader.op_type in own}
    return len(served) > 1 and 2 * len(served) > family_size


def _split_calls(draft: GroupBuilder) -> bool:
    """A module that is called twice would lie both before and after what runs in between."""
    split = False
    for group in draft.groups():
        if len(group.children) > 1 and _may_be_tangled(draft, group):
            for child in draft.level(group).tangled:
                if isinstance(child, Group):
                    split |= _split(draft, child)
    return split


def _may_be_tangled(draft: GroupBuilder, group: Group) -> bool:
    """Children that run one after the other form no cycle."""
    reached = -1
    for child in group.children:
        if isinstance(child, Group):
            positions = [draft.position[node] for node in child.nodes()]
            if min(positions) < reached:
                return True
            reached = max(positions)
        else:
            reached = draft.position[child]
    return False


def _split(draft: GroupBuilder, module: Group) -> bool:
    nodes: list[Item] = [*sorted(module.nodes(), key=draft.position.__getitem__)]
    wiring = draft.level(Group("block", draft.graph, "", children=nodes))
    calls = [[node for node in part if isinstance(node, Node)] for part in components(nodes, wiring)]
    if len(calls) < 2 or len({tuple(sorted(node.op_type for node in call)) for call in calls}) > 1:
        return False
    for number, call in enumerate(calls[1:], 1):
        name, path = f"{module.name}_{number}", f"{module.path}_{number}"
        copies = {module: Group("module", draft.graph, name, path, module.class_name, parent=module.parent)}
        for node in call:
            for group in lineage(draft.home[node]):
                if group.parent in copies and group not in copies:
                    outer = copies[group.parent]
                    inner = _path(outer, group.name)
                    copies[group] = Group(
                        "module", draft.graph, group.name, inner, group.class_name, parent=outer
                    )
            draft.home[node] = copies.get(draft.home[node], copies[module])
    return True


def skip_wrappers(draft: GroupBuilder) -> None:
    """Merges each module that holds only another with that one."""
    for group in reversed(draft.groups()):
        if len(group.children) != 1 or not isinstance(inner := group.children[0], Group):
            continue
        if group is draft.root and (inner.pattern or len(inner.children) == 1):
            continue
        if group is not draft.root:
            is_repeated = inner.name.startswith(group.name + ".")
            group.name = inner.name if is_repeated else f"{group.name}.{inner.name}"
            group.path, group.class_name = inner.path, inner.class_name or group.class_name
            group.pattern = inner.pattern
        else:
            group.path = inner.path
        draft.adopt(group, inner.children)
