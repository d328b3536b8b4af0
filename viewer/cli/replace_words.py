"""Parses the arguments of the `viewer edit` flags that replace nodes or change types."""

import json
from pathlib import Path

from viewer.api import edits
from viewer.api.edits import Edit
from viewer.cli import wiring_words
from viewer.errors import ViewerError


def replace(nodes: str, *words: str) -> Edit:
    if not words:
        raise ViewerError(
            "usage", "Write nodes and then an operator, as in --replace mul1,add1 my.domain:Fused."
        )
    names = _json_names(nodes, "The list of nodes") if nodes.startswith('["') else nodes.split(",")
    return edits.replace(names, "") | _operator(words)


def replace_pattern(pattern: str, *words: str) -> Edit:
    return edits.replace_pattern(pattern) | (_operator(words) if words else {})


def _operator(words: tuple[str, ...]) -> Edit:
    """Parse an operator with its attributes and inputs, as `--insert` takes them."""
    parsed = wiring_words.insert("", *words)
    if parsed["name"] is not None:
        raise ViewerError("usage", "A replacement is named after its operator. Use --rename afterwards.")
    return {field: parsed[field] for field in ("op_type", "domain", "attributes", "inputs")}


def float16(*words: str) -> Edit:
    """Each word is a node to keep, or a .json file that lists such nodes."""
    keep: list[str] = []
    for word in words:
        if not word.lower().endswith(".json"):
            keep.append(word)
            continue
        try:
            keep += _json_names(Path(word).expanduser().read_bytes(), word)
        except OSError as error:
            raise ViewerError("usage", f"{word} cannot be read: {error.strerror}.") from None
    return edits.convert_to_float16(keep)


def _json_names(text: str | bytes, title: str) -> list[str]:
    """Read a JSON list of names, or the `exclude` of a report of `viewer precision`."""
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        found = None
    if isinstance(found, dict) and found.get("to") == "float16":
        found = found.get("exclude")
    if not isinstance(found, list) or not all(isinstance(each, str) for each in found):
        raise ViewerError(
            "usage",
            f"{title} is not a JSON list of names, or a report of `viewer precision --to float16 --json`.",
        )
    return found


def element_type(text: str) -> Edit:
    name, _, dtype = text.rpartition("=")
    if not name:
        raise ViewerError("usage", f"Write NAME=TYPE, such as input_ids=int32, not {text[:200]!r}.")
    return edits.set_element_type(name, dtype)
