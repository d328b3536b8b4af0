"""The results as Markdown tables, each ratio beside its target."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from bench import answers, editing, later, remote
from bench import growth as commands
from bench.measure import ZOOMS
from bench.models import LARGE, SMALL
from bench.results import Figure, Results
from bench.tools import EXPLORER, FLAT, FLOORS, NETRON, OURS, PANEL, POLYGRAPHY

START, END = "<!-- figures -->", "<!-- end of figures -->"
FLOOR_MODEL = "resnet50"
"""The floors read no model. They run beside this one."""

_TOOLS = {OURS: "viewer", FLAT: "viewer, flat", NETRON: "Netron", EXPLORER: "Model Explorer"}
_LEADS = {"resnet50": 3, "minilm": 4.5, "densenet": 1.5, "llama32_dynamo": 9, "llama32_script": 3}
_LEADS |= dict.fromkeys(("kokoro", "piper", "llama80_script", "smollm"), 12)
_FLAT_TARGETS = ("kokoro", "piper", "llama32_dynamo", "llama32_script")
_GROWTH = [
    ("inside_2GB", "inside_tiny", OURS, 1.2),
    ("external_20GB", "external_tiny", OURS, 1.2),
    ("nodes_180k", "nodes_18k", OURS, 12),
    ("nodes_180k", "nodes_18k", FLAT, 12),
]
_NODE_COUNTS = [("nodes_100k", "resnet50", 3), ("nodes_1m", "nodes_100k", 12)]
_MOST_SERVER_MEGABYTES = 4000
_GROWTH_SLACK, _PANEL_SLACK = 1.2, 1.1
_FRAME_JITTER = 1.05  # Two pages that both keep the display's rate differ by this much.

_BEHIND_THE_PICTURE = {
    "search ready": "search is ready",
    "shapes ready": "shapes are refined",
    "findings ready": "findings are shown",
}


def markdown(results: Results) -> str:
    versions = ", ".join(
        f"{name} {version}"
        for name, version in results.versions.items()
        if name not in (FLAT, PANEL, *FLOORS)
    )
    parts = (
        _race,
        _floors,
        _formats,
        _remote,
        _responses,
        _growth,
        _node_counts,
        _later,
        _shapes,
        _answers,
        _editing,
        _layers,
        _commands,
    )
    tables = [table for part in parts for table in part(results)]
    notes = dict.fromkeys(f"- {run.tool} on {run.model}: {run.note}" for run in results.runs if run.note)
    return "\n\n".join(filter(None, [f"{results.machine}; {versions}.", *tables, "\n".join(notes)]))


def write_into(page: Path, tables: str) -> None:
    before, _, rest = page.read_text(encoding="utf-8").partition(START)
    page.write_text(f"{before}{START}\n{tables}\n{END}{rest.partition(END)[2]}", encoding="utf-8")


def cell(figure: Figure) -> str:
    if figure.value is None:
        return {"drawn": "–", "capped": "no picture"}.get(figure.outcome, figure.outcome)
    number = f"{figure.value:,.{0 if figure.value >= 100 else 1 if figure.value >= 10 else 2}f}"
    return f"> {number}" if figure.outcome == "capped" else number


def lead(ours: Figure, peers: Iterable[Figure], target: float | None) -> list[str]:
    """Two cells: how many times ours goes into the best peer's figure, and whether that is enough."""
    best = min((peer for peer in peers if peer.value), key=lambda peer: peer.value or 0, default=None)
    if not best or not best.value or not ours.value or ours.outcome != "drawn":
        return ["–", "" if not target else "**missed**" if ours.outcome != "drawn" else "not measured"]
    ratio, bounded = best.value / ours.value, best.outcome == "capped"
    verdict = "met" if ratio >= (target or 0) else "not shown" if bounded else "**missed**"
    return [f"{'> ' * bounded}{ratio:.2f}x", f"{target:.2g}x: {verdict}" if target else ""]


def growth(large: Figure, small: Figure, limit: float) -> str:
    both = f"{cell(large)} / {cell(small)}"
    if not large.value or not small.value or {large.outcome, small.outcome} != {"drawn"}:
        return both
    ratio = large.value / small.value
    return f"{both} = {ratio:.2f}x, {'met' if ratio <= limit else '**missed**'}"


