"""Finds the changes that move nodes to a device, and ranks them by what they gain."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from viewer.cost.typical_sizes import Lengths, SizeChooser
from viewer.formats.onnx import Source
from viewer.ir.instances import NodeInstance
from viewer.ir.sizes import Sizes
from viewer.ir.text import counted, list_text
from viewer.lint.finding import Finding
from viewer.targets.devices.partitions import Fix, Flow, Placement

_MOST_ADVICE = 3
_MOST_SIZES = 4
_USUAL = Lengths(1, 128, 128)
_WASTE = frozenset({"dead-node", "foldable-constant", "no-op", "transpose-pair"})
_BY_HAND = {
    "operator": "Replacing {} with supported operators",
    "type": "Giving {} a supported element type",
    "attribute": "Giving {} supported attributes",
}


class Candidate(NamedTuple):
    action: str
    """The subject of a sentence, such as "Removing the waste"."""
    flags: list[list[str]]
    edits: list[dict[str, Any]]
    """The same edits as `flags`, in the form that `read_edits` takes."""


def candidates(source: Source, sizes: Sizes, general: list[Finding]) -> Iterator[Candidate]:
    """Lists the edits that may help. Each also applies `sizes`, at which the model was placed."""
    given, rules = size_edit(sizes), {each.rule for each in general}
    typical = SizeChooser(source, sizes).choose(_USUAL)
    others = [
        (action, [f"--{edit.replace('_', '-')}"], {"edit": edit})
        for action, edit, found in (
            ("making the initializers constant", "remove_initializer_inputs", {"initializer-input"}),
            ("removing the waste", "remove_waste", _WASTE),
            ("folding BatchNormalization", "fold_batch_norm", {"foldable-batch-norm"}),
        )
        if rules & found
    ]
    starts = [("", given)]
    if typical.chosen and typical.misfit is None:
        chosen = list_text([f"{name}={size}" for name, size in typical.chosen.items()], _MOST_SIZES)
        shapes = {value.name: shape for value, shape in typical.inputs.items()}
        fixed = _with_every_size(source, shapes, f"Fixing the input sizes ({chosen})")
        starts.append((f"{fixed.action} and ", fixed))
        yield fixed
    for words, start in starts:
        for action, flag, edit in others:
            subject = words + action
            yield Candidate(subject[0].upper() + subject[1:], [*start.flags, flag], [*start.edits, edit])


def _with_every_size(source: Source, shapes: dict[str, tuple[int, ...]], action: str) -> Candidate:
    """Fixes the inputs at `shapes`: by the names of their dims where possible, or else as whole shapes."""
    dims: dict[str, int] = {}
    whole = []
    for value in source.model.main.inputs:
        declared = value.declared and value.declared.shape
        if (shape := shapes.get(value.name)) is None or declared == shape:
            continue
        pairs = [(dim, size) for dim, size in zip(declared or (), shape, strict=False) if dim != size]
        if pairs and all(isinstance(d, str) and d.isidentifier() and dims.get(d, n) == n for d, n in pairs):
            dims.update((str(dim), size) for dim, size in pairs)
        else:
            whole.append((value.name, shape))
    return size_edit(Sizes(tuple(dims.items()), tuple(whole)))._replace(action=action)


def size_edit(sizes: Sizes) -> Candidate:
    flags = [["--dim", f"{name}={size}"] for name, size in sizes.dims]
    flags += [["--shape", f"{name}={','.join(map(str, shape))}"] for name, shape in sizes.shapes]
    edit = {"edit": "set_dims", "dims": dict(sizes.dims), "shapes": dict(sizes.shapes)}
    return Candidate("", flags, [edit] if flags else [])


def edit_command(file_name: str, flags: list[list[str]]) -> str:
    return shlex.join(["viewer", "edit", file_name, "-o", "fixed.onnx", *(word for f in flags for word in f)])


class Split(NamedTuple):
    """The figures by which two placements are compared."""

    on_device: int
    on_cpu: int
    partitions: int


def split_of(source: Source, placement: Placement) -> Split:
    groups = placement.partitions
    groups = Flow(source, placement.nodes).partitions() if groups is None else groups
    on_cpu = sum(reason is not None for reason in placement.nodes.values())
    return Split(len(placement.nodes) - on_cpu, on_cpu, len(groups))


def ranked_fixes(
    source: Source,
    placement: Placement,
    tried: Iterator[Candidate],
    measure: Callable[[Candidate], Split | None],
    file_name: str,
) -> list[Fix]:
    """Lists the fixes that gain something, the best first. `measure` places the changed model again."""
    before = split_of(source, placement)
    if not before.on_cpu:
        return []
    fixes: list[Fix] = []
    measured: list[tuple[Candidate, Split]] = []
    for each in tried:
        # A longer command must beat the commands that it extends.
        parts = [split for other, split in measured if all(flag in each.flags for flag in other.flags)]
        if not all(split.on_cpu for split in parts) or (after := measure(each)) is None:
            continue
        if all(_is_better(after, other) for other in (before, *parts)):
            measured.append((each, after))
            fix = _fix(each.action, before, after, placement.is_estimate)
            fix["command"], fix["edits"] = edit_command(file_name, each.flags), each.flags
            fixes.append(fix)
    fixes += _by_hand(source, placement, before)
    return sorted(fixes, key=lambda fix: (-fix["nodes_gained"], fix["count"]))


def _is_better(after: Split, before: Split) -> bool:
    return bool(after.on_device) and after.on_cpu < before.on_cpu


def _by_hand(source: Source, placement: Placement, before: Split) -> Iterator[Fix]:
    """Estimates the changes that viewer cannot make, by moving their nodes to the device."""
    alike: dict[tuple[str, str], list[NodeInstance]] = defaultdict(list)
    dynamic = {each for each, reason in placement.nodes.items() if reason and reason.kind == "dynamic shape"}
    for each, reason in placement.nodes.items():
        # After a node that a dynamic shape keeps on the CPU, a replacement would stay there too.
        makers = (
            NodeInstance(value.producer, each.calls) for value in each.node.inputs if value and value.producer
        )
        if reason and reason.kind in _BY_HAND and dynamic.isdisjoint(makers):
            alike[reason.kind, each.node.op_type].append(each)
    for (kind, op_type), nodes in sorted(alike.items(), key=lambda item: -len(item[1]))[:_MOST_ADVICE]:
        after = split_of(source, Placement({**placement.nodes, **dict.fromkeys(nodes)}, True, ""))
        yield _fix(_BY_HAND[kind].format(counted(len(nodes), f"{op_type} node")), before, after, True)


def _fix(action: str, before: Split, after: Split, is_estimate: bool) -> Fix:
    gained = before.on_cpu - after.on_cpu
    # The other nodes that leave the CPU are folded or removed.
    moved = min(gained, max(after.on_device - before.on_device, 0))
    effects = [f"moves {counted(moved, 'node')} to the device"] if moved else []
    effects += [f"removes {counted(gained - moved, 'node')} from the CPU"] if gained > moved else []
    summary = f"{action} {' and '.join(effects)}, which leaves {counted(after.partitions, 'partition')}"
    return {
        "summary": summary + (" (estimated)." if is_estimate else "."),
        "nodes_gained": gained,
        "count": after.partitions,
        "command": None,
        "edits": [],
        "is_estimate": is_estimate,
    }
