"""Two operations that protobuf messages lack."""

from collections.abc import Callable
from typing import Any, TypeVar

from google.protobuf.message import Message

_Message = TypeVar("_Message", bound=Message)


def copied(message: _Message, *without: str) -> _Message:
    """Copy a message, except for the fields that `without` names."""
    made: _Message = type(message)()
    made.CopyFrom(message)
    for field in without:
        made.ClearField(field)
    return made


def remove_where(repeated: Any, is_unwanted: Callable[[Any], bool]) -> None:
    for position in reversed([at for at, message in enumerate(repeated) if is_unwanted(message)]):
        del repeated[position]
