"""What a run showed and what an engine claims, as plain data that can be kept on disk."""

from dataclasses import dataclass, field

Dim = int | str | None


@dataclass
class Seen:
    """A value in one run. A sequence has a shape for each element; a map has none."""

    kind: str
    dtype: str | None = None
    shapes: list[list[int]] = field(default_factory=list)


@dataclass
class Run:
    inputs: dict[str, list[int]]
    values: dict[str, Seen]
    """The main graph's node outputs, by name."""
    nested: dict[str, Seen] = field(default_factory=dict)
    """Values in subgraphs, by `nested_key`, with a shape for each that their node gave."""


@dataclass
class Truth:
    runs: list[Run] = field(default_factory=list)
    problem: str = ""
    """Why there is no run."""


@dataclass
class Claim:
    """For a sequence, the dtype and shape are those of its elements."""

    kind: str
    dtype: str | None = None
    shape: list[Dim] | None = None
    conditions: list[str] = field(default_factory=list)
    """The shape is claimed only at sizes where all of these are true."""


Claims = dict[str, Claim]


def nested_key(graph_key: str, position: int, part: str | int) -> str:
    """Names a node's subgraph by attribute, or its output by slot. The main graph's key is ""."""
    return f"{graph_key}/{position}.{part}"
