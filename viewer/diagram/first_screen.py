"""Fits a picture to the first screen without shrinking: opens less, narrows boxes, wraps into columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from viewer.diagram.clusters import FRAME_PADDING, Cluster, build_cluster
from viewer.diagram.flow import FlowDirection
from viewer.diagram.layout import Layout, LayoutEdge, LayoutItem, Spacing
from viewer.diagram.layout.columns import Ranks
from viewer.diagram.layout.wrap import wrapped_within
from viewer.diagram.layout_node import LayoutNode, walk
from viewer.diagram.rows import RowPlan

_WIDTH, _HEIGHT = 940, 790
"""The part of a Scene that a window of 1280 x 800 shows beside the inspector, at the least readable zoom."""
_WIDEST, _TALLEST = 3 * _WIDTH, 4 * _HEIGHT
_NARROWING_GAIN = 1.2
_TALLEST_COLUMN = 2 * _HEIGHT
_LEAST_GAIN = 150
_FEWEST_OTHER_BOXES = 3

_Texts = dict[LayoutNode, tuple[str, Sequence[RowPlan]]]


def repeats_out_of_view(cluster: Cluster) -> set[str]:
    """Return the keys of the open repeat groups whose instance runs off the first screen.

    A picture that has little else keeps them open.
    """
    keys: set[str] = set()
    others = 0
    waiting = [(cluster, 0)]
    while waiting:
        inner, top = waiting.pop()
        for index, member in enumerate(inner.members, len(inner.entries)):
            y = top + inner.layout.tops[index] + member.inner_corner[1]
            if member.inner is None:
                others += member.layout_node.kind in ("node", "group")
            elif member.layout_node.picker is None:
                waiting.append((member.inner, y))
            elif y + _first_instance_end(member.inner) > _HEIGHT + _LEAST_GAIN // 2:
                keys.add(member.layout_node.key)
    return keys if others + len(keys) > _FEWEST_OTHER_BOXES else set()


def _first_instance_end(repeat: Cluster) -> int:
    index = len(repeat.entries)
    return repeat.layout.tops[index] + repeat.items[index].height


def fitted(cluster: Cluster, flow: FlowDirection) -> Cluster:
    """Rearrange a picture that is a few screens large, so that the window shows more of it."""
    if flow.horizontal or _share_in_view(cluster) == 1 or cluster.layout.height > _TALLEST:
        return cluster
    plain = _in_columns(cluster, flow)
    if _share_in_view(plain) * _NARROWING_GAIN > 1 or cluster.layout.width > _WIDEST:
        return plain
    top = [member.layout_node for member in cluster.members]
    groups = narrow_groups(top, flow)
    narrow = _in_columns(build_cluster(top, flow), flow) if groups else plain
    if _share_in_view(narrow) >= _share_in_view(plain) * _NARROWING_GAIN:
        return narrow
    restore_groups(groups)
    return plain


def narrow_groups(top: list[LayoutNode], flow: FlowDirection) -> _Texts:
    """Move each closed group's note from its header to a row. Return the texts that they had."""
    groups = {box: (box.note, box.closed_rows) for box in walk(top) if _is_closed_group(box)}
    for box in groups:
        # With one edge in and one out, the edges' labels say what the signature says.
        is_labelled = flow.shows_types and len(box.reads) == len(box.writes) == 1
        rows = [row for row in box.closed_rows if not (row.flow and is_labelled)]
        box.note, box.closed_rows = "", [*rows, RowPlan(box.note, "")]
    return groups


def restore_groups(groups: _Texts) -> None:
    for box, texts in groups.items():
        box.note, box.closed_rows = texts


def ranks_of(cluster: Cluster, flow: FlowDirection) -> Ranks:
    ports = len(cluster.entries), len(cluster.exits)
    return Ranks(cluster.layout, cluster.items, cluster.links, ports, flow.spacing)


def _is_closed_group(box: LayoutNode) -> bool:
    return box.kind == "group" and box.children is None and bool(box.note)


def _share_in_view(cluster: Cluster) -> float:
    layout = cluster.layout
    return _WIDTH / max(layout.width, _WIDTH) * _HEIGHT / max(layout.height, _HEIGHT)


def _in_columns(cluster: Cluster, flow: FlowDirection) -> Cluster:
    """Lay out a picture again with one of its clusters wrapped, if the window then shows more of it."""
    width, height = cluster.layout.width, cluster.layout.height
    if height <= _HEIGHT:
        return cluster
    options: list[tuple[int, int, LayoutNode | None, Layout]] = []
    for owner, inner, beside in _clusters(None, cluster, 0):
        ports = len(inner.entries), len(inner.exits)
        for layout in _wrapped(inner.layout, inner.items, tuple(inner.links), ports, flow.spacing, beside):
            total = height - inner.layout.height + layout.height
            if total <= max(_HEIGHT, height - _LEAST_GAIN):
                options.append((max(total, _HEIGHT), layout.width, owner, layout))
    for _, _, owner, layout in sorted(options, key=lambda option: option[:2]):
        if owner is None:
            return replace(cluster, layout=layout)
        owner.wrapped = layout
        wrapped = build_cluster([member.layout_node for member in cluster.members], flow)
        owner.wrapped = None
        if wrapped.layout.width <= max(_WIDTH, width):
            return wrapped
    return cluster


@lru_cache(maxsize=256)
def _wrapped(
    layout: Layout,
    items: tuple[LayoutItem, ...],
    links: tuple[LayoutEdge, ...],
    ports: tuple[int, int],
    spacing: Spacing,
    beside: int,
) -> list[Layout]:
    """Return the ways to wrap a cluster. Identical clusters share a layout, and so share these too."""
    return list(wrapped_within(Ranks(layout, items, links, ports, spacing), _WIDTH - beside, _TALLEST_COLUMN))


def _clusters(
    owner: LayoutNode | None, cluster: Cluster, beside: int
) -> Iterator[tuple[LayoutNode | None, Cluster, int]]:
    """Yield each cluster with its open box, and the width that the frames around it take."""
    yield owner, cluster, beside
    for member in cluster.members:
        if member.inner is not None:
            yield from _clusters(member.layout_node, member.inner, beside + 2 * FRAME_PADDING)
