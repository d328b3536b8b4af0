"""Formats the output of `viewer profile`."""

from __future__ import annotations

from viewer.export.info_text import table_text
from viewer.ir.text import bytes_text, list_text
from viewer.profile.report import KernelTime, Memory, NodeTime, Profile
from viewer.profile.values import Values
from viewer.terminal import terminal_text

_MOST_INPUTS = 4


def time_text(microseconds: float) -> str:
    """Write a time with three significant digits, as `timeText` does on the page."""
    size, unit = (1, "us") if microseconds < 999.5 else (1e3, "ms") if microseconds < 999_500 else (1e6, "s")
    return f"{float(f'{microseconds / size:.3g}'):g} {unit}"


def profile_text(profile: Profile, top: int) -> str:
    def figures(time: float) -> tuple[str, str]:
        return time_text(time), f"{time / (profile.total_us or 1):.1%}"

    providers = {node.key: node.provider for node in profile.placement.nodes} if profile.placement else {}

    def node_row(node: NodeTime) -> tuple[str, ...]:
        operator = node.op_type + (f" (as {', '.join(node.ran_as)})" if node.ran_as else "")
        if provider := providers.get(node.key):
            operator += f" on {provider.removesuffix('ExecutionProvider')}"
        return *figures(node.own_us), f"{node.executions:g}", operator, _place(node.key, node.name)

    def kernel_row(kernel: KernelTime) -> tuple[str, ...]:
        return *figures(kernel.own_us), f"{kernel.executions:g}", kernel.name

    left_out = f", after {profile.warm_up} to warm up" if profile.warm_up else ""
    runs = "One run" if profile.runs == 1 else f"The mean of {profile.runs} runs"
    whole = f", of {time_text(profile.run_us)} for the whole run" if profile.run_us is not None else ""
    inputs = [f"{fed.name} {fed.type}" for fed in profile.inputs]
    lines = [
        f"{time_text(profile.total_us)} in kernels{whole}. {runs}{left_out}.",
        "{1} ({0}) matches no node.".format(*figures(profile.unmatched_us)),
        *([f"Inputs: {list_text(inputs, _MOST_INPUTS)}."] if inputs else ()),
        *profile.notes,
        *(_memory_lines(profile.memory) if profile.memory else ()),
    ]
    modules = [(*figures(each.total_us), each.name) for each in profile.modules]
    tables = (
        (("Calls", "Operator", "Slowest nodes"), [node_row(node) for node in profile.nodes if node.own_us]),
        (("Slowest modules, with all inside them",), modules),
        (("Calls", "Slowest operators"), [kernel_row(each) for each in profile.operators]),
        (("Calls", "Kernels that match no node"), [kernel_row(each) for each in profile.unmatched]),
    )
    parts = ["\n".join(map(terminal_text, lines))]
    if profile.placement:
        shares = [
            (
                *figures(p.own_us),
                f"{p.nodes:,}",
                f"{p.inferred_nodes:,}",
                f"{p.compiled_kernels:,}",
                p.provider,
            )
            for p in profile.placement.providers
        ]
        columns = ("Time", "Share", "Nodes", "Inferred nodes", "Compiled kernels", "Provider")
        parts.append(table_text(columns, shares, ">>>>><"))
    for titles, rows in tables:
        sides = ">>" + "".join(">" if title == "Calls" else "<" for title in titles)
        more = f"\n  and {len(rows) - top:,} more" if len(rows) > top else ""
        parts.append(table_text(("Time", "Share", *titles), rows[:top], sides) + more)
    return "\n\n".join(filter(None, parts))


def _memory_lines(memory: Memory) -> list[str]:
    weights = f"{bytes_text(memory.weight_bytes)} of weights"
    if memory.estimated_bytes is None or memory.peak_activation_bytes is None:
        estimate = f"unknown: {weights}, and activations that could not all be counted"
    else:
        activations = f"{bytes_text(memory.peak_activation_bytes)} of activations"
        estimate = f"{bytes_text(memory.estimated_bytes)}: {weights} and {activations}"
    return [
        "",
        f"Peak memory: {bytes_text(memory.measured_peak_bytes)} measured. The estimate is {estimate}.",
        f"The process held {bytes_text(memory.baseline_bytes)} before loading the model, "
        f"{bytes_text(memory.loaded_bytes)} after, "
        f"and at most {bytes_text(memory.running_peak_bytes)} in the runs.",
        "This includes Python, the inputs, the runtime's copies of weights, its arena and the profiler.",
    ]


def values_text(values: Values, top: int) -> str:
    def shown(value: float | str | None) -> str:
        return "?" if value is None else value if isinstance(value, str) else f"{value:.12g} {values.unit}"

    nodes = values.nodes
    if values.type == "number":
        nodes = sorted(nodes, key=lambda node: -abs(node.value) if isinstance(node.value, float) else 1)
    rows = [(shown(node.value).strip(), node.op_type, _place(node.key, node.name)) for node in nodes]
    lines = [f"Nodes with a {values.type} in {values.column}: {len(nodes):,}.", *values.notes]
    if others := [title for title in values.columns if title != values.column]:
        lines.append(f"Other columns, for --column: {', '.join(others)}.")
    for title, names in (("match no node", values.unmatched), ("several nodes have", values.ambiguous)):
        if names:
            lines.append(f"Names that {title} ({len(names):,}): {', '.join(names[:top])}")
    table = table_text(("Value", "Operator", "Node"), rows[:top], "><<" if values.type == "number" else "<<<")
    more = f"\n  and {len(rows) - top:,} more" if len(rows) > top else ""
    return "\n".join(map(terminal_text, lines)) + "\n\n" + table + more


def _place(key: str, name: str) -> str:
    """Return a node's name, or its key if the name alone does not identify the node instance."""
    return name if name and ">" not in key and "~" not in key else key
