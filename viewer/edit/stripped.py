"""Makes the copy of an ONNX model that is shared, and lists the free text in it for the sender to review.

By default the copy has no weights, stack traces or local paths.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypedDict

from onnx import AttributeProto, GraphProto, ModelProto, TensorProto

from viewer.edit.draft import Draft
from viewer.edit.pieces import ByteRange, Encoder, Piece, restore_payload, write
from viewer.edit.protos import copied
from viewer.edit.stack_traces import PROSE, clean_graph_names, remove_traces, rename_paths
from viewer.edit.weights import remove_weights
from viewer.errors import ViewerError
from viewer.formats.copies import is_text
from viewer.formats.onnx import Source
from viewer.formats.onnx.fields import pairs, text
from viewer.formats.onnx.tensors import Tensors
from viewer.formats.onnx.walk import messages, tensors_in
from viewer.ir.tensor import LEFT_OUT, LEFT_OUT_LOCATION
from viewer.sources.files import DataFile, relative_location

MODEL_METADATA, OTHER_METADATA = "Model metadata", "Metadata of nodes, values and graphs"
_ORDER = (
    MODEL_METADATA,
    "Producer",
    "Doc strings",
    "Graph names",
    "String tensors",
    "Text attributes",
    "Data files",
    OTHER_METADATA,
)


def write_stripped(source: Source, path: Path, *, weights: bool, traces: bool) -> None:
    """Write the copy. `weights` and `traces` say what to keep. Data files are written beside `path`."""
    proto, had_traces = stripped_proto(source, weights=weights, traces=traces)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not weights:
            path.write_bytes(proto.SerializeToString())
            return
        tensors = list(tensors_in(proto))
        _copy_data_files(source, tensors, path)
        # A text file may have paths in its comments.
        if had_traces or (source.encoding == "text" and not traces):
            encoder = Encoder()
            for tensor in tensors:
                restore_payload(encoder, source.tensors, tensor)
            _write(encoder.pieces(proto), path)
        else:
            _copy(source.tensors.own, path)
    except OSError as error:
        raise cannot_write_copy(source.path, error) from None


def cannot_write_copy(model: Path, error: OSError) -> ViewerError:
    message = f"The copy of {model.name} cannot be written: {error.strerror}. Check the disk."
    return ViewerError("cannot_write", message)


def stripped_proto(source: Source, *, weights: bool, traces: bool) -> tuple[ModelProto, bool]:
    """Return the stripped protobuf, and whether traces or paths were removed.

    Large tensors are not loaded.
    """
    proto = copied(source.proto)
    if not weights:
        remove_weights(Draft(source, proto))
    return proto, not traces and remove_traces(proto, source.tensors)


def stripped_source(source: Source) -> Source:
    """Build in memory the copy that a shared link holds by default."""
    return Draft(source, stripped_proto(source, weights=False, traces=False)[0]).source


def with_copy_names(source: Source, *, traces: bool) -> Source:
    """Return the complete model with the names of its stripped copy, for reports that go with the copy."""
    if traces:
        return source
    proto = copied(source.proto)
    changed = bool(rename_paths(proto)) | clean_graph_names(proto)
    return Draft(source, proto).source if changed else source


def _copy_data_files(source: Source, tensors: list[TensorProto], model: Path) -> None:
    places = set()
    for tensor in tensors:
        if tensor.data_location != TensorProto.EXTERNAL or source.tensors.payload(tensor):
            continue
        location = pairs(tensor.external_data).get("location", "")
        relative = relative_location(location)
        if relative and (place := model.parent / relative) not in places:
            places.add(place)
            if isinstance(file := source.tensors.files.find(location), DataFile):
                place.parent.mkdir(parents=True, exist_ok=True)
                _copy(file, place)


def _write(pieces: list[Piece], place: Path) -> None:
    with place.open("wb") as output:
        write(pieces, output)


def _copy(file: DataFile, place: Path) -> None:
    _write([ByteRange(file, 0, file.size)], place)


class Place(TypedDict):
    place: str
    count: int
    """The number of distinct texts. `texts` may hold only the first few."""
    texts: list[str]


def remaining_text(model: ModelProto, tensors: Tensors, most: int | None = None) -> list[Place]:
    """List the distinct texts, with at most `most` for each kind of location. Node names are not listed."""
    return listed_places(
        (each for part in messages(model, types=True) for each in _texts(part, tensors)), most
    )


def listed_places(texts: Iterable[tuple[str, str]], most: int | None) -> list[Place]:
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for place, words in texts:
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
            place = MODEL_METADATA if is_model else OTHER_METADATA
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
