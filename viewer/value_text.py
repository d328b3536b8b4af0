"""Input values as flags, links and edits spell them: `use_cache_branch=true` or `ids=101,2023`."""

import re
from collections.abc import Iterable

from viewer.errors import ViewerError

_MOST_VALUES = 64
_ELEMENT = re.compile(
    r"true|false|nan|[-+]?(inf|([0-9]{1,40}(\.[0-9]{0,40})?|\.[0-9]{1,40})(e[-+]?[0-9]{1,3})?)"
)


def read_values(settings: Iterable[str]) -> tuple[tuple[str, str], ...]:
    """Return each name and its value in a normal form, sorted. For a repeated name, the last one wins."""
    return tuple(sorted(dict(map(_value, settings)).items()))


def _value(text: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.rpartition("="))
    is_list = value.startswith("[") and value.endswith("]")
    inner = value[1:-1].strip() if is_list else value
    words = [] if is_list and not inner else [word.strip().lower() for word in inner.split(",")]
    if not name or not all(map(_ELEMENT.fullmatch, words)):
        raise ViewerError(
            "bad_sizes",
            f"{text[:200]!r} is not an input value. Write INPUT=VALUE with true, false, a number or a list "
            "of them, such as use_cache_branch=true or ids=101,2023,102.",
        )
    if len(words) > _MOST_VALUES:
        raise ViewerError(
            "bad_sizes",
            f"{name[:200]} is given {len(words):,} values, and the limit is {_MOST_VALUES}. "
            "Give a larger input to a run as a file.",
        )
    return name, f"[{','.join(words)}]" if is_list and len(words) < 2 else ",".join(words)
