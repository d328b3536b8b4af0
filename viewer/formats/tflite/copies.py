"""Writes the shared copy of a TFLite file, and marks what such a copy lacks when it is read."""

from __future__ import annotations

import io
import struct
import zipfile
from collections.abc import Iterator
from mmap import mmap
from pathlib import Path
from typing import TYPE_CHECKING

import tflite

from viewer.errors import ViewerError
from viewer.formats import copies
from viewer.formats.copies import Kept, Payload
from viewer.formats.flatbuffer import DamagedError, Guard, guarded
from viewer.formats.tflite.dialect import TFLiteDialect
from viewer.formats.tflite.options import custom_options
from viewer.formats.tflite.tables import Span, Table, as_table, enum_names, span_of
from viewer.ir import Attribute, Node
from viewer.ir.tensor import LEFT_OUT

if TYPE_CHECKING:
    from viewer.formats.tflite.document import TFLiteDocument

_QUANTISATION = ("Min", "Max", "Scale", "ZeroPoint")
_OPAQUE_OPTIONS = {
    "StablehloCustomCallOptions": "CustomAttributes",
    "StableHLOCompositeOptions": "CompositeAttributes",
}
_LONGEST_METADATA = 4096
_ZIP_END = b"PK\x05\x06"


def write_copy(document: TFLiteDocument, path: Path, kept: Kept) -> None:
    # The copy reads fields that opening did not, so it can be the first to meet damage.
    with guarded(document.tensors.file, "a TFLite model") as guard:
        data = guard.data
        try:
            payloads = [*copies.kept_payloads(document, kept), *_payloads(document, data, kept)]
        except (DamagedError, struct.error, TypeError, ValueError, LookupError, OverflowError):
            message = f"{document.path.name} is damaged, so its weights cannot all be found and left out."
            raise ViewerError("unreadable", f"{message} Download or convert it again.") from None
        copies.write_overwritten(data, payloads, path, kept)


def mark_left_out(document: TFLiteDocument) -> None:
    if (ranges := copies.kept_ranges(document.tensors.file)) is None:
        return
    model = document.model
    copies.mark_tensors(document, ranges)
    for span, (owner, kind, name, _) in document.spans:
        if span in ranges or not span.length:
            continue
        if isinstance(owner, Node):
            owner.attributes = [Attribute("custom_options", "string", "", doc=LEFT_OUT)]
        elif kind == "metadata":
            model.metadata = {**model.metadata, name.partition(": ")[2]: LEFT_OUT}
    assert isinstance(model.dialect, TFLiteDialect)
    for value, found in list(model.dialect.scales.items()):
        if len(found.scales) > 1:
            del model.dialect.scales[value]
            note = f"{len(found.scales):,} scales along axis {found.axis}. {LEFT_OUT}"
            value.metadata = {**(value.metadata or {}), "quantisation": note}


def _payloads(document: TFLiteDocument, data: bytes | mmap, kept: Kept) -> Iterator[Payload]:
    """Walk the file itself, because it can hold data that no node uses."""
    root, guard, buffers = tflite.Model.GetRootAs(data), Guard(data), document.tensors.buffers
    numeric = set()
    for graph in guard.items(root, "Subgraphs"):
        for tensor in guard.items(graph, "Tensors"):
            if tensor.Type() != tflite.TensorType.STRING:
                numeric.add(tensor.Buffer())
            yield from _tensor_payloads(guard, tensor)
        for operator in guard.items(graph, "Operators"):
            yield from _options(guard, operator, kept)
    notes = {each.Buffer() for each in guard.items(root, "Metadata")} - numeric
    for number, (offset, length) in enumerate(buffers):
        is_note = number in notes and length <= _LONGEST_METADATA
        is_text = is_note and copies.is_text(data[offset : offset + length].rstrip(b"\0"))
        yield Payload(offset, length, may_hold_text=number not in numeric, is_kept=is_text)
    if (start := _attachments_start(data)) >= max((sum(each) for each in buffers), default=0):
        yield Payload(start, len(data) - start, is_private=True)


def _tensor_payloads(guard: Guard, tensor: Table) -> Iterator[Payload]:
    if table := tensor.Quantization():
        for field in _QUANTISATION:
            yield Payload(*guard.span(table, field), is_kept=getattr(table, field + "Length")() == 1)
        if table.DetailsType() == tflite.QuantizationDetails.CustomQuantization and table.Details():
            yield Payload(*guard.span(as_table(tflite.CustomQuantization, table.Details()), "Custom"))
    for level in guard.items(sparsity, "DimMetadata") if (sparsity := tensor.Sparsity()) else ():
        for kind, vector in (
            (level.ArraySegmentsType(), level.ArraySegments()),
            (level.ArrayIndicesType(), level.ArrayIndices()),
        ):
            if vector and kind and (name := enum_names(tflite.SparseIndexVector).get(kind)):
                yield Payload(*guard.span(as_table(getattr(tflite, name), vector), "Values"))


def _options(guard: Guard, operator: Table, kept: Kept) -> Iterator[Payload]:
    """Yield the options that have their own encoding. Each stays or goes as a whole."""
    spans = [span_of(guard, operator, "CustomOptions")]
    if operator.LargeCustomOptionsOffset() > 1:
        spans.append(Span(operator.LargeCustomOptionsOffset(), operator.LargeCustomOptionsSize()))
    name = enum_names(tflite.BuiltinOptions2).get(operator.BuiltinOptions2Type())
    if name in _OPAQUE_OPTIONS and (options := operator.BuiltinOptions2()):
        spans.append(span_of(guard, as_table(getattr(tflite, name), options), _OPAQUE_OPTIONS[name]))
    for offset, length in spans:
        found = custom_options(guard, Span(offset, length), "")
        is_decoded = all(each.name for each in found)
        texts = [text for each in found for text in (each.name, *copies.texts_of(each))]
        # Nested lists and maps are shown as JSON, and may be weights.
        is_flat = not any(text.startswith(("[", "{")) for text in texts)
        yield Payload(
            offset,
            length,
            may_hold_text=not is_decoded,
            is_kept=is_decoded and is_flat and all(copies.is_custom_setting(each) for each in found),
            is_private=any(kept.clean(text) != text for text in texts) if kept.clean else False,
        )


def _attachments_start(data: bytes | mmap) -> int:
    """Find the zip of labels and vocabularies that TFLite's metadata tools append. Return -1 without one."""
    tail = max(len(data) - (1 << 16), 0)
    if (end := tail + data[tail:].rfind(_ZIP_END)) < tail:
        return -1
    # The archive's directory is enough to find its first member.
    start = max(end - int.from_bytes(data[end + 12 : end + 16], "little"), 0)
    try:
        with zipfile.ZipFile(io.BytesIO(data[start:])) as archive:
            return start + min((each.header_offset for each in archive.infolist()), default=0)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return -1
