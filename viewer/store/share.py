"""A link to a snapshot of a model."""

import secrets
from typing import NamedTuple

SECRET_LENGTH = 32


class Share(NamedTuple):
    secret: str
    name: str
    note: str
    view: str
    """The link's fragment, without the `#`."""
    weights: bool
    traces: bool
    created: float
    expires: float | None


def new_secret() -> str:
    """128 random bits. Longer than a model's id, so that neither is taken for the other."""
    return secrets.token_hex(SECRET_LENGTH // 2)
