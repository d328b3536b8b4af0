"""The failures of a request that callers tell apart."""

from viewer.errors import ViewerError


class NotFoundError(ViewerError):
    """The server has no such file."""


class UnreachableError(ViewerError):
    """The server does not answer, even after retries."""
