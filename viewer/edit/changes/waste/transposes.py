"""Removes pairs of Transposes that cancel each other."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from viewer.edit.changes.pruning import Pruning
from viewer.edit.draft import Draft
from viewer.ir import Graph
from viewer.lint.waste import TransposePair

if TYPE_CHECKING:
    from numpy.typing import NDArray


def cancel(draft: Draft, pairs: list[TransposePair]) -> int:
    pruning, count = Pruning(draft), 0
    added: list[tuple[Graph, str, NDArray[Any]]] = []
    still_made = []
    for pair in pairs:
        start, end = pruning.inputs(pair.first)[0], pair.second.outputs[0]
        if start is None or end is None:
            continue
        if pair.between:
            added += _bridge(draft, pruning, pair)
            still_made.append(end)
        elif end in pruning.outputs or not pruning.redirect(end, start):
            proto = draft.node_proto(pair.second)  # The node stays as an Identity, to keep the name.
            proto.op_type, proto.input[0] = "Identity", start.name
            proto.ClearField("attribute")
            pruning.rewire(pair.second, 0, start)
        count += 1
    pruning.finish(still_made=still_made)
    for graph, name, array in added:
        draft.add_tensor(graph, name, array)
    return count


def _bridge(draft: Draft, pruning: Pruning, pair: TransposePair) -> list[tuple[Graph, str, NDArray[Any]]]:
    """Connect the nodes between the pair to the first Transpose's input and the second one's output."""
    first, second, between, constants, _ = pair
    back = list(draft.node_proto(second).attribute[0].ints)
    start, added = pruning.inputs(first)[0], []
    for node in between:
        proto = draft.node_proto(node)
        for slot, value in enumerate(node.inputs):
            if start and value is first.outputs[0]:
                proto.input[slot] = start.name
                pruning.rewire(node, slot, start)
            elif value in constants and value and (stored := draft.constant_proto(value)) is not None:
                array = draft.array(stored)
                if array.size != 1:
                    turned = array.reshape((1,) * (len(back) - array.ndim) + array.shape).transpose(back)
                    proto.input[slot] = pruning.fresh_name(f"{value.name}_transposed")
                    added.append((node.graph, proto.input[slot], turned))
                    pruning.rewire(node, slot, None)
        for value in filter(None, node.outputs):
            pruning.forget_type(value)
    draft.node_proto(between[-1]).output[0] = draft.node_proto(second).output[0]
    pruning.remove_keeping_inputs(second)
    return added
