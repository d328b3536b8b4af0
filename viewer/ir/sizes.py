"""Shape overrides: numbers for a model's symbolic dims, or whole shapes or values for its inputs."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Sizes:
    """A set of shape overrides. It is hashable, to serve as a cache key, and false when empty."""

    dims: tuple[tuple[str, int], ...] = ()
    shapes: tuple[tuple[str, tuple[int, ...]], ...] = ()
    values: tuple[tuple[str, str], ...] = ()
    """Values for small inputs, as in `Variant.values`. `Inputs.values` has them as tensors."""

    def __bool__(self) -> bool:
        return bool(self.dims or self.shapes or self.values)
