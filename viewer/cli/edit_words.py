"""Parses the arguments of the `viewer edit` flags that do not pass them to `viewer.edits` as they are."""

import json
import re
from contextlib import suppress

from viewer.api import edits
from viewer.api.edits import Edit
from viewer.errors import ViewerError
from viewer.queries.variant import read_variant

_TYPED = re.compile(r"(.+):((?:int|float|string)s?|tensor)", re.DOTALL)
_AXIS = re.compile(r"(?:(.+):)?(-?[0-9]{1,9})=(.+)", re.DOTALL)


def described(text: str) -> Edit:
    with suppress(ValueError, RecursionError):
        if isinstance(edit := json.loads(text), dict) and "edit" in edit:
            return edit
    raise _refusal('a JSON object, such as {"edit": "rename", "old": "a", "new": "b"}', text)


def rename(text: str) -> Edit:
    old, _, new = text.rpartition("=")  # The model's name may hold "=".
    if not old:
        raise _refusal("OLD=NEW", text)
    return edits.rename(old, new)


def set_attribute(node: str, text: str) -> Edit:
    name, value = _pair(text, "NAME=VALUE after the node")
    name, kind = typed.groups() if (typed := _TYPED.fullmatch(name)) else (name, None)
    return {"edit": "set_attribute", "node": node, "name": name, "value": value, "type": kind}


def dim(text: str) -> Edit:
    return {"edit": "set_dims", "dims": dict(read_variant([text], []).dims)}


def input_value(text: str) -> Edit:
    return {"edit": "set_input_values", "values": dict(read_variant([], [], [text]).values)}


def shape(text: str) -> Edit:
    """Parse `--shape` as other commands do, but also accept a name, or ? for an unknown dim."""
    with suppress(ViewerError):
        return {"edit": "set_dims", "shapes": dict(read_variant([], [text]).shapes)}
    name, _, value = text.rpartition("=")
    words = [word.strip() for word in value.strip().removeprefix("[").removesuffix("]").split(",")]
    if not name.strip() or not all(map(_is_dim, words)):
        raise _refusal("INPUT=DIMS, such as image=batch,3,224,224", text)
    dims = [None if word in ("?", "-1") else int(word) if word.isdecimal() else word for word in words]
    return {"edit": "set_dims", "shapes": {name.strip(): dims}}


def _is_dim(word: str) -> bool:
    """Tell whether a word is a valid dim. `1x3xH` and `2.5` are typing errors, not names."""
    return bool(re.fullmatch(r"\?|-1|[0-9]{1,18}|[^\W\d].*|[0-9]+ *[*+] *\w.*", word))


def dynamic(text: str) -> Edit:
    if not (found := _AXIS.fullmatch(text)) or found[3].isdecimal():
        raise _refusal("AXIS=NAME or INPUT:AXIS=NAME, such as 0=batch", text)
    return {"edit": "set_dims", "dynamic": [{"input": found[1], "axis": int(found[2]), "name": found[3]}]}


def joined(earlier: list[Edit], edit: Edit) -> list[Edit]:
    """Append an edit.

    Consecutive edits of dims, or of values, are merged, because the inputs may not fit each other in between.
    """
    last = earlier[-1] if earlier else {}
    if edit["edit"] == last.get("edit") == "set_input_values":
        return [*earlier[:-1], last | {"values": last["values"] | edit["values"]}]
    if not edit["edit"] == last.get("edit") == "set_dims" or _depends(edit, last):
        return [*earlier, edit]
    fields = {field: last.get(field, {}) | edit.get(field, {}) for field in ("dims", "shapes")}
    return [*earlier[:-1], last | fields | {"dynamic": last.get("dynamic", []) + edit.get("dynamic", [])}]


def _depends(edit: Edit, last: Edit) -> bool:
    """Tell whether merging would reorder two edits. One edit sets dims, then shapes, then axes."""
    made = {size for dims in last.get("shapes", {}).values() for size in dims}
    return "dynamic" not in edit and bool(last.get("dynamic") or made & edit.get("dims", {}).keys())


def remove_node(node: str, source: str | None = None) -> Edit:
    return edits.remove_node(node, input=source)


def set_metadata(text: str) -> Edit:
    return edits.set_metadata(*_pair(text, "KEY=VALUE"))


def set_field(text: str) -> Edit:
    return edits.set_field(*_pair(text, "FIELD=VALUE"))


def convert_opset(text: str) -> Edit:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ViewerError("usage", f"--opset takes a whole number, such as 17, not {text!r}.")
    return edits.convert_opset(int(text))


def _pair(text: str, form: str) -> tuple[str, str]:
    name, is_split, value = text.partition("=")
    if not is_split or not name:
        raise _refusal(form, text)
    return name, value


def _refusal(form: str, text: str) -> ViewerError:
    return ViewerError("usage", f"Write {form}, not {text[:200]!r}.")