def _table(title: str, head: list[str], rows: list[list[str]]) -> Iterator[str]:
    if rows:
        lines = [head, ["---"] * len(head), *rows]
        yield f"### {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _later(results: Results) -> Iterator[str]:
    def figure(model: str, name: str) -> Figure:
        return results.figure("later", model, OURS, name)

    small, large, exported = later.SMALL, later.LARGE, later.EXPORTED
    wanted = [
        *(
            (
                f"Seconds after a restart / {small}'s first picture",
                model,
                "restart",
                figure(small, "seconds"),
                1.3,
            )
            for model in later.RESTARTED
        ),
        (
            "Seconds until search is ready / until the first picture",
            large,
            "until search",
            figure(large, "seconds"),
            2,
        ),
        ("Seconds for standalone HTML / for `info`", exported, "html", figure(exported, "info"), 4),
        *(
            (
                "Milliseconds a frame, zooming at once / the display's",
                model,
                "early frame",
                Figure(1000 / 60),
                _FRAME_JITTER,
            )
            for model in later.ZOOMED
        ),
    ]
    rows = [
        [title, model, f"{limit}x", growth(figure(model, name), base, limit)]
        for title, model, name, base, limit in wanted
        if model in results.models("later")
    ]
    yield from _table("After the first picture", ["Work", "Model", "At most", "Figures"], rows)


def _commands(results: Results) -> Iterator[str]:
    yield from _table(commands.TITLE, commands.HEAD, list(commands.rows(results)))


def _race(results: Results) -> Iterator[str]:
    times, sent, memory, frames = [], [], [], []
    for model in results.models("race"):
        of = partial(results.figure, "race", model)
        seconds, held = ([of(tool, name) for tool in _TOOLS] for name in ("seconds", "memory"))
        first = lead(seconds[0], seconds[2:], _LEADS[model])
        flat = lead(seconds[1], seconds[2:3], 4 if model in _FLAT_TARGETS else None)
        times.append([model, *map(cell, seconds), *first, *flat])
        sent.append([model, *(cell(of(tool, "sent")) for tool in _TOOLS)])
        memory.append([model, *map(cell, held), *lead(held[0], held[2:], 1 if model in LARGE else None)])
        drawn = [of(FLAT, f"frame {zoom}") for zoom in ZOOMS] + [of(tool, "frame") for tool in _TOOLS]
        target = 1 / _FRAME_JITTER if model == "llama80_script" else None
        frames.append([model, *map(cell, drawn), *lead(of(FLAT, "frame"), [of(EXPLORER, "frame")], target)])
    head = ["Model", *_TOOLS.values()]
    ratios = ["Lead on the faster peer", "Target", "Flat: lead on Netron", "Target"]
    yield from _table("Seconds to the first picture", head + ratios, times)
    yield from _table("Kilobytes sent before it", head, sent)
    yield from _table("Megabytes of memory", [*head, "Lead on the smaller peer", "Target"], memory)
    head = ["Model", *(f"Flat at {zoom}" for zoom in ZOOMS), *(f"Worst: {name}" for name in _TOOLS.values())]
    yield from _table(
        "Milliseconds a frame, zooming", [*head, "Flat: lead on Model Explorer", "Target"], frames
    )


def _floors(results: Results) -> Iterator[str]:
    floors = [results.figure("race", FLOOR_MODEL, floor, "seconds").value for floor in FLOORS]
    rows = []
    for model in results.models("race") if any(floors) else ():
        ours = results.figure("race", model, OURS, "seconds")
        seconds = ours.value if ours.outcome == "drawn" else None
        distances = [
            f"{seconds - floor:+.2f} s, {seconds / floor:.2f}x" if seconds and floor else "–"
            for floor in floors
        ]
        rows.append([model, cell(ours), *distances])
    bare, imports = (cell(Figure(floor)) for floor in floors)
    head = [
        "Model",
        "Seconds",
        f"Python serves an empty canvas: {bare} s",
        f"The same after importing onnx, Graphviz and Flask: {imports} s",
    ]
    yield from _table("Distance of the first picture from the floors", head, rows)


def _formats(results: Results) -> Iterator[str]:
    rows = []
    for model in results.models("formats"):
        ours, netron = (results.figure("formats", model, tool, "seconds") for tool in (OURS, NETRON))
        rows.append([model, cell(ours), cell(netron), lead(ours, [netron], None)[0]])
    head = ["Model", _TOOLS[OURS], _TOOLS[NETRON], "Lead on Netron"]
    yield from _table("Seconds to the first picture of other formats", head, rows)


def _remote(results: Results) -> Iterator[str]:
    rows = []
    for model in results.models("remote"):
        of, (latency, megabits) = partial(results.figure, "remote", model, OURS), remote.MODELS[model]
        rows.append(
            [
                model,
                f"{latency * 1000:g} ms, {megabits} Mbit/s" if megabits else "loopback",
                _at_most(of("percent"), remote.MOST_PERCENT) if not megabits else cell(of("percent")),
                cell(of("seconds")),
                cell(of("seconds by download")),
                *lead(of("seconds"), [of("seconds by download")], remote.LEAST_LEAD if megabits else None),
                cell(of("seconds again")),
                _at_most(of("blocks again"), 0),
            ]
        )
    head = [
        "Model",
        "Link",
        "% fetched",
        "By ranges",
        "By download",
        "Lead",
        "Target",
        "Again",
        "Blocks again",
    ]
    yield from _table("Seconds to the first picture from an address", head, rows)


