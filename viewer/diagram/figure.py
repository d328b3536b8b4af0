"""Wraps a picture into columns, or a horizontal one into rows, so that it comes near an aspect ratio."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from viewer.diagram.clusters import Cluster, build_cluster
from viewer.diagram.first_screen import narrow_groups, ranks_of, restore_groups
from viewer.diagram.flow import FlowDirection
from viewer.diagram.layout import Layout
from viewer.diagram.layout.columns import in_columns
from viewer.diagram.layout.wrap import even_cuts
from viewer.diagram.layout_node import LayoutNode, walk
from viewer.errors import ViewerError

_MOST_OBLONG = 20
_MARGINS = 48, 90
"""What an image adds to a picture's width and height: its margins, and usually a legend."""
_TOLERANCE = math.log(1.15)
_LEAST_GAIN = 0.03
_FRAMES_TRIED, _MOST_FRAMES_WRAPPED, _BEAM_WIDTH = 4, 3, 4
_BOXES_LAID_OUT = 10_000
"""Frames are tried until this many boxes have been laid out again."""

_Wraps = dict[LayoutNode, Layout]


def aspect_ratio(text: str) -> float:
    """Read a shape such as 16:9 or 1.5 as width divided by height."""
    width, colon, height = text.partition(":")
    try:
        sides = float(width), float(height) if colon else 1
        if min(sides) > 0 and 1 / _MOST_OBLONG <= sides[0] / sides[1] <= _MOST_OBLONG:
            return sides[0] / sides[1]
    except ValueError:
        pass
    raise ViewerError(
        "usage",
        f"{text!r} is not an aspect ratio. Give WIDTH:HEIGHT, such as 16:9, "
        f"from 1:{_MOST_OBLONG} to {_MOST_OBLONG}:1.",
    )


def shaped(cluster: Cluster, flow: FlowDirection, aspect: float) -> Cluster:
    """Return the arrangement whose text is largest on a page of this width divided by height.

    It has the same boxes in the same order.
    """
    top = [member.layout_node for member in cluster.members]
    for box in walk(top):
        box.picker = None  # An image has no buttons.
    search = _Search(top, flow, aspect)
    plain = search.best()
    if not (texts := narrow_groups(top, flow)):
        return plain
    narrow = _Search(top, flow, aspect).best()
    if search.cost(narrow.layout) < search.cost(plain.layout) - _LEAST_GAIN:
        return narrow
    restore_groups(texts)
    return plain


class _State(NamedTuple):
    cost: float
    wraps: _Wraps
    cluster: Cluster
    layout: Layout
    """The best layout of the top cluster, which may be wrapped too."""


class _Search:
    def __init__(self, top: list[LayoutNode], flow: FlowDirection, aspect: float) -> None:
        self._top, self._flow = top, flow
        self._aspect = 1 / aspect if flow.horizontal else aspect
        self._tries = max(_BOXES_LAID_OUT // (1 + sum(1 for _ in walk(top))), _FRAMES_TRIED)

    def cost(self, layout: Layout) -> float:
        """Return the log of the height of the page that holds a layout, plus a penalty for its shape."""
        across, along = self._flow.orient(*_MARGINS)
        width, height = (layout.width + across) / self._aspect, layout.height + along
        off = abs(math.log(width / height))
        return math.log(max(width, height)) + off / 4 + max(off - _TOLERANCE, 0)

    def best(self) -> Cluster:
        """Run a beam search in which each step wraps one more frame."""
        beam = [self._tried({})]
        best = beam[0]
        for _ in range(_MOST_FRAMES_WRAPPED):
            steps = [self._tried(wraps) for state in beam for wraps in self._next_wraps(state)]
            beam = sorted(steps, key=lambda state: state.cost)[:_BEAM_WIDTH]
            if beam and beam[0].cost < best.cost - _LEAST_GAIN:
                best = beam[0]
        return replace(best.cluster, layout=best.layout)

    def _tried(self, wraps: _Wraps) -> _State:
        self._tries -= 1
        for owner, layout in wraps.items():
            owner.wrapped = layout
        cluster = build_cluster(self._top, self._flow)
        for owner in wraps:
            owner.wrapped = None
        layout = min([cluster.layout, *self._layouts(cluster)], key=self.cost)
        return _State(self.cost(layout), wraps, cluster, layout)

    def _next_wraps(self, state: _State) -> Iterator[_Wraps]:
        frames = sorted(_frames(state.cluster, state.wraps), key=lambda frame: -frame[1].layout.height)
        for owner, inner in frames[:_FRAMES_TRIED]:
            for layout in sorted(self._layouts(inner), key=self.cost)[:3]:
                if self._tries <= 0:
                    return
                yield state.wraps | {owner: layout}

    def _layouts(self, cluster: Cluster) -> list[Layout]:
        """Wrap a cluster into the numbers of columns that come nearest to the aspect ratio."""
        ranks = ranks_of(cluster, self._flow)
        most = len(ranks.tops)
        layouts: dict[int, Layout] = {}

        def wrap(count: int) -> None:
            if 2 <= count <= most and count not in layouts:
                layouts[count] = in_columns(ranks, even_cuts(ranks, count))

        count = 2
        while count <= most and count not in layouts:
            wrap(count)
            ratio = layouts[count].width / layouts[count].height
            count = min(max(round(count * math.sqrt(self._aspect / ratio)), 2), most)
        wrap(count - 1)
        wrap(count + 1)
        return list(layouts.values())


def _frames(cluster: Cluster, wraps: _Wraps) -> Iterator[tuple[LayoutNode, Cluster]]:
    """Yield the open boxes that can still be wrapped. Wrapping one fixes the sizes of those inside it."""
    for member in cluster.members:
        if member.inner is not None and member.layout_node not in wraps:
            yield member.layout_node, member.inner
            yield from _frames(member.inner, wraps)
