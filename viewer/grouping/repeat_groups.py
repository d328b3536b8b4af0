"""Builds repeat groups (kind "run") from identical sibling groups that are in sequence or in parallel."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from viewer.grouping.builder import GroupBuilder, Item, Level
from viewer.grouping.group import Group
from viewer.grouping.labels import is_later_call, range_name
from viewer.grouping.scopes import numbered

_FEWEST_NODES = 4


def find_repeat_groups(builder: GroupBuilder) -> None:
    # Identical groups get the same repeat groups, so that their children keep matching positions.
    plans: dict[Group, list[list[int]]] = {}
    counterparts: dict[tuple[Group, int], list[Group]] = {}
    for group in builder.groups():
        first = group.twins[0] if group.twins else group
        if first not in plans:
            plans[first] = _plan(builder, group)
        members = [[group.children[at] for at in positions] for positions in plans[first]]
        repeats = [_repeat_group(group, row) for row in members]
        builder.wrap(group, repeats)
        for number, (repeat, row) in enumerate(zip(repeats, members, strict=True)):
            repeat.children = row
            repeat.twins = counterparts.setdefault((first, number), [])
            repeat.twins.append(repeat)
        if repeats and not (level := builder.level(group)).unsorted:
            group.children = level.items


def dissolve(builder: GroupBuilder, repeats: Collection[Group]) -> None:
    """Put the members of some repeat groups back in their place."""
    for parent in {repeat.parent for repeat in repeats if repeat.parent}:
        rows = [c.children if isinstance(c, Group) and c in repeats else [c] for c in parent.children]
        builder.adopt(parent, [child for row in rows for child in row])


def _repeat_group(parent: Group, row: list[Item]) -> Group:
    members = [child for child in row if isinstance(child, Group)]
    first = members[0]
    name = range_name([member.name for member in members])
    path = range_name([member.path for member in members])
    if " … " in name or " … " in path:
        path = f"{parent.path}.{name}" if parent.path else name
    return Group("run", first.graph, name, path, first.class_name, children=[*members])


def _plan(builder: GroupBuilder, group: Group) -> list[list[int]]:
    """Return, for each repeat group to build, the positions of its members among the group's children."""
    alike: dict[Group, list[Group]] = {}
    for child in group.children:
        if isinstance(child, Group) and child.kind != "pattern":
            alike.setdefault(builder.leads.get(child, child).twins[0], []).append(child)
    candidates = [m for m in alike.values() if len(m) > 1 and len(m) * len(m[0].nodes()) >= _FEWEST_NODES]
    if not candidates:
        return []
    level = builder.level(group)
    ranks = {item: rank for rank, item in enumerate(level.items)}
    positions = {child: at for at, child in enumerate(group.children)}
    return [
        [positions[member] for member in row]
        for members in candidates
        for row in _rows(_in_order(members, level, ranks), level, ranks)
        if len(row) > 1 and len(row) * len(row[0].nodes()) >= _FEWEST_NODES
    ]


def _in_order(members: list[Group], level: Level, ranks: dict[Item, int]) -> list[Group]:
    """Sort members in execution order. If none feeds another, that order is arbitrary, so sort by name."""
    members = sorted(members, key=ranks.__getitem__)
    if _reaches(set(members), [*members], level, ranks, ranks[members[0]], set()):
        return members
    return sorted(members, key=lambda member: numbered(member.name) or ((member.name, ""), -1))


def _rows(members: list[Group], level: Level, ranks: dict[Item, int]) -> Iterator[list[Group]]:
    row, inside = [members[0]], {members[0]}
    min_rank = min(ranks[member] for member in members)
    visited: set[Item] = set()
    for member in members[1:]:
        sources = level.sources[member]
        others = [source for source in sources if source not in inside]
        follows = row[-1] in sources or _is_next(row, member)
        # A path that leaves the repeat group and enters it again would be drawn as a cycle.
        if follows and not _reaches(inside, others, level, ranks, min_rank, visited):
            row.append(member)
            inside.add(member)
        else:
            yield row
            row, inside, visited, min_rank = [member], {member}, set(), ranks[member]
    yield row


def _is_next(row: list[Group], member: Group) -> bool:
    last, this = numbered(row[-1].name), numbered(member.name)
    if last and this and last[0] == this[0]:
        return this[1] == last[1] + 1
    return len(row) == 1 and is_later_call(member.name, row[0].name)


def _reaches(
    repeat: set[Group],
    items: list[Item],
    level: Level,
    ranks: dict[Item, int],
    min_rank: int,
    visited: set[Item],
) -> bool:
    """Tell whether the repeat group feeds any of the items, even indirectly.

    It feeds nothing below `min_rank`.
    """
    pending = list(items)
    while pending:
        for source in level.sources[pending.pop()]:
            if source in repeat:
                return True
            if source not in visited and ranks[source] >= min_rank:
                visited.add(source)
                pending.append(source)
    return False
