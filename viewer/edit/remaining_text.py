"""Lists the free text that a stripped copy still holds, so that the sender can review it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypedDict

from onnx import AttributeProto, GraphProto, ModelProto, TensorProto

from viewer.edit.stack_traces import PROSE, is_text
from viewer.edit.walk import messages
from viewer.formats.onnx.fields import pairs, text
from viewer.formats.onnx.tensors import Tensors
from viewer.ir.tensor import LEFT_OUT, LEFT_OUT_LOCATION

_MODEL_METADATA, _OTHER_METADATA = "Model metadata", "Metadata of nodes, values and graphs"
_ORDER = (
    _MODEL_METADATA,
    "Producer",
    "Doc strings",
    "Graph names",
    "String tensors",
    "Text attributes",
    "Data files",
    _OTHER_METADATA,
)


class Place(TypedDict):
    place: str
    count: int
    """The number of distinct texts. `texts` may hold only the first few."""
    texts: list[str]


def remaining_text(model: ModelProto, tensors: Tensors, most: int | None = None) -> list[Place]:
    """List the distinct texts, with at most `most` for each kind of location. Node names are not listed."""
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for message in messages(model, types=True):
        for place, words in _texts(message, tensors):
            if words.strip() and words != LEFT_OUT:
                found[place][words] = None
    return [
        Place(place=place, count=len(found[place]), texts=_varied(found[place])[:most])
        for place in _ORDER
        if place in found
    ]


def _varied(texts: Iterable[str]) -> list[str]:
    """Order the texts so that one of each key comes first, and a common key cannot hide a rare one."""
    seen: Counter[str] = Counter()
    ranks = {}
    for words in texts:
        key = words.partition(": ")[0]
        ranks[words] = seen[key]
        seen[key] += 1
    return sorted(ranks, key=ranks.__getitem__)


def _texts(message: Any, tensors: Tensors) -> Iterator[tuple[str, str]]:
    is_model = isinstance(message, ModelProto)
    if is_model:
        parts = message.producer_name, message.producer_version, message.domain
        yield "Producer", " ".join(filter(None, map(text, parts)))
    for field, value in message.ListFields():
        if field.name == "metadata_props":
            place = _MODEL_METADATA if is_model else _OTHER_METADATA
            yield from ((place, f"{text(entry.key)}: {text(entry.value)}") for entry in value)
        elif field.name in PROSE and not field.name.startswith("producer"):
            yield "Doc strings", text(value)
    if isinstance(message, GraphProto):
        yield "Graph names", text(message.name)
    elif isinstance(message, AttributeProto):
        for item in (message.s, *message.strings):
            if item and is_text(item):
                yield "Text attributes", f"{text(message.name)}: {text(item)}"
    elif isinstance(message, TensorProto):
        if message.data_type == TensorProto.STRING and (whole := tensors.whole(message)):
            yield from (("String tensors", text(item)) for item in whole.string_data if is_text(item))
        location = pairs(message.external_data).get("location", "")
        if location != LEFT_OUT_LOCATION and not tensors.payload(message):
            yield "Data files", location
