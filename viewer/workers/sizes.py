"""Sizes as flags and queries give them, in the plain form in which they travel to a worker."""

import re
from collections.abc import Iterable

from viewer.errors import ViewerError

PlainSizes = tuple[tuple[tuple[str, int], ...], tuple[tuple[str, tuple[int, ...]], ...]]
"""The fields of `viewer.ir.sizes.Sizes`, sorted by name."""

NO_SIZES: PlainSizes = ((), ())

_LARGEST = 2**63 - 1


def read_sizes(dims: Iterable[str], shapes: Iterable[str]) -> PlainSizes:
    """From texts such as `batch=1` and `image=1,3,224,224`. The last one for a name counts."""
    return tuple(sorted(dict(map(_dim, dims)).items())), tuple(sorted(dict(map(_shape, shapes)).items()))


def _dim(text: str) -> tuple[str, int]:
    form = "NAME=N, such as batch=1"
    name, numbers = _setting(text, form)
    if len(numbers) != 1:
        raise _refusal(text, form)
    return name, numbers[0]


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    return _setting(text, "INPUT=N,N,..., such as image=1,3,224,224")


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
