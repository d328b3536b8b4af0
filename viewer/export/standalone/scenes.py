"""Precomputes the Scenes of standalone HTML: each graph and group alone, and the views one click away."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from viewer.diagram import Diagram
from viewer.diagram.navigate import Navigator, PartInstance, stand_in
from viewer.diagram.scene import Scene
from viewer.diagram.view import OPTIONS, View
from viewer.export.standalone.chunks import ChunkStore
from viewer.grouping import Group, Structure
from viewer.heartbeat import send_heartbeat
from viewer.ir import CallStack, Graph, Keys, Model, Node
from viewer.ir.crossings import Crossings
from viewer.shapes import Shapes

_LARGEST_FLAT_GROUP = 400
_MOST_PICKED_BOXES = 30_000
"""The limit for all instances of one repeat group. Above it, picking an instance enters that instance."""
_SPARE_CALLS, _CALLS_PER_NODE = 200, 10
"""Each function call needs its own Scene, so only this many repeated calls are followed."""


def without_numbers(key: str) -> str:
    """Remove the digits from a key.

    Sorting by the result puts repeated layers together, where they compress well.
    """
    return re.sub(r"\d+", "", key)


class Scenes:
    def __init__(
        self, model: Model, keys: Keys, structure: Structure, shapes: Shapes, chunk_store: ChunkStore
    ) -> None:
        self._structure, self._shapes, self._chunk_store = structure, shapes, chunk_store
        self._diagram, self._navigator = Diagram(model, keys, structure), Navigator(model, keys, structure)
        self._drawn: dict[View, bytes] = {}
        self._homes: dict[str, View] = {}
        """For each box, the outermost view that shows it."""
        self.crossings = Crossings(model, _SPARE_CALLS + _CALLS_PER_NODE * len(model.nodes))
        self.roots = list(_roots(model, structure, self.crossings))

    def lay_out(self, first: View) -> View:
        """Lay out and store all Scenes. Return the view `first` as it was drawn."""
        # Every Scene has the options of the first, so the page looks a Scene up without them.
        plain = View(options=tuple(option for option in OPTIONS if option in first.options))
        for root in self.roots:
            scene = self._draw(replace(plain, root=self._navigator.root_key(root)), is_home=True)
            for view in _repeat_group_views(scene):
                self._draw(view, is_home=not view.unrolled)
            part = root.part
            if not isinstance(part, Group) or (part.subgroups() and part.node_count <= _LARGEST_FLAT_GROUP):
                self._draw(replace(scene.view, grouping="grouped" if scene.flat else "flat"))
        first = self._draw(first).view
        if plain not in self._drawn:
            self._drawn[plain] = self._drawn[self._draw(plain).view]
        for view in sorted(self._drawn, key=lambda view: (view.grouping, without_numbers(view.root))):
            self._chunk_store.add("scenes", view, msgspec.Raw(self._drawn.pop(view)))
        return first

    def home(self, instance: PartInstance) -> tuple[View, str]:
        """Return the view that shows a part, and the key of the box that represents the part there."""
        folding = self._structure.folding
        instance = stand_in(instance, folding)
        candidates = [instance]
        if isinstance(instance.part, Group):
            candidates += [PartInstance(folding.host(node), instance.calls) for node in instance.part.nodes()]
        for key in map(self._navigator.key, candidates):
            if key in self._homes:
                return self._homes[key], key
        around = (instance, *self._navigator.around(instance))
        graph = next(outer for outer in around if isinstance(outer.part, Graph))
        return View(root=self._navigator.root_key(graph)), ""

    def _draw(self, view: View, *, is_home: bool = False) -> Scene:
        send_heartbeat()
        scene = self._diagram.scene(view, self._shapes)
        for box in scene.boxes:
            if box.toggle == "close":
                box.toggle = ""
            elif box.toggle and not box.enter:
                branches = (row.key for row in box.rows if row.key.rpartition(">")[2].startswith("g:"))
                box.enter = next(branches, "")
            if is_home and box.kind not in ("port", "stub", "output"):
                for key in (box.key, box.enter, *(box.members if box.kind != "group" else ())):
                    self._homes.setdefault(key, scene.view)
        self._homes.pop("", None)
        self._drawn[scene.view] = msgspec.json.encode(scene)
        return scene


def _repeat_group_views(scene: Scene) -> Iterator[View]:
    for box in scene.boxes:
        if box.picker:
            yield replace(scene.view, unrolled=(box.key,))
            count = len(box.picker.keys)  # Each of the Scenes also lists all the other instances.
            if count * (len(scene.boxes) + count) <= _MOST_PICKED_BOXES:
                yield from (
                    replace(scene.view, picks=(key,)) for key in box.picker.keys[box.picker.current + 1 :]
                )


def _roots(model: Model, structure: Structure, crossings: Crossings) -> Iterator[PartInstance]:
    """Yield every graph and group that can be shown alone, outermost first.

    Function calls are followed as far as the search index follows them.
    """
    for top in model.graphs:
        waiting: deque[tuple[Graph | Group, CallStack]] = deque([(top, ())] if top.parent is None else [])
        while waiting:
            part, calls = waiting.popleft()
            yield PartInstance(part, calls)
            for child in part.children if isinstance(part, Group) else structure.children(part):
                if not isinstance(child, Node):
                    waiting.append((child, calls))
                elif child.subgraphs:
                    waiting.extend((graph, calls) for graph in child.subgraphs)
                elif child.function is not None and (child, calls) in crossings.entered:
                    waiting.append((child.function, (*calls, child)))
