"""Builds the scenes of one model."""

from __future__ import annotations

from msgspec.structs import replace

from viewer.diagram.assemble import Assembly
from viewer.diagram.borders import Borders
from viewer.diagram.bundles import mark_bundles
from viewer.diagram.choices import Choices, small_subgraphs
from viewer.diagram.clusters import Cluster, build_cluster
from viewer.diagram.dominant import Body
from viewer.diagram.figure import aspect_ratio, shaped
from viewer.diagram.first_screen import fitted, repeats_out_of_view
from viewer.diagram.flat import starts_flat
from viewer.diagram.flow import FlowDirection, flow_for
from viewer.diagram.layout_node import LayoutNode
from viewer.diagram.legend import ShortShapes
from viewer.diagram.navigate import Navigator, PartInstance, stand_in
from viewer.diagram.nodes import LayoutNodeBuilder
from viewer.diagram.quantisation import folded_keys
from viewer.diagram.scene import Box, Scene
from viewer.diagram.stacks import stack_terminals
from viewer.diagram.view import View
from viewer.grouping import Group, Structure
from viewer.grouping.folding import Folding
from viewer.inspector.trace import traced
from viewer.ir import Graph, Instance, Keys, Model, Node, Value
from viewer.ir.caches import find_kv_cache
from viewer.ir.expansion import DEEPEST_CALL
from viewer.shapes import Shapes

_MOST_CALLED_BOXES = 20_000
"""Opening all boxes stops at this many boxes inside calls, because nested calls can grow without bound."""


