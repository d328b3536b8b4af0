"""The preprocessing options, and where the value of each comes from."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from viewer.errors import ViewerError, install_command

FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")
"""In the order of Pillow's numbers for them, which Hugging Face's files use."""
SET, DEFAULT, INPUT = "as set", "by default", "from the input"
Options = dict[str, Any]


def _one_of(*words: str) -> tuple[Callable[[str], str], str]:
    return lambda text: words[words.index(text)], ", ".join(words[:-1]) + f" or {words[-1]}"


def _number(text: str, least: float = -math.inf, most: float = math.inf) -> float:
    above, is_fraction, below = text.partition("/")
    if (
        not least < (number := float(above) / (float(below) if is_fraction else 1)) <= most
        or abs(number) > 1e9
    ):
        raise ValueError(text)
    return number


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9][0-9]{0,5})(?:\s*[x×,]\s*([1-9][0-9]{0,5}))?", text)):
        raise ValueError(text)
    return int(match[1]), int(match[2] or match[1])


def _numbers(text: str, least: float = -math.inf) -> tuple[float, ...]:
    return tuple(_number(each, least) for each in text.strip("[]()").split(","))


_OPTIONS: dict[str, tuple[Callable[[str], Any], str]] = {
    "layout": _one_of("nchw", "nhwc", "chw", "hwc"),
    "size": (_size, "a height and a width, such as 480x640"),
    "resize": _one_of("stretch", "crop", "pad"),
    "crop": (lambda text: _number(text, 0.1, 1), "a fraction over 0.1 and up to 1, such as 0.875"),
    "filter": _one_of(*FILTERS),
    "channels": _one_of("rgb", "bgr", "grey", "rgba"),
    "scale": (lambda text: _number(text, 0), "a positive number, such as 1 or 1/255"),
    "mean": (_numbers, "one number, or one for each channel"),
    "std": (lambda text: _numbers(text, 0), "one positive number, or one for each channel"),
    "rate": (lambda text: int(_number(str(int(text)), 999, 384_000)), "a whole number from 1000 to 384000"),
    "normalize": _one_of("yes", "no"),
}


def parse_options(texts: Iterable[str]) -> Options:
    """Parse `KEY=VALUE` texts."""
    found = {}
    for text in texts:
        key, _, value = (part.strip() for part in text.lower().replace("gray", "grey").partition("="))
        if key not in _OPTIONS:
            raise refusal(f"{key[:40]!r} is not a preprocessing option. Use one of {', '.join(_OPTIONS)}.")
        parse, expected = _OPTIONS[key]
        try:
            found[key] = parse(value)
        except (ValueError, ArithmeticError):
            raise refusal(f"The option {key} cannot be {value[:40]!r}. Give {expected}.") from None
    return found


class Choices:
    """Takes each option from the first source that has it, and remembers that source."""

    def __init__(self, *sources: tuple[str, Options]) -> None:
        self._sources = sources
        self.taken: dict[str, tuple[Any, str]] = {}

    def peek(self, key: str) -> Any:
        return next((options[key] for _, options in self._sources if key in options), None)

    def is_set(self, key: str) -> bool:
        return any(key in options for source, options in self._sources if source == SET)

    def take(self, key: str, default: Any, why: str = DEFAULT) -> Any:
        found = ((options[key], source) for source, options in self._sources if key in options)
        self.taken[key] = next(found, (default, why))
        return self.taken[key][0]

    def text(self) -> str:
        """State the options by source, in the form in which they can be set."""
        groups: dict[str, list[str]] = {}
        for key, (value, source) in self.taken.items():
            groups.setdefault(source, []).append(f"{key}={_text(key, value)}")
        return "; ".join(f"{' '.join(pairs)} {source}" for source, pairs in groups.items())


def _text(key: str, value: Any) -> str:
    if isinstance(value, tuple):
        return ("x" if key == "size" else ",").join(f"{each:g}" for each in value)
    if key == "scale" and math.isclose(value, 1 / 255):
        return "1/255"
    return f"{value:g}" if isinstance(value, float) else str(value)


def library(module: str, package: str) -> Any:
    try:
        return import_module(module)
    except (ImportError, OSError):
        message = f"Reading this file needs {package}. Install it: {install_command(package)}"
        raise ViewerError("missing_extra", message) from None


def refusal(message: str) -> ViewerError:
    return ViewerError("bad_input", message)
