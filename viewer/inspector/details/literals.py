"""Builds rows for stored numbers, strings and tensors. Values are exact, and long ones are cut short."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from viewer.inspector.details.items import FactItem
from viewer.inspector.details.panel import LongFact, Row
from viewer.ir import Element, Tensor, ValueType
from viewer.ir.tensor import LEFT_OUT
from viewer.ir.text import bytes_text, element_text, type_text
from viewer.tensors.unpacking import Unpacked

_SHORT_TEXT = 240
_MOST_LINES, _PREVIEW_LINES = 8, 3
_SHORT_LIST = 24


def text_row(fact: FactItem, text: str) -> Row:
    lines = text.rstrip("\n").count("\n") + 1
    if len(text) <= _SHORT_TEXT and lines <= _MOST_LINES:
        return structs.replace(fact, text=text)
    preview = "\n".join(text[:160].split("\n")[:_PREVIEW_LINES])
    size = f"{lines:,} lines" if lines > _MOST_LINES else ""
    return LongFact(
        fact, lambda start, stop: text[start:stop], len(text), "characters", len(preview), 100_000, size
    )


def list_row(fact: FactItem, elements: Sequence[Element | Tensor | ValueType]) -> Row:
    def piece(start: int, stop: int) -> str:
        inner = ", ".join(map(literal_text, elements[start:stop]))
        return (", " if start else "[") + inner + ("]" if stop == len(elements) else "")

    has_long_text = any(isinstance(element, str) and len(element) > _SHORT_TEXT for element in elements[:12])
    if len(elements) <= _SHORT_LIST or has_long_text:
        return text_row(fact, piece(0, len(elements)))
    return LongFact(fact, piece, len(elements), "values", 12, 10_000)


def literal_text(literal: Element | Tensor | ValueType | None) -> str:
    if isinstance(literal, Tensor):
        elements = elements_text(literal, one_line=True)
        return tensor_type_text(literal) + (f" = {elements}" if elements else "")
    if literal is None or isinstance(literal, ValueType):
        return type_text(literal)
    return element_text(literal)


def tensor_type_text(tensor: Tensor) -> str:
    kind = "tensor" if tensor.stored_count is None else "sparse_tensor"
    return type_text(ValueType(kind, tensor.dtype, tensor.shape))


def elements_text(tensor: Tensor, *, one_line: bool = False) -> str:
    """Write the elements in nested brackets, a row on each line. Return "" if they are many or unreadable."""
    elements = tensor.elements()
    if elements is None or len(elements) != tensor.count:
        return ""
    texts = [element_text(element) for element in elements]
    if not texts:
        return "[]"
    for axis, size in reversed(list(enumerate(tensor.shape))):
        is_last = axis == len(tensor.shape) - 1
        comma = ", " if one_line or is_last or tensor.shape[-1] == 1 else ",\n" + " " * (axis + 1)
        texts = [f"[{comma.join(texts[start : start + size])}]" for start in range(0, len(texts), size)]
    return texts[0]


def size_fact(label: str, count: int) -> FactItem:
    return FactItem(label, bytes_text(count), note=f"{count:,} bytes" if count >= 1000 else "")


def packed_text(packed: Unpacked) -> str:
    return type_text(ValueType("tensor", packed.dtype, packed.shape)) if packed.shape else packed.dtype


def tensor_rows(tensor: Tensor, packed: Unpacked | None = None) -> list[Row]:
    """Build the rows for a tensor's size, where it is stored, and its elements if there are few."""
    stored = "" if tensor.stored_count is None else f"sparse, {tensor.stored_count:,} stored"
    rows: list[Row] = [FactItem("elements", f"{tensor.count:,}", note=stored)]
    if packed and packed.dtype:
        rows.append(FactItem("unpacks to", packed_text(packed)))
    if packed and packed.elements != tensor.count:
        rows.append(FactItem("parameters", f"{packed.elements:,}", note="once unpacked"))
    if tensor.nbytes is not None:
        rows.append(size_fact("size", tensor.nbytes))
    storage = tensor.storage
    if storage.problem == LEFT_OUT:
        return [*rows, FactItem("values", "left out of this copy", style="plain")]
    if storage.kind == "external":
        rows.append(text_row(FactItem("stored in", tag="external"), storage.location))
        spans = (("offset", storage.offset), ("length", storage.length))
        rows += [FactItem(label, f"{number:,}") for label, number in spans if number is not None]
    else:
        place = "the model file" if storage.kind == "inside" else "no data"
        rows.append(FactItem("stored in", place, style="plain"))
    if storage.problem:
        rows.append(FactItem("problem", storage.problem, style="danger"))
    if elements := elements_text(tensor):
        is_short = len(elements) <= 2000
        rows.append(FactItem("value", elements) if is_short else text_row(FactItem("value"), elements))
    return rows