class Diagram:
    def __init__(self, model: Model, keys: Keys, structure: Structure) -> None:
        self._model, self._keys, self._structure = model, keys, structure
        self._navigator = Navigator(model, keys, structure)
        self._cache = find_kv_cache(model.main)
        self._last_borders: tuple[object, Borders] | None = None
        self._out_of_view: dict[tuple[PartInstance, str], set[str]] = {}

    def scene(self, view: View, shapes: Shapes, reveal: str = "", aspect: str = "") -> Scene:
        """Build the scene for a view. If `reveal` is a key, first open every box that hides that part.

        With an `aspect` such as "16:9", the scene is wrapped for an image, and not for the first screen.
        """

        def is_taken(body: Body) -> bool:
            node = body.part.parent
            return node is not None and node.op_type == "If" and shapes.runs(*body) == 1

        navigator = self._navigator
        # Without a root, the boxes that a view names are those of the main graph.
        if not any((view.root, view.open, view.closed, view.all, view.picks, view.unrolled, view.only)):
            view = replace(view, root=navigator.key(navigator.dominance.first(is_taken)))
        borders = self._borders(view)
        target = self._navigator.find(reveal) if reveal else None
        if target is not None:
            view, target = self._showing(target, view)
            borders = self._borders(view)
        root = self._navigator.root(view.root)
        view = replace(
            view, root=navigator.root_key(root), only=view.only if borders.only is not None else ()
        )
        summarised, laid_out = self._summarised(root, view)
        choices = Choices(view, self._structure, self._borders(view), summarised)
        flow = flow_for(choices.view.options)
        cluster, is_flat = laid_out or self._laid_out(root, choices, self._borders(view), flow)
        if aspect:
            cluster = shaped(cluster, flow, aspect_ratio(aspect))
        elif not is_flat:
            cluster = fitted(cluster, flow)
        short = ShortShapes(self._model, shapes)
        drawn = Assembly(cluster, flow, short, borders.folding)
        return Scene(
            choices.view,
            drawn.width,
            drawn.height,
            _start(drawn.boxes, flow.horizontal),
            self._navigator.crumbs(root),
            drawn.boxes,
            drawn.edges,
            drawn.labels,
            is_flat,
            flow.horizontal,
            navigator.branches(root, is_taken),
            -1 if target is None else self._box_of(target, drawn.boxes, borders),
            legend=short.legend(drawn.boxes, drawn.labels, self._keys),
            folded=folded_keys(drawn.edges, borders.folding.pairs, self._keys),
        )

    def boxes_showing(self, scene: Scene, keys: list[str]) -> set[int]:
        """Return the indexes of the boxes that show these parts, or that are closed and hold them."""
        folding, navigator = self._borders(scene.view).folding, self._navigator
        boxes = {
            key: index
            for index, box in enumerate(scene.boxes)
            if box.kind not in ("port", "stub")
            for key in (box.key, *box.members)
        }
        found = set()
        for instance in filter(None, map(navigator.find, keys)):
            shown = stand_in(instance, folding)
            holders = map(navigator.key, (instance, shown, *navigator.around(shown)))
            found.add(next((boxes[key] for key in holders if key in boxes), -1))
        return found - {-1}

    def _laid_out(
        self, root: PartInstance, choices: Choices, borders: Borders, flow: FlowDirection
    ) -> tuple[Cluster, bool]:
        """Lay out a view. Also tell whether it is drawn without its modules."""
        layout_nodes = LayoutNodeBuilder(self._keys, self._structure, borders, choices)
        if isinstance(root.part, Group):
            graph, top = root.part.graph, layout_nodes.group_alone(root.part, root.calls)
        else:
            assert isinstance(root.part, Graph)
            graph, top = root.part, layout_nodes.body(root.part, root.calls, alone=True)
        dominance = self._navigator.dominance
        holder = None if dominance.wraps_model else dominance.holder(self._model.main)
        _unfold(top, choices, self._model.room_for_calls, self._keys.of(holder) if holder else None)
        top = stack_terminals(top, self._cache)
        mark_bundles(top)
        cluster = build_cluster(top, flow)
        return cluster, layout_nodes.is_flat(graph)

    def _summarised(self, root: PartInstance, view: View) -> tuple[set[str], tuple[Cluster, bool] | None]:
        """Return the repeat groups that start closed. The view's options do not change them.

        Finding them takes a layout, which is also returned if it is that of the view.
        """
        if not isinstance(root.part, Graph) or view.grouping == "flat":
            return set(), None
        laid_out = None
        if (root, view.grouping) not in self._out_of_view:
            plain = View(grouping=view.grouping)
            borders, keys = self._borders(plain), set()
            if view.grouping or not starts_flat(root.part, self._structure, borders):
                found = self._laid_out(root, Choices(plain, self._structure, borders), borders, flow_for(()))
                keys = repeats_out_of_view(found[0])
                laid_out = found if not keys and replace(view, root="") == plain else None
            self._out_of_view[root, view.grouping] = keys
        return self._out_of_view[root, view.grouping], laid_out

    def _borders(self, view: View) -> Borders:
        folds = {name: name not in view.options for name in ("weights", "arithmetic", "qdq")}
        if self._last_borders is None or self._last_borders[0] != (folds, view.only):
            folding = self._structure.folding
            if not all(folds.values()):
                folding = Folding(self._model, **folds)
            only = traced(self._model, self._keys, self._structure, view.only) if view.only else None
            self._last_borders = (folds, view.only), Borders(folding, only, self._structure)
        return self._last_borders[1]

    def _showing(self, instance: PartInstance, view: View) -> tuple[View, PartInstance]:
        """Return a view in which a part is visible, and the instance whose box shows the part."""
        borders = self._borders(view)
        if view.only and isinstance(instance.part, Value):
            consumers = [use.node for use in instance.part.uses if borders.is_drawn(use.node)]
            producer = instance.part.producer
            if consumers and producer is not None and not borders.is_drawn(producer):
                instance = Instance(consumers[0], instance.calls)
        instance = stand_in(instance, borders.folding)
        if view.only and isinstance(instance.part, Node | Group) and not borders.is_drawn(instance.part):
            view = replace(view, only=())
        root, holders, picks = self._navigator.root(view.root), [], []
        for outer in (instance, *self._navigator.around(instance)):
            if outer == root:
                break
            part, key = outer.part, self._navigator.key(outer)
            if isinstance(part, Graph) and self._is_shown_alone(Instance(part, outer.calls), view):
                root = outer
                break
            if isinstance(part, Group) and part.parent is not None and part.parent.kind == "run":
                picks.append(key)
            if outer is not instance and not isinstance(part, Graph):
                holders.append(key)
        else:
            root = outer
        view = replace(view, root=self._navigator.root_key(root), picks=(*view.picks, *picks))
        view = Choices(view, self._structure, self._borders(view)).view
        closed = tuple(key for key in view.closed if key not in holders)
        return replace(view, open=(*view.open, *reversed(holders)), closed=closed), instance

    def _is_shown_alone(self, body: Body, view: View) -> bool:
        """Tell whether a body stands for the model, and the view has not opened it in its place."""
        node = body.part.parent
        key = self._keys.of(node, body.calls) if node else self._navigator.key(body)
        is_open = key in view.open or view.all == "open" or bool(view.only)
        return not is_open and self._navigator.dominance.stands_for_model(body)

    def _box_of(self, instance: PartInstance, boxes: list[Box], borders: Borders) -> int:
        """Return the index of an instance's box, or -1. A group with no box is shown by its first node."""
        instances = [instance]
        if isinstance(instance.part, Group):
            node = min(instance.part.nodes(), key=lambda node: not borders.is_drawn(node))
            first = Instance(borders.folding.host(node), instance.calls)
            instances += [first, *self._navigator.around(first)]
        for key in filter(None, map(self._navigator.key, instances)):
            for index, box in enumerate(boxes):
                members = box.members if box.kind != "group" else ()
                if box.kind not in ("port", "stub") and key in (box.key, box.enter, *members):
                    return index
        return -1


def _unfold(top: list[LayoutNode], choices: Choices, room: int, holder: str | None) -> None:
    """Build the children of every layout node that is open. `holder` holds most of the model's nodes."""
    small = small_subgraphs(top) | {holder}
    called, waiting = 0, top[::-1]
    while waiting:
        layout_node = waiting.pop()
        if layout_node.inside is None:
            continue
        is_open = layout_node.is_open
        if is_open is None:
            chosen = choices.chosen(layout_node.key)
            is_open = layout_node.key in small if chosen is None else chosen
            is_full = called > min(room, _MOST_CALLED_BOXES) or len(layout_node.calls) >= DEEPEST_CALL
            if layout_node.family == "function" and is_full:
                is_open = layout_node.key in choices.view.open
        if is_open:
            inside = layout_node.children = layout_node.inside()
            called += len(inside) * (layout_node.family == "function" or bool(layout_node.calls))
            waiting += reversed(inside)


def _start(boxes: list[Box], horizontal: bool) -> int:
    """Return the box at which the page starts: the first input, unless it is far from the picture's start."""

    def distance(index: int) -> int:
        box = boxes[index]
        return (box.x if horizontal else box.y) + 400 * (box.kind != "input")

    outer = [index for index, box in enumerate(boxes) if box.parent < 0 and box.kind != "stub"]
    return min(outer, key=distance, default=-1)
