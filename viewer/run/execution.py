"""The interface by which one side of a comparison is executed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Protocol

from onnx import TypeProto

from viewer.ir import Node, Value


class Execution(Protocol):
    """One model on one set of inputs in one runtime. `RuntimeStepper` implements it for ONNX files."""

    nodes: list[Node]
    done: int
    """How many of the `nodes` have run."""
    live: dict[Value, Any]
    """The inputs at first, and later the values that a node still needs."""
    types: dict[Value, TypeProto]
    """The type of each value that was yielded."""
    loop_seconds: float | None

    @property
    def runtime(self) -> str:
        """The runtime as the report names it, with its version."""

    def values(self) -> Iterator[tuple[Value, Any]]:
        """Yields the inputs, and then the results that the runtime exposes. Raises RunFailure."""

    def whole(self) -> dict[Value, Any]:
        """Runs the untouched model, and returns its outputs. Raises RunFailure."""
