"""Streams a multipart request's files into an upload, with no copy in memory or in a temporary file."""

from collections.abc import Iterator

from flask import request
from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge
from werkzeug.sansio.multipart import Data, Epilogue, Event, File, MultipartDecoder, NeedData

from viewer.errors import ViewerError
from viewer.settings import MEGABYTE
from viewer.store import Upload
from viewer.web.context import context

_PIECE_BYTES = 1 << 17
"""The allocator can reuse a buffer of this size.

New memory pages for each piece cost a third of an upload's work.
"""


def receive_files(upload: Upload) -> None:
    for field, name, content in form_files():
        if field == "file":
            upload.write(name, content)
    if not upload.files:
        raise ViewerError(
            "bad_request", "No file came. Send a multipart form with a `file` field: curl -F file=@model.onnx"
        )
    upload.seal()


def form_files() -> Iterator[tuple[str, str, Iterator[bytes]]]:
    """Yield each file's field, name and content. The content can be read until the next file is requested."""
    boundary = request.mimetype_params.get("boundary")
    if request.mimetype == "multipart/form-data" and boundary:
        events = _events(boundary)
        for event in events:
            if isinstance(event, File) and event.filename:
                yield event.name, event.filename, _content(events)


def _events(boundary: str) -> Iterator[Event]:
    limit, most_files = context().settings.upload_mb, context().settings.files
    request.max_content_length = limit * MEGABYTE
    decoder = MultipartDecoder(boundary.encode(), max_form_memory_size=4 * MEGABYTE, max_parts=most_files)
    try:
        while not isinstance(event := decoder.next_event(), Epilogue):
            if isinstance(event, NeedData):
                decoder.receive_data(request.stream.read(_PIECE_BYTES) or None)
            else:
                yield event
    except RequestEntityTooLarge:
        raise ViewerError(
            "too_large",
            f"An upload may hold {limit:,} MB (VIEWER_UPLOAD_MB) in {most_files:,} files (VIEWER_FILES). "
            "Raise the setting, or open the model in place: viewer serve PATH",
        ) from None
    except (ValueError, OSError, ClientDisconnected):
        raise ViewerError("bad_request", "The upload was cut short or malformed. Send it again.") from None


def _content(events: Iterator[Event]) -> Iterator[bytes]:
    for event in events:
        assert isinstance(event, Data)
        yield event.data
        if not event.more_data:
            return