def _at_most(figure: Figure, limit: float) -> str:
    is_met = figure.value is not None and figure.value <= limit
    return f"{cell(figure)} (at most {limit}: {'met' if is_met else '**missed**'})"


def _responses(results: Results) -> Iterator[str]:
    models = results.models("response")
    large, small = "llama80_script", [model for model in models if model in SMALL]

    def of(model: str, action: str) -> Figure:
        return results.figure("response", model, OURS, action)

    rows = [
        [action, *(growth(of(large, action), of(model, action), 2) for model in small)]
        for action in ("select", "open", "search")
        if small
    ]
    head = ["Action", *(f"{large} / {model}" for model in small)]
    if rows:
        for figure, event in _BEHIND_THE_PICTURE.items():
            waits = [f"{cell(of(large, figure))} / {cell(of(model, figure))}" for model in small]
            rows.append([f"from the first picture until {event} (no target)", *waits])
    yield from _table("Milliseconds from input to painted result (at most 2x)", head, rows)


def _growth(results: Results) -> Iterator[str]:
    of = partial(results.figure, "scale")
    rows = []
    for large, small, tool, limit in _GROWTH:
        if results.of("scale", large, tool):
            cells = [
                growth(of(large, tool, name), of(small, tool, name), limit)
                for name in ("seconds", "memory", "server peak")
            ]
            frame = cell(of(large, tool, "frame"))
            rows.append([f"{large} / {small}", _TOOLS[tool], f"{limit}x", *cells, frame])
    head = ["Models", "View", "At most", "Seconds", "Memory, MB", "Server's peak, MB", "Worst frame, ms"]
    yield from _table("Growth with weights and nodes", head, rows)


def _node_counts(results: Results) -> Iterator[str]:
    def of(model: str, name: str = "seconds") -> Figure:
        return results.figure("scale", model, OURS, name)

    rows = [
        [
            f"{large} / {small}",
            f"{limit}x",
            growth(of(large), of(small), limit),
            _at_most(of(large, "server peak"), _MOST_SERVER_MEGABYTES),
        ]
        for large, small, limit in _NODE_COUNTS
        if results.of("scale", large, OURS)
    ]
    head = ["Models", "At most", "Seconds", "Server's peak with search and findings, MB"]
    yield from _table("The first picture of very many nodes", head, rows)


def _answers(results: Results) -> Iterator[str]:
    of = partial(results.figure, "answers")
    small, large = answers.MODELS
    few, many = (of(model, OURS, "nodes").value for model in answers.MODELS)
    if few and many:
        limit = _GROWTH_SLACK * many / few
        rows = [
            [name, growth(of(large, OURS, name), of(small, OURS, name), limit)] for name in answers.ANSWERS
        ]
        title = f"Seconds to each answer ({many / few:.2f}x the nodes, at most {limit:.2f}x the time)"
        yield from _table(title, ["Answer", f"{large} / {small}"], rows)
    rows = [
        [
            model,
            growth(of(model, PANEL, "seconds"), of(model, OURS, "seconds"), _PANEL_SLACK),
            cell(of(model, PANEL, "answer ready")),
        ]
        for model in results.models("answers")
    ]
    head = ["Model", "Seconds, with the panel / without", "Then until the overview, ms"]
    yield from _table(f"The first picture with an answer in the link (at most {_PANEL_SLACK}x)", head, rows)


def _editing(results: Results) -> Iterator[str]:
    rows = []
    for model in results.models("editing"):
        of = partial(results.figure, "editing", model, OURS)
        rows.append([model, *(growth(of(edit), of("seconds"), 1) for edit in editing.EDITS)])
    title = "Seconds until an edit shows / to the first picture (at most 1x)"
    yield from _table(title, ["Model", *editing.EDITS], rows)


def _layers(results: Results) -> Iterator[str]:
    rows = []
    for model in results.models("layers"):
        of = partial(results.figure, "layers", model)
        seconds, peaks = ([of(tool, name) for tool in (OURS, POLYGRAPHY)] for name in ("seconds", "peak"))
        allowed = of(OURS, "allowed").value if model == "smollm" else None
        ours = _at_most(peaks[0], round(allowed)) if allowed else cell(peaks[0])
        ratio = lead(seconds[0], seconds[1:], 1 if model == "minilm" else None)
        rows.append([model, *map(cell, seconds), *ratio, ours, cell(peaks[1])])
    head = ["Model", "viewer", "Polygraphy", "Lead", "Target", "viewer's peak, MB", "Polygraphy's peak, MB"]
    yield from _table("Seconds to compare every layer of two models", head, rows)


def _shapes(results: Results) -> Iterator[str]:
    rows = [
        [model]
        + [
            cell(results.figure("shapes", model, tool, name))
            for name in ("seconds", "frame")
            for tool in (OURS, FLAT)
        ]
        for model in results.models("shapes")
    ]
    head = ["Graph", "Seconds", "Seconds, flat", "Worst frame, ms", "Worst frame, flat"]
    yield from _table("Hard shapes", head, rows)
