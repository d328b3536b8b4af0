"""JSON into and out of jobs. msgspec is imported on first use, to keep a worker's start short."""

from typing import TypeVar

from viewer.errors import ViewerError

_Asked = TypeVar("_Asked")


def to_json(value: object, *, indented: bool = False) -> bytes:
    from msgspec import json

    content = json.encode(value)
    return json.format(content) if indented else content


def read_view(content: str | bytes, form: type[_Asked]) -> _Asked:
    """A View, or a request that holds one, as the page sent it."""
    import msgspec

    try:
        return msgspec.json.decode(content, type=form)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ViewerError("bad_request", f"That is not a view: {error}.") from None
