"""Reads an ONNX Runtime profile as a tree of kernels, each with its time over the counted runs."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import msgspec

from viewer.errors import ViewerError

OPENVINO_CPU = "OpenVINO CPU"
"""The provider of the kernels that OpenVINO timed."""
_SUFFIX = "_kernel_time"
_NAME = re.compile(r'("ph" : "X","name" :")(.*?)(","args" : \{|\Z)', re.DOTALL)
"""Matches an event's name in the runtime's own layout. A file that was reformatted is already valid JSON."""
_NEEDS_ESCAPES = re.compile(r'["\\\x00-\x1f]')
_CONTROL_FLOW = frozenset({"If", "Loop", "Scan"})


class _Arguments(msgspec.Struct, frozen=True):
    op_name: str = ""
    provider: str = ""
    node_index: str | int = ""


class _Event(msgspec.Struct, gc=False):
    cat: str = ""
    name: str = ""
    ts: float = 0
    dur: float = 0
    pid: str | int = 0
    tid: str | int = 0
    args: _Arguments | None = None


class _Trace(msgspec.Struct, rename="camel"):
    trace_events: list[_Event]


@dataclass(eq=False, slots=True)
class KernelTimes:
    """All executions of one node of the runtime's graph."""

    name: str
    op_type: str
    index: int | None
    """The runtime's number for the node, within its graph."""
    provider: str = ""
    microseconds: float = 0
    executions: int = 0
    inner: dict[tuple[str, str, str], KernelTimes] = field(default_factory=dict)
    """The kernels that ran in this node's subgraphs. `microseconds` includes their time."""

    @property
    def own_microseconds(self) -> float:
        return max(self.microseconds - sum(each.microseconds for each in self.inner.values()), 0)

    @property
    def is_unnamed(self) -> bool:
        return self.name == f"{self.op_type}_{self.index}"


@dataclass(slots=True)
class Timings:
    kernels: list[KernelTimes]
    """The kernels of the main graph."""
    runs: int
    warm_up: int
    run_microseconds: list[float]
    """The duration of each counted run, including the time between kernels."""

    def every_kernel(self) -> list[KernelTimes]:
        found = list(self.kernels)
        for kernel in found:
            found += kernel.inner.values()
        return found


def read_timings(text: str, name: str, warm_up: int | None, control_flow: Collection[str] = ()) -> Timings:
    """Reads the kernel times from a profile's text.

    `control_flow` names the model's operators that have subgraphs. By default, the first of several runs is
    the warm-up.
    """
    events = _decode(text, name)
    runs = sorted((each for each in events if each.name == "model_run"), key=lambda each: each.ts)
    if warm_up is None:
        warm_up = int(len(runs) > 1)
    if warm_up >= max(len(runs), 1):
        raise ViewerError(
            "bad_request", f"That warm-up leaves no run of {name} to count. Choose a shorter one."
        )
    kernels = [each for each in events if each.cat == "Node" and each.name.endswith(_SUFFIX)]
    counted = runs[warm_up:]
    if counted:
        # Events after the last run belong to a run that the profiler cut short.
        start, end = counted[0].ts, max(run.ts + run.dur for run in counted)
        early = {(run.pid, run.tid): run.ts + run.dur for run in runs[:warm_up]}
        kernels = [e for e in kernels if max(start, early.get((e.pid, e.tid), start)) <= e.ts <= end]
    if not kernels:
        raise ViewerError(
            "unreadable",
            f"{name} has no times of nodes. It must be an ONNX Runtime profile, "
            "written by end_profiling() after at least one run.",
        )
    whole = [run.dur for run in counted]
    return Timings(_nest(kernels, _CONTROL_FLOW.union(control_flow)), len(counted) or 1, warm_up, whole)


def with_escaped_names(text: str, names: Collection[str]) -> str:
    """Escapes the node names in a profile, which ONNX Runtime up to 1.28 writes without JSON escapes.

    `names` are the node names in the model.
    """
    odd = {found[2] for found in _NAME.finditer(text) if found[3] and _NEEDS_ESCAPES.search(found[2])}
    try:
        unescaped = [msgspec.json.decode(f'"{each}"', type=str) for each in odd]
    except msgspec.DecodeError:
        pass
    else:
        # A raw backslash can look like an escape, so use the reading that fits the model's names better.
        own = [name for name in names if _NEEDS_ESCAPES.search(name)] if odd else []
        if _known(odd, own) <= _known(unescaped, own):
            return text
    return _NAME.sub(lambda found: found[1] + msgspec.json.encode(found[2])[1:-1].decode() + found[3], text)


def _known(kernels: Collection[str], names: list[str]) -> int:
    """Scores how well the model's names explain the kernel names.

    The runtime may add a prefix or a suffix.
    """
    exact = set(names)
    stems = (each.removesuffix(_SUFFIX) for each in kernels)
    return sum(2 if stem in exact else any(name in stem for name in names) for stem in stems)


def _decode(text: str, name: str) -> list[_Event]:
    try:
        found: list[_Event] | _Trace = msgspec.json.decode(text, type=list[_Event] | _Trace)
    except msgspec.ValidationError as error:
        raise ViewerError("unreadable", f"{name} is not an ONNX Runtime profile: {error}.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise ViewerError(
            "unreadable", f"{name} is incomplete ({error}). Call end_profiling() before you copy the file."
        ) from None
    return found.trace_events if isinstance(found, _Trace) else found


def _nest(events: list[_Event], control_flow: Collection[str]) -> list[KernelTimes]:
    """Builds the tree of kernels. Only its start time shows that an event ran inside an If or a Loop."""
    top: dict[tuple[str, str, str], KernelTimes] = {}
    threads: dict[object, list[tuple[float, int, KernelTimes]]] = {}
    for position, event in sorted(enumerate(events), key=lambda pair: (pair[1].ts, -pair[1].dur)):
        around = threads.setdefault((event.pid, event.tid), [])
        # Times are whole microseconds. At a tie, the enclosing event is the one that was written later.
        while around and (event.ts, position) > around[-1][:2]:
            around.pop()
        siblings = around[-1][2].inner if around else top
        about = event.args or _Arguments()
        name, op_type, index = event.name.removesuffix(_SUFFIX), about.op_name, str(about.node_index)
        if (kernel := siblings.get((name, op_type, index))) is None:
            number = int(index) if index.isdecimal() else None
            kernel = siblings[name, op_type, index] = KernelTimes(name, op_type, number, about.provider)
        kernel.microseconds += event.dur
        kernel.executions += 1
        if op_type in control_flow:
            around.append((event.ts + event.dur, position, kernel))
    return list(top.values())
