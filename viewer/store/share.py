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
    """Generate 128 random bits. A secret is longer than a model's id, so the two cannot be confused."""
    return secrets.token_hex(SECRET_LENGTH // 2)
