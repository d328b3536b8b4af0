"""Gathers identical siblings that follow each other, or stand side by side, into runs."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.grouping.builder import GroupBuilder, Item, Level
from viewer.grouping.group import Group
from viewer.grouping.names import is_later_call, numbered, range_name

_FEWEST_NODES = 4


def find_runs(draft: GroupBuilder) -> None:
    # The runs of a group are repeated in its twins, so that counterparts keep their positions.
    plans: dict[Group, list[list[int]]] = {}
    counterparts: dict[tuple[Group, int], list[Group]] = {}
    for group in draft.groups():
        first = group.twins[0] if group.twins else group
        if first not in plans:
            plans[first] = _plan(draft, group)
        members = [[group.children[at] for at in positions] for positions in plans[first]]
        runs = [_run(group, [child for child in row if isinstance(child, Group)]) for row in members]
        draft.wrap(group, runs)
        for number, (run, row) in enumerate(zip(runs, members, strict=True)):
            run.children = row
            run.twins = counterparts.setdefault((first, number), [])
            run.twins.append(run)
        if runs and not (level := draft.level(group)).tangled:
            group.children = level.items


def _run(parent: Group, members: list[Group]) -> Group:
    first = members[0]
    name = range_name([member.name for member in members])
    path = range_name([member.path for member in members])
    if " … " in name or " … " in path:
        path = f"{parent.path}.{name}" if parent.path else name
    return Group("run", first.graph, name, path, first.class_name, children=[*members])


def _plan(draft: GroupBuilder, group: Group) -> list[list[int]]:
    """The positions, among a group's children, of each run's members."""
    alike: dict[Group, list[Group]] = {}
    for child in group.children:
        if isinstance(child, Group) and child.kind != "pattern" and len(child.twins) > 1:
            alike.setdefault(child.twins[0], []).append(child)
    candidates = [m for m in alike.values() if len(m) > 1 and len(m) * len(m[0].nodes()) >= _FEWEST_NODES]
    if not candidates:
        return []
    level = draft.level(group)
    ranks = {item: rank for rank, item in enumerate(level.items)}
    positions = {child: at for at, child in enumerate(group.children)}
    return [
        [positions[member] for member in row]
        for members in candidates
        for row in _rows(_in_order(members, level, ranks), level, ranks)
        if len(row) > 1 and len(row) * len(row[0].nodes()) >= _FEWEST_NODES
    ]


def _in_order(members: list[Group], level: Level, ranks: dict[Item, int]) -> list[Group]:
    """As they run. Where none feeds another, the file's order means nothing, and their names decide."""
    members = sorted(members, key=ranks.__getitem__)
    if _reaches(set(members), [*members], level, ranks, ranks[members[0]], set()):
        return members
    return sorted(members, key=lambda member: numbered(member.name) or ((member.name, ""), -1))


def _rows(members: list[Group], level: Level, ranks: dict[Item, int]) -> Iterator[list[Group]]:
    row, inside = [members[0]], {members[0]}
    floor = min(ranks[member] for member in members)
    cleared: set[Item] = set()
    for member in members[1:]:
        sources = level.sources[member]
        others = [source for source in sources if source not in inside]
        follows = row[-1] in sources or _is_next(row, member)
        # A way out of the run and back into it would be drawn as a cycle.
        if follows and not _reaches(inside, others, level, ranks, floor, cleared):
            row.append(member)
            inside.add(member)
        else:
            yield row
            row, inside, cleared, floor = [member], {member}, set(), ranks[member]
    yield row


def _is_next(row: list[Group], member: Group) -> bool:
    last, this = numbered(row[-1].name), numbered(member.name)
    if last and this and last[0] == this[0]:
        return this[1] == last[1] + 1
    return len(row) == 1 and is_later_call(member.name, row[0].name)


def _reaches(
    run: set[Group], items: list[Item], level: Level, ranks: dict[Item, int], floor: int, cleared: set[Item]
) -> bool:
    """Whether the run feeds any of these, however indirectly. Nothing ranked below the floor is fed by it."""
    pending = list(items)
    while pending:
        for source in level.sources[pending.pop()]:
            if source in run:
                return True
            if source not in cleared and ranks[source] >= floor:
                cleared.add(source)
                pending.append(source)
    return False
