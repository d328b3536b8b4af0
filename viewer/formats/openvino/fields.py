"""Decode the text of an IR file's fields: element types, shapes, names, attributes and rt_info."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element

from viewer.formats.openvino.xml_tree import DamagedError
from viewer.ir import Attribute, Dim

# Each type has one spelling for `element_type`, and an older one for a port's `precision`.
_SPELLINGS = {
    "float64": "f64 fp64",
    "float32": "f32 fp32",
    "float16": "f16 fp16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2",
    "float8_e8m0fnu": "f8e8m0",
    "float4_e2m1fn": "f4e2m1",
    "normalfloat4": "nf4",
    "bool": "boolean bool",
    "string": "string",
    "uint1": "u1 bin",
    **{f"int{bits}": f"i{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (2, 3, 4, 6, 8, 16, 32, 64)},
}
_DTYPES = {word: dtype for dtype, words in _SPELLINGS.items() for word in words.split()}

_INTEGER = re.compile(r"-?[0-9]{1,20}")
_FLOAT = re.compile(r"-?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|inf|nan)")
_BOUNDS = re.compile(r"([0-9]{0,19})\.\.(?:([0-9]{1,19})|-1|\?)?")
# XML has no types, so these names decide where the text does not: "1" may be a list or a float.
_LISTS = re.compile(
    r"strides|dilations|kernel|pads_(begin|end)|output_padding|axes|sizes|rates|\w+_mask"
    r"|activations(_alpha|_beta)?|(min|max)_size|aspect_ratio|variance"
)
_FLOATS = re.compile(r"eps(ilon)?|alpha|beta|bias|min|max|clip|cube_coeff|\w*(threshold|scale)")
_TEXTS = frozenset({"variable_id", "variable_shape", "equation"})
LEFT_OUT_MARK = "left_out"
"""In a shared copy, a layer's XML attribute that lists its removed attributes, or "data" for a constant."""


def element_type(text: str | None) -> str | None:
    return _DTYPES.get((text or "").lower())


def integer(text: str | None, what: str) -> int:
    if text is None or not _INTEGER.fullmatch(text.strip()):
        raise DamagedError(f"{what} is not a whole number")
    return int(text)


def dim(text: str | None) -> Dim:
    """Decode a size, an unknown size, or bounds such as `1..8`, which stay text."""
    if (text := (text or "").strip()) in ("-1", "?"):
        return None
    if bounds := _BOUNDS.fullmatch(text):
        low, high = int(bounds[1] or 0), bounds[2] or ""
        return low if str(low) == high else f"{low}..{high}" if low or high else None
    if not 0 <= (size := integer(text, "a dim")) < 1 << 63:
        raise DamagedError("a dim is negative or too large")
    return size


def shape(text: str) -> tuple[Dim, ...] | None:
    """Decode a shape such as `1,?,2..8`. Return None for `...`, which is an unknown rank."""
    text = text.strip("[] ")
    return None if text == "..." else tuple(map(dim, text.split(","))) if text else ()


def tensor_names(text: str | None) -> list[str]:
    names = re.split(r"(?<!\\),", text) if text else ()
    return [name.replace("\\,", ",") for name in names if name]


def attribute(name: str, text: str) -> Attribute:
    if name in _TEXTS:
        return Attribute(name, "string", text)
    if text.lower() in ("true", "false"):
        return Attribute(name, "int", text.lower() == "true")
    items = [item.strip() for item in text.split(",")] if text else []
    is_list = len(items) > 1 or bool(_LISTS.fullmatch(name))
    values: list[int] | list[float] | list[str]
    if all(map(_INTEGER.fullmatch, items)) and not _FLOATS.fullmatch(name):
        kind, values = "int", [int(item) for item in items]
    elif all(map(_FLOAT.fullmatch, items)):
        kind, values = "float", [float(item) for item in items]
    else:
        kind, values, is_list = "string", items, bool(_LISTS.fullmatch(name))
    if is_list:
        return Attribute(name, kind + "s", values)
    return Attribute(name, kind, values[0]) if len(values) == 1 else Attribute(name, "string", text)


def runtime_info(owner: Element, tag: str = "rt_info") -> dict[str, str]:
    """Flatten an element's rt_info. The keys of nested entries are joined with dots."""
    found: dict[str, str] = {}
    if (info := owner.find(tag)) is None:
        return found
    pending = [("", entry) for entry in reversed(info)]
    while pending:
        prefix, entry = pending.pop()
        fields = dict(entry.attrib)
        key = prefix + fields.pop("name", entry.tag)
        if entry.tag == "attribute":
            fields.pop("version", None)
        if fields or not len(entry):
            pairs = (value if len(fields) == 1 else f"{name}={value}" for name, value in fields.items())
            found[key] = ", ".join(pairs) or (entry.text or "").strip() or ("" if fields else "true")
        # The prefix is cut, or else deep nesting would need quadratic memory.
        pending += [(f"{key[:200]}.", child) for child in reversed(entry)]
    return found
