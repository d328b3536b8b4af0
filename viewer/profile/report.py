"""Reports the slowest nodes, modules and operators. Every time is the mean of a run, in microseconds."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean

from msgspec import Struct

from viewer.cost.consumers import Consumers
from viewer.grouping import Group, Structure
from viewer.ir import CallStack, Keys, Model
from viewer.ir.instances import NodeInstance
from viewer.profile.events import OPENVINO_CPU, KernelTimes, Timings
from viewer.profile.matching import Hints, match
from viewer.profile.providers import Placement, is_compiled, placement
from viewer.run.records import Fed


class NodeTime(Struct):
    key: str
    name: str
    op_type: str
    module: str
    ran_as: list[str]
    """The operators that the runtime ran, if they differ from the node's operator."""
    executions: float
    own_us: float
    """The time without the node's subgraphs or function body.

    These times and the unmatched time add up to the total.
    """
    total_us: float


class ModuleTime(Struct):
    key: str
    name: str
    kind: str
    """The module's class or pattern, if known."""
    total_us: float


class KernelTime(Struct):
    name: str
    op_type: str
    key: str | None
    """For an operator, its slowest node. For an unmatched kernel, the node that it ran inside."""
    executions: float
    own_us: float


class Memory(Struct):
    """The peak memory of a profile that was made here, in bytes, beside the estimate for the same inputs."""

    measured_peak_bytes: int
    """The peak resident memory of the process that loaded and ran the model."""
    baseline_bytes: int
    """What the process held before it loaded the model."""
    loaded_bytes: int
    """What it held after loading, before the first run."""
    running_peak_bytes: int
    """The peak from the first run on. It is lower than the measured peak if loading took more."""
    estimated_bytes: int | None = None
    """The weights and the peak of the activations."""
    weight_bytes: int = 0
    peak_activation_bytes: int | None = None


class Profile(Struct, tag="profile", tag_field="kind"):
    runs: int
    warm_up: int
    total_us: float
    """The time of all kernels. A kernel in a subgraph is counted once."""
    run_us: float | None
    unmatched_us: float
    providers: list[str]
    nodes: list[NodeTime]
    modules: list[ModuleTime]
    operators: list[KernelTime]
    unmatched: list[KernelTime]
    notes: list[str]
    memory: Memory | None = None
    """None for a profile from a file, which does not record it."""
    inputs: list[Fed] = []
    """What was fed, with a KV cache last. It is empty for a profile from a file."""
    placement: Placement | None = None
    """The provider that ran each node. It is None if everything ran on the CPU."""


def report(
    model: Model, keys: Keys, structure: Structure, timings: Timings, hints: Hints | None = None
) -> Profile:
    matched = match(model, timings.kernels, hints or Hints())
    kernels, runs = timings.every_kernel(), timings.runs
    own = {kernel: kernel.own_microseconds / runs for kernel in kernels}
    # A kernel's time belongs to its node, or else to the node that it ran inside.
    homes = dict(matched)
    for kernel in kernels:
        if kernel in homes:
            homes |= {inner: homes[kernel] for inner in kernel.inner.values() if inner not in homes}
    totals: dict[NodeInstance, float] = defaultdict(float)
    for kernel, home in homes.items():
        instance: NodeInstance | None = home
        while instance is not None:
            totals[instance] += own[kernel]
            instance = instance.parent

    def row(name: str, some: list[KernelTimes]) -> KernelTime:
        home = homes.get(max(some, key=lambda each: (each in homes, own[each])))
        executions, time = sum(each.executions for each in some) / runs, sum(own[each] for each in some)
        return KernelTime(name, some[0].op_type, keys.of(*home) if home else None, executions, time)

    by_instance: dict[NodeInstance, list[KernelTimes]] = defaultdict(list)
    by_operator: dict[str, list[KernelTimes]] = defaultdict(list)
    for kernel in kernels:
        by_operator[kernel.op_type].append(kernel)
        if kernel in matched:
            by_instance[matched[kernel]].append(kernel)
    readers = Consumers(structure)
    nodes = [
        NodeTime(
            key=keys.of(node, calls),
            name=node.name,
            op_type=node.op_type,
            module=readers.module(node),
            ran_as=_ran_as(node.op_type, some := by_instance[NodeInstance(node, calls)]),
            executions=max((each.executions for each in some), default=0) / runs,
            own_us=sum(own[each] for each in some),
            total_us=total,
        )
        for (node, calls), total in totals.items()
    ]
    unmatched = [row(kernel.name, [kernel]) for kernel in kernels if kernel not in matched]
    found = Profile(
        runs=runs,
        warm_up=timings.warm_up,
        total_us=sum(own.values()),
        run_us=fmean(timings.run_microseconds) if timings.run_microseconds else None,
        unmatched_us=sum(each.own_us for each in unmatched),
        providers=sorted({kernel.provider for kernel in kernels} - {""}),
        nodes=sorted(nodes, key=lambda each: -each.own_us),
        modules=_modules(totals, structure),
        operators=sorted((row(*each) for each in by_operator.items()), key=lambda each: -each.own_us),
        unmatched=sorted(unmatched, key=lambda each: -each.own_us),
        notes=[],
        placement=placement(model, keys, timings, matched),
    )
    compiled_us = sum(own[kernel] for kernel in kernels if is_compiled(kernel))
    found.notes = _notes(found, timings.run_microseconds, compiled_us, is_made_here=hints is not None)
    return found


def _ran_as(op_type: str, kernels: list[KernelTimes]) -> list[str]:
    operators = list(dict.fromkeys(kernel.op_type for kernel in kernels))
    return [] if operators == [op_type] else operators


def _modules(totals: dict[NodeInstance, float], structure: Structure) -> list[ModuleTime]:
    times: dict[tuple[Group, CallStack], float] = defaultdict(float)
    for (node, calls), total in totals.items():
        group = structure.parent(node)
        while group is not None:
            times[group, calls] += total
            group = group.parent
    rows = [
        ModuleTime(
            structure.key(group, calls),
            structure.captions.full_name(group),
            group.class_name or group.pattern,
            time,
        )
        for (group, calls), time in times.items()
        if group.kind != "run"
    ]
    return sorted(rows, key=lambda each: -each.total_us)


def _notes(profile: Profile, runs: list[float], compiled_us: float, *, is_made_here: bool) -> list[str]:
    notes = [*profile.placement.notes] if profile.placement else []
    if profile.unmatched_us - compiled_us > profile.total_us / 2 and not is_made_here:
        notes.append(
            "Most of the time matches no node. The profile may be of another model, "
            "or of a provider that runs many nodes as one."
        )
    if set(profile.providers) - {"CPUExecutionProvider", OPENVINO_CPU}:
        notes.append("On a GPU, a node's time may be only that of starting its kernel.")
    if runs and max(runs) > 2 * min(runs) > 0:
        notes.append(
            f"The times are unsteady: one run took {max(runs) / min(runs):.1f} times as long as another."
        )
    if not profile.warm_up:
        notes.append("The first run is counted, and it is usually the slowest.")
    if any(node.executions and node.total_us > node.own_us for node in profile.nodes):
        notes.append("An If's or Loop's own time includes the profiler's work on the nodes inside it.")
    if any(node.ran_as for node in profile.nodes):
        notes.append("A fused kernel's time goes to one of the nodes that it replaced.")
    return notes
