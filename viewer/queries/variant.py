"""The variant of a model that a request is about, and how flags and URLs spell it."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from viewer.errors import ViewerError
from viewer.value_text import read_values

if TYPE_CHECKING:
    from viewer.ir.sizes import Sizes


class Variant(NamedTuple):
    """Shape overrides, or a run. A variant and a `ModelRef` identify what a request is about."""

    dims: tuple[tuple[str, int], ...] = ()
    """Sizes for symbolic dimensions, sorted by name."""
    shapes: tuple[tuple[str, tuple[int, ...]], ...] = ()
    """Whole shapes for inputs, sorted by name."""
    run: str = ""
    """The id of a run whose observed shapes replace the inferred ones."""
    values: tuple[tuple[str, str], ...] = ()
    """Values for small inputs, sorted by name, such as `true` or `101,2023`.

    They stay text until the input's type is known, so that no digit is lost and `true` differs from `1`.
    """

    @property
    def sizes(self) -> "Sizes":
        """Return the shape overrides in the form that shape inference takes."""
        from viewer.ir.sizes import Sizes  # The web process does not import the IR.

        return Sizes(self.dims, self.shapes, self.values)


DEFAULT_VARIANT = Variant()
"""The model as its file declares it."""

_LARGEST = 2**63 - 1


def read_variant(dims: Iterable[str], shapes: Iterable[str], values: Iterable[str] = ()) -> Variant:
    """Parse `batch=1`, `image=1,3,224,224` and `sr=16000`. For a repeated name, the last one wins."""
    by_symbol = dict(map(_dim, dims))
    by_input = dict(_setting(text, "INPUT=N,N,..., such as image=1,3,224,224") for text in shapes)
    fixed = read_values(values)
    return Variant(tuple(sorted(by_symbol.items())), tuple(sorted(by_input.items())), values=fixed)


def _dim(text: str) -> tuple[str, int]:
    form = "NAME=N, such as batch=1"
    name, numbers = _setting(text, form)
    if len(numbers) != 1:
        raise _refusal(text, form)
    return name, numbers[0]


def _setting(text: str, form: str) -> tuple[str, tuple[int, ...]]:
    name, _, value = text.rpartition("=")  # A name may hold "=", and a number cannot.
    value = value.strip()
    words = [] if value == "[]" else re.split("[,x]", value.removeprefix("[").removesuffix("]"))
    if not name.strip() or not all(re.fullmatch(r"\s*[0-9]{1,19}\s*", word) for word in words):
        raise _refusal(text, form)
    numbers = tuple(map(int, words))
    if any(number > _LARGEST for number in numbers):
        raise _refusal(text, form)
    return name.strip(), numbers


def _refusal(text: str, form: str) -> ViewerError:
    return ViewerError(
        "bad_sizes", f"{text[:200]!r} is not a size. Write {form}, with whole numbers from 0 that fit int64."
    )
