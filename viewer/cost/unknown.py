"""Reasons why a cost is unknown, and sums that record what they leave out."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from viewer.cost.answers import Total, Uncounted
from viewer.ir import CallStack, Instance, Keys, Node, Value

_EXAMPLES = 20

NOT_SET = "whose sizes are not set"
FROM_DATA = "whose sizes depend on the data"
AFTER_FAILURE = "at or behind a node whose operands do not fit"
NOT_INFERRED = "whose sizes could not be inferred"
NOT_STORED = "whose sizes the file does not fix"
NOT_TENSORS = "that hold strings, sequences or maps"
MALFORMED = "whose operands or attributes are not as the operator requires"
NO_RULE = "for which there is no counting rule"
OPEN_TRIPS = "whose number of iterations is not known"
NOT_FOLLOWED = "that recurse or nest too deeply to follow"


class UnknownError(Exception):
    def __init__(self, reason: str, dims: Iterable[str] = (), inputs: Iterable[str] = ()) -> None:
        """`dims` are the symbols that need a size, and `inputs` are the inputs that need a whole shape."""
        super().__init__(reason)
        self.reason, self.dims, self.inputs = reason, set(dims), set(inputs)


@dataclass(slots=True)
class _Omitted:
    count: int = 0
    operators: set[str] = field(default_factory=set)
    examples: list[Instance[Node | Value]] = field(default_factory=list)


@dataclass(slots=True)
class Tally:
    counted: int = 0
    left_out: dict[str, _Omitted] = field(default_factory=dict)
    dims: set[str] = field(default_factory=set)
    inputs: set[str] = field(default_factory=set)
    notes: set[str] = field(default_factory=set)

    @property
    def value(self) -> int | None:
        return None if self.left_out else self.counted

    def leave_out(self, why: UnknownError, part: Node | Value, calls: CallStack) -> None:
        left = self.left_out.setdefault(why.reason, _Omitted())
        left.count += 1
        if node := part if isinstance(part, Node) else part.producer:
            left.operators.add(node.op_type)
        if len(left.examples) < _EXAMPLES:
            left.examples.append(Instance(part, calls))
        self.dims |= why.dims
        self.inputs |= why.inputs

    def merge_unknowns(self, other: Tally) -> None:
        """Copy what another sum leaves out, and its notes, but not its count."""
        for reason, theirs in other.left_out.items():
            left = self.left_out.setdefault(reason, _Omitted())
            left.count += theirs.count
            left.operators |= theirs.operators
            left.examples = list(dict.fromkeys(left.examples + theirs.examples))[:_EXAMPLES]
        self.dims |= other.dims
        self.inputs |= other.inputs
        self.notes |= other.notes

    def total(self, keys: Keys) -> Total:
        gaps = [
            Uncounted(
                reason, left.count, sorted(left.operators), [keys.of(*place) for place in left.examples]
            )
            for reason, left in self.left_out.items()
        ]
        gaps.sort(key=lambda gap: -gap.count)
        return Total(
            self.value, self.counted, gaps, sorted(self.dims), sorted(self.inputs), sorted(self.notes)
        )
