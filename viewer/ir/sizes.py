"""Sizes a person tries on a model: numbers for its symbols, or whole shapes for its inputs."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Sizes:
    """Hashable, so results can be kept by it, and falsy when nothing is set."""

    dims: tuple[tuple[str, int], ...] = ()
    shapes: tuple[tuple[str, tuple[int, ...]], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.dims or self.shapes)
