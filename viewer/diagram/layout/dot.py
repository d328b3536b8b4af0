"""Uses Graphviz to order and position one band of rows. No text from a model is passed to Graphviz."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from viewer.diagram.layout.grid import CELL_GAP, Cell

_POINTS_PER_INCH = 72
_WIDEST_TABLE = 60_000
"""Graphviz keeps a table's width in 16 bits."""
_HEADER = (
    f"digraph{{splines=none;nslimit=8;nodesep={CELL_GAP / _POINTS_PER_INCH};"
    'node[shape=box,label="",fixedsize=true,height=0.1];'
)
_ABOVE = "a"


def position_with_dot(above: list[Cell], band: list[list[Cell]]) -> bool:
    """Set x for the cells of a band, below a row that is already placed. Return False if that was not done.

    An edge must join each row of the band to the row before it, or Graphviz would merge the two rows.
    """
    cells = [cell for row in band for cell in row]
    if len(cells) == len(band) and not any(
        step.source_offset or step.target_offset for c in cells for step in c.steps
    ):
        return False  # A simple chain leaves nothing to decide.
    origin = above[0].x if above else 0
    if max(cell.width for cell in cells) > _WIDEST_TABLE or (above and above[-1].x - origin > _WIDEST_TABLE):
        return False
    text, centre_above = _describe(above, band, origin)
    centres = _centres(text)
    if centres is None:
        return False
    if _ABOVE in centres:
        shift = origin + centre_above - centres[_ABOVE]
    else:
        first_row = [centres[str(index)] for index in range(len(band[0]))]
        shift = (origin + above[-1].x - min(first_row) - max(first_row)) // 2 if above else 0
    for index, cell in enumerate(cells):
        cell.x = centres[str(index)] + shift
    return True


def _describe(above: list[Cell], band: list[list[Cell]], origin: int) -> tuple[str, int]:
    """Return the DOT text, and the centre (from `origin`) of the node that represents the row above."""
    names = {cell: str(index) for index, cell in enumerate(cell for row in band for cell in row)}
    ports: dict[str, set[int]] = {}

    def end(name: str, offset: int) -> str:
        ports.setdefault(name, set()).add(offset // 2 * 2)
        return f'{name}:"{offset // 2 * 2}"'

    edges = []
    for index, row in enumerate(band):
        for cell in row:
            for source, source_offset, target_offset, weight in cell.steps:
                if index == 0:
                    tail = end(_ABOVE, source.x + source_offset - origin)
                else:
                    tail = end(names[source], source_offset) if source_offset else names[source]
                head = end(names[cell], target_offset) if target_offset else names[cell]
                edges.append(f"{tail}->{head}[weight={weight}];")

    nodes, centre_above = [], 0
    if _ABOVE in ports:
        left, right = min(ports[_ABOVE]) - 2, max(ports[_ABOVE]) + 2
        centre_above = (left + right) // 2
        nodes.append(_table(_ABOVE, left, right, ports[_ABOVE]))
    for row in band:
        nodes.append("{rank=same;")
        for cell in row:
            name = names[cell]
            if name in ports:
                nodes.append(_table(name, -cell.width // 2, cell.width // 2, ports[name]))
            else:
                nodes.append(f"{name}[width={cell.width / _POINTS_PER_INCH:.3f}];")
        nodes.append("}")
    return "".join([_HEADER, *nodes, *edges, "}"]), centre_above


def _table(name: str, left: int, right: int, offsets: Iterable[int]) -> str:
    """Write a DOT node with a port at each offset. Table cells are the only way to position a port."""
    columns = []
    for offset in sorted(offsets):
        if offset - 1 > left:
            columns.append(f'<TD WIDTH="{offset - 1 - left}"></TD>')
        columns.append(f'<TD PORT="{offset}" WIDTH="2"></TD>')
        left = offset + 1
    if right > left:
        columns.append(f'<TD WIDTH="{right - left}"></TD>')
    table = f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="0"><TR>{"".join(columns)}</TR></TABLE>'
    return f"{name}[shape=plain,fixedsize=false,label=<{table}>];"


@lru_cache(maxsize=512)
def _centres(text: str) -> dict[str, int] | None:
    """Run Graphviz and return each node's x. The result is cached, because a model's layers repeat a band."""
    plain = _run_dot(text)
    if plain is None:
        return None
    lines = (line.split(None, 3) for line in plain.splitlines() if line.startswith("node "))
    return {name: round(float(x) * _POINTS_PER_INCH) for _, name, x, _ in lines}


def _run_dot(text: str) -> str | None:
    try:
        import pygraphviz
    except ImportError:
        return _run_system_dot(text)
    try:
        plain: bytes = pygraphviz.AGraph(string=text).draw(format="plain", prog="dot")
    except ValueError:
        return None
    return plain.decode()


def _run_system_dot(text: str) -> str | None:
    """Run the installed `dot` program, on systems for which pygraphviz has no wheel."""
    import shutil
    import subprocess

    program = shutil.which("dot")
    if program is None:
        return None
    try:
        done = subprocess.run([program, "-Tplain"], input=text, capture_output=True, text=True, timeout=5)
    except subprocess.TimeoutExpired:
        return None
    return done.stdout if done.returncode == 0 else None
